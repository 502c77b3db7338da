//! Where the bulk of a model lies, so that a few stray vertices do not shrink it to a dot.
//!
//! The core is the box around all but the outer few per cent of the model. Whatever lies further from the core than the
//! core is long is a stray.

use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;

use crate::bounds::{Bounds, Extent, largest_stretch};
use crate::model::{Mesh, Model};

/// The share of a model that lies beyond each face of its core, at most.
const TAIL: f64 = 0.03;
/// The core also holds this middle share of the elements, so that a statue is no stray beside its large, plain ground.
const MIDDLE: f64 = 0.5;
/// Strays are left out of the start view only if the rest then looks this many times as large.
const MIN_GAIN: f64 = 2.0;
/// About how many points stand for a model, and the least and most for one mesh.
const SAMPLES: usize = 100_000;
const MESH_SAMPLES: [usize; 2] = [2, 4096];

/// The part of a model that a start view should frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bulk {
    pub bounds: Bounds,
    /// How many of the vertices that are drawn lie outside, counted for each instance.
    pub strays: u64,
}

impl Model {
    /// The bulk, if it is less than `whole`: the box around every vertex, used or not. Unless it `is_exact`, an instance
    /// is a stray as a whole or not at all.
    pub(crate) fn bulk(&self, whole: Bounds, is_exact: bool) -> Option<Bulk> {
        let used: Vec<_> = self.meshes.par_iter().map(used_vertices).collect();
        let boxes: Vec<_> =
            std::iter::zip(&self.meshes, &used).map(|(mesh, used)| Bounds::around(points(mesh, used))).collect();
        let fence = fence(self.core()?);

        let mut all = None;
        let mut inside = None;
        let mut strays = 0;
        let widen = |bounds: &mut Option<Bounds>, by: Bounds| *bounds = Some(bounds.map_or(by, |old| old.union(by)));
        for (instance, model_from_mesh) in self.placements() {
            let mesh = instance.mesh as usize;
            let corners = boxes[mesh].into_iter().flat_map(Bounds::corners);
            let Some(placed) = Bounds::around(corners.map(|at| model_from_mesh.transform_point3(at))) else { continue };
            widen(&mut all, placed);
            if fence.contains(placed.min) && fence.contains(placed.max) || !is_exact && fence.contains(placed.center())
            {
                widen(&mut inside, placed);
            } else if !is_exact {
                strays += self.meshes[mesh].positions.len() as u64;
            } else {
                for point in points(&self.meshes[mesh], &used[mesh]).map(|at| model_from_mesh.transform_point3(at)) {
                    if fence.contains(point) {
                        widen(&mut inside, Bounds { min: point, max: point });
                    } else {
                        strays += 1;
                    }
                }
            }
        }

        // The box around a turned box may reach beyond the whole.
        let [all, inside] = [all?, inside?].map(|bounds| bounds.intersection(whole));
        let diagonal = |bounds: Bounds| bounds.size().length();
        if diagonal(inside) > 0.0 && MIN_GAIN * diagonal(inside) < diagonal(all) {
            Some(Bulk { bounds: inside, strays })
        } else {
            (diagonal(all) < 0.999 * diagonal(whole)).then_some(Bulk { bounds: all, strays: 0 })
        }
    }

    fn core(&self) -> Option<Bounds> {
        let count = (SAMPLES / self.instances.len().max(1)).clamp(MESH_SAMPLES[0], MESH_SAMPLES[1]);
        let samples: Vec<_> = self.meshes.par_iter().map(|mesh| Samples::of(mesh, count)).collect();
        let quantiles_of = |tail: f64, choose: &dyn Fn(&Samples, DAffine3) -> (&[DVec3], f64)| {
            let mut weighted = Vec::new();
            for (instance, model_from_mesh) in self.placements() {
                let (points, weight) = choose(&samples[instance.mesh as usize], model_from_mesh);
                weighted.extend(
                    points.iter().map(|&at| (model_from_mesh.transform_point3(at), weight / points.len() as f64)),
                );
            }
            quantiles(&mut weighted, tail)
        };

        // Surfaces count by their area. Points and lines have none, so they count by their number.
        let surfaces = quantiles_of(TAIL, &|samples, model_from_mesh| {
            (&samples.by_area, samples.area * f64::from(largest_stretch(model_from_mesh.matrix3)).powi(2))
        });
        let others = quantiles_of(TAIL, &|samples, _| {
            (if samples.by_area.is_empty() { &samples.by_count } else { &[] }, samples.elements as f64)
        });
        let middle = quantiles_of((1.0 - MIDDLE) / 2.0, &|samples, _| (&samples.by_count, samples.elements as f64));
        [surfaces, others, middle].into_iter().flatten().reduce(Bounds::union)
    }
}

