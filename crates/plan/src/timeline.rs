//! When each step of a frame happens, given what its tasks take. It serves the simulator and the `auto` balancer.

use serde::{Deserialize, Serialize};

use crate::{Measured, Network, Task, Wall};

/// What a node spends time on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Estimating views for the planner.
    Estimate,
    /// Culling, recording and drawing.
    Draw,
    /// Reading a piece back and packing it.
    Readback,
    /// Receiving a piece. It overlaps the other phases.
    Transfer,
    /// Unpacking pieces and putting displays together.
    Compose,
}

/// A phase, its start and its length.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Span(pub Phase, pub f64, pub f64);

/// The times of a frame that belong to no task.
#[derive(Debug, Clone, Default)]
pub struct Overheads {
    /// By node. Empty in a frame without estimates.
    pub estimate_ms: Vec<f64>,
    /// On the coordinator.
    pub plan_ms: f64,
    /// By node.
    pub compose_ms: Vec<f64>,
}

/// A model of a cluster at work. The pieces of one host share its network card.
#[derive(Debug, Clone)]
pub struct Timeline {
    /// When each node is free.
    nodes: Vec<f64>,
    /// When each host's network card is free, outwards and inwards.
    cards: Vec<[f64; 2]>,
    /// Of the frames that may be in flight together, oldest first.
    releases: Vec<f64>,
}

impl Timeline {
    /// An idle cluster at time 0.
    pub fn new(wall: &Wall, frames_in_flight: usize) -> Self {
        let nodes = wall.nodes.len();
        Self { nodes: vec![0.0; nodes], cards: vec![[0.0; 2]; nodes], releases: vec![0.0; frames_in_flight] }
    }

    /// Plays a frame, fills in each task's `transfer_ms` and reports each node's spans. Returns when the last node is
    /// ready, and when the release reaches the nodes.
    pub fn frame(
        &mut self,
        (wall, network): (&Wall, &Network),
        (tasks, costs): (&[Task], &mut [Measured]),
        overheads: &Overheads,
        mut report: impl FnMut(usize, Span),
    ) -> [f64; 2] {
        let (message_ms, begun) = (network.latency_ms(), self.releases[0]);
        let slowest_estimate = overheads.estimate_ms.iter().copied().reduce(f64::max);
        let planned = begun + slowest_estimate.map_or(0.0, |ms| ms + 2.0 * message_ms) + overheads.plan_ms;
        for (node, &ms) in overheads.estimate_ms.iter().enumerate().filter(|(_, ms)| **ms > 0.0) {
            report(node, Span(Phase::Estimate, begun, ms));
            self.nodes[node] += ms;
        }
        self.nodes.iter_mut().for_each(|free| *free = free.max(planned));
        self.draw(wall, network, tasks, costs, &mut report);
        for (node, &ms) in overheads.compose_ms.iter().enumerate().filter(|(_, ms)| **ms > 0.0) {
            report(node, Span(Phase::Compose, self.nodes[node], ms));
            self.nodes[node] += ms;
        }
        let ready = self.nodes.iter().copied().fold(0.0, f64::max);
        let released = ready + 2.0 * message_ms;
        self.releases.remove(0);
        self.releases.push(released);
        [ready, released]
    }

    /// When the slowest node of an idle cluster has all its pixels.
    pub(crate) fn slowest_ms(wall: &Wall, network: &Network, tasks: &[Task], costs: &mut [Measured]) -> f64 {
        let mut timeline = Self::new(wall, 1);
        timeline.draw(wall, network, tasks, costs, &mut |_, _| ());
        timeline.nodes.into_iter().fold(0.0, f64::max)
    }

    fn draw(
        &mut self,
        wall: &Wall,
        network: &Network,
        tasks: &[Task],
        costs: &mut [Measured],
        report: &mut impl FnMut(usize, Span),
    ) {
        let mut spend = |free: &mut f64, node: usize, phase: Phase, ms: f64| {
            report(node, Span(phase, *free, ms));
            *free += ms;
        };
        let mut pieces = Vec::new();
        for (index, (task, cost)) in tasks.iter().zip(costs.iter()).enumerate() {
            spend(&mut self.nodes[task.node], task.node, Phase::Draw, cost.draw_ms);
            if task.travels() {
                spend(&mut self.nodes[task.node], task.node, Phase::Readback, cost.send_ms);
                pieces.push((self.nodes[task.node], index));
            }
        }
        pieces.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (packed, index) in pieces {
            let (Task { node, owner, .. }, cost) = (tasks[index], &mut costs[index]);
            let (link, [from, to]) = (network.link(node, owner), [node, owner].map(|node| wall.nodes[node].host));
            let (offered, wire_ms) = (packed + link.latency_ms, cost.bytes as f64 * link.ms_per_byte);
            let mut at = offered;
            cost.transfer_ms = wire_ms;
            if from != to {
                // The request is sent one ahead, so its latency holds up this piece but not the card.
                let sent = (offered + link.latency_ms).max(self.cards[from][0]).max(self.cards[to][1]);
                let freed = sent + wire_ms * link.exclusive;
                (self.cards[from][0], self.cards[to][1]) = (freed, freed);
                (at, cost.transfer_ms) = (sent - link.latency_ms, wire_ms + 2.0 * link.latency_ms);
            }
            spend(&mut at, owner, Phase::Transfer, cost.transfer_ms);
            self.nodes[owner] = self.nodes[owner].max(at);
            spend(&mut self.nodes[owner], owner, Phase::Compose, cost.receive_ms);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Link;
    use crate::tests::wall;

    #[test]
    fn senders_share_their_receivers_bandwidth_and_the_transport_has_a_ceiling() {
        let wall = wall(3, 1);
        let tasks = [1, 2].map(|node| wall.task(0, [0, 0, 1, 1].into(), node));
        let finish = |gbit| {
            let mut costs = [Measured { draw_ms: 5.0, bytes: 1_000_000, ..Default::default() }; 2];
            Timeline::slowest_ms(&wall, &Network::new(&wall, Link::network(gbit)), &tasks, &mut costs)
        };
        // Offer, request and the last byte take 0.33 ms each.
        assert!((finish(1.0) - (5.0 + 2.0 * 10.0 + 0.99)).abs() < 1e-9, "{}", finish(1.0));
        assert!((finish(100.0) - (5.0 + 1.5 * 3.5 + 0.99)).abs() < 1e-9, "{}", finish(100.0));
    }
}
