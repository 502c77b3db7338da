//! Medical and microscope volumes: NIfTI, DICOM and stacks of TIFF pictures.
//!
//! Nothing that may tell who a patient is leaves this module. Of a DICOM file's text only the modality is passed on,
//! and the files that are found in a folder are counted in messages, but never named.

mod dicom;
mod folder;
mod nifti;
mod stack;
mod values;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;

pub(super) use self::dicom::{is_dicom, read_dicom};
pub(super) use self::nifti::{is_nifti_pair, read_nifti};
pub(super) use self::stack::{is_tiff_stack, read_tiff_stack};
use super::Format;

/// One series of a DICOM folder. Nothing here tells who the patient is.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Series {
    /// The number by which the user chooses it.
    pub number: u32,
    /// How it was taken, as in `CT` or `MR`.
    pub modality: String,
    /// In voxels.
    pub size: [u32; 3],
}

/// Whether a path is a patient's scan. Its name may be theirs, and is then not for the wall.
pub fn is_of_a_patient(path: &Path) -> bool {
    Format::of(path).is_some_and(|format| matches!(format.name, "NIfTI" | "NIfTI pairs" | "DICOM"))
}

/// A hash of the names, sizes and times of all the files that a medical volume may be read from, or `None` for any other
/// format. The cache keeps this in place of their paths, since files and folders are often named after the patient.
pub(crate) fn fingerprint(path: &Path) -> Option<[u8; 32]> {
    let files = match Format::of(path)?.name {
        "NIfTI" => vec![path.to_owned()],
        "NIfTI pairs" => nifti::pair_of(path).into(),
        "DICOM" => dicom::candidates(path).unwrap_or_default(),
        "TIFF stacks" if path.is_dir() => folder::list(path, 0).unwrap_or_default(),
        "TIFF stacks" => vec![path.to_owned()],
        _ => return None,
    };
    let mut hasher = blake3::Hasher::new();
    for file in files {
        // A volume that comes from the cache opens none of them, and they are inputs all the same.
        cyclorama_files::note_input(&file);
        let state = file.metadata().map(|found| [found.size() as i64, found.mtime(), found.mtime_nsec()]);
        hasher.update(std::path::absolute(&file).unwrap_or(file).as_os_str().as_encoded_bytes());
        hasher.update(&[0]);
        hasher.update(bytemuck::bytes_of(&state.unwrap_or([-1; 3])));
    }
    Some(hasher.finalize().into())
}
