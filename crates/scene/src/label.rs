//! Labels: text in the scene.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::{Color, Node};

/// Text in any script for which the coordinator's machine has a font.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Label {
    /// It may have several lines.
    pub text: String,
    /// The point that the text is aligned to.
    pub position: Vec3,
    /// The height of one line.
    pub height: f32,
    /// The colour of the letters.
    pub color: Color,
    /// The colour of the board behind them.
    pub background: Color,
    /// How it is turned.
    pub facing: Facing,
    /// Which side of each line lies at the position.
    pub align: Align,
    /// Which edge of the whole text lies at the position.
    pub vertical_align: VerticalAlign,
}

impl Default for Label {
    fn default() -> Self {
        Self {
            text: String::new(),
            position: Vec3::ZERO,
            height: 0.1,
            color: [255; 4],
            background: [0; 4],
            facing: Facing::Viewer,
            align: Align::Center,
            vertical_align: VerticalAlign::Middle,
        }
    }
}

impl Label {
    /// White text without a board, centred on the origin, which faces the viewer. A line is 0.1 high.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl From<Label> for Node {
    fn from(label: Label) -> Self {
        Self::Label(label)
    }
}

/// How a label is turned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Facing {
    /// Upright, and towards the viewer's head, so that all screens and both eyes agree on it.
    Viewer,
    /// In the plane of its parent's X and Y.
    Flat,
    /// On the wall, and in the coordinates of [`Anchor::Wall`](crate::Anchor::Wall).
    Wall,
}

/// Which side of a line lies at its label's position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "they are the sides")]
pub enum Align {
    Left,
    Center,
    Right,
}

impl Align {
    /// The share of a line that lies to the left of its label's position.
    #[doc(hidden)]
    pub fn share_to_the_left(self) -> f32 {
        match self {
            Self::Left => 0.0,
            Self::Center => 0.5,
            Self::Right => 1.0,
        }
    }
}

/// Which edge of a text lies at its label's position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "they are the edges")]
pub enum VerticalAlign {
    Top,
    Middle,
    Bottom,
}
