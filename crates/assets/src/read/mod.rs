//! Model files into [`Model`]s. Everything that a file says is checked here, so later stages need not.

mod cad;
mod error;
mod faces;
mod files;
mod formats;
mod gltf;
mod images;
mod ktx;
mod limits;
mod lines;
mod maps;
mod medical;
mod mistaken;
mod obj;
mod panics;
mod photographs;
mod picture;
mod ply;
mod polygon;
mod sky;
mod stl;
mod summary;
pub(crate) mod survey;
#[cfg(test)]
mod tests;
mod text;
mod tiff_file;
mod vertices;
mod volume;
mod vtk;
mod xyz;

use std::path::{Path, PathBuf};

pub(crate) use self::error::Cause;
pub use self::error::ReadError;
use self::error::{Result, invalid};
use self::files::SideFiles;
pub use self::formats::{FORMATS, Format, Kind, is_film, kind_of, list_formats};
pub(crate) use self::medical::fingerprint;
pub use self::medical::{Series, is_of_a_patient};
use self::mistaken::ModelReader;
pub(crate) use self::panics::catch_panic;
pub(crate) use self::picture::{Colors, MAX_PICTURE_SIDE, Pixels, TileFormat, Tiles, crop};
pub use self::picture::{Crop, PageChoice, Picture, is_pdf, is_picture, read_picture};
pub(crate) use self::sky::read_sky;
pub use self::sky::{is_sky, sky_size};
pub use self::summary::{ListedPart, Summary};
use self::survey::Survey;
pub use self::volume::{
    RawLayout, Sample, TransferFile, VolumeOptions, has_volume_header, is_volume, read_transfer, read_volume,
    volume_from_array,
};
use crate::model::Model;

const MOST_WARNINGS: usize = 50;

/// How a file of any kind is read.
#[derive(Debug, Default, Clone)]
pub struct ReadOptions {
    /// Folders beyond the model's own in or below which it may refer to files.
    pub allowed_folders: Vec<PathBuf>,
    /// Which of a file's time steps is read, from 0.
    pub step: usize,
    /// The name of the set of materials that a glTF file is read with.
    pub variant: Option<String>,
}

/// Reads a model, in the format that its extension names. It has at least one triangle, line or point.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Model, ReadError> {
    Ok(read_contents(path, options).map_err(|cause| ReadError::new(path, cause))?.model)
}

/// Whether a file is of a format that heeds [`ReadOptions::variant`].
pub fn may_have_variants(path: &Path) -> bool {
    matches!(&*extension(path), "gltf" | "glb")
}

/// Reads a model and measures it.
pub fn inspect(path: &Path, options: &ReadOptions) -> Result<Summary, ReadError> {
    let summary = mistaken::reader_of_model(path).and_then(|reader| match reader {
        ModelReader::Whole(_) => read_contents(path, options).map(Summary::of),
        ModelReader::Streamed(open) => open(path)?.measure().map(Summary::of_survey),
    });
    summary.map_err(|cause| ReadError::new(path, cause))
}

/// A model's file, as preparing takes it.
pub(crate) enum Opened {
    Model(Box<Model>),
    /// Its points have not been read yet.
    Survey(Box<Survey>),
}

/// Reads a model, unless it is a survey, which may not fit in memory.
pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Opened, ReadError> {
    let opened = mistaken::reader_of_model(path).and_then(|reader| match reader {
        ModelReader::Whole(_) => Ok(Opened::Model(Box::new(read_contents(path, options)?.model))),
        ModelReader::Streamed(open) => Ok(Opened::Survey(Box::new(open(path)?))),
    });
    opened.map_err(|cause| ReadError::new(path, cause))
}

/// What the reader of each format returns.
struct Contents {
    model: Model,
    /// The file's own count, where seams and materials make the model's differ from it.
    listed_vertices: Option<u64>,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn refuse_pointer(bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err(invalid!("it is a Git LFS pointer in place of the model; fetch that with git lfs pull"));
    }
    Ok(())
}

fn read_contents(path: &Path, options: &ReadOptions) -> Result<Contents> {
    let read_model = match mistaken::reader_of_model(path)? {
        ModelReader::Whole(read) => read,
        ModelReader::Streamed(open) => return Ok(Contents { model: open(path)?.into_model()?, listed_vertices: None }),
    };
    let mut files = SideFiles::of(path, options)?;
    let mut contents = read_model(path, options, &mut files)?;
    contents.model.side_files = files.finish()?;
    vertices::drop_blank_colors(&mut contents.model.meshes);
    let warnings = &mut contents.model.warnings;
    if contents.model.instances.is_empty() {
        let hint = warnings.iter().find(|warning| warning.contains("left out")).map(|warning| format!(": {warning}"));
        return Err(invalid!("it holds no triangles, lines or points{}", hint.unwrap_or_default()));
    }
    warnings.dedup();
    if warnings.len() > MOST_WARNINGS {
        let others = warnings.drain(MOST_WARNINGS..).count();
        warnings.push(format!("{others} more warnings are not shown"));
    }
    Ok(contents)
}
