//! The vertices that a mesh uses, and a few that stand for all of them.

use glam::DVec3;
use rayon::prelude::*;

use crate::bounds::Bounds;
use crate::model::Mesh;
use crate::prepare::triangle::{SPIKE_ASPECT, Triangle};

/// A mesh with no more corners than this may give all of them as samples. Others give at most one for each element.
const FEW_CORNERS: usize = 64;
/// Areas are kept for runs of this many triangles, and worked out again in the few runs that give a sample.
const RUN_TRIANGLES: usize = 256;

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

        let triangle = |indices: &[u32; 3]| Triangle::at(&mesh.positions, indices);
        let own_area = |indices: &[u32; 3]| area_near_base(triangle(indices));
        let run_areas: Vec<f64> =
            mesh.triangles.par_chunks(RUN_TRIANGLES).map(|run| run.iter().map(own_area).sum()).collect();
        let area: f64 = run_areas.iter().sum();
        let step = area / taken as f64;
        let is_due = |found: usize, passed: f64| found < taken && (found as f64 + 0.5) * step < passed;

        let mut by_area = Vec::new();
        let mut before_run = 0.0;
        for (run, run_area) in mesh.triangles.chunks(RUN_TRIANGLES).zip(run_areas) {
            let mut passed = before_run;
            before_run += run_area;
            if !is_due(by_area.len(), before_run) {
                continue;
            }
            for indices in run {
                passed += own_area(indices);
                while is_due(by_area.len(), passed) {
                    let triangle = triangle(indices).base_first();
                    // The tip of a spike may be the very stray that is looked for.
                    let corner = by_area.len() % if triangle.is_spike() { 2 } else { 3 };
                    by_area.push(mesh.origin + triangle.0[corner].as_dvec3());
                }
            }
        }
        Self { by_area, area, by_count, elements: mesh.elements() }
    }
}

/// A triangle's area, without the far part of a spike.
fn area_near_base(triangle: Triangle) -> f64 {
    let Triangle([a, b, c]) = triangle;
    let [a, b, c] = [a.as_dvec3(), b.as_dvec3(), c.as_dvec3()];
    let base_squared = a.distance_squared(b).min(b.distance_squared(c)).min(c.distance_squared(a));
    (b - a).cross(c - a).length().min(f64::from(SPIKE_ASPECT) * base_squared) / 2.0
}
