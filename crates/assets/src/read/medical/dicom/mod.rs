//! DICOM: the headers of all the files in a folder are read, and then the pixels of one time step of one series.

mod codecs;
mod detect;
mod frame;
mod grid;
mod image;
mod jpeg_2000;
mod mosaic;
mod parse;
mod pixels;
mod series;
mod syntax;
mod tags;
mod voxels;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

pub(in crate::read) use self::detect::is_dicom;
use self::detect::is_dicom_file;
use self::grid::Grid;
use self::image::Image;
use self::series::Stack;
use super::Series;
use super::folder::{self, Confinement};
use super::values::choose_channel;
use crate::read::error::{Cause, Result, invalid};
use crate::read::volume::choose_step;
use crate::read::{ReadOptions, VolumeOptions, extension, refuse_pointer};
use crate::volume::Volume;
use crate::{Axis, Metadata};

const MOST_FOLDER_DEPTH: usize = 12;
/// A message lists only so many series, and so many reasons why files were left out.
const MOST_LISTED: usize = 20;

/// What the headers of a folder's files say.
#[derive(Default)]
struct Scan {
    images: Vec<Image>,
    /// How many files were left out for each reason.
    refusals: BTreeMap<String, usize>,
}

pub(in crate::read) fn read_dicom(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    choose_channel(&[], given)?;
    let named = if is_whole_folder(path) { None } else { Some(read_named(path)?) };
    let mut scan = Scan::of(path, options)?;
    if let Some(named) = named {
        // The user has chosen the series by one of its files, unless they give a number too.
        scan.images.retain(|image| given.series.is_some() || image.series_id == named.series_id);
        scan.images.insert(0, named);
    }
    let stacks = series::stacks(&scan.images);
    let grids = Vec::from_iter(stacks.iter().map(Grid::of));
    let all = Vec::from_iter(stacks.iter().zip(&grids).map(|(stack, grid)| Series {
        number: stack.number,
        modality: stack.slices[0].image.modality.to_owned(),
        size: grid.size.to_array(),
    }));

    let chosen = match given.series {
        _ if all.is_empty() => return Err(scan.why_empty()),
        Some(number) => all
            .iter()
            .position(|series| series.number == number)
            .ok_or_else(|| invalid!("it has no series {number}; it has {}", list(all.iter())))?,
        None => (0..all.len()).rev().max_by_key(|&index| rank(&stacks[index], &grids[index])).unwrap_or(0),
    };
    let stack = &stacks[chosen];
    let grid = &grids[chosen];
    let times = grid.times();
    let step = choose_step(options.step, &times)?;
    let mut volume = voxels::read(grid, step).map_err(|cause| cause.at(format_args!("series {}", stack.number)))?;

    if all.len() > 1 && given.series.is_none() {
        let others = list(all.iter().filter(|series| series.number != stack.number));
        let shown = describe(&all[chosen]);
        volume.warnings.push(format!("series {shown} is the largest; choose another with --series: {others}"));
    }
    volume.warnings.extend(scan.refusals().map(|refusal| format!("left out {refusal}")));
    volume.warnings.extend(stack_warnings(stack, grid, given));
    volume.warnings.extend(grid.warnings.iter().cloned().chain(grid.resampling_warning(step)));

    let first = stack.slices[0];
    volume.metadata = Metadata {
        units: first.frame.spacing.map(|_| 1e-3),
        // A picture that does not say how the patient lies stands with its first row at the top.
        up: Some(if first.frame.orientation.is_some() { Axis::Z } else { Axis::NegativeY }),
        times,
    };
    volume.is_hounsfield = first.image.is_hounsfield;
    volume.series = all;
    Ok(volume)
}

/// The files that may belong with `path`: all in and below a folder, or those beside a file.
pub(super) fn candidates(path: &Path) -> Result<Vec<PathBuf>> {
    folder::list(&folder_of(path)?, if is_whole_folder(path) { MOST_FOLDER_DEPTH } else { 0 })
}

