//! Medical and microscope volumes: NIfTI, DICOM and stacks of TIFF pictures.

use std::path::Path;

use serde::Serialize;

use super::error::{Result, invalid};
use super::{ReadOptions, VolumeOptions};
use crate::volume::Volume;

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

/// Whether a path is a DICOM file or a folder of them, whatever its name. Only a few headers are read.
pub(super) fn is_dicom(_path: &Path) -> bool {
    false
}

/// Whether a TIFF file or a folder holds the slices of a volume. Only a few headers are read.
pub(super) fn is_tiff_stack(_path: &Path) -> bool {
    false
}

pub(super) fn read_nifti(_path: &Path, _options: &ReadOptions, _given: &VolumeOptions) -> Result<Volume> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_dicom(_path: &Path, _options: &ReadOptions, _given: &VolumeOptions) -> Result<Volume> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_tiff_stack(_path: &Path, _options: &ReadOptions, _given: &VolumeOptions) -> Result<Volume> {
    Err(invalid!("it is not read yet"))
}
