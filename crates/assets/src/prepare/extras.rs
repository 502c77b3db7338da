//! What few meshes have for each vertex: a record of how it deforms, and further sets of texture coordinates.
//!
//! These stay in a list of their own until a page is written, so that preparing other meshes does not carry them along.

use glam::Vec2;
use rustc_hash::FxHashMap;

use crate::format::Extra;
use crate::model::Mesh;

/// Both lists are empty for a mesh that has no extras.
#[derive(Default)]
pub(super) struct Extras {
    /// The [row](crate::format::Vertex::row) of each of the mesh's vertices. Those with equal extras have one row, so that
    /// they can be welded.
    pub rows: Vec<u32>,
    pub by_row: Vec<Extra>,
}

impl Extras {
    /// `records` has an entry for each vertex, or none.
    pub fn of(mesh: &Mesh, records: &[u32]) -> Self {
        let mut by_row = Vec::new();
        let mut known = FxHashMap::default();
        let row_of = |vertex: usize| {
            // Adding zero turns -0 into 0, so that equal numbers have equal bits.
            let uv = |set: usize| mesh.more_uvs.get(set).map_or(Vec2::ZERO, |uvs| uvs[vertex] + 0.0);
            let extra = Extra { record: records.get(vertex).copied().unwrap_or(0), uvs: std::array::from_fn(uv) };
            let bits: [u32; size_of::<Extra>() / 4] = bytemuck::cast(extra);
            *known.entry(bits).or_insert_with(|| {
                by_row.push(extra);
                by_row.len() as u32 - 1
            })
        };
        let rows = (0..mesh.positions.len()).map(row_of).collect();
        Self { rows, by_row }
    }
}
