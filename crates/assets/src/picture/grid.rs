//! The levels of a pyramid, and how each is cut into tiles.

use glam::UVec2;
use serde::{Deserialize, Serialize};

/// The shape of a pyramid. Level 0 is the picture, and a texel of each further level stands for two by two of the one
/// before. A last odd row or column has no part in the next level, and the last level is one texel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TileGrid {
    /// The pixels of level 0, as the picture's file stores them.
    pub size: UVec2,
    /// The width and the height of a whole tile. It is even.
    pub tile_side: u32,
}

/// One tile of a pyramid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TileId {
    /// Its level, where 0 is the finest.
    pub level: u32,
    /// Its column and its row.
    pub at: UVec2,
}

impl TileGrid {
    /// How many levels there are.
    pub fn level_count(&self) -> u32 {
        self.size.max_element().ilog2() + 1
    }

    /// The texels of a level.
    pub fn level_size(&self, level: u32) -> UVec2 {
        (self.size >> level).max(UVec2::ONE)
    }

    /// The columns and the rows of a level's tiles.
    pub fn tile_counts(&self, level: u32) -> UVec2 {
        self.level_size(level).map(|side| side.div_ceil(self.tile_side))
    }

    /// How many tiles the levels before this one have.
    pub fn tiles_before(&self, level: u32) -> usize {
        (0..level).map(|finer| self.tile_counts(finer).element_product() as usize).sum()
    }

    /// The texels of a tile, which are fewer at the right and at the bottom of its level.
    pub fn tile_size(&self, tile: TileId) -> UVec2 {
        (self.level_size(tile.level) - tile.at * self.tile_side).min(UVec2::splat(self.tile_side))
    }

    /// A level's tiles, row by row.
    pub fn tiles(&self, level: u32) -> impl Iterator<Item = TileId> + use<> {
        tiles_between(level, UVec2::ZERO, self.tile_counts(level))
    }

    /// The tiles of the next finer level that a tile stands for. Those of a last odd texel go to the tile before.
    pub fn children(&self, tile: TileId) -> impl Iterator<Item = TileId> + use<> {
        let level = tile.level - 1;
        let is_last = (tile.at + 1).cmpeq(self.tile_counts(tile.level));
        tiles_between(level, 2 * tile.at, UVec2::select(is_last, self.tile_counts(level), 2 * tile.at + 2))
    }
}

fn tiles_between(level: u32, min: UVec2, end: UVec2) -> impl Iterator<Item = TileId> {
    (min.y..end.y).flat_map(move |y| (min.x..end.x).map(move |x| TileId { level, at: UVec2::new(x, y) }))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_tile_has_exactly_one_parent() {
        for size in [[1, 9], [17, 33], [16, 35], [100, 3]] {
            let grid = TileGrid { size: size.into(), tile_side: 4 };
            for level in 1..grid.level_count() {
                let children = Vec::from_iter(grid.tiles(level).flat_map(|tile| grid.children(tile)));
                assert_eq!(children.len(), grid.tiles(level - 1).count(), "{size:?}");
                assert_eq!(HashSet::<_>::from_iter(children), HashSet::from_iter(grid.tiles(level - 1)), "{size:?}");
            }
        }
    }
}
