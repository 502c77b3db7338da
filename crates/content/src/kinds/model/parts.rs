//! The looks of each item's instances, which are worked out again only when its parts' looks change.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use cyclorama_assets::{InstanceLook, InstanceLooks};
use cyclorama_scene::{Edit, Id, Node, PartLooks};

use super::OpenModel;
use crate::task::Shown;
use crate::{AssetId, Scene};

/// Each face of a ghosted part has this opacity.
pub(super) const GHOST_OPACITY: f32 = 0.12;

#[derive(Default)]
pub(super) struct ItemLooks(RefCell<HashMap<Id, Known>>);

struct Known {
    asset: AssetId,
    given: PartLooks,
    looks: Rc<InstanceLooks>,
}

impl ItemLooks {
    /// Forgets what edits have made untrue.
    pub fn follow(&mut self, scene: &Scene, edits: &[Edit]) {
        let holds = |id: Id, known: &Known| matches!(scene.tree.get(id).map(|entry| &entry.node), Ok(Node::Item(item)) if item.parts == known.given);
        let all = self.0.get_mut();
        for edit in edits {
            match *edit {
                Edit::Add { id, .. } | Edit::Set { id, .. } if all.get(&id).is_some_and(|known| !holds(id, known)) => {
                    all.remove(&id);
                }
                Edit::Remove { .. } | Edit::Clear {} => all.retain(|&id, _| scene.tree.get(id).is_ok()),
                _ => {}
            }
        }
    }

    /// `None` if all of the item's parts are drawn as usual.
    pub fn of(&self, node: &Shown<'_>) -> Option<Rc<InstanceLooks>> {
        let Node::Item(item) = &node.entry.node else { return None };
        let (asset, OpenModel { prepared, .. }) = node.opened();
        if item.parts.is_default() || prepared.part_tree().is_empty() {
            return None;
        }
        let mut all = self.0.borrow_mut();
        if all.get(&node.entry.id).is_none_or(|known| known.asset != asset) {
            let states = item.parts.resolve(prepared.part_tree());
            let looks = InstanceLooks::new(prepared, |part| {
                let state = states.of(part);
                let look = InstanceLook { is_ghosted: state.is_ghosted, is_highlighted: state.is_highlighted };
                (!state.is_hidden).then_some(look)
            });
            all.insert(node.entry.id, Known { asset, given: item.parts.clone(), looks: Rc::new(looks) });
        }
        Some(all[&node.entry.id].looks.clone())
    }
}
