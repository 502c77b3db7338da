//! From the mouse, the keys and the sticks to moves.

use std::collections::HashSet;

use glam::{DQuat, DVec2, DVec3};

use super::moves::Moves;
use crate::options::NavigationMode;
use crate::{Button, Input, Placing};

/// A drag of one window's height turns by this many radians.
const TURN: f64 = std::f64::consts::PI;
/// Radians per second, at a stick's full push.
const TURN_RATE: f64 = 1.0;
/// In metres per second.
const WALK: f64 = 1.4;
const FLY: f64 = 3.0;
/// A notch of a pinch goes as far as this many seconds do.
const NOTCH: f64 = 0.25;
/// The part of a stick's way that does nothing.
const DEAD_ZONE: f64 = 0.15;

/// What is held or pushed, each from -1 to 1.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Push {
    /// Right, up and back.
    pub go: DVec3,
    /// Right and down.
    pub look: DVec2,
}

/// A stick at rest is never quite in the middle.
pub(super) fn dead_zone(value: f64) -> f64 {
    value.signum() * ((value.abs() - DEAD_ZONE) / (1.0 - DEAD_ZONE)).clamp(0.0, 1.0)
}

pub(super) struct Pilot {
    pub moves: Moves,
    pub gait: NavigationMode,
    placing: Placing,
    /// In lower case.
    held: HashSet<String>,
    /// Multiplies the speed.
    pace: f64,
}

impl Pilot {
    pub fn new(gait: NavigationMode, placing: Placing, is_true_scale: bool) -> Self {
        // A scene that is fitted to the stage is only a step wide.
        let pace = if is_true_scale { 1.0 } else { 0.2 };
        Self { moves: Moves::default(), gait, placing, held: HashSet::new(), pace }
    }

    pub fn steer(&mut self, input: &Input) {
        let is_around = matches!(self.placing, Placing::Around | Placing::Dome);
        match input {
            // The picture follows the pointer.
            Input::Drag(_, by) if is_around => self.moves.look(NavigationMode::Fly, -by.as_dvec2()),
            Input::Scroll(_) if is_around => {}
            Input::Drag(Button::Primary, by) if self.placing == Placing::Stage => {
                self.moves.look(self.gait, by.as_dvec2() * TURN);
            }
            Input::Drag(_, by) => self.moves.pan(by.as_dvec2()),
            Input::Scroll(notches) if self.gait == NavigationMode::Orbit => self.moves.zoom((*notches).into()),
            Input::Scroll(notches) => self.pace = (self.pace * 1.25_f64.powf((*notches).into())).clamp(1e-3, 1e6),
            Input::Key(key) => drop(self.held.insert(key.to_lowercase())),
            Input::Release(key) => drop(self.held.remove(&key.to_lowercase())),
        }
    }

    /// What a pinch does: it zooms in orbit, and otherwise goes forwards.
    pub fn approach(&mut self, notches: f64) {
        match (self.placing, self.gait) {
            (Placing::Around | Placing::Dome, _) => {}
            (Placing::Wall, _) | (_, NavigationMode::Orbit) => self.moves.zoom(notches),
            (_, NavigationMode::Walk) => self.moves.go(DVec3::NEG_Z * notches * NOTCH * WALK * self.pace),
            (_, NavigationMode::Fly) => self.moves.go(DVec3::NEG_Z * notches * NOTCH * FLY * self.pace),
        }
    }

    pub fn change_gait(&mut self) {
        self.set_gait([NavigationMode::Walk, NavigationMode::Fly, NavigationMode::Orbit][self.gait as usize]);
    }

    pub fn set_gait(&mut self, gait: NavigationMode) {
        self.gait = gait;
        if self.gait == NavigationMode::Walk && self.placing == Placing::Stage {
            self.moves.level();
        }
        tracing::info!("navigation: {}", format!("{:?}", self.gait).to_lowercase());
    }

    /// Moves for that long, by the keys that are held and by `push`. `pointing` turns straight ahead to the way to go.
    pub fn advance(&mut self, seconds: f64, push: Push, pointing: DQuat) {
        let is_held = |keys: &[&str]| i8::from(keys.iter().any(|&key| self.held.contains(key)));
        let axis = |less: &[&str], more: &[&str]| f64::from(is_held(more) - is_held(less));
        let keys =
            [axis(&["a"], &["d"]), axis(&["pagedown"], &["pageup"]), axis(&["w", "arrowup"], &["s", "arrowdown"])];
        let go = (push.go + DVec3::from(keys)) * seconds * if self.held.contains("shift") { 3.0 } else { 1.0 };
        let look = (push.look + DVec2::X * axis(&["arrowleft"], &["arrowright"])) * seconds * TURN_RATE;
        if go == DVec3::ZERO && look == DVec2::ZERO {
            return;
        }
        match (self.placing, self.gait) {
            (Placing::Around | Placing::Dome, _) => self.moves.look(NavigationMode::Fly, look + DVec2::new(go.x, go.z)),
            (Placing::Wall, _) | (_, NavigationMode::Orbit) => {
                if self.placing == Placing::Stage {
                    self.moves.look(NavigationMode::Orbit, look);
                }
                self.moves.pan(DVec2::new(-go.x, go.y) / 2.0);
                self.moves.zoom(-go.z * 10.0);
            }
            (_, NavigationMode::Walk) => {
                let back = (pointing * DVec3::Z).with_y(0.0).normalize_or(DVec3::Z);
                self.moves.look(NavigationMode::Walk, look);
                self.moves.go((DVec3::Y.cross(back) * go.x + DVec3::Y * go.y + back * go.z) * WALK * self.pace);
            }
            (_, NavigationMode::Fly) => {
                self.moves.look(NavigationMode::Fly, look);
                self.moves.go(pointing * go * FLY * self.pace);
            }
        }
    }
}
