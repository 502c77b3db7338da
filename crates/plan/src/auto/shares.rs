//! How much of each view each node should draw, so that all are done by a deadline.

use std::f64::consts::SQRT_2;

use super::model::Model;
use super::pieces::Extent;
use super::refresh::Budget;
use crate::bands::Overlap;
use crate::helpers::Helpers;
use crate::{Network, NodeId, Strategy, Task, Terms, ViewId, Wall};

/// Halvings of the range in which the best deadline lies.
const SEARCH_STEPS: usize = 11;

/// A node's part of a view.
#[derive(Debug, Clone, Copy)]
pub(super) struct Share {
    pub node: NodeId,
    /// In milliseconds by the model's factors.
    pub work: f64,
    pub bands: u32,
}

#[derive(Clone, Copy)]
struct Deadline<'a> {
    ms: f64,
    /// If the deadline is a refresh's, which nodes are to be helped. No drawing ahead then hides an owner's composing.
    is_late: Option<&'a [bool]>,
}

/// What a helper could be given.
struct Opening {
    helper: NodeId,
    owner: NodeId,
    /// The piece for one unit of work, without its bands.
    unit: Extent,
    /// The work that the view has left.
    left: f64,
    /// How far the owner is over the deadline.
    excess_ms: f64,
    /// How long the helper is free.
    free_ms: f64,
    /// The time from when the helper can begin until the piece must be in its view.
    window_ms: f64,
}

/// What a helper is given, and what follows from it.
struct Help {
    share: Share,
    helper_ms: f64,
    transfer_ms: f64,
    /// What the owner saves.
    relief_ms: f64,
}

pub(super) struct Problem<'a> {
    wall: &'a Wall,
    strategy: &'a Strategy,
    model: &'a Model,
    whole: &'a [Terms],
    waste: f64,
    /// The work of each view.
    work: Vec<f64>,
    /// How long each node would be busy without help.
    busy_ms: Vec<f64>,
    /// How long each would be busy if work could be spread evenly at no cost.
    even_ms: f64,
    /// The shown views, those of the busiest owners first, each with its helpers in the order that they are asked.
    views: Vec<(ViewId, Vec<NodeId>)>,
}

impl<'a> Problem<'a> {
    /// `whole` has the terms of each view, and `last` is the present plan.
    pub fn new(
        wall: &'a Wall,
        strategy: &'a Strategy,
        model: &'a Model,
        whole: &'a [Terms],
        waste: f64,
        last: &[Task],
    ) -> Self {
        let task_ms = model.factors().task;
        let work: Vec<f64> = whole.iter().map(|terms| (model.factors().cost(terms) - task_ms).max(1e-9)).collect();
        let composing_ms = |node: NodeId| if wall.nodes[node].alive { model.composing_ms(node) } else { 0.0 };
        let mut busy_ms: Vec<f64> = NodeId::all(wall.nodes.len()).map(composing_ms).collect();
        for (index, view) in wall.shown() {
            busy_ms[view.owner] += (task_ms + work[index]) * model.pace(view.owner);
        }
        let speed: f64 = wall.living().map(|node| 1.0 / model.pace(node)).sum();
        let even_ms = wall.living().map(|node| busy_ms[node] / model.pace(node)).sum::<f64>() / speed;

        let mut idlest: Vec<NodeId> = wall.living().collect();
        idlest.sort_by(|&a, &b| busy_ms[a].total_cmp(&busy_ms[b]));
        let mut views: Vec<(ViewId, Vec<NodeId>)> = Vec::new();
        for (index, view) in wall.shown().filter(|(_, view)| busy_ms[view.owner] > even_ms) {
            let helping = last.iter().filter(|task| task.view == index && task.travels());
            let helped: Vec<NodeId> = helping.map(|task| task.node).collect();
            let mut helpers = idlest.clone();
            helpers.sort_by_cached_key(|&node| (!wall.share_host(node, view.owner), !helped.contains(&node)));
            views.push((index, helpers));
        }
        let urgency = |view: ViewId| (busy_ms[wall.views[view].owner], work[view]);
        views.sort_by(|a, b| urgency(b.0).partial_cmp(&urgency(a.0)).unwrap_or(std::cmp::Ordering::Equal));
        Self { wall, strategy, model, whole, waste, work, busy_ms, even_ms, views }
    }

