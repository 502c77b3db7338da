//! What displays can show in place of the scene, for those who install them.

use clap::ValueEnum;
use cyclorama_output::Content;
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
    /// The patterns that P steps through, after which the scene is shown again.
    const TESTS: [Self; 6] = [Self::Grid, Self::Globe, Self::White, Self::Gray, Self::Bars, Self::Sweep];

    /// What is shown once that key is pressed: P steps through the test patterns, and N toggles the names.
    pub(crate) fn after_key(shown: Option<Self>, key: &str) -> Option<Self> {
        match key {
            "n" | "N" => Some(Self::Names).filter(|&names| shown != Some(names)),
            "p" | "P" => {
                let shown_index = Self::TESTS.iter().position(|&test| Some(test) == shown);
                Self::TESTS.get(shown_index.map_or(0, |index| index + 1)).copied()
            }
            _ => shown,
        }
    }

    /// The notice for a key that has brought up a pattern, or has taken the last one away.
    pub(crate) fn notice(shown: Option<Self>) -> String {
        shown.map_or("no test pattern".into(), |pattern| format!("test pattern: {pattern:?}").to_lowercase())
    }

    /// What the displays compose for this pattern.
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
