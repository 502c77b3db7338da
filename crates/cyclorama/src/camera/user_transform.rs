//! How the user has moved the scene from where it was placed.

use cyclorama_site::Screen;
use glam::{DAffine3, DQuat, DVec2, DVec3};

use crate::options::NavigationMode;

/// What a notch of the wheel leaves of the distance to the scene.
const ZOOM_PER_NOTCH: f64 = 0.9;
/// Zooming stops at this many times the first distance, and at its inverse.
const MAX_ZOOM: f64 = 1e3;

/// All places and directions are the room's.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct UserTransform {
    /// The rotation about the scene's middle.
    rotation: DQuat,
    /// How far the scene's middle has been moved.
    offset: DVec3,
    /// From the scene's middle to the centre of turning, before the rotation.
    pivot: DVec3,
    /// Where the scene's middle was placed.
    pub placed_middle: DVec3,
    /// Where the first viewer's head is.
    pub head: DVec3,
    /// Turns straight ahead to the way that the audience looks, which on a dome is upwards.
    pub gaze: DQuat,
    /// The wall on which a flat scene stays, however it is panned and zoomed.
    pub wall: Option<Wall>,
}

/// A flat scene is zoomed as any other is, by bringing it nearer. It is then projected back onto its wall.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wall {
    pub screen: Screen,
    /// The centre of that projection, which is the head at rest.
    pub eye: DVec3,
}

impl UserTransform {
    /// Moves a centred scene from where it was `placed`.
    pub fn apply(&self, placed: DAffine3) -> DAffine3 {
        let moved = DAffine3::from_rotation_translation(self.rotation, placed.translation + self.offset)
            * DAffine3::from_mat3(placed.matrix3);
        let Some((wall, zoom)) = self.zoom_on_wall() else { return moved };
        DAffine3::from_scale_rotation_translation(DVec3::splat(zoom), DQuat::IDENTITY, wall.eye * (1.0 - zoom)) * moved
    }

    /// The wall of a flat scene, and how many times as large as at first the scene is on it.
    fn zoom_on_wall(&self) -> Option<(Wall, f64)> {
        let wall = self.wall?;
        let distance = |point: DVec3| wall.screen.normal().dot(wall.eye - point);
        let zoom = distance(self.placed_middle) / distance(self.placed_middle + self.offset);
        (zoom.is_finite() && zoom > 0.0).then_some((wall, zoom))
    }

    /// Gives the scene that rotation, and puts its middle there.
    pub fn set(&mut self, rotation: DQuat, middle: DVec3) {
        self.rotation = rotation;
        self.offset = middle - self.placed_middle;
    }

    fn head_to_middle(&self) -> DVec3 {
        self.placed_middle + self.offset - self.head
    }

    /// From the head to the point that the scene turns about, and that zooming approaches.
    pub fn head_to_pivot(&self) -> DVec3 {
        self.head_to_middle() + self.rotation * self.pivot
    }

    /// Has the scene turn about the point of it that is now there.
    pub fn set_pivot(&mut self, point: DVec3) {
        self.pivot = self.rotation.inverse() * (point - self.placed_middle - self.offset);
    }

    /// Has the scene turn about its middle.
    pub fn forget_pivot(&mut self) {
        self.pivot = DVec3::ZERO;
    }

    /// `radians` is right and down. In orbit the scene turns that way, and otherwise the gaze does.
    pub fn look(&mut self, mode: NavigationMode, radians: DVec2) {
        let yaw = radians.x;
        let pitch = if mode == NavigationMode::Walk { 0.0 } else { radians.y };
        match mode {
            NavigationMode::Orbit => {
                let turned =
                    (DQuat::from_scaled_axis(self.gaze * DVec3::new(pitch, yaw, 0.0)) * self.rotation).normalize();
                self.offset += self.rotation * self.pivot - turned * self.pivot;
                self.rotation = turned;
            }
            NavigationMode::Walk | NavigationMode::Fly => {
                // The yaw is about the scene's own up, so that the horizon never rolls.
                let scene_up = self.rotation * DVec3::Y;
                let right = self.gaze * DVec3::X;
                self.rotate_about_head(DQuat::from_axis_angle(right, pitch) * DQuat::from_axis_angle(scene_up, yaw));
            }
        }
    }

    fn rotate_about_head(&mut self, rotation: DQuat) {
        self.set((rotation * self.rotation).normalize(), self.head + rotation * self.head_to_middle());
    }

    /// Turns the scene so that its up is the room's.
    pub fn level(&mut self) {
        self.rotate_about_head(DQuat::from_rotation_arc((self.rotation * DVec3::Y).normalize(), DVec3::Y));
    }

    /// `by` is right and down, as a fraction of the distance to the scene, or of its wall's height.
    pub fn pan(&mut self, by: DVec2) {
        self.offset += match self.zoom_on_wall() {
            Some((Wall { screen, .. }, zoom)) => {
                (screen.across().normalize() * by.x - screen.up().normalize() * by.y) * screen.up().length() / zoom
            }
            None => self.gaze * DVec3::new(by.x, -by.y, 0.0) * self.head_to_pivot().length(),
        };
    }

    /// Brings the scene nearer by that many notches of the wheel.
    pub fn zoom(&mut self, notches: f64) {
        let factor = ZOOM_PER_NOTCH.powf(notches.clamp(-100.0, 100.0));
        if let Some((wall, zoom)) = self.zoom_on_wall() {
            // What is in the middle of the wall stays there.
            let new_zoom = (zoom / factor).clamp(MAX_ZOOM.recip(), MAX_ZOOM);
            self.offset += (self.placed_middle - wall.eye) * (new_zoom.recip() - zoom.recip());
            return;
        }
        let head_to_pivot = self.head_to_pivot();
        let first_distance = self.placed_middle.distance(self.head);
        let distance = head_to_pivot.length() * factor;
        let distance = distance.clamp(first_distance / MAX_ZOOM, first_distance * MAX_ZOOM);
        self.offset += head_to_pivot.normalize_or_zero() * distance - head_to_pivot;
    }

    pub fn move_viewer(&mut self, metres: DVec3) {
        self.offset -= metres;
    }
}
