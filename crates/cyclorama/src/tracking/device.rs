//! What is known of one device of a tracking system.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use glam::{DQuat, DVec3, Vec2};

use super::controls::{Controls, WandControls, WandMapping};
use super::link::DeviceReport;

/// A tracker that has reported nothing for this long is silent.
pub(super) const SILENCE_TIMEOUT: Duration = Duration::from_secs(1);
/// The farthest believable position, in the tracker's units. Some trackers report a lost marker as a huge number.
const MAX_DISTANCE: f64 = 1e7;
/// Sensors with higher numbers are not remembered as seen.
const MAX_SENSORS: u32 = 1024;

/// A sensor's place and direction, in the tracker's own coordinates.
#[derive(Clone, Copy)]
pub(super) struct Pose {
    pub position: DVec3,
    pub rotation: DQuat,
    pub received: Instant,
}

#[derive(Default)]
pub(super) struct Device {
    /// The latest pose of each sensor that is followed.
    poses: HashMap<u32, Option<Pose>>,
    /// Every sensor that has reported on this connection, followed or not.
    seen: BTreeSet<u32>,
    controls: Controls,
    /// When a button or a channel was last reported.
    controls_received: Option<Instant>,
}

impl Device {
    /// Keeps the poses of that sensor from now on.
    pub fn follow(&mut self, sensor: u32) {
        self.poses.entry(sensor).or_default();
    }

    pub fn pose(&self, sensor: u32) -> Option<Pose> {
        self.poses.get(&sensor).copied().flatten()
    }

    pub fn receive(&mut self, report: DeviceReport) {
        match report {
            DeviceReport::Pose { sensor, position, rotation } => return self.receive_pose(sensor, position, rotation),
            DeviceReport::Button { number, is_down } => self.controls.set_button(number, is_down),
            DeviceReport::Buttons(are_down) => self.controls.set_buttons(&are_down),
            DeviceReport::Channels(values) => self.controls.set_channels(values),
        }
        self.controls_received = Some(Instant::now());
    }

    fn receive_pose(&mut self, sensor: u32, position: DVec3, rotation: DQuat) {
        if sensor < MAX_SENSORS {
            self.seen.insert(sensor);
        }
        let is_plausible = position.length() < MAX_DISTANCE && (1e-3..1e3).contains(&rotation.length());
        if is_plausible && let Some(pose) = self.poses.get_mut(&sensor) {
            *pose = Some(Pose { position, rotation: rotation.normalize(), received: Instant::now() });
        }
    }

    /// Keeps only the poses. The server that comes back may have other sensors, and will not say that a stick was let
    /// go.
    pub fn disconnect(&mut self) {
        self.controls = Controls::default();
        self.seen.clear();
    }

    /// The controls of the wand on `sensor`, for one frame. `flystick` is its number, if the site gives one.
    pub fn take_controls(&mut self, sensor: u32, flystick: Option<u32>, is_silent: bool) -> WandControls {
        if is_silent && self.controls_received.is_none_or(|received| received.elapsed() > SILENCE_TIMEOUT) {
            self.controls.release();
        }
        let mapping = match flystick {
            Some(number) => WandMapping::Flysticks(number..=number),
            None => self.controls.guess_mapping(sensor, &self.seen, self.poses.keys().copied()),
        };
        let mut controls = self.controls.take(&mapping);
        if is_silent {
            // A wand that cannot be seen points nowhere, so its stick must not carry the viewer away.
            controls.stick = Vec2::ZERO;
        }
        controls
    }
}
