//! How long frames usually take, which says when a node has hung and how frames that are drawn in turn are spaced.

use std::collections::VecDeque;
use std::time::Duration;

use crate::clock::from_ms;

/// The usual time is taken from this many frames.
const MEMORY: usize = 32;
/// After a change that makes nodes load something, this many frames may take long.
const LOADING_FRAMES: u64 = 4;
/// A node has not hung unless one thing takes it this many times as long as its frames usually do.
const STALL_IN_FRAMES: f64 = 4.0;
/// Frames that are drawn in turn are spaced so that a round gains this part of a frame's time. That lets a late one be
/// made up for. Where none is late, one frame of the round gives it all back.
const SLACK_IN_FRAMES: f64 = 0.1;

/// What a frame took.
struct Timing {
    frame_ms: f64,
    /// How long each node worked on it.
    busy_ms: Vec<f64>,
}

#[derive(Default)]
pub(super) struct FrameTimes {
    /// The latest frames, oldest first.
    frames: VecDeque<Timing>,
    /// The first frame in which no node should have to load anything.
    flowing_from: u64,
}

impl FrameTimes {
    pub fn observe(&mut self, frame_ms: f64, busy_ms: Vec<f64>) {
        if self.frames.len() >= MEMORY.max(busy_ms.len()) {
            self.frames.pop_front();
        }
        self.frames.push_back(Timing { frame_ms, busy_ms });
    }

    /// Notes that nodes may have to load data or compile shaders in this frame and the next few.
    pub fn expect_loading(&mut self, frame: u64) {
        self.flowing_from = self.flowing_from.max(frame + LOADING_FRAMES);
    }

    /// How long one thing in this frame may take a node, or `None` if frames are not flowing yet.
    pub fn stall_timeout(&self, frame: u64, least: Duration) -> Option<Duration> {
        let mut slowest_ms: Vec<f64> =
            self.frames.iter().map(|frame| frame.busy_ms.iter().copied().fold(frame.frame_ms, f64::max)).collect();
        slowest_ms.sort_by(|a, b| b.total_cmp(a));
        // The very slowest frame has probably loaded something.
        let usual_ms = slowest_ms.get(1).filter(|_| frame >= self.flowing_from)?;
        Some(least.max(from_ms(usual_ms * STALL_IN_FRAMES)))
    }

    /// The time between the releases of frames that `node_count` nodes draw in turn: an even share of the busiest
    /// node's work in the last round.
    pub fn spacing(&self, frame: u64, node_count: usize) -> Duration {
        let first_of_round = self.frames.len().saturating_sub(node_count);
        let round = || self.frames.range(first_of_round..).map(|frame| &frame.busy_ms);
        let round_ms = |node: usize| round().filter_map(|nodes| nodes.get(node)).sum::<f64>();
        let slot_count = round().map(Vec::len).max().unwrap_or(0);
        // Frames that loaded something would hold the next ones back for no reason.
        if node_count < 2 || frame < self.flowing_from + node_count as u64 {
            return Duration::ZERO;
        }
        let even_ms = (0..slot_count).map(round_ms).fold(0.0, f64::max) / node_count as f64;
        from_ms(even_ms * (1.0 - SLACK_IN_FRAMES / node_count as f64))
    }
}
