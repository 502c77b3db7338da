//! Decoded frames: how their bytes are laid out, what those mean, and the shared memory that they lie in.

mod colors;
mod layout;
mod pool;

use glam::UVec2;
use serde::{Deserialize, Serialize};

pub use self::colors::{Colors, Matrix, Primaries, Transfer};
pub use self::layout::{Packing, PixelLayout, Plane};
pub(crate) use self::pool::{Frame, Pool};

/// The most pixels along a frame's side, which is what GPUs allow a texture.
pub(crate) const MAX_SIDE: u32 = 16_384;

/// All that is needed to turn a frame's bytes into a picture.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FrameFormat {
    /// In pixels, as it is stored.
    pub size: UVec2,
    /// How its samples are laid out.
    pub layout: PixelLayout,
    /// What they mean.
    pub colors: Colors,
    /// A pixel's width over its height.
    pub pixel_aspect: f64,
}

impl FrameFormat {
    /// Square pixels of four bytes: red, green and blue in sRGB, and one that is not used.
    pub(crate) fn srgb(size: UVec2) -> Self {
        Self { size, layout: PixelLayout::RGB0, colors: Colors::default(), pixel_aspect: 1.0 }
    }

    /// The planes, which follow each other without gaps, as do their rows.
    pub fn planes(&self) -> Vec<Plane> {
        self.layout.planes(self.size)
    }

    /// The bytes of a whole frame.
    pub fn bytes(&self) -> usize {
        self.planes().iter().map(Plane::bytes).sum()
    }
}
