//! The operator's folders, outside which the console opens nothing for a browser.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot read the folder {}: {cause}", folder.display())]
pub struct UnreadableFolder {
    folder: PathBuf,
    cause: io::Error,
}

/// The folders of `--models`, by the names that the page gives them. Their links are resolved.
#[derive(Clone)]
pub struct Folders(BTreeMap<String, PathBuf>);

impl Folders {
    pub fn new(given: &[PathBuf]) -> Result<Self, UnreadableFolder> {
        let mut folders = BTreeMap::new();
        for folder in given {
            let real = folder.read_dir().and_then(|_| folder.canonicalize());
            let real = real.map_err(|cause| UnreadableFolder { folder: folder.clone(), cause })?;
            let mut name = real.file_name().map_or("models".into(), |name| name.to_string_lossy().into_owned());
            // Two folders of one name are told apart by primes.
            while folders.get(&name).is_some_and(|other| *other != real) {
                name.push('\'');
            }
            folders.insert(name, real);
        }
        Ok(Self(folders))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.0.iter().map(|(name, path)| (name.as_str(), path.as_path()))
    }

    pub fn get(&self, name: &str) -> Option<&Path> {
        self.0.get(name).map(PathBuf::as_path)
    }

    /// Whether the path leads to a place in one of the folders. Nothing need be there yet.
    pub fn contains(&self, path: &Path) -> bool {
        let real = cyclorama_files::resolve(path);
        real.is_ok_and(|real| self.0.values().any(|folder| real.starts_with(folder)))
    }

    /// Whether a show may name this path. A model can refer to whatever lies beside the name by which it is opened, so
    /// a link that leads into the folders must itself be in them.
    pub fn admits(&self, path: &Path) -> bool {
        self.contains(path) && (path.is_dir() || path.parent().is_some_and(|folder| self.contains(folder)))
    }
}
