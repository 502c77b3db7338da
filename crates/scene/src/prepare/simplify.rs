//! Halving the triangles of one group, with its border held still.

use glam::{Vec2, Vec3, Vec4};
use meshopt::{SimplifyOptions, SimplifyVertex};

use super::page::Page;
use super::patches::{Patch, cut_local};
use super::weld::Geometry;
use crate::format::{Layout, Vertex, pack_normal, unpack_normal};

/// Shading shows a wrong normal long before the outline shows a wrong position.
const NORMAL_WEIGHT: f32 = 0.5;
const COLOR_WEIGHT: f32 = 2.0;

/// What stands in for a group at the next level.
pub(super) struct Coarser {
    pub patches: Vec<Patch>,
    /// New values for vertices that no other group uses.
    pub moved: Vec<(u32, Vertex)>,
    /// How far it strays from the group, in the mesh's units.
    pub error: f32,
}

/// Normal, colour and texture coordinates.
type Attributes = [f32; 9];

/// Collapses edges, then moves the vertices that remain to where they best fit what was removed (Hoppe 1999).
pub(super) fn simplify(geometry: &Geometry, page: Page, shared: &[bool], lock_borders: bool) -> Coarser {
    let Page { mut vertices, ids, mut indices, .. } = page;
    let site = |v: usize| geometry.sites[ids[v] as usize];
    let mut flags: Vec<_> = (0..ids.len())
        .map(|v| if shared[site(v) as usize] { SimplifyVertex::Lock } else { SimplifyVertex::None })
        .collect();
    let mut weights = vec![NORMAL_WEIGHT; 3];
    if geometry.layout != Layout::Plain {
        weights.extend([COLOR_WEIGHT; 4]);
    }
    if geometry.layout == Layout::Textured {
        weights.extend([uv_weight(&vertices, &indices); 2]);
        // A hard edge may soften with distance, but a triangle across a texture's seam shows the wrong texels.
        let mut by_site: Vec<usize> = (0..ids.len()).collect();
        by_site.sort_by_key(|&v| site(v));
        for wedges in by_site.chunk_by(|&a, &b| site(a) == site(b)) {
            if wedges.iter().any(|&v| vertices[v].uv != vertices[wedges[0]].uv) {
                wedges.iter().for_each(|&v| flags[v] |= SimplifyVertex::Protect);
            }
        }
    }

    let mut options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped;
    options.set(SimplifyOptions::LockBorder, lock_borders);
    let mut positions: Vec<[f32; 3]> = vertices.iter().map(|vertex| vertex.position.into()).collect();
    let mut attributes: Vec<Attributes> = vertices.iter().map(attributes).collect();
    let (target, mut error) = (indices.len() / 6 * 3, 0.0);
    let count = meshopt::simplify_with_update(
        &mut indices,
        &mut positions,
        attributes.as_flattened_mut(),
        &weights,
        size_of::<Attributes>(),
        Some(&flags),
        target,
        f32::MAX,
        options,
        Some(&mut error),
    );
    indices.truncate(count);

    let mut movable: Vec<bool> = flags.iter().map(|flags| !flags.contains(SimplifyVertex::Lock)).collect();
    let mut moved = Vec::new();
    for v in indices.iter().map(|&v| v as usize).filter(|&v| std::mem::take(&mut movable[v])) {
        let [nx, ny, nz, r, g, b, a, s, t] = attributes[v];
        let normal = pack_normal(Vec3::new(nx, ny, nz));
        vertices[v] = Vertex {
            position: positions[v].into(),
            normal: if normal == 0 { vertices[v].normal } else { normal },
            color: [r, g, b, a].map(|channel| (channel * 255.0 + 0.5) as u8),
            uv: Vec2::new(s, t),
        };
        moved.push((ids[v], vertices[v]));
    }
    Coarser { patches: cut_local(&vertices, &ids, &indices), moved, error }
}

fn attributes(vertex: &Vertex) -> Attributes {
    let (normal, color) = (unpack_normal(vertex.normal), Vec4::from(vertex.color.map(f32::from)) / 255.0);
    [normal.x, normal.y, normal.z, color.x, color.y, color.z, color.w, vertex.uv.x, vertex.uv.y]
}

/// Makes a texture that slides by one edge's length cost as much as a vertex that moves that far.
fn uv_weight(vertices: &[Vertex], indices: &[u32]) -> f32 {
    let edge = |triangle: &[u32]| vertices[triangle[0] as usize].uv.distance(vertices[triangle[1] as usize].uv);
    let mean = indices.chunks(3).map(edge).sum::<f32>() / (indices.len() / 3) as f32;
    if mean > 1e-6 { 0.5 / mean } else { 0.0 }
}
