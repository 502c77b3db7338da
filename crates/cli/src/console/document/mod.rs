//! The show that is open for editing. Its TOML is changed in place, so comments and the order of keys survive, and
//! every version is checked by the player's own parser.

mod edit;
mod encoding;
mod file;
mod look;
mod markup;
mod paths;
mod tables;

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cyclorama::Viewpoints;
use serde::Serialize;
use serde_json::{Value, json};
use toml_edit::DocumentMut;

pub use self::edit::{CueId, Edit, NewItem, Setting};
use self::edit::{DEFAULT_SECONDS, Draft};
use self::encoding::Encoding;
use self::file::ShowFile;
pub use self::look::LookKeys;
pub use self::markup::{are_saved_alike, save_markup, save_new_show};
use self::tables::TableMut;
use super::catalogue::{Entry, Kind};
use super::folders::Folders;
use super::live::LiveAddresses;
use super::monitor::push_bounded;
use super::options::{NotOffered, Scope};
use super::playback::{PlayedDocument, Program};
use super::previews::PreviewJob;
use crate::cues::{Cue, CueList, Mistakes};

const NEW_SHOW: &str = "version = 1\nloop = true\n";
const NEW_TITLE: &str = "New show";
const MAX_UNDO_STEPS: usize = 100;
/// The keys of a cue that have no effect on its first picture.
const TIMING_KEYS: [&str; 5] = ["name", "seconds", "fade", "turntable", "flight"];

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Mistakes(#[from] Mistakes),
    #[error("{0}; the show is unchanged")]
    BadEdit(String),
    #[error(transparent)]
    NotOffered(#[from] NotOffered),
    #[error("cue {cue} names {}, which is outside the console's folders; move it there, or add its folder with --models", path.display())]
    Outside { cue: usize, path: PathBuf },
    #[error(
        "cue {cue} names the live address {address}, which the console was not given; start it with --live and that address, written exactly as in the show"
    )]
    AddressNotGiven { cue: usize, address: String },
    #[error("this cue has no film; add one first")]
    NoFilm,
    #[error("that part of the show is gone; another browser may have removed it")]
    Gone,
    #[error("that file is no show")]
    NoShow,
    #[error("a show cannot be a part of another")]
    ShowAsItem,
    #[error("a show file cannot name {}; rename that file", .0.display())]
    UnwritableName(PathBuf),
    #[error("the show has no cue yet")]
    Empty,
    #[error("there is no such folder for the show; start the console with --models FOLDER")]
    NoFolder,
    #[error("the show has no file yet; give it a name")]
    Unnamed,
    #[error("a show's name has no slash, does not begin with a dot, and is not empty or very long")]
    BadName,
    #[error("{0} exists already; choose another name")]
    Exists(String),
    #[error("{0} has changed since it was opened, and is left as it is; save under another name, or read it again")]
    Changed(String),
    #[error("cue {cue} of {} no longer has the files that are shown; start the show again", path.display())]
    OtherCue { path: PathBuf, cue: usize },
    #[error("the show's file has letters that are not UTF-8, and saving would damage them; convert it in an editor")]
    NotUnicode,
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}; the show is not saved", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct DocumentId(u64);

/// Ids are not used twice, so an edit that was meant for another show finds nothing.
fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub struct Document {
    pub id: DocumentId,
    folders: Folders,
    live: LiveAddresses,
    /// Where its file is, or would be. Links are resolved.
    path: PathBuf,
    file: Option<ShowFile>,
    encoding: Encoding,
    /// The text that its file has, or that a new show begins with.
    saved_text: String,
    draft: Draft,
    /// What the draft says. Only a show without cues has none.
    list: Arc<CueList>,
    /// The oldest comes first.
    earlier: VecDeque<Draft>,
    /// What the last edit dragged, since a drag is many edits and is undone as one.
    last_drag: Option<Drag>,
}

#[derive(Clone, Copy, PartialEq)]
enum Drag {
    Place { cue: CueId, item: usize },
    Look { cue: CueId, item: usize },
}

