//! Writing what the tools have left in a scene to a show file: into a cue of an existing one, or as a new one.

use std::path::{Path, PathBuf};

use cyclorama::Angles;
use cyclorama::tools::{Cut, ItemMarkup, Markup};
use glam::DVec3;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Table};

use super::file::{self, ShowFile};
use super::tables::{self, TableMut};
use super::{Document, DocumentError, MAX_UNDO_STEPS, paths};
use crate::console::monitor::push_bounded;
use crate::cues::{Cue, CueList};

/// Surveys have millimetres on coordinates of millions of metres.
const SIGNIFICANT_DIGITS: usize = 10;

/// Gives the cue at `index` of a show file this markup in place of its own. The file is read again, so what an editor has
/// changed in it stays, but that cue must still have the items of `shown`.
pub fn save_markup(path: &Path, index: usize, shown: &Cue, markup: &Markup) -> Result<(), DocumentError> {
    let (mut file, text, encoding) = ShowFile::read(path.display().to_string(), path)?;
    let list = CueList::parse(&text, path)?;
    let cue = list.cues.get(index).filter(|cue| files_of(cue) == files_of(shown));
    let cue = cue.ok_or_else(|| DocumentError::OtherCue { path: path.to_owned(), cue: index + 1 })?;

    let mut toml: DocumentMut = text.parse().map_err(|_| DocumentError::NoShow)?;
    let mut table = TableMut::Standard(toml.as_table_mut()).into_list("cue").swap_remove(index);
    write(&mut table, &cue.markup, markup);
    let text = toml.to_string();
    CueList::parse(&text, path)?;
    file.replace(path, encoding.encode(&text).ok_or(DocumentError::NotUnicode)?)
}

fn files_of(cue: &Cue) -> Vec<Option<PathBuf>> {
    let real = |file: &Path| file.canonicalize().or_else(|_| std::path::absolute(file)).ok();
    cue.items.iter().map(|item| real(item.file())).collect()
}

impl Document {
    /// Takes in the markup that the player has saved to the show's file, as the wand's menu has it do. A file that has changed
    /// in any other way is left to be refused when the show is saved.
    pub fn follow_saved_markup(&mut self) {
        if self.file.is_some() && !self.is_file_unchanged() && !self.path.is_symlink() {
            self.merge_markup_of_file();
        }
    }

    fn merge_markup_of_file(&mut self) -> Option<()> {
        let (file, text, _) = ShowFile::read(self.file_name()?.to_owned(), &self.path).ok()?;
        let before = CueList::parse(&self.saved_text, &self.path).ok()?;
        let now = CueList::parse(&text, &self.path).ok()?;
        if without_markup(&self.saved_text, &before)? != without_markup(&text, &now)? {
            return None;
        }
        let saved: DocumentMut = text.parse().ok()?;
        let mut draft = self.draft.clone();
        for (index, (old, new)) in before.cues.iter().zip(&now.cues).enumerate() {
            if old.markup != new.markup {
                // The player writes to the cue that has the place and the files of the one on the wall.
                let own = self.list.cues.get(index).filter(|own| files_of(own) == files_of(new))?;
                write(&mut draft.root().into_list("cue").swap_remove(index), &own.markup, &new.markup);
            }
        }
        if !self.is_modified() {
            draft.toml = saved.clone();
        }
        let list = self.check(&draft, &self.path).ok()?;

        push_bounded(&mut self.earlier, std::mem::replace(&mut self.draft, draft), MAX_UNDO_STEPS);
        self.last_drag = None;
        self.list = list;
        self.saved_text = saved.to_string();
        self.file = Some(file);
        Some(())
    }
}

/// The text of a show without the keys that hold its markup.
fn without_markup(text: &str, list: &CueList) -> Option<String> {
    let mut toml: DocumentMut = text.parse().ok()?;
    for (mut table, cue) in TableMut::Standard(toml.as_table_mut()).into_list("cue").into_iter().zip(&list.cues) {
        let blank = Markup { sections: Vec::new(), items: vec![ItemMarkup::default(); cue.items.len()] };
        write(&mut table, &cue.markup, &blank);
    }
    Some(toml.to_string())
}

