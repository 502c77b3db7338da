//! The glyphs of a graph's labels and legends. Only the coordinator needs fonts, since nodes are sent each glyph's outline.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use cyclorama_assets::text::{Outline, OutlineId, shape};
use cyclorama_content::{ShapedLegend, Update};
use cyclorama_scene::{Id, Node, Tree};

use super::items::Items;

#[derive(Default)]
pub(super) struct Labels {
    /// The outlines that earlier updates have.
    sent: HashSet<OutlineId>,
    /// The letters that no font has, of which the user has heard.
    missing: HashSet<char>,
}

impl Labels {
    /// Shapes the text of the labels among `touched`, and adds the result to `update`.
    pub fn follow(&mut self, tree: &Tree, touched: &BTreeSet<Id>, update: &mut Update) {
        for entry in touched.iter().filter_map(|&id| tree.get(id).ok()) {
            let Some(label) = entry.node.as_label() else { continue };
            let shaped = shape(&label.text, label.align.share_to_the_left());
            if let Some(letter) = shaped.missing.filter(|&letter| self.missing.insert(letter)) {
                let code = u32::from(letter);
                tracing::warn!(
                    "no font on this machine has the letter {letter} (U+{code:04X}); install one for its script"
                );
            }
            self.send(shaped.outlines, update);
            update.layouts.push((entry.id, shaped.layout));
        }
    }

    /// Lays out the legends of the items among `touched`, and adds the result to `update`.
    pub fn follow_legends(&mut self, tree: &Tree, items: &Items, touched: &BTreeSet<Id>, update: &mut Update) {
        // The tiles of a survey have different classes, and one legend lists them all.
        let mut all_classes = BTreeMap::new();
        for entry in touched.iter().filter_map(|&id| tree.get(id).ok()) {
            let Node::Item(item) = &entry.node else { continue };
            let shaped = items.description(entry.id).and_then(|asset| {
                let own = asset.field.as_ref()?;
                let field = match own.shows_classes(&item.coloring) {
                    true => all_classes.entry(&own.name).or_insert_with(|| items.in_all_items(own)),
                    false => own,
                };
                ShapedLegend::of(asset, field, &item.coloring)
            });
            let legend = shaped.map(|ShapedLegend { legend, outlines }| {
                self.send(outlines, update);
                legend
            });
            update.legends.push((entry.id, legend));
        }
    }

    /// Adds the outlines that no earlier update has.
    fn send(&mut self, outlines: BTreeMap<OutlineId, Arc<Outline>>, update: &mut Update) {
        let new_outlines = outlines.into_iter().filter(|&(id, _)| self.sent.insert(id));
        update.outlines.extend(new_outlines.map(|(id, outline)| (id, Outline::clone(&outline))));
    }

    /// Call it when an update has been taken back.
    pub fn forget_sent(&mut self) {
        self.sent.clear();
    }
}
