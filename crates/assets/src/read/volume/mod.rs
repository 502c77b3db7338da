//! NRRD, MetaImage and raw volumes. Each format's reader gives a [`Header`], by which the voxels are then read.

mod axes;
mod colors;
mod data;
mod fields;
mod meta;
mod nrrd;
mod raw;
mod steps;
mod transfer;
mod voxels;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use glam::{DAffine3, DVec3, UVec3};

pub(super) use self::axes::millimetres;
pub(super) use self::colors::{holds_picture, read_colors};
pub(super) use self::data::{GZIP_MAGIC, MOST_DEFLATE_RATIO, damaged, while_unchanged};
pub use self::raw::RawLayout;
use self::steps::TimeAxis;
pub(super) use self::steps::{choose_step, even_times};
pub use self::transfer::{TransferFile, read_transfer};
pub(super) use self::voxels::decode;
use super::error::{Cause, Result, invalid};
use super::files::SideFiles;
use super::formats::{Format, Reader};
use super::{Kind, ReadError, ReadOptions, extension, kind_of, limits, refuse_pointer};
use crate::FieldChoice;
use crate::volume::Volume;

/// In voxels. That far out, double precision still places one to a ten-thousandth of itself.
const FARTHEST_ORIGIN: f64 = 1e12;
/// A header must end within this much of its file, which is room for a list of as many data files as are allowed.
const MOST_HEADER_BYTES: u64 = 4 << 20;
const WITH_HEADER: [&str; 4] = ["nrrd", "nhdr", "mhd", "mha"];

/// What the user says of a volume.
#[derive(Debug, Default, Clone)]
pub struct VolumeOptions {
    /// For a file of bare voxels, in place of what its name says.
    pub raw: Option<RawLayout>,
    /// From voxel to voxel along each axis, in place of the file's.
    pub spacing: Option<[f64; 3]>,
    /// The field that is read, of a file that has several.
    pub field: Option<FieldChoice>,
    /// The number of the series that is read, of a DICOM folder that has several.
    pub series: Option<u32>,
}

