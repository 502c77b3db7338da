//! A device's buttons and analog channels, and which of them are the wand's.
//!
//! VRPN's DTrack driver is one device for all Flysticks. It numbers their sensors after those of the other bodies, and
//! gives each Flystick 8 buttons and 2 channels, from 0. It never says how many bodies there are.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use glam::Vec2;

const BUTTONS_EACH: u32 = 8;
const CHANNELS_EACH: u32 = 2;
/// VRPN's own limit.
const MAX_BUTTONS: u32 = 256;

/// The latest state of a device's controls.
#[derive(Default)]
pub(super) struct Controls {
    held: BTreeSet<u32>,
    /// Buttons that went down since the last frame, so that a click between two frames counts.
    pressed: BTreeSet<u32>,
    channels: Vec<f64>,
    /// This is 0 until the device has sent the states of all its buttons.
    button_count: u32,
}

/// Which of a device's controls are the wand's.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum WandMapping {
    /// The first 32 buttons, and the first 2 channels.
    All,
    /// The controls of whichever of these Flysticks is in use.
    Flysticks(RangeInclusive<u32>),
}

/// The wand's controls in one frame.
pub(super) struct WandControls {
    /// Bit N is set if button N is down, or has been since the last frame.
    pub buttons: u32,
    pub stick: Vec2,
}

impl Controls {
    pub fn set_button(&mut self, number: u32, is_down: bool) {
        if is_down && number < MAX_BUTTONS {
            self.held.insert(number);
            self.pressed.insert(number);
        } else {
            self.held.remove(&number);
        }
    }

    pub fn set_buttons(&mut self, are_down: &[bool]) {
        self.held.clear();
        self.button_count = are_down.len() as u32;
        for (number, &is_down) in (0..).zip(are_down) {
            self.set_button(number, is_down);
        }
    }

    pub fn set_channels(&mut self, channels: Vec<f64>) {
        self.channels = channels;
    }

    /// Lets go of the buttons and the sticks. Devices send only changes, so a release that was missed never comes.
    pub fn release(&mut self) {
        self.held.clear();
        self.channels.fill(0.0);
    }

    /// Works out which controls belong to the wand on `sensor`. `seen` are the sensors that have reported, and `heads`
    /// those that follow heads.
    pub fn guess_mapping(&self, sensor: u32, seen: &BTreeSet<u32>, heads: impl Iterator<Item = u32>) -> WandMapping {
        let channel_count = self.channels.len() as u32;
        let flysticks = (self.button_count / BUTTONS_EACH).max(channel_count / CHANNELS_EACH);
        let buttons_fit = self.button_count == 0 || self.button_count == flysticks * BUTTONS_EACH;
        let channels_fit = channel_count == 0 || channel_count == flysticks * CHANNELS_EACH;
        if flysticks < 2 || !buttons_fit || !channels_fit {
            return WandMapping::All;
        }

        // The Flysticks have the last sensors, and none of them is a head. That bounds the first one's sensor.
        let last_sensor = seen.last().map_or(sensor, |&last| last.max(sensor));
        let after_heads = heads.filter(|&head| head < sensor).max().map_or(0, |head| head + 1);
        let first = last_sensor.saturating_sub(flysticks - 1).max(after_heads).min(sensor);
        match sensor - first {
            // Until both counts are known, this may be one wand with many buttons.
            0 if self.button_count == 0 || channel_count == 0 => WandMapping::All,
            number if seen.range(first..sensor).next().is_some() => WandMapping::Flysticks(number..=number),
            // No Flystick before this one is in the room, so the one in use is this one, whatever its number.
            number => WandMapping::Flysticks(0..=number),
        }
    }

    /// Gives one frame the wand's controls, and forgets the clicks since the last.
    pub fn take(&mut self, mapping: &WandMapping) -> WandControls {
        let (flysticks, buttons_each) = match mapping {
            WandMapping::All => (0..=0, u32::BITS),
            WandMapping::Flysticks(numbers) => (numbers.clone(), BUTTONS_EACH),
        };
        let pressed = std::mem::take(&mut self.pressed);
        let mut buttons = 0;
        for number in self.held.union(&pressed) {
            if flysticks.contains(&(number / buttons_each)) {
                buttons |= 1 << (number % buttons_each);
            }
        }

        let channel = |index: u32| match self.channels.get(index as usize) {
            Some(value) if value.is_finite() => value.clamp(-1.0, 1.0) as f32,
            _ => 0.0,
        };
        let stick_of = |number: u32| Vec2::new(channel(number * CHANNELS_EACH), channel(number * CHANNELS_EACH + 1));
        // The stick that is pushed farthest is the one in use.
        let stick = flysticks.map(stick_of).max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        WandControls { buttons, stick: stick.unwrap_or_default() }
    }
}