impl Extent {
    /// The box around those of `points` that are no strays.
    pub(crate) fn around_bulk(points: impl ExactSizeIterator<Item = Vec3> + Clone) -> Self {
        let sample = points.clone().step_by(points.len() / MESH_SAMPLES[1] + 1);
        let mut weighted: Vec<_> = sample.map(|point| (point.as_dvec3(), 1.0)).collect();
        match quantiles(&mut weighted, TAIL).filter(|core| core.min != core.max).map(fence) {
            Some(fence) => Self::around(points.filter(|point| fence.contains(point.as_dvec3()))),
            None => Self::around(points),
        }
    }
}

/// The box beyond which a vertex is a stray.
fn fence(core: Bounds) -> Bounds {
    let margin = core.size().max_element();
    Bounds { min: core.min - margin, max: core.max + margin }
}

/// The box that leaves at most the share `tail` of the points' weight beyond each face.
fn quantiles(points: &mut [(DVec3, f64)], tail: f64) -> Option<Bounds> {
    let tail_weight = tail * points.iter().map(|&(_, weight)| weight).sum::<f64>();
    let mut bounds = Bounds::default();
    for axis in 0..3 {
        points.par_sort_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        bounds.min[axis] = first_beyond(tail_weight, points.iter())?[axis];
        bounds.max[axis] = first_beyond(tail_weight, points.iter().rev())?[axis];
    }
    Some(bounds)
}

/// The point at which the weights so far first exceed `limit`.
fn first_beyond<'a>(limit: f64, mut points: impl Iterator<Item = &'a (DVec3, f64)>) -> Option<DVec3> {
    let mut passed = 0.0;
    points.find_map(|&(point, weight)| {
        passed += weight;
        (passed > limit).then_some(point)
    })
}

/// The vertices of each triangle or line. A point cloud has none.
fn corners(mesh: &Mesh) -> &[u32] {
    if mesh.lines.is_empty() { mesh.triangles.as_flattened() } else { mesh.lines.as_flattened() }
}

fn used_vertices(mesh: &Mesh) -> Vec<bool> {
    let mut used = vec![corners(mesh).is_empty(); mesh.positions.len()];
    corners(mesh).iter().for_each(|&vertex| used[vertex as usize] = true);
    used
}

fn points(mesh: &Mesh, used: &[bool]) -> impl Iterator<Item = DVec3> {
    std::iter::zip(&mesh.positions, used).filter(|&(_, &used)| used).map(|(at, _)| mesh.origin + at.as_dvec3())
}

/// A few vertices that stand for a mesh.
struct Samples {
    /// Each stands for the same share of `area`.
    by_area: Vec<DVec3>,
    area: f64,
    /// Each stands for the same share of the mesh's triangles, lines or points.
    by_count: Vec<DVec3>,
    elements: usize,
}

impl Samples {
    fn of(mesh: &Mesh, count: usize) -> Self {
        let point = |vertex: u32| mesh.origin + mesh.positions[vertex as usize].as_dvec3();
        let corners = corners(mesh);
        let listed = if corners.is_empty() { mesh.positions.len() } else { corners.len() };
        let taken = count.min(listed);
        let spread = (0..taken).map(|index| (2 * index + 1) * listed / (2 * taken));
        let by_count = spread.map(|index| point(corners.get(index).copied().unwrap_or(index as u32))).collect();

        let weight = |triangle: &[u32; 3]| compact_area(triangle.map(point));
        let area: f64 = mesh.triangles.iter().map(weight).sum();
        let mut by_area = Vec::new();
        let mut passed = 0.0;
        for triangle in &mesh.triangles {
            passed += weight(triangle);
            while by_area.len() < taken && (by_area.len() as f64 + 0.5) * area / (taken as f64) < passed {
                by_area.push(point(triangle[by_area.len() % 3]));
            }
        }
        Self { by_area, area, by_count, elements: mesh.elements() }
    }
}

/// A triangle's area, but only that near the base of a spike, as one corrupt vertex makes.
fn compact_area([a, b, c]: [DVec3; 3]) -> f64 {
    const MAX_ASPECT: f64 = 16.0;
    let shortest_squared = a.distance_squared(b).min(b.distance_squared(c)).min(c.distance_squared(a));
    (b - a).cross(c - a).length().min(MAX_ASPECT * shortest_squared) / 2.0
}
