//! What the tools need to know of a graph.

use cyclorama_assets::NamedPart;
use cyclorama_assets::read::is_of_a_patient;
use cyclorama_content::Description;
use cyclorama_scene::{Anchors, Id, Placement};
use glam::{DAffine3, DVec3};

use super::editor::Graph;

impl Graph {
    /// The items that show a file or an array.
    pub(crate) fn item_ids(&self) -> Vec<Id> {
        self.items.assets().map(|(id, _)| id).collect()
    }

    pub(crate) fn description(&self, item: Id) -> Option<&Description> {
        self.items.description(item)
    }

    pub(crate) fn part_tree(&self, item: Id) -> &[NamedPart] {
        self.items.part_tree(item)
    }

    /// Its node's name, or else its file's. A scan's file is often named after the patient, and the wall must not show that.
    pub(crate) fn item_name(&self, item: Id) -> String {
        let of_node = self.tree.get(item).ok().map(|entry| entry.name.clone()).filter(|name| !name.is_empty());
        let of_file = || match self.items.path(item)? {
            path if is_of_a_patient(path) => Some("the scan".into()),
            path => Some(path.file_name()?.to_string_lossy().into_owned()),
        };
        of_node.or_else(of_file).unwrap_or_else(|| self.description(item).map_or("item", |asset| &asset.kind).into())
    }

    /// A node and all above it, from the node upwards.
    pub(crate) fn lineage(&self, id: Id) -> Vec<Id> {
        let parent = |&id: &Id| Some(self.tree.get(id).ok().filter(|_| id != Id::ROOT)?.parent);
        std::iter::successors(Some(id), parent).collect()
    }

    /// The metres in one unit of an item: its own, its file's, those of an item above it, or else the scene's. A picture's
    /// pixels have a size only if it gives one itself.
    pub(crate) fn units(&self, item: Id, scene_units: Option<f64>) -> Option<f64> {
        let own_units = |id| self.items.as_shown(self.tree.get(id).ok()?).as_item()?.units;
        if self.description(item)?.picture.is_some() {
            return own_units(item);
        }
        // glTF is in metres by its specification, and so names no units.
        let extension = self.items.path(item).and_then(|path| path.extension()).unwrap_or_default();
        let is_gltf = ["glb", "gltf"].iter().any(|ending| extension.eq_ignore_ascii_case(ending));
        self.lineage(item).into_iter().find_map(own_units).or(scene_units).or(is_gltf.then_some(1.0))
    }

    /// Where a node is, unless it is hidden.
    fn placement(&self, id: Id, anchors: &Anchors) -> Option<Placement> {
        self.tree.placement_as(id, anchors, &|entry| self.items.as_shown(entry))
    }

    /// Where the coordinates of an item's file are, unless the item is hidden.
    pub(crate) fn placement_of_file(&self, item: Id, anchors: &Anchors) -> Option<Placement> {
        let mut placement = self.placement(item, anchors)?;
        let description = self.description(item)?;
        let shown = self.items.as_shown(self.tree.get(item).ok()?);
        // A flat picture without units is as large as fits.
        if let Some(item) = shown.as_item().filter(|item| description.picture.is_some() && item.units.is_none()) {
            let fit = Placement::room_to_fill(&item, anchors) / description.bounds.size().truncate();
            let node_from_file = DAffine3::from_scale(DVec3::splat(fit.min_element()));
            placement.room_from_node *= node_from_file;
            placement.anchor_from_node *= node_from_file;
        }
        Some(placement)
    }

    /// Where the coordinates are that an item's matrix leads to, unless the item is hidden.
    pub(crate) fn room_from_parent(&self, item: Id, anchors: &Anchors) -> Option<DAffine3> {
        let entry = self.tree.get(item).ok()?;
        if self.items.as_shown(entry).as_item()?.fixed_to.is_none() {
            return Some(self.placement(entry.parent, anchors)?.room_from_node);
        }
        let own = self.placement(item, anchors)?;
        Some(own.room_from_node * own.anchor_from_node.inverse())
    }

    /// Whether it has an item that a split by data can divide only if nothing else is drawn.
    pub(crate) fn has_solitary_item(&self) -> bool {
        self.items.has_solitary()
    }

    /// How many edits have been made since the last call.
    #[cfg(test)]
    pub(crate) fn take_edit_count(&mut self) -> usize {
        self.take_unsent().update.edits.len()
    }
}
