//! The files that the console offers. A browser names one of those listed, and never gives a path.

use std::collections::{BTreeMap, VecDeque};
use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use cyclorama_assets::read::{self, Format};
use serde::Serialize;

use super::folders::Folders;
use super::live::LiveAddresses;
use super::textures::{self, TextureIndex};
use crate::cues::CueItem;

const MAX_FILES: usize = 2000;
/// The most files and folders of any kind that a listing looks at, so that a whole disk does not stall the page.
const MAX_VISITED: usize = 100_000;
/// The most files of known kinds that a listing examines. Textures are among them, so it is more than are listed.
const MAX_EXAMINED: usize = 10 * MAX_FILES;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Show,
    Model,
    Volume,
    Picture,
    /// A PDF file.
    Slides,
    Film,
    /// An address of live pictures.
    Live,
    /// An HDR panorama that lights the scene.
    Sky,
}

impl Kind {
    /// Leaves out `txt`, `csv` and `raw` files, which are seldom shows of their own.
    pub fn of(path: &Path) -> Option<Self> {
        match textures::extension(path).as_str() {
            "txt" | "csv" | "raw" => None,
            "pdf" => Some(Self::Slides),
            _ if crate::cues::is_show_file(path) => Some(Self::Show),
            _ => Some(match read::kind_of(path)? {
                read::Kind::Model => Self::Model,
                read::Kind::Volume => Self::Volume,
                read::Kind::Picture => Self::Picture,
                read::Kind::Film => Self::Film,
                read::Kind::Sky => Self::Sky,
            }),
        }
    }

    /// A show can also name numbered pictures, and films that only their first bytes give away.
    pub fn of_item(item: &CueItem) -> Option<Self> {
        match Self::of(item.file()) {
            _ if item.live_address().is_some() => Some(Self::Live),
            None | Some(Self::Picture) if cyclorama_media::is_film(item.file()) => Some(Self::Film),
            kind => kind,
        }
    }
}

#[derive(Serialize)]
pub struct Entry {
    pub kind: Kind,
    bytes: u64,
    /// The name of the operator's folder, and the path below it.
    #[serde(skip)]
    pub name: String,
    /// The absolute path, with links resolved, or the whole of a live address.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Serialize)]
pub struct Listing {
    /// The entries by their names.
    files: BTreeMap<String, Entry>,
    is_cut_short: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the folders hold no such file")]
pub struct NotListed;

/// What a walk through the folders has found.
#[derive(Default)]
struct Found {
    /// The nearest to the top come first.
    entries: Vec<Entry>,
    /// The files that may name textures or pieces.
    referrers: Vec<(PathBuf, Metadata)>,
    is_cut_short: bool,
}

pub struct Catalogue {
    folders: Folders,
    live: LiveAddresses,
    textures: Mutex<TextureIndex>,
}

impl Catalogue {
    pub fn new(folders: Folders, live: LiveAddresses) -> Self {
        Self { folders, live, textures: Mutex::default() }
    }

    /// Reads the folders anew.
    pub fn list(&self) -> Listing {
        let Found { mut entries, referrers, is_cut_short } = self.walk();
        let has_collection = referrers.iter().any(|(path, _)| textures::is_collection(path));
        if has_collection || entries.iter().any(|entry| entry.kind == Kind::Picture) {
            let textures = self.textures.lock().unwrap_or_else(PoisonError::into_inner).update(referrers);
            entries.retain(|entry| !textures.contains(&entry.path));
        }
        let live = self.live.iter();
        let live =
            live.map(|(name, address)| Entry { kind: Kind::Live, bytes: 0, name: name.into(), path: address.into() });
        Listing {
            is_cut_short: is_cut_short || entries.len() > MAX_FILES,
            files: entries.into_iter().take(MAX_FILES).chain(live).map(|entry| (entry.name.clone(), entry)).collect(),
        }
    }

