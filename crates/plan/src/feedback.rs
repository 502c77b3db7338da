//! Cross-segment balancing (Erol et al. 2011): from past timings, Algorithm 1 hands out shares of nodes to views, and
//! each view is then cut by its density of work.

use std::collections::HashMap;

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::density::Density;
use crate::helpers::Helpers;
use crate::{Measured, NodeId, Plan, Strategy, Task, ViewId, Wall};

/// The part of its last value that a time or a cut keeps.
const DAMPING: f64 = 0.3;
/// No smaller share of a node is handed out.
const LEAST_SHARE: f64 = 0.05;

#[derive(Debug, Clone, Default)]
struct History {
    /// The paper's t_dest.
    redraw_ms: Option<f64>,
    density: Density,
    helpers: Vec<NodeId>,
    /// The axis and place of each cut, by the node that comes first after it.
    cuts: HashMap<NodeId, (usize, f64)>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Feedback {
    views: Vec<History>,
}

impl Feedback {
    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>]) {
        let mut timings = vec![Vec::new(); wall.views.len()];
        for (task, measured) in plan.tasks.iter().zip(measured) {
            // Sending overlaps drawing, so the longer of them counts.
            timings[task.view].extend(measured.map(|m| (task.rect, (m.draw_ms + m.send_ms).max(m.transfer_ms))));
        }
        self.views.resize_with(wall.views.len(), History::default);
        for ((history, view), timings) in self.views.iter_mut().zip(&wall.views).zip(timings) {
            if !timings.is_empty() {
                // The mean time of the n sources, times the root of n.
                let ms = timings.iter().map(|timing| timing.1).sum::<f64>().max(1e-6) / (timings.len() as f64).sqrt();
                history.redraw_ms = Some(damp(history.redraw_ms, ms));
                history.density.observe(view.size, timings.into_iter());
            }
        }
    }

    pub fn plan(&mut self, wall: &Wall, strategy: &Strategy) -> Vec<Task> {
        self.views.resize_with(wall.views.len(), History::default);
        let mut tasks = Vec::new();
        let shares = self.shares(wall, strategy);
        for (view, shares) in ViewId::all(shares.len()).zip(&shares).filter(|(_, shares)| !shares.is_empty()) {
            let history = &mut self.views[view];
            let size = wall.views[view].size;
            history.helpers = shares[1..].iter().map(|share| share.0).collect();
            history.cuts.retain(|node, _| history.helpers.contains(node));
            history
                .cut(size, PixelRect::whole(size), shares, &mut |rect, node| tasks.push(wall.task(view, rect, node)));
        }
        tasks
    }

    /// Algorithm 1. For each shown view, its nodes and how much of each it may use, the owner first.
    fn shares(&self, wall: &Wall, strategy: &Strategy) -> Vec<Vec<(NodeId, f64)>> {
        let redraw_ms = |view: ViewId| self.views[view].redraw_ms.unwrap_or(1.0);
        let per_node_ms = wall.shown().map(|(view, _)| redraw_ms(view)).sum::<f64>() / wall.living().count() as f64;
        let mut needs: Vec<f64> = ViewId::all(wall.views.len()).map(|view| redraw_ms(view) / per_node_ms).collect();
        let mut own_need = vec![0.0; wall.nodes.len()];
        wall.shown().for_each(|(index, view)| own_need[view.owner] += needs[index]);
        let mut free: Vec<f64> = own_need.iter().map(|need| (1.0 - need).max(0.0)).collect();
        let mut shares = vec![Vec::new(); wall.views.len()];
        for (index, view) in wall.shown() {
            let own_share = needs[index] / own_need[view.owner].max(1.0);
            needs[index] -= own_share;
            shares[index].push((view.owner, own_share));
        }

        let mut neediest: Vec<ViewId> = wall.shown().map(|(view, _)| view).collect();
        neediest.sort_by(|&a, &b| needs[b].total_cmp(&needs[a]));
        let mut freest: Vec<NodeId> = wall.living().collect();
        freest.sort_by(|&a, &b| free[b].total_cmp(&free[a]));
        let last_frames =
            neediest.iter().flat_map(|&view| self.views[view].helpers.iter().map(move |&node| (view, node)));
        let any_other = neediest.iter().flat_map(|&view| freest.iter().map(move |&node| (view, node)));
        let mut helpers = Helpers::new(wall, strategy);
        let mut served = vec![Vec::new(); wall.nodes.len()];
        for (view, node) in last_frames.chain(any_other) {
            let share = needs[view].min(free[node]);
            let display = wall.views[view].display;
            let is_new = !served[node].contains(&display);
            let has_room = !is_new || served[node].len() < if own_need[node] > 0.0 { 1 } else { 2 };
            if share >= LEAST_SHARE && has_room && helpers.allows(view, node) {
                served[node].extend(is_new.then_some(display));
                helpers.add(view, node);
                shares[view].push((node, share));
                (needs[view], free[node]) = (needs[view] - share, free[node] - share);
            }
        }
        shares
    }
}

