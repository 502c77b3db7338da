//! VTK's legacy and XML files, and its collections of them.
//!
//! Each file is parsed into a [`document`], and the [`loader`] follows collections down to their datasets. An image
//! becomes a volume in [`image`]. Any dataset can be reduced to its [`surface`], of which [`model`] makes meshes.

mod cell_types;
mod cells;
mod dataset;
mod document;
mod image;
mod kind;
mod legacy;
mod lists;
mod loader;
mod maxima;
mod mesh;
mod model;
mod numbers;
mod pieces;
mod surface;
mod xml;

use std::path::Path;

use self::dataset::DataSet;
use self::document::Request;
pub(super) use self::kind::holds_volume;
use self::model::ModelBuilder;
use super::error::{Result, invalid};
use super::files::SideFiles;
use super::{Contents, ReadOptions, VolumeOptions};
use crate::volume::Volume;

pub(super) fn read_model(path: &Path, options: &ReadOptions, files: &mut SideFiles) -> Result<Contents> {
    let request = Request { step: options.step, volume: None };
    let mut builder = ModelBuilder::default();
    let outline = loader::load(path, request, files, &mut |pieces, part| builder.add(pieces, part))?;
    Ok(builder.finish(outline))
}

pub(super) fn read_volume(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let request = Request { step: options.step, volume: Some(given) };
    let mut files = SideFiles::of(path, options)?;
    let mut images = Vec::new();
    let outline = loader::load(path, request, &mut files, &mut |pieces: Vec<DataSet>, _| {
        images.extend(pieces);
        if images.len() > 1 { Err(invalid!("this step holds several datasets, and a volume is one")) } else { Ok(()) }
    })?;
    let image = images.pop().ok_or_else(|| invalid!("it holds no image"))?;
    if let ([], [warning, ..]) = (&image.arrays[..], &outline.warnings[..]) {
        return Err(invalid!("its image has no values: {warning}"));
    }
    let mut volume = image::into_volume(image, given)?;
    volume.metadata.times = outline.times;
    volume.warnings.extend(outline.warnings);
    volume.side_files = files.finish()?;
    Ok(volume)
}
