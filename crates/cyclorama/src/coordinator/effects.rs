//! Which effects would change the scene as it is now, and which of those a split by data must leave out.

use cyclorama_plan::Effect;
use cyclorama_site::Effects;

use crate::erased::DynApplication;

/// Follows the application's world.
pub(super) struct SceneEffects {
    /// The effects that the show would have with another split.
    wanted: Effects,
    is_split_by_data: bool,
    useful: Effects,
    omissions: Omissions,
}

impl SceneEffects {
    pub fn new(wanted: Effects, is_split_by_data: bool) -> Self {
        Self { wanted, is_split_by_data, useful: Effects::NONE, omissions: Omissions::default() }
    }

    /// Those that the user wants, that would change the scene, and that the split can have.
    pub fn useful(&self) -> Effects {
        self.useful
    }

    /// Call it for the first frame, and whenever the world has changed.
    pub fn follow(&mut self, application: &dyn DynApplication) {
        let of_scene = common(self.wanted, application.effects());
        self.useful = of_scene;
        if !self.is_split_by_data {
            return;
        }
        self.useful.shadows = false;
        self.useful.occlusion = false;
        self.useful.eye_dome = of_scene.eye_dome && application.can_draw_composited();
        if let Some(names) = self.omissions.take_untold(of_scene, self.useful) {
            tracing::warn!(
                "--split data leaves out {names} in this scene, since no node holds all of it; --split screen keeps every effect"
            );
        }
    }
}

/// The effects that are in both sets.
pub(super) fn common(mut effects: Effects, others: Effects) -> Effects {
    for effect in Effect::each_of(effects).filter(|effect| !effect.is_in(others)) {
        effect.turn_off(&mut effects);
    }
    effects
}

/// The effects of which the user has been told that they are left out.
#[derive(Default)]
pub(super) struct Omissions(Vec<Effect>);

impl Omissions {
    /// Lists in words those of the `wanted` effects that are not `kept`, leaving out any that it has listed before.
    pub fn take_untold(&mut self, wanted: Effects, kept: Effects) -> Option<String> {
        let is_new = |effect: &Effect| !effect.is_in(kept) && !self.0.contains(effect);
        let untold = Vec::from_iter(Effect::each_of(wanted).filter(is_new));
        self.0.extend(&untold);
        let names = Vec::from_iter(untold.into_iter().map(Effect::name));
        match names.split_last()? {
            (only, []) => Some((*only).to_owned()),
            (last, others) => Some(format!("{} and {last}", others.join(", "))),
        }
    }
}
