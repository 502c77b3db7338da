//! Drawing one of the application's frames in several of the nodes' frames, which are then called subframes.
//!
//! A picture that is too large for a GPU is drawn one tile after another. A transparent picture, or each tile of one, is
//! drawn over black and then over white. All subframes of a frame have the same state, and only the first takes a step.

use cyclorama_site::{PixelRect, Site, Tile};
use glam::{UVec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::options::{Mode, ShowOptions};

/// The most pixels along a side of `--size`. Single precision still places a vertex within a hundredth of a pixel.
pub(crate) const MAX_PICTURE_SIDE: u32 = 250_000;
/// The most pixels of `--size` in all.
pub(crate) const MAX_PICTURE_PIXELS: u64 = 4_000_000_000;

/// A picture is drawn whole if it is within both of these limits.
const MAX_WHOLE_SIDE: u32 = 8192;
const MAX_WHOLE_PIXELS: u64 = 4096 * 4096;
const MAX_TILE_SIZE: UVec2 = UVec2::new(4096, 1024);
/// A row of tiles is held in memory until it is written, so the tiles of a very wide picture are lower.
const MAX_ROW_PIXELS: u32 = 32 << 20;
/// Tiles begin at multiples of this, so that their quads of pixels and their dither are those of the whole picture.
const TILE_ALIGNMENT_PX: u32 = 16;

const BACKDROPS: [Vec3; 2] = [Vec3::ZERO, Vec3::ONE];

/// How a picture is cut into tiles of one size. The last column and the last row may reach beyond it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tiling {
    pub picture_size: UVec2,
    pub tile_size: UVec2,
}

impl Tiling {
    /// Returns `None` for a picture that is drawn whole.
    fn new(picture_size: UVec2, max_tile_size: Option<UVec2>) -> Option<Self> {
        let is_small =
            picture_size.max_element() <= MAX_WHOLE_SIDE && PixelRect::whole(picture_size).area() <= MAX_WHOLE_PIXELS;
        let usual = MAX_TILE_SIZE.min(UVec2::new(u32::MAX, MAX_ROW_PIXELS / picture_size.x));
        let limit = max_tile_size.map(|size| size.min(UVec2::splat(MAX_WHOLE_SIDE))).or((!is_small).then_some(usual))?;
        let side = |axis: usize| {
            let count = picture_size[axis].div_ceil(limit[axis]);
            picture_size[axis].div_ceil(count).next_multiple_of(TILE_ALIGNMENT_PX)
        };
        Some(Self { picture_size, tile_size: UVec2::new(side(0), side(1)) })
    }

    /// How many columns and rows there are.
    pub fn counts(self) -> UVec2 {
        (self.picture_size + self.tile_size - 1) / self.tile_size
    }

    /// Tiles are numbered row by row from the top left.
    fn tile(self, index: u32) -> Tile {
        let columns = self.counts().x;
        let min = UVec2::new(index % columns, index / columns) * self.tile_size;
        Tile::of(PixelRect::between(min, min + self.tile_size), PixelRect::whole(self.picture_size))
    }
}

/// The subframes that every frame of a show has. By default there is one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subframes {
    pub tiling: Option<Tiling>,
    pub is_transparent: bool,
}

/// What the nodes draw in one of their frames.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Subframe {
    /// The application's frame.
    pub frame: u64,
    /// Its place among that frame's subframes.
    pub index: u32,
    /// The part of the picture.
    pub tile: Tile,
    pub backdrop: Option<Vec3>,
}

impl Subframes {
    pub fn new(options: &ShowOptions, mode: Mode) -> Self {
        let size = options.picture_size().filter(|_| mode != Mode::View);
        let tiling = size.and_then(|size| Tiling::new(size, options.max_tile.map(UVec2::from)));
        Self { tiling, is_transparent: options.transparent }
    }

    fn per_tile(self) -> u32 {
        if self.is_transparent { BACKDROPS.len() as u32 } else { 1 }
    }

    pub fn per_frame(self) -> u64 {
        let tiles = self.tiling.map_or(1, |tiling| tiling.counts().element_product());
        u64::from(tiles * self.per_tile())
    }

    /// The subframe that has this number among the nodes' frames.
    pub fn at(self, number: u64) -> Subframe {
        let index = (number % self.per_frame()) as u32;
        Subframe {
            frame: number / self.per_frame(),
            index,
            tile: self.tiling.map_or(Tile::WHOLE, |tiling| tiling.tile(index / self.per_tile())),
            backdrop: self.is_transparent.then(|| BACKDROPS[(index % self.per_tile()) as usize]),
        }
    }

    /// Whether the subframe with this number is the last of its frame.
    pub fn ends_frame(self, number: u64) -> bool {
        (number + 1).is_multiple_of(self.per_frame())
    }

    /// The site as nodes have it. Its one display has the whole picture's screen, but a tile's pixels.
    pub fn site_of_tile(self, site: &Site) -> Site {
        resized(site, self.tiling.map(|tiling| tiling.tile_size))
    }

    /// Undoes [`Self::site_of_tile`].
    pub fn site_of_picture(self, site: &Site) -> Site {
        resized(site, self.tiling.map(|tiling| tiling.picture_size))
    }
}

fn resized(site: &Site, size: Option<UVec2>) -> Site {
    let mut site = site.clone();
    if let Some(size) = size {
        site.displays[0].size = size;
        site.displays[0].viewports[0].rect = PixelRect::whole(size);
    }
    site
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_any_picture_and_a_row_of_them_stays_small() {
        assert_eq!(Tiling::new(UVec2::new(3840, 2160), None), None);
        for size in [[30_000, 20_000], [MAX_PICTURE_SIDE, 16_000], [1, MAX_PICTURE_SIDE], [8193, 1], [4097, 4096]] {
            let size = UVec2::from(size);
            let tiling = Tiling::new(size, None).unwrap();
            let covered = tiling.counts() * tiling.tile_size;
            assert!(covered.cmpge(size).all() && (covered - tiling.tile_size).cmplt(size).all(), "{tiling:?}");
            assert!(tiling.tile_size.cmple(MAX_TILE_SIZE).all(), "{tiling:?}");
            assert!(covered.x * tiling.tile_size.y < MAX_ROW_PIXELS / 4 * 5, "{tiling:?}");
        }
    }

    #[test]
    fn each_tile_is_drawn_over_both_backdrops_before_the_next() {
        let tiling = Tiling::new(UVec2::new(64, 32), Some(UVec2::new(32, 16)));
        let subframes = Subframes { tiling, is_transparent: true };
        assert_eq!(subframes.per_frame(), 8);
        let lower_left = Tile { min: [0.0, 0.5].into(), size: [0.5, 0.5].into() };
        assert_eq!(subframes.at(12), Subframe { frame: 1, index: 4, tile: lower_left, backdrop: Some(Vec3::ZERO) });
        assert_eq!(subframes.at(13), Subframe { frame: 1, index: 5, tile: lower_left, backdrop: Some(Vec3::ONE) });
        assert!(subframes.ends_frame(15) && !subframes.ends_frame(16));
    }
}
