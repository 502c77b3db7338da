//! What every protocol of trackers gives.

use std::io;

use glam::{DQuat, DVec3};

/// What a device says.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Report {
    Pose {
        sensor: u32,
        position: DVec3,
        rotation: DQuat,
    },
    Button {
        number: u32,
        is_down: bool,
    },
    /// Whether each of its buttons is down.
    Buttons(Vec<bool>),
    /// All of its analog channels.
    Channels(Vec<f64>),
}

/// A connection that never waits.
pub(super) trait Link: Send {
    /// Passes on all that has arrived, each report with its device's name.
    fn drain(&mut self, hear: &mut dyn FnMut(&str, Report)) -> io::Result<()>;
}
