//! One group as the GPU wants it: shared vertices, and meshlets in an order that merges into few draw calls.

use glam::{Vec3, Vec3A};

use super::patches::Patch;
use super::renumber::renumber;
use super::weld::Geometry;
use crate::bounds::Extent;
use crate::format::{Meshlet, Vertex};

/// A wider cone faces away from hardly any eye.
const MIN_CONE_COSINE: f32 = 0.1;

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

        let mut first = 0;
        for (meshlet, _) in &mut meshlets {
            meshlet.first = first;
            first += meshlet.count;
        }

        // Each patch's vertices come in the order in which its triangles first use them, and so do the page's.
        let mut ids = Vec::with_capacity(patches.iter().map(|patch| patch.vertices.len()).sum());
        meshlets.iter().for_each(|(_, patch)| ids.extend_from_slice(&patch.vertices));
        let mut indices = Vec::new();
        if geometry.layout.has_faces() {
            let mut numbers = ids;
            ids = renumber(&mut numbers);
            indices.reserve(3 * usize::from(first));
            let mut numbers = numbers.as_slice();
            for (_, patch) in &meshlets {
                indices.extend(patch.corners.iter().map(|&corner| numbers[usize::from(corner)]));
                numbers = &numbers[patch.vertices.len()..];
            }
        }
        let vertices = ids.iter().map(|&id| geometry.vertices[id as usize]).collect();
        Self { meshlets: meshlets.into_iter().map(|(meshlet, _)| meshlet).collect(), vertices, ids, indices }
    }
}

fn bound(geometry: &Geometry, patch: &Patch) -> Meshlet {
    let positions: Vec<Vec3> = patch.vertices.iter().map(|&v| geometry.vertices[v as usize].position).collect();
    let (cone_axis, cone_cutoff) = cone(&positions, patch.corners.as_chunks().0).unwrap_or((Vec3::ZERO, 1.0));
    let extent = Extent::around(positions);
    Meshlet { extent, cone_axis, cone_cutoff, finer: patch.finer, first: 0, count: patch.elements() as u16 }
}

/// The axis of a cone around the triangles' normals, and the sine of half its angle. `None` if it would cull nothing.
fn cone(positions: &[Vec3], triangles: &[[u8; 3]]) -> Option<(Vec3, f32)> {
    let normal = |&[a, b, c]: &[u8; 3]| {
        let corner = |index: u8| Vec3A::from(positions[usize::from(index)]);
        (corner(b) - corner(a)).cross(corner(c) - corner(a)).try_normalize()
    };
    let mut normals = Vec::with_capacity(triangles.len());
    normals.extend(triangles.iter().filter_map(normal));
    let first = *normals.first()?;
    let (min, max) = normals.iter().fold((first, first), |(min, max), &normal| (min.min(normal), max.max(normal)));
    let axis = (min + max).try_normalize()?;
    let least_cosine = normals.iter().map(|normal| normal.dot(axis)).fold(1.0, f32::min);
    (least_cosine > MIN_CONE_COSINE).then(|| (axis.into(), (1.0 - least_cosine * least_cosine).sqrt()))
}

/// The principal direction of a set of vectors, by power iteration.
fn widest_spread(vectors: impl ExactSizeIterator<Item = Vec3> + Clone) -> Vec3 {
    let mean = vectors.clone().sum::<Vec3>() / vectors.len() as f32;
    (0..4).fold(Vec3::new(0.6, 0.5, 0.7), |guess, _| {
        vectors.clone().map(|vector| (vector - mean) * (vector - mean).dot(guess)).sum::<Vec3>().normalize_or(guess)
    })
}
