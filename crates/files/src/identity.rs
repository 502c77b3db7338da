//! Telling whether two names are one file, and whether this process has read a file.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

/// The files that this process has read. They are kept here, and not handed up by each reader, so that no side file of
/// any format is forgotten.
static INPUTS: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
    /// A deleted file's inode is given to a later one.
    created: Option<SystemTime>,
}

impl Identity {
    pub fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino(), created: file.created().ok() }
    }
}

/// Protects a file from this process's outputs, as [`open`](crate::open) does for each file that it opens.
pub fn note_input(path: &Path) {
    if let Ok(file) = fs::metadata(path) {
        remember(&file);
    }
}

pub(crate) fn remember(input: &Metadata) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(Identity::of(input));
}

pub(crate) fn is_input(file: &Metadata) -> bool {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).contains(&Identity::of(file))
}

/// Whether two paths name one file, by any link or spelling. The file need not exist yet.
pub fn same_file(one: &Path, other: &Path) -> bool {
    match (fs::metadata(one), fs::metadata(other)) {
        (Ok(one), Ok(other)) => Identity::of(&one) == Identity::of(&other),
        _ => matches!((resolve(one), resolve(other)), (Ok(one), Ok(other)) if one == other),
    }
}

/// The absolute path, without links, that a file has or would have if it were made.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let missing = match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => error,
        resolved => return resolved,
    };
    let path = std::path::absolute(path)?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Err(missing) };
    let folder = resolve(folder)?;
    match folder.join(name).read_link() {
        Ok(target) => resolve(&folder.join(target)),
        Err(_) => Ok(folder.join(name)),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_is_known_by_any_name_before_and_after_it_is_made() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir(path("inner")).unwrap();
        symlink("file", path("link")).unwrap();
        symlink(".", path("here")).unwrap();
        for is_made in [false, true] {
            if is_made {
                fs::write(path("file"), "").unwrap();
            }
            for name in ["link", "here/file", "inner/../link"] {
                assert!(same_file(&path("file"), &path(name)), "{name}");
            }
            assert!(!same_file(&path("file"), &path("inner/file")));
        }
        fs::hard_link(path("file"), path("hard")).unwrap();
        assert!(same_file(&path("link"), &path("hard")));
    }
}
