//! What the coordinator decides about a film: which frame is shown, and which the hosts are to decode next. Nothing here
//! owns a clock, a file or a process.
//!
//! Times and frames are counted on from loop to loop, so they only go back in a seek. A [`Playhead`] has the film's own numbers.

mod clock;
mod laps;
#[cfg(test)]
mod tests;
mod transport;

use serde::{Deserialize, Serialize};

pub use self::clock::{CardReading, MediaClock};
pub use self::transport::{Holder, Notice, Tick, Transport};

/// What nodes are told of a film or a live source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Playhead {
    /// The frame that is drawn.
    pub shown: u64,
    /// The frames that may be shown next, the most urgent first.
    pub ahead: Vec<u64>,
    /// Whether a node that cannot get the frame must fail, because the pictures are being kept. If not, it leaves the film out.
    pub is_essential: bool,
}

/// How a film's time follows from that of the [`MediaClock`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The film's time, at which it stands until the clock reaches `from`.
    pub seconds: f64,
    /// The clock's time from which it runs.
    pub from: f64,
    /// The film's seconds in one of the clock's. At 0 it does not run.
    pub speed: f64,
    /// The film's time at which it stops, unless it loops.
    pub end: Option<f64>,
}

impl Timeline {
    /// The film's time when the clock has that time.
    pub fn at(&self, clock: f64) -> f64 {
        (self.seconds + (clock - self.from).max(0.0) * self.speed).min(self.end.unwrap_or(f64::INFINITY))
    }
}
