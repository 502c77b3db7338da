//! Turning the mouse, the keys and the sticks into movement through the scene.

use std::collections::HashSet;

use glam::{DQuat, DVec2, DVec3};

use super::user_transform::UserTransform;
use crate::input::{Button, Input};
use crate::options::NavigationMode;
use crate::shot::Placing;

const RADIANS_PER_WINDOW_HEIGHT: f64 = std::f64::consts::PI;
/// How fast a stick turns the view when it is pushed all the way.
const RADIANS_PER_SECOND: f64 = 1.0;
const WALKING_METRES_PER_SECOND: f64 = 1.4;
const FLYING_METRES_PER_SECOND: f64 = 3.0;
/// A notch of a pinch moves the viewer as far as this much walking or flying does.
const SECONDS_PER_NOTCH: f64 = 0.25;
/// While walking or flying, a notch of the wheel multiplies the speed by this.
const SPEED_PER_NOTCH: f64 = 1.25;
const SPEED_WITH_SHIFT: f64 = 3.0;
/// A scene that is fitted to the stage is only a step wide, so the viewer moves at this share of the speed.
const FITTED_SPEED: f64 = 0.2;
/// The part of a stick's travel that does nothing.
const DEAD_ZONE: f64 = 0.15;

/// How far the sticks are pushed, along each axis from -1 to 1.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sticks {
    /// Right, up and back.
    pub movement: DVec3,
    /// Right and down.
    pub look: DVec2,
}

/// Takes out the middle of a stick's travel, since a stick at rest is never quite centred.
pub(super) fn dead_zone(value: f64) -> f64 {
    value.signum() * ((value.abs() - DEAD_ZONE) / (1.0 - DEAD_ZONE)).clamp(0.0, 1.0)
}

pub(super) struct Navigator {
    pub transform: UserTransform,
    pub mode: NavigationMode,
    pub placing: Placing,
    /// The keys that are down, in lower case.
    held_keys: HashSet<String>,
    /// The way that the user has asked to walk, and that has not been gone yet.
    pub stride: DVec3,
    /// Whether the scene has its true size.
    pub is_true_scale: bool,
    /// The user's factor for the speed of walking and flying.
    speed_factor: f64,
}

impl Navigator {
    pub fn new(mode: NavigationMode, placing: Placing) -> Self {
        Self {
            transform: UserTransform::default(),
            mode,
            placing,
            held_keys: HashSet::new(),
            stride: DVec3::ZERO,
            is_true_scale: false,
            speed_factor: 1.0,
        }
    }

    /// Begins with another scene. Keys that are down stay down.
    pub fn restart(&mut self, mode: NavigationMode, placing: Placing) {
        *self = Self { held_keys: std::mem::take(&mut self.held_keys), ..Self::new(mode, placing) };
    }

    pub fn steer(&mut self, input: &Input) {
        let surrounds_viewer = matches!(self.placing, Placing::Around | Placing::Dome);
        match input {
            // The picture follows the pointer, so the gaze turns the other way.
            Input::Drag(_, by) if surrounds_viewer => self.transform.look(NavigationMode::Fly, -by.as_dvec2()),
            Input::Drag(Button::Primary, by) if self.placing == Placing::Stage => {
                self.transform.look(self.mode, by.as_dvec2() * RADIANS_PER_WINDOW_HEIGHT);
            }
            Input::Drag(_, by) => self.transform.pan(by.as_dvec2()),
            Input::Scroll(_) if surrounds_viewer => {}
            &Input::Scroll(notches) if self.mode == NavigationMode::Orbit => self.transform.zoom(notches.into()),
            &Input::Scroll(notches) => {
                self.speed_factor = (self.speed_factor * SPEED_PER_NOTCH.powf(notches.into())).clamp(1e-3, 1e6);
            }
            Input::Key(key) => {
                self.held_keys.insert(key.to_lowercase());
            }
            Input::Release(key) => {
                self.held_keys.remove(&key.to_lowercase());
            }
            _ => {}
        }
    }

