//! Small numbers for the models that a scene has, by which their pages and images are found.

use std::collections::{HashMap, HashSet};
use std::ops::Index;

use cyclorama_assets::Prepared;

use crate::AssetId;

/// A model keeps its slot for as long as the scene has it.
pub(super) type Slot = usize;

#[derive(Default)]
pub(super) struct Slots {
    models: Vec<Option<Prepared>>,
    by_asset: HashMap<AssetId, Slot>,
    empty: Vec<Slot>,
}

impl Slots {
    /// Empties the slots of all other models than these, and returns those slots with what they held.
    pub fn retain(&mut self, kept: &HashSet<AssetId>) -> Vec<(Slot, Prepared)> {
        let emptied = Vec::from_iter(self.by_asset.extract_if(|id, _| !kept.contains(id)).map(|(_, slot)| slot));
        self.empty.extend(&emptied);
        emptied.into_iter().filter_map(|slot| Some((slot, self.models[slot].take()?))).collect()
    }

    /// Gives a model a slot and returns it, unless the model has one.
    pub fn add(&mut self, id: AssetId, model: &Prepared) -> Option<Slot> {
        if self.by_asset.contains_key(&id) {
            return None;
        }
        let slot = self.empty.pop().unwrap_or_else(|| {
            self.models.push(None);
            self.models.len() - 1
        });
        self.models[slot] = Some(model.clone());
        self.by_asset.insert(id, slot);
        Some(slot)
    }

    pub fn of(&self, id: AssetId) -> Slot {
        self.by_asset[&id]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Prepared)> {
        self.models.iter().enumerate().filter_map(|(slot, model)| Some((slot, model.as_ref()?)))
    }
}

impl Index<Slot> for Slots {
    type Output = Prepared;

    fn index(&self, slot: Slot) -> &Prepared {
        self.models[slot].as_ref().expect("all that refers to a slot goes when it is emptied")
    }
}