impl Document {
    pub fn new(folders: &Folders, live: &LiveAddresses) -> Result<Self, DocumentError> {
        let (_, folder) = folders.iter().next().ok_or(DocumentError::NoFolder)?;
        Self::of(NEW_SHOW, folder.join(file::file_name(NEW_TITLE)?), CueList::default(), folders, live)
    }

    pub fn open(entry: Entry, folders: &Folders, live: &LiveAddresses) -> Result<Self, DocumentError> {
        if entry.kind != Kind::Show {
            return Err(DocumentError::NoShow);
        }
        let (file, text, encoding) = ShowFile::read(entry.name, &entry.path)?;
        let list = CueList::parse(&text, &entry.path)?;
        paths::confine(&list, folders, live)?;
        Ok(Self { file: Some(file), encoding, ..Self::of(&text, entry.path, list, folders, live)? })
    }

    fn of(
        text: &str,
        path: PathBuf,
        list: CueList,
        folders: &Folders,
        live: &LiveAddresses,
    ) -> Result<Self, DocumentError> {
        let toml: DocumentMut = text.parse().map_err(|_| DocumentError::NoShow)?;
        Ok(Self {
            id: DocumentId(next_id()),
            folders: folders.clone(),
            live: live.clone(),
            path,
            file: None,
            encoding: Encoding::default(),
            saved_text: toml.to_string(),
            draft: Draft { toml, ids: list.cues.iter().map(|_| CueId(next_id())).collect() },
            list: Arc::new(list),
            earlier: VecDeque::new(),
            last_drag: None,
        })
    }

    /// Its name in the catalogue, if it has a file.
    pub fn file_name(&self) -> Option<&str> {
        Some(&self.file.as_ref()?.name)
    }

    pub fn is_modified(&self) -> bool {
        self.draft.toml.to_string() != self.saved_text
    }

