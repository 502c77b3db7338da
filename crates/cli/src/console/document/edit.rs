//! The changes that an operator can make to a show, as changes of its TOML.

use std::path::Path;

use cyclorama::Viewpoint;
use cyclorama::tools::Markup;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::look::LookKeys;
use super::tables::{self, TableMut};
use super::{DocumentError, markup, paths};
use crate::console::catalogue::{Entry, Kind};
use crate::console::options::Options;

/// How long a new cue lasts, unless it is of a film.
pub const DEFAULT_SECONDS: f64 = 10.0;
/// The keys that place an item, and that a `rect` excludes.
const PLACING_KEYS: [&str; 4] = ["position", "scale", "units", "fixed_to"];
/// Where a further item first appears. The next is a little to the right and down, and so on.
const FIRST_INSET: [f64; 4] = [0.04, 0.06, 0.3, 0.4];
const INSET_STEP: f64 = 0.06;
const INSET_PLACES: usize = 8;

/// Names a cue whatever its place, so that an edit from one browser finds its cue after another has reordered them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CueId(pub u64);

/// `F` names a file: by its name in the catalogue when a browser asks, and as a [`NewItem`] when the edit is made.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit<F> {
    /// Without a file, the cue is a title on black.
    AddCue {
        file: Option<F>,
    },
    RemoveCue(CueId),
    MoveCue {
        cue: CueId,
        to: usize,
    },
    SetCue {
        cue: CueId,
        setting: Setting,
    },
    AddItem {
        cue: CueId,
        file: F,
    },
    RemoveItem {
        cue: CueId,
        item: usize,
    },
    MoveItem {
        cue: CueId,
        item: usize,
        to: usize,
    },
    /// Sets one of the [options](crate::console::options::Scope) that the page offers.
    SetItem {
        cue: CueId,
        item: usize,
        name: String,
        value: Option<String>,
    },
    /// With `continues`, it goes on with the drag that made the last edit, and is undone together with that.
    SetLook {
        cue: CueId,
        item: usize,
        keys: LookKeys,
        continues: bool,
    },
    PlaceItem {
        cue: CueId,
        item: usize,
        rect: Option<[f64; 4]>,
    },
    SetLoop(bool),
    /// Gives a cue the `new` sections, labels, and hidden and ghosted parts in place of the `old` ones.
    #[serde(skip)]
    SetMarkup {
        cue: CueId,
        old: Markup,
        new: Markup,
    },
    #[serde(skip)]
    AddViewpoint {
        cue: CueId,
        viewpoint: Viewpoint,
    },
    /// Renames one of the cue's own viewpoints, or removes it. Its start view and its flight follow.
    #[serde(skip)]
    RenameViewpoint {
        cue: CueId,
        index: usize,
        name: Option<String>,
    },
}

