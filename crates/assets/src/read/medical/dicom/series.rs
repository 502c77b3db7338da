//! Sorts the frames of many files into series, each of which is a stack of parallel slices.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec2, DVec3};

use super::frame::Frame;
use super::image::Image;

/// A rotating projection has another direction in every frame. Frames are compared with only so many stacks.
const MOST_STACKS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    pub image: &'a Image,
    pub frame: &'a Frame,
}

/// The slices of one series that have one size and one direction. There is at least one.
pub(super) struct Stack<'a> {
    /// No other stack has it.
    pub number: u32,
    pub slices: Vec<Slice<'a>>,
    /// How many other frames its series has, not counting localizers.
    pub left_out: usize,
}

impl Slice<'_> {
    pub fn directions(&self) -> [DVec3; 2] {
        self.frame.orientation.unwrap_or([DVec3::X, DVec3::Y])
    }

    pub fn spacing(&self) -> DVec2 {
        self.frame.spacing.unwrap_or(DVec2::ONE)
    }

    fn is_parallel_to(&self, other: &Self) -> bool {
        let mut directions = self.directions().into_iter().zip(other.directions());
        self.image.size == other.image.size
            && self.frame.position.is_some() == other.frame.position.is_some()
            && directions.all(|(own, other)| own.abs_diff_eq(other, 1e-3))
            && (self.spacing() / other.spacing()).abs_diff_eq(DVec2::ONE, 1e-3)
    }
}

/// The largest stack of each series, in the order of their numbers.
pub(super) fn stacks(images: &[Image]) -> Vec<Stack<'_>> {
    let mut by_series = BTreeMap::<_, Vec<_>>::new();
    let mut seen = BTreeSet::new();
    for image in images {
        // A copy of a file is no second time step. Some anonymizers give all files one UID, so that is not enough.
        let first = &image.frames[0];
        let place = first.position.map(|position| position.to_array().map(f64::to_bits));
        if seen.insert((image.series_id, image.instance_id, first.number, first.phase, place)) {
            by_series.entry((image.series_number, image.series_id)).or_default().push(image);
        }
    }

    // Series that have no number, or that of an earlier one, get the lowest that no file has.
    let stated = BTreeSet::from_iter(by_series.keys().filter_map(|(number, _)| *number));
    let mut spare = (1..).filter(|number| !stated.contains(number));
    let mut taken = BTreeSet::new();
    let mut stacks = Vec::new();
    for ((number, _), images) in by_series {
        let number = number.filter(|&number| taken.insert(number)).or_else(|| spare.next()).unwrap_or_default();
        stacks.push(largest_stack(number, &images));
    }
    stacks.sort_by_key(|stack| stack.number);
    stacks
}

fn largest_stack<'a>(number: u32, images: &[&'a Image]) -> Stack<'a> {
    let has_only_localizers = images.iter().all(|image| image.is_localizer);
    let images = images.iter().filter(|image| has_only_localizers || !image.is_localizer);
    let mut stacks: Vec<Vec<Slice<'a>>> = Vec::new();
    let mut count = 0;
    for slice in images.flat_map(|&image| image.frames.iter().map(move |frame| Slice { image, frame })) {
        count += 1;
        if let Some(stack) = stacks.iter_mut().find(|stack| stack[0].is_parallel_to(&slice)) {
            stack.push(slice);
        } else if stacks.len() < MOST_STACKS {
            stacks.push(vec![slice]);
        }
    }
    let slices = stacks.into_iter().rev().max_by_key(Vec::len).unwrap_or_default();
    Stack { number, left_out: count - slices.len(), slices }
}