/// Whether a show file would have the same keys for both. Its numbers are rounded.
pub fn are_saved_alike(one: &Markup, other: &Markup) -> bool {
    let keys = |markup: &Markup| {
        let items = markup.items.iter().map(|item| json!([item.hidden, item.ghosted, label_keys(item)]));
        json!([Vec::from_iter(markup.sections.iter().map(section_keys)), Vec::from_iter(items)])
    };
    keys(one) == keys(other)
}

/// Writes a show of one cue to the working directory, under the title or else with a number added. It replaces no file.
/// `cue_keys` and `item_keys` are as a show file has them, with paths that lead from the working directory.
pub fn save_new_show(
    title: &str,
    cue_keys: &Value,
    item_keys: &[Value],
    markup: &Markup,
) -> Result<PathBuf, DocumentError> {
    let unwritable = |cause| DocumentError::Unwritable { path: ".".into(), cause };
    let folder = Path::new(".").canonicalize().map_err(unwritable)?;
    let mut name = file::file_name(title)?;
    for number in 2.. {
        if folder.join(&name).symlink_metadata().is_err() {
            break;
        }
        name = file::file_name(&format!("{title} {number}"))?;
    }
    let path = folder.join(&name);

    let mut cue = table_of(cue_keys);
    for keys in item_keys {
        TableMut::Standard(&mut cue).push("item", table_of(keys));
    }
    write(&mut TableMut::Standard(&mut cue), &Markup::default(), markup);
    let mut toml: DocumentMut = "version = 1\n".parse().expect("it is TOML");
    TableMut::Standard(toml.as_table_mut()).push("cue", cue);

    // The file is to work from anywhere, and to move with its models.
    let list = CueList::parse(&toml.to_string(), &path)?;
    let mut table = TableMut::Standard(toml.as_table_mut()).into_list("cue").swap_remove(0);
    paths::rebase(&mut table, &list.cues[0], &folder)?;
    ShowFile::create(name, &path, toml.to_string().into_bytes())?;
    Ok(path)
}

fn table_of(keys: &Value) -> Table {
    let keys = keys.as_object().into_iter().flatten();
    keys.filter_map(|(key, value)| Some((key, tables::from_json(value)?))).collect()
}

/// Changes only the keys whose values differ from the `old` markup's, so the others keep their spelling.
pub(super) fn write(cue: &mut TableMut<'_>, old: &Markup, new: &Markup) {
    let sections = |markup: &Markup| Vec::from_iter(markup.sections.iter().map(section_keys));
    set_list(cue, "sections", &sections(old), &sections(new));

    let blank = ItemMarkup::default();
    for (index, (mut table, new)) in cue.list("item").into_iter().zip(&new.items).enumerate() {
        let old = old.items.get(index).unwrap_or(&blank);
        let names = |names: &[String]| Vec::from_iter(names.iter().map(|name| json!(name)));
        set_list(&mut table, "hidden", &names(&old.hidden), &names(&new.hidden));
        set_list(&mut table, "ghosted", &names(&old.ghosted), &names(&new.ghosted));
        set_list(&mut table, "labels", &label_keys(old), &label_keys(new));
    }
}

/// Writes one value to a line. An empty list removes the key.
fn set_list(table: &mut TableMut<'_>, key: &str, old: &[Value], new: &[Value]) {
    if old == new {
        return;
    }
    let mut values = toml_edit::Array::new();
    for value in new.iter().filter_map(tables::from_json) {
        values.push_formatted(value.decorated("\n  ", ""));
    }
    values.set_trailing_comma(true);
    values.set_trailing("\n");
    table.set(key, (!new.is_empty()).then(|| values.into()));
}

fn label_keys(item: &ItemMarkup) -> Vec<Value> {
    item.labels.iter().map(|label| json!({ "text": label.text, "point": rounded(label.point) })).collect()
}

fn section_keys(cut: &Cut) -> Value {
    match *cut {
        Cut::Plane { point, normal } => json!({ "point": rounded(point), "normal": rounded(normal) }),
        Cut::Box { center, size, orientation } => {
            let [yaw, pitch, roll] = rounded(DVec3::new(orientation.yaw, orientation.pitch, orientation.roll) % 360.0);
            let orientation = Some(Angles { yaw, pitch, roll }).filter(|angles| *angles != Angles::default());
            json!({ "center": rounded(center), "size": rounded(size), "orientation": orientation })
        }
    }
}

fn rounded(vector: DVec3) -> [f64; 3] {
    vector.to_array().map(|number| format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(number))
}
