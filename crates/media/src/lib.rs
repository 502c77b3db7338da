//! Films, live pictures and sound. Nothing here touches a GPU, and others open the streams between hosts.
//!
//! The coordinator indexes a [`Film`], and its [`Transport`] then names each frame that is shown and those that follow. On
//! each host, one node runs the `ffmpeg` program, and lends the frames to all nodes' [`Frames`] in shared memory. A
//! [`LiveSource`] is received by the coordinator alone, which relays its frames. A [`SoundPlayer`] plays the films' sound,
//! and the [`MediaClock`] follows its card.
//!
//! This crate serves the `cyclorama` library and command. Its interface may change in any release.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod encoder;
mod error;
mod ffmpeg;
mod film;
mod frame;
mod host;
mod live;
mod playback;
mod sound;
mod subtitles;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use encoder::{Container, FilmEncoder, is_own_film};
pub use error::Error;
pub use film::{Copies, CopyPaths, Facts, Film, FilmOptions, Index, SoundTrack, Video, is_film, numbered_pictures};
pub use frame::{Colors, FrameFormat, Matrix, Packing, PixelLayout, Plane, Primaries, Transfer};
pub use host::{Condition, Frames, Holdings, Loan};
pub use live::{Dial, Duplex, LiveAddress, LiveSource};
pub use playback::{CardReading, Holder, MediaClock, Notice, Playhead, Tick, Timeline, Transport};
pub use sound::{SoundOrders, SoundPlayer, SoundReport, Voice};
pub use subtitles::Subtitles;

/// The name under which a host's nodes find the frames of one film as it is loaded once, or of one live source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Key(u64);

impl Key {
    /// One that nothing else has.
    pub fn random() -> Self {
        Self(getrandom::u64().expect("the system has random numbers"))
    }

    /// Several daemons may share a machine, so each host has names of its own. `None` is the coordinator's machine.
    pub fn name_on(self, host: Option<&str>) -> String {
        let mut hasher = std::hash::DefaultHasher::new();
        std::hash::Hash::hash(&host, &mut hasher);
        format!("cyclorama-{:016x}-{:016x}", self.0, std::hash::Hasher::finish(&hasher))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
