//! Choosing each frame's effects, from the scene, the nodes' drivers and the frame's quality.

use cyclorama_site::guard_px;

use super::events::{Action, Context};
use super::membership::Membership;
use crate::coordinator::effects::{Omissions, common};
use crate::protocol::FrameState;

#[derive(Default)]
pub(super) struct EffectChoice {
    /// Whether any node drew in software at the first frame. Nodes that join later do as the others do.
    is_for_software: Option<bool>,
    omissions: Omissions,
}

impl EffectChoice {
    /// Fills in the effects of a state that has its quality, and all that follows from them.
    pub fn choose(&mut self, state: &mut FrameState, membership: &Membership, context: &mut Context<'_>) {
        let has_software_node = || membership.slots.iter().flat_map(|slot| &slot.gpu).any(|gpu| gpu.is_software);
        state.is_for_software = *self.is_for_software.get_or_insert_with(has_software_node);
        let of_show = context.show.settings.for_driver(state.is_for_software).effects;
        if let Some(names) = self.omissions.take_untold(state.useful_effects, of_show) {
            let warning =
                format!("leaving out {names}, to keep up the frame rate in software; --look full keeps every effect");
            context.act(Action::Warn(None, warning));
        }

        state.effects = common(of_show, state.quality.effects);
        // A scene without points is spared the guard band.
        state.effects.eye_dome &= state.useful_effects.eye_dome;
        state.planned_guard_px = if context.show.split.is_sort_last() { guard_px(state.effects) } else { 0 };
    }
}