fn is_whole_folder(path: &Path) -> bool {
    path.is_dir() || path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("DICOMDIR"))
}

fn folder_of(path: &Path) -> Result<PathBuf> {
    let mut folder = std::path::absolute(path)?;
    if !path.is_dir() {
        folder.pop();
    }
    Ok(folder)
}

/// The file that the user has named, which must be an image.
fn read_named(path: &Path) -> Result<Image> {
    read_image(path)?.ok_or_else(|| invalid!("it holds no pixels; give the folder of the slices"))
}

fn read_image(path: &Path) -> Result<Option<Image>> {
    let file = cyclorama_files::open(path)?;
    let mut start = Vec::new();
    (&file).take(64).read_to_end(&mut start)?;
    if start.is_empty() {
        return Err(Cause::Empty);
    }
    refuse_pointer(&start)?;
    Image::of(path, parse::parse(&file)?)
}

impl Scan {
    fn of(path: &Path, options: &ReadOptions) -> Result<Self> {
        let confinement = Confinement::of(&folder_of(path)?, options)?;
        let own = std::path::absolute(path)?;
        let mut scan = Self::default();
        let mut frames = 0;
        for file in candidates(path)? {
            if file == own || extension(&file) != "dcm" && !is_dicom_file(&file) {
                continue;
            }
            match confinement.check(&file).and_then(|()| read_image(&file)) {
                Ok(None) => {}
                Ok(Some(image)) => {
                    frames += image.frames.len() as u64;
                    parse::check_frames(frames)?;
                    scan.images.push(image);
                }
                Err(cause) => *scan.refusals.entry(cause.to_string()).or_default() += 1,
            }
        }
        Ok(scan)
    }

    fn refusals(&self) -> impl Iterator<Item = String> {
        self.refusals.iter().take(MOST_LISTED).map(|(cause, &count)| match count {
            1 => format!("1 file of the folder ({cause})"),
            _ => format!("{count} files of the folder ({cause})"),
        })
    }

    fn why_empty(&self) -> Cause {
        match self.refusals.is_empty() {
            true => invalid!("it holds no DICOM images"),
            false => {
                invalid!("it holds no slices that can be read, only {}", Vec::from_iter(self.refusals()).join(", "))
            }
        }
    }
}

/// A scan of the body ranks above localizers and single pictures, however many pixels those have.
fn rank(stack: &Stack<'_>, grid: &Grid<'_>) -> (bool, bool, u64) {
    let first = stack.slices[0].image;
    let voxels = first.size.as_u64vec2().element_product() * grid.steps[0].len() as u64;
    (!first.is_localizer, grid.size.z > 1, voxels)
}

fn stack_warnings(stack: &Stack<'_>, grid: &Grid<'_>, given: &VolumeOptions) -> Vec<String> {
    let frame = stack.slices[0].frame;
    let mut warnings = Vec::new();
    if stack.left_out > 0 {
        warnings
            .push(format!("{} images of its series have another size or direction, and are left out", stack.left_out));
    }
    if grid.size.z > 1 && (frame.orientation.is_none() || frame.position.is_none()) {
        warnings.push("it does not say how the patient lies, so left and right may be exchanged".to_owned());
    }
    let is_spaced = frame.spacing.is_some() && (frame.position.is_some() || frame.thickness.is_some());
    if grid.size.z > 1 && !is_spaced && given.spacing.is_none() {
        warnings.push("it does not say how large its voxels are; if it looks stretched, give --spacing".to_owned());
    }
    warnings
}

fn describe(Series { number, modality, size: [x, y, z] }: &Series) -> String {
    format!("{number} ({modality}, {x}x{y}x{z})")
}

fn list<'a>(mut series: impl Iterator<Item = &'a Series>) -> String {
    let listed = Vec::from_iter(series.by_ref().take(MOST_LISTED).map(describe)).join(", ");
    match series.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
