//! Stacks of TIFF pictures, as microscopes and CT scanners save them: the pages of one file, or the files of a folder.
//!
//! X runs along a row, Y down the picture and Z from slice to slice.

mod imagej;
mod layout;
mod lsm;
mod numbered;
mod ome;
mod page;

use std::ops::Range;
use std::path::Path;

use glam::DAffine3;
use rayon::prelude::*;
use tiff::tags::{PhotometricInterpretation, Tag};

use self::layout::{Calibration, DESCRIPTION_START_BYTES, Layout};
use self::numbered::Numbered;
use super::folder::{Confinement, peek};
use super::values::{Numbers, Rescale, check_size, choose_channel, swap_bytes, zeroed};
use crate::read::error::{Cause, Result, invalid};
use crate::read::tiff_file::{Directory, PageFormat, Tiff};
use crate::read::volume::{choose_step, while_unchanged};
use crate::read::{ReadOptions, VolumeOptions};
use crate::volume::Volume;
use crate::{Axis, Field, Location, Metadata};

const MOST_SAMPLES: u64 = 64;
const MOST_CHANNELS: u64 = 4096;
/// LZW shrinks an empty picture the most, and by less than this. Pages that share their pixels would go beyond it.
const MOST_COMPRESSION: u64 = 3000;

/// What is read of a stack.
struct Choice {
    format: PageFormat,
    fields: Vec<Field>,
    /// The number of each slice's page.
    pages: Vec<usize>,
    /// The samples that are read of each pixel. If there are several, a voxel is their length.
    samples: Range<usize>,
    rescale: Rescale,
}

/// Whether a TIFF file or a folder holds the slices of a volume. Only a few headers are read.
pub(in crate::read) fn is_tiff_stack(path: &Path) -> bool {
    if path.is_dir() {
        return Numbered::of(path).is_some();
    }
    peek(path).and_then(|file| Tiff::of(file).ok()).is_some_and(|tiff| layout::is_stack(&tiff))
}

pub(in crate::read) fn read_tiff_stack(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    if path.is_dir() {
        return read_folder(path, options, given);
    }
    while_unchanged(path, |file| read_file(&Tiff::of(file.try_clone()?)?, options, given))
}

fn read_file(tiff: &Tiff, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let first = tiff.pages().next().ok_or_else(|| invalid!("it holds only thumbnails"))??;
    let description = first.description(u64::MAX);
    let layout = Layout::described(&first, &description).unwrap_or_else(|| plain_layout(&first))?;
    let mut choice = Choice::of(&first, &layout, options, given)?;
    choice.rescale.intercept = imagej::intercept(&description);
    choice.check_against(tiff.bytes)?;

    let format = choice.format;
    if let Some(start) = imagej::contiguous_start(&description, &first) {
        let page_bytes = format.width * format.height * format.samples * format.bits / 8;
        if start.saturating_add(page_bytes * layout.pages.len() as u64) > tiff.bytes {
            return Err(Cause::Truncated(format!("it is too short for its {} pictures", layout.pages.len())));
        }
        return choice.read(layout, given, |page, samples, out| {
            copy_samples(&tiff.read(start + page as u64 * page_bytes, page_bytes)?, format, samples, out);
            if tiff.is_big_endian {
                swap_bytes(out, format.bits as usize / 8);
            }
            Ok(())
        });
    }

    let needed = choice.pages.iter().max().map_or(0, |last| last + 1);
    let offsets = tiff.pages().take(needed).map(|page| Ok(page?.offset)).collect::<Result<Vec<_>>>()?;
    if offsets.len() < needed {
        return Err(Cause::Truncated(format!(
            "it has {} of the {} pages that it describes",
            offsets.len(),
            layout.pages.len()
        )));
    }
    choice.read(layout, given, |page, samples, out| page::read(&tiff.directory(offsets[page])?, format, samples, out))
}

/// The layout of a file that says nothing of itself: each page that is like the first is a slice.
fn plain_layout(first: &Directory<'_>) -> Result<Layout> {
    let format = first.format();
    let formats = first.tiff.pages().map(|page| Ok(page?.format())).collect::<Result<Vec<_>>>()?;
    let pages = Vec::from_iter((0..formats.len()).filter(|&page| formats[page] == format));
    let mut layout = Layout::of_slices(pages.len() as u64, Calibration::of(first))?;
    if pages.len() < formats.len() {
        let others = formats.len() - pages.len();
        layout.warnings.push(format!("{others} of its pages have another size or type, and are left out"));
    }
    layout.pages = pages;
    Ok(layout)
}

fn read_folder(folder: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let Numbered { files, missing } = Numbered::of(folder).ok_or_else(|| invalid!("it holds no numbered slices"))?;
    let confinement = Confinement::of(folder, options)?;
    files.iter().try_for_each(|file| confinement.check(file)).map_err(|cause| cause.at("one of its slices"))?;

    let tiff = Tiff::of(cyclorama_files::open(&files[0])?)?;
    let first = tiff.first()?;
    let described = Layout::described(&first, &first.description(DESCRIPTION_START_BYTES)).and_then(Result::ok);
    let calibration = described.map_or_else(|| Calibration::of(&first), |layout| layout.calibration);
    // A file of one slice knows nothing of the next, so a depth of 1 is only a program's default.
    let calibration = Calibration { depth: calibration.depth.filter(|&depth| depth != 1.0), ..calibration };
    let mut layout = Layout::of_slices(files.len() as u64, calibration)?;
    if let [first, ..] = missing[..] {
        let count = missing.len();
        layout
            .warnings
            .push(format!("it lacks {count} of its slices, from number {first} on; those before them are repeated"));
    }

    let choice = Choice::of(&first, &layout, options, given)?;
    choice.check_against(files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum())?;
    let format = choice.format;
    choice.read(layout, given, |page, samples, out| {
        while_unchanged(&files[page], |file| page::read(&Tiff::of(file.try_clone()?)?.first()?, format, samples, out))
    })
}

