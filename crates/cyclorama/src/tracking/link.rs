//! What every protocol of trackers gives.

use std::io;

use glam::{DQuat, DVec3};

/// What a device reports.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum DeviceReport {
    Pose {
        sensor: u32,
        position: DVec3,
        rotation: DQuat,
    },
    Button {
        number: u32,
        is_down: bool,
    },
    /// Whether each of the device's buttons is down.
    Buttons(Vec<bool>),
    /// All of the device's analog channels.
    Channels(Vec<f64>),
}

/// A connection that never waits.
pub(super) trait Link: Send {
    /// Passes on all that has arrived, each report with its device's name.
    fn drain(&mut self, receive: &mut dyn FnMut(&str, DeviceReport)) -> io::Result<()>;
}
