//! The clock by which films run. It follows the sound card's, so that no sample is ever dropped or repeated for the picture's
//! sake. Without a card it is the show's own.

use serde::{Deserialize, Serialize};

/// The clock makes up for a small error in about this time, which hides the jitter of a card's readings.
const SETTLING_SECONDS: f64 = 1.0;
/// An error beyond this can be seen, and is made up for five times as fast.
const VISIBLE_ERROR_SECONDS: f64 = 0.02;
/// A card that is further off than this has stalled. Its sound then skips, so that the picture need not.
const MAX_ERROR_SECONDS: f64 = 0.25;

/// How far a sound card has played.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CardReading {
    /// A number that is new whenever a card is opened.
    pub card: u64,
    /// The seconds of sound that have been heard since then, by the card's own rate.
    pub seconds: f64,
}

/// The clock by which films run.
#[derive(Debug, Default)]
pub struct MediaClock {
    /// What is added to the show's time.
    correction: f64,
    /// The card that it follows, and what is added to that card's seconds.
    card: Option<(u64, f64)>,
    /// The show's time at the last reading.
    read_at: f64,
    latest: f64,
}

impl MediaClock {
    /// Takes in a reading that was made at that time of the show.
    pub fn observe(&mut self, reading: CardReading, at: f64) {
        let elapsed = (at - self.read_at).max(0.0);
        self.read_at = self.read_at.max(at);
        let offset = at + self.correction - reading.seconds;
        match self.card {
            Some((card, known)) if card == reading.card && (known - offset).abs() <= MAX_ERROR_SECONDS => {
                let error = known - offset;
                let haste = if error.abs() > VISIBLE_ERROR_SECONDS { 5.0 } else { 1.0 };
                self.correction += error * (haste * elapsed / SETTLING_SECONDS).min(1.0);
            }
            _ => self.card = Some((reading.card, offset)),
        }
    }

    /// The clock's time at a time of the show. It never goes back.
    pub fn advance(&mut self, show_seconds: f64) -> f64 {
        self.latest = self.latest.max(show_seconds + self.correction);
        self.latest
    }

    /// The card that it follows, and the clock's time when that card was opened.
    pub fn card(&self) -> Option<(u64, f64)> {
        self.card
    }
}
