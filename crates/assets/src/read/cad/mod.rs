//! CAD and buildings: FBX, 3MF, STEP and IFC.

use std::path::Path;

use super::error::{Result, invalid};
use super::files::SideFiles;
use super::{Contents, ReadOptions};

pub(super) fn read_fbx(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_3mf(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_step(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}

pub(super) fn read_ifc(_path: &Path, _options: &ReadOptions, _files: &mut SideFiles) -> Result<Contents> {
    Err(invalid!("it is not read yet"))
}