    /// Whether its file is as it was last read or written.
    pub fn is_file_unchanged(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.is_unchanged(&self.path))
    }

    pub fn index_of(&self, cue: CueId) -> Result<usize, DocumentError> {
        self.draft.index_of(cue)
    }

    pub fn cue(&self, cue: CueId) -> Result<&Cue, DocumentError> {
        Ok(&self.list.cues[self.index_of(cue)?])
    }

    fn title(&self) -> String {
        file::title(&self.path.file_name().unwrap_or_default().to_string_lossy()).to_owned()
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("the path is that of a file in a folder")
    }

    /// What the player is to play. The folders are checked again, since links may have changed.
    pub fn program(&self) -> Result<Program, DocumentError> {
        paths::confine(&self.list, &self.folders, &self.live)?;
        Ok(Program {
            title: self.title(),
            file: self.file_name().map(str::to_owned),
            document: Some(PlayedDocument { id: self.id, cues: self.draft.ids.clone() }),
            list: self.list.clone(),
            modified: None,
        })
    }

    /// Makes an edit, unless the show would then have a mistake. Returns the id of the cue that it adds, if any.
    pub fn edit(&mut self, edit: Edit<NewItem>) -> Result<Option<CueId>, DocumentError> {
        let drag = match edit {
            Edit::PlaceItem { cue, item, rect: Some(_) } => Some(Drag::Place { cue, item }),
            Edit::SetLook { cue, item, .. } => Some(Drag::Look { cue, item }),
            _ => None,
        };
        let continues =
            drag.is_some() && drag == self.last_drag && !matches!(edit, Edit::SetLook { continues: false, .. });
        let new_id = CueId(next_id());
        self.check_suits_items(&edit)?;
        let sequel = self.sequel_of(&edit)?;
        let mut draft = self.draft.clone();
        for edit in std::iter::once(edit).chain(sequel) {
            draft.apply(edit, self.folder(), new_id)?;
        }
        self.list = self.check(&draft, &self.path)?;
        let before = std::mem::replace(&mut self.draft, draft);
        if !continues {
            push_bounded(&mut self.earlier, before, MAX_UNDO_STEPS);
        }
        self.last_drag = drag;
        Ok(self.draft.ids.contains(&new_id).then_some(new_id))
    }

    /// Refuses an edit that is for another kind of item than its cue has.
    fn check_suits_items(&self, edit: &Edit<NewItem>) -> Result<(), DocumentError> {
        match edit {
            Edit::SetItem { cue, item, name, value } => {
                Ok(Scope::File(self.kind_of(*cue, *item)?).check(name, value.as_deref())?)
            }
            Edit::SetLook { cue, item, keys, .. } => Ok(keys.check(self.kind_of(*cue, *item)?)?),
            Edit::SetCue { cue, setting: Setting::EndsWithFilm(true) } if timed_items(self.cue(*cue)?).is_empty() => {
                Err(DocumentError::NoFilm)
            }
            _ => Ok(()),
        }
    }

    fn kind_of(&self, cue: CueId, item: usize) -> Result<Kind, DocumentError> {
        Ok(Kind::of_item(self.cue(cue)?.items.get(item).ok_or(DocumentError::Gone)?).ok_or(NotOffered)?)
    }

    /// The edit that must follow another. A cue that ends with its film gets a time when what may be its last film is removed.
    fn sequel_of(&self, edit: &Edit<NewItem>) -> Result<Option<Edit<NewItem>>, DocumentError> {
        let &Edit::RemoveItem { cue, item } = edit else { return Ok(None) };
        let timed = timed_items(self.cue(cue)?);
        let keeps_a_film =
            timed.iter().any(|&other| other != item && self.kind_of(cue, other).ok() == Some(Kind::Film));
        let loses_its_end = self.cue(cue)?.ends_with_film && timed.contains(&item) && !keeps_a_film;
        Ok(loses_its_end.then_some(Edit::SetCue { cue, setting: Setting::Seconds(Some(DEFAULT_SECONDS)) }))
    }

    pub fn undo(&mut self) -> Result<(), DocumentError> {
        if let Some(draft) = self.earlier.pop_back() {
            self.list = self.check(&draft, &self.path)?;
            self.draft = draft;
            self.last_drag = None;
        }
        Ok(())
    }

    fn check(&self, draft: &Draft, path: &Path) -> Result<Arc<CueList>, DocumentError> {
        if draft.ids.is_empty() {
            return Ok(Arc::default());
        }
        // The numbers of lines would mean nothing to whoever edits in the page.
        let first_message = |mut mistakes: Mistakes| DocumentError::BadEdit(mistakes.all.swap_remove(0).message);
        let list = CueList::parse(&draft.toml.to_string(), path).map_err(first_message)?;
        paths::confine(&list, &self.folders, &self.live)?;
        Ok(Arc::new(list))
    }

    fn bytes_of(&self, draft: &Draft) -> Result<Vec<u8>, DocumentError> {
        if draft.ids.is_empty() {
            return Err(DocumentError::Empty);
        }
        self.encoding.encode(&draft.toml.to_string()).ok_or(DocumentError::NotUnicode)
    }

    pub fn save(&mut self) -> Result<(), DocumentError> {
        let bytes = self.bytes_of(&self.draft)?;
        self.file.as_mut().ok_or(DocumentError::Unnamed)?.replace(&self.path, bytes)?;
        self.saved_text = self.draft.toml.to_string();
        self.last_drag = None;
        Ok(())
    }

    /// Saves it as a new file in the operator's folder of that name. That is its file from now on.
    pub fn save_as(&mut self, folder_name: &str, title: &str) -> Result<(), DocumentError> {
        let folder = self.folders.get(folder_name).ok_or(DocumentError::NoFolder)?;
        let file_name = file::file_name(title)?;
        let path = folder.join(&file_name);
        let moves = folder != self.folder();
        let mut draft = self.draft.clone();
        if moves {
            for (mut table, cue) in draft.root().into_list("cue").into_iter().zip(&self.list.cues) {
                paths::rebase(&mut table, cue, folder)?;
            }
        }
        let list = self.check(&draft, &path)?;
        self.file = Some(ShowFile::create(format!("{folder_name}/{file_name}"), &path, self.bytes_of(&draft)?)?);
        self.path = path;
        self.saved_text = draft.toml.to_string();
        self.draft = draft;
        self.list = list;
        if moves {
            // Their paths lead from the old folder.
            self.earlier.clear();
        }
        Ok(())
    }

    /// For each cue, a show of that cue alone, whose paths lead from the root of the file system. A cue with a live item
    /// has none, since drawing it would take the source away from the wall.
    pub fn preview_jobs(&self) -> Vec<Option<PreviewJob>> {
        let tables = tables::list(self.draft.toml.as_table(), "cue");
        let job = |(table, cue): (&dyn toml_edit::TableLike, &Cue)| {
            if cue.items.iter().any(|item| item.live_address().is_some()) {
                return None;
            }
            let Some(toml_edit::Value::InlineTable(mut copy)) = tables::from_json(&tables::to_json(table)) else {
                unreachable!("a table becomes a table");
            };
            copy.retain(|key, _| !TIMING_KEYS.contains(&key) && (cue.view.is_some() || !key.starts_with("viewpoint")));
            let cue = Cue { viewpoints: cue.viewpoints.clone().filter(|_| cue.view.is_some()), ..cue.clone() };
            paths::make_absolute(&mut TableMut::Inline(&mut copy), &cue);
            let first_pictures =
                Vec::from_iter(cue.items.iter().filter_map(|item| paths::numbered_files_of(item).next()));
            let alone = CueList::of(cue);
            let mut files = alone.named_paths();
            files.extend(first_pictures.iter().map(PathBuf::as_path));
            Some(PreviewJob::new(format!("version = 1\ncue = [{copy}]\n"), &files))
        };
        tables.into_iter().zip(&self.list.cues).map(job).collect()
    }

    /// The page's `ShowDocument`. `previews` are those of [`Self::preview_jobs`].
    pub fn describe(&self, previews: &[Option<PreviewJob>]) -> Value {
        let tables = tables::list(self.draft.toml.as_table(), "cue");
        let cues = self.list.cues.iter().enumerate().map(|(index, cue)| {
            json!({
                "id": self.draft.ids[index],
                "name": cue.name(),
                "preview": previews[index].as_ref().map(|job| &job.key),
                "keys": keys_for_page(tables[index], cue),
                "kinds": Vec::from_iter(cue.items.iter().map(Kind::of_item)),
                "viewpoints": viewpoint_names(cue),
            })
        });
        json!({
            "id": self.id,
            "title": self.title(),
            "file": self.file_name(),
            "is_modified": self.is_modified(),
            "can_undo": !self.earlier.is_empty(),
            "loops": self.draft.toml.get("loop").and_then(|loops| loops.as_bool()).unwrap_or(false),
            "cues": cues.collect::<Value>(),
        })
    }
}

