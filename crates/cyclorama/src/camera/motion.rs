//! Where a view that moves by itself is at each moment.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Sub};

use glam::{DQuat, DVec3, DVec4};

/// The frames in a second of `render`.
const FRAMES_PER_SECOND: f64 = 60.0;

/// The frames of `render` that one turn of `--turntable` takes.
pub(crate) fn frames_per_turn(seconds_per_turn: f64) -> u64 {
    (seconds_per_turn.abs() * FRAMES_PER_SECOND).round() as u64
}

/// The time that those frames take, so that the frame after the last is the first again.
pub(super) fn in_whole_frames(seconds_per_turn: f64) -> f64 {
    (frames_per_turn(seconds_per_turn) as f64 / FRAMES_PER_SECOND).copysign(seconds_per_turn)
}

/// Where the resting head is in the scene's coordinates, and how the room is turned there.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pose {
    pub position: DVec3,
    pub rotation: DQuat,
}

/// A pose that a flight has at a certain time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Key {
    pub seconds: f64,
    pub pose: Pose,
    /// Whether the view stands still at that moment.
    pub is_at_rest: bool,
}

pub(super) enum Trajectory {
    Turntable { start: Pose, middle: DVec3, seconds_per_turn: f64 },
    Flight(Flight),
}

impl Trajectory {
    pub fn pose_at(&self, seconds: f64) -> Pose {
        match self {
            &Self::Turntable { start, middle, seconds_per_turn } => {
                let turn = DQuat::from_rotation_y(-TAU * (seconds / seconds_per_turn).fract());
                Pose { position: middle + turn * (start.position - middle), rotation: turn * start.rotation }
            }
            Self::Flight(flight) => flight.pose_at(seconds),
        }
    }
}

/// A cubic Hermite spline through keys, with the tangents of Catmull and Rom wherever the view is not at rest.
pub(super) struct Flight {
    /// At least one, in the order of their times.
    keys: Vec<Key>,
    /// The point that the flight goes around, if it does. Its place is then interpolated as the viewer sees it, so that the
    /// way to an object's other side does not lead through the object.
    pivot: Option<DVec3>,
}

impl Flight {
    /// A flight goes around the box of its scene unless one of its keys lies inside.
    pub fn new(mut keys: Vec<Key>, [min, max]: [DVec3; 2]) -> Self {
        // A quaternion and its negative are one rotation, and the nearer of them turns the short way.
        for index in 1..keys.len() {
            if keys[index].pose.rotation.dot(keys[index - 1].pose.rotation) < 0.0 {
                keys[index].pose.rotation = -keys[index].pose.rotation;
            }
        }
        let is_inside = |key: &Key| key.pose.position.cmpge(min).all() && key.pose.position.cmple(max).all();
        let pivot = (!keys.iter().any(is_inside)).then(|| min.midpoint(max));
        Self { keys, pivot }
    }

    fn pose_at(&self, seconds: f64) -> Pose {
        let next = self.keys.partition_point(|key| key.seconds <= seconds).max(1);
        if next == self.keys.len() {
            return self.keys[next - 1].pose;
        }
        let rotation = DQuat::from_vec4(self.interpolate(next, seconds, |pose| DVec4::from(pose.rotation))).normalize();
        let position = match self.pivot {
            Some(pivot) => {
                let as_seen = |pose: Pose| pose.rotation.inverse() * (pose.position - pivot);
                pivot + rotation * self.interpolate(next, seconds, as_seen)
            }
            None => self.interpolate(next, seconds, |pose| pose.position),
        };
        Pose { position, rotation }
    }

    /// A value of the pose, between the key `next` and the one before.
    fn interpolate<T>(&self, next: usize, seconds: f64, value: impl Fn(Pose) -> T) -> T
    where
        T: Copy + Default + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>,
    {
        let velocity = |index: usize| {
            if index == 0 || index + 1 == self.keys.len() || self.keys[index].is_at_rest {
                return T::default();
            }
            let [before, after] = [self.keys[index - 1], self.keys[index + 1]];
            (value(after.pose) - value(before.pose)) * (after.seconds - before.seconds).recip()
        };
        let [from, to] = [self.keys[next - 1], self.keys[next]];
        let duration = to.seconds - from.seconds;
        let t = (seconds - from.seconds) / duration;
        value(from.pose)
            + (value(to.pose) - value(from.pose)) * (t * t * (3.0 - 2.0 * t))
            + velocity(next - 1) * (duration * t * (1.0 - t) * (1.0 - t))
            + velocity(next) * (duration * t * t * (t - 1.0))
    }
}
