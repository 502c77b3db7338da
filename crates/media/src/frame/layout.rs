//! The pixel formats that are uploaded as they are.

use glam::UVec2;
use serde::{Deserialize, Serialize};

/// How a frame's samples are laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PixelLayout {
    /// Which components share a plane.
    pub packing: Packing,
    /// The places of red, green and blue among its first three components. `None` means Y', Cb and Cr.
    pub rgb_order: Option<[u8; 3]>,
    /// Whether its fourth component is alpha, which is not premultiplied.
    pub has_alpha: bool,
    /// How many pixels share a sample of Cb and of Cr, across and down.
    pub subsampling: UVec2,
    /// The bits of a sample. More than 8 take two bytes, of which the lower comes first.
    pub bits: u32,
}

/// Which components share a plane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    /// None do. Samples have the low bits of their bytes.
    Planar,
    /// Cb and Cr do, as hardware decoders have them. Samples have the high bits of their bytes.
    SemiPlanar,
    /// All four do.
    Packed,
}

/// One plane of a frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Plane {
    /// The byte of the frame at which it begins.
    pub start: usize,
    /// In texels.
    pub size: UVec2,
    /// How many of the frame's pixels share a texel, across and down.
    pub subsampling: UVec2,
    /// The components of a texel.
    pub components: u32,
    /// The bytes of a texel.
    pub texel_bytes: u32,
}

impl Plane {
    /// The bytes of one row.
    pub fn row_bytes(&self) -> usize {
        (self.size.x * self.texel_bytes) as usize
    }

    /// The bytes of all rows.
    pub fn bytes(&self) -> usize {
        self.row_bytes() * self.size.y as usize
    }
}

impl PixelLayout {
    const YUV444: Self =
        Self { packing: Packing::Planar, rgb_order: None, has_alpha: false, subsampling: UVec2::ONE, bits: 8 };
    pub(super) const RGB0: Self = Self { packing: Packing::Packed, rgb_order: Some([0, 1, 2]), ..Self::YUV444 };

    /// Each layout, after FFmpeg's name for it.
    pub(crate) fn all() -> impl Iterator<Item = (String, Self)> {
        let mut all = Vec::new();
        for (bits, suffix) in [(8, ""), (10, "10le"), (12, "12le"), (16, "16le")] {
            for (digits, subsampling) in [("420", [2, 2]), ("422", [2, 1]), ("444", [1, 1])] {
                let layout = Self { subsampling: subsampling.into(), bits, ..Self::YUV444 };
                all.push((format!("yuv{digits}p{suffix}"), layout));
                if (digits, bits) != ("420", 12) {
                    all.push((format!("yuva{digits}p{suffix}"), Self { has_alpha: true, ..layout }));
                }
                if bits == 8 {
                    all.push((format!("yuvj{digits}p"), layout));
                }
            }
            let layout = Self { rgb_order: Some([2, 0, 1]), bits, ..Self::YUV444 };
            all.push((format!("gbrp{suffix}"), layout));
            all.push((format!("gbrap{suffix}"), Self { has_alpha: true, ..layout }));
        }

        let nv12 = Self { packing: Packing::SemiPlanar, subsampling: UVec2::splat(2), ..Self::YUV444 };
        let bgr0 = Self { rgb_order: Some([2, 1, 0]), ..Self::RGB0 };
        let others = [
            ("nv12", nv12),
            ("p010le", Self { bits: 10, ..nv12 }),
            ("rgb0", Self::RGB0),
            ("rgba", Self { has_alpha: true, ..Self::RGB0 }),
            ("bgr0", bgr0),
            ("bgra", Self { has_alpha: true, ..bgr0 }),
        ];
        all.into_iter().chain(others.map(|(name, layout)| (name.to_owned(), layout)))
    }

    /// The value of a sample that a texture gives as 1.
    pub fn texture_scale(&self) -> f32 {
        match (self.bits, self.packing) {
            (8, _) => 255.0,
            (bits, Packing::SemiPlanar) => 65_535.0 / (1 << (16 - bits)) as f32,
            _ => 65_535.0,
        }
    }

    /// The greatest value of a sample.
    pub fn max_sample(&self) -> f32 {
        ((1 << self.bits) - 1) as f32
    }

    pub(super) fn planes(&self, size: UVec2) -> Vec<Plane> {
        let whole = UVec2::ONE;
        let mut kinds = match self.packing {
            Packing::Planar => vec![(whole, 1), (self.subsampling, 1), (self.subsampling, 1)],
            Packing::SemiPlanar => vec![(whole, 1), (self.subsampling, 2)],
            Packing::Packed => vec![(whole, 4)],
        };
        if self.has_alpha && self.packing == Packing::Planar {
            kinds.push((whole, 1));
        }

        let mut planes: Vec<Plane> = Vec::new();
        for (subsampling, components) in kinds {
            planes.push(Plane {
                start: planes.last().map_or(0, |last| last.start + last.bytes()),
                size: (size + subsampling - 1) / subsampling,
                subsampling,
                components,
                texel_bytes: components * self.bits.div_ceil(8),
            });
        }
        planes
    }
}
