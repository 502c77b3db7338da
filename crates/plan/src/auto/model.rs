//! What `auto` believes that work and pieces cost, and how it learns that from timings.

use super::pace::Paces;
use crate::{Factors, Fit, Link, Measured, Network, NodeId, Plan, Task, Wall, timeline};

/// What a piece costs each end however small it is: a submission and a message.
pub(super) const PIECE_MS: f64 = 0.15;
/// How firmly the calibrated factors are held, in tasks.
const STIFFNESS: f64 = 0.3;
/// The weight that a frame's timings keep in the next: they last for about a hundred frames.
const MEMORY: f64 = 0.99;

/// A ratio of two sums that fade, so that large samples count for more than small ones.
#[derive(Debug, Clone, Copy)]
struct Rate(f64, f64);

impl Rate {
    /// The first value counts as much as a small piece.
    fn new(value: f64) -> Self {
        Self(value * 1e4, 1e4)
    }

    fn get(self) -> f64 {
        self.0 / self.1
    }

    /// A sample far above the rate is cut down to size: the process was probably not running.
    fn add(&mut self, amount: f64, per: f64) {
        if per >= 1e3 {
            *self = Self(0.9 * self.0 + amount.max(0.0).min(3.0 * self.get() * per).max(1e-9), 0.9 * self.1 + per);
        }
    }
}

pub(super) struct Model {
    fit: Fit,
    factors: Factors,
    paces: Paces,
    /// How long each node takes to make its displays' pictures, which no helper can do for it.
    composing_ms: Vec<f64>,
    network: Network,
    send_ms_per_px: Rate,
    receive_ms_per_px: Rate,
    bytes_per_covered_px: Rate,
    compress_ms_per_byte: Rate,
    compressed_part: Rate,
}

impl Model {
    pub fn new(factors: Factors, slowness: Vec<f64>, network: Network) -> Self {
        Self {
            fit: Fit::new(factors, STIFFNESS),
            factors,
            composing_ms: vec![0.0; slowness.len()],
            paces: Paces::new(slowness),
            network,
            send_ms_per_px: Rate::new(2e-6),
            receive_ms_per_px: Rate::new(2e-6),
            bytes_per_covered_px: Rate::new(3.0),
            compress_ms_per_byte: Rate::new(3e-6),
            compressed_part: Rate::new(0.55),
        }
    }

    pub fn factors(&self) -> &Factors {
        &self.factors
    }

    /// A node's time for work that takes a millisecond by the factors.
    pub fn pace(&self, node: NodeId) -> f64 {
        self.paces.get(node)
    }

    pub fn composing_ms(&self, node: NodeId) -> f64 {
        self.composing_ms[node]
    }

    /// A sudden rise is believed only in steps: it is probably a shader being compiled.
    pub fn observe_composing(&mut self, node: NodeId, ms: f64) {
        let known = &mut self.composing_ms[node];
        *known = known.midpoint(ms.min(5.0 * *known + 10.0));
    }

    /// Until a frame has been timed, work cannot be weighed against transfers.
    pub fn has_learnt(&self) -> bool {
        self.paces.has_learnt()
    }

    pub fn link(&self, from: NodeId, to: NodeId) -> Link {
        self.network.link(from, to)
    }

    /// Whether compression saves more time on that link than it takes.
    pub fn compresses(&self, from: NodeId, to: NodeId) -> bool {
        (1.0 - self.compressed_part.get()) * self.link(from, to).ms_per_byte > self.compress_ms_per_byte.get()
    }

    /// The costs of a piece that grow with its size.
    pub fn piece(&self, from: NodeId, to: NodeId, px: f64, covered_px: f64) -> Measured {
        let mut bytes = covered_px * self.bytes_per_covered_px.get();
        let mut send_ms = px * self.send_ms_per_px.get();
        if self.compresses(from, to) {
            send_ms += bytes * self.compress_ms_per_byte.get();
            bytes *= self.compressed_part.get();
        }
        let transfer_ms = bytes * self.link(from, to).ms_per_byte;
        let receive_ms = px * self.receive_ms_per_px.get();
        Measured { send_ms, transfer_ms, receive_ms, bytes: bytes as u64, ..Default::default() }
    }

    /// When the slowest node would be done with tasks that have their terms.
    pub fn slowest_ms(&self, wall: &Wall, tasks: &[Task]) -> f64 {
        let predict = |task: &Task| {
            let Some(terms) = &task.terms else { return Measured::default() };
            let piece = self.piece(task.node, task.destination, task.rect.area() as f64, terms.covered_px);
            let draw_ms = self.factors.cost(terms) * self.pace(task.node);
            Measured { draw_ms, send_ms: piece.send_ms + PIECE_MS, receive_ms: piece.receive_ms + PIECE_MS, ..piece }
        };
        let mut costs: Vec<Measured> = tasks.iter().map(predict).collect();
        // While an owner composes, its helpers draw the next frame. So that time counts for the owner alone.
        let mut busy_ms = self.composing_ms.clone();
        tasks.iter().zip(&costs).for_each(|(task, cost)| busy_ms[task.node] += cost.draw_ms);
        wall.living()
            .map(|node| busy_ms[node])
            .fold(timeline::slowest_ms(wall, &self.network, tasks, &mut costs), f64::max)
    }

    /// Learns from a frame, and returns each node's time for drawing.
    pub fn observe(&mut self, wall: &Wall, plan: &Plan, measured: &[Option<Measured>]) -> Vec<f64> {
        let timed = || plan.tasks.iter().zip(measured).filter_map(|(task, measured)| Some((task, measured.as_ref()?)));
        let mut expected_ms = vec![0.0; wall.nodes.len()];
        let mut actual_ms = vec![0.0; wall.nodes.len()];
        self.network.fade();
        for (task, measured) in timed() {
            actual_ms[task.node] += measured.draw_ms;
            expected_ms[task.node] += task.terms.map_or(0.0, |terms| self.factors.cost(&terms));
            if task.travels() {
                self.network.observe(wall, task, measured);
                self.observe_piece(task, measured);
            }
        }
        let most_ms = expected_ms.iter().copied().fold(0.0, f64::max);
        if most_ms > 0.0 {
            self.paces.observe(&expected_ms, &actual_ms);
            self.fit.fade(MEMORY);
            for (task, measured) in timed() {
                if let (Some(terms), Some(pace)) = (&task.terms, self.paces.usual(task.node)) {
                    let expected = self.factors.cost(terms);
                    let ms = (measured.draw_ms / pace).clamp(expected / 2.0, expected * 2.0);
                    self.fit.add(terms, ms, expected + 0.1 * most_ms);
                }
            }
            self.factors = self.fit.solve(10);
        }
        actual_ms
    }

    fn observe_piece(&mut self, task: &Task, measured: &Measured) {
        let px = task.rect.area() as f64;
        let raw_bytes = measured.raw_bytes as f64;
        self.receive_ms_per_px.add(measured.receive_ms, px);
        self.bytes_per_covered_px.add(raw_bytes, task.terms.map_or(0.0, |terms| terms.covered_px));
        if task.compress {
            self.compress_ms_per_byte.add(measured.send_ms - px * self.send_ms_per_px.get(), raw_bytes);
            self.compressed_part.add(measured.bytes as f64, raw_bytes);
        } else {
            self.send_ms_per_px.add(measured.send_ms, px);
        }
    }
}
