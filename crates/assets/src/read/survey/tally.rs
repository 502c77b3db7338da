//! Counting and measuring a survey's points as they pass.

use glam::DVec3;
use rayon::prelude::*;

use super::point::Point;
use crate::read::limits;
use crate::{Bounds, mix};

/// About how many points stand for a survey.
const SAMPLE_POINTS: u64 = 1 << 14;
/// One thread measures this many points at a time.
const RUN_POINTS: usize = 1 << 14;

/// What has passed so far.
#[derive(Default)]
pub(super) struct Tally {
    /// How many points are drawn.
    pub points: u64,
    pub drawn: Ranges,
    pub sample: Vec<Point>,
    /// A point joins the sample if the hash of its number is at most this.
    sample_threshold: u64,
    /// The box around the points as the file has them, with those that it withholds.
    pub listed_bounds: Option<Bounds>,
    pub withheld: u64,
    /// How many points have coordinates that are too large, or no numbers.
    pub unusable: u64,
}

/// The values that occur among some points. A range of no values has its least above its greatest.
#[derive(Clone, Copy)]
pub(super) struct Ranges {
    pub bounds: Option<Bounds>,
    pub intensity: Extremes,
    pub z: Extremes,
    pub least_color: [u16; 3],
    pub greatest_color: [u16; 3],
    pub has_class: [bool; 256],
}

/// The ends of one quantity's range, and where a logarithmic scale of it can begin. Each is infinite until it is found.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    pub least: f64,
    pub greatest: f64,
    pub least_positive: f64,
}

impl Tally {
    /// `announced` is how many points the file says that it has.
    pub fn new(announced: u64) -> Self {
        Self { sample_threshold: u64::MAX / (announced / SAMPLE_POINTS).max(1), ..Self::default() }
    }

    /// Notes a batch as the file has it, and removes the points that are not drawn.
    pub fn list(&mut self, points: &mut Vec<Point>) {
        self.unusable += remove(points, |point| !is_usable(point.position));
        let runs = points.par_chunks(RUN_POINTS).map(|run| Bounds::around(run.iter().map(|point| point.position)));
        self.listed_bounds = union(self.listed_bounds, runs.reduce(|| None, union));
        self.withheld += remove(points, |point| point.has(Point::WITHHELD));
    }

    /// Notes a batch as it is drawn.
    pub fn add(&mut self, points: &[Point]) {
        let ranges = points.par_chunks(RUN_POINTS).map(Ranges::of).reduce(Ranges::default, Ranges::union);
        self.drawn = self.drawn.union(ranges);
        let taken = (self.points..).zip(points).filter(|&(number, _)| mix(number) <= self.sample_threshold);
        self.sample.extend(taken.map(|(_, point)| *point));
        self.points += points.len() as u64;
    }

    pub fn warnings(&self) -> Vec<String> {
        let counts = [(self.withheld, "the file marks as withheld"), (self.unusable, "have no usable coordinates")];
        let left_out = counts.into_iter().filter(|&(count, _)| count > 0);
        left_out.map(|(count, cause)| format!("points that {cause} are left out: {count}")).collect()
    }
}

fn is_usable(position: DVec3) -> bool {
    // Converting may still make a height some thousand times as large.
    position.abs().cmple(DVec3::splat(f64::from(limits::COORDINATE) / 1e6)).all()
}

/// Returns how many points it has removed.
fn remove(points: &mut Vec<Point>, is_unwanted: impl Fn(&Point) -> bool + Sync) -> u64 {
    let before = points.len();
    if points.par_chunks(RUN_POINTS).any(|run| run.iter().any(&is_unwanted)) {
        points.retain(|point| !is_unwanted(point));
    }
    (before - points.len()) as u64
}

fn union(one: Option<Bounds>, other: Option<Bounds>) -> Option<Bounds> {
    one.into_iter().chain(other).reduce(Bounds::union)
}

impl Default for Ranges {
    fn default() -> Self {
        Self {
            bounds: None,
            intensity: Extremes::NONE,
            z: Extremes::NONE,
            least_color: [u16::MAX; 3],
            greatest_color: [0; 3],
            has_class: [false; 256],
        }
    }
}

impl Ranges {
    fn of(points: &[Point]) -> Self {
        let mut ranges = Self { bounds: Bounds::around(points.iter().map(|point| point.position)), ..Self::default() };
        for point in points {
            ranges.intensity.add(point.intensity.into());
            ranges.z.add(point.position.z);
            ranges.has_class[usize::from(point.class)] = true;
            if point.has(Point::HAS_COLOR) {
                ranges.least_color = each(ranges.least_color, point.color, u16::min);
                ranges.greatest_color = each(ranges.greatest_color, point.color, u16::max);
            }
        }
        ranges
    }

    fn union(self, other: Self) -> Self {
        Self {
            bounds: union(self.bounds, other.bounds),
            intensity: self.intensity.union(other.intensity),
            z: self.z.union(other.z),
            least_color: each(self.least_color, other.least_color, u16::min),
            greatest_color: each(self.greatest_color, other.greatest_color, u16::max),
            has_class: each(self.has_class, other.has_class, |one, other| one || other),
        }
    }
}

impl Extremes {
    const NONE: Self = Self { least: f64::INFINITY, greatest: f64::NEG_INFINITY, least_positive: f64::INFINITY };

    /// NaN changes nothing.
    fn add(&mut self, value: f64) {
        if value < self.least {
            self.least = value;
        }
        if value > self.greatest {
            self.greatest = value;
        }
        if value < self.least_positive && value > 0.0 {
            self.least_positive = value;
        }
    }

    fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            least_positive: self.least_positive.min(other.least_positive),
        }
    }
}

fn each<T: Copy, const N: usize>(one: [T; N], other: [T; N], combine: impl Fn(T, T) -> T) -> [T; N] {
    std::array::from_fn(|index| combine(one[index], other[index]))
}