    /// Acts on a pinch, which zooms in orbit and otherwise moves the viewer forwards.
    pub fn approach(&mut self, notches: f64) {
        match (self.placing, self.mode) {
            (Placing::Around | Placing::Dome, _) => {}
            (Placing::Wall, _) | (_, NavigationMode::Orbit) => self.transform.zoom(notches),
            _ => self.go(DVec3::NEG_Z * notches * SECONDS_PER_NOTCH, self.transform.gaze),
        }
    }

    /// Walks or flies for so many seconds to the right, up and back. `pointing` turns straight ahead to the way to go.
    fn go(&mut self, movement: DVec3, pointing: DQuat) {
        let speed_factor = self.speed_factor * if self.is_true_scale { 1.0 } else { FITTED_SPEED };
        if self.mode == NavigationMode::Walk {
            let back = (pointing * DVec3::Z).with_y(0.0).normalize_or(DVec3::Z);
            let right = DVec3::Y.cross(back);
            let level_movement = right * movement.x + DVec3::Y * movement.y + back * movement.z;
            self.stride += level_movement * WALKING_METRES_PER_SECOND * speed_factor;
        } else {
            self.transform.move_viewer(pointing * movement * FLYING_METRES_PER_SECOND * speed_factor);
        }
    }

    /// The mode that follows the present one.
    pub fn next_mode(&self) -> NavigationMode {
        match self.mode {
            NavigationMode::Orbit => NavigationMode::Walk,
            NavigationMode::Walk => NavigationMode::Fly,
            NavigationMode::Fly => NavigationMode::Orbit,
        }
    }

    pub fn set_mode(&mut self, mode: NavigationMode) {
        self.mode = mode;
        if mode == NavigationMode::Walk && self.placing == Placing::Stage {
            self.transform.level();
        }
    }

    /// Whether the key is down that lets a walker through walls.
    pub fn passes_walls(&self) -> bool {
        self.held_keys.contains("control")
    }

    /// The keys that are down, as if they were sticks.
    fn keys_as_sticks(&self) -> Sticks {
        let is_held = |keys: &[&str]| keys.iter().any(|&key| self.held_keys.contains(key));
        let axis = |less: &[&str], more: &[&str]| f64::from(is_held(more)) - f64::from(is_held(less));
        let right = axis(&["a"], &["d"]);
        let up = axis(&["pagedown"], &["pageup"]);
        let back = axis(&["w", "arrowup"], &["s", "arrowdown"]);
        Sticks { movement: DVec3::new(right, up, back), look: DVec2::X * axis(&["arrowleft"], &["arrowright"]) }
    }

    /// Moves for that long, by the sticks and the keys that are down. `pointing` turns straight ahead to the way to go.
    /// Returns whether anything has moved.
    pub fn advance(&mut self, seconds: f64, sticks: Sticks, pointing: DQuat) -> bool {
        let keys = self.keys_as_sticks();
        let boost = if self.held_keys.contains("shift") { SPEED_WITH_SHIFT } else { 1.0 };
        let movement = (sticks.movement + keys.movement) * seconds * boost;
        let look = (sticks.look + keys.look) * seconds * RADIANS_PER_SECOND;
        if movement == DVec3::ZERO && look == DVec2::ZERO {
            return false;
        }
        match (self.placing, self.mode) {
            (Placing::Around | Placing::Dome, _) => {
                self.transform.look(NavigationMode::Fly, look + DVec2::new(movement.x, movement.z));
            }
            (Placing::Wall, _) | (_, NavigationMode::Orbit) => {
                if self.placing == Placing::Stage {
                    self.transform.look(NavigationMode::Orbit, look);
                }
                self.transform.pan(DVec2::new(-movement.x, movement.y) / 2.0);
                self.transform.zoom(-movement.z * 10.0);
            }
            (_, NavigationMode::Walk | NavigationMode::Fly) => {
                self.transform.look(self.mode, look);
                self.go(movement, pointing);
            }
        }
        true
    }
}
