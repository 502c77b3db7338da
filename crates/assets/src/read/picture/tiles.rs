//! Pictures that come as tiles, each of which is a small JPEG, PNG or WebP file.

use std::path::Path;

use glam::UVec2;
use image::{DynamicImage, ImageDecoder, RgbImage};
use rayon::prelude::*;

use super::{Colors, catch_panic};
use crate::TileId;
use crate::read::error::{Result, invalid};
use crate::read::images;

/// Gives a tile's file. An empty one is black.
type ReadTile = dyn Fn(TileId) -> Result<Vec<u8>> + Sync;

pub(crate) struct Tiles {
    pub format: TileFormat,
    /// The levels that the source has, of which 0 is always one. Each is at least as large as a pyramid's.
    pub levels: Vec<u32>,
    pub is_jpeg: bool,
    pub(super) read: Box<ReadTile>,
}

/// What the tiles of a picture have in common.
pub(crate) struct TileFormat {
    /// Without the overlap.
    pub size: UVec2,
    /// The pixels that a tile repeats of each of its neighbours.
    pub overlap: u32,
    pub colors: Colors,
}

impl Tiles {
    /// A tile's file, of which only the header and the end are checked.
    pub fn read_checked(&self, tile: TileId, level_size: UVec2) -> Result<Vec<u8>> {
        let encoded = (self.read)(tile)?;
        if !encoded.is_empty() {
            let checked = self.format.decoder(&encoded, tile.at, self.tile_size(tile, level_size)).map(drop);
            checked.map_err(|cause| cause.at(name(tile)))?;
        }
        Ok(encoded)
    }

    /// The pixels of one row of a level's tiles.
    pub fn read_band(&self, level: u32, level_size: UVec2, row: u32) -> Result<RgbImage> {
        let decode = |column| {
            let tile = TileId { level, at: UVec2::new(column, row) };
            let decoded = self.format.decode(&(self.read)(tile)?, tile.at, self.tile_size(tile, level_size));
            decoded.map_err(|cause| cause.at(name(tile)))
        };
        let columns = level_size.x.div_ceil(self.format.size.x);
        Ok(join((0..columns).into_par_iter().map(decode).collect::<Result<_>>()?))
    }

    fn tile_size(&self, tile: TileId, level_size: UVec2) -> UVec2 {
        (level_size - tile.at * self.format.size).min(self.format.size)
    }
}

fn name(TileId { level, at }: TileId) -> String {
    format!("the tile in column {} and row {} at a scale of 1 to {}", at.x, at.y, 1 << level)
}

impl TileFormat {
    /// The first `size` pixels that are a tile's own, in sRGB and over black. `at` is its column and its row.
    pub fn decode(&self, encoded: &[u8], at: UVec2, size: UVec2) -> Result<RgbImage> {
        if encoded.is_empty() {
            return Ok(RgbImage::new(size.x, size.y));
        }
        let decode = || DynamicImage::from_decoder(self.decoder(encoded, at, size)?).map_err(images::cause);
        let pixels = self.colors.to_srgb(catch_panic(decode)?);
        Ok(if UVec2::from(pixels.dimensions()) == size { pixels } else { crop(&pixels, self.margin(at), size) })
    }

    fn decoder(&self, encoded: &[u8], at: UVec2, size: UVec2) -> Result<impl ImageDecoder> {
        let format = images::format(Path::new(""), encoded)?;
        let decoder = images::decoder(format, encoded)?;
        let found = UVec2::from(decoder.dimensions());
        if found.cmplt(self.margin(at) + size).any() || found.cmpgt(self.size + 2 * self.overlap).any() {
            return Err(invalid!("it has {}x{} pixels, which do not fit its place", found.x, found.y));
        }
        images::check_length(format, encoded, found.as_u64vec2().element_product())?;
        Ok(decoder)
    }

    /// The pixels to the left of a tile's own, and above them.
    fn margin(&self, at: UVec2) -> UVec2 {
        at.min(UVec2::ONE) * self.overlap
    }
}

/// Copies a rectangle of a picture.
pub(crate) fn crop(image: &RgbImage, min: UVec2, size: UVec2) -> RgbImage {
    let rows = image.chunks_exact(3 * image.width() as usize).skip(min.y as usize).take(size.y as usize);
    let parts = Vec::from_iter(rows.map(|row| &row[3 * min.x as usize..][..3 * size.x as usize]));
    RgbImage::from_raw(size.x, size.y, parts.concat()).expect("the rectangle lies within the picture")
}

/// Puts some pictures of one height side by side.
pub(super) fn join(mut parts: Vec<RgbImage>) -> RgbImage {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let width: u32 = parts.iter().map(RgbImage::width).sum();
    let height = parts[0].height();
    let mut bytes = Vec::with_capacity(3 * width as usize * height as usize);
    for row in 0..height as usize {
        for part in &parts {
            let row_bytes = 3 * part.width() as usize;
            bytes.extend_from_slice(&part.as_raw()[row * row_bytes..][..row_bytes]);
        }
    }
    RgbImage::from_raw(width, height, bytes).expect("the parts have one height")
}
