//! The keys that the tools save: sections, labels at points, and hidden and ghosted parts.

use cyclorama::tools::{Cut, ItemMarkup, MAX_MARKS, Markup, SavedLabel};
use glam::DVec3;
use toml::Spanned;

use super::{Checker, check_angles, check_text, syntax};

const SECTION_FORMS: &str = "expected a plane such as { point = [0, 2, 0], normal = [0, 1, 0] }, or a box such as \
    { center = [0, 0, 0], size = [4, 2, 4] }";

impl Checker<'_> {
    pub(super) fn markup(&mut self, cue: &syntax::Cue) -> Markup {
        let sections = Vec::from_iter(cue.sections.iter().filter_map(|section| self.section(section)));
        if let Some(last) = cue.sections.last().filter(|_| !Cut::fit_together(&sections)) {
            self.note(last, "a cue's sections may have 8 planes in all, and a box has 6");
        }
        if let Some(label) = cue.item.iter().flat_map(|item| &item.get_ref().labels).nth(MAX_MARKS) {
            self.note(&label.text, format!("a cue's items may have {MAX_MARKS} labels in all"));
        }
        Markup { sections, items: cue.item.iter().map(|item| self.item_markup(item.get_ref())).collect() }
    }

    fn section(&mut self, table: &Spanned<syntax::Section>) -> Option<Cut> {
        let syntax::Section { point, normal, center, size, orientation } = table.get_ref();
        let cut = match (point, normal, center, size, orientation) {
            (Some(_), Some(_), None, None, None) => {
                Cut::Plane { point: self.vector(point)?, normal: self.vector(normal)? }
            }
            (None, None, Some(_), Some(_), _) => {
                let orientation = self.check(table, check_angles(&orientation.unwrap_or_default()))?;
                Cut::Box { center: self.vector(center)?, size: self.vector(size)?, orientation }
            }
            _ => return self.check(table, Err(SECTION_FORMS)),
        };
        self.check(table, cut.check().map(|()| cut))
    }

    fn item_markup(&mut self, written: &syntax::Item) -> ItemMarkup {
        let labels = written.labels.iter().filter_map(|label| self.point_label(label)).collect();
        ItemMarkup { hidden: written.hidden.clone(), ghosted: written.ghosted.clone(), labels }
    }

    fn point_label(&mut self, written: &syntax::PointLabel) -> Option<SavedLabel> {
        let text = self.check(&written.text, check_text(written.text.get_ref()))?;
        if text.trim().is_empty() {
            return self.check(&written.text, Err("a label needs a text"));
        }
        Some(SavedLabel { text, point: self.vector(&Some(written.point.clone()))? })
    }

    fn vector(&mut self, key: &syntax::Key<Vec<f64>>) -> Option<DVec3> {
        self.numbers(key, "[x, y, z]").map(DVec3::from)
    }
}
