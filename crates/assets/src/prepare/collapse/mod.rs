//! One run of edge collapses over a group: by meshoptimizer, or by a faster way where the group has no seams.

mod fans;
mod quadric;
mod queue;
mod seamless;
#[cfg(test)]
mod tests;

use glam::{U8Vec4, Vec2, Vec3, Vec4};
use meshopt::{SimplifyOptions, SimplifyVertex};

use super::weld::adapter;
use crate::format::{Layout, Vertex, pack_normal, unpack_normal};

/// Shading shows a wrong normal long before the outline shows a wrong position.
const NORMAL_WEIGHT: f32 = 0.52;
const COLOR_WEIGHT: f32 = 2.0;
/// The steepest colour maps change a colour about four times as fast as the value changes.
const FIELD_WEIGHT: f32 = 4.0 * COLOR_WEIGHT;

/// Normal, colour and texture coordinates.
type Attributes = [f32; 9];

/// A group's vertices, and the rules by which they may go.
pub(super) struct Collapser<'a> {
    vertices: &'a [Vertex],
    sites: &'a [u32],
    layout: Layout,
    flags: Vec<SimplifyVertex>,
    weights: Vec<f32>,
    options: SimplifyOptions,
    /// If the vertices have values, the lists of those that change among them.
    pub fields: Option<Vec<Vec<f32>>>,
}

/// Fewer triangles over the same numbering of vertices.
pub(super) struct Collapsed {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    /// How far they stray, in the mesh's units.
    pub error: f32,
}

impl<'a> Collapser<'a> {
    /// `sites` has a number for each vertex, which is the same for those at one position.
    pub fn new(
        vertices: &'a [Vertex],
        sites: &'a [u32],
        triangles: &[[u32; 3]],
        layout: Layout,
        lock_borders: bool,
    ) -> Self {
        let mut flags = vec![SimplifyVertex::None; vertices.len()];
        let mut weights = vec![NORMAL_WEIGHT; 3];
        if layout != Layout::Plain {
            weights.extend([COLOR_WEIGHT; 4]);
        }
        if layout.has_uvs() {
            let uvs = Vec::from_iter(vertices.iter().map(|vertex| vertex.uv));
            weights.extend([uv_weight(&uvs, triangles); 2]);
            protect_seams(&uvs, sites, &mut flags);
        }
        let mut options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped;
        options.set(SimplifyOptions::LockBorder, lock_borders);
        Self { vertices, sites, layout, flags, weights, options, fields: None }
    }

    /// Keeps the seams of a further set of texture coordinates, and weighs its errors as those of the first. Vertices then
    /// stay in place.
    pub fn add_uv_set(&mut self, uvs: &[Vec2], triangles: &[[u32; 3]]) {
        protect_seams(uvs, self.sites, &mut self.flags);
        let scale = uv_weight(uvs, triangles) / FIELD_WEIGHT;
        let list = |axis: usize| Vec::from_iter(uvs.iter().map(|uv| uv[axis] * scale));
        self.fields.get_or_insert_default().extend([list(0), list(1)]);
    }

    /// Keeps a vertex as it is.
    pub fn lock(&mut self, vertex: usize) {
        self.flags[vertex] |= SimplifyVertex::Lock;
    }

    pub fn is_locked(&self, vertex: usize) -> bool {
        self.flags[vertex].contains(SimplifyVertex::Lock)
    }

    /// Collapses edges until `target` triangles are left or the error would pass `max_error`. Then moves the vertices
    /// that remain to where they best fit what was removed (Hoppe 1999), unless they have values.
    pub fn collapse(&self, triangles: &[[u32; 3]], target: usize, max_error: f32) -> Collapsed {
        if let Some(fields) = &self.fields {
            return self.collapse_in_place(fields, triangles, target, max_error);
        }
        let is_locked: Vec<bool> = (0..self.vertices.len()).map(|vertex| self.is_locked(vertex)).collect();
        let seamless = match self.layout {
            Layout::Plain => seamless::collapse::<1>,
            Layout::Colored => seamless::collapse::<2>,
            _ => return self.collapse_any(triangles, target, max_error),
        };
        if seamless::suits(triangles, self.sites, &is_locked) {
            seamless(self.vertices, &is_locked, triangles, target, max_error)
        } else {
            self.collapse_any(triangles, target, max_error)
        }
    }

