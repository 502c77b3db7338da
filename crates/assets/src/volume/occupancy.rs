//! Where a volume shows anything, so that the rest is neither loaded nor sampled.

use glam::{DVec3, DVec4, UVec3};
use rayon::prelude::*;

use super::{BRICK_CELLS, Bricked, TABLE_ENTRIES, index, lattice};
use crate::Error;

/// Along each side of a block, the unit in which empty space is skipped.
pub const BLOCK_CELLS: u32 = 8;
/// The band of a block that an isosurface passes through.
pub const CROSSED_BAND: u8 = 7;
/// In blocks.
const LONGEST_LEAP: u8 = 8;
/// A plane counts as meeting the blocks within this many cells of it, which covers rounding.
const PLANE_MARGIN: f64 = 0.05;

/// All that decides which parts of a volume show.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Visibility {
    /// The file's values that show, as intervals without their ends. They rise.
    pub intervals: Vec<[f64; 2]>,
    /// The stored values of the isosurfaces. They rise, and are fewer than [`CROSSED_BAND`].
    pub isovalues: Vec<f32>,
    /// The planes of the slices, in the grid. Each has a normal of length one.
    pub planes: Vec<DVec4>,
}

/// The parts of a volume that show.
#[derive(Debug)]
pub struct Occupancy {
    /// By block: how many blocks away along any axis the nearest that shows is, at least. Zero if it shows itself.
    pub clearances: Vec<u8>,
    /// By block: how many of the isovalues all its voxels reach, or else [`CROSSED_BAND`]. It is empty without isovalues.
    pub bands: Vec<u8>,
    /// Those with a block that shows, in the order of the file.
    pub bricks: Vec<UVec3>,
}

impl Visibility {
    /// `shows` says of each entry of a table whether it is visible, and `value` gives the file's value at a share of the
    /// table. The table's ends stand for all beyond.
    pub fn of_table(shows: impl Fn(usize) -> bool, value: impl Fn(f64) -> f64) -> Self {
        let last = TABLE_ENTRIES - 1;
        let value_of = |entry: usize| value(entry as f64 / last as f64);
        let mut intervals: Vec<[f64; 2]> = Vec::new();
        for entry in (0..=last).filter(|&entry| shows(entry)) {
            let low = if entry == 0 { f64::NEG_INFINITY } else { value_of(entry - 1) };
            let high = if entry == last { f64::INFINITY } else { value_of(entry + 1) };
            match intervals.last_mut() {
                Some(earlier) if low < earlier[1] => earlier[1] = high,
                _ => intervals.push([low, high]),
            }
        }
        Self { intervals, ..Self::default() }
    }

    fn shows_any_of(&self, [least, most]: [f64; 2]) -> bool {
        let first_above = self.intervals.partition_point(|interval| interval[1] <= least);
        self.intervals.get(first_above).is_some_and(|interval| interval[0] < most)
    }

    fn band_of(&self, extremes: [f32; 2]) -> u8 {
        let [low, high] = extremes.map(|stored| self.isovalues.partition_point(|&isovalue| isovalue <= stored));
        if low == high { low as u8 } else { CROSSED_BAND }
    }

    fn slices(&self, block: UVec3) -> bool {
        let half_side = f64::from(BLOCK_CELLS) / 2.0;
        let middle = (block * BLOCK_CELLS).as_dvec3() + half_side;
        let reach = |normal: DVec3| normal.abs().element_sum() * (half_side + PLANE_MARGIN);
        self.planes.iter().any(|plane| plane.dot(middle.extend(1.0)).abs() <= reach(plane.truncate()))
    }
}

impl Occupancy {
    /// `shows` says of each entry of a table whether it is visible. The table spans the file's values in `window`, and
    /// its ends stand for all beyond.
    pub fn of(volume: &Bricked, [low, high]: [f64; 2], shows: impl Fn(usize) -> bool) -> Result<Self, Error> {
        Self::under(volume, &Visibility::of_table(shows, |share| low + (high - low) * share))
    }

    /// Finds what shows under any look.
    pub fn under(volume: &Bricked, visibility: &Visibility) -> Result<Self, Error> {
        let shape = volume.shape();
        let blocks = shape.blocks();
        let extremes = volume.extremes()?;
        let clearance = |(block, extremes): (UVec3, &[f32; 2])| {
            let values = extremes.map(|stored| f64::from(stored) + shape.offset);
            if visibility.shows_any_of(values) || visibility.slices(block) { 0 } else { LONGEST_LEAP }
        };
        let mut clearances = Vec::from_iter(lattice(blocks).zip(&extremes).map(clearance));

        let mut bands = Vec::new();
        if !visibility.isovalues.is_empty() {
            bands.extend(extremes.iter().map(|&extremes| visibility.band_of(extremes)));
        }
        // The gradient on an isosurface is taken around a point, so it reads the blocks just before a crossed one too.
        for (block, _) in lattice(blocks).zip(&bands).filter(|&(_, &band)| band == CROSSED_BAND) {
            for offset in lattice(UVec3::splat(2)) {
                clearances[index(blocks, block.saturating_sub(offset))] = 0;
            }
        }

        // The distance along the farthest axis can be found one axis at a time.
        for axis in 0..3 {
            clearances = spread_along(axis, blocks, &clearances);
        }
        let side = BRICK_CELLS / BLOCK_CELLS;
        let shows = |brick: &UVec3| {
            lattice(UVec3::splat(side))
                .any(|block| clearances[index(blocks, (brick * side + block).min(blocks - 1))] == 0)
        };
        let mut bricks: Vec<_> = lattice(shape.bricks()).filter(shows).collect();
        bricks.sort_by_cached_key(|&brick| shape.place_of(brick));
        Ok(Self { bricks, bands, clearances })
    }
}

/// Lowers each block's clearance to what its neighbours along one axis allow.
fn spread_along(axis: usize, blocks: UVec3, clearances: &[u8]) -> Vec<u8> {
    let stride = index(blocks, UVec3::AXES[axis]);
    let side = blocks[axis] as usize;
    let spread = |at: usize| {
        let along = at / stride % side;
        let mut clearance = clearances[at];
        let mut distance = 1;
        while distance < usize::from(clearance) {
            let before = if distance <= along { clearances[at - distance * stride] } else { LONGEST_LEAP };
            let after = if along + distance < side { clearances[at + distance * stride] } else { LONGEST_LEAP };
            clearance = clearance.min(before.min(after).max(distance as u8));
            distance += 1;
        }
        clearance
    };
    (0..clearances.len()).into_par_iter().map(spread).collect()
}
