//! What a node did in one frame. It comes with the node's "ready", and feeds the planner and the stats.

use cyclorama_plan::{Measured, TaskId};
use serde::{Deserialize, Serialize};

use crate::delivery::LoadReport;

/// What a node spends time on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Estimating views for the planner.
    Estimate,
    /// Culling, recording and drawing.
    Draw,
    /// Reading a piece back and packing it.
    Readback,
    /// Receiving a piece. It overlaps the other phases.
    Transfer,
    /// Compositing and unpacking pieces, and making displays' pictures.
    Compose,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub phase: Phase,
    pub start_ms: f64,
    pub ms: f64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub state_hash: String,
    pub triangles: u64,
    /// How long readback kept the GPU from drawing.
    pub stall_ms: f64,
    /// The longest time from the end of drawing a piece until its first pixels could be sent.
    pub latency_ms: f64,
    /// For how long the processor and the GPU can both work on drawing. The spans count that time once.
    pub overlap_ms: f64,
    pub resident_bytes: u64,
    pub loading: Box<LoadReport>,
    /// When that was made.
    pub loading_ms: f64,
    pub bytes_sent: u64,
    /// What its tasks took to draw and to read back.
    pub drawn: Vec<(TaskId, Measured)>,
    /// What other nodes' finished pixels took to arrive and to upload, by the first task of their tile.
    pub received: Vec<(TaskId, Measured)>,
    pub spans: Vec<Span>,
    /// When all of its work was done.
    pub drawn_ms: f64,
    /// When "ready" was sent, which on a node with windows also waits until the frame before is on the screen.
    pub ready_ms: f64,
}

impl Report {
    /// Corrects its times for its host's clock.
    pub fn shift(&mut self, by_ms: f64) {
        self.loading_ms += by_ms;
        self.drawn_ms += by_ms;
        self.ready_ms += by_ms;
        for span in &mut self.spans {
            span.start_ms += by_ms;
        }
    }

    pub fn total_ms(&self, phase: Phase) -> f64 {
        self.spans.iter().filter(|span| span.phase == phase).fold(0.0, |sum, span| sum + span.ms)
    }

    /// How long the node worked on the frame.
    pub fn busy_ms(&self) -> f64 {
        self.spans.iter().filter(|span| span.phase != Phase::Transfer).fold(0.0, |sum, span| sum + span.ms)
    }
}
