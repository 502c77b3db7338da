//! How the user has moved the scene from where it was placed.

use glam::{DAffine3, DQuat, DVec2, DVec3};

use crate::options::NavigationMode;

/// What a notch of the wheel leaves of the distance.
const ZOOM: f64 = 0.9;
/// Zooming stops at this many times the first distance, and at its inverse.
const FARTHEST: f64 = 1e3;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moves {
    /// About the scene's middle.
    turn: DQuat,
    /// Of the scene's middle.
    shift: DVec3,
    /// Where that middle was placed.
    pub placed: DVec3,
    /// The first viewer's.
    pub head: DVec3,
}

impl Moves {
    pub fn apply(&self, placed: DAffine3) -> DAffine3 {
        DAffine3::from_rotation_translation(self.turn, placed.translation + self.shift)
            * DAffine3::from_mat3(placed.matrix3)
    }

    pub fn set(&mut self, turn: DQuat, middle: DVec3) {
        (self.turn, self.shift) = (turn, middle - self.placed);
    }

    fn away(&self) -> DVec3 {
        self.placed + self.shift - self.head
    }

    /// `by` is right and down, in radians. The scene follows it in orbit, and the gaze does otherwise.
    pub fn look(&mut self, gait: NavigationMode, by: DVec2) {
        let pitch = if gait == NavigationMode::Walk { 0.0 } else { by.y };
        match gait {
            NavigationMode::Orbit => {
                self.turn = (DQuat::from_scaled_axis(DVec3::new(pitch, by.x, 0.0)) * self.turn).normalize()
            }
            NavigationMode::Walk | NavigationMode::Fly => {
                // About the scene's own up, so that its horizon never rolls.
                let turn = DQuat::from_rotation_x(pitch) * DQuat::from_axis_angle(self.turn * DVec3::Y, by.x);
                self.turn_about_head(turn);
            }
        }
    }

    pub fn turn_about_head(&mut self, turn: DQuat) {
        self.set((turn * self.turn).normalize(), self.head + turn * self.away());
    }

    /// Makes the scene's up the room's.
    pub fn level(&mut self) {
        self.turn_about_head(DQuat::from_rotation_arc((self.turn * DVec3::Y).normalize(), DVec3::Y));
    }

    /// `by` is right and down, in distances to the scene.
    pub fn pan(&mut self, by: DVec2) {
        self.shift += DVec3::new(by.x, -by.y, 0.0) * self.away().length();
    }

    pub fn zoom(&mut self, notches: f64) {
        let (away, first) = (self.away(), self.placed.distance(self.head));
        let distance =
            (away.length() * ZOOM.powf(notches.clamp(-100.0, 100.0))).clamp(first / FARTHEST, first * FARTHEST);
        self.shift += away.normalize_or_zero() * distance - away;
    }

    /// Moves the viewer by that many metres of the room.
    pub fn go(&mut self, by: DVec3) {
        self.shift -= by;
    }
}
