//! Which GPUs have had enough work to run at their full clocks. An idle GPU lowers them, and raises them again only
//! after it has been kept busy for a while.

use crate::NodeId;

/// A GPU that has been busy for this long is taken to have its full clocks.
const WARM_UP_MS: f64 = 250.0;
/// A node is kept busy when it draws for at least this part of the busiest node's time.
const BUSY: f64 = 0.5;
/// A node that is not kept busy loses its warmth at this part of the rate at which it gains it.
const COOLING: f64 = 0.5;

pub(super) struct Warmth {
    /// How long each node has lately been kept busy.
    warm_ms: Vec<f64>,
    /// The warmth at which a node can be compared with the others. It is less while all are warming up.
    enough_ms: f64,
    /// Whether each node was kept busy in the last frame.
    is_busy: Vec<bool>,
}

impl Warmth {
    pub fn new(nodes: usize) -> Self {
        Self { warm_ms: vec![0.0; nodes], enough_ms: 0.0, is_busy: vec![false; nodes] }
    }

    /// Whether a node's clocks may be lower than the others'.
    pub fn is_cold(&self, node: NodeId) -> bool {
        self.warm_ms[node] < self.enough_ms
    }

    pub fn is_busy(&self, node: NodeId) -> bool {
        self.is_busy[node]
    }

    /// Takes in each node's time for drawing a frame.
    pub fn observe(&mut self, draw_ms: &[f64]) {
        let most_ms = draw_ms.iter().copied().fold(0.0, f64::max);
        for (node, &ms) in draw_ms.iter().enumerate() {
            self.is_busy[node] = ms >= BUSY * most_ms;
            let change_ms = if self.is_busy[node] { most_ms } else { -COOLING * most_ms };
            self.warm_ms[node] = (self.warm_ms[node] + change_ms).clamp(0.0, 2.0 * WARM_UP_MS);
        }
        self.enough_ms = self.warm_ms.iter().copied().fold(0.0, f64::max).min(WARM_UP_MS);
    }
}
