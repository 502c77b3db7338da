//! The coarser levels of a volume. Each has every other voxel of the one before, smoothed by its neighbours.

use glam::{DAffine3, DVec3, UVec3};
use rayon::prelude::*;

use super::{Shape, Stored, Volume, index};

/// The weights of a voxel's predecessor, of itself and of its successor.
const TENT: [f32; 3] = [0.25, 0.5, 0.25];

impl Shape {
    /// The shape of the next level, whose voxel at a point lies at twice that point of this grid.
    pub(super) fn halved(&self) -> Self {
        let size = (self.size - 1).map(|cells| cells.div_ceil(2)) + 1;
        Self { size, scene_from_grid: self.scene_from_grid * DAffine3::from_scale(DVec3::splat(2.0)), ..*self }
    }

    /// Its own shape and those of its coarser levels, the last of which is one brick.
    pub fn levels(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(*self), |shape| (shape.bricks() != UVec3::ONE).then(|| shape.halved()))
    }
}

impl Volume {
    /// The next level. None of its axes runs backward.
    pub(super) fn halved(&self) -> Self {
        let Shape { size, stored, .. } = self.shape;
        let backward = self.shape.backward_axes();
        // Where the file has one of the three voxels around a coarser one, along an axis.
        let source = |axis: usize, coarse: u32, tap: usize| {
            let forward = (2 * coarse + tap as u32).saturating_sub(1).min(size[axis] - 1);
            if backward.test(axis) { size[axis] - 1 - forward } else { forward }
        };

        let shape = self.shape.forward().halved();
        let row_bytes = shape.size.x as usize * stored.bytes();
        let mut voxels = vec![0; row_bytes * (shape.size.y * shape.size.z) as usize];
        voxels.par_chunks_mut(row_bytes).enumerate().for_each(|(row, coarse_row)| {
            let [y, z] = [row as u32 % shape.size.y, row as u32 / shape.size.y];
            let mut sums = vec![0.0; size.x as usize];
            for (tap_y, tap_z) in (0..3).flat_map(|tap_z| (0..3).map(move |tap_y| (tap_y, tap_z))) {
                let first = index(size, UVec3::new(0, source(1, y, tap_y), source(2, z, tap_z)));
                let weight = TENT[tap_y] * TENT[tap_z];
                let mut x = 0;
                stored.each(&self.voxels[first * stored.bytes()..][..sums.len() * stored.bytes()], |voxel| {
                    sums[x] += weight * voxel;
                    x += 1;
                });
            }
            for (x, voxel) in (0..).zip(coarse_row.chunks_mut(stored.bytes())) {
                let mean: f32 = (0..3).map(|tap| TENT[tap] * sums[source(0, x, tap) as usize]).sum();
                match stored {
                    Stored::U8 => voxel[0] = (mean + 0.5) as u8,
                    Stored::U16 => voxel.copy_from_slice(&((mean + 0.5) as u16).to_le_bytes()),
                    Stored::F32 => voxel.copy_from_slice(&mean.to_le_bytes()),
                }
            }
        });
        Self::new(shape, voxels)
    }
}
