//! Files of bare voxels, whose layout is in their name or comes from the user.

use std::path::Path;
use std::str::FromStr;

use glam::DAffine3;

use super::{Data, Encoding, Header, Sample, Skip};
use crate::read::error::{Result, invalid};

/// The size and type of bare voxels, as in `256x256x128_uint16`. A further word `big` gives the byte order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RawLayout {
    size: [u32; 3],
    sample: Sample,
    is_big_endian: bool,
}

impl FromStr for RawLayout {
    type Err = &'static str;

    /// Other words are ignored, so that a file's name can be given.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_lowercase();
        let words = || text.split(|letter: char| !letter.is_ascii_alphanumeric());
        let size = |word: &str| {
            let sides = word.split('x').map(|side| side.parse().ok().filter(|&side| side > 0));
            sides.collect::<Option<Vec<u32>>>()?.try_into().ok()
        };
        let sample = |word: &str| match word.split_at(word.find(|letter: char| letter.is_ascii_digit())?) {
            ("uint", bits @ ("8" | "16" | "32" | "64")) => Some(Sample::Unsigned(bits.parse::<usize>().ok()? / 8)),
            ("int", bits @ ("8" | "16" | "32" | "64")) => Some(Sample::Signed(bits.parse::<usize>().ok()? / 8)),
            ("float", bits @ ("32" | "64")) => Some(Sample::Float(bits.parse::<usize>().ok()? / 8)),
            _ => None,
        };
        Ok(Self {
            size: words().find_map(size).ok_or("expected a size and a type, as in 256x256x128_uint16")?,
            sample: words().find_map(sample).ok_or("expected a type too, such as uint8, int16, uint16 or float32")?,
            // In a name, the word may well mean something else before the type.
            is_big_endian: words().skip_while(|word| sample(word).is_none()).any(|word| word == "big"),
        })
    }
}

impl std::fmt::Display for RawLayout {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [x, y, z] = self.size;
        let kind = match self.sample {
            Sample::Unsigned(_) => "uint",
            Sample::Signed(_) => "int",
            Sample::Float(_) => "float",
        };
        write!(out, "{x}x{y}x{z}_{kind}{}{}", 8 * self.sample.bytes(), if self.is_big_endian { "_big" } else { "" })
    }
}

pub(super) fn header(path: &Path, file_bytes: u64, given: Option<RawLayout>) -> Result<Header> {
    let named = path.file_stem().unwrap_or_default().to_string_lossy().parse().ok();
    let RawLayout { size, sample, is_big_endian } = given.or(named).ok_or_else(|| {
        invalid!("its name gives no size and type; open its .nhdr or .mhd header, or add --raw 256x256x128_uint16")
    })?;
    // With nothing else to check the layout by, a longer file is as wrong as a shorter one.
    let expected = size.map(u128::from).iter().product::<u128>() * sample.bytes() as u128;
    if expected != u128::from(file_bytes) {
        return Err(invalid!("it has {file_bytes} bytes, but that size and type take {expected}"));
    }
    Ok(Header {
        size: size.map(u64::from),
        color_axis: None,
        time_axis: None,
        sample,
        is_big_endian,
        encoding: Encoding::Raw,
        scene_from_grid: DAffine3::IDENTITY,
        data: Data::Attached { header_lines: 0 },
        skipped_lines: 0,
        skip: Skip::Leading(0),
        warnings: Vec::new(),
    })
}
