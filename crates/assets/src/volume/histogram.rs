//! How often a volume's values occur, for whoever chooses a window or an isovalue.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Stored, Volume};

const MAX_BINS: usize = 256;
/// So many bytes of voxels are counted on one thread at a time. It is a multiple of every voxel's size.
const CHUNK_BYTES: usize = 1 << 20;

/// The voxels in each of some equal parts of a range of values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// The values at which the first bin begins and the last one ends.
    pub range: [f64; 2],
    /// The voxels in each bin.
    pub counts: Vec<u64>,
    /// The least value above zero that was counted.
    pub least_positive: Option<f64>,
}

impl Histogram {
    /// Counts the voxels whose values lie in `window`, and whose stored values are among those `measured`.
    pub(super) fn of(volume: &Volume, window: [f64; 2], measured: &RangeInclusive<f32>) -> Self {
        let empty = Self::empty(window, volume.shape.stored);
        let bins_per_value = empty.counts.len() as f64 / (empty.range[1] - empty.range[0]);
        let last_bin = empty.counts.len() - 1;
        let count = |voxels: &[u8]| {
            let mut part = empty.clone();
            let mut least_positive = f64::INFINITY;
            volume.shape.stored.each(voxels, |stored| {
                let value = f64::from(stored) + volume.shape.offset;
                if measured.contains(&stored) && (window[0]..=window[1]).contains(&value) {
                    part.counts[(((value - empty.range[0]) * bins_per_value) as usize).min(last_bin)] += 1;
                    if value > 0.0 && value < least_positive {
                        least_positive = value;
                    }
                }
            });
            Self { least_positive: least_positive.is_finite().then_some(least_positive), ..part }
        };
        volume.voxels.par_chunks(CHUNK_BYTES).map(count).reduce(|| empty.clone(), Self::joined)
    }

    /// For whole numbers, every bin holds equally many of those. Otherwise the counts would look like a comb.
    fn empty([low, high]: [f64; 2], stored: Stored) -> Self {
        if stored == Stored::F32 {
            return Self { range: [low, high], counts: vec![0; MAX_BINS], least_positive: None };
        }
        let numbers = high - low + 1.0;
        let bin_width = (numbers / MAX_BINS as f64).ceil();
        let bins = (numbers / bin_width).ceil();
        let start = low - 0.5;
        Self { range: [start, start + bins * bin_width], counts: vec![0; bins as usize], least_positive: None }
    }

    fn joined(mut self, other: Self) -> Self {
        for (count, other) in self.counts.iter_mut().zip(other.counts) {
            *count += other;
        }
        self.least_positive = self.least_positive.into_iter().chain(other.least_positive).reduce(f64::min);
        self
    }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, UVec3};

    use super::super::Shape;
    use super::*;

    fn volume(stored: Stored, offset: f64, voxels: Vec<u8>) -> Volume {
        let size = UVec3::new((voxels.len() / stored.bytes()) as u32, 1, 1);
        Volume::new(Shape { size, scene_from_grid: DAffine3::IDENTITY, stored, offset, range: [0.0; 2] }, voxels)
    }

    #[test]
    fn even_whole_numbers_give_even_counts_without_the_padding() {
        let voxels = (0..2_000).flat_map(|_| 0..=300_u16).flat_map(u16::to_le_bytes).collect();
        let histogram = Histogram::of(&volume(Stored::U16, -100.0, voxels), [-99.0, 200.0], &(1.0..=f32::MAX));
        assert_eq!(histogram, Histogram { range: [-99.5, 200.5], counts: vec![4_000; 150], least_positive: Some(1.0) });
    }

    #[test]
    fn floats_are_counted_up_to_both_ends_of_the_window() {
        let voxels = [-9.0, -1.0, 0.0, 0.25, 1.0, 1.0, 9.0].into_iter().flat_map(f32::to_le_bytes).collect();
        let histogram = Histogram::of(&volume(Stored::F32, 0.0, voxels), [-1.0, 1.0], &(f32::MIN..=f32::MAX));
        let filled = Vec::from_iter(histogram.counts.into_iter().enumerate().filter(|&(_, count)| count > 0));
        assert_eq!(filled, [(0, 1), (128, 1), (160, 1), (255, 2)]);
        assert_eq!(histogram.least_positive, Some(0.25));
    }
}