/// An empty text or `None` removes the key.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Name(String),
    Title(String),
    Caption(String),
    View(String),
    Seconds(Option<f64>),
    /// Either value takes the place of the cue's seconds.
    EndsWithFilm(bool),
    Fade(Option<f64>),
    Motion(Motion),
    Background(String),
    Ground(Option<bool>),
    /// In degrees to the right and up.
    Sun(Option<[f64; 2]>),
    Exposure(Option<f64>),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Motion {
    Still,
    /// The seconds for one turn.
    Turntable(f64),
    Flight(Vec<Leg>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Leg {
    /// A viewpoint's name, or its digit.
    to: serde_json::Value,
    seconds: Option<f64>,
    hold: Option<f64>,
}

/// A file of the catalogue, with what is kept for it.
pub struct NewItem {
    pub entry: Entry,
    pub options: Options,
    pub look: LookKeys,
    /// Each has a name of its own.
    pub viewpoints: Vec<Viewpoint>,
}

impl Edit<String> {
    pub fn with_file<E>(self, find: impl FnOnce(String) -> Result<NewItem, E>) -> Result<Edit<NewItem>, E> {
        Ok(match self {
            Self::AddCue { file } => Edit::AddCue { file: file.map(find).transpose()? },
            Self::AddItem { cue, file } => Edit::AddItem { cue, file: find(file)? },
            Self::RemoveCue(cue) => Edit::RemoveCue(cue),
            Self::MoveCue { cue, to } => Edit::MoveCue { cue, to },
            Self::SetCue { cue, setting } => Edit::SetCue { cue, setting },
            Self::RemoveItem { cue, item } => Edit::RemoveItem { cue, item },
            Self::MoveItem { cue, item, to } => Edit::MoveItem { cue, item, to },
            Self::SetItem { cue, item, name, value } => Edit::SetItem { cue, item, name, value },
            Self::SetLook { cue, item, keys, continues } => Edit::SetLook { cue, item, keys, continues },
            Self::PlaceItem { cue, item, rect } => Edit::PlaceItem { cue, item, rect },
            Self::SetLoop(loops) => Edit::SetLoop(loops),
            Self::SetMarkup { cue, old, new } => Edit::SetMarkup { cue, old, new },
            Self::AddViewpoint { cue, viewpoint } => Edit::AddViewpoint { cue, viewpoint },
            Self::RenameViewpoint { cue, index, name } => Edit::RenameViewpoint { cue, index, name },
        })
    }
}

/// One version of a show.
#[derive(Clone)]
pub struct Draft {
    pub toml: DocumentMut,
    /// In the order of the cues.
    pub ids: Vec<CueId>,
}

impl Draft {
    pub fn index_of(&self, cue: CueId) -> Result<usize, DocumentError> {
        self.ids.iter().position(|&id| id == cue).ok_or(DocumentError::Gone)
    }

    pub fn root(&mut self) -> TableMut<'_> {
        TableMut::Standard(self.toml.as_table_mut())
    }

    fn cue(&mut self, cue: CueId) -> Result<TableMut<'_>, DocumentError> {
        let index = self.index_of(cue)?;
        nth(self.root(), "cue", index)
    }

    /// `folder` is the show file's. A new cue gets `new_id`. The result has yet to be checked.
    pub fn apply(&mut self, edit: Edit<NewItem>, folder: &Path, new_id: CueId) -> Result<(), DocumentError> {
        let changes_order = matches!(
            edit,
            Edit::AddCue { .. }
                | Edit::MoveCue { .. }
                | Edit::AddItem { .. }
                | Edit::MoveItem { .. }
                | Edit::AddViewpoint { .. }
        );
        match edit {
            Edit::AddCue { file } => {
                self.root().push("cue", new_cue(file, folder)?);
                self.ids.push(new_id);
            }
            Edit::RemoveCue(cue) => self.move_cue(cue, None)?,
            Edit::MoveCue { cue, to } => self.move_cue(cue, Some(to))?,
            Edit::SetCue { cue, setting } => setting.apply(&mut self.cue(cue)?),
            Edit::AddItem { cue, file } => add_item(&mut self.cue(cue)?, &file, folder)?,
            Edit::RemoveItem { cue, item } => move_table(&mut self.cue(cue)?, "item", item, None)?,
            Edit::MoveItem { cue, item, to } => move_table(&mut self.cue(cue)?, "item", item, Some(to))?,
            Edit::SetItem { cue, item, name, value } => {
                set_option(&mut nth(self.cue(cue)?, "item", item)?, &name, value)
            }
            Edit::SetLook { cue, item, keys, .. } => keys.write(&mut nth(self.cue(cue)?, "item", item)?),
            Edit::PlaceItem { cue, item, rect } => place(&mut nth(self.cue(cue)?, "item", item)?, rect),
            Edit::SetLoop(loops) => self.root().set("loop", Some(loops.into())),
            Edit::SetMarkup { cue, old, new } => markup::write(&mut self.cue(cue)?, &old, &new),
            Edit::AddViewpoint { cue, viewpoint } => self.cue(cue)?.push("viewpoint", viewpoint_table(&viewpoint)),
            Edit::RenameViewpoint { cue, index, name } => rename_viewpoint(&mut self.cue(cue)?, index, name)?,
        }
        if changes_order {
            tables::write_in_order(&mut self.toml, "cue");
        }
        Ok(())
    }

    fn move_cue(&mut self, cue: CueId, to: Option<usize>) -> Result<(), DocumentError> {
        let from = self.index_of(cue)?;
        move_table(&mut self.root(), "cue", from, to)?;
        self.ids.remove(from);
        if let Some(to) = to {
            self.ids.insert(to, cue);
        }
        Ok(())
    }
}

