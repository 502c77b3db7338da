//! The people in the room, and the trackers that follow them.

use glam::{DAffine3, DQuat, DVec3, EulerRot};
use serde::{Deserialize, Serialize};

/// A person whom a perspective is drawn for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    /// Unique in the site.
    pub name: String,
    /// Between the eyes, at rest: until a tracker says otherwise.
    pub position: DVec3,
    /// Of the head, at rest.
    pub orientation: Angles,
    /// Along the head's X.
    pub eye_separation: f64,
    /// What follows the head.
    pub tracker: Option<Tracker>,
}

impl Default for Viewer {
    fn default() -> Self {
        let (position, orientation) = Default::default();
        Self { name: "viewer".into(), position, orientation, eye_separation: 0.064, tracker: None }
    }
}

impl Viewer {
    /// The head at rest.
    pub fn room_from_head(&self) -> DAffine3 {
        DAffine3::from_rotation_translation(self.orientation.rotation(), self.position)
    }

    /// Where that eye is in the room, at rest.
    pub fn eye(&self, eye: Eye) -> DVec3 {
        self.room_from_head().transform_point3(eye.in_head(self.eye_separation))
    }
}

/// A point of view within the head.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Eye {
    /// Between the eyes.
    #[default]
    Center,
    /// The left eye.
    Left,
    /// The right eye.
    Right,
}

impl Eye {
    /// Its place in the head.
    pub fn in_head(self, separation: f64) -> DVec3 {
        let side = match self {
            Self::Center => 0.0,
            Self::Left => -0.5,
            Self::Right => 0.5,
        };
        DVec3::X * side * separation
    }

    /// Right for left, and left for right.
    pub fn other(self) -> Self {
        match self {
            Self::Center => Self::Center,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// An orientation in degrees: Ry(-yaw)·Rx(pitch)·Rz(-roll).
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Angles {
    /// To the right.
    pub yaw: f64,
    /// Upwards.
    pub pitch: f64,
    /// The right side goes down.
    pub roll: f64,
}

impl Angles {
    /// The angles of a rotation.
    pub fn of(rotation: DQuat) -> Self {
        let (y, x, z) = rotation.normalize().to_euler(EulerRot::YXZ);
        Self { yaw: 0.0 - y.to_degrees(), pitch: x.to_degrees(), roll: 0.0 - z.to_degrees() }
    }

    /// The rotation that they stand for.
    pub fn rotation(self) -> DQuat {
        DQuat::from_euler(EulerRot::YXZ, -self.yaw.to_radians(), self.pitch.to_radians(), -self.roll.to_radians())
    }
}

/// A sensor of a tracking system, and how that system lies in the room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    /// Where its poses come from.
    pub source: TrackerSource,
    /// Which of a VRPN device's Flysticks has the wand's buttons and stick, from 0. `None` goes by the sensor.
    pub flystick: Option<u32>,
    /// Where the system's origin is in the room.
    pub origin: DVec3,
    /// How the system's axes are turned in the room.
    pub orientation: Angles,
    /// Metres in one of the system's units.
    pub scale: f64,
    /// From the sensor to the point between the eyes or the wand's tip, in metres along the sensor's axes.
    pub offset: DVec3,
    /// How the head or the wand is turned from the sensor.
    pub turn: Angles,
}

/// Where poses come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TrackerSource {
    /// A VRPN server.
    Vrpn {
        /// Such as `Tracker0`.
        device: String,
        /// `host` or `host:port`.
        server: String,
        /// Counted from 0.
        sensor: u32,
    },
    /// OSC messages over UDP.
    Osc {
        /// The `address:port` that the coordinator listens on.
        listen: String,
        /// The messages' address, such as `/head`.
        address: String,
    },
}

impl Tracker {
    /// One that reports in metres, in the room's own axes.
    pub fn new(source: TrackerSource) -> Self {
        let (origin, orientation, offset, turn) = Default::default();
        Self { source, flystick: None, origin, orientation, scale: 1.0, offset, turn }
    }

    /// Where the head or the wand is in the room, when the sensor reports this pose.
    pub fn place(&self, position: DVec3, rotation: DQuat) -> DAffine3 {
        DAffine3::from_rotation_translation(self.orientation.rotation(), self.origin)
            * DAffine3::from_rotation_translation(rotation, position * self.scale)
            * DAffine3::from_rotation_translation(self.turn.rotation(), self.offset)
    }
}

impl std::fmt::Display for TrackerSource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Vrpn { device, server, sensor } => write!(out, "VRPN {device}@{server}, sensor {sensor}"),
            Self::Osc { listen, address } => write!(out, "OSC {address} on {listen}"),
        }
    }
}
