//! Joining the equal vertices of a region, and giving each a normal.

use glam::Vec2;
use meshopt::VertexDataAdapter;
use rayon::prelude::*;

use super::faces::Vertices;
use super::normals::Normals;
use super::regions::Region;
use super::renumber::renumber;
use crate::format::{Layout, Vertex, pack_normal};
use crate::model::Mesh;

/// The vertices of a region or of a whole mesh. Simplifying moves them, level by level.
pub(super) struct Geometry {
    pub vertices: Vec<Vertex>,
    /// For each vertex, one vertex that stands for all at its position. They differ along seams and hard edges.
    pub sites: Vec<u32>,
    /// For each site, the distance to a surface of another colour that runs beside it. Empty if there is none.
    pub clearances: Vec<f32>,
    /// For each site, the share of its component's coverage that simplifying has added so far. A loss is negative.
    pub drifts: Vec<f32>,
    /// For each site, whether another region has it too. Such a site stays as it is.
    pub on_border: Vec<bool>,
    pub layout: Layout,
}

impl Geometry {
    /// For points or lines, which have no sites.
    pub fn without_sites(vertices: Vec<Vertex>, layout: Layout) -> Self {
        Self { vertices, sites: Vec::new(), clearances: Vec::new(), drifts: Vec::new(), on_border: Vec::new(), layout }
    }

    pub fn border_sites(&self) -> usize {
        self.on_border.iter().filter(|&&is_on_border| is_on_border).count()
    }
}

pub(super) fn adapter(vertices: &[Vertex]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(vertices), size_of::<Vertex>(), 0).expect("whole vertices")
}

/// The attributes of a mesh, interleaved.
pub(super) fn interleave(mesh: &Mesh) -> Vec<Vertex> {
    (0..mesh.positions.len()).into_par_iter().map(|index| Vertex { row: index as u32, ..vertex(mesh, index) }).collect()
}

#[inline]
pub(super) fn vertex(mesh: &Mesh, index: usize) -> Vertex {
    Vertex {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        position: mesh.positions[index] + 0.0,
        normal: mesh.normals.get(index).map_or(0, |&normal| pack_normal(normal)),
        color: mesh.colors.get(index).copied().unwrap_or([255; 4]),
        uv: mesh.uvs.get(index).map_or(Vec2::ZERO, |&uv| uv + 0.0),
        row: 0,
    }
}

/// Returns a region's vertices, which all have normals, and its triangles over those.
pub(super) fn weld(whole: &Vertices, region: Region) -> (Geometry, Vec<[u32; 3]>) {
    let (mut triangles, own) = region.with_ghosts();
    // With its least corner first, a triangle that was turned round is the very one that a careful file has.
    for triangle in &mut triangles {
        let [a, b, c] = *triangle;
        let least = a.min(b).min(c);
        if least != a {
            *triangle = if least == b { [b, c, a] } else { [c, a, b] };
        }
    }

    let ids = renumber(triangles.as_flattened_mut());
    // Vertices that have values are told apart by their rows, and so are never joined.
    let row_of = |id: u32| if whole.has_values { id } else { whole.extras.rows.get(id as usize).copied().unwrap_or(0) };
    let loose = Vec::from_iter(ids.iter().map(|&id| Vertex { row: row_of(id), ..vertex(&whole.mesh, id as usize) }));
    let (count, remap) = meshopt::generate_vertex_remap(&loose, None);
    let vertices = meshopt::remap_vertex_buffer(&loose, count, &remap);
    drop(loose);
    triangles.as_flattened_mut().iter_mut().for_each(|corner| *corner = remap[*corner as usize]);
    let sites: Vec<u32> = if count == 0 || whole.layout == Layout::Plain && whole.normals != Normals::Given {
        (0..count as u32).collect()
    } else {
        meshopt::generate_position_remap(&adapter(&vertices))
    };

    let mut clearances = Vec::new();
    if !whole.clearances.is_empty() {
        clearances = vec![f32::INFINITY; count];
        for (&id, &vertex) in std::iter::zip(&ids, &remap) {
            let clearance = &mut clearances[sites[vertex as usize] as usize];
            *clearance = clearance.min(whole.clearances[id as usize]);
        }
    }

    let drifts = vec![0.0; count];
    let mut geometry = Geometry { vertices, sites, clearances, drifts, on_border: Vec::new(), layout: whole.layout };
    whole.normals.fill(&mut geometry, &mut triangles);

    // The ghosts have done their work, and only mark the border now.
    let sites_of = |triangles: &[[u32; 3]]| {
        let mut is_used = vec![false; geometry.sites.len()];
        triangles.as_flattened().iter().for_each(|&corner| is_used[geometry.sites[corner as usize] as usize] = true);
        is_used
    };
    let of_ghosts = sites_of(&[&triangles[..own.start], &triangles[own.end..]].concat());
    let of_own = sites_of(&triangles[own.clone()]);
    geometry.on_border = std::iter::zip(of_ghosts, of_own).map(|(of_ghost, is_own)| of_ghost && is_own).collect();
    triangles.truncate(own.end);
    triangles.drain(..own.start);
    (geometry, triangles)
}
