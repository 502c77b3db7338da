//! VTK's legacy and XML files, and its collections of them.

use std::path::Path;

use super::error::{Result, invalid};
use super::files::SideFiles;
use super::{Contents, ReadOptions, VolumeOptions};
use crate::volume::Volume;

/// Whether a file is best shown as a volume. Only headers are read.
pub(super) fn holds_volume(_path: &Path) -> bool {
    false
}

pub(super) fn read_model(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_volume(_path: &Path, _options: &ReadOptions, _given: &VolumeOptions) -> Result<Volume> {
    Err(invalid!("it is not read yet"))
}
