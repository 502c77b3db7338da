//! What the two ends of a piece cost a node, as it has measured them when it started.

use serde::{Deserialize, Serialize};

/// What sending and receiving a piece take on one node, in milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct PieceCosts {
    /// What each band costs each end, however small it is.
    pub band_ms: f64,
    /// A piece that is not compressed, as it goes through a host's shared memory.
    pub plain: PixelCosts,
    /// A piece that is compressed.
    pub compressed: PixelCosts,
    /// Whether every piece for another host is compressed, as it is where shaders do that.
    pub always_compresses: bool,
}

/// The costs of a piece that grow with its rectangle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct PixelCosts {
    /// From the drawn picture until the piece can leave.
    pub send_ms_per_px: f64,
    /// From the piece's arrival until its pixels are in their view.
    pub receive_ms_per_px: f64,
    /// The piece's size, for a shaded picture that covers all of its pixels.
    pub bytes_per_px: f64,
}

impl PieceCosts {
    /// Rough values for a processor that packs and compresses pixels itself.
    pub(crate) const GUESS: Self = Self {
        band_ms: 0.15,
        plain: PixelCosts { send_ms_per_px: 2e-6, receive_ms_per_px: 2e-6, bytes_per_px: 3.0 },
        compressed: PixelCosts { send_ms_per_px: 11e-6, receive_ms_per_px: 2e-6, bytes_per_px: 1.65 },
        always_compresses: false,
    };

    /// These costs if they have been measured, and otherwise a guess.
    pub(crate) fn or_guess(self) -> Self {
        let is_sound = |pixel: PixelCosts| {
            let times = [self.band_ms, pixel.send_ms_per_px, pixel.receive_ms_per_px];
            times.iter().all(|ms| (0.0..1e6).contains(ms)) && (1e-6..1e3).contains(&pixel.bytes_per_px)
        };
        if is_sound(self.plain) && is_sound(self.compressed) { self } else { Self::GUESS }
    }

    /// The part of a piece's size that compression leaves.
    pub(crate) fn compressed_part(&self) -> f64 {
        self.compressed.bytes_per_px / self.plain.bytes_per_px
    }
}
