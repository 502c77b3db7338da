//! The tiles that the shader may read in some pixels of a view. This errs only towards too many.

use cyclorama_assets::{TileGrid, TileId};
use cyclorama_site::PixelRect;

use crate::kinds::projection::{Patch, Sight};

/// How far from a pixel's own point the shader may read, in texels of the level that it reads: 8 for its line of samples,
/// and the rest for a pixel at the picture's edge whose centre lies outside.
const REACH_TEXELS: f64 = 24.0;
/// The shader reads a level where a pixel spans fewer than 1.96 of its texels. The difference covers rounding.
const MAX_TEXELS_PER_PIXEL: f64 = 1.99;
/// A part of a task is not halved once its sides are this short.
const MIN_PART_PX: u32 = 32;

/// How far beyond a rectangle and its detail to look.
#[derive(Clone, Copy)]
pub(super) struct Margin {
    pub pixels: f64,
    pub magnification: f64,
}

impl Margin {
    /// What drawing needs.
    pub const NONE: Self = Self { pixels: 1.0, magnification: 1.0 };
}

/// A rectangle that is drawn in one go.
pub(super) struct Part {
    pub rect: PixelRect,
    pub tiles: Vec<TileId>,
}

/// The levels that are loaded tile by tile.
#[derive(Clone, Copy)]
pub(super) struct PagedLevels {
    pub grid: TileGrid,
    /// There is at least one.
    pub count: u32,
}

impl Sight {
    /// Cuts a rectangle into parts, each of which needs at most `max_tiles`, as far as that can be done.
    pub(super) fn parts(&self, levels: PagedLevels, rect: PixelRect, max_tiles: usize) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut pending = vec![rect];
        while let Some(rect) = pending.pop() {
            let tiles = self.tiles(levels, rect, Margin::NONE);
            let axis = rect.size().max_position();
            if tiles.len() <= max_tiles || rect.size()[axis] <= MIN_PART_PX {
                parts.push(Part { rect, tiles });
            } else {
                pending.extend(rect.split(axis, rect.min()[axis].midpoint(rect.end()[axis])));
            }
        }
        parts
    }

    /// The tiles for a rectangle, with all those that stand for them in coarser levels. The coarsest come first.
    pub(super) fn tiles(&self, levels: PagedLevels, rect: PixelRect, margin: Margin) -> Vec<TileId> {
        let corners = [rect.min().as_dvec2() - margin.pixels, rect.end().as_dvec2() + margin.pixels];
        let is_needed = |tile: &TileId| {
            let Some(patch) = self.patch(&levels.grid, *tile) else { return false };
            let Some(pixels_per_unit) = self.greatest_scale(&patch, corners) else { return false };
            let pixels_per_texel = pixels_per_unit * patch.texel_length * f64::from(1 << tile.level);
            let is_last_level = tile.level + 1 == levels.grid.level_count();
            is_last_level || pixels_per_texel * margin.magnification * MAX_TEXELS_PER_PIXEL > 1.0
        };
        let mut tiles = Vec::from_iter(levels.grid.tiles(levels.count - 1).filter(is_needed));
        let mut next = 0;
        while let Some(&tile) = tiles.get(next).filter(|tile| tile.level > 0) {
            tiles.extend(levels.grid.children(tile).filter(is_needed));
            next += 1;
        }
        tiles
    }

    /// All points whose pixels may read a tile.
    fn patch(&self, grid: &TileGrid, tile: TileId) -> Option<Patch> {
        let texel = f64::from(1 << tile.level);
        let tile_min = (tile.at * grid.tile_side).as_dvec2() * texel;
        let tile_end = tile_min + f64::from(grid.tile_side) * texel;
        let min = tile_min.max(self.mapping.texel_min.as_dvec2()) - REACH_TEXELS * texel;
        let end = tile_end.min(self.mapping.texel_end.as_dvec2()) + REACH_TEXELS * texel;
        // A tile of the other eye is read only in a level so coarse that the eyes share a texel.
        if (end - min).min_element() < (2.0 * REACH_TEXELS - 1.0) * texel {
            return None;
        }
        self.mapping.patch(min, end)
    }
}
