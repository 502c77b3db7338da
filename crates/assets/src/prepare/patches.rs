//! Cutting triangles into meshlets, and gathering meshlets into groups.

use glam::Vec3;
use rayon::prelude::*;

use super::spatial;
use super::weld::{Geometry, adapter};
use crate::bounds::{Deviation, Extent};
use crate::format::{MAX_GROUP_MESHLETS, Meshlet, Vertex};

/// Small meshlets have narrow cones, so more of them are culled; neighbours are merged again when drawn.
const MESHLET_TRIANGLES: usize = 64;
const CONE_WEIGHT: f32 = 0.5;
const GROUP_MESHLETS: usize = 32;
/// Triangles that one thread cuts at a time.
const CHUNK_TRIANGLES: usize = 1 << 15;

/// A meshlet in the making.
pub(super) struct Patch {
    /// Indices into [`Geometry::vertices`].
    pub vertices: Box<[u32]>,
    /// Indices into `vertices`, three per triangle. Empty for points and lines.
    pub corners: Box<[u8]>,
    /// The group that it was simplified from.
    pub finer: u32,
    /// From the original surface.
    pub deviation: Deviation,
}

impl Patch {
    pub fn original(indices: Box<[u32]>, corners: Box<[u8]>, extent: Extent) -> Self {
        Self { vertices: indices, corners, finer: Meshlet::ORIGINAL, deviation: Deviation::none(extent) }
    }

    /// Its triangles, its points, or the ends of its lines.
    pub fn elements(&self) -> usize {
        if self.corners.is_empty() { self.vertices.len() } else { self.corners.len() / 3 }
    }
}

/// Renumbers `indices` from zero in the order of first use, and returns the old number of each new one.
pub(super) fn renumber(indices: &mut [u32]) -> Vec<u32> {
    const EMPTY: u32 = u32::MAX;
    let mask = (indices.len() + 1).next_power_of_two() - 1;
    let (mut slots, mut old) = (vec![EMPTY; mask + 1], Vec::new());
    for index in indices {
        let mut slot = (u64::from(*index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
        while slots[slot] != EMPTY && old[slots[slot] as usize] != *index {
            slot = (slot + 1) & mask;
        }
        if slots[slot] == EMPTY {
            slots[slot] = old.len() as u32;
            old.push(*index);
        }
        *index = slots[slot];
    }
    old
}

/// Cuts a whole mesh, on every core.
pub(super) fn cut(vertices: &[Vertex], triangles: Vec<[u32; 3]>) -> Vec<Patch> {
    let center = |triangle: &[u32; 3]| triangle.iter().map(|&v| vertices[v as usize].position).sum::<Vec3>();
    let mut placed: Vec<_> = triangles.par_iter().map(|triangle| (center(triangle), *triangle)).collect();
    drop(triangles);
    spatial::sort(&mut placed, CHUNK_TRIANGLES, &|&(center, _)| center);
    let chunks = placed.par_chunks(CHUNK_TRIANGLES).flat_map_iter(|chunk| {
        let mut indices: Vec<u32> = chunk.iter().flat_map(|&(_, triangle)| triangle).collect();
        let ids = renumber(&mut indices);
        let local: Vec<Vertex> = ids.iter().map(|&id| vertices[id as usize]).collect();
        cut_local(&local, &ids, &indices)
    });
    chunks.collect()
}

/// Cuts triangles over a few `vertices`, which the whole mesh knows as `ids`.
pub(super) fn cut_local(vertices: &[Vertex], ids: &[u32], indices: &[u32]) -> Vec<Patch> {
    if indices.is_empty() {
        return Vec::new();
    }
    let meshlets =
        meshopt::build_meshlets(indices, &adapter(vertices), 3 * MESHLET_TRIANGLES, MESHLET_TRIANGLES, CONE_WEIGHT);
    let patch = |meshlet: meshopt::Meshlet<'_>| {
        let extent = Extent::around(meshlet.vertices.iter().map(|&v| vertices[v as usize].position));
        Patch::original(meshlet.vertices.iter().map(|&v| ids[v as usize]).collect(), meshlet.triangles.into(), extent)
    };
    meshlets.iter().map(patch).collect()
}

/// Gathers patches that share many edges, so that little of each group is border.
pub(super) fn group(geometry: &Geometry, patches: Vec<Patch>) -> Vec<Vec<Patch>> {
    let mut labels: Vec<u32> = (0..patches.len()).map(|patch| (patch / GROUP_MESHLETS) as u32).collect();
    // Points and lines are in spatial order already.
    if geometry.layout.has_faces() && patches.len() > GROUP_MESHLETS {
        let sites: Vec<u32> = patches.iter().flat_map(|p| &p.vertices).map(|&v| geometry.sites[v as usize]).collect();
        let counts: Vec<u32> = patches.iter().map(|patch| patch.vertices.len() as u32).collect();
        let vertices = adapter(&geometry.vertices);
        meshopt::partition_clusters_with_positions(&mut labels, &sites, &counts, &vertices, GROUP_MESHLETS);
    }
    let mut groups = Vec::new();
    groups.resize_with(labels.iter().max().map_or(0, |&last| last as usize + 1), Vec::new);
    for (patch, label) in std::iter::zip(patches, labels) {
        groups[label as usize].push(patch);
    }
    // The partitioner promises at most a third more than it is asked for.
    assert!(groups.iter().all(|group| group.len() <= MAX_GROUP_MESHLETS));
    groups
}
