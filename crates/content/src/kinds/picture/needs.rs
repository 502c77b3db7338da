//! The tiles that the shader may read in some pixels of a view. This errs only towards too many.

use cyclorama_assets::{PictureKind, TileGrid, TileId};
use cyclorama_site::{PixelRect, View};
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};

use super::mapping::{Mapping, Patch};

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

/// A picture as one view sees it.
#[derive(Clone, Copy)]
pub(super) struct Sight {
    pub mapping: Mapping,
    pub room_from_picture: DAffine3,
    pub clip_from_picture: DMat4,
    /// The rows that give a point's X and Y in pixels, times its depth, and then that depth.
    pub pixel_rows: [DVec4; 3],
    near: f64,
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
    pub fn new(mapping: Mapping, room_from_picture: DAffine3, view: &View) -> Self {
        let clip_from_picture = view.clip_from_room.as_dmat4() * DMat4::from(room_from_picture);
        let [x, y, w] = [0, 1, 3].map(|row| clip_from_picture.row(row));
        let half = view.size.as_dvec2() / 2.0;
        let pixel_rows = [(x + w) * half.x, (w - y) * half.y, w];
        Self { mapping, room_from_picture, clip_from_picture, pixel_rows, near: view.clip_from_room.w_axis.z.into() }
    }

    /// Cuts a rectangle into parts, each of which needs at most `max_tiles`, as far as that can be done.
    pub fn parts(&self, levels: PagedLevels, rect: PixelRect, max_tiles: usize) -> Vec<Part> {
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
    pub fn tiles(&self, levels: PagedLevels, rect: PixelRect, margin: Margin) -> Vec<TileId> {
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

    /// The most pixels that a length of one can span on a patch, between these corners of the view. `None` if the patch
    /// lies outside them.
    fn greatest_scale(&self, patch: &Patch, [min, max]: [DVec2; 2]) -> Option<f64> {
        let range = |row: DVec4| {
            let middle = row.dot(patch.center.extend(1.0));
            let reach = patch.reach(row.truncate());
            [middle - reach, middle + reach]
        };
        let [x, y, w] = self.pixel_rows;
        let planes = [x - min.x * w, max.x * w - x, y - min.y * w, max.y * w - y, w];
        if planes.into_iter().any(|plane| range(plane)[1] < 0.0) {
            return None;
        }

        let depths = range(w);
        let pixel_range = |row: DVec4, least: f64, most: f64| {
            if depths[0] <= 0.0 {
                return [least, most];
            }
            let [low, high] = range(row);
            [(low / depths[0]).min(low / depths[1]).max(least), (high / depths[0]).max(high / depths[1]).min(most)]
        };
        // The derivative of a pixel's place, times its depth, is linear in that place. So its norm is greatest at a corner.
        let along_picture = if self.mapping.kind == PictureKind::Flat { DVec3::ONE.with_z(0.0) } else { DVec3::ONE };
        let derivative = |row: DVec4, pixel: f64| (row - pixel * w).truncate() * along_picture;
        let mut greatest: f64 = 0.0;
        for across in pixel_range(x, min.x, max.x) {
            for down in pixel_range(y, min.y, max.y) {
                greatest = greatest.max(spectral_norm(derivative(x, across), derivative(y, down)));
            }
        }
        Some(greatest / depths[0].max(self.near))
    }
}

/// The greatest singular value of the matrix that has these rows.
fn spectral_norm(first: DVec3, second: DVec3) -> f64 {
    let [a, c] = [first, second].map(DVec3::length_squared);
    let b = first.dot(second);
    (a.midpoint(c) + ((a - c).powi(2) / 4.0 + b * b).sqrt()).sqrt()
}
