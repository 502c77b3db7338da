//! One group as the GPU wants it: shared vertices, and meshlets in an order that merges into few draw calls.

use glam::Vec3;

use super::patches::{Patch, renumber};
use super::weld::{Geometry, adapter};
use crate::bounds::Extent;
use crate::format::{Layout, Meshlet, Vertex};

pub(super) struct Page {
    pub meshlets: Vec<Meshlet>,
    pub vertices: Vec<Vertex>,
    /// What the whole mesh calls each vertex.
    pub ids: Vec<u32>,
    /// Three per triangle. Empty for points and lines.
    pub indices: Vec<u32>,
}

impl Page {
    pub fn new(geometry: &Geometry, patches: &[Patch]) -> Self {
        let mut meshlets: Vec<_> = patches.iter().map(|patch| (bound(geometry, patch), patch)).collect();
        if geometry.layout.has_faces() {
            // Meshlets are left out by origin and by direction, so those that are alike in both go together.
            let across = widest_spread(meshlets.iter().map(|(meshlet, _)| meshlet.cone_axis));
            let key = |meshlet: &Meshlet| if meshlet.cone_cutoff < 1.0 { meshlet.cone_axis.dot(across) } else { 2.0 };
            meshlets.sort_by(|(a, _), (b, _)| a.finer.cmp(&b.finer).then(key(a).total_cmp(&key(b))));
        }

        let (mut indices, mut ids, mut first) = (Vec::new(), Vec::new(), 0);
        for (meshlet, patch) in &mut meshlets {
            meshlet.first = first;
            first += meshlet.count;
            indices.extend(patch.corners.iter().map(|&corner| patch.vertices[corner as usize]));
        }
        if indices.is_empty() {
            ids.extend(patches.iter().flat_map(|patch| &patch.vertices));
        } else {
            ids = renumber(&mut indices);
        }
        let vertices = ids.iter().map(|&id| geometry.vertices[id as usize]).collect();
        Self { meshlets: meshlets.into_iter().map(|(meshlet, _)| meshlet).collect(), vertices, ids, indices }
    }

    /// A multiple of four bytes long, as copies to the GPU must be.
    pub fn encode(&self, layout: Layout) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.vertices.len() * layout.stride() + self.indices.len() * 2 + 2);
        for vertex in &self.vertices {
            bytes.extend_from_slice(&bytemuck::bytes_of(vertex)[..layout.stride()]);
        }
        bytes.extend(self.indices.iter().flat_map(|&index| (index as u16).to_ne_bytes()));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    }
}

fn bound(geometry: &Geometry, patch: &Patch) -> Meshlet {
    let (mut cone_axis, mut cone_cutoff) = (Vec3::ZERO, 1.0);
    if !patch.corners.is_empty() {
        let meshlet = meshopt::Meshlet { vertices: &patch.vertices, triangles: &patch.corners };
        let bounds = meshopt::compute_meshlet_bounds(meshlet, &adapter(&geometry.vertices));
        if bounds.cone_axis != [0.0; 3] {
            (cone_axis, cone_cutoff) = (bounds.cone_axis.into(), bounds.cone_cutoff);
        }
    }
    let extent = Extent::around(patch.vertices.iter().map(|&v| geometry.vertices[v as usize].position));
    Meshlet { extent, cone_axis, cone_cutoff, finer: patch.finer, first: 0, count: patch.elements() as u16 }
}

/// The principal direction of a set of vectors, by power iteration.
fn widest_spread(vectors: impl ExactSizeIterator<Item = Vec3> + Clone) -> Vec3 {
    let mean = vectors.clone().sum::<Vec3>() / vectors.len() as f32;
    (0..4).fold(Vec3::new(0.6, 0.5, 0.7), |guess, _| {
        vectors.clone().map(|vector| (vector - mean) * (vector - mean).dot(guess)).sum::<Vec3>().normalize_or(guess)
    })
}
