//! Strays: a few voxels whose values lie far from all others, as a detector's hot pixels do.

use std::ops::RangeInclusive;

use glam::{IVec3, UVec3};
use rayon::prelude::*;

use super::quantile;
use crate::volume::{Volume, index};

const FOREGROUND_SAMPLE: usize = 1 << 17;
/// With fewer voxels than this beside its background, a volume has no bulk to stray from.
const LEAST_FOREGROUND: usize = 27;
/// The parts of the foreground that may be strays at each end, tried in turn.
const STRAY_PARTS: [f64; 8] = [0.05, 0.02, 0.01, 0.003, 0.001, 0.0003, 0.0001, 0.0];

/// The voxels that are no strays.
pub(super) struct Bulk {
    /// Their least and greatest stored value.
    pub extremes: [f32; 2],
    pub strays: u64,
}

/// `None` if no voxel strays. `sample` is sorted, and all within `measured`.
pub(super) fn bulk(volume: &Volume, sample: &[f32], measured: &RangeInclusive<f32>) -> Option<Bulk> {
    // Strays are counted against the foreground, which may be a tiny part of a sparse volume.
    let background = sample.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?[0];
    let (foreground, foreground_count) = foreground(volume, background, measured);
    if foreground.len() < LEAST_FOREGROUND {
        return None;
    }
    let [least, most] = volume.shape.range.map(|value| (value - volume.shape.offset) as f32);

    let mut surveyed_span = 0.0;
    STRAY_PARTS.into_iter().find_map(|part| {
        let spared = ((foreground.len() as f64 * part) as usize).max(1);
        let usual = foreground[spared].min(background)..=foreground[foreground.len() - 1 - spared].max(background);
        let span = usual.end() - usual.start();
        let fences = usual.start() - span..=usual.end() + span;
        // A survey reads every voxel, so it is not repeated for nearly the same fences.
        if fences.contains(&least) && fences.contains(&most) || span <= 1.1 * surveyed_span {
            return None;
        }
        surveyed_span = span;
        let survey = Survey::of(volume, measured, &usual, &fences);
        let [low, high] = survey.extremes;
        if survey.strays == 0 || low >= high {
            return None;
        }

        // If the rest is only noise, the far voxels are what the volume is of. Sparse points only look like noise.
        let is_sparse = 50 * foreground_count < survey.count;
        let roughness = if is_sparse || survey.strays <= 3 { 0.0 } else { survey.roughness() };
        let are_specks = 4 * survey.lone_strays >= 3 * survey.strays && roughness < 0.9;

        // A clump may be a small object on an uneven background, which would then fill the volume with fog.
        let stays_clear = quantile(sample, 0.5) - low < 0.25 * (high - low);
        let is_apart = survey.nearest_strays[0] <= low - 4.0 * (high - low)
            && survey.nearest_strays[1] >= high + 4.0 * (high - low);
        let is_small = 100 * survey.strays <= foreground_count;
        let is_clump = is_apart && is_small && roughness < 0.5 && (stays_clear || survey.strays <= 32);

        (are_specks || is_clump).then_some(Bulk { extremes: survey.extremes, strays: survey.strays })
    })
}

/// An even, sorted sample of the measured voxels that are not the `background`, and how many of those there are.
fn foreground(volume: &Volume, background: f32, measured: &RangeInclusive<f32>) -> (Vec<f32>, u64) {
    let mut sample = Vec::new();
    let mut count = 0_u64;
    let mut stride = 1_u64;
    let mut next_taken = 0;
    volume.shape.stored.each(&volume.voxels, |value| {
        if value == background || !measured.contains(&value) {
            return;
        }
        if count == next_taken {
            if sample.len() == FOREGROUND_SAMPLE {
                sample = sample.iter().copied().step_by(2).collect();
                // An odd stride does not keep to a few columns of a volume whose width is a power of two.
                stride = 2 * stride + 1;
            }
            sample.push(value);
            next_taken += stride;
        }
        count += 1;
    });
    sample.sort_unstable_by(f32::total_cmp);
    (sample, count)
}

