//! Meshlets in the making, and gathering them into groups.

use super::weld::{Geometry, adapter};
use crate::bounds::{Deviation, Extent};
use crate::format::{MAX_GROUP_MESHLETS, Meshlet, Vertex};

/// Small meshlets have narrow cones, so more of them are culled; neighbours are merged again when drawn. A set of a
/// meshlet's triangles fits a `u64`.
pub(super) const MESHLET_TRIANGLES: usize = 64;
const GROUP_MESHLETS: usize = 32;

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

pub(super) fn elements(patches: &[Patch]) -> usize {
    patches.iter().map(Patch::elements).sum()
}

/// Makes patches of triangles over one set of vertices.
pub(super) struct PatchMaker<'a> {
    vertices: &'a [Vertex],
    /// Each vertex's number in the patch that is being made.
    slots: Vec<u8>,
}

impl<'a> PatchMaker<'a> {
    const NO_SLOT: u8 = u8::MAX;

    pub fn new(vertices: &'a [Vertex]) -> Self {
        Self { vertices, slots: vec![Self::NO_SLOT; vertices.len()] }
    }

    /// Takes from one triangle up to [`MESHLET_TRIANGLES`].
    pub fn make(&mut self, triangles: impl Iterator<Item = [u32; 3]>) -> Patch {
        let triangles: Vec<[u32; 3]> = triangles.collect();
        let (_, corners) = self.number_vertices(&triangles);
        let ordered: Vec<[u32; 3]> = in_strips(corners.as_chunks().0).map(|index| triangles[index]).collect();
        let (ids, corners) = self.number_vertices(&ordered);
        let extent = Extent::around(ids.iter().map(|&id| self.vertices[id as usize].position));
        Patch::original(ids, corners, extent)
    }

    /// The vertices in the order of first use, and the corners as indices into those.
    fn number_vertices(&mut self, triangles: &[[u32; 3]]) -> (Box<[u32]>, Box<[u8]>) {
        let slots = self.slots.as_mut_slice();
        let mut ids = [0; 256];
        let mut count = 0;
        let mut corners = vec![0; 3 * triangles.len()];
        for (corner, &id) in std::iter::zip(&mut corners, triangles.as_flattened()) {
            // Without a branch, which no processor could predict.
            let old_slot = slots[id as usize];
            *corner = old_slot.min(count);
            slots[id as usize] = *corner;
            ids[usize::from(*corner)] = id;
            count += u8::from(old_slot == Self::NO_SLOT);
        }
        let ids = &ids[..usize::from(count)];
        ids.iter().for_each(|&id| slots[id as usize] = Self::NO_SLOT);
        (ids.into(), corners.into())
    }
}

/// An order of a meshlet's triangles in which most share an edge with the one before. That suits both the GPU's vertex
/// cache and compression.
fn in_strips(triangles: &[[u8; 3]]) -> impl Iterator<Item = usize> {
    // For each vertex, the set of the triangles around it.
    let mut fans = [0_u64; 256];
    for (index, triangle) in triangles.iter().enumerate() {
        triangle.iter().for_each(|&corner| fans[usize::from(corner)] |= 1 << index);
    }

    let mut left = u64::MAX >> (MESHLET_TRIANGLES - triangles.len());
    // The neighbours of the last few triangles, newest first, and of all so far.
    let mut recent = [0; 3];
    let mut frontier = 0;
    (0..triangles.len()).map(move |_| {
        let mut choice = left;
        for candidates in [frontier, recent[2], recent[1], recent[0]] {
            choice = if candidates & left != 0 { candidates & left } else { choice };
        }
        let next = choice.trailing_zeros() as usize;
        left &= !(1 << next);

        let fan = |corner: usize| fans[usize::from(triangles[next][corner])];
        let neighbours = fan(0) & fan(1) | fan(1) & fan(2) | fan(2) & fan(0);
        recent = [neighbours, recent[0], recent[1]];
        frontier |= neighbours;
        next
    })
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
