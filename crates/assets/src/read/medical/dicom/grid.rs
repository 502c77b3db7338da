//! Puts the slices of a stack in order, in space and in time, and finds the even grid that holds them.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, UVec3};

use super::series::{Slice, Stack};

/// Slices that lie within this part of a pixel of each other are in one place.
const SAME_PLACE: f64 = 0.05;
/// A slice may lie this part of the spacing from its even place, since positions are rounded.
const EVEN_ENOUGH: f64 = 0.1;
/// Resampling makes at most this many slices for each one that was taken.
const MOST_GROWTH: usize = 4;

/// A slice and its place.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub slice: Slice<'a>,
    pub position: DVec3,
    /// Its position along the normal of the slices.
    pub height: f64,
}

pub(super) struct Grid<'a> {
    pub size: UVec3,
    /// Under a tilted gantry, its third axis is not at right angles to the slices.
    pub lps_from_grid: DAffine3,
    /// Those of the grid's first and last slice.
    pub heights: [f64; 2],
    /// The slices of each time step, by rising height. None is empty.
    pub steps: Vec<Vec<Placed<'a>>>,
    pub warnings: Vec<String>,
}

impl<'a> Grid<'a> {
    pub fn of(stack: &Stack<'a>) -> Self {
        let first = stack.slices[0];
        let [along, down] = first.directions();
        let normal = along.cross(down).normalize();
        let spacing = first.spacing();
        let thickness = first.frame.thickness.unwrap_or(spacing.x);
        let mut warnings = Vec::new();

        let mut slices = place(stack, normal, thickness);
        slices.sort_by(|one, other| one.height.total_cmp(&other.height));
        let tolerance = SAME_PLACE * spacing.min_element().min(thickness);
        let places = Vec::from_iter(slices.chunk_by(|lower, upper| upper.height - lower.height <= tolerance));
        let steps = split_steps(&places);
        let unused = slices.len() - steps.iter().map(Vec::len).sum::<usize>();
        if unused > 0 {
            warnings.push(format!("{unused} slices repeat only some of its positions, and are left out"));
        }

        let heights = Vec::from_iter(places.iter().map(|place| place[0].height));
        let depth = even_count(&heights);
        let [lowest, highest] = [places[0][0], places[places.len() - 1][0]];
        let across = match depth {
            1 => normal * thickness,
            _ => (highest.position - lowest.position) / (depth - 1) as f64,
        };
        Self {
            size: first.image.size.extend(depth as u32),
            lps_from_grid: DAffine3::from_cols(along * spacing.x, down * spacing.y, across, lowest.position),
            heights: [lowest.height, highest.height],
            steps,
            warnings,
        }
    }

    /// The distance between the planes of its slices. It is zero if there is only one.
    pub fn gap(&self) -> f64 {
        (self.heights[1] - self.heights[0]) / f64::from((self.size.z - 1).max(1))
    }

