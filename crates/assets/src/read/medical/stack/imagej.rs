//! The description with which ImageJ and Fiji save a stack or a hyperstack: one `key=value` to a line.

use tiff::tags::Tag;

use super::layout::{Calibration, Dimension, Layout, MOST_LONE_CHANNELS, pixel_size, seconds};
use crate::read::error::Result;
use crate::read::tiff_file::Directory;
use crate::read::volume::millimetres;

struct Description<'a>(&'a str);

pub(super) fn layout(description: &str, first: &Directory<'_>) -> Option<Result<Layout>> {
    let description = Description::of(description)?;
    let count = |key| description.get(key).and_then(|value| value.parse().ok()).unwrap_or(1_u64).max(1);
    let images = count("images");
    let mut sizes = [count("channels"), count("slices"), count("frames")];
    let are_slices_misnamed = sizes[0] == images && images > MOST_LONE_CHANNELS;
    if are_slices_misnamed || sizes.iter().try_fold(1, |product: u64, &size| product.checked_mul(size)) != Some(images)
    {
        sizes = [1, images, 1];
    }
    let sizes = [(Dimension::Channel, sizes[0]), (Dimension::Slice, sizes[1]), (Dimension::Time, sizes[2])];
    let interval = description.number("finterval").unwrap_or(1.0) * seconds(description.get("tunit").unwrap_or("s"));
    Some(Layout::in_order(sizes, interval, description.calibration(first)))
}

/// Where the first plane starts, if the others follow it directly. Beyond 4 GB, ImageJ writes no further directories.
pub(super) fn contiguous_start(description: &str, first: &Directory<'_>) -> Option<u64> {
    let is_single_page = first.tiff.pages().nth(1).is_none_or(|second| second.is_err());
    let is_contiguous = Description::of(description).is_some() || description.contains("\"truncated\": true");
    let is_plain =
        first.number(Tag::Compression).unwrap_or(1) == 1 && first.number(Tag::PlanarConfiguration) != Some(2);
    first.number(Tag::StripOffsets).filter(|_| is_contiguous && is_plain && is_single_page)
}

/// What must be added to the stored numbers. ImageJ stores signed ones without their sign, and notes a straight line.
pub(super) fn intercept(description: &str) -> f64 {
    let is_signed = |description: Description<'_>| {
        description.get("cf") == Some("0")
            && description.number("c0") == Some(-32_768.0)
            && description.number("c1") == Some(1.0)
    };
    if Description::of(description).is_some_and(is_signed) { -32_768.0 } else { 0.0 }
}

impl<'a> Description<'a> {
    fn of(text: &'a str) -> Option<Self> {
        (text.starts_with("ImageJ=") || text.starts_with("SCIFIO=")).then_some(Self(text))
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).map(str::trim)
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.get(key)?.parse().ok().filter(|number: &f64| number.is_normal())
    }

    /// The millimetres in the unit that a key names.
    fn unit(&self, key: &str) -> Option<f64> {
        millimetres(&self.get(key)?.to_lowercase().replace("\\u00b5", "u").replace("\\u00c5", "\u{e5}"))
    }

    fn calibration(&self, first: &Directory<'_>) -> Calibration {
        let unit = self.unit("unit");
        let scale = |key| self.unit(key).zip(unit).map_or(1.0, |(own, common)| own / common);
        let [width, height] = pixel_size(first);
        // ImageJ leaves out a spacing of 1. Inches come from a picture's dots per inch, and not from a measurement.
        let is_measured = unit.is_some_and(|unit| unit <= 1.0);
        let depth = self.number("spacing").map(f64::abs).or(is_measured.then_some(1.0));
        Calibration {
            width,
            height: height * scale("yunit"),
            depth: depth.map(|depth| depth * scale("zunit")),
            units: unit.filter(|_| depth.is_some()).map(|millimetres| millimetres / 1000.0),
        }
    }
}