impl Choice {
    fn of(first: &Directory<'_>, layout: &Layout, options: &ReadOptions, given: &VolumeOptions) -> Result<Self> {
        let format = first.format();
        check_size([format.width, format.height, layout.slices as u64])?;
        if format.width * format.height == 0 || !(1..=MOST_SAMPLES).contains(&format.samples) {
            return Err(invalid!("it is damaged: its pages have no pixels, or too many samples in each"));
        }
        let count = layout.channels.len() as u64 * format.samples;
        if count > MOST_CHANNELS {
            return Err(Cause::Limit { what: "channels", count, most: MOST_CHANNELS });
        }

        let is_rgb =
            first.number(Tag::PhotometricInterpretation) == Some(PhotometricInterpretation::RGB.to_u16().into());
        let is_color = is_rgb && format.samples >= 3 && layout.channels.len() == 1 && !lsm::is_lsm(first);
        let samples = format.samples as usize;
        let fields = match is_color {
            true => vec![Field::new("rgb", Location::Points, 3)],
            false => channel_fields(&layout.channels, samples),
        };
        let channel = choose_channel(&fields, given)?;
        let sample = if is_color { channel.component } else { Some(channel.field % samples) };

        let stack = choose_step(options.step, &layout.times)? * layout.channels.len() + channel.field / samples;
        Ok(Self {
            format,
            fields,
            pages: layout.pages[stack * layout.slices..][..layout.slices].to_vec(),
            samples: sample.map_or(0..3, |sample| sample..sample + 1),
            rescale: Rescale::NONE,
        })
    }

    fn slice_bytes(&self) -> u64 {
        self.format.width * self.format.height * self.samples.len() as u64 * (self.format.bits.min(64) / 8)
    }

    /// Refuses a stack that its files are too small for.
    fn check_against(&self, file_bytes: u64) -> Result<()> {
        if self.format.sample().is_none() {
            let bits = self.format.bits;
            return Err(invalid!("its numbers of {bits} bits cannot be read; save them with 8, 16 or 32 bits"));
        }
        let wanted = self.slice_bytes() * self.pages.len() as u64;
        if wanted / MOST_COMPRESSION > file_bytes {
            return Err(Cause::Truncated(format!("its {file_bytes} bytes cannot hold {wanted} of voxels")));
        }
        Ok(())
    }

    /// `read_page` fills a slice with those samples of the page that has that number.
    fn read(
        self,
        layout: Layout,
        given: &VolumeOptions,
        read_page: impl Fn(usize, &Range<usize>, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<Volume> {
        let size = check_size([self.format.width, self.format.height, self.pages.len() as u64])?;
        let sample = self.format.sample().ok_or_else(|| invalid!("its type of number cannot be read"))?;
        let mut bytes = zeroed(self.slice_bytes() * u64::from(size.z))?;
        bytes.par_chunks_exact_mut(self.slice_bytes() as usize).enumerate().try_for_each(|(z, out)| {
            read_page(self.pages[z], &self.samples, out).map_err(|cause| cause.at(format_args!("slice {}", z + 1)))
        })?;

        let numbers =
            Numbers { bytes, sample, components: self.samples.len(), is_planar: false, rescale: self.rescale };
        let mut volume = numbers.into_volume(size, DAffine3::from_scale(layout.calibration.spacing()), None)?;
        volume.warnings.extend(layout.warnings);
        if layout.calibration.depth.is_none() && given.spacing.is_none() && size.z > 1 {
            let remedy = "if it looks squashed or stretched, give --spacing";
            volume.warnings.push(format!("it does not say how far apart its slices are; {remedy}"));
        }
        // The first slice then faces the viewer, with its first row at the top.
        volume.metadata = Metadata { units: layout.calibration.units, up: Some(Axis::NegativeY), times: layout.times };
        volume.fields = self.fields;
        Ok(volume)
    }
}

/// One field for each sample of each channel, or none if there is only one. Names that do not tell them apart are not used.
fn channel_fields(names: &[String], samples: usize) -> Vec<Field> {
    let count = names.len() * samples;
    let is_unique = |name: &String| !name.is_empty() && names.iter().filter(|other| *other == name).count() == 1;
    let field = |index: usize| match names.get(index).filter(|name| samples == 1 && is_unique(name)) {
        Some(name) => Field::new(name, Location::Points, 1),
        None => Field::new(format!("channel{}", index + 1), Location::Points, 1),
    };
    if count > 1 { (0..count).map(field).collect() } else { Vec::new() }
}

/// Copies some of the samples of each pixel of an uncompressed page.
fn copy_samples(page: &[u8], format: PageFormat, samples: &Range<usize>, out: &mut [u8]) {
    if page.len() == out.len() {
        return out.copy_from_slice(page);
    }
    let bytes = format.bits as usize / 8;
    for (out, pixel) in
        out.chunks_exact_mut(samples.len() * bytes).zip(page.chunks_exact(format.samples as usize * bytes))
    {
        out.copy_from_slice(&pixel[samples.start * bytes..samples.end * bytes]);
    }
}
