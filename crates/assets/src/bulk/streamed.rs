//! The bulk of a point cloud that is never in memory as a whole. A sample sets the fences, and all points pass them later.

use glam::DVec3;

use super::{Bulk, MAX_STRAY_SHARE, TRIMS, fence, quantiles};
use crate::bounds::Bounds;

/// What lies within the fence of each way to find the core.
#[derive(Clone)]
pub(crate) struct Fences([Fenced; TRIMS.len()]);

#[derive(Clone)]
struct Fenced {
    fence: Bounds,
    inside: Option<Bounds>,
    strays: u64,
}

impl Fences {
    /// `whole` is the box around all points, and `sample` has some that were taken at random.
    pub fn new(whole: Bounds, sample: &[DVec3]) -> Self {
        let mut weighted = Vec::from_iter(sample.iter().map(|&point| (point, 1.0)));
        Self(TRIMS.map(|trim| Fenced {
            fence: quantiles(&mut weighted, trim.tail).map_or(whole, fence),
            inside: None,
            strays: 0,
        }))
    }

    /// Takes in some of the points.
    pub fn add(&mut self, points: impl ExactSizeIterator<Item = DVec3> + Clone) {
        let Some(bounds) = Bounds::around(points.clone()) else { return };
        for fenced in &mut self.0 {
            if fenced.fence.contains(bounds.min) && fenced.fence.contains(bounds.max) {
                fenced.widen(Some(bounds));
            } else {
                let fence = fenced.fence;
                let inside = points.clone().filter(|&point| fence.contains(point));
                fenced.strays += (points.len() - inside.clone().count()) as u64;
                fenced.widen(Bounds::around(inside));
            }
        }
    }

    /// Takes in what a copy of these fences has been given since both were new.
    pub fn merge(&mut self, other: &Self) {
        for (fenced, other) in std::iter::zip(&mut self.0, &other.0) {
            fenced.widen(other.inside);
            fenced.strays += other.strays;
        }
    }

    /// The bulk of all `points`, if it is less than `whole`.
    pub fn bulk(&self, whole: Bounds, points: u64) -> Option<Bulk> {
        let diagonal = |bounds: Bounds| bounds.size().length();
        let mut best: Option<Bulk> = None;
        for (trim, &Fenced { inside, strays, .. }) in std::iter::zip(&TRIMS, &self.0) {
            if let Some(bounds) = inside
                && diagonal(bounds) > 0.0
                && trim.min_gain * diagonal(bounds) < diagonal(best.map_or(whole, |best| best.bounds))
                && strays as f64 <= MAX_STRAY_SHARE * points as f64
            {
                best = Some(Bulk { bounds, strays });
            }
        }
        best
    }
}

impl Fenced {
    fn widen(&mut self, by: Option<Bounds>) {
        self.inside = self.inside.into_iter().chain(by).reduce(Bounds::union);
    }
}
