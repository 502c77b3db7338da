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

/// What a device last said of its controls.
#[derive(Default)]
pub(super) struct Controls {
    held: BTreeSet<u32>,
    /// Buttons that went down since the last frame, so that a click between two frames counts.
    pressed: BTreeSet<u32>,
    channels: Vec<f64>,
    /// 0 until the device has sent the states of all its buttons.
    button_count: u32,
}

/// Which of a device's controls are the wand's.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Share {
    /// The first 32 buttons, and the first 2 channels.
    All,
    /// Those of whichever of these Flysticks is in use.
    Flysticks(RangeInclusive<u32>),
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
        (0..).zip(are_down).for_each(|(number, &is_down)| self.set_button(number, is_down));
    }

    pub fn set_channels(&mut self, channels: Vec<f64>) {
        self.channels = channels;
    }

    /// Lets go of the buttons and the sticks. Devices send only changes, so a release that was missed never comes.
    pub fn release(&mut self) {
        self.held.clear();
        self.channels.fill(0.0);
    }

    /// The share of a wand on `sensor`. `seen` are the sensors that have reported, and `heads` those that follow heads.
    pub fn share(&self, sensor: u32, seen: &BTreeSet<u32>, heads: impl Iterator<Item = u32>) -> Share {
        let counts = [(self.button_count, BUTTONS_EACH), (self.channels.len() as u32, CHANNELS_EACH)];
        let flysticks = counts.iter().map(|(count, each)| count / each).max().unwrap_or(0);
        if flysticks < 2 || counts.iter().any(|&(count, each)| count != 0 && count != flysticks * each) {
            return Share::All;
        }

        // The Flysticks have the last sensors, and none of them is a head. That bounds the first one's sensor.
        let last_sensor = seen.last().map_or(sensor, |&last| last.max(sensor));
        let after_heads = heads.filter(|&head| head < sensor).max().map_or(0, |head| head + 1);
        let first = last_sensor.saturating_sub(flysticks - 1).max(after_heads).min(sensor);
        match sensor - first {
            // Until both counts are known, this may be one wand with many buttons.
            0 if counts.iter().any(|&(count, _)| count == 0) => Share::All,
            number if seen.range(first..sensor).next().is_some() => Share::Flysticks(number..=number),
            // No Flystick before this one is in the room, so the one in use is this one, whatever its number.
            number => Share::Flysticks(0..=number),
        }
    }

    /// The wand's buttons as bits, and its stick, for one frame.
    pub fn take(&mut self, share: &Share) -> (u32, Vec2) {
        let (flysticks, buttons_each) = match share {
            Share::All => (0..=0, u32::BITS),
            Share::Flysticks(numbers) => (numbers.clone(), BUTTONS_EACH),
        };
        let pressed = std::mem::take(&mut self.pressed);
        let own = self.held.union(&pressed).filter(|&number| flysticks.contains(&(number / buttons_each)));
        let buttons = own.fold(0, |bits, number| bits | 1 << (number % buttons_each));

        let channel = |index: u32| match self.channels.get(index as usize) {
            Some(value) if value.is_finite() => value.clamp(-1.0, 1.0) as f32,
            _ => 0.0,
        };
        let sticks = flysticks.map(|number| [0, 1].map(|axis| channel(number * CHANNELS_EACH + axis))).map(Vec2::from);
        let stick = sticks.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        (buttons, stick.unwrap_or_default())
    }
}
