//! The commands for films, which buttons, OSC and remote controls share.

use cyclorama::graph::Playback;
use serde::{Deserialize, Serialize};

/// What can be done to the films of the cue on the wall.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilmCommand {
    /// Goes to that many seconds after their start.
    Seek(f64),
    /// Goes that many seconds on, or back.
    Skip(f64),
    /// Plays them at this many times the speed that the cue gives them, until it ends.
    Speed(f64),
    /// Multiplies that speed, within its limits.
    SpeedUp(f64),
    /// Plays all sound, in later cues too, at this many times its own volume. The change takes `fade` seconds.
    Volume { level: f64, fade: f64 },
}

impl FilmCommand {
    /// The command with that name, as buttons and OSC messages give it.
    pub fn named(name: &str, value: f64) -> Option<Self> {
        match name {
            "seek" => Some(Self::Seek(value)),
            "skip" => Some(Self::Skip(value)),
            "speed" => Some(Self::Speed(value)),
            "volume" => Some(Self::Volume { level: value, fade: 0.0 }),
            _ => None,
        }
    }

    /// Says what is wrong with its numbers, if anything is.
    pub fn check(self) -> Result<Self, String> {
        let mut playback = Playback::default();
        match self {
            Self::Seek(number) | Self::Skip(number) | Self::SpeedUp(number) if !number.is_finite() => {
                return Err(format!("expected a number, not {number}"));
            }
            Self::Speed(speed) => playback.speed = speed,
            Self::Volume { level, fade } => {
                playback.volume = level;
                playback.volume_fade = fade;
            }
            Self::Seek(_) | Self::Skip(_) | Self::SpeedUp(_) => {}
        }
        playback.check().map(|()| self)
    }
}
