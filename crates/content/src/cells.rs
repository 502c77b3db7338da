//! The ranges of a split by data as boxes of space: the cells of a k-d tree.
//!
//! The ranges are halved again and again, and each time their box is cut so that the data is shared as the ranges are.
//! Boxes are convex, so every eye sees them in an order.

use std::ops::Range;

use cyclorama_assets::Bounds;
use glam::DVec3;

/// A box is cut where the sum over this many slices of it says.
const SLICES: usize = 1024;

/// Some data, which is taken to fill its box evenly.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub bounds: Bounds,
    pub bytes: f64,
}

pub(crate) enum Cells {
    Leaf { range: usize, bounds: Bounds },
    Branch { axis: usize, plane: f64, halves: Box<[Self; 2]> },
}

/// Some ranges that follow each other, and what they share.
struct Share {
    ranges: Range<usize>,
    cell: Bounds,
    weights: Vec<Weight>,
    /// What the sides of its data would be with even cuts. They choose the axis, which so stays when cuts move.
    even_sides: DVec3,
}

impl Cells {
    /// The cells of the ranges between `cuts`. They fill all of space, and neighbours share their faces exactly.
    pub fn new(mut weights: Vec<Weight>, cuts: &[f64]) -> Self {
        weights.retain(|weight| weight.bounds.size().is_finite());
        if weights.is_empty() {
            weights.push(Weight { bounds: Bounds { min: DVec3::NEG_ONE, max: DVec3::ONE }, bytes: 1.0 });
        }
        let even_sides = bounds_of(&weights).size();
        let cell = Bounds { min: DVec3::NEG_INFINITY, max: DVec3::INFINITY };
        Self::divide(Share { ranges: 0..cuts.len() - 1, cell, weights, even_sides }, cuts)
    }

    fn divide(share: Share, cuts: &[f64]) -> Self {
        let Range { start, end } = share.ranges;
        if end - start == 1 {
            return Self::Leaf { range: start, bounds: share.cell };
        }
        let middle = start.midpoint(end);
        let axis = share.even_sides.max_position();
        let fraction = (cuts[middle] - cuts[start]) / (cuts[end] - cuts[start]);
        let plane = plane_for(&share.weights, axis, fraction).clamp(share.cell.min[axis], share.cell.max[axis]);

        let mut cells = [share.cell; 2];
        cells[0].max[axis] = plane;
        cells[1].min[axis] = plane;
        let halves = [(start..middle, cells[0]), (middle..end, cells[1])].map(|(ranges, cell)| {
            let mut even_sides = share.even_sides;
            even_sides[axis] *= ranges.len() as f64 / share.ranges.len() as f64;
            let weights = share.weights.iter().filter_map(|weight| weight.within(cell, axis)).collect();
            Self::divide(Share { ranges, cell, weights, even_sides }, cuts)
        });
        Self::Branch { axis, plane, halves: Box::new(halves) }
    }

    /// Each range's index and box, from front to back for an eye in the scene.
    pub fn seen_from(&self, eye: DVec3) -> impl Iterator<Item = (usize, Bounds)> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    &Self::Leaf { range, bounds } => return Some((range, bounds)),
                    Self::Branch { axis, plane, halves } if eye[*axis] < *plane => pending.extend(halves.iter().rev()),
                    Self::Branch { halves, .. } => pending.extend(halves.iter()),
                }
            }
        })
    }
}

impl Weight {
    /// The part that lies in a cell which has just been cut across `axis`.
    fn within(&self, cell: Bounds, axis: usize) -> Option<Self> {
        let bounds = self.bounds.intersection(cell);
        let [whole, part] = [self.bounds, bounds].map(|bounds| bounds.size()[axis]);
        let fraction = if whole > 0.0 { part / whole } else { f64::from(part == 0.0) };
        (fraction > 0.0).then_some(Self { bounds, bytes: self.bytes * fraction })
    }
}

fn bounds_of(weights: &[Weight]) -> Bounds {
    weights.iter().map(|weight| weight.bounds).reduce(Bounds::union).unwrap_or_default()
}

/// The coordinate below which that fraction of the data lies.
fn plane_for(weights: &[Weight], axis: usize, fraction: f64) -> f64 {
    let bounds = bounds_of(weights);
    let low = bounds.min[axis];
    let slice_width = (bounds.size()[axis] / SLICES as f64).max(f64::MIN_POSITIVE);

    // By how much the bytes of each slice differ from those of the one before.
    let mut steps = vec![0.0; SLICES + 1];
    for weight in weights {
        let first = (((weight.bounds.min[axis] - low) / slice_width).round() as usize).min(SLICES - 1);
        let end = (((weight.bounds.max[axis] - low) / slice_width).round() as usize).clamp(first + 1, SLICES);
        let bytes_each = weight.bytes / (end - first) as f64;
        steps[first] += bytes_each;
        steps[end] -= bytes_each;
    }

    let mut missing_bytes = fraction * weights.iter().map(|weight| weight.bytes).sum::<f64>();
    let mut slice_bytes = 0.0;
    for (slice, step) in steps[..SLICES].iter().enumerate() {
        slice_bytes += step;
        if missing_bytes < slice_bytes {
            return low + (slice as f64 + missing_bytes / slice_bytes) * slice_width;
        }
        missing_bytes -= slice_bytes;
    }
    bounds.max[axis]
}

#[cfg(test)]
mod tests {
    use cyclorama_assets::volume::lattice;
    use glam::UVec3;

    use super::*;

    #[test]
    fn cells_tile_space_share_the_data_and_are_met_in_order_by_every_ray() {
        let ball = lattice(UVec3::splat(20)).map(|at| at.as_dvec3()).filter(|at| at.distance(DVec3::splat(9.0)) < 9.0);
        let weights: Vec<_> = ball.map(|min| Weight { bounds: Bounds { min, max: min + 1.0 }, bytes: 1.0 }).collect();
        for cuts in [&[0.0, 0.25, 0.5, 0.75, 1.0][..], &[0.0, 0.1, 0.15, 0.3, 0.5, 0.6, 0.9, 1.0]] {
            let cells = Cells::new(weights.clone(), cuts);
            for (range, cell) in cells.seen_from(DVec3::ZERO) {
                let held = |weight: &Weight| weight.bounds.intersection(cell).size().max(DVec3::ZERO).element_product();
                let share = weights.iter().map(held).sum::<f64>() / weights.len() as f64;
                assert!((share - (cuts[range + 1] - cuts[range])).abs() < 0.002, "{share} for range {range}");
            }
            for eye in [DVec3::new(-5.0, 2.0, 30.0), DVec3::new(8.5, 6.0, 7.5), DVec3::new(25.0, 17.0, -1.0)] {
                let in_order: Vec<_> = cells.seen_from(eye).map(|(_, cell)| cell).collect();
                let holder = |at: DVec3| {
                    let holds = |cell: &Bounds| cell.min.cmple(at).all() && at.cmplt(cell.max).all();
                    assert_eq!(in_order.iter().filter(|cell| holds(cell)).count(), 1);
                    in_order.iter().position(holds)
                };
                for target in lattice(UVec3::splat(6)).map(|at| at.as_dvec3() * 3.7) {
                    assert!((0..400).map(|step| holder(eye.lerp(target, f64::from(step) / 200.0))).is_sorted());
                }
            }
        }
    }
}
