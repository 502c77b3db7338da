//! Finding a file by a name that was written on another system.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Joins a path to a folder. Where a part of it is not there, one that differs only as Windows or macOS allow takes its
/// place: in case, or in how accents are encoded.
pub fn find_alike(folder: &Path, path: &Path) -> PathBuf {
    let exact = folder.join(path);
    if exact.exists() { exact } else { path.components().fold(folder.to_owned(), join_alike) }
}

fn join_alike(folder: PathBuf, part: Component) -> PathBuf {
    let exact = folder.join(part);
    if exact.exists() {
        return exact;
    }
    let plain = |name: &OsStr| String::from_iter(name.to_string_lossy().to_lowercase().nfc());
    let wanted = plain(part.as_os_str());
    let names = fs::read_dir(folder.join(".")).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| plain(name) == wanted).min().map_or(exact, |name| folder.join(name))
}
