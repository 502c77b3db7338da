//! How much of each view each node should draw, so that the slowest is done soonest.

use super::model::{Model, PIECE_MS};
use crate::helpers::Helpers;
use crate::{NodeId, Strategy, Task, Terms, ViewId, Wall};

/// Halvings of the range in which the best deadline lies.
const SEARCH_STEPS: usize = 9;

/// A node's part of a view, in milliseconds by the model's factors.
#[derive(Debug, Clone, Copy)]
pub(super) struct Share {
    pub node: NodeId,
    pub work: f64,
}

struct Problem<'a> {
    wall: &'a Wall,
    strategy: &'a Strategy,
    model: &'a Model,
    whole: &'a [Terms],
    waste: f64,
    /// The work of each view.
    work: Vec<f64>,
    /// How long each node would be busy without help.
    busy_ms: Vec<f64>,
    /// The shown views, those of the busiest owners first, each with its helpers in the order that they are asked.
    views: Vec<(ViewId, Vec<NodeId>)>,
}

/// The shares of each view, the owner's first, for the earliest deadline that can be met.
pub(super) fn deal(
    wall: &Wall,
    strategy: &Strategy,
    model: &Model,
    whole: &[Terms],
    waste: f64,
    last: &[Task],
) -> Vec<Vec<Share>> {
    let task_ms = model.factors().task;
    let work: Vec<f64> = whole.iter().map(|terms| (model.factors().cost(terms) - task_ms).max(1e-9)).collect();
    let composing_ms = |node: NodeId| if wall.nodes[node].alive { model.composing_ms(node) } else { 0.0 };
    let mut busy_ms: Vec<f64> = NodeId::all(wall.nodes.len()).map(composing_ms).collect();
    wall.shown().for_each(|(index, view)| busy_ms[view.owner] += (task_ms + work[index]) * model.pace(view.owner));
    let speed: f64 = wall.living().map(|node| 1.0 / model.pace(node)).sum();
    let mut too_soon = wall.living().map(|node| busy_ms[node] / model.pace(node)).sum::<f64>() / speed;
    let mut enough = busy_ms.iter().copied().fold(0.0, f64::max);

    let mut idlest: Vec<NodeId> = wall.living().collect();
    idlest.sort_by(|&a, &b| busy_ms[a].total_cmp(&busy_ms[b]));
    let mut views: Vec<(ViewId, Vec<NodeId>)> = Vec::new();
    for (index, view) in wall.shown().filter(|(_, view)| busy_ms[view.owner] > too_soon) {
        let helped: Vec<NodeId> = last.iter().filter(|task| task.view == index).map(|task| task.node).collect();
        let mut helpers = idlest.clone();
        helpers.sort_by_cached_key(|&node| (!wall.share_host(node, view.owner), !helped.contains(&node)));
        views.push((index, helpers));
    }
    let urgency = |view: ViewId| (busy_ms[wall.views[view].owner], work[view]);
    views.sort_by(|a, b| urgency(b.0).partial_cmp(&urgency(a.0)).unwrap_or(std::cmp::Ordering::Equal));

    let problem = Problem { wall, strategy, model, whole, waste, work, busy_ms, views };
    let mut best = problem.unhelped();
    for _ in 0..SEARCH_STEPS {
        let deadline_ms = (too_soon * enough).sqrt();
        match problem.meet(deadline_ms) {
            Some(shares) => (best, enough) = (shares, deadline_ms),
            None => too_soon = deadline_ms,
        }
    }
    for shares in &mut best {
        shares[1..].sort_by_key(|share| share.node);
        if shares.len() > 1 {
            shares.retain(|share| share.work > 0.0);
        }
    }
    best
}

impl Problem<'_> {
    fn unhelped(&self) -> Vec<Vec<Share>> {
        self.wall.views.iter().zip(&self.work).map(|(view, &work)| vec![Share { node: view.owner, work }]).collect()
    }

    /// Moves work away from every node that would miss the deadline, as long as helpers have time and links have room.
    fn meet(&self, deadline_ms: f64) -> Option<Vec<Vec<Share>>> {
        let Self { wall, model, .. } = *self;
        let mut shares = self.unhelped();
        let mut helpers = Helpers::new(wall, self.strategy);
        let mut busy_ms = self.busy_ms.clone();
        // Work for others comes first, so only that delays a node's next piece.
        let mut helping_ms = vec![0.0; wall.nodes.len()];
        // A host's pieces come in one after another, so each further one must be on its way sooner.
        let mut arrive_by = vec![deadline_ms; wall.nodes.len()];
        for (view, candidates) in &self.views {
            let view = *view;
            let owner = wall.views[view].owner;
            if busy_ms[owner] <= deadline_ms {
                continue;
            }
            let parts = (self.work[view] * model.pace(owner) / deadline_ms).ceil().max(2.0);
            let added = self.work[view] * self.waste * (parts.sqrt() - 1.0);
            let mut left = self.work[view] + added;
            busy_ms[owner] += added * model.pace(owner);
            // Helpers get the dense end, so this overstates their pixels a little.
            let covered_px = self.whole[view].covered_px / left;
            let px = covered_px.max(0.5 * f64::from(wall.views[view].size.element_product()) / left);
            // Every cut adds work, so the crumbs of nodes that are nearly full are taken last.
            let asked = [0.3 * deadline_ms, 0.0].map(|least_ms| candidates.iter().map(move |&node| (node, least_ms)));
            for (node, least_ms) in asked.into_iter().flatten() {
                if busy_ms[owner] <= deadline_ms + 1e-9 || left <= 0.0 {
                    break;
                }
                let fixed_ms = model.factors().task * model.pace(node) + PIECE_MS;
                let is_full = busy_ms[node] + least_ms.max(2.0 * fixed_ms) > deadline_ms;
                if is_full || !helpers.allows(view, node) || shares[view].iter().any(|share| share.node == node) {
                    continue;
                }
                // All of these are per unit of work.
                let piece = model.piece(node, owner, px, covered_px);
                let link = model.link(node, owner);
                let helper_ms = model.pace(node) + piece.send_ms;
                let relief_ms = model.pace(owner) - piece.receive_ms;
                let host = wall.nodes[owner].host;
                let is_remote = !wall.share_host(node, owner);
                let (by, messages) = if is_remote { (arrive_by[host], 3.0) } else { (deadline_ms, 1.0) };
                let in_time = (by - helping_ms[node] - fixed_ms - PIECE_MS - messages * link.latency_ms)
                    / (helper_ms + piece.transfer_ms + piece.receive_ms);
                let wanted = (busy_ms[owner] + PIECE_MS - deadline_ms) / relief_ms;
                let work = wanted.min(left).min(in_time).min((deadline_ms - busy_ms[node] - fixed_ms) / helper_ms);
                if relief_ms <= 0.0 || work * relief_ms <= PIECE_MS {
                    continue;
                }
                left -= work;
                busy_ms[owner] -= work * relief_ms - PIECE_MS;
                busy_ms[node] += fixed_ms + work * helper_ms;
                helping_ms[node] += fixed_ms + work * helper_ms;
                arrive_by[host] -= if is_remote { work * piece.transfer_ms } else { 0.0 };
                helpers.add(view, node);
                shares[view].push(Share { node, work });
            }
            shares[view][0].work = left;
        }
        busy_ms.iter().all(|&ms| ms <= deadline_ms + 1e-9).then_some(shares)
    }
}
