//! What each effect costs, and which ones give way when time is short.

use cyclorama_site::Effects;

/// One of the [`Effects`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// [`Effects::lighting`].
    Lighting,
    /// [`Effects::shadows`].
    Shadows,
    /// [`Effects::occlusion`].
    Occlusion,
    /// [`Effects::eye_dome`].
    EyeDome,
}

impl Effect {
    const ALL: [Self; 4] = [Self::Lighting, Self::Shadows, Self::Occlusion, Self::EyeDome];

    /// The time that it adds to a frame on the software driver, where the plain look takes 1. These are estimates, which
    /// `cargo xtask bench effects` can check.
    fn cost(self) -> f64 {
        match self {
            Self::Lighting => 0.3,
            Self::Shadows => 0.5,
            Self::Occlusion => 1.0,
            Self::EyeDome => 0.4,
        }
    }

    /// What messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lighting => "the sky's light",
            Self::Shadows => "shadows",
            Self::Occlusion => "ambient occlusion",
            Self::EyeDome => "eye-dome lighting",
        }
    }

    /// Those that are on in `effects`.
    pub fn each_of(effects: Effects) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |effect| effect.is_in(effects))
    }

    /// Whether it is on in `effects`.
    pub fn is_in(self, mut effects: Effects) -> bool {
        *self.switch(&mut effects)
    }

    /// Turns it off in `effects`, together with those that need it.
    pub fn turn_off(self, effects: &mut Effects) {
        *self.switch(effects) = false;
        effects.shadows &= effects.lighting;
        effects.occlusion &= effects.lighting;
    }

    /// Those that are on in `effects`, from the dearest to the cheapest.
    pub(crate) fn dearest_first(effects: Effects) -> Vec<Self> {
        let mut sorted = Vec::from_iter(Self::each_of(effects));
        sorted.sort_by(|a, b| b.cost().total_cmp(&a.cost()));
        // Lighting comes last whatever it costs, since the others need it.
        sorted.sort_by_key(|&effect| effect == Self::Lighting);
        sorted
    }

    fn switch(self, effects: &mut Effects) -> &mut bool {
        match self {
            Self::Lighting => &mut effects.lighting,
            Self::Shadows => &mut effects.shadows,
            Self::Occlusion => &mut effects.occlusion,
            Self::EyeDome => &mut effects.eye_dome,
        }
    }

    /// The costs of effects add up only if they are for the same kind of scene.
    fn is_for_points(self) -> bool {
        self == Self::EyeDome
    }
}

/// What is left of `effects` when the dearest are left out until the rest no longer halve the software driver's frame rate.
pub fn affordable_in_software(mut effects: Effects) -> Effects {
    for effect in Effect::dearest_first(effects) {
        let alike = Effect::each_of(effects).filter(|other| other.is_for_points() == effect.is_for_points());
        if alike.map(Effect::cost).sum::<f64>() >= 1.0 {
            effect.turn_off(&mut effects);
        }
    }
    effects
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_software_driver_keeps_the_cheapest_effects_that_do_not_halve_its_frame_rate() {
        let kept = affordable_in_software(Effects::ALL);
        for is_for_points in [false, true] {
            let mut alike = Effect::dearest_first(Effects::ALL);
            alike.retain(|effect| effect.is_for_points() == is_for_points);
            let cost_from = |first: usize| alike[first..].iter().map(|effect| effect.cost()).sum::<f64>();
            let first_kept = alike.iter().take_while(|effect| !effect.is_in(kept)).count();
            assert!(alike[first_kept..].iter().all(|effect| effect.is_in(kept)), "{kept:?}");
            assert!(cost_from(first_kept) < 1.0, "{kept:?}");
            assert!(first_kept == 0 || cost_from(first_kept - 1) >= 1.0, "{kept:?}");
        }
        assert_eq!(affordable_in_software(Effects::NONE), Effects::NONE);
    }
}
