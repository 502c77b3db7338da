//! What must be known of a whole mesh of triangles, before its regions are prepared one by one.

use glam::{DVec2, Vec2, Vec3};
use rayon::prelude::*;

use super::density;
use super::extras::Extras;
use super::normals::{self, Normals};
use super::regions::{self, Border, Region};
use super::shells::Shells;
use super::triangle::Triangle;
use crate::Solid;
use crate::bounds::Extent;
use crate::format::Layout;
use crate::model::{Alpha, Material, Mesh};

/// A mesh is dense if, by area, its triangles are shorter than this share of its diagonal.
const DENSE_EDGE: f64 = 0.015;
/// The diagonal is measured between about this many corners.
const DIAGONAL_SAMPLES: usize = 1 << 16;

/// The vertices of a mesh of triangles, as its file has them.
pub(super) struct Vertices {
    /// Its triangles have gone to the regions.
    pub mesh: Mesh,
    pub border: Border,
    /// For each vertex, the distance to a surface of another colour that runs beside it. Empty if there is none.
    pub clearances: Vec<f32>,
    pub layout: Layout,
    /// Whether its model has fields.
    pub has_values: bool,
    pub extras: Extras,
    /// Whether a skin or morph targets move it.
    pub deforms: bool,
    pub normals: Normals,
    pub dense: bool,
    /// See [`density::least`].
    pub uv_density: f32,
    /// Of the box around the bulk of the triangles.
    pub diagonal: f32,
}

/// Shells of a mesh that are drawn together. They share no position with its other shells.
pub(super) struct Faces {
    pub regions: Vec<Region>,
    /// Whether all of them are closed, and face away from what is solid.
    pub closed: bool,
    /// Whether their mesh has a shell that faces into a cavity.
    pub has_cavities: bool,
    /// The solid that they bound. This is found once all meshes have been divided.
    pub solid: Option<Solid>,
}

/// Winds a mesh's shells, and divides it into its one or two parts, and those into regions. `records` has an entry for
/// each vertex of a mesh that deforms.
pub(super) fn divide(
    mut mesh: Mesh,
    records: &[u32],
    material: &Material,
    has_values: bool,
    region_triangles: usize,
) -> (Vertices, Vec<Faces>) {
    let deforms = !records.is_empty();
    if !material.needs_uvs() {
        mesh.uvs = Vec::new();
    }
    // A vertex has one row, for its values or for its extras.
    if mesh.uvs.is_empty() || has_values {
        mesh.more_uvs = Vec::new();
    }
    let layout = match mesh.more_uvs.len() {
        0 if deforms => Layout::Deformed,
        0 if !mesh.uvs.is_empty() => Layout::Textured,
        0 if mesh.colors.is_empty() && !has_values => Layout::Plain,
        0 => Layout::Colored,
        1 => Layout::TwoUvSets,
        _ => Layout::FourUvSets,
    };
    let extras = if layout.has_extras() { Extras::of(&mesh, records) } else { Extras::default() };
    let mut triangles = std::mem::take(&mut mesh.triangles);
    // A triangle without an area may get one as it deforms.
    if !deforms {
        drop_degenerate(&mesh.positions, &mut triangles);
    }
    let diagonal = diagonal(&mesh.positions, &triangles);
    let dense = is_dense(&mesh.positions, &triangles, diagonal);
    let more_uvs = std::mem::take(&mut mesh.more_uvs);
    let density_of = |uvs: &Vec<Vec2>| density::least(&mesh.positions, uvs, &triangles);
    let uv_density = match mesh.uvs.is_empty() || deforms {
        true => 0.0,
        false => more_uvs.iter().map(density_of).fold(density_of(&mesh.uvs), f32::min),
    };
    let normals = if deforms && mesh.faceted { Normals::Flat } else { Normals::of(&mesh, dense) };
    let (mut regions, border) = regions::split(&mesh.positions, triangles, region_triangles);

    // A single-sided material is culled by the winding that its author gave it. A shell that deforms may open.
    let parts = if material.single_sided || deforms {
        vec![Faces { regions, closed: false, has_cavities: false, solid: None }]
    } else {
        let shells = Shells::orient(&mut regions, &mesh.positions, &border);
        if normals == Normals::Given {
            normals::face_as_wound(&mut mesh, &regions, &shells);
        }
        separate_solids(regions, &shells, material)
    };
    let clearances = Vec::new();
    (
        Vertices {
            mesh,
            border,
            clearances,
            layout,
            has_values,
            extras,
            deforms,
            normals,
            dense,
            uv_density,
            diagonal,
        },
        parts,
    )
}

