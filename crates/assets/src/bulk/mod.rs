//! Where the bulk of a model lies, so that a few stray vertices do not shrink it to a dot.
//!
//! The core is the box around all but the outer few per cent of the model. Whatever lies further from the core than the
//! core is long is a stray. More is given up only where what is left would otherwise be a dot.

mod samples;
pub(crate) mod streamed;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use self::samples::{Samples, Used, points};
use crate::bounds::{Bounds, Extent, largest_stretch};
use crate::model::Model;

/// The usual way to find the core, and then a bolder one for a model of few parts or with many wrong values.
const TRIMS: [Trim; 2] =
    [Trim { tail: 0.03, keeps_middle: true, min_gain: 2.0 }, Trim { tail: 0.15, keeps_middle: false, min_gain: 20.0 }];
/// Whatever their area, no more than this share of the vertices are strays.
const MAX_STRAY_SHARE: f64 = 0.75;
/// About how many points stand for a model, and the least and most for one mesh.
const SAMPLES: usize = 100_000;
const MESH_SAMPLES: [usize; 2] = [2, 4096];

/// A way to find the core.
struct Trim {
    /// The share of the model that lies beyond each face of the core, at most.
    tail: f64,
    /// Whether the core also holds the middle half of the elements, so that a statue is no stray beside a plain ground.
    keeps_middle: bool,
    /// Strays are left out only if the rest then looks this many times as large.
    min_gain: f64,
}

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
        let count = (SAMPLES / self.instances.len().max(1)).clamp(MESH_SAMPLES[0], MESH_SAMPLES[1]);
        let samples: Vec<_> = self.meshes.par_iter().map(|mesh| Samples::of(mesh, count)).collect();
        let used: Vec<_> = self.meshes.par_iter().map(Used::of).collect();
        let vertices: usize = self.instances.iter().map(|instance| used[instance.mesh as usize].count).sum();
        // The box around a turned box may reach beyond the whole.
        let within = |fence: Bounds| {
            let bulk = self.within(fence, &used, is_exact)?;
            Some(Bulk { bounds: bulk.bounds.intersection(whole), ..bulk })
        };
        let diagonal = |bounds: Bounds| bounds.size().length();

        let mut best = within(Bounds { min: DVec3::MIN, max: DVec3::MAX })?;
        for trim in &TRIMS {
            if let Some(bulk) = self.core(&samples, trim).map(fence).and_then(within)
                && diagonal(bulk.bounds) > 0.0
                && trim.min_gain * diagonal(bulk.bounds) < diagonal(best.bounds)
                && bulk.strays as f64 <= MAX_STRAY_SHARE * vertices as f64
            {
                best = bulk;
            }
        }
        (diagonal(best.bounds) < 0.999 * diagonal(whole)).then_some(best)
    }

    /// The used vertices that lie within `fence`.
    fn within(&self, fence: Bounds, used: &[Used], is_exact: bool) -> Option<Bulk> {
        let mut inside: Option<Bounds> = None;
        let mut widen = |by: Bounds| inside = Some(inside.map_or(by, |old| old.union(by)));
        let mut strays = 0;
        for (instance, model_from_mesh) in self.placements() {
            let mesh = &self.meshes[instance.mesh as usize];
            let used = &used[instance.mesh as usize];
            let corners = used.bounds.into_iter().flat_map(Bounds::corners);
            let Some(placed) = Bounds::around(corners.map(|at| model_from_mesh.transform_point3(at))) else { continue };
            let is_inside = fence.contains(placed.min) && fence.contains(placed.max);
            if is_inside || !is_exact && fence.contains(placed.center()) {
                widen(placed);
            } else if !is_exact {
                strays += used.count as u64;
            } else {
                for point in points(mesh, &used.flags).map(|at| model_from_mesh.transform_point3(at)) {
                    if fence.contains(point) {
                        widen(Bounds { min: point, max: point });
                    } else {
                        strays += 1;
                    }
                }
            }
        }
        Some(Bulk { bounds: inside?, strays })
    }

    fn core(&self, samples: &[Samples], trim: &Trim) -> Option<Bounds> {
        // Each list has points of the model, and the weight of each.
        let mut surfaces = Vec::new();
        let mut marks = Vec::new();
        let mut elements = Vec::new();
        for (instance, model_from_mesh) in self.placements() {
            let samples = &samples[instance.mesh as usize];
            let add = |list: &mut Vec<(DVec3, f64)>, points: &[DVec3], weight: f64| {
                let each = weight / points.len() as f64;
                list.extend(points.iter().map(|&point| (model_from_mesh.transform_point3(point), each)));
            };
            // Surfaces count by their area. Points and lines have none, so they count by their number.
            let stretch = f64::from(largest_stretch(model_from_mesh.matrix3));
            add(&mut surfaces, &samples.by_area, samples.area * stretch * stretch);
            add(&mut elements, &samples.by_count, samples.elements as f64);
            if samples.by_area.is_empty() {
                add(&mut marks, &samples.by_count, samples.elements as f64);
            }
        }

        let has_marks = total_weight(&marks) > trim.tail * total_weight(&elements);
        let cores = [
            quantiles(&mut surfaces, trim.tail),
            has_marks.then(|| quantiles(&mut marks, trim.tail)).flatten(),
            trim.keeps_middle.then(|| quantiles(&mut elements, 0.25)).flatten(),
        ];
        cores.into_iter().flatten().reduce(Bounds::union)
    }
}

impl Extent {
    /// The box around those of `points` that are no strays.
    pub(crate) fn around_bulk(points: impl ExactSizeIterator<Item = Vec3> + Clone) -> Self {
        let sample = points.clone().step_by(points.len() / MESH_SAMPLES[1] + 1);
        let mut weighted: Vec<_> = sample.map(|point| (point.as_dvec3(), 1.0)).collect();
        match quantiles(&mut weighted, TRIMS[0].tail).filter(|core| core.min != core.max).map(fence) {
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
    let tail_weight = tail * total_weight(points);
    let mut bounds = Bounds::default();
    for axis in 0..3 {
        points.par_sort_unstable_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        bounds.min[axis] = first_beyond(tail_weight, points.iter())?[axis];
        bounds.max[axis] = first_beyond(tail_weight, points.iter().rev())?[axis];
    }
    Some(bounds)
}

fn total_weight(points: &[(DVec3, f64)]) -> f64 {
    points.iter().map(|&(_, weight)| weight).sum()
}

/// The point at which the weights so far first exceed `limit`.
fn first_beyond<'a>(limit: f64, mut points: impl Iterator<Item = &'a (DVec3, f64)>) -> Option<DVec3> {
    let mut passed = 0.0;
    points.find_map(|&(point, weight)| {
        passed += weight;
        (passed > limit).then_some(point)
    })
}