impl Setting {
    fn apply(self, cue: &mut TableMut<'_>) {
        let text = |text: String| (!text.trim().is_empty()).then(|| Value::from(text.trim()));
        match self {
            Self::Name(name) => cue.set("name", text(name)),
            Self::Title(title) => cue.set("title", text(title)),
            Self::Caption(caption) => cue.set("caption", text(caption)),
            Self::View(name) => {
                // A cue starts at a view or at a model's camera, but not at both.
                if !name.trim().is_empty() {
                    cue.set("camera", None);
                }
                cue.set("view", text(name));
            }
            Self::Background(background) => cue.set("background", text(background)),
            Self::Ground(has_ground) => cue.set("ground", has_ground.map(Value::from)),
            Self::Sun(angles) => cue.set("sun", tables::from_json(&json!(angles))),
            Self::Exposure(stops) => cue.set("exposure", stops.map(tables::number)),
            Self::Seconds(seconds) => cue.set("seconds", seconds.map(tables::number)),
            Self::EndsWithFilm(ends) => cue.set("seconds", ends.then(|| "film".into())),
            Self::Fade(seconds) => cue.set("fade", seconds.map(tables::number)),
            Self::Motion(Motion::Still) => {
                cue.set("turntable", None);
                cue.set("flight", None);
            }
            Self::Motion(Motion::Turntable(seconds)) => {
                cue.set("flight", None);
                cue.set("turntable", Some(tables::number(seconds)));
            }
            Self::Motion(Motion::Flight(legs)) => {
                cue.set("turntable", None);
                set_flight(cue, &legs);
            }
        }
    }
}

/// The legs that are there are changed in place, which keeps their comments.
fn set_flight(cue: &mut TableMut<'_>, legs: &[Leg]) {
    if !cue.keys().contains_key("flight") {
        cue.set("flight", Some(Value::Array(Default::default())));
    }
    while cue.move_or_remove("flight", legs.len(), None) {}
    while cue.list("flight").len() < legs.len() {
        cue.push("flight", Table::new());
    }
    for (mut table, leg) in cue.list("flight").into_iter().zip(legs) {
        table.set("to", tables::from_json(&leg.to));
        table.set("seconds", leg.seconds.map(tables::number));
        table.set("hold", leg.hold.map(tables::number));
    }
}

fn nth<'a>(parent: TableMut<'a>, key: &str, index: usize) -> Result<TableMut<'a>, DocumentError> {
    parent.into_list(key).into_iter().nth(index).ok_or(DocumentError::Gone)
}

fn move_table(parent: &mut TableMut<'_>, key: &str, from: usize, to: Option<usize>) -> Result<(), DocumentError> {
    if parent.move_or_remove(key, from, to) { Ok(()) } else { Err(DocumentError::Gone) }
}

fn new_cue(file: Option<NewItem>, folder: &Path) -> Result<Table, DocumentError> {
    let mut table = Table::new();
    let mut cue = TableMut::Standard(&mut table);
    let length = match file.as_ref().map(|file| file.entry.kind) {
        Some(Kind::Film) => Setting::EndsWithFilm(true),
        Some(Kind::Live) => Setting::Seconds(None),
        _ => Setting::Seconds(Some(DEFAULT_SECONDS)),
    };
    length.apply(&mut cue);
    let Some(file) = file else {
        cue.set("title", Some("Title".into()));
        return Ok(table);
    };
    add_item(&mut cue, &file, folder)?;
    for viewpoint in &file.viewpoints {
        cue.push("viewpoint", viewpoint_table(viewpoint));
    }
    Ok(table)
}

