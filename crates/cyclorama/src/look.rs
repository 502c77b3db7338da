//! The user's choice of effects.

use clap::ValueEnum;
use cyclorama_site::{Effects, MAX_SIDE, Site, guard_px};

use crate::application::Settings;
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

    /// Takes from the settings that the application has made what these options or the site rule out.
    pub(crate) fn fit_look(&self, mut settings: Settings, site: &Site) -> Settings {
        settings.smooths_edges &= settings.effects.lighting && !self.no_smooth_edges;
        // No GPU could draw such a view with its guard band.
        let longest_side = site.views().iter().map(|view| view.view.size.max_element()).max().unwrap_or(0);
        settings.effects.eye_dome &= longest_side + 2 * guard_px(settings.effects) <= MAX_SIDE;
        settings
    }
}
