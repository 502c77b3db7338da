//! The files that the console offers. A browser names one of those listed, and never gives a path.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use cyclorama::Error;
use serde::Serialize;

const MAX_FILES: usize = 2000;
/// The most files and folders of any kind that a listing looks at, so that a whole disk does not stall the page.
const MAX_VISITED: usize = 100_000;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Model,
    Volume,
    Picture,
}

#[derive(Serialize)]
pub struct Entry {
    kind: Kind,
    bytes: u64,
    /// The name of the model folder, and the path below it.
    #[serde(skip)]
    pub name: String,
    /// The absolute path, with links resolved.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(Default, Serialize)]
pub struct Listing {
    /// The entries by their names.
    files: BTreeMap<String, Entry>,
    is_cut_short: bool,
}

pub struct Catalogue {
    /// The model folders by their names, with links resolved.
    folders: BTreeMap<String, PathBuf>,
}

impl Catalogue {
    pub fn new(named: &[PathBuf]) -> Result<Self, Error> {
        let mut folders = BTreeMap::new();
        for folder in named {
            let real = folder.read_dir().and_then(|_| folder.canonicalize());
            let real = real.map_err(|cause| format!("cannot read the folder {}: {cause}", folder.display()))?;
            let mut name = real.file_name().map_or("models".into(), |name| name.to_string_lossy().into_owned());
            // Two folders of one name are told apart by primes.
            while folders.get(&name).is_some_and(|other| *other != real) {
                name.push('\'');
            }
            folders.insert(name, real);
        }
        Ok(Self { folders })
    }

    /// Reads the folders anew, breadth first. Hidden files and links to folders are left out.
    pub fn list(&self) -> Listing {
        let mut listing = Listing::default();
        let mut visited = 0;
        let mut queue = VecDeque::from_iter(self.folders.clone());
        while let Some((folder_name, folder)) = queue.pop_front() {
            let Ok(children) = folder.read_dir() else { continue };
            for child in children.flatten() {
                visited += 1;
                if visited > MAX_VISITED || listing.files.len() == MAX_FILES {
                    listing.is_cut_short = true;
                    return listing;
                }
                let file_name = child.file_name().to_string_lossy().into_owned();
                if file_name.starts_with('.') {
                    continue;
                }
                let name = format!("{folder_name}/{file_name}");
                if child.file_type().is_ok_and(|kind| kind.is_dir()) {
                    queue.push_back((name, child.path()));
                } else if let Some(entry) = self.entry(&name, &child.path()) {
                    listing.files.insert(name, entry);
                }
            }
        }
        listing
    }

    pub fn find(&self, name: &str) -> Option<Entry> {
        self.list().files.remove(name)
    }

    /// Returns `None` unless the path leads to a file of a known kind inside one of the folders.
    fn entry(&self, name: &str, path: &Path) -> Option<Entry> {
        // Resolving links is slow, so files of no known kind are passed over first.
        kind(path)?;
        let path = path.canonicalize().ok()?;
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || !self.folders.values().any(|folder| path.starts_with(folder)) {
            return None;
        }
        Some(Entry { kind: kind(&path)?, bytes: metadata.len(), name: name.to_owned(), path })
    }
}

/// Leaves out `txt`, `csv` and `raw` files, which are seldom shows of their own.
fn kind(path: &Path) -> Option<Kind> {
    match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "gltf" | "glb" | "obj" | "stl" | "ply" | "xyz" | "xyzn" | "xyzrgb" | "pts" | "asc" => Some(Kind::Model),
        "nrrd" | "nhdr" | "mhd" | "mha" => Some(Kind::Volume),
        "png" | "jpg" | "jpeg" | "webp" | "bmp" | "tga" => Some(Kind::Picture),
        _ => None,
    }
}