    /// How long a node would be busy without help.
    pub fn own_ms(&self, node: NodeId) -> f64 {
        self.busy_ms[node]
    }

    /// The shares of each view, the owner's first, for the earliest deadline that can be met.
    pub fn soonest(&self) -> Vec<Vec<Share>> {
        let deadline = Deadline { ms: self.busy_ms.iter().copied().fold(0.0, f64::max), is_late: None };
        self.improve(self.unhelped(), deadline, self.even_ms)
    }

    /// The shares that bring the late nodes down to the budget's aim, or as near to it as can be. `None` if they cannot
    /// even be brought within its limit.
    pub fn in_time(&self, budget: Budget, is_late: &[bool]) -> Option<Vec<Vec<Share>>> {
        let [aim, limit] = [budget.aim_ms(), budget.limit_ms].map(|ms| Deadline { ms, is_late: Some(is_late) });
        self.meet(aim).or_else(|| Some(self.improve(self.meet(limit)?, limit, aim.ms)))
    }

    /// Searches for the shares of a deadline between `too_soon_ms` and `met`, which `best` meets.
    fn improve(&self, mut best: Vec<Vec<Share>>, mut met: Deadline<'_>, mut too_soon_ms: f64) -> Vec<Vec<Share>> {
        for _ in 0..SEARCH_STEPS {
            let deadline = Deadline { ms: (too_soon_ms * met.ms).sqrt(), ..met };
            if let Some(shares) = self.meet(deadline) {
                best = shares;
                met = deadline;
            } else {
                too_soon_ms = deadline.ms;
            }
        }
        best
    }

    fn unhelped(&self) -> Vec<Vec<Share>> {
        let views = self.wall.views.iter().zip(&self.work);
        views.map(|(view, &work)| vec![Share { node: view.owner, work, bands: 1 }]).collect()
    }

    /// Moves work away from every node that would miss the deadline, as long as helpers have time and links have room.
    fn meet(&self, deadline: Deadline<'_>) -> Option<Vec<Vec<Share>>> {
        let Self { wall, model, .. } = *self;
        let is_done = |node: NodeId, busy_ms: &[f64]| {
            busy_ms[node] <= deadline.ms + 1e-9 || deadline.is_late.is_some_and(|is_late| !is_late[node])
        };
        let mut shares = self.unhelped();
        let mut helpers = Helpers::new(wall, self.strategy);
        let mut busy_ms = self.busy_ms.clone();
        // Work for others comes first, so only that delays a node's next piece.
        let mut helping_ms = vec![0.0; wall.nodes.len()];
        // A host's pieces come in one after another, so each further one must be on its way sooner.
        let mut receiving_ms = vec![0.0; wall.nodes.len()];
        for (view, candidates) in &self.views {
            let view = *view;
            let owner = wall.views[view].owner;
            if is_done(owner, &busy_ms) {
                continue;
            }
            let host = wall.nodes[owner].host;
            let filled_by_ms = deadline.ms - deadline.is_late.map_or(0.0, |_| model.composing_ms(owner));
            let parts = (self.work[view] * model.pace(owner) / deadline.ms).ceil().max(2.0);
            let added = self.work[view] * self.waste * (parts.sqrt() - 1.0);
            let mut left = self.work[view] + added;
            busy_ms[owner] += added * model.pace(owner);
            // Helpers get the dense end, so this overstates their pixels a little.
            let covered_px = self.whole[view].covered_px / left;
            let px = covered_px.max(0.5 * f64::from(wall.views[view].size.element_product()) / left);
            // Every cut adds work, so the crumbs of nodes that are nearly full are taken last.
            let asked = [0.3 * deadline.ms, 0.0].map(|least_ms| candidates.iter().map(move |&node| (node, least_ms)));
            for (helper, least_ms) in asked.into_iter().flatten() {
                if is_done(owner, &busy_ms) || left <= 0.0 {
                    break;
                }
                let free_ms = deadline.ms - busy_ms[helper];
                let has_share = shares[view].iter().any(|share| share.node == helper);
                if free_ms < least_ms || has_share || !helpers.allows(view, helper) {
                    continue;
                }
                let is_remote = !wall.share_host(helper, owner);
                let opening = Opening {
                    helper,
                    owner,
                    unit: Extent { bands: 0, px, covered_px },
                    left,
                    excess_ms: busy_ms[owner] - deadline.ms,
                    free_ms,
                    window_ms: filled_by_ms - helping_ms[helper] - if is_remote { receiving_ms[host] } else { 0.0 },
                };
                let Some(help) = self.fill(&opening) else { continue };
                left -= help.share.work;
                busy_ms[owner] -= help.relief_ms;
                busy_ms[helper] += help.helper_ms;
                helping_ms[helper] += help.helper_ms;
                receiving_ms[host] += if is_remote { help.transfer_ms } else { 0.0 };
                helpers.add(view, helper);
                shares[view].push(help.share);
            }
            shares[view][0].work = left;
            shares[view][1..].sort_by_key(|share| share.node);
            shares[view].retain(|share| share.work > 0.0);
        }
        wall.living().all(|node| is_done(node, &busy_ms)).then_some(shares)
    }

