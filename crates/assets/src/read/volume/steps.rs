//! The time steps of a volume with four axes, and which of its bytes belong to one step.

use std::ops::Range;

use super::Header;
use crate::read::error::{Cause, Result, invalid};

const MOST_STEPS: u64 = 1_000_000;

/// The axis that runs from one volume to the next.
pub(super) struct TimeAxis {
    /// How many of the axes of space run faster than it does.
    pub place: usize,
    pub times: Vec<f64>,
}

/// The bytes of one step among those of all. The steps take turns, each with a run of bytes.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub voxel_bytes: u64,
    pub step_bytes: u64,
    run_bytes: u64,
    steps: u64,
    step: u64,
}

/// The times of evenly spaced steps, or none for a single step. Where those would not rise, the steps are counted.
pub(in crate::read) fn even_times(steps: u64, first: f64, interval: f64) -> Result<Vec<f64>> {
    if steps > MOST_STEPS {
        return Err(Cause::Limit { what: "time steps", count: steps, most: MOST_STEPS });
    }
    if steps < 2 {
        return Ok(Vec::new());
    }
    let times = Vec::from_iter((0..steps).map(|step| first + step as f64 * interval));
    let rises = times.is_sorted_by(|earlier, later| earlier < later && (later - earlier).is_finite());
    Ok(if rises { times } else { (0..steps).map(|step| step as f64).collect() })
}

/// Checks the step that is asked for. A volume without `times` is the same at every step.
pub(in crate::read) fn choose_step(step: usize, times: &[f64]) -> Result<usize> {
    match times.len() {
        0 => Ok(0),
        steps if step < steps => Ok(step),
        steps => Err(invalid!("it has no step {step}; its steps are 0 to {}", steps - 1)),
    }
}

impl Selection {
    /// The header's size must be within the limits.
    pub fn of(header: &Header, step: usize, voxel_bytes: u64) -> Result<Self> {
        let times = header.time_axis.as_ref().map_or(&[][..], |axis| &axis.times);
        let place = header.time_axis.as_ref().map_or(3, |axis| axis.place);
        Ok(Self {
            voxel_bytes,
            step_bytes: header.size.iter().product::<u64>() * voxel_bytes,
            run_bytes: header.size[..place].iter().product::<u64>() * voxel_bytes,
            steps: times.len().max(1) as u64,
            step: choose_step(step, times)? as u64,
        })
    }

    pub fn all_bytes(&self) -> u64 {
        self.step_bytes * self.steps
    }

    /// From the step's first byte to its last.
    pub fn span(&self) -> Range<u64> {
        let later_steps = self.steps - 1 - self.step;
        self.step * self.run_bytes..self.all_bytes() - later_steps * self.run_bytes
    }

    /// Appends the step's share of a block, which lies at `position` among the bytes of all steps.
    pub fn copy(&self, position: u64, block: &[u8], out: &mut Vec<u8>) {
        let period = self.run_bytes * self.steps;
        let end = position + block.len() as u64;
        let first_run = position / period * period + self.step * self.run_bytes;
        for run in (first_run..end).step_by(period as usize) {
            let [from, to] = [run, run + self.run_bytes].map(|at| (at.clamp(position, end) - position) as usize);
            out.extend_from_slice(&block[from..to]);
        }
    }
}
