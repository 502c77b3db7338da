//! How an item's film plays.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The controls of a film. It starts in the frame that first shows its item, and a change takes effect where it then is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Playback {
    /// Whether it stands still.
    pub paused: bool,
    /// The seconds of the film that pass in one second. Its sound keeps its pitch, and is heard from 0.5 to 2.
    pub speed: f64,
    /// Whether its first frame follows its last, as at first. If not, the last stays.
    pub loops: bool,
    /// What its sound's samples are multiplied by.
    pub volume: f64,
    /// The seconds that a change of `volume` takes.
    pub volume_fade: f64,
}

impl Default for Playback {
    fn default() -> Self {
        Self { paused: false, speed: 1.0, loops: true, volume: 1.0, volume_fade: 0.0 }
    }
}

impl Playback {
    /// The speeds that a film may have.
    pub const SPEEDS: RangeInclusive<f64> = 0.0625..=16.0;
    /// The volumes that a film may have.
    pub const VOLUMES: RangeInclusive<f64> = 0.0..=4.0;
    /// The seconds that a change of volume may take.
    pub const VOLUME_FADES: RangeInclusive<f64> = 0.0..=3600.0;

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Says which value is out of its range, if one is.
    pub fn check(&self) -> Result<(), String> {
        let values = [
            ("speed", self.speed, Self::SPEEDS),
            ("volume", self.volume, Self::VOLUMES),
            ("volume's fade", self.volume_fade, Self::VOLUME_FADES),
        ];
        match values.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => {
                Err(format!("a film's {name} must be from {} to {}, not {value}", range.start(), range.end()))
            }
            None => Ok(()),
        }
    }
}
