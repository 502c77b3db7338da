//! A gamepad, through gilrs, which knows from SDL's database where each model has its sticks and buttons.

use std::path::{Path, PathBuf};

use gilrs::{Axis, Button, EventType, GamepadId, Gilrs, GilrsBuilder, LinuxGamepadExt, MappingSource};
use glam::{DVec2, DVec3};

use super::navigator::{Sticks, dead_zone};
use crate::input::PadButton;

/// What the gamepad gives one frame.
pub(super) struct GamepadSample {
    pub sticks: Sticks,
    /// The keys that stand for the buttons that were pressed since the last sample.
    pub keys: Vec<&'static str>,
    /// The other buttons that were pressed.
    pub buttons: Vec<PadButton>,
}

pub(super) struct Gamepad {
    pads: Gilrs,
    /// The device that the user named, if any.
    wanted: Option<PathBuf>,
    /// The pad that steers, until it is unplugged.
    chosen: Option<GamepadId>,
    is_absence_reported: bool,
}

impl Gamepad {
    /// A machine without the means to find pads does not keep the show from starting.
    pub fn open(wanted: Option<PathBuf>) -> Option<Self> {
        // The wand's stick has the same dead zone, so gilrs's own filters are off.
        match GilrsBuilder::new().with_default_filters(false).with_force_feedback(false).build() {
            Ok(pads) => Some(Self { pads, wanted, chosen: None, is_absence_reported: false }),
            Err(cause) => {
                tracing::warn!("cannot look for gamepads: {cause}");
                None
            }
        }
    }

    pub fn sample(&mut self) -> GamepadSample {
        let mut keys = Vec::new();
        let mut buttons = Vec::new();
        while let Some(event) = self.pads.next_event() {
            match event.event {
                EventType::ButtonPressed(button, _) if self.chosen == Some(event.id) => {
                    keys.extend(key(button));
                    buttons.extend(pad_button(button));
                }
                EventType::Disconnected if self.chosen == Some(event.id) => self.chosen = None,
                _ => {}
            }
        }
        if self.chosen.is_none() {
            self.choose();
        }
        let sticks = match self.chosen.map(|id| self.pads.gamepad(id)) {
            Some(pad) => read_sticks(|axis| pad.value(axis), |button| pad.is_pressed(button)),
            None => Sticks::default(),
        };
        GamepadSample { sticks, keys, buttons }
    }

    fn choose(&mut self) {
        let is_wanted = |node: &Path| {
            self.wanted.as_ref().is_none_or(|wanted| cyclorama_platform::is_same_input_device(wanted, node))
        };
        let candidates = self.pads.gamepads().map(|(_, pad)| pad).filter(|pad| is_wanted(pad.devpath()));
        // Some mice and keyboards pass for joysticks, so a model that the database knows comes first.
        let pad = candidates.min_by_key(|pad| pad.mapping_source() != MappingSource::SdlMappings);
        match pad {
            Some(pad) => tracing::info!("the gamepad is {} at {}", pad.name(), pad.devpath().display()),
            None if self.is_absence_reported => {}
            None => {
                let place = self.wanted.as_ref().map(|path| format!(" at {}", path.display())).unwrap_or_default();
                tracing::warn!("there is no gamepad{place} that this user may open. It may be plugged in at any time");
            }
        }
        self.chosen = pad.map(|pad| pad.id());
        self.is_absence_reported = self.chosen.is_none();
    }
}

/// The key that a button stands for.
fn key(button: Button) -> Option<&'static str> {
    match button {
        Button::South => Some("Tab"),
        Button::East => Some("r"),
        Button::North => Some("m"),
        _ => None,
    }
}

/// The buttons that the application is told of. In gilrs the second "trigger" is the real one.
fn pad_button(button: Button) -> Option<PadButton> {
    match button {
        Button::Start => Some(PadButton::Menu),
        Button::RightTrigger2 => Some(PadButton::Trigger),
        Button::DPadUp => Some(PadButton::Up),
        Button::DPadDown => Some(PadButton::Down),
        Button::DPadLeft => Some(PadButton::Left),
        Button::DPadRight => Some(PadButton::Right),
        _ => None,
    }
}

/// The shoulder buttons move the viewer up and down. In gilrs a stick's Y is up, and the "triggers" are the shoulder
/// buttons.
fn read_sticks(value: impl Fn(Axis) -> f32, is_pressed: impl Fn(Button) -> bool) -> Sticks {
    let stick = |axis| dead_zone(value(axis).into());
    let rise = f64::from(is_pressed(Button::RightTrigger)) - f64::from(is_pressed(Button::LeftTrigger));
    Sticks {
        movement: DVec3::new(stick(Axis::LeftStickX), rise, -stick(Axis::LeftStickY)),
        look: DVec2::new(stick(Axis::RightStickX), -stick(Axis::RightStickY)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sticks_and_the_shoulder_buttons_push() {
        let at_rest = |axis| if matches!(axis, Axis::LeftZ | Axis::RightZ) { -1.0 } else { 0.1 };
        let resting = read_sticks(at_rest, |button| matches!(button, Button::LeftTrigger2 | Button::South));
        assert_eq!((resting.movement, resting.look), (DVec3::ZERO, DVec2::ZERO));

        let forwards = |axis| if matches!(axis, Axis::LeftStickY | Axis::RightStickY) { 1.0 } else { 0.0 };
        let pushed = read_sticks(forwards, |button| button == Button::RightTrigger);
        assert_eq!((pushed.movement, pushed.look), (DVec3::new(0.0, 1.0, -1.0), DVec2::NEG_Y));
    }
}
