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