impl History {
    /// Halves the shares, and cuts the longer side of `rect` so that each half gets its part of the work.
    fn cut(
        &mut self,
        size: UVec2,
        rect: PixelRect,
        shares: &[(NodeId, f64)],
        emit: &mut impl FnMut(PixelRect, NodeId),
    ) {
        if shares.len() == 1 || rect.area() == 1 {
            return emit(rect, shares[0].0);
        }
        let (first, second) = shares.split_at(shares.len() / 2);
        let sum = |shares: &[(NodeId, f64)]| shares.iter().map(|share| share.1).sum::<f64>();
        // A cut keeps its axis until the other side is much the longer, or regions near a square would flicker.
        let last = self.cuts.get(&second[0].0).copied();
        let last = last.filter(|&(axis, _)| rect.size()[axis] > 1 && 2 * rect.size()[axis] > rect.size()[1 - axis]);
        let axis = last.map_or(usize::from(rect.height > rect.width), |last| last.0);
        let place = damp(last.map(|last| last.1), self.density.cut(size, rect, axis, sum(first) / sum(shares)));
        self.cuts.insert(second[0].0, (axis, place));
        let at = ((place * f64::from(size[axis])).round() as u32).clamp(rect.min()[axis] + 1, rect.end()[axis] - 1);
        let [before, after] = rect.split(axis, at);
        self.cut(size, before, first, emit);
        self.cut(size, after, second, emit);
    }
}

fn damp(last: Option<f64>, new: f64) -> f64 {
    last.map_or(new, |last| DAMPING * last + (1.0 - DAMPING) * new)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::wall;

    /// After a frame in which each view had these sources, side by side, with their times to draw and to send.
    fn after(wall: &Wall, views: &[&[[f64; 2]]]) -> Feedback {
        let mut feedback = Feedback::default();
        let mut plan = Plan::default();
        let mut measured = Vec::new();
        for (view, sources) in views.iter().enumerate() {
            let size = wall.views[view].size;
            let count = sources.len() as u32;
            for (index, &[draw_ms, transfer_ms]) in (0..).zip(*sources) {
                plan.tasks.push(wall.task(
                    ViewId(view),
                    [index * size.x / count, 0, size.x / count, size.y].into(),
                    NodeId(view),
                ));
                measured.push(Some(Measured { draw_ms, transfer_ms, ..Measured::default() }));
            }
        }
        feedback.observe(wall, &plan, &measured);
        feedback
    }

    #[test]
    fn a_source_takes_the_longer_of_drawing_and_sending() {
        let feedback = after(&wall(2, 2), &[&[[8.0, 3.0]], &[[2.0, 5.0]]]);
        assert_eq!([0, 1].map(|view| feedback.views[view].redraw_ms), [Some(8.0), Some(5.0)]);
    }

    #[test]
    fn shares_follow_the_mean_time_times_the_root_of_the_sources() {
        // 6 ms times the root of 4, against 4 ms: one and a half GPUs, against a half.
        let wall = wall(2, 2);
        let feedback = after(&wall, &[&[3.0, 9.0, 5.0, 7.0].map(|ms| [ms, 0.0]), &[[4.0, 0.0]]]);
        assert_eq!(
            feedback.shares(&wall, &Strategy::default()),
            [vec![(NodeId(0), 1.0), (NodeId(1), 0.5)], vec![(NodeId(1), 0.5)]]
        );
    }

    #[test]
    fn the_last_frame_s_helper_comes_before_a_freer_node() {
        let wall = wall(3, 3);
        let mut feedback = after(&wall, &[&[[15.0, 0.0]], &[[6.0, 0.0]], &[[3.0, 0.0]]]);
        let shares = |feedback: &Feedback| feedback.shares(&wall, &Strategy::default()).swap_remove(0);
        assert_eq!(shares(&feedback), [(NodeId(0), 1.0), (NodeId(2), 0.625), (NodeId(1), 0.25)]);
        feedback.views[0].helpers = vec![NodeId(1)];
        assert_eq!(shares(&feedback), [(NodeId(0), 1.0), (NodeId(1), 0.25), (NodeId(2), 0.625)]);
    }
}
