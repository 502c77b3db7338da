//! Which page of a stack holds each slice of each channel at each time, and how far apart the slices lie.

use glam::DVec3;
use tiff::tags::{CompressionMethod, Tag};

use super::{imagej, lsm, ome};
use crate::read::error::{Cause, Result};
use crate::read::limits;
use crate::read::tiff_file::{Directory, MOST_PAGES, Tiff};
use crate::read::volume::even_times;

/// Enough of a description to tell which program wrote it, and what the sizes are.
pub(super) const DESCRIPTION_START_BYTES: u64 = 256 << 10;
/// Python's tifffile calls the first axis of any array its channels, unless it is told otherwise. More than this many
/// channels of a single plane are taken for slices. ImageJ blends no more than this either.
pub(super) const MOST_LONE_CHANNELS: u64 = 8;
/// So many pages must be alike before a file that says nothing of itself is taken for a stack.
const FEWEST_PLAIN_PAGES: usize = 3;

/// The three axes that run from page to page.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Dimension {
    Slice,
    Channel,
    Time,
}

pub(super) struct Layout {
    pub slices: usize,
    /// The name of each channel that has pages of its own. It is empty where the file gives none.
    pub channels: Vec<String>,
    /// This is empty for a single step.
    pub times: Vec<f64>,
    /// The number of the page of each plane. Slices run fastest, and then channels.
    pub pages: Vec<usize>,
    pub calibration: Calibration,
    pub warnings: Vec<String>,
}

/// The size of a voxel.
#[derive(Clone, Copy)]
pub(super) struct Calibration {
    pub width: f64,
    pub height: f64,
    pub depth: Option<f64>,
    /// The metres in the unit of those.
    pub units: Option<f64>,
}

/// How many planes lie along each dimension, the fastest first.
pub(super) type Sizes = [(Dimension, u64); 3];

impl Layout {
    /// Of a file whose pages follow each other in the order of `sizes`. `interval` is the time between steps.
    pub fn in_order(sizes: Sizes, interval: f64, calibration: Calibration) -> Result<Self> {
        let count = sizes.iter().fold(1, |count: u64, (_, size)| count.saturating_mul(*size));
        if count > MOST_PAGES {
            return Err(Cause::Limit { what: "pages", count, most: MOST_PAGES });
        }
        let place = |wanted| sizes.iter().position(|(dimension, _)| *dimension == wanted).unwrap_or(0);
        let places = [Dimension::Slice, Dimension::Channel, Dimension::Time].map(place);
        let [slices, channels, steps] = places.map(|place| sizes[place].1 as usize);
        let strides = places.map(|place| sizes[..place].iter().map(|(_, size)| *size as usize).product::<usize>());
        let page = |plane: usize| {
            plane % slices * strides[0]
                + plane / slices % channels * strides[1]
                + plane / slices / channels * strides[2]
        };
        Ok(Self {
            slices,
            channels: vec![String::new(); channels],
            times: even_times(steps as u64, 0.0, interval)?,
            pages: (0..count as usize).map(page).collect(),
            calibration,
            warnings: Vec::new(),
        })
    }

    /// Of a stack with one channel and one step.
    pub fn of_slices(slices: u64, calibration: Calibration) -> Result<Self> {
        Self::in_order([(Dimension::Slice, slices), (Dimension::Channel, 1), (Dimension::Time, 1)], 1.0, calibration)
    }

    /// The layout that a file describes, if it does.
    pub fn described(first: &Directory<'_>, description: &str) -> Option<Result<Self>> {
        let by_shape = || Some(Self::in_order(tifffile_sizes(description, first)?, 1.0, Calibration::of(first)));
        lsm::layout(first)
            .or_else(|| ome::layout(description, first))
            .or_else(|| imagej::layout(description, first))
            .or_else(by_shape)
    }
}

impl Calibration {
    /// From the resolution of a page. That in inches is nearly always a program's default, and says nothing of size.
    pub fn of(page: &Directory<'_>) -> Self {
        let [width, height] = pixel_size(page);
        match page.number(Tag::ResolutionUnit) {
            Some(3) => Self { width, height, depth: None, units: Some(0.01) },
            _ => Self { width: 1.0, height: height / width, depth: None, units: None },
        }
    }

    pub fn spacing(&self) -> DVec3 {
        DVec3::new(self.width, self.height, self.depth.unwrap_or(self.width))
    }
}

