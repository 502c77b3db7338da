//! What the users do: in the windows, and with the wand.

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

/// Something that the user did in a window.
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
