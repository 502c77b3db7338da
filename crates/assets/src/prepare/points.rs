//! Point clouds: meshlets of neighbouring points, thinned by half from level to level.

use glam::Vec3;
use rayon::prelude::*;

use super::page::Page;
use super::patches::Patch;
use super::simplify::{Coarser, Moved};
use super::spatial;
use super::weld::{Geometry, interleave};
use crate::bounds::Extent;
use crate::format::{Layout, Vertex};
use crate::model::Mesh;

const MESHLET_POINTS: usize = 128;
/// Discs of this radius, in spacings, just cover a square grid.
const COVERING_RADIUS: f32 = 0.75;

/// Orders the points, and gives each a radius that closes the gaps to its neighbours.
pub(super) fn cut(mesh: Mesh) -> (Geometry, Vec<Patch>) {
    let mut vertices = interleave(&mesh);
    if mesh.colors.is_empty() && mesh.normals.is_empty() {
        color_by_height(&mut vertices);
    }
    drop(mesh);
    // Down to pairs, so that every other point is an even sample.
    spatial::sort(&mut vertices, 2, &|vertex| vertex.position);
    let patches = vertices.par_chunks_mut(MESHLET_POINTS).enumerate().map(|(index, points)| {
        let radius = COVERING_RADIUS * spacing(points);
        points.iter_mut().for_each(|point| point.uv.x = radius);
        let ids = (0..points.len()).map(|point| (index * MESHLET_POINTS + point) as u32).collect();
        Patch::original(ids, Box::default(), Extent::around(points.iter().map(|point| point.position)))
    });
    let patches = patches.collect();
    (Geometry::without_sites(vertices, Layout::Points), patches)
}

/// Keeps every other point, at twice the area. The error is the width of a disc.
pub(super) fn thin(page: Page) -> Coarser {
    let grown = |(id, mut vertex): (u32, Vertex)| {
        vertex.uv.x *= std::f32::consts::SQRT_2;
        Moved { id, vertex, drift: 0.0 }
    };
    let moved: Vec<_> = std::iter::zip(page.ids, page.vertices).step_by(2).map(grown).collect();
    let patch = |points: &[Moved]| {
        Patch::original(points.iter().map(|point| point.id).collect(), Box::default(), Extent::default())
    };
    let mean_radius = moved.iter().map(|point| point.vertex.uv.x).sum::<f32>() / moved.len() as f32;
    Coarser { patches: moved.chunks(MESHLET_POINTS).map(patch).collect(), moved, error: 2.0 * mean_radius }
}

/// The median distance to the fourth nearest neighbour, over a sample. The nearest would leave gaps between scan lines.
fn spacing(points: &[Vertex]) -> f32 {
    let nth = |mut values: Vec<f32>, n: usize| {
        let n = n.min(values.len() - 1);
        *values.select_nth_unstable_by(n, f32::total_cmp).1
    };
    let reach = |from: &Vertex| nth(points.iter().map(|to| to.position.distance_squared(from.position)).collect(), 4);
    let sample: Vec<f32> = points.iter().step_by(11).map(reach).collect();
    let middle = sample.len() / 2;
    nth(sample, middle).sqrt()
}

/// Points with neither colour nor normal would show only an outline. A survey's thinnest axis is its height.
fn color_by_height(points: &mut [Vertex]) {
    const RAMP: [Vec3; 3] =
        [Vec3::new(50.0, 90.0, 190.0), Vec3::new(70.0, 200.0, 160.0), Vec3::new(255.0, 230.0, 110.0)];
    let extent = Extent::around_bulk(points.iter().map(|point| point.position));
    let axis = extent.half.min_position();
    points.par_iter_mut().for_each(|point| {
        let height = (point.position - extent.center)[axis] / extent.half[axis].max(f32::MIN_POSITIVE);
        let color = RAMP[1].lerp(if height < 0.0 { RAMP[0] } else { RAMP[2] }, height.abs().min(1.0));
        point.color = [color.x as u8, color.y as u8, color.z as u8, 255];
    });
}
