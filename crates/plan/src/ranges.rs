//! Moving the cuts between data ranges, after Erol et al. 2011: past timings give the density of work along the data,
//! which is then cut into equal amounts.
//!
//! A cut that moves makes nodes load data. So cuts rest until moving pays, and the frame that loads is not learnt from.

use crate::ids::NodeId;
use crate::plan::{Interval, Task};

/// No node gets more than this times an even share: data is split because it does not fit one node. The bricks
/// that a cut runs through come on top, and with them one of four nodes is to hold under two fifths of a volume.
const LARGEST_SHARE: f64 = 1.2;
/// Nor less than this, so that its timing still says something of the data.
const SMALLEST_SHARE: f64 = 0.1;
/// Cuts move when the slowest node would gain this part of its time.
const WORTHWHILE: f64 = 0.03;
/// The part of the way that they go, since work is not even within a range.
const DAMPING: f64 = 0.8;
/// Timings are averaged over about this many frames.
const MEMORY: u32 = 4;
/// While the scene stands still, the first moves of the cuts wait for this many frames each, and later ones for the last
/// number. By then a move would mostly follow noise.
const PAUSES_WHILE_STILL: [u32; 6] = [2, 2, 4, 12, 36, 300];

#[derive(Default)]
pub(crate) struct RangeBalancer {
    nodes: Vec<NodeId>,
    cuts: Vec<f64>,
    /// How long each range takes with the present cuts.
    busy_ms: Vec<f64>,
    /// How many frames were drawn with them.
    frames: u32,
    /// How often the cuts have moved since the scene last changed.
    moves_while_still: usize,
}

impl RangeBalancer {
    /// The cuts for the `living` nodes. They start even whenever those change.
    pub fn cuts(&mut self, living: &[NodeId]) -> Vec<f64> {
        if self.nodes != living {
            let count = living.len();
            let cuts = (0..=count).map(|index| index as f64 / count as f64).collect();
            *self = Self { nodes: living.to_vec(), cuts, busy_ms: vec![0.0; count], ..Self::default() };
        }
        self.cuts.clone()
    }

    /// Takes in a frame by the tasks of one of its tiles. `busy_ms` is by node, and `is_still` says that the frame
    /// shows what the one before did.
    pub fn observe(&mut self, tasks: &[Task], busy_ms: &[Option<f64>], is_still: bool) {
        if !is_still {
            self.moves_while_still = 0;
        }
        let times: Option<Vec<f64>> = tasks.iter().map(|task| busy_ms[task.node]).collect();
        let ranges = self.cuts.windows(2).map(|ends| Interval(ends[0], ends[1]));
        let has_these_cuts =
            tasks.iter().map(|task| (task.node, task.range)).eq(self.nodes.iter().copied().zip(ranges));
        let Some(times) = times.filter(|_| has_these_cuts) else { return };
        self.frames += 1;
        if self.frames == 1 {
            return;
        }
        let pause = PAUSES_WHILE_STILL[self.moves_while_still.min(PAUSES_WHILE_STILL.len() - 1)];
        let samples = (self.frames - 1).min(MEMORY.max(pause));
        let weight = 1.0 / f64::from(samples);
        self.busy_ms.iter_mut().zip(times).for_each(|(mean, ms)| *mean += (ms.max(1e-6) - *mean) * weight);
        if self.frames < pause {
            return;
        }

        let cuts = self.even_cuts();
        let slowest_ms = self.busy_ms.iter().copied().fold(0.0, f64::max);
        let promised_ms = cuts.windows(2).map(|range| self.work(range[1]) - self.work(range[0])).fold(0.0, f64::max);
        // The fewer the frames, the more of a difference may be noise.
        if promised_ms < slowest_ms * (1.0 - WORTHWHILE * (weight * f64::from(MEMORY)).sqrt().max(1.0)) {
            self.cuts.iter_mut().zip(cuts).for_each(|(cut, even)| *cut += (even - *cut) * DAMPING);
            self.frames = 0;
            self.moves_while_still += 1;
        }
    }

    /// The time that the data up to `at` takes.
    fn work(&self, at: f64) -> f64 {
        let part = |range: &[f64]| ((at - range[0]) / (range[1] - range[0])).clamp(0.0, 1.0);
        self.cuts.windows(2).zip(&self.busy_ms).map(|(range, ms)| ms * part(range)).sum()
    }

