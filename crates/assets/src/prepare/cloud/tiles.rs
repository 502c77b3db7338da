//! Sorting a bucket of points into tiles: boxes of space that hold about equally many.
//!
//! It is a sample sort whose splitters are the planes of a k-d tree. So it follows the points' density, and needs no bounds.

use std::io;

use rayon::prelude::*;

use super::spill::{Bucket, Numbered, Spill};
use crate::Bounds;

/// One pass sorts into at most this many buckets, each of which has a slot's points in memory.
const MAX_BUCKETS: u64 = 1024;
/// How full a tile is meant to be. The sample is off by a few per cent.
const FILL: f64 = 0.85;
/// This many slots are sorted at a time.
const BATCH_SLOTS: usize = 32;

enum Tree {
    /// The index of a bucket.
    Leaf(usize),
    /// A point belongs to the second child if its key on the axis is at least that of the pivot.
    Split { axis: usize, pivot: (f64, u64), children: Box<[Self; 2]> },
}

/// Returns buckets of at most `tile_points` each, in which neighbours lie near each other. `advance` is told how many more
/// points have been moved.
pub(super) fn sort(
    all: Bucket,
    tile_points: u64,
    spill: &mut Spill,
    advance: &mut impl FnMut(usize),
) -> io::Result<Vec<Bucket>> {
    let mut tiles = Vec::new();
    let mut pending = vec![all];
    while let Some(bucket) = pending.pop() {
        if bucket.points > tile_points {
            let count = (bucket.points as f64 / (FILL * tile_points as f64)).ceil() as u64;
            pending.extend(split(bucket, count.min(MAX_BUCKETS) as usize, spill, advance)?.into_iter().rev());
        } else {
            tiles.push(Bucket { sample: Vec::new(), ..bucket });
        }
    }
    Ok(tiles)
}

/// Each of the `count` buckets gets some of the sample, and so has fewer points than `bucket`.
fn split(
    mut bucket: Bucket,
    count: usize,
    spill: &mut Spill,
    advance: &mut impl FnMut(usize),
) -> io::Result<Vec<Bucket>> {
    let tree = Tree::new(&mut bucket.sample, 0, count);
    let mut buckets = Vec::from_iter((0..count).map(|_| Bucket::default()));
    let mut points = Vec::new();
    let mut leaves = Vec::new();
    let mut first_number = 0;
    for slots in bucket.slots.chunks(BATCH_SLOTS) {
        spill.read(slots, &mut points)?;
        spill.free(slots);
        let numbered = points
            .par_iter()
            .enumerate()
            .map(|(index, point)| Numbered { position: point.position, number: first_number + index as u64 });
        numbered.map(|point| tree.leaf(&point)).collect_into_vec(&mut leaves);
        for (&point, &leaf) in std::iter::zip(&points, &leaves) {
            spill.push(&mut buckets[leaf], point)?;
        }
        first_number += points.len() as u64;
        advance(points.len());
    }
    buckets.iter_mut().try_for_each(|bucket| spill.close(bucket))?;
    Ok(buckets)
}

/// The number settles ties, so that even millions of points in one place are divided.
fn key(point: &Numbered, axis: usize) -> (f64, u64) {
    (point.position[axis], point.number)
}

impl Tree {
    /// A tree with `count` leaves, numbered from `first`. The sample has at least that many points.
    fn new(sample: &mut [Numbered], first: usize, count: usize) -> Self {
        if count == 1 {
            return Self::Leaf(first);
        }
        let bounds = Bounds::around(sample.iter().map(|point| point.position)).unwrap_or_default();
        let axis = bounds.size().max_position();
        let low_count = count / 2;
        let middle = sample.len() * low_count / count;
        let order = |a: &Numbered, b: &Numbered| key(a, axis).partial_cmp(&key(b, axis)).expect("positions are finite");
        let pivot = key(sample.select_nth_unstable_by(middle, order).1, axis);
        let (low, high) = sample.split_at_mut(middle);
        let children = [Self::new(low, first, low_count), Self::new(high, first + low_count, count - low_count)];
        Self::Split { axis, pivot, children: Box::new(children) }
    }

    fn leaf(&self, point: &Numbered) -> usize {
        let mut tree = self;
        loop {
            match tree {
                Self::Leaf(index) => return *index,
                Self::Split { axis, pivot, children } => tree = &children[usize::from(key(point, *axis) >= *pivot)],
            }
        }
    }
}
