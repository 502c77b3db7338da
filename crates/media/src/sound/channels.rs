//! Which of a card's channels each of a film's goes to.

use crate::SoundTrack;

/// The card's channel for each one of FFmpeg's, in 5.1 and in 7.1. ALSA has the rear pair before the centre and the bass.
const ALSA_ORDER: [usize; 8] = [0, 1, 4, 5, 2, 3, 6, 7];

/// How a film's sound gets to a card's loudspeakers.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Routing {
    /// FFmpeg's name for the layout into which it mixes the sound. Without one, the channels come as they are.
    pub layout: Option<&'static str>,
    /// For each channel that FFmpeg gives, the card's, unless that has too few.
    pub targets: Vec<Option<usize>>,
}

/// How many channels a card should have for that sound.
pub(crate) fn wanted(track: &SoundTrack) -> u32 {
    match track.channels {
        0..=2 => 2,
        3..=6 if track.has_layout => 6,
        7..=8 if track.has_layout => 8,
        channels => channels,
    }
}

impl Routing {
    /// Sound whose file names its loudspeakers goes to those, and is mixed down if some are missing. Any other keeps its order.
    pub fn new(track: &SoundTrack, card_channels: u32) -> Self {
        let is_mixed = track.has_layout && (track.channels <= 8 || card_channels < track.channels);
        let (layout, count) = match card_channels.min(wanted(track)) {
            _ if !is_mixed => (None, track.channels),
            0..=1 => (Some("mono"), 1),
            2..=3 => (Some("stereo"), 2),
            4..=5 => (Some("quad"), 4),
            6..=7 => (Some("5.1"), 6),
            _ => (Some("7.1"), 8),
        };
        // A card with more channels than 7.1 has numbered outputs, and no order of its own.
        let has_alsa_order = layout.is_some() && count >= 6 && card_channels <= 8;
        let target = |channel: usize| if has_alsa_order { ALSA_ORDER[channel] } else { channel };
        let targets =
            (0..count as usize).map(|channel| Some(target(channel)).filter(|&target| target < card_channels as usize));
        Self { layout, targets: targets.collect() }
    }
}
