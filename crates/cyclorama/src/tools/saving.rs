//! From the tools' state to a scene's markup, and back.

use cyclorama_scene::Id;

use super::Tools;
use super::command::{Point, ToolError};
use super::markup::{ItemMarkup, Markup, SavedLabel, WHOLE_ITEM};
use super::part_lists::Names;
use crate::graph::Graph;

impl Tools {
    /// The sections, and the markup of these items.
    pub fn markup(&self, graph: &Graph, items: &[Id]) -> Markup {
        Markup {
            sections: self.sections.all().iter().map(|section| section.cut).collect(),
            items: items.iter().map(|&item| self.item_markup(graph, item)).collect(),
        }
    }

    fn item_markup(&self, graph: &Graph, item: Id) -> ItemMarkup {
        let Ok(edited) = self.items.get(graph, item) else { return ItemMarkup::default() };
        let names = Names::of(graph.part_tree(item));
        let named = |is_whole: bool, parts: &[u32]| {
            let whole = is_whole.then(|| WHOLE_ITEM.to_owned());
            whole.into_iter().chain(parts.iter().filter_map(|&part| names.name(part))).collect()
        };
        let labels = self.labels.iter().filter(|label| label.at.item == item);
        ItemMarkup {
            hidden: named(edited.original.visible && !edited.own.visible, &edited.own.hidden),
            ghosted: named(edited.is_ghosted(), &edited.own.ghosted),
            labels: labels.map(|label| SavedLabel { text: label.text.clone(), point: label.at.position }).collect(),
        }
    }

    /// Adds a markup to these items. Returns a warning for each thing in it that cannot be shown.
    pub fn restore(&mut self, graph: &mut Graph, items: &[Id], markup: &Markup) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut errors = Vec::new();
        for &cut in &markup.sections {
            let id = self.next_id();
            errors.extend(self.sections.set(graph, id, cut).err());
        }
        for (&item, markup) in items.iter().zip(&markup.items) {
            errors.extend(self.restore_parts(graph, item, markup, &mut warnings).err());
            for SavedLabel { text, point } in &markup.labels {
                errors.extend(self.push_label(Point { item, position: *point }, text.clone()).err());
            }
        }
        warnings.extend(errors.iter().map(ToString::to_string));
        warnings
    }

    fn restore_parts(
        &mut self,
        graph: &mut Graph,
        item: Id,
        markup: &ItemMarkup,
        warnings: &mut Vec<String>,
    ) -> Result<(), ToolError> {
        if markup.hidden.is_empty() && markup.ghosted.is_empty() {
            return Ok(());
        }
        let names = Names::of(graph.part_tree(item));
        let [hidden, ghosted] = [&markup.hidden, &markup.ghosted].map(|written| {
            let mut parts = Vec::new();
            for name in written.iter().filter(|name| *name != WHOLE_ITEM) {
                if names.find(name).is_empty() {
                    warnings.push(format!("{} has no part \"{}\"", graph.item_name(item), name.escape_debug()));
                }
                parts.extend(names.find(name));
            }
            parts.sort_unstable();
            parts.dedup();
            parts
        });
        self.items.edit(graph, item, |edited| {
            edited.own.hidden = hidden;
            edited.own.ghosted = ghosted;
            edited.own.visible &= markup.hidden.iter().all(|name| name != WHOLE_ITEM);
            if markup.ghosted.iter().any(|name| name == WHOLE_ITEM) {
                edited.ghost();
            }
        })
    }
}