/// Leaves out the triangles that lack three distinct corners.
fn drop_degenerate(positions: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    let is_proper = |triangle: &[u32; 3]| {
        let Triangle([a, b, c]) = Triangle::at(positions, triangle);
        a != b && b != c && c != a
    };
    if !triangles.par_chunks(1 << 16).all(|chunk| chunk.iter().all(is_proper)) {
        triangles.retain(is_proper);
    }
}

/// Puts closed shells apart from open ones, so that their back faces can be culled and sections can cap them.
fn separate_solids(mut regions: Vec<Region>, shells: &Shells, material: &Material) -> Vec<Faces> {
    let count = |is_solid: bool| -> usize {
        let runs = shells.runs.iter().flatten().filter(|run| shells.shell_of(run).is_solid == is_solid);
        runs.map(|run| run.span.len()).sum()
    };
    let solid_count = count(true);
    let open_count = count(false);
    if open_count == 0 || solid_count == 0 || material.alpha != Alpha::Opaque {
        return vec![Faces { regions, closed: open_count == 0, has_cavities: shells.has_cavities, solid: None }];
    }

    // The larger part stays where it is.
    let solids_stay = solid_count >= open_count;
    let mut moved = Vec::new();
    for (Region { triangles, .. }, runs) in std::iter::zip(&mut regions, &shells.runs) {
        let mut leaving = Vec::new();
        let mut kept = 0;
        for run in runs {
            if shells.shell_of(run).is_solid == solids_stay {
                triangles.copy_within(run.span.clone(), kept);
                kept += run.span.len();
            } else {
                leaving.extend_from_slice(&triangles[run.span.clone()]);
            }
        }
        triangles.truncate(kept);
        triangles.shrink_to_fit();
        moved.push(Region::new(leaving));
    }

    let (solid, open) = if solids_stay { (regions, moved) } else { (moved, regions) };
    let faces = |mut regions: Vec<Region>, closed: bool| {
        regions.retain(|region| !region.triangles.is_empty());
        Faces { regions, closed, has_cavities: shells.has_cavities, solid: None }
    };
    vec![faces(solid, true), faces(open, false)]
}

fn diagonal(positions: &[Vec3], triangles: &[[u32; 3]]) -> f32 {
    let corners = triangles.as_flattened();
    let sample = corners.iter().step_by(corners.len() / DIAGONAL_SAMPLES + 1);
    let half = Extent::around_bulk(sample.map(|&vertex| positions[vertex as usize])).half;
    2.0 * half.as_dvec3().length() as f32
}

fn is_dense(positions: &[Vec3], triangles: &[[u32; 3]], diagonal: f32) -> bool {
    let terms = |triangle: &[u32; 3]| {
        let Triangle([a, b, c]) = Triangle::at(positions, triangle);
        let [a, b, c] = [a.as_dvec3(), b.as_dvec3(), c.as_dvec3()];
        let area = (b - a).cross(c - a).length();
        let longest = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt();
        DVec2::new(area, area * longest)
    };
    // Fixed chunks, summed in order: rounding must not depend on the threads.
    let sums: Vec<DVec2> = triangles.par_chunks(1 << 16).map(|chunk| chunk.iter().map(terms).sum()).collect();
    let [area, weighted_edge] = sums.iter().sum::<DVec2>().to_array();
    weighted_edge < area * DENSE_EDGE * f64::from(diagonal)
}