/// A flat picture or film that joins other items is put on the wall in front of them, where the operator can take hold of it.
fn add_item(cue: &mut TableMut<'_>, file: &NewItem, folder: &Path) -> Result<(), DocumentError> {
    if file.entry.kind == Kind::Show {
        return Err(DocumentError::ShowAsItem);
    }
    let mut table = Table::new();
    let mut item = TableMut::Standard(&mut table);
    match file.entry.kind {
        Kind::Live => item.set("live", file.entry.path.to_str().map(Value::from)),
        _ => item.set("file", Some(paths::relative(&file.entry.path, folder)?.into())),
    }
    for (name, value) in &file.options {
        item.set(name, Some(value.into()));
    }
    file.look.write(&mut item);
    let is_flat = file.options.get("picture").is_none_or(|kind| kind == "wall");
    if let Some(earlier) = cue.list("item").len().checked_sub(1)
        && matches!(file.entry.kind, Kind::Picture | Kind::Slides | Kind::Film | Kind::Live)
        && is_flat
    {
        let [x, y, width, height] = FIRST_INSET;
        let shift = INSET_STEP * (earlier % INSET_PLACES) as f64;
        place(&mut item, Some([x + shift, y + shift, width, height]));
    }
    cue.push("item", table);
    Ok(())
}

fn set_option(item: &mut TableMut<'_>, name: &str, value: Option<String>) {
    if name == "picture" && value.as_ref().is_some_and(|kind| kind != "wall") {
        item.set("rect", None);
    }
    item.set(name, value.map(Value::from));
}

fn place(item: &mut TableMut<'_>, rect: Option<[f64; 4]>) {
    if rect.is_some() {
        PLACING_KEYS.iter().for_each(|key| item.set(key, None));
    }
    // A ten-thousandth of the wall is finer than a finger, and keeps the file readable.
    let rounded = |share: f64| tables::number((share * 1e4).round() / 1e4);
    item.set("rect", rect.map(|rect| Value::Array(rect.into_iter().map(rounded).collect())));
}

fn viewpoint_table(viewpoint: &Viewpoint) -> Table {
    let keys = json!(viewpoint);
    let mut table = Table::new();
    for key in ["name", "position", "orientation", "up"] {
        TableMut::Standard(&mut table).set(key, tables::from_json(&keys[key]));
    }
    table
}

fn rename_viewpoint(cue: &mut TableMut<'_>, index: usize, name: Option<String>) -> Result<(), DocumentError> {
    let name = name.map(Value::from);
    let mut viewpoint = cue.list("viewpoint").into_iter().nth(index).ok_or(DocumentError::Gone)?;
    let old_name = viewpoint.keys().get("name").and_then(Item::as_str).map(str::to_owned);
    viewpoint.set("name", name.clone());
    if name.is_none() {
        cue.move_or_remove("viewpoint", index, None);
    }

    let Some(old_name) = old_name else { return Ok(()) };
    let refers = |table: &mut TableMut<'_>, key| table.keys().get(key).and_then(Item::as_str) == Some(&old_name);
    if refers(cue, "view") {
        cue.set("view", name.clone());
    }
    for index in (0..cue.list("flight").len()).rev() {
        let mut leg = cue.list("flight").swap_remove(index);
        match (refers(&mut leg, "to"), &name) {
            (false, _) => {}
            (true, Some(name)) => leg.set("to", Some(name.clone())),
            (true, None) => _ = cue.move_or_remove("flight", index, None),
        }
    }
    Ok(())
}
