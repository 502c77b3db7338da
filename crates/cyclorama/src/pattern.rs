//! What displays can show in place of the scene, for those who install them.

use clap::ValueEnum;
use cyclorama_render::Content;
use serde::{Deserialize, Serialize};

/// What the displays show in place of the scene.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// Lines a quarter of a metre apart in the room, with diagonals: for bezels, corners and warps
    Grid,
    /// Lines ten degrees apart around the viewer: for domes
    Globe,
    /// For blending and gain
    White,
    /// A fifth of white's light: for gamma
    #[value(alias = "grey")]
    Gray,
    /// Slanting bands of colour: for matching colours
    Bars,
    /// Bars that move with each frame: for tearing and lag
    Sweep,
    /// Each display's name, node, size and eye
    Names,
    /// Nothing at all
    #[value(alias = "blackout")]
    Black,
}

impl Pattern {
    /// What is shown once that key is pressed: P steps through the test patterns, and N and B switch theirs.
    pub(crate) fn after_key(shown: Option<Self>, key: &str) -> Option<Self> {
        let switch = |pattern| Some(pattern).filter(|_| shown != Some(pattern));
        let tests = &Self::value_variants()[..Self::Names as usize];
        match key {
            "n" | "N" => switch(Self::Names),
            "b" | "B" => switch(Self::Black),
            "p" | "P" => tests.get(tests.iter().position(|&test| Some(test) == shown).map_or(0, |at| at + 1)).copied(),
            _ => shown,
        }
    }

    pub(crate) fn content(self) -> Content {
        match self {
            Self::Grid => Content::Grid,
            Self::Globe => Content::Globe,
            Self::White => Content::White,
            Self::Gray => Content::Gray,
            Self::Bars => Content::Bars,
            Self::Sweep => Content::Sweep,
            Self::Names => Content::Card,
            Self::Black => Content::Views,
        }
    }
}
