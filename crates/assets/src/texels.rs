//! An image as the file stores it: its mipmaps, as RGBA8 or in BC7 blocks.

use block_compression::decode::decompress_blocks_as_rgba8;
use block_compression::encode::compress_rgba8;
use block_compression::{BC7Settings, CompressionVariant};
use glam::UVec2;
use image::RgbaImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::format::Blob;

/// A block has four by four texels, in a quarter of their bytes.
const BLOCK_SIDE: u32 = 4;
const BLOCK_BYTES: usize = 16;
const TEXEL_BYTES: usize = 4;
/// In a small level, one block has many unlike colours. It is worth a slower search, and has few blocks.
const MAX_CAREFUL_TEXELS: u32 = 64 * 64;

/// An image with its mipmaps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    /// Of the largest level.
    pub size: [u32; 2],
    /// Whether its colours are sRGB-encoded.
    pub srgb: bool,
    /// How its levels are stored.
    pub encoding: Encoding,
    pub(crate) levels: Vec<Blob>,
}

/// How texels are kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Encoding {
    /// Row by row, in four bytes each.
    Rgba8,
    /// In rows of blocks.
    Bc7,
}

impl Encoding {
    /// The bytes of a level of that size.
    pub fn bytes(self, size: UVec2) -> usize {
        match self {
            Self::Rgba8 => size.as_usizevec2().element_product() * TEXEL_BYTES,
            Self::Bc7 => whole_blocks(size).as_usizevec2().element_product(),
        }
    }
}

impl Image {
    /// How many levels it has, down to one texel.
    pub fn level_count(&self) -> u32 {
        self.levels.len() as u32
    }

    /// The size of one of them.
    pub fn level_size(&self, level: u32) -> UVec2 {
        (UVec2::from(self.size) >> level).max(UVec2::ONE)
    }

    /// The smallest level that is at least as large as this one, and that a GPU's texture can begin with.
    pub(crate) fn usable_first_level(&self, level: u32) -> u32 {
        let is_usable = |&level: &u32| self.encoding == Encoding::Rgba8 || fills_blocks(self.level_size(level));
        (0..self.level_count().min(level + 1)).rfind(is_usable).unwrap_or(0)
    }
}

pub(crate) fn fills_blocks(size: UVec2) -> bool {
    whole_blocks(size) == size
}

fn whole_blocks(size: UVec2) -> UVec2 {
    size.map(|side| side.next_multiple_of(BLOCK_SIDE))
}

/// The last row and column are repeated to fill their blocks.
pub(crate) fn compress(image: &RgbaImage) -> Vec<u8> {
    let size = UVec2::from(image.dimensions());
    let width = whole_blocks(size).x;
    let mut blocks = vec![0; Encoding::Bc7.bytes(size)];
    let row_bytes = (width / BLOCK_SIDE) as usize * BLOCK_BYTES;
    blocks.par_chunks_mut(row_bytes).enumerate().for_each(|(row, blocks)| {
        let band = RgbaImage::from_fn(width, BLOCK_SIDE, |x, y| {
            *image.get_pixel(x.min(size.x - 1), (row as u32 * BLOCK_SIDE + y).min(size.y - 1))
        });
        let is_opaque = band.pixels().all(|texel| texel[3] == u8::MAX);
        let settings = match (size.element_product() <= MAX_CAREFUL_TEXELS, is_opaque) {
            (true, true) => BC7Settings::opaque_basic(),
            (true, false) => BC7Settings::alpha_basic(),
            (false, true) => BC7Settings::opaque_ultra_fast(),
            (false, false) => BC7Settings::alpha_ultrafast(),
        };
        compress_rgba8(CompressionVariant::BC7(settings), &band, blocks, width, BLOCK_SIDE, width * TEXEL_BYTES as u32);
    });
    blocks
}

/// The texels that a GPU would read from these blocks. `None` if they are not those of an image of that size.
pub(crate) fn decompress(blocks: &[u8], size: UVec2) -> Option<Vec<u8>> {
    if blocks.len() != Encoding::Bc7.bytes(size) {
        return None;
    }
    let width = whole_blocks(size).x;
    let row_bytes = size.x as usize * TEXEL_BYTES;
    let mut texels = vec![0; Encoding::Rgba8.bytes(size)];
    let bands = texels.par_chunks_mut(BLOCK_SIDE as usize * row_bytes);
    bands.zip(blocks.par_chunks((width / BLOCK_SIDE) as usize * BLOCK_BYTES)).for_each(|(texels, blocks)| {
        let mut band = vec![0; (width * BLOCK_SIDE) as usize * TEXEL_BYTES];
        let variant = CompressionVariant::BC7(BC7Settings::alpha_ultrafast());
        decompress_blocks_as_rgba8(variant, width, BLOCK_SIDE, blocks, &mut band);
        for (row, padded) in std::iter::zip(texels.chunks_mut(row_bytes), band.chunks(width as usize * TEXEL_BYTES)) {
            row.copy_from_slice(&padded[..row_bytes]);
        }
    });
    Some(texels)
}
