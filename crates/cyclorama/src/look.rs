//! The user's choice of effects.

use clap::ValueEnum;
use cyclorama_site::Effects;

/// A set of effects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Look {
    /// Light from a sky, shadows, ambient occlusion and eye-dome lighting
    #[default]
    Full,
    /// Simple lights on black, which is fastest
    Plain,
}

impl Look {
    pub(crate) fn effects(self) -> Effects {
        match self {
            Self::Full => Effects::ALL,
            Self::Plain => Effects::NONE,
        }
    }
}
