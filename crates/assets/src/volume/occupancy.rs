//! Where a volume shows anything under a transfer function, so that the rest is neither loaded nor sampled.

use glam::UVec3;

use super::{BRICK_CELLS, Bricked, TABLE_ENTRIES, index, lattice};
use crate::Error;

/// Along each side of a block, the unit in which empty space is skipped.
pub const BLOCK_CELLS: u32 = 8;
/// In blocks.
const LONGEST_LEAP: u8 = 8;

/// The parts of a volume that show.
#[derive(Debug)]
pub struct Occupancy {
    /// By block: how many blocks away along any axis the nearest that shows is, at least. Zero if it shows itself.
    pub clearances: Vec<u8>,
    /// Those with a block that shows, in the order of the file.
    pub bricks: Vec<UVec3>,
}

impl Occupancy {
    /// `shows` says of each entry of a table whether it is visible. The table spans the file's values in `window`, and
    /// its ends stand for all beyond.
    pub fn of(volume: &Bricked, window: [f64; 2], shows: impl Fn(usize) -> bool) -> Result<Self, Error> {
        let (shape, mut before) = (*volume.shape(), vec![0]);
        (0..TABLE_ENTRIES).for_each(|entry| before.push(before[entry] + usize::from(shows(entry))));
        let last = (TABLE_ENTRIES - 1) as f64;
        let entry = |stored: f32| (f64::from(stored) + shape.offset - window[0]) / (window[1] - window[0]) * last;
        let clearance = |[least, most]: [f32; 2]| {
            let [first, last] = [entry(least).floor(), entry(most).ceil()].map(|at| at.clamp(0.0, last) as usize);
            if before[last + 1] > before[first] { 0 } else { LONGEST_LEAP }
        };
        let (blocks, mut clearances) = (shape.blocks(), Vec::from_iter(volume.extremes()?.into_iter().map(clearance)));
        // The distance along the farthest axis can be found one axis at a time.
        for axis in 0..3 {
            let (stride, reach) = (index(blocks, UVec3::AXES[axis]), u32::from(LONGEST_LEAP));
            let nearest = |(at, block): (usize, UVec3)| {
                let (here, line) = (block[axis], at - block[axis] as usize * stride);
                let others = here.saturating_sub(reach)..blocks[axis].min(here + reach);
                let via = |other: u32| clearances[line + other as usize * stride].max(here.abs_diff(other) as u8);
                others.map(via).fold(LONGEST_LEAP, u8::min)
            };
            clearances = lattice(blocks).enumerate().map(nearest).collect();
        }
        let side = BRICK_CELLS / BLOCK_CELLS;
        let shows = |brick: &UVec3| {
            lattice(UVec3::splat(side))
                .any(|block| clearances[index(blocks, (brick * side + block).min(blocks - 1))] == 0)
        };
        let mut bricks: Vec<_> = lattice(shape.bricks()).filter(shows).collect();
        bricks.sort_by_cached_key(|&brick| shape.place_of(brick));
        Ok(Self { bricks, clearances })
    }
}