/// A cue's keys, with no password in a live address, and with one spelling of `seconds = "film"`.
fn keys_for_page(table: &dyn toml_edit::TableLike, cue: &Cue) -> Value {
    let mut keys = tables::to_json(table);
    if cue.ends_with_film {
        keys["seconds"] = "film".into();
    }
    for (index, item) in cue.items.iter().enumerate() {
        if let Some(address) = item.live_address() {
            keys["item"][index]["live"] = address.to_string().into();
        }
    }
    keys
}

/// The indices of a cue's films among its items, and of its models and volumes, which may have time steps.
fn timed_items(cue: &Cue) -> Vec<usize> {
    let is_timed = |item| matches!(Kind::of_item(item), Some(Kind::Film | Kind::Model | Kind::Volume));
    (0..cue.items.len()).filter(|&index| is_timed(&cue.items[index])).collect()
}

/// The names by which a cue can refer to viewpoints: its own, and those of its file, where a digit serves too.
fn viewpoint_names(cue: &Cue) -> Vec<String> {
    let mut names = Vec::from_iter(cue.own_viewpoints.iter().filter_map(|viewpoint| viewpoint.name.clone()));
    if let Some(saved) = cue.viewpoints.as_ref().map(Viewpoints::in_file).filter(|saved| saved.read().is_ok()) {
        names.extend(saved.all().into_iter().map(|(digit, viewpoint)| viewpoint.name.unwrap_or(digit.to_string())));
    }
    names
}
