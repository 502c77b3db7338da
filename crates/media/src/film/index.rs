//! A film's frames, numbered from 0 in the order in which they are shown.

use serde::{Deserialize, Serialize};

use crate::Error;

/// That is 46 hours at 60 frames a second.
pub(super) const MAX_FRAMES: usize = 10_000_000;
/// Containers round timestamps to a millisecond at worst, unless their ticks are whole frames.
const ROUNDING_SECONDS: f64 = 1e-3;
/// More than the rounding errors of a day's seconds.
const TOLERANCE_SECONDS: f64 = 1e-7;

/// A frame as its file has it. These come in the order of decoding.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Packet {
    /// When it is shown, in its stream's ticks.
    pub timestamp: Option<i64>,
    /// For how many ticks.
    pub duration: Option<i64>,
    pub is_keyframe: bool,
    /// Whether it is only decoded for the sake of others, as at the start of a film that was trimmed.
    pub is_hidden: bool,
    /// How many of the file's bytes are needed to read it.
    pub needed_bytes: u64,
}

/// When each frame is shown, and what is needed to decode it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Index {
    /// In ticks, and rising.
    timestamps: Vec<i64>,
    seconds_per_tick: f64,
    /// The frames in a second, if their timestamps differ from that rate only by rounding.
    rate: Option<f64>,
    seconds: f64,
    /// The frames from which decoding can begin. The first frame is among them.
    keyframes: Vec<u32>,
    /// For each frame, the bytes of the file that it and all earlier frames need.
    needed_bytes: Vec<u64>,
    /// Whether the file's timestamps are of no use, so that frames are known only by counting them from the first.
    pub(crate) is_counted: bool,
}

impl Index {
    /// `rate` is the frames in a second that the file claims.
    pub(crate) fn new(packets: &[Packet], seconds_per_tick: f64, rate: f64) -> Result<Self, Error> {
        // Nothing before the first keyframe can be decoded.
        let first_keyframe = packets.iter().position(|packet| packet.is_keyframe).unwrap_or(0);
        let packets = &packets[first_keyframe..];
        let start = packets.first().and_then(|packet| packet.timestamp);
        let is_shown =
            |packet: &&Packet| !packet.is_hidden && (packet.timestamp >= start || packet.timestamp.is_none());
        let mut frames = Vec::from_iter(packets.iter().filter(is_shown).copied());
        if frames.is_empty() {
            return Err(Error::Unsuitable("it holds no frames".into()));
        }

        // Recordings that were joined have timestamps that begin again.
        let keyframe_times = packets.iter().filter(|packet| packet.is_keyframe).map(|packet| packet.timestamp);
        if frames.iter().any(|frame| frame.timestamp.is_none()) || !keyframe_times.is_sorted() {
            return Ok(Self::counted(packets, rate));
        }
        frames.sort_by_key(|frame| frame.timestamp);
        frames.dedup_by_key(|frame| frame.timestamp);

        let timestamps = Vec::from_iter(frames.iter().filter_map(|frame| frame.timestamp));
        let seconds_of = |timestamp: i64| timestamp.abs_diff(timestamps[0]) as f64 * seconds_per_tick;
        let rounding = seconds_per_tick.min(ROUNDING_SECONDS) + TOLERANCE_SECONDS;
        let is_steady =
            (0..).zip(&timestamps).all(|(frame, &at)| (seconds_of(at) - f64::from(frame) / rate).abs() <= rounding);
        let last_seconds =
            frames[frames.len() - 1].duration.filter(|&ticks| ticks > 0).map(|ticks| ticks as f64 * seconds_per_tick);
        let seconds = match is_steady {
            true => frames.len() as f64 / rate,
            false => seconds_of(timestamps[frames.len() - 1]) + last_seconds.unwrap_or(1.0 / rate),
        };
        let keyframes = (0..).zip(&frames).filter(|(number, frame)| *number == 0 || frame.is_keyframe);
        Ok(Self {
            keyframes: keyframes.map(|(number, _)| number).collect(),
            needed_bytes: running_maximum(&frames),
            rate: is_steady.then_some(rate),
            timestamps,
            seconds_per_tick,
            seconds,
            is_counted: false,
        })
    }

