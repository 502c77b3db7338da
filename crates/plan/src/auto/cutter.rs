//! Cuts each view into its shares, as a tree of halves, which keeps the parts compact.

use std::collections::HashMap;

use cyclorama_site::PixelRect;

use super::shares::Share;
use crate::region::{Direction, Region};
use crate::{Cut, Factors, Loads, Task, ViewId, Wall};

/// The direction of each cut, by its view and its place in that view's tree of cuts.
pub(super) type Directions = HashMap<(ViewId, u32), Direction>;

pub(super) struct Cutter {
    /// The cuts of the present plan, whose directions new cuts prefer.
    pub directions: Directions,
    /// How much cutting a view into n parts adds to its work, per root of n less one.
    pub waste: f64,
}

impl Default for Cutter {
    fn default() -> Self {
        Self { directions: Directions::new(), waste: 0.1 }
    }
}

impl Cutter {
    pub fn cut(
        &mut self,
        wall: &Wall,
        loads: &[Loads],
        factors: &Factors,
        shares: &[Vec<Share>],
        cut: Cut,
    ) -> (Vec<Task>, Directions) {
        let mut tasks = Vec::new();
        let mut directions = Directions::new();
        let mut added = 0.0;
        let mut cuts = 0.0;
        for (view, _) in wall.shown() {
            let task = |rect: PixelRect, share: Share| Task {
                bands: share.bands.min(rect.height),
                ..wall.task(view, rect, share.node)
            };
            let rect = PixelRect::whole(wall.views[view].size);
            if let [only] = shares[view][..] {
                tasks.push(task(rect, only));
                continue;
            }
            let region = Region::new(rect, &loads[view], factors);
            cuts += region.cost * ((shares[view].len() as f64).sqrt() - 1.0);
            added -= region.cost;
            let mut pending = vec![(region, &shares[view][..], 1)];
            while let Some((region, shares, place)) = pending.pop() {
                let (kept, given) = halves(shares);
                // A half that will be cut again must leave room for what those cuts add.
                let growth = |half: &[Share]| 1.0 + self.waste * ((half.len() as f64).sqrt() - 1.0).max(0.0);
                let [per_given, per_kept] = [given, kept].map(|half| growth(half) / work(half).max(1e-9));
                let preferred = self.directions.get(&(view, place)).copied();
                let worst = |given: f64, kept: f64| (given * per_given).max(kept * per_kept);
                if let Some(division) = (shares.len() > 1).then(|| region.divide(cut, preferred, worst)).flatten() {
                    directions.insert((view, place), division.direction);
                    let below = place.wrapping_mul(2);
                    pending.extend([(division.kept, kept, below), (division.given, given, below + 1)]);
                } else {
                    added += region.cost;
                    tasks.push(task(region.rect, shares[0]));
                }
            }
        }
        if cuts > 0.0 {
            self.waste += 0.5 * ((added / cuts).clamp(0.0, 2.0) - self.waste);
        }
        (tasks, directions)
    }
}

fn work(shares: &[Share]) -> f64 {
    shares.iter().map(|share| share.work).sum()
}

/// The first half holds the owner, if it has a share.
fn halves(shares: &[Share]) -> (&[Share], &[Share]) {
    shares.split_at((shares.len() / 2).max(1))
}
