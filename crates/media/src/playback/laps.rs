//! A film's frames and times, counted on from loop to loop.

use crate::Index;

/// More than the rounding errors of a day's seconds.
const TOLERANCE_SECONDS: f64 = 1e-7;

#[derive(Clone, Copy)]
pub(super) struct Laps<'a> {
    pub index: &'a Index,
    /// The time at which the film stops, unless it loops.
    pub end: Option<f64>,
}

impl Laps<'_> {
    /// The film's own number for a frame.
    pub fn own(self, frame: u64) -> u64 {
        frame % self.index.frames()
    }

    /// How many loops have ended by that time.
    pub fn lap_at(self, seconds: f64) -> u64 {
        let lap = ((seconds + TOLERANCE_SECONDS) / self.index.seconds()) as u64;
        self.end.map_or(lap, |end| lap.min(((end / self.index.seconds()).round() as u64).saturating_sub(1)))
    }

    pub fn frame_at(self, seconds: f64) -> u64 {
        let lap = self.lap_at(seconds);
        lap * self.index.frames() + self.index.frame_at(seconds - lap as f64 * self.index.seconds())
    }

    pub fn seconds_of(self, frame: u64) -> f64 {
        (frame / self.index.frames()) as f64 * self.index.seconds() + self.index.seconds_of(self.own(frame))
    }

    /// Whether the film gets as far as that frame.
    pub fn has(self, frame: u64) -> bool {
        self.end.is_none_or(|end| frame <= self.frame_at(end))
    }

    /// The first keyframe from this frame on.
    pub fn keyframe_from(self, frame: u64) -> u64 {
        frame - self.own(frame) + self.index.keyframe_from(self.own(frame))
    }
}
