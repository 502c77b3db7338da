//! A site's loudspeakers.

use serde::{Deserialize, Serialize};

/// Where the sound of films is played.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sound {
    /// The host whose sound card plays it, which has a node. `None` is the coordinator's machine.
    pub host: Option<String>,
    /// ALSA's name for the card. `None` is that machine's default.
    pub device: Option<String>,
    /// How many of the card's channels have loudspeakers. With `None`, a film gets as many as it has, if the card can.
    pub channels: Option<u32>,
    /// The seconds by which sound is held back, to match projectors that are slow. It may be negative.
    pub delay: f64,
}

impl Sound {
    /// The most channels that are played.
    pub const MAX_CHANNELS: u32 = 64;
}