    /// The slices of a step on either side of the grid's slice `z`, and the share of the upper one in it. That is zero
    /// where a slice lies in the right place.
    pub fn neighbours(&self, step: usize, z: usize) -> ([Placed<'a>; 2], f64) {
        let slices = &self.steps[step];
        let height = self.heights[0] + z as f64 * self.gap();
        let above = slices.partition_point(|slice| slice.height < height);
        let lower = slices[above.saturating_sub(1)];
        let upper = slices[above.min(slices.len() - 1)];
        let nearer = if height - lower.height < upper.height - height { lower } else { upper };
        if (nearer.height - height).abs() <= EVEN_ENOUGH * self.gap() || lower.height == upper.height {
            return ([nearer; 2], 0.0);
        }
        ([lower, upper], (height - lower.height) / (upper.height - lower.height))
    }

    /// Says that a step's slices are resampled, if they are.
    pub fn resampling_warning(&self, step: usize) -> Option<String> {
        let slices = &self.steps[step];
        let depth = self.size.z as usize;
        if slices.len() == depth && (0..depth).all(|z| self.neighbours(step, z).1 == 0.0) {
            return None;
        }
        let gaps = || slices.windows(2).map(|pair| pair[1].height - pair[0].height);
        let least = gaps().fold(f64::MAX, f64::min);
        let most = gaps().fold(0.0, f64::max);
        Some(format!(
            "its {} slices lie {least:.2} to {most:.2} mm apart, so some may be missing; \
             {depth} slices are interpolated from them, {:.2} mm apart",
            slices.len(),
            self.gap(),
        ))
    }

    /// The time of each step in seconds, or else its number. There are none for a single step.
    pub fn times(&self) -> Vec<f64> {
        let earliest = |time_of: fn(&Placed<'_>) -> Option<f64>| {
            let times = self.steps.iter().map(|step| step.iter().filter_map(time_of).reduce(f64::min));
            times.collect::<Option<Vec<_>>>().filter(|times| times.is_sorted_by(|earlier, later| earlier < later))
        };
        // The time of day could help to tell who the patient is, so these count from the first step.
        let since_first = || {
            let times = earliest(|placed| placed.slice.frame.time_of_day)?;
            Some(times.iter().map(|time| time - times[0]).collect())
        };
        match self.steps.len() {
            1 => Vec::new(),
            count => earliest(|placed| placed.slice.frame.delay)
                .or_else(since_first)
                .unwrap_or_else(|| (0..count).map(|step| step as f64).collect()),
        }
    }
}

/// Slices without positions are stacked in the order of their numbers.
fn place<'a>(stack: &Stack<'a>, normal: DVec3, thickness: f64) -> Vec<Placed<'a>> {
    let mut slices = stack.slices.clone();
    slices.sort_by_key(|slice| slice.frame.number);
    let placed = slices.into_iter().enumerate().map(|(index, slice)| {
        let position = slice.frame.position.unwrap_or(normal * thickness * index as f64);
        Placed { slice, position, height: position.dot(normal) }
    });
    placed.collect()
}

/// Deals the slices of each place out to the time steps.
fn split_steps<'a>(places: &[&[Placed<'a>]]) -> Vec<Vec<Placed<'a>>> {
    let fewest = places.iter().map(|place| place.len()).min().unwrap_or(0);
    if places.iter().any(|place| place.len() > fewest)
        && let Some(steps) = split_by_phase(places)
    {
        return steps;
    }
    let mut steps = vec![Vec::new(); fewest];
    for place in places {
        let mut place = place.to_vec();
        place.sort_by_key(|placed| {
            let frame = placed.slice.frame;
            let delay = frame.delay.map(|seconds| (seconds * 1e6) as i64);
            (frame.phase[0], delay, frame.phase, frame.number)
        });
        steps.iter_mut().zip(place).for_each(|(step, placed)| step.push(placed));
    }
    steps
}

/// Where files are missing, only the phases that the files name tell which step has the gap. A step that lacks more than
/// a quarter of the places is dropped.
fn split_by_phase<'a>(places: &[&[Placed<'a>]]) -> Option<Vec<Vec<Placed<'a>>>> {
    let mut by_phase = BTreeMap::<_, Vec<Placed<'a>>>::new();
    for place in places {
        for placed in *place {
            let step = by_phase.entry(placed.slice.frame.phase).or_default();
            if step.last().is_some_and(|last| last.height >= place[0].height) {
                return None;
            }
            step.push(*placed);
        }
    }
    let steps = Vec::from_iter(by_phase.into_values().filter(|step| 4 * step.len() >= 3 * places.len()));
    // A single one is part of a scan in several overlapping acquisitions, which belong together.
    (steps.len() > 1).then_some(steps)
}

/// How many evenly spaced slices stand for those at these rising heights.
fn even_count(heights: &[f64]) -> usize {
    let count = heights.len();
    let length = heights[count - 1] - heights[0];
    let mean = length / (count - 1).max(1) as f64;
    let is_in_place = |index: usize| (heights[index] - heights[0] - index as f64 * mean).abs() <= EVEN_ENOUGH * mean;
    if (0..count).all(is_in_place) {
        return count;
    }
    // The finest spacing that is common keeps the detail, and one odd pair of slices does not decide it.
    let mut gaps = Vec::from_iter(heights.windows(2).map(|pair| pair[1] - pair[0]));
    gaps.sort_by(f64::total_cmp);
    let gap = gaps[gaps.len() / 4];
    ((length / gap).round() + 1.0).clamp(count as f64, (MOST_GROWTH * count) as f64) as usize
}
