//! Which values of a volume are worth showing: all but a scanner's padding and a few stray voxels.
//!
//! Percentiles alone would clip every ordinary volume, and erase what a sparse one is of. So a value is left out only
//! if it lies far from the rest and looks like no part of the picture.

mod padding;
mod strays;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Bricked, Histogram, Stored, Volume};

const SAMPLE_VOXELS: usize = 1 << 16;

/// What a volume's values are like, in the file's own units.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// The least and the greatest value that is neither padding nor a stray. They differ, even in a flat volume.
    pub window: [f64; 2],
    /// The median of what stands out from the window's low end. In a CT, that is flesh.
    pub typical: f64,
    /// Whether all that the window is meant to span is one value, so that the window's low end is made up.
    pub is_uniform: bool,
    /// The values that fill the space where nothing was measured.
    pub padding: Vec<f64>,
    /// How many other voxels lie outside the window.
    pub strays: u64,
    /// How often the values in the window occur.
    pub histogram: Histogram,
    /// The stored values that are not padding.
    measured: RangeInclusive<f32>,
}

impl Bricked {
    /// What its values are like.
    pub fn levels(&self) -> &Levels {
        &self.origin().levels
    }
}

impl Volume {
    /// Looks at its values.
    pub fn levels(&self) -> Levels {
        let file_value = |stored: f32| f64::from(stored) + self.shape.offset;
        let mut sample = self.sample();
        let mut measured = self.missing.map_or(f32::MIN, f32::next_up)..=f32::MAX;
        let mut padding = Vec::new();
        sample.retain(|value| measured.contains(value));
        while padding.len() < padding::MOST_VALUES
            && let Some(value) = padding::exclude(self, &sample, &mut measured)
        {
            padding.push(file_value(value));
            sample.retain(|value| measured.contains(value));
        }

        let whole = if padding.is_empty() { self.shape.range } else { self.extremes(&measured).map(file_value) };
        let bulk = strays::bulk(self, &sample, &measured);
        let [mut low, high] = bulk.as_ref().map_or(whole, |bulk| bulk.extremes.map(file_value));
        let is_uniform = low == high;
        if is_uniform {
            // A volume of one value shows as its greatest would.
            low -= low.abs().max(1.0);
        }

        let faint = sample.partition_point(|&value| file_value(value) <= low + 0.1 * (high - low));
        let typical = sample.get(faint.midpoint(sample.len())).map_or(high, |&value| file_value(value).min(high));
        let strays = bulk.map_or(0, |bulk| bulk.strays);
        let histogram = Histogram::of(self, [low, high], &measured);
        Levels { window: [low, high], typical, is_uniform, padding, strays, histogram, measured }
    }

    /// Gives the value `empty` to the voxels that the file had no number for, and to the padding outside `kept`.
    pub fn clear_padding(&mut self, levels: &Levels, kept: Option<[f64; 2]>, empty: f64) {
        if levels.padding.is_empty() && self.missing.is_none() {
            return;
        }
        let stored = self.shape.stored;
        let to_stored = |value: f64| (value - self.shape.offset) as f32;
        let kept = kept.map(|[low, high]| to_stored(low)..=to_stored(high));
        let filler = match stored {
            Stored::U8 => vec![to_stored(empty) as u8],
            Stored::U16 => (to_stored(empty) as u16).to_le_bytes().into(),
            Stored::F32 => to_stored(empty).to_le_bytes().into(),
        };
        let missing = self.missing.take();
        self.voxels.par_chunks_exact_mut(stored.bytes()).for_each(|voxel| {
            let value = stored.value(voxel);
            let is_kept = levels.measured.contains(&value) || kept.as_ref().is_some_and(|kept| kept.contains(&value));
            if !is_kept || Some(value) == missing {
                voxel.copy_from_slice(&filler);
            }
        });
    }

    /// Stored values from all over the volume, sorted.
    fn sample(&self) -> Vec<f32> {
        let count = self.voxels.len() / self.shape.stored.bytes();
        let stride = count.div_ceil(SAMPLE_VOXELS);
        // Equal steps could all fall on one side of the volume.
        let jitter = |step: usize| ((step as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % stride;
        let mut sample: Vec<_> = (0..count / stride).map(|step| self.stored(step * stride + jitter(step))).collect();
        sample.sort_unstable_by(f32::total_cmp);
        sample
    }

    /// The least and the greatest stored value `within` those.
    fn extremes(&self, within: &RangeInclusive<f32>) -> [f32; 2] {
        let mut extremes = [f32::MAX, f32::MIN];
        self.shape.stored.each(&self.voxels, |value| {
            if within.contains(&value) {
                extremes = [extremes[0].min(value), extremes[1].max(value)];
            }
        });
        extremes
    }
}

/// The value that `part` of a sorted sample lies below.
fn quantile(sorted: &[f32], part: f64) -> f32 {
    sorted[((sorted.len() - 1) as f64 * part).round() as usize]
}
