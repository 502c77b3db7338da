//! The files in a folder of slices. No error from here names one of them.

use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};

use crate::read::error::{Cause, Result, invalid};
use crate::read::files::SideFiles;
use crate::read::{FORMATS, ReadOptions, extension};

const MOST_ENTRIES: u64 = 200_000;

/// The entries of a folder that are not hidden. There are none if it cannot be read.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}

/// A link to a folder is none, so that no search goes round in a circle.
pub(super) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// The files in a folder and in `depth` levels of folders below it, in the order of their paths.
pub(super) fn list(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    // Unlike a folder below it, this one must be readable.
    folder.read_dir()?;
    let mut files = Vec::new();
    let mut count = 0;
    let mut pending = vec![(folder.to_owned(), depth)];
    while let Some((folder, depth)) = pending.pop() {
        for entry in entries(&folder) {
            count += 1;
            if count > MOST_ENTRIES {
                return Err(Cause::Limit { what: "files in the folder", count, most: MOST_ENTRIES });
            }
            if !is_folder(&entry) {
                files.push(entry.path());
            } else if depth > 0 {
                pending.push((entry.path(), depth - 1));
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Whether a file is named as a model, a picture, a film or a volume other than DICOM.
pub(super) fn is_other_content(path: &Path) -> bool {
    let extension = extension(path);
    // Old scanners end their DICOM files in .img, and one that is named by its UID may end in .264.
    let is_ambiguous = extension == "img" || extension.bytes().all(|byte| byte.is_ascii_digit());
    let mut formats = FORMATS.iter().filter(|format| !format.is_table() && format.name != "DICOM");
    !is_ambiguous && formats.any(|format| format.extensions.contains(&&*extension))
        || path.as_os_str().as_encoded_bytes().ends_with(b".nii.gz")
}

/// Opens a regular file only to see what it is. Unlike a file that is read, it may still be replaced by an output.
pub(super) fn peek(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

/// The folders that links among the slices may lead into.
pub(super) struct Confinement(SideFiles);

impl Confinement {
    pub fn of(folder: &Path, options: &ReadOptions) -> Result<Self> {
        SideFiles::of(&folder.join("slice"), options).map(Self)
    }

    /// Checks a file that was found in the folder.
    pub fn check(&self, file: &Path) -> Result<()> {
        if file.is_symlink() && self.0.confine(file.canonicalize()?).is_err() {
            return Err(invalid!("it is a link that leads out of the folder; allow its target with --allow-folder"));
        }
        Ok(())
    }
}
