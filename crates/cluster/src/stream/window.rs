//! How many bytes may be on their way from one sender: enough to keep its link busy, and too few to queue for long.
//!
//! As in BBR (Cardwell et al. 2016), the window is the highest recent rate of delivery times the shortest round trip.
//! An allowance for queueing is added to the round trip.

use std::time::{Duration, Instant};

/// A link of 1 Gbit/s carries this in a millisecond.
pub(super) const MIN_WINDOW_BYTES: u64 = 128 << 10;
/// Linux's default limits on a socket's buffers have room for this.
pub(crate) const MAX_WINDOW_BYTES: u64 = 4 << 20;
/// How long bytes may stand in a queue, where the barrier's messages stand too. This also covers a thread's waking.
const QUEUEING: Duration = Duration::from_micros(500);
/// What is left of the highest rate after a grant that took too long. One late thread then changes little.
const DECAY: f64 = 0.97;

#[derive(Default)]
pub(super) struct Window {
    bytes_per_s: f64,
    /// The shortest time from a grant to its last byte.
    round_trip: Option<Duration>,
    delivered_bytes: u64,
}

/// The state of a window when a grant was made.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    at: Instant,
    delivered_bytes: u64,
}

impl Window {
    pub fn bytes(&self) -> u64 {
        let bytes = self.bytes_per_s * self.horizon().as_secs_f64();
        (bytes as u64).clamp(MIN_WINDOW_BYTES, MAX_WINDOW_BYTES)
    }

    pub fn mark(&self, now: Instant) -> Mark {
        Mark { at: now, delivered_bytes: self.delivered_bytes }
    }

    pub fn on_delivery(&mut self, bytes: u64) {
        self.delivered_bytes += bytes;
    }

    /// Takes in that the last byte has come of the grant that was made at `mark`.
    pub fn on_grant_fulfilled(&mut self, mark: Mark, now: Instant) {
        let took = (now - mark.at).max(Duration::from_micros(1));
        self.round_trip = Some(self.round_trip.map_or(took, |shortest| shortest.min(took)));
        if took > self.horizon() {
            self.bytes_per_s *= DECAY;
        }
        let bytes_per_s = (self.delivered_bytes - mark.delivered_bytes) as f64 / took.as_secs_f64();
        self.bytes_per_s = self.bytes_per_s.max(bytes_per_s);
    }

    /// How long the bytes of a full window should take to come.
    fn horizon(&self) -> Duration {
        self.round_trip.unwrap_or_default() + QUEUEING
    }
}