/// The width and the height of a pixel, in the page's unit of resolution.
pub(super) fn pixel_size(page: &Directory<'_>) -> [f64; 2] {
    let across = page.ratio(Tag::XResolution).unwrap_or(1.0);
    [across, page.ratio(Tag::YResolution).unwrap_or(across)].map(f64::recip)
}

/// The seconds in the unit of time that has that name. An unknown one is left as it is.
pub(super) fn seconds(unit: &str) -> f64 {
    match unit {
        "ms" | "msec" => 1e-3,
        "us" | "\u{b5}s" => 1e-6,
        "min" => 60.0,
        "h" | "hr" | "hour" => 3600.0,
        _ => 1.0,
    }
}

/// Whether a file holds a volume. Only its first pages are looked at.
pub(super) fn is_stack(tiff: &Tiff) -> bool {
    let pages = Vec::from_iter(tiff.pages().take(FEWEST_PLAIN_PAGES).map_while(Result::ok));
    let Some(first) = pages.first() else { return false };
    let format = first.format();
    if format.width.max(format.height) > limits::VOLUME_SIDE.most {
        return false;
    }
    let description = first.description(DESCRIPTION_START_BYTES);
    if let Some(has_depth) = ome::has_depth(&description) {
        return has_depth && pages.len() > 1;
    }
    match Layout::described(first, &description) {
        // The channels of one plane are a picture. What is wrong with a layout is for the reader to say.
        Some(layout) => layout.map_or(true, |layout| layout.slices > 1 || !layout.times.is_empty()),
        None => pages.len() == FEWEST_PLAIN_PAGES && pages.iter().all(|page| page.format() == format && is_slice(page)),
    }
}

/// Whether a page could be a slice: it is grey, and neither a photograph nor a scanned sheet of paper.
pub(super) fn is_slice(page: &Directory<'_>) -> bool {
    let format = page.format();
    let is_grey = format.samples == 1 && page.number(Tag::PhotometricInterpretation).is_none_or(|kind| kind <= 1);
    let is_jpeg = page.number(Tag::Compression) == Some(CompressionMethod::ModernJPEG.to_u16().into());
    let is_photograph = is_jpeg || page.entry(Tag::ExifDirectory).is_some();
    is_grey && format.bits >= 8 && !is_photograph && (format.bits > 8 || !is_paper(page))
}

/// Sheets from A6 to A3 are scanned at 100 dots to the inch or more.
fn is_paper(page: &Directory<'_>) -> bool {
    let format = page.format();
    let units_per_inch = if page.number(Tag::ResolutionUnit) == Some(3) { 2.54 } else { 1.0 };
    let [width, height] = pixel_size(page).map(|size| size / units_per_inch);
    let sides = [format.width as f64 * width, format.height as f64 * height];
    let short = sides[0].min(sides[1]);
    let long = sides[0].max(sides[1]);
    width < 1.0 / 95.0 && (4.0..12.5).contains(&short) && (1.2..1.7).contains(&(long / short))
}

/// Python's tifffile notes the shape of the array that it saved, and sometimes its axes.
fn tifffile_sizes(description: &str, first: &Directory<'_>) -> Option<Sizes> {
    #[derive(serde::Deserialize)]
    struct Array {
        shape: Vec<u64>,
        #[serde(default)]
        axes: String,
    }
    let Array { shape, axes } = serde_json::from_str(description).ok()?;
    let format = first.format();
    if format.samples > 1 && !axes.contains('Z') {
        return None;
    }
    let page_axes = if format.samples > 1 { 3 } else { 2 };
    // An axis of one sample may follow those of the page.
    let shape =
        if format.samples == 1 && format.width > 1 { shape.strip_suffix(&[1]).unwrap_or(&shape) } else { &shape };
    let leading = shape.get(..shape.len().checked_sub(page_axes)?).filter(|leading| !leading.contains(&0))?;
    let usual = *["Z", "TZ", "TZC"].get(leading.len().checked_sub(1)?)?;
    let is_named = |letters: &&str| "ZCT".chars().filter(|&letter| letters.contains(letter)).count() == letters.len();
    let letters = axes.get(..leading.len()).filter(is_named).unwrap_or(usual);

    let mut sizes = [('Z', Dimension::Slice), ('C', Dimension::Channel), ('T', Dimension::Time)];
    sizes.sort_by_key(|(letter, _)| std::cmp::Reverse(letters.find(*letter)));
    let sizes = sizes.map(|(letter, dimension)| (dimension, letters.find(letter).map_or(1, |place| leading[place])));
    (format.bits >= 8).then_some(sizes)
}
