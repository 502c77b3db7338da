//! What the users do: in the windows, with the wand and with the gamepad.

use glam::{DAffine3, Vec2};
use serde::{Deserialize, Serialize};

/// A tracked pointer.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Wand {
    /// Where the wand is. It points along its -Z.
    pub room_from_wand: DAffine3,
    /// Bit N is set if button N is down, or has been since the last frame.
    pub buttons: u32,
    /// How far its stick is pushed right and forwards, from -1 to 1.
    pub stick: Vec2,
}

/// Something that the user did in a window, or on the gamepad.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Input {
    /// The pointer moved, right and down, in heights of the window, while a button was held.
    Drag(Button, Vec2),
    /// The wheel turned away from the user by this many notches.
    Scroll(f32),
    /// A key was pressed: its character, or a name such as `Space` or `ArrowLeft`.
    Key(String),
    /// A key was let go. It is named as in [`Input::Key`].
    Release(String),
    /// The mouse has moved to a place, or has left the windows. A frame gets only the latest of these.
    Pointer(Option<Place>),
    /// The primary button went down.
    ButtonDown(Place),
    /// The primary button is being let go, and has made no drag.
    Click(Place),
    /// The primary button was let go.
    ButtonUp(Place),
    /// One of the gamepad's buttons that do not steer was pressed.
    Pad(PadButton),
}

/// A point of a display's picture. [`Frame::ray_through`](crate::Frame::ray_through) gives the ray that it shows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The display's index in the site.
    pub display: usize,
    /// In shares of its width and its height, from the top left.
    pub at: Vec2,
}

/// A button of the gamepad.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PadButton {
    /// Start, which is also called Menu or Options.
    Menu,
    /// The right trigger.
    Trigger,
    /// The top of the directional pad.
    Up,
    /// Its bottom.
    Down,
    /// Its left.
    Left,
    /// Its right.
    Right,
}

/// A button of the mouse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Button {
    /// The left button.
    Primary,
    /// The right or middle button, or the left one with Shift.
    Secondary,
}
