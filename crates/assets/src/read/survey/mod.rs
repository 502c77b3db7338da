//! Surveys: LAS, LAZ, COPC and E57.

use std::path::Path;

use super::error::{Result, invalid};
use super::files::SideFiles;
use super::{Contents, ReadOptions};

pub(super) fn read_las(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_e57(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}