    fn counted(packets: &[Packet], rate: f64) -> Self {
        /// No codec shows a frame sooner than this many places before it is decoded.
        const MAX_REORDERING: usize = 16;
        let needed = running_maximum(packets);
        Self {
            timestamps: (0..packets.len() as i64).collect(),
            seconds_per_tick: 1.0 / rate,
            rate: Some(rate),
            seconds: packets.len() as f64 / rate,
            keyframes: vec![0],
            needed_bytes: (0..needed.len())
                .map(|frame| needed[(frame + MAX_REORDERING).min(needed.len() - 1)])
                .collect(),
            is_counted: true,
        }
    }

    /// Makes the film longer, for the sake of its sound.
    pub(super) fn hold_last_frame_until(&mut self, seconds: f64) {
        self.seconds = seconds;
    }

    /// How many frames it has, which is at least one.
    pub fn frames(&self) -> u64 {
        self.timestamps.len() as u64
    }

    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The frames in a second, unless that varies.
    pub fn rate(&self) -> Option<f64> {
        self.rate
    }

    /// About how many frames are shown in that time.
    pub(crate) fn frames_in(&self, seconds: f64) -> u64 {
        (seconds * self.frames() as f64 / self.seconds).ceil() as u64
    }

    /// When a frame is first shown. The one after the last is shown at the film's end.
    pub fn seconds_of(&self, frame: u64) -> f64 {
        match (self.timestamps.get(frame as usize), self.rate) {
            (None, _) => self.seconds,
            (Some(_), Some(rate)) => frame as f64 / rate,
            (Some(timestamp), None) => timestamp.abs_diff(self.timestamps[0]) as f64 * self.seconds_per_tick,
        }
    }

    /// The frame that is shown at that time. Beyond the film's ends, it is the first or the last.
    pub fn frame_at(&self, seconds: f64) -> u64 {
        let frame = match self.rate {
            Some(rate) => ((seconds + TOLERANCE_SECONDS) * rate) as u64,
            None => {
                let rounding = self.seconds_per_tick.min(ROUNDING_SECONDS) / 2.0 + TOLERANCE_SECONDS;
                let ticks = ((seconds + rounding) / self.seconds_per_tick) as i64;
                self.frame_with(self.timestamps[0].saturating_add(ticks)).unwrap_or(0)
            }
        };
        frame.min(self.frames() - 1)
    }

    /// The last frame whose timestamp is not after this one.
    pub(crate) fn frame_with(&self, timestamp: i64) -> Option<u64> {
        (self.timestamps.partition_point(|&known| known <= timestamp) as u64).checked_sub(1)
    }

    pub(crate) fn timestamp(&self, frame: u64) -> i64 {
        self.timestamps[frame as usize]
    }

    /// The time that the file itself gives a frame.
    pub(crate) fn seconds_in_file(&self, frame: u64) -> f64 {
        self.timestamp(frame) as f64 * self.seconds_per_tick
    }

    /// The frame from which decoding must begin in order to reach this one.
    pub(crate) fn keyframe_of(&self, frame: u64) -> u64 {
        self.keyframes[self.keyframes.partition_point(|&key| u64::from(key) <= frame) - 1].into()
    }

    /// The first keyframe from this frame on, or else the one after the last frame.
    pub(crate) fn keyframe_from(&self, frame: u64) -> u64 {
        let place = self.keyframes.partition_point(|&key| u64::from(key) < frame);
        self.keyframes.get(place).map_or(self.frames(), |&key| key.into())
    }

    /// How many frames, from the first on, need no more than that many bytes of the file.
    pub(crate) fn frames_within(&self, bytes: u64) -> u64 {
        self.needed_bytes.partition_point(|&needed| needed <= bytes) as u64
    }
}

fn running_maximum(packets: &[Packet]) -> Vec<u64> {
    let mut most = 0;
    let raise = |packet: &Packet| {
        most = packet.needed_bytes.max(most);
        most
    };
    packets.iter().map(raise).collect()
}