/// What lies inside and outside a pair of fences.
#[derive(Clone, Copy)]
struct Survey {
    /// Of the voxels inside, as are the extremes and the sums.
    count: u64,
    extremes: [f32; 2],
    /// Of their heights above the lower fence.
    sum: f64,
    squares: f64,
    /// Of the steps between neighbours along X.
    step_squares: f64,
    steps: u64,
    strays: u64,
    /// Those with at most two unusual neighbours of six. A hot pixel makes a line through a stack of slices.
    lone_strays: u64,
    /// The greatest below the fences, and the least above them.
    nearest_strays: [f32; 2],
}

impl Survey {
    const EMPTY: Self = Self {
        count: 0,
        extremes: [f32::MAX, f32::MIN],
        sum: 0.0,
        squares: 0.0,
        step_squares: 0.0,
        steps: 0,
        strays: 0,
        lone_strays: 0,
        nearest_strays: [f32::MIN, f32::MAX],
    };

    fn of(
        volume: &Volume,
        measured: &RangeInclusive<f32>,
        usual: &RangeInclusive<f32>,
        fences: &RangeInclusive<f32>,
    ) -> Self {
        let size = volume.shape.size;
        let is_unusual = |at: IVec3| {
            let is_inside = at.cmpge(IVec3::ZERO).all() && at.cmplt(size.as_ivec3()).all();
            let value = is_inside.then(|| volume.stored(index(size, at.as_uvec3())));
            value.is_some_and(|value| measured.contains(&value) && !usual.contains(&value))
        };
        let slice = |z: u32| {
            let mut survey = Self::EMPTY;
            for y in 0..size.y {
                let mut previous = None;
                for at in (0..size.x).map(|x| UVec3::new(x, y, z)) {
                    let value = volume.stored(index(size, at));
                    let before = previous.take();
                    if !measured.contains(&value) {
                        continue;
                    }
                    if fences.contains(&value) {
                        survey.add_inside(value, before, *fences.start());
                        previous = Some(value);
                    } else {
                        let around = IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
                        let neighbours = around.filter(|&step| is_unusual(at.as_ivec3() + step)).count();
                        survey.add_stray(value, value > *fences.end(), neighbours <= 2);
                    }
                }
            }
            survey
        };
        // Merged in order, so that rounding does not depend on the threads.
        let slices: Vec<_> = (0..size.z).into_par_iter().map(slice).collect();
        slices.into_iter().fold(Self::EMPTY, Self::merged)
    }

    fn add_inside(&mut self, value: f32, before: Option<f32>, floor: f32) {
        let height = f64::from(value - floor);
        self.count += 1;
        self.extremes = [self.extremes[0].min(value), self.extremes[1].max(value)];
        self.sum += height;
        self.squares += height * height;
        if let Some(before) = before {
            self.steps += 1;
            self.step_squares += f64::from(value - before).powi(2);
        }
    }

    fn add_stray(&mut self, value: f32, is_above: bool, is_lone: bool) {
        self.strays += 1;
        self.lone_strays += u64::from(is_lone);
        let [below, above] = &mut self.nearest_strays;
        if is_above {
            *above = above.min(value);
        } else {
            *below = below.max(value);
        }
    }

    fn merged(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            extremes: [self.extremes[0].min(other.extremes[0]), self.extremes[1].max(other.extremes[1])],
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            step_squares: self.step_squares + other.step_squares,
            steps: self.steps + other.steps,
            strays: self.strays + other.strays,
            lone_strays: self.lone_strays + other.lone_strays,
            nearest_strays: [
                self.nearest_strays[0].max(other.nearest_strays[0]),
                self.nearest_strays[1].min(other.nearest_strays[1]),
            ],
        }
    }

    /// Geary's C of the voxels inside: near 0 where neighbours are alike, and 1 for pure noise.
    fn roughness(&self) -> f64 {
        let mean = self.sum / self.count as f64;
        let variance = self.squares / self.count as f64 - mean * mean;
        self.step_squares / self.steps.max(1) as f64 / (2.0 * variance)
    }
}