    /// Moves no vertex, so that each still lies where its values were measured.
    fn collapse_in_place(
        &self,
        fields: &[Vec<f32>],
        triangles: &[[u32; 3]],
        target: usize,
        max_error: f32,
    ) -> Collapsed {
        let weights = [self.weights.clone(), vec![FIELD_WEIGHT; fields.len()]].concat();
        let mut all_attributes = Vec::with_capacity(weights.len() * self.vertices.len());
        for (index, vertex) in self.vertices.iter().enumerate() {
            all_attributes.extend(&attributes(vertex)[..self.weights.len()]);
            all_attributes.extend(fields.iter().map(|field| field[index]));
        }
        let mut error = 0.0;
        let corners = meshopt::simplify_with_attributes_and_locks(
            triangles.as_flattened(),
            &adapter(self.vertices),
            &all_attributes,
            &weights,
            size_of_val(&weights[..]),
            &self.flags,
            3 * target,
            max_error,
            self.options,
            Some(&mut error),
        );
        Collapsed { vertices: self.vertices.to_vec(), triangles: corners.as_chunks().0.to_vec(), error }
    }

    fn collapse_any(&self, triangles: &[[u32; 3]], target: usize, max_error: f32) -> Collapsed {
        let mut triangles = triangles.to_vec();
        let mut positions: Vec<[f32; 3]> = self.vertices.iter().map(|vertex| vertex.position.into()).collect();
        let mut attributes: Vec<Attributes> = self.vertices.iter().map(attributes).collect();
        let mut error = 0.0;
        let index_count = meshopt::simplify_with_update(
            triangles.as_flattened_mut(),
            &mut positions,
            attributes.as_flattened_mut(),
            &self.weights,
            size_of::<Attributes>(),
            Some(&self.flags),
            3 * target,
            max_error,
            self.options,
            Some(&mut error),
        );
        triangles.truncate(index_count / 3);

        let mut vertices = self.vertices.to_vec();
        let mut is_used = vec![false; vertices.len()];
        triangles.as_flattened().iter().for_each(|&v| is_used[v as usize] = true);
        for (v, vertex) in vertices.iter_mut().enumerate().filter(|&(v, _)| is_used[v] && !self.is_locked(v)) {
            let [nx, ny, nz, r, g, b, a, s, t] = attributes[v];
            let normal = pack_normal(Vec3::new(nx, ny, nz));
            *vertex = Vertex {
                position: positions[v].into(),
                normal: if normal == 0 { vertex.normal } else { normal },
                color: (Vec4::new(r, g, b, a) * 255.0 + 0.5).as_u8vec4().into(),
                uv: Vec2::new(s, t),
                ..*vertex
            };
        }
        Collapsed { vertices, triangles, error }
    }
}

fn attributes(vertex: &Vertex) -> Attributes {
    let normal = unpack_normal(vertex.normal);
    let color = U8Vec4::from(vertex.color).as_vec4() / 255.0;
    [normal.x, normal.y, normal.z, color.x, color.y, color.z, color.w, vertex.uv.x, vertex.uv.y]
}

/// A hard edge may soften with distance, but a triangle across a texture's seam shows the wrong texels.
fn protect_seams(uvs: &[Vec2], sites: &[u32], flags: &mut [SimplifyVertex]) {
    let mut by_site: Vec<usize> = (0..uvs.len()).collect();
    by_site.sort_by_key(|&v| sites[v]);
    for wedges in by_site.chunk_by(|&a, &b| sites[a] == sites[b]) {
        if wedges.iter().any(|&v| uvs[v] != uvs[wedges[0]]) {
            wedges.iter().for_each(|&v| flags[v] |= SimplifyVertex::Protect);
        }
    }
}

/// Makes a texture that slides by one edge's length cost as much as a vertex that moves that far.
fn uv_weight(uvs: &[Vec2], triangles: &[[u32; 3]]) -> f32 {
    let edge = |&[a, b, _]: &[u32; 3]| uvs[a as usize].distance(uvs[b as usize]);
    let mean = triangles.iter().map(edge).sum::<f32>() / triangles.len() as f32;
    if mean > 1e-6 { 0.5 / mean } else { 0.0 }
}