    /// Gives a helper as much as is wanted and fits. `None` if that would not relieve the owner.
    fn fill(&self, opening: &Opening) -> Option<Help> {
        let Opening { helper, owner, .. } = *opening;
        let route = self.model.pieces.route(self.wall, helper, owner);
        let band = route.cost(Extent::BAND);
        let fixed_ms = self.model.factors().task * self.model.pace(helper) + band.send_ms;
        let window_ms = opening.window_ms - Network::piece_latency_ms(self.wall, helper, owner);

        // These are per unit of work.
        let piece = route.cost(opening.unit);
        let draw_ms = self.model.pace(helper) + piece.send_ms;
        let cut_ms = self.model.pace(helper) * self.waste * (SQRT_2 - 1.0);
        let relief_ms = self.model.pace(owner) - piece.receive_ms;
        if relief_ms <= 0.0 || opening.free_ms < 2.0 * fixed_ms {
            return None;
        }

        let in_bands = |bands: u32| {
            let count = f64::from(bands);
            let helper_ms = draw_ms + (count - 1.0) * cut_ms;
            let way_ms = Overlap { draw_ms: helper_ms, transfer_ms: piece.transfer_ms, band_ms: 0.0 }.total_ms(bands);
            let wanted = (opening.excess_ms + count * band.receive_ms) / relief_ms;
            let fitting = (opening.free_ms - count * fixed_ms) / helper_ms;
            let in_time = (window_ms - count * fixed_ms - band.receive_ms) / (way_ms + piece.receive_ms);
            let work = wanted.min(opening.left).min(fitting).min(in_time);
            Help {
                share: Share { node: helper, work, bands },
                helper_ms: count * fixed_ms + work * helper_ms,
                transfer_ms: work * piece.transfer_ms,
                relief_ms: work * relief_ms - count * band.receive_ms,
            }
        };

        // Bands are used only where one piece cannot bring the relief that is wanted.
        let whole = in_bands(1);
        if whole.relief_ms <= 0.0 {
            return None;
        }
        let overlap = Overlap {
            draw_ms: whole.helper_ms,
            transfer_ms: whole.transfer_ms,
            band_ms: fixed_ms + band.receive_ms + whole.share.work * cut_ms,
        };
        let banded = in_bands(overlap.best_bands(self.strategy.max_bands));
        Some(if banded.relief_ms > whole.relief_ms + 1e-9 { banded } else { whole })
    }
}
