//! Joining equal vertices, and what then shows about the surface.

use glam::{DVec2, Vec2, Vec3};
use meshopt::VertexDataAdapter;
use rayon::prelude::*;

use super::normals;
use super::shells::Shells;
use crate::bounds::Extent;
use crate::format::{Layout, Vertex, pack_normal};
use crate::model::{Alpha, Material, Mesh};

/// A mesh is dense if, by area, its triangles are shorter than this share of its diagonal.
const DENSE_EDGE: f64 = 0.015;
/// Culling fewer triangles than this does not pay for drawing a mesh in two parts.
const MIN_CULLED_TRIANGLES: usize = 2048;

/// The vertices of one mesh. Simplifying moves them, level by level.
pub(super) struct Geometry {
    pub vertices: Vec<Vertex>,
    /// For each vertex, one vertex that stands for all at its position. They differ along seams and hard edges.
    pub sites: Vec<u32>,
    /// For each site, the distance to a surface of another colour that runs beside it. Empty if there is none.
    pub clearances: Vec<f32>,
    /// For each site, the share of its component's coverage that simplifying has added so far. A loss is negative.
    pub drifts: Vec<f32>,
    pub layout: Layout,
    pub dense: bool,
}

impl Geometry {
    /// For points or lines.
    pub fn without_faces(vertices: Vec<Vertex>, layout: Layout) -> Self {
        Self { vertices, sites: Vec::new(), clearances: Vec::new(), drifts: Vec::new(), layout, dense: true }
    }

    pub fn sites_of(&self, triangle: &[u32; 3]) -> [u32; 3] {
        triangle.map(|vertex| self.sites[vertex as usize])
    }
}

/// Shells of a mesh that are drawn together. They share no site with its other shells.
pub(super) struct Faces {
    pub triangles: Vec<[u32; 3]>,
    /// Whether all of them are closed and wound outwards.
    pub closed: bool,
}

pub(super) fn adapter(vertices: &[Vertex]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(vertices), size_of::<Vertex>(), 0).expect("whole vertices")
}

/// The attributes of a mesh, interleaved.
pub(super) fn interleave(mesh: &Mesh) -> Vec<Vertex> {
    let vertex = |i: usize| Vertex {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        position: mesh.positions[i] + 0.0,
        normal: mesh.normals.get(i).map_or(0, |&normal| pack_normal(normal)),
        color: mesh.colors.get(i).copied().unwrap_or([255; 4]),
        uv: mesh.uvs.get(i).map_or(Vec2::ZERO, |&uv| uv + 0.0),
    };
    (0..mesh.positions.len()).into_par_iter().map(vertex).collect()
}

/// Returns vertices that all have normals, and the triangles that still have three corners.
pub(super) fn weld(mut mesh: Mesh, material: &Material) -> (Geometry, Vec<Faces>) {
    let layout = if material.textures().iter().any(Option::is_some) && !mesh.uvs.is_empty() {
        Layout::Textured
    } else {
        mesh.uvs = Vec::new();
        if mesh.colors.is_empty() { Layout::Plain } else { Layout::Colored }
    };
    let (faceted, has_normals) = (mesh.faceted, mesh.normals.iter().any(|&normal| normal != Vec3::ZERO));
    let mut triangles = std::mem::take(&mut mesh.triangles);
    let loose = interleave(&mesh);
    drop(mesh);

    let (count, remap) = meshopt::generate_vertex_remap(&loose, None);
    let vertices = meshopt::remap_vertex_buffer(&loose, count, &remap);
    drop(loose);
    triangles.par_iter_mut().for_each(|triangle| *triangle = triangle.map(|v| remap[v as usize]));
    drop(remap);
    let sites: Vec<u32> = if layout == Layout::Plain && !has_normals {
        (0..count as u32).collect()
    } else {
        meshopt::generate_position_remap(&adapter(&vertices))
    };
    triangles.retain(|triangle| {
        let [a, b, c] = triangle.map(|v| sites[v as usize]);
        a != b && b != c && c != a
    });

    let dense = is_dense(&vertices, &triangles);
    let mut geometry = Geometry { vertices, sites, clearances: Vec::new(), drifts: Vec::new(), layout, dense };
    // A single-sided material is culled by the winding that its author gave it.
    let mut is_solid = vec![false; triangles.len()];
    if !material.single_sided {
        let shells = Shells::orient(&geometry, &mut triangles);
        is_solid = shells.find_solids(&geometry, &mut triangles);
        // With its least corner first, a triangle that was turned round is the very one that a careful file has.
        triangles.par_iter_mut().for_each(|triangle| {
            let [a, b, c] = *triangle;
            *triangle = [a, b, c].min([b, c, a]).min([c, a, b]);
        });
        if has_normals {
            normals::face_as_wound(&mut geometry, &triangles, &shells);
        }
    }
    match (has_normals, faceted, dense) {
        (true, ..) | (false, false, true) => normals::fill_smooth(&mut geometry, &triangles),
        (false, true, false) => normals::crease(&mut geometry, &mut triangles, normals::FLAT_DEGREES),
        (false, ..) => normals::crease(&mut geometry, &mut triangles, normals::HARD_EDGE_DEGREES),
    }
    geometry.drifts = vec![0.0; count];
    (geometry, separate_solids(triangles, &is_solid, material))
}

/// Puts closed shells apart from open ones, where culling their back faces pays.
fn separate_solids(triangles: Vec<[u32; 3]>, is_solid: &[bool], material: &Material) -> Vec<Faces> {
    let solid_count = is_solid.iter().filter(|&&is_solid| is_solid).count();
    let closed = solid_count == triangles.len();
    if closed || solid_count < MIN_CULLED_TRIANGLES || material.alpha != Alpha::Opaque {
        return vec![Faces { triangles, closed }];
    }
    let faces = |closed: bool| {
        let chosen = std::iter::zip(&triangles, is_solid).filter(|&(_, &is_solid)| is_solid == closed);
        Faces { triangles: chosen.map(|(triangle, _)| *triangle).collect(), closed }
    };
    vec![faces(true), faces(false)]
}

fn is_dense(vertices: &[Vertex], triangles: &[[u32; 3]]) -> bool {
    let extent = Extent::around_bulk(triangles.as_flattened().iter().map(|&v| vertices[v as usize].position));
    let terms = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|v| vertices[v as usize].position.as_dvec3());
        let area = (b - a).cross(c - a).length();
        let longest = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt();
        DVec2::new(area, area * longest)
    };
    // Fixed chunks, summed in order: rounding must not depend on the threads.
    let sums: Vec<DVec2> = triangles.par_chunks(1 << 16).map(|chunk| chunk.iter().map(terms).sum()).collect();
    let [area, weighted_edge] = sums.iter().sum::<DVec2>().to_array();
    weighted_edge < area * DENSE_EDGE * 2.0 * extent.half.as_dvec3().length()
}
