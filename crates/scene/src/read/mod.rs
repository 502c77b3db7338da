//! Model files into [`Model`]s. Everything that a file says is checked here, so later stages need not.

mod error;
mod faces;
mod files;
mod images;
mod limits;
mod ply;
mod polygon;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod vertices;

use std::path::{Path, PathBuf};

pub use self::error::ReadError;
use self::error::{Cause, Result, invalid};
use self::files::SideFiles;
pub use self::summary::Summary;
use crate::model::Model;

/// What a model may do beyond the defaults.
#[derive(Debug, Default, Clone)]
pub struct ReadOptions {
    /// Folders beyond the model's own in or below which it may refer to files.
    pub allowed_folders: Vec<PathBuf>,
}

/// Reads a model, in the format that its extension names. It has at least one triangle or point.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Model, ReadError> {
    Ok(read_contents(path, options).map_err(|cause| ReadError::new(path, cause))?.model)
}

/// Reads a model and measures it.
pub fn inspect(path: &Path, options: &ReadOptions) -> Result<Summary, ReadError> {
    read_contents(path, options).map(Summary::of).map_err(|cause| ReadError::new(path, cause))
}

/// What the reader of each format returns.
struct Contents {
    model: Model,
    /// The file's own count, where seams and materials make the model's differ from it.
    listed_vertices: Option<u64>,
}

fn read_contents(path: &Path, options: &ReadOptions) -> Result<Contents> {
    let bytes = files::map(path)?;
    let mut files = SideFiles::of(path, options)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut contents = match extension.as_str() {
        "ply" => ply::read(&bytes, &mut files)?,
        _ => return Err(Cause::UnknownFormat),
    };
    contents.model.side_files = files.into_paths();
    if contents.model.instances.is_empty() {
        return Err(invalid!("it holds no triangles or points"));
    }
    Ok(contents)
}
