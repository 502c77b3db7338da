//! The glyphs of a graph's labels. Only the coordinator needs fonts, since nodes are sent each glyph's outline.

use std::collections::{BTreeSet, HashSet};

use cyclorama_assets::text::{Outline, OutlineId, shape};
use cyclorama_content::Update;
use cyclorama_scene::{Id, Tree};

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
            let new_outlines = shaped.outlines.into_iter().filter(|&(id, _)| self.sent.insert(id));
            update.outlines.extend(new_outlines.map(|(id, outline)| (id, Outline::clone(&outline))));
            update.layouts.push((entry.id, shaped.layout));
        }
    }

    /// Call it when an update has been taken back.
    pub fn forget_sent(&mut self) {
        self.sent.clear();
    }
}
