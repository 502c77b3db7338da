//! The vertices that a mesh uses, and a few that stand for all of them.

use glam::DVec3;

use crate::bounds::Bounds;
use crate::model::Mesh;
use crate::prepare::triangle::{SPIKE_ASPECT, Triangle};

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
        let taken = count.min(listed);
        let spread = (0..taken).map(|index| (2 * index + 1) * listed / (2 * taken));
        let vertices = spread.map(|index| corners.get(index).map_or(index, |&vertex| vertex as usize));
        let by_count = vertices.map(|vertex| mesh.origin + mesh.positions[vertex].as_dvec3()).collect();

        let triangle = |indices: &[u32; 3]| Triangle(indices.map(|v| mesh.positions[v as usize])).base_first();
        let area: f64 = mesh.triangles.iter().map(triangle).map(area_near_base).sum();
        let mut by_area = Vec::new();
        let mut passed = 0.0;
        for triangle in mesh.triangles.iter().map(triangle) {
            passed += area_near_base(triangle);
            while by_area.len() < taken && (by_area.len() as f64 + 0.5) * area / (taken as f64) < passed {
                // The tip of a spike may be the very stray that is looked for.
                let corner = by_area.len() % if triangle.is_spike() { 2 } else { 3 };
                by_area.push(mesh.origin + triangle.0[corner].as_dvec3());
            }
        }
        Self { by_area, area, by_count, elements: mesh.elements() }
    }
}

/// A triangle's area, without the far part of a spike. Its base must come first.
fn area_near_base(triangle: Triangle) -> f64 {
    let [a, b, tip] = triangle.0.map(|corner| corner.as_dvec3());
    (b - a).cross(tip - a).length().min(f64::from(SPIKE_ASPECT) * a.distance_squared(b)) / 2.0
}
