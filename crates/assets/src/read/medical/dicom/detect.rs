//! Tells DICOM files and folders from others, by the starts of a few files.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::parse::{self, MAGIC, PREAMBLE_BYTES};
use crate::read::medical::folder::{entries, is_folder, is_other_content, peek};

/// So many entries of a folder are looked at.
const SAMPLED_ENTRIES: usize = 64;
/// So many folders are looked at in and below each subfolder.
const SAMPLED_FOLDERS: usize = 12;
/// No more files of a folder are opened once this many have been of no known format.
const MOST_MISSES: usize = 12;
/// A folder with this many DICOM files is one of slices, whatever lies in its subfolders.
const MANY_FILES: usize = 8;

/// What a sample of one folder's entries holds.
#[derive(Default)]
struct Sample {
    dicom_files: usize,
    other_content: usize,
    subfolders: Vec<PathBuf>,
}

/// Whether a path is a DICOM file or a folder of them, whatever its name. Only a few headers are read.
pub(in crate::read) fn is_dicom(path: &Path) -> bool {
    if !path.is_dir() {
        return is_dicom_file(path);
    }
    // A disc has a DICOMDIR, and often the pictures of its own viewer.
    if ["DICOMDIR", "dicomdir"].iter().any(|name| is_dicom_file(&path.join(name))) {
        return true;
    }
    let top = Sample::of(path);
    let mut has_dicom = match top.is_dicom() {
        Some(false) => return false,
        Some(true) if top.dicom_files >= MANY_FILES => return true,
        found => found.is_some(),
    };
    for subfolder in top.subfolders {
        match first_content_is_dicom(subfolder) {
            Some(false) => return false,
            found => has_dicom |= found.is_some(),
        }
    }
    has_dicom
}

pub(super) fn is_dicom_file(path: &Path) -> bool {
    let Some(file) = peek(path) else { return false };
    let mut start = Vec::new();
    if (&file).take((PREAMBLE_BYTES + MAGIC.len()) as u64).read_to_end(&mut start).is_err() {
        return false;
    }
    // Four bytes are too few to go by, so a file without a preamble must hold together up to its pixels.
    start.get(PREAMBLE_BYTES..) == Some(MAGIC)
        || parse::starts_bare(&start) && parse::parse(&file).is_ok_and(|set| set.pixels.is_some())
}

/// Goes down from a folder until it finds one that holds anything to show.
fn first_content_is_dicom(folder: PathBuf) -> Option<bool> {
    let mut pending = vec![folder];
    for _ in 0..SAMPLED_FOLDERS {
        let sample = Sample::of(&pending.pop()?);
        if let Some(is_dicom) = sample.is_dicom() {
            return Some(is_dicom);
        }
        pending.extend(sample.subfolders);
    }
    None
}

impl Sample {
    fn of(folder: &Path) -> Self {
        let mut sample = Self::default();
        let mut misses = 0;
        for entry in entries(folder).take(SAMPLED_ENTRIES) {
            let path = entry.path();
            if is_folder(&entry) {
                sample.subfolders.push(path);
            } else if is_other_content(&path) {
                sample.other_content += 1;
            } else if sample.dicom_files >= MANY_FILES || misses < MOST_MISSES && is_dicom_file(&path) {
                // After so many, the rest are taken on trust.
                sample.dicom_files += 1;
            } else {
                misses += 1;
            }
        }
        sample
    }

    /// Whether DICOM files outnumber the other content, or `None` if there is neither.
    fn is_dicom(&self) -> Option<bool> {
        (self.dicom_files + self.other_content > 0).then_some(self.dicom_files > self.other_content)
    }
}
