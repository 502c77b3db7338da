//! Boxes around runs of a tree's elements, by which tasks cull and balancers estimate.
//!
//! A box may be larger than it need be, and differ between copies of a tree. That changes no picture.

use std::collections::HashMap;
use std::ops::Range;

use glam::{DAffine3, DVec3, Vec3};

use crate::{Entry, Field, Id, Node, Tree};

/// How many elements share a box.
pub(crate) const CHUNK: usize = 1024;
/// A chunk of lines or triangles whose points lie further apart in their array gets the box of all points.
const MOST_SPANNED: u32 = 32 * CHUNK as u32;

/// The least and the greatest corner of a box. It is inside out while it holds nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Aabb(pub Vec3, pub Vec3);

impl Aabb {
    /// Around nothing.
    pub const EMPTY: Self = Self(Vec3::MAX, Vec3::MIN);

    /// Around both.
    pub fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// The centre and the half sides of a box around this one after a transform (Arvo 1990), unless it is empty.
    pub fn placed(self, transform: &DAffine3) -> Option<(DVec3, DVec3)> {
        let [min, max] = [self.0, self.1].map(Vec3::as_dvec3);
        // Single precision on the GPU may move a point by about this much.
        let half = (max - min) / 2.0 + min.abs().max(max.abs()) * 1e-6;
        (min.x <= max.x).then(|| (transform.transform_point3(min.midpoint(max)), transform.matrix3.abs() * half))
    }
}

/// What is known of a run of elements. It only grows, so that a change costs little.
trait Hull: Copy {
    const EMPTY: Self;
    fn with(self, element: &[u8]) -> Self;
}

impl Hull for Aabb {
    const EMPTY: Self = Self::EMPTY;

    fn with(self, element: &[u8]) -> Self {
        let point: Vec3 = bytemuck::pod_read_unaligned(element);
        if point.is_finite() { self.union(Self(point, point)) } else { self }
    }
}

/// The least and the greatest id that is named.
impl Hull for [u32; 2] {
    const EMPTY: Self = [u32::MAX, 0];

    fn with(self, element: &[u8]) -> Self {
        let ids = element.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        ids.fold(self, |[least, greatest], id| [least.min(id), greatest.max(id)])
    }
}

/// By chunk: its hull, and how many changes that has grown by.
struct Hulls<H>(Vec<(H, usize)>);

impl<H: Hull> Hulls<H> {
    fn of(array: &[u8], stride: usize) -> Self {
        Self(
            array.chunks(CHUNK * stride).map(|chunk| (chunk.chunks_exact(stride).fold(H::EMPTY, H::with), 0)).collect(),
        )
    }

    /// A hull is made tight again after enough changes to pay for that.
    fn change(&mut self, array: &[u8], stride: usize, ids: &[u32]) {
        for at in ids.iter().map(|&id| id as usize) {
            let (hull, changes) = &mut self.0[at / CHUNK];
            (*hull, *changes) = (hull.with(&array[at * stride..][..stride]), *changes + 1);
            let chunk = array.chunks(CHUNK * stride).nth(at / CHUNK).unwrap_or_default();
            if *changes * 8 * stride >= chunk.len() {
                (*hull, *changes) = (chunk.chunks_exact(stride).fold(H::EMPTY, H::with), 0);
            }
        }
    }
}

/// The boxes of one tree.
#[derive(Default)]
pub struct Chunks {
    points: HashMap<Id, Hulls<Aabb>>,
    indices: HashMap<Id, Hulls<[u32; 2]>>,
}

impl Chunks {
    /// Takes in a node that is new or was replaced.
    pub fn load(&mut self, entry: &Entry) {
        self.points.remove(&entry.id);
        self.indices.remove(&entry.id);
        for (field, array) in entry.arrays() {
            match field {
                Field::Positions => _ = self.points.insert(entry.id, Hulls::of(array, field.stride())),
                Field::Corners | Field::Ends => _ = self.indices.insert(entry.id, Hulls::of(array, field.stride())),
                _ => {}
            }
        }
    }

    /// Takes in the present values of these elements.
    pub fn change(&mut self, entry: &Entry, field: Field, ids: &[u32]) {
        let (array, stride) = (entry.array(field), field.stride());
        match (field, self.points.get_mut(&entry.id), self.indices.get_mut(&entry.id)) {
            (Field::Positions, Some(hulls), _) => hulls.change(array, stride, ids),
            (Field::Corners | Field::Ends, _, Some(hulls)) => hulls.change(array, stride, ids),
            _ => {}
        }
    }

    /// Forgets the nodes that have gone.
    pub fn retain(&mut self, tree: &Tree) {
        self.points.retain(|&id, _| tree.get(id).is_ok());
        self.indices.retain(|&id, _| tree.get(id).is_ok());
    }

    /// All that a node draws, chunk by chunk, each with a box in the node's coordinates.
    pub fn of(&self, tree: &Tree, entry: &Entry) -> impl Iterator<Item = (Range<usize>, Aabb)> {
        let points = entry.sources.points.and_then(|id| self.points.get(&id)).map_or(&[][..], |hulls| &hulls.0);
        let around = |hulls: &[(Aabb, usize)]| hulls.iter().fold(Aabb::EMPTY, |all, hull| all.union(hull.0));
        let (whole, drawn) = (std::cell::OnceCell::new(), tree.drawn(entry));
        let indices = match entry.node {
            Node::ColoredLines { .. } => Some(entry.id),
            Node::ColoredTriangles { triangles: None, .. } | Node::TexturedTriangles { triangles: None, .. } => {
                entry.sources.triangles
            }
            _ => None,
        };
        let (indices, is_points) =
            (indices.and_then(|id| self.indices.get(&id)), matches!(entry.node, Node::ColoredPoints { .. }));
        (0..drawn.div_ceil(CHUNK)).map(move |chunk| {
            let bounds = match indices.map(|hulls| hulls.0[chunk].0) {
                _ if is_points => points[chunk].0,
                // A hull that has only grown may name points that have gone since.
                Some([first, last]) if last - first < MOST_SPANNED => {
                    around(&points[first as usize / CHUNK..points.len().min(last as usize / CHUNK + 1)])
                }
                _ => *whole.get_or_init(|| around(points)),
            };
            (chunk * CHUNK..drawn.min((chunk + 1) * CHUNK), bounds)
        })
    }
}
