//! A rectangle with the objects that touch it, and the sweep that finds where to cut it (Roth et al. 2006, section 5).

use cyclorama_site::PixelRect;

use crate::{Factors, Loads};

/// How much better a new direction of cut must be than the one that is preferred.
const STICKINESS: f64 = 0.03;

/// Which axes a region may be cut across.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Cut {
    /// Whichever gives the smaller greatest cost.
    #[default]
    Best,
    /// The longer side.
    Median,
}

/// Which end of which axis is given away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Direction {
    axis: usize,
    gives_start: bool,
}

/// A region in two parts.
pub(crate) struct Division {
    pub given: Region,
    pub kept: Region,
    pub direction: Direction,
}

#[derive(Debug, Clone, Copy)]
struct Object {
    min: [u16; 2],
    end: [u16; 2],
    constant: f32,
    /// The relative and pixel costs.
    per_px: f32,
}

impl Object {
    fn side(&self, axis: usize) -> f32 {
        f32::from(self.end[axis] - self.min[axis])
    }
}

/// What changes at one column or row of the sweep.
#[derive(Clone, Copy, Default)]
struct Step {
    opening: f32,
    closing: f32,
    slope: f32,
}

#[derive(Debug, Clone)]
pub(crate) struct Region {
    pub rect: PixelRect,
    /// What drawing the region costs, without the fixed cost of a task.
    pub cost: f64,
    /// Clipped to `rect`.
    objects: Vec<Object>,
}

impl Region {
    pub fn new(rect: PixelRect, loads: &Loads, factors: &Factors) -> Self {
        let pixel = factors.pixel.map(|factor| factor as f32);
        let objects = loads.0.iter().map(|load| Object {
            min: load.min,
            end: load.end,
            constant: load.triangles * factors.constant as f32,
            per_px: load.triangles_per_px * factors.relative as f32 + pixel[load.surface.min(2) as usize],
        });
        Self::clipping(rect, objects)
    }

    fn clipping(rect: PixelRect, all: impl ExactSizeIterator<Item = Object>) -> Self {
        let [min, end] = [rect.min(), rect.end()].map(|corner| corner.as_u16vec2().to_array());
        let mut objects = Vec::with_capacity(all.len());
        let mut cost = 0.0;
        for mut object in all {
            object.min = [object.min[0].max(min[0]), object.min[1].max(min[1])];
            object.end = [object.end[0].min(end[0]), object.end[1].min(end[1])];
            if object.min[0] < object.end[0] && object.min[1] < object.end[1] {
                cost += object.constant + object.per_px * object.side(0) * object.side(1);
                objects.push(object);
            }
        }
        Self { rect, cost: cost.into(), objects }
    }

    /// The cut for which `worst(given cost, kept cost)` is least. Of the two ends of an axis, the one with fewer
    /// pixels is given. `None` for a single pixel.
    pub fn divide(&self, cut: Cut, preferred: Option<Direction>, worst: impl Fn(f64, f64) -> f64) -> Option<Division> {
        let size = self.rect.size();
        let allowed = |&axis: &usize| size[axis] > 1 && (cut == Cut::Best || axis == usize::from(size.y > size.x));
        let candidates = (0..2).filter(allowed).map(|axis| {
            let [start, end] = self.sweep(axis, &worst);
            let favour = |gives_start| if preferred == Some(Direction { axis, gives_start }) { 0.7 } else { 1.0 };
            let gives_start = f64::from(start.1) * favour(true) <= f64::from(size[axis] - end.1) * favour(false);
            let (direction, (value, at)) = (Direction { axis, gives_start }, if gives_start { start } else { end });
            (if preferred == Some(direction) { value - STICKINESS * value.abs() } else { value }, direction, at)
        });
        let (_, direction, at) = candidates.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let rects = self.rect.split(direction.axis, self.rect.min()[direction.axis] + at);
        let [first, second] = rects.map(|rect| Self::clipping(rect, self.objects.iter().copied()));
        let (given, kept) = if direction.gives_start { (first, second) } else { (second, first) };
        Some(Division { given, kept, direction })
    }

    /// The best value and offset of a cut that gives the start of `axis` away, and of one that gives its end away.
    /// An object that a cut crosses adds its constant cost to both sides.
    fn sweep(&self, axis: usize, worst: &impl Fn(f64, f64) -> f64) -> [(f64, u32); 2] {
        let first = self.rect.min()[axis] as u16;
        let length = self.rect.size()[axis];
        let mut steps = vec![Step::default(); length as usize + 1];
        for object in &self.objects {
            let opens = usize::from(object.min[axis] - first);
            let closes = usize::from(object.end[axis] - first);
            let per_line = object.per_px * object.side(1 - axis);
            steps[opens].opening += object.constant;
            steps[opens].slope += per_line;
            steps[closes].closing += object.constant;
            steps[closes].slope -= per_line;
        }
        let mut before = 0.0;
        let mut after = self.cost;
        let mut slope = 0.0;
        // Rounding must not decide between the cuts in an empty gap: there the fewest pixels are given.
        let mut best = [(f64::MAX, 1); 2];
        let tolerance = 1e-5 * worst(self.cost, self.cost).abs();
        for (at, pair) in (1..length).zip(steps.windows(2)) {
            slope += f64::from(pair[0].slope);
            before += f64::from(pair[0].opening) + slope;
            after -= slope + f64::from(pair[1].closing);
            let giving_start = worst(before, after);
            let giving_end = worst(after, before);
            if giving_start < best[0].0 - tolerance {
                best[0] = (giving_start, at);
            }
            if giving_end <= best[1].0 + tolerance {
                best[1] = (giving_end.min(best[1].0), at);
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use cyclorama_site::Surface;
    use glam::{UVec2, Vec2};

    use super::*;

    /// The paper's figure 2: two long objects, one above the other, in a wide region.
    fn two_bars() -> Region {
        let size = UVec2::new(200, 100);
        let mut loads = Loads::default();
        for top in [50.0, 80.0] {
            loads.add(size, [Vec2::new(0.0, top), Vec2::new(199.0, top + 9.0)], 1.0, Surface::Plain);
        }
        let factors = Factors { task: 0.0, constant: 1.0, relative: 1.0, pixel: [0.0; 3] };
        Region::new(PixelRect::whole(size), &loads, &factors)
    }

    #[test]
    fn the_best_cut_passes_between_objects_and_gives_the_fewest_pixels() {
        let Division { given, kept, .. } = two_bars().divide(Cut::Best, None, f64::max).unwrap();
        assert_eq!(given.rect, [0, 80, 200, 20].into());
        assert!((given.cost - 2.0).abs() < 1e-4 && (kept.cost - 2.0).abs() < 1e-4);
    }

    #[test]
    fn the_median_cut_crosses_the_longer_side_and_pays_constant_costs_twice() {
        let Division { given, kept, .. } = two_bars().divide(Cut::Median, None, f64::max).unwrap();
        assert_eq!(given.rect.size(), UVec2::splat(100));
        assert!((given.cost - 3.0).abs() < 1e-4 && (kept.cost - 3.0).abs() < 1e-4);
    }
}
