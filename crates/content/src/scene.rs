//! A scene as nodes have it: the tree, and what the coordinator has made of its items and its text.

use std::collections::BTreeMap;

use cyclorama_assets::text::{Layout, Outline, OutlineId};
use cyclorama_media::Playhead;
use cyclorama_scene::{Anchors, Color, Edit, EditError, Id, Node, Tree};
use cyclorama_site::Effects;
use glam::DAffine3;
use serde::{Deserialize, Serialize};

use crate::{AssetId, Error, Legend, Partition};

/// The retained scene.
#[derive(Default, Serialize, Deserialize)]
pub struct Scene {
    pub(crate) tree: Tree,
    /// The asset of each item that has a source.
    pub(crate) bindings: BTreeMap<Id, Binding>,
    /// The glyphs of each label.
    pub(crate) layouts: BTreeMap<Id, Layout>,
    /// The legend of each item that has one.
    pub(crate) legends: BTreeMap<Id, Legend>,
    /// Every outline that a label has had. The fonts bound their number.
    pub(crate) outlines: BTreeMap<OutlineId, Outline>,
    /// Where each film is, whether or not an item shows it yet.
    pub(crate) playheads: BTreeMap<AssetId, Playhead>,
}

/// The asset that an item shows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    /// The asset's id.
    pub asset: AssetId,
    /// How the asset can be divided.
    pub partition: Partition,
    /// The effects that would change its picture.
    pub effects: Effects,
}

/// Edits, with all that a scene needs in order to show their result.
#[derive(Default, Serialize, Deserialize)]
pub struct Update {
    /// Their items need no sources.
    pub edits: Vec<Edit>,
    /// The asset of each item that they add or set. Of an id that comes twice, the last counts.
    pub bindings: Vec<(Id, Option<Binding>)>,
    /// The same for the glyphs of each label.
    pub layouts: Vec<(Id, Layout)>,
    /// The same for the legend of each item.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub legends: Vec<(Id, Option<Legend>)>,
    /// The outlines of those glyphs, unless the scene has them.
    pub outlines: Vec<(OutlineId, Outline)>,
    /// Where all films now are, if that has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub playheads: Option<BTreeMap<AssetId, Playhead>>,
}

impl Update {
    /// Adds an update that follows this one.
    pub fn append(&mut self, later: Self) {
        self.edits.extend(later.edits);
        self.bindings.extend(later.bindings);
        self.layouts.extend(later.layouts);
        self.legends.extend(later.legends);
        self.outlines.extend(later.outlines);
        self.playheads = later.playheads.or(self.playheads.take());
    }

    /// Whether it may change which assets the scene shows.
    pub fn may_rebind(&self) -> bool {
        !self.bindings.is_empty() || self.has_removal()
    }

    fn has_removal(&self) -> bool {
        self.edits.iter().any(|edit| matches!(edit, Edit::Remove { .. } | Edit::Clear {}))
    }
}

impl Scene {
    /// Makes all of an update or none of it.
    pub fn apply(&mut self, update: &Update) -> Result<(), EditError> {
        self.tree.apply(&update.edits)?;
        for &(id, binding) in &update.bindings {
            match binding {
                Some(binding) => self.bindings.insert(id, binding),
                None => self.bindings.remove(&id),
            };
        }
        self.layouts.extend(update.layouts.iter().cloned());
        for (id, legend) in &update.legends {
            match legend {
                Some(legend) => self.legends.insert(*id, legend.clone()),
                None => self.legends.remove(id),
            };
        }
        self.outlines.extend(update.outlines.iter().cloned());
        if let Some(playheads) = &update.playheads {
            self.playheads.clone_from(playheads);
        }
        if update.has_removal() {
            let node = |id| self.tree.get(id).ok().map(|entry| &entry.node);
            self.bindings.retain(|&id, _| matches!(node(id), Some(Node::Item(_) | Node::Model { .. })));
            self.legends.retain(|&id, _| matches!(node(id), Some(Node::Item(_))));
            self.layouts.retain(|&id, _| matches!(node(id), Some(Node::Label(_) | Node::Billboard { .. })));
        }
        Ok(())
    }

    /// A hash of its tree.
    pub fn digest(&self) -> u64 {
        self.tree.digest()
    }

    /// The assets of its items, shown or hidden. One may come several times.
    pub fn assets(&self) -> impl Iterator<Item = AssetId> {
        self.bindings.values().map(|binding| binding.asset)
    }

    /// The effects that would change the picture of its items, shown or hidden.
    pub fn effects(&self) -> Effects {
        let mut effects = Effects::NONE;
        for binding in self.bindings.values() {
            effects.lighting |= binding.effects.lighting;
            effects.shadows |= binding.effects.shadows;
            effects.occlusion |= binding.effects.occlusion;
            effects.eye_dome |= binding.effects.eye_dome;
        }
        effects
    }

    /// Whether all that it shows now is opaque, but for labels and legends.
    pub fn is_opaque_but_for_text(&self) -> bool {
        self.partition_with(false).is_ok_and(|partition| partition == Partition::Anyhow)
    }

    /// How what it shows now can be divided in a split by data.
    pub fn partition(&self) -> Result<Partition, Error> {
        self.partition_with(true)
    }

    fn partition_with(&self, counts_text: bool) -> Result<Partition, Error> {
        let mut strictest = Partition::Anyhow;
        let mut drawn_count = 0;
        self.tree.walk(
            &Anchors::of_scene(DAffine3::IDENTITY),
            |_, _| true,
            true,
            |entry, placement| {
                let is_label = self.layouts.contains_key(&entry.id);
                if is_label && !counts_text {
                    return;
                }
                let own = if is_label || counts_text && self.legends.contains_key(&entry.id) {
                    Partition::InOrder
                } else if let Some(binding) = self.bindings.get(&entry.id) {
                    binding.partition
                } else if self.tree.drawn(entry) == 0 {
                    return;
                } else if self.tree.has_translucent_colors(entry) {
                    Partition::InOrder
                } else {
                    Partition::Anyhow
                };
                let has_ghosts = matches!(&entry.node, Node::Item(item) if !item.parts.ghosted.is_empty());
                let inherited =
                    if placement.opacity < 1.0 || has_ghosts { Partition::InOrder } else { Partition::Anyhow };
                strictest = strictest.max(own).max(inherited);
                drawn_count += 1;
            },
        );
        if strictest == Partition::Brightest && drawn_count > 1 {
            return Err(Error::Unsuitable(Partition::ONLY_ALONE.into()));
        }
        Ok(strictest)
    }

    /// The root's background, in linear light.
    pub(crate) fn background(&self) -> wgpu::Color {
        let Ok(Node::Root { background }) = self.tree.get(Id::ROOT).map(|root| &root.node) else {
            return wgpu::Color::BLACK;
        };
        linear(*background)
    }
}

/// An opaque colour in linear light.
pub(crate) fn linear(color: Color) -> wgpu::Color {
    let decode = |value: f64| if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let [r, g, b, _] = color.map(|byte| decode(f64::from(byte) / 255.0));
    wgpu::Color { r, g, b, a: 1.0 }
}

impl Partition {
    /// Why a scene cannot be divided that has [`Self::Brightest`] beside something else.
    pub const ONLY_ALONE: &str = "a volume's maximum depends on all of a ray, so it can be divided only if it is shown \
        alone; use --split screen or --split time";
}
