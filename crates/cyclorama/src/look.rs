//! The user's choice of effects.

use clap::ValueEnum;
use cyclorama_site::Effects;

use crate::options::ShowOptions;

/// A set of effects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Look {
    /// The full look, but "view" leaves out what is too slow on the software driver
    #[default]
    Auto,
    /// Light from a sky, shadows, ambient occlusion and eye-dome lighting
    Full,
    /// Simple lights on black, which is fastest
    Plain,
}

impl ShowOptions {
    /// The effects that the user asks for.
    pub(crate) fn effects(&self) -> Effects {
        let mut effects = if self.look == Look::Plain { Effects::NONE } else { Effects::ALL };
        effects.shadows &= !self.no_shadows;
        effects.occlusion &= !self.no_occlusion;
        effects.eye_dome &= !self.no_eye_dome;
        effects
    }
}
