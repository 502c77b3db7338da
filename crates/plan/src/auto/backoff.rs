//! Skips the round of estimates while estimates lead to no help, and frames are short or make the refresh.

use super::choice::LEAST_GAIN_MS;

/// Beside a frame this long, estimates cost too little to be worth skipping.
const ALWAYS_ESTIMATE_MS: f64 = 25.0;
/// Estimates are skipped once they have led to no help in more frames in a row than this.
const TOLERATED_FRAMES: u32 = 4;
/// They are skipped for up to this many frames at a time.
const MAX_SKIPPED_FRAMES: u32 = 32;
/// They are wanted again as soon as the slowest node takes this many times as long as it did itself before.
const GROWTH: f64 = 1.5;
/// They are also wanted for this many frames when a node begins to miss the refresh, for as long as it does.
const ALERT_FRAMES: u32 = 12;

#[derive(Default)]
pub(super) struct Backoff {
    /// Frames in a row whose estimates led to no help.
    frames_in_vain: u32,
    frames_to_skip: u32,
    /// Each node's time for drawing when the skipping began.
    earlier_draw_ms: Vec<f64>,
    /// Whether every node made the refresh in the last frame.
    made_refresh: bool,
    /// The frames that are still to be estimated because a node has begun to miss the refresh.
    frames_on_alert: u32,
}

impl Backoff {
    pub fn wants_estimates(&self) -> bool {
        self.frames_to_skip == 0
    }

    pub fn stop_skipping(&mut self) {
        self.frames_to_skip = 0;
    }

    /// Notes whether a frame's estimates led to no help.
    pub fn record_estimates(&mut self, were_in_vain: bool) {
        self.frames_in_vain = if were_in_vain { self.frames_in_vain.saturating_add(1) } else { 0 };
    }

    /// Takes in each node's time for drawing a frame, and whether each was in time for a refresh.
    pub fn observe(&mut self, draw_ms: Vec<f64>, makes_refresh: bool) {
        let begins_to_miss = self.made_refresh && !makes_refresh;
        self.made_refresh = makes_refresh;
        // The model believes that a node has become slower only after several frames.
        self.frames_on_alert = if begins_to_miss { ALERT_FRAMES } else { self.frames_on_alert.saturating_sub(1) };

        let slowest = draw_ms.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((slowest_node, slowest_ms)) = slowest else { return };
        if !makes_refresh && (slowest_ms > ALWAYS_ESTIMATE_MS || self.frames_on_alert > 0) {
            self.frames_to_skip = 0;
        } else if self.frames_to_skip > 0 {
            let earlier_ms = self.earlier_draw_ms.get(slowest_node).copied().unwrap_or(0.0);
            let has_grown = slowest_ms >= GROWTH * earlier_ms + LEAST_GAIN_MS;
            self.frames_to_skip = if has_grown { 0 } else { self.frames_to_skip - 1 };
        } else if self.frames_in_vain > TOLERATED_FRAMES {
            self.frames_to_skip = self.frames_in_vain.min(MAX_SKIPPED_FRAMES);
            self.earlier_draw_ms = draw_ms;
        }
    }
}
