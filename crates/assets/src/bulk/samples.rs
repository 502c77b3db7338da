//! The vertices that a mesh uses, and a few that stand for all of them.

use glam::DVec3;
use rayon::prelude::*;

use crate::bounds::Bounds;
use crate::model::Mesh;
use crate::prepare::triangle::{SPIKE_ASPECT, Triangle};

/// A mesh with no more corners than this may give all of them as samples. Others give at most one for each element.
const FEW_CORNERS: usize = 64;

/// The vertices that are drawn.
pub(super) struct Used {
    /// One for each vertex of the mesh.
    pub flags: Vec<bool>,
    pub count: usize,
    pub bounds: Option<Bounds>,
}

impl Used {
    pub fn of(mesh: &Mesh) -> Self {
        let mut flags = vec![corners(mesh).is_empty(); mesh.positions.len()];
        corners(mesh).iter().for_each(|&vertex| flags[vertex as usize] = true);
        Self { count: points(mesh, &flags).count(), bounds: Bounds::around(points(mesh, &flags)), flags }
    }
}

/// The positions whose flags are set, with the mesh's origin added.
pub(super) fn points(mesh: &Mesh, flags: &[bool]) -> impl Iterator<Item = DVec3> {
    std::iter::zip(&mesh.positions, flags).filter(|&(_, &is_set)| is_set).map(|(at, _)| mesh.origin + at.as_dvec3())
}

/// The vertices of each triangle or line. A point cloud has none.
fn corners(mesh: &Mesh) -> &[u32] {
    if mesh.lines.is_empty() { mesh.triangles.as_flattened() } else { mesh.lines.as_flattened() }
}

/// A few vertices that stand for a mesh.
pub(super) struct Samples {
    /// Each stands for the same share of `area`.
    pub by_area: Vec<DVec3>,
    pub area: f64,
    /// Each stands for the same share of `elements`.
    pub by_count: Vec<DVec3>,
    pub elements: usize,
}

impl Samples {
    pub fn of(mesh: &Mesh, count: usize) -> Self {
        let corners = corners(mesh);
        let listed = if corners.is_empty() { mesh.positions.len() } else { corners.len() };
        let taken = count.min(listed).min(mesh.elements().max(FEW_CORNERS));
        let spread = (0..taken).map(|index| (2 * index + 1) * listed / (2 * taken));
        let vertices = spread.map(|index| corners.get(index).map_or(index, |&vertex| vertex as usize));
        let by_count = vertices.map(|vertex| mesh.origin + mesh.positions[vertex].as_dvec3()).collect();

        let triangle = |indices: &[u32; 3]| Triangle(indices.map(|v| mesh.positions[v as usize]));
        let areas: Vec<f64> =
            mesh.triangles.par_iter().with_min_len(1 << 12).map(triangle).map(area_near_base).collect();
        let area: f64 = areas.iter().sum();
        let step = area / taken as f64;
        let mut by_area = Vec::new();
        let mut passed = 0.0;
        for (indices, own_area) in std::iter::zip(&mesh.triangles, areas) {
            passed += own_area;
            while by_area.len() < taken && (by_area.len() as f64 + 0.5) * step < passed {
                let triangle = triangle(indices).base_first();
                // The tip of a spike may be the very stray that is looked for.
                let corner = by_area.len() % if triangle.is_spike() { 2 } else { 3 };
                by_area.push(mesh.origin + triangle.0[corner].as_dvec3());
            }
        }
        Self { by_area, area, by_count, elements: mesh.elements() }
    }
}

/// A triangle's area, without the far part of a spike.
fn area_near_base(triangle: Triangle) -> f64 {
    let [a, b, c] = triangle.0.map(|corner| corner.as_dvec3());
    let base_squared = a.distance_squared(b).min(b.distance_squared(c)).min(c.distance_squared(a));
    (b - a).cross(c - a).length().min(f64::from(SPIKE_ASPECT) * base_squared) / 2.0
}
