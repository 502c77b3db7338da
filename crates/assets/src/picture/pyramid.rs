//! A prepared picture.
//!
//! ```text
//! header | tiles ... | colour profile | table of tiles | directory
//! ```
//!
//! Each tile is a blob that holds a small PNG, JPEG or WebP file. An empty one is black.

use std::sync::Once;

use glam::UVec2;
use image::RgbImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Orientation, TileGrid, TileId};
use crate::cache::Cached;
use crate::format::{Blob, Stamp};
use crate::read::{Colors, Crop, MAX_PICTURE_SIDE, TileFormat};
use crate::{Error, Span};

pub(super) const MAGIC: [u8; 8] = *b"CYCLOPIC";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Directory {
    pub grid: TileGrid,
    pub orientation: Orientation,
    pub crop: Option<Crop>,
    pub pages: u32,
    /// For each level, whether its tiles are the source's own. Only those have the overlap and the colour profile.
    pub is_copied: Vec<bool>,
    pub overlap: u32,
    pub icc_profile: Blob,
    /// The blob of each tile, level by level and row by row.
    pub tiles: Blob,
    pub warnings: Vec<String>,
    pub sources: Vec<Stamp>,
}

/// A picture whose tiles can be read one by one.
pub struct Pyramid {
    span: Span,
    directory: Directory,
    tiles: Vec<Blob>,
    copied_format: TileFormat,
    made_format: TileFormat,
    warning_of_damage: Once,
}

impl Pyramid {
    /// Reads the tables of a prepared picture.
    pub fn load(span: Span) -> Result<Self, Error> {
        let directory: Directory = span.directory(MAGIC)?;
        let named = |error: Error| error.with_source(&directory.sources);
        let tiles = span.table(directory.tiles).map_err(named)?;
        let icc_profile: Vec<u8> = span.table(directory.icc_profile).map_err(named)?;

        let grid = directory.grid;
        let is_sound = grid.size.min_element() > 0
            && grid.size.max_element() <= MAX_PICTURE_SIDE
            && super::write::TILE_SIDES.contains(&grid.tile_side)
            && directory.is_copied.len() == grid.level_count() as usize
            && tiles.len() == grid.tiles_before(grid.level_count());
        let colors = Colors::of(Some(icc_profile).filter(|profile| !profile.is_empty()), None);
        let Some(colors) = colors.ok().filter(|_| is_sound) else { return Err(named(span.damaged())) };

        let size = UVec2::splat(grid.tile_side);
        let copied_format = TileFormat { size, overlap: directory.overlap, colors };
        let made_format = TileFormat { size, overlap: 0, colors: Colors::default() };
        Ok(Self { span, directory, tiles, copied_format, made_format, warning_of_damage: Once::new() })
    }

    /// Where it lies.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Its levels and tiles.
    pub fn grid(&self) -> &TileGrid {
        &self.directory.grid
    }

    /// How it must be turned.
    pub fn orientation(&self) -> Orientation {
        self.directory.orientation
    }

    /// Where it lies in a whole panorama, if it says so.
    pub fn crop(&self) -> Option<Crop> {
        self.directory.crop
    }

    /// How many pages its source has.
    pub fn pages(&self) -> u32 {
        self.directory.pages
    }

    /// What the user should hear.
    pub fn warnings(&self) -> &[String] {
        &self.directory.warnings
    }

    /// Reads a tile, in sRGB. Copied tiles are first decoded here, when it is too late to refuse the picture. So one
    /// that cannot be decoded is black, on every node alike.
    pub fn read_tile(&self, tile: TileId) -> Result<RgbImage, Error> {
        let Directory { grid, is_copied, sources, .. } = &self.directory;
        let within_level = tile.at.y * grid.tile_counts(tile.level).x + tile.at.x;
        let blob = self.tiles[grid.tiles_before(tile.level) + within_level as usize];
        let encoded: Vec<u8> = self.span.table(blob).map_err(|error| error.with_source(sources))?;

        let format = if is_copied[tile.level as usize] { &self.copied_format } else { &self.made_format };
        let size = grid.tile_size(tile);
        Ok(format.decode(&encoded, tile.at, size).unwrap_or_else(|cause| {
            let name = sources.first().map_or("the picture".as_ref(), Stamp::path).display();
            self.warning_of_damage.call_once(|| tracing::warn!("{name}: a tile is left black: {cause}"));
            RgbImage::new(size.x, size.y)
        }))
    }
}

impl Cached for Pyramid {
    fn load(span: Span) -> Result<Self, Error> {
        Self::load(span)
    }

    fn sources(&self) -> &[Stamp] {
        &self.directory.sources
    }

    fn is_intact(&self) -> bool {
        self.tiles.par_iter().all(|&tile| self.span.is_intact(tile))
    }

    fn warn(&mut self, warning: String) {
        self.directory.warnings.push(warning);
    }
}
