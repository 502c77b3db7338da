//! The time that drivers give to the state machines.

use std::time::{Duration, Instant, SystemTime};

/// The time since the show began.
pub(crate) type Time = Duration;

/// A monotonic clock. Processes agree on it as well as their system clocks did when they made it.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    origin: Instant,
    time_at_origin: Time,
}

impl Clock {
    pub fn new(show_began: SystemTime) -> Self {
        Self { origin: Instant::now(), time_at_origin: show_began.elapsed().unwrap_or_default() }
    }

    pub fn at(&self, instant: Instant) -> Time {
        self.time_at_origin + (instant - self.origin)
    }

    pub fn now(&self) -> Time {
        self.at(Instant::now())
    }
}

pub(crate) fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

pub(crate) fn from_ms(ms: f64) -> Duration {
    Duration::try_from_secs_f64(ms / 1e3).unwrap_or_default()
}
