//! Cutting triangles into meshlets: the leaves of a k-d tree over their places and their normals.

use glam::{Vec3, Vec3A};

use super::components::Components;
use super::patches::{MESHLET_TRIANGLES, Patch, PatchMaker};
use super::triangle::Triangle;
use crate::format::{Vertex, unpack_normal};

/// About this many triangles decide along which axis some are split.
const SAMPLES: usize = 32;
/// What the variance of the normals counts for, against that of the places within one meshlet. More gives narrower cones,
/// but ragged meshlets.
const NORMAL_WEIGHT: f32 = 14.0;

/// Where a triangle lies, and which way it faces.
type Key = [Vec3; 2];
const PLACE: usize = 0;
const NORMAL: usize = 1;

/// Cuts triangles into compact patches, each of which faces much the same way throughout.
pub(super) fn cut(vertices: &[Vertex], triangles: &[[u32; 3]], components: &Components) -> Vec<Patch> {
    let normals: Vec<Vec3> = vertices.iter().map(|vertex| unpack_normal(vertex.normal)).collect();
    let key = |triangle: &[u32; 3]| {
        let Triangle([a, b, c]) = Triangle::at(&normals, triangle);
        [Triangle::of(vertices, triangle).centroid(), (a + b + c) / 3.0]
    };
    let mut keys: Vec<Key> = triangles.iter().map(key).collect();
    let mut entries = by_component(triangles, components, &mut keys);

    let mut maker = PatchMaker::new(vertices);
    let mut patches = Vec::with_capacity(triangles.len().div_ceil(MESHLET_TRIANGLES));
    let mut add_patch = |leaf: &[Entry]| patches.push(maker.make(leaf.iter().map(|entry| triangles[entry.triangle()])));
    for entries in entries.chunk_by_mut(|a, b| a.rank() == b.rank()) {
        bisect(entries, &keys, &mut add_patch);
    }
    patches
}

/// A triangle's index after what it is sorted by, in one word for speed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    fn new(rank: u32, triangle: usize) -> Self {
        Self(u64::from(rank) << 32 | triangle as u64)
    }

    fn rank(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn triangle(self) -> usize {
        self.0 as u32 as usize
    }
}

/// A number that sorts as the float does.
fn rank_of(value: f32) -> u32 {
    let bits = value.to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}

/// Sorts the triangles into sets of one rank, which are cut apart. A meshlet that spans large components, or a small
/// component that spans meshlets, would lengthen the border of some group. So each large one is a set, and the small
/// ones together are another, in which each has one key.
fn by_component(triangles: &[[u32; 3]], components: &Components, keys: &mut [Key]) -> Vec<Entry> {
    let component = |triangle: usize| components.of_triangle(&triangles[triangle]);
    let mut entries: Vec<Entry> = (0..triangles.len()).map(|triangle| Entry::new(0, triangle)).collect();
    if (1..triangles.len()).all(|triangle| component(triangle) == component(0)) {
        return entries;
    }

    let mut sums = vec![Vec3::ZERO; components.count];
    let mut counts = vec![0; components.count];
    for (triangle, key) in keys.iter().enumerate() {
        sums[component(triangle)] += key[PLACE];
        counts[component(triangle)] += 1;
    }
    for (triangle, (entry, key)) in std::iter::zip(&mut entries, keys).enumerate() {
        let component = component(triangle);
        if counts[component] >= MESHLET_TRIANGLES {
            *entry = Entry::new(1 + component as u32, triangle);
        } else {
            *key = [sums[component] / counts[component] as f32, Vec3::ZERO];
        }
    }
    entries.sort();
    entries
}

/// Halves the triangles until they fit a meshlet. The leaves are as few as can be, and alike in size.
fn bisect(entries: &mut [Entry], keys: &[Key], on_leaf: &mut impl FnMut(&[Entry])) {
    let leaf_count = entries.len().div_ceil(MESHLET_TRIANGLES);
    if leaf_count == 1 {
        return on_leaf(entries);
    }

    let places = variance(entries, |triangle| keys[triangle][PLACE]);
    let places_in_leaf = places.element_sum() / leaf_count as f32;
    let normals = variance(entries, |triangle| keys[triangle][NORMAL]) * NORMAL_WEIGHT * places_in_leaf;
    let (vector, spread) =
        if normals.max_element() > places.max_element() { (NORMAL, normals) } else { (PLACE, places) };
    let axis = spread.max_position();

    for entry in entries.iter_mut() {
        *entry = Entry::new(rank_of(keys[entry.triangle()][vector].as_ref()[axis]), entry.triangle());
    }
    let low_count = entries.len() * (leaf_count / 2) / leaf_count;
    entries.select_nth_unstable(low_count);
    let (low, high) = entries.split_at_mut(low_count);
    bisect(low, keys, on_leaf);
    bisect(high, keys, on_leaf);
}

/// Of a sample, along each axis.
fn variance(entries: &[Entry], value: impl Fn(usize) -> Vec3) -> Vec3A {
    let first = Vec3A::from(value(entries[0].triangle()));
    let sample = entries.iter().step_by(entries.len() / SAMPLES);
    let count = sample.len() as f32;
    let mut sum = Vec3A::ZERO;
    let mut sum_of_squares = Vec3A::ZERO;
    for entry in sample {
        let offset = Vec3A::from(value(entry.triangle())) - first;
        sum += offset;
        sum_of_squares += offset * offset;
    }
    let mean = sum / count;
    sum_of_squares / count - mean * mean
}