    pub fn find(&self, name: &str) -> Result<Entry, NotListed> {
        self.list().files.remove(name).ok_or(NotListed)
    }

    /// Goes breadth first. Hidden files, links to folders, the slices of volumes and the tiles of Deep Zoom pictures are
    /// left out.
    fn walk(&self) -> Found {
        let mut found = Found::default();
        let mut visited = 0;
        let mut queue = VecDeque::from_iter(self.folders.iter().map(|(name, path)| (name.to_owned(), path.to_owned())));
        while let Some((folder_name, folder)) = queue.pop_front() {
            let Ok(children) = folder.read_dir() else { continue };
            let stack = stack_format(&folder);
            let stack_index = found.entries.len();
            if stack.is_some() {
                let name = folder_name.clone();
                found.entries.push(Entry { kind: Kind::Volume, bytes: 0, name, path: folder.clone() });
            }
            for child in children.flatten() {
                visited += 1;
                if visited > MAX_VISITED || found.entries.len() == MAX_EXAMINED {
                    found.is_cut_short = true;
                    return found;
                }
                let file_name = child.file_name().to_string_lossy().into_owned();
                if file_name.starts_with('.') {
                    continue;
                }
                let name = format!("{folder_name}/{file_name}");
                let path = child.path();
                if child.file_type().is_ok_and(|kind| kind.is_dir()) {
                    queue.extend((!holds_tiles(&path)).then_some((name, path)));
                } else if stack.is_some_and(|format| is_slice(&path, format)) {
                    found.entries[stack_index].bytes += child.metadata().map_or(0, |metadata| metadata.len());
                } else {
                    self.examine(name, &path, &mut found);
                }
            }
        }
        found
    }

    /// Notes the file, if it is of a known kind and lies inside one of the folders.
    fn examine(&self, name: String, path: &Path, found: &mut Found) {
        // Resolving links is slow, so files of no known kind are passed over first.
        if Kind::of(path).is_none() && !textures::may_name_textures(path) {
            return;
        }
        let Ok(path) = path.canonicalize() else { return };
        let Ok(metadata) = path.metadata() else { return };
        if !metadata.is_file() || !self.folders.contains(&path) || is_typescript(&path) {
            return;
        }
        if let Some(kind) = Kind::of(&path) {
            found.entries.push(Entry { kind, bytes: metadata.len(), name, path: path.clone() });
        }
        if textures::may_name_textures(&path) {
            found.referrers.push((path, metadata));
        }
    }
}

/// The format of a folder that holds the slices of a volume. A folder that is only named like a volume's file has none.
fn stack_format(folder: &Path) -> Option<&'static Format> {
    let has_slices = |format: &&Format| ["dcm", "tif"].contains(&format.extensions[0]);
    Format::of(folder).filter(|format| format.kind() == read::Kind::Volume).filter(has_slices)
}

/// Whether a file is one of the slices of a folder that has that format. Scanners often number them without an extension.
fn is_slice(file: &Path, format: &Format) -> bool {
    let extension = textures::extension(file);
    format.extensions.contains(&&*extension)
        || extension.bytes().all(|byte| byte.is_ascii_digit())
        || Format::of(file).is_some_and(|own| own.name == format.name)
}

/// TypeScript shares two extensions with MPEG transport streams. Those are not text, and have a zero byte early on.
fn is_typescript(path: &Path) -> bool {
    const START_BYTES: u64 = 1024;
    if !matches!(textures::extension(path).as_str(), "ts" | "mts") {
        return false;
    }
    let mut start = Vec::new();
    cyclorama_files::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).ok();
    !start.contains(&0)
}

/// The tiles of the Deep Zoom picture `NAME.dzi` are in the folder `NAME_files`.
fn holds_tiles(folder: &Path) -> bool {
    let Some(stem) = folder.to_str().and_then(|path| path.strip_suffix("_files")) else { return false };
    ["dzi", "DZI", "xml"].iter().any(|extension| Path::new(&format!("{stem}.{extension}")).is_file())
}