/// A voxel's type in a file or an array, with its bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the kinds of number")]
pub enum Sample {
    Unsigned(usize),
    Signed(usize),
    Float(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Encoding {
    Raw,
    /// As in NRRD, where bytes are skipped after decompressing.
    Gzip,
    /// As in MetaImage, which also takes gzip's wrapping, and skips bytes before decompressing.
    Zlib,
    Text,
    Hex,
}

/// Where the voxels are.
enum Data {
    /// In the header's own file, after that many lines.
    Attached { header_lines: usize },
    /// Each file holds an equal part.
    Files(Vec<String>),
    /// In that file, or else compressed in one that has .gz or .Z added to its name.
    FileOrCompressed(String),
}

/// Where the voxels lie among other bytes.
#[derive(Clone, Copy, PartialEq)]
enum Skip {
    /// That many bytes come before them.
    Leading(u64),
    /// That many bytes follow them.
    Trailing(u64),
}

struct Header {
    size: [u64; 3],
    /// The axis that holds red, green, blue and perhaps alpha, if the file is a picture.
    color_axis: Option<usize>,
    time_axis: Option<TimeAxis>,
    sample: Sample,
    is_big_endian: bool,
    encoding: Encoding,
    scene_from_grid: DAffine3,
    data: Data,
    /// At the start of each data file, or after the header.
    skipped_lines: u64,
    /// After those lines.
    skip: Skip,
    warnings: Vec<String>,
}

/// Whether [`read_volume`] is the reader for that file.
pub fn is_volume(path: &Path, options: &VolumeOptions) -> bool {
    options.raw.is_some() || kind_of(path) == Some(Kind::Volume)
}

/// Whether the file is named as one whose header describes its voxels.
pub fn has_volume_header(path: &Path) -> bool {
    WITH_HEADER.contains(&&*extension(path))
}

/// Reads a volume, in the format that its name or its start shows. A file of no such format is taken for bare voxels.
pub fn read_volume(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume, ReadError> {
    let read = || {
        let read = match Format::of(path) {
            Some(Format { reader: Reader::Volume(read), .. }) if given.raw.is_none() => *read,
            _ => read_by_header,
        };
        let mut volume = read(path, options, given)?;
        apply_spacing(&mut volume.shape.scene_from_grid, given)?;
        Ok(volume)
    };
    read().map_err(|cause| ReadError::new(path, cause))
}

/// Reads NRRD, MetaImage and bare voxels.
pub(super) fn read_by_header(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let read = |file: &File| {
        let header = read_header(path, file, given.raw)?;
        if header.color_axis.is_some() {
            return Err(invalid!(
                "its header says that it is a colour picture, not a volume; show it with view or render"
            ));
        }
        // A grid that cannot be placed is refused before its voxels are read.
        apply_spacing(&mut header.scene_from_grid.clone(), given)?;
        voxels::read(header, options.step, file, SideFiles::of(path, options)?)
    };
    while_unchanged(path, read)
}

/// Gives a grid the spacing that the user has given, if any, and checks it.
fn apply_spacing(scene_from_grid: &mut DAffine3, given: &VolumeOptions) -> Result<()> {
    let axes = &mut scene_from_grid.matrix3;
    for (axis, spacing) in given.spacing.into_iter().flatten().enumerate() {
        *axes.col_mut(axis) = axes.col(axis).normalize_or(DVec3::AXES[axis]) * spacing;
    }
    check_placing(scene_from_grid)
}

/// Makes a volume of a program's array, whose voxels are little-endian and run fastest along X.
pub fn volume_from_array(size: UVec3, sample: Sample, voxels: Vec<u8>, spacing: DVec3) -> Result<Volume, ReadError> {
    let decode = || {
        size.to_array().into_iter().try_for_each(|side| limits::VOLUME_SIDE.check(side.into()))?;
        let count = voxels.len() / sample.bytes();
        if count == 0 || count != size.as_usizevec3().element_product() {
            return Err(invalid!("it is {} by {} by {}, but has {count} voxels", size.x, size.y, size.z));
        }
        let scene_from_grid = DAffine3::from_scale(spacing);
        check_placing(&scene_from_grid)?;
        voxels::decode(size, scene_from_grid, sample, voxels)
    };
    decode().map_err(|cause| ReadError::new("the array".as_ref(), cause))
}

fn read_header(path: &Path, file: &File, raw: Option<RawLayout>) -> Result<Header> {
    let start = read_start(file)?;
    if start.is_empty() {
        return Err(Cause::Empty);
    }
    refuse_pointer(&start)?;
    if !has_volume_header(path) {
        return raw::header(path, file.metadata()?.len(), raw);
    }
    if raw.is_some() {
        return Err(invalid!("it has a header, and --raw is for files without one"));
    }
    let text = cyclorama_files::text(&start);
    match &*extension(path) {
        "mhd" | "mha" => meta::header(text.as_bytes()),
        extension => nrrd::header(text.as_bytes(), extension == "nhdr"),
    }
}

/// As much of a file as a header may take.
fn read_start(mut file: &File) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    std::io::Seek::rewind(&mut file)?;
    file.take(MOST_HEADER_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

fn check_placing(scene_from_grid: &DAffine3) -> Result<()> {
    let axes = scene_from_grid.matrix3;
    let lengths = DVec3::from([0, 1, 2].map(|axis| axes.col(axis).length()));
    let is_solid = (axes.determinant() / lengths.element_product()).abs() > 1e-6;
    if !is_solid || !scene_from_grid.is_finite() || lengths.max_element() > 1e6 * lengths.min_element() {
        return Err(invalid!("its spacings {lengths} and directions span no volume; give them with --spacing"));
    }
    let most = f64::from(limits::COORDINATE);
    if lengths.min_element() < 1.0 / most || lengths.max_element() > most {
        return Err(invalid!("its spacings are not within 1e-18 to 1e18; give them with --spacing"));
    }
    if scene_from_grid.translation.abs().max_element() > FARTHEST_ORIGIN * lengths.min_element() {
        return Err(invalid!("its origin is more than 1e12 voxels away, where they cannot be told apart"));
    }
    Ok(())
}