    /// The inverse of [`Self::work`].
    fn reach(&self, mut ms: f64) -> f64 {
        for (range, &range_ms) in self.cuts.windows(2).zip(&self.busy_ms) {
            if ms < range_ms {
                return range[0] + (range[1] - range[0]) * ms / range_ms;
            }
            ms -= range_ms;
        }
        1.0
    }

    /// The cuts that give the slowest node the least time, within the limits on shares.
    fn even_cuts(&self) -> Vec<f64> {
        let count = self.nodes.len();
        let [least, most] = [SMALLEST_SHARE, LARGEST_SHARE].map(|share| share / count as f64);
        let deal = |each_ms: f64| {
            let mut cuts = vec![0.0];
            for left in (0..count).rev() {
                let start = cuts[cuts.len() - 1];
                let end = self.reach(self.work(start) + each_ms).clamp(start + least, start + most);
                cuts.push(end.min(1.0 - least * left as f64));
            }
            cuts
        };
        let mut too_little = 0.0;
        let mut enough = self.work(1.0);
        for _ in 0..16 {
            let middle = f64::midpoint(too_little, enough);
            *(if deal(middle)[count] < 1.0 { &mut too_little } else { &mut enough }) = middle;
        }
        deal(enough)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_even_out_the_work_within_the_limit_and_then_rest() {
        // The work up to each point of the data, and the slowest node's share of it in the end.
        type Work = fn(f64) -> f64;
        let cases: [(Work, f64); 2] = [(|at| at + 0.2 * at * at, 0.265), (|at| at.min(0.25), 0.7)];
        for (work, slowest) in cases {
            let mut balancer = RangeBalancer::default();
            let nodes = [0, 1, 3, 4].map(NodeId);
            let mut history = Vec::new();
            for _ in 0..60 {
                let cuts = balancer.cuts(&nodes);
                let mut busy_ms: Vec<_> = cuts.windows(2).map(|range| Some(work(range[1]) - work(range[0]))).collect();
                assert!(cuts.windows(2).all(|range| (0.02..0.301).contains(&(range[1] - range[0]))), "{cuts:?}");
                assert_eq!([cuts[0], cuts[4]], [0.0, 1.0]);
                busy_ms.insert(2, None);
                let whole = crate::tests::wall(1, 1).unbalanced()[0];
                let tasks =
                    [0, 1, 2, 3].map(|at| Task { node: nodes[at], range: Interval(cuts[at], cuts[at + 1]), ..whole });
                balancer.observe(&tasks, &busy_ms, true);
                history.push((cuts, busy_ms.into_iter().flatten().fold(0.0, f64::max) / work(1.0)));
            }
            assert!(history[0].1 > slowest && history[59].1 < slowest, "{:?} {:?}", history[0], history[59]);
            assert_eq!(history[40], history[59]);
            assert_eq!(balancer.cuts(&[NodeId(0), NodeId(3)]), [0.0, 0.5, 1.0]);
        }
    }

    #[test]
    fn noise_moves_the_cuts_of_a_still_scene_five_times_at_most_and_movement_is_answered_at_once() {
        let mut balancer = RangeBalancer::default();
        let nodes = [0, 1].map(NodeId);
        let mut history = Vec::new();
        for frame in 0..302 {
            let cuts = balancer.cuts(&nodes);
            let whole = crate::tests::wall(1, 1).unbalanced()[0];
            let tasks = [0, 1].map(|at| Task { node: nodes[at], range: Interval(cuts[at], cuts[at + 1]), ..whole });
            let noise = 1.0 + 0.3 * (f64::from(frame) / 3.0).sin();
            let density = if frame < 300 { noise } else { 10.0 };
            balancer.observe(&tasks, &[Some(cuts[1] * density), Some(1.0 - cuts[1])], frame != 300);
            history.push(cuts[1]);
        }
        let moves = history[..301].windows(2).filter(|pair| pair[0] != pair[1]).count();
        assert!((1..=5).contains(&moves), "{moves}");
        assert!(history[301] < history[300]);
    }
}
