//! One DICOM file as a greyscale image: its series, how its pixels are stored, and its frames.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use glam::UVec2;

use super::frame::{Frame, sources};
use super::mosaic::Mosaic;
use super::parse::{DataSet, PixelData, check_frames};
use super::syntax::{Syntax, unread};
use super::tags;
use crate::read::error::{Cause, Result, invalid};
use crate::read::medical::values::check_size;

/// Any other text in the place of a modality is not passed on, since it could be anything.
const MODALITIES: [&str; 22] = [
    "CT", "MR", "PT", "NM", "US", "XA", "RF", "CR", "DX", "MG", "IO", "PX", "RG", "OCT", "OPT", "IVOCT", "IVUS", "SM",
    "SEG", "RTDOSE", "RTIMAGE", "PA",
];

pub(super) struct Image {
    pub path: PathBuf,
    /// Hashes of the UIDs of its series and of itself.
    pub series_id: [u8; 32],
    pub instance_id: [u8; 32],
    pub series_number: Option<u32>,
    pub modality: &'static str,
    pub is_localizer: bool,
    pub is_hounsfield: bool,
    /// The columns and the rows of a slice.
    pub size: UVec2,
    /// Those of its pixels, which are more in a mosaic.
    pub stored_size: UVec2,
    pub format: PixelFormat,
    pub deflated_start: Option<u64>,
    /// A deflated file of several frames is inflated only once.
    pub inflated: OnceLock<Result<Vec<u8>>>,
    pub frames: Vec<Frame>,
}

pub(super) struct PixelFormat {
    pub syntax: Syntax,
    pub is_encapsulated: bool,
    /// Whether each two pixels of one byte are exchanged, as in big-endian words.
    pub is_swapped_in_pairs: bool,
    pub bytes: usize,
    pub bits_stored: u32,
    /// The unused bits below those.
    pub low_bits: u32,
    pub is_signed: bool,
    pub is_float: bool,
    pub is_inverted: bool,
    /// The stored values that mark where nothing was measured.
    pub padding: Option<RangeInclusive<f64>>,
}

impl Image {
    /// `None` for a file without pixels, such as a report or a DICOMDIR.
    pub fn of(path: &Path, mut set: DataSet) -> Result<Option<Self>> {
        let Some(pixels) = set.pixels.take() else {
            let is_cut_short = set.own.number(tags::BITS_ALLOCATED).is_some();
            return if is_cut_short { Err(Cause::Truncated("it ends before its pixels".into())) } else { Ok(None) };
        };
        let own = &set.own;
        let has_type = |wanted: &str| own.text(tags::IMAGE_TYPE).split('\\').any(|word| word.trim() == wanted);
        let modality = MODALITIES.into_iter().find(|&known| known == own.text(tags::MODALITY)).unwrap_or("OT");
        let format = PixelFormat::of(&set, &pixels, modality)?;

        let [columns, rows] = [tags::COLUMNS, tags::ROWS].map(|tag| own.number(tag).unwrap_or(0.0) as u64);
        if columns == 0 || rows == 0 {
            return Err(invalid!("it is damaged: it has no rows or no columns"));
        }
        let stored_size = check_size([columns, rows, 1])?.truncate();
        let count = (own.number(tags::NUMBER_OF_FRAMES).unwrap_or(1.0) as u64).max(1);
        check_frames(count)?;
        let parts = split_frames(pixels, count, columns * rows * format.bytes as u64)?;
        let frames = parts.into_iter().enumerate().map(|(index, parts)| Frame::of(&set, index, parts));
        let mut frames = Vec::from_iter(frames);
        let mut size = stored_size;
        if has_type("MOSAIC") {
            let mosaic = Mosaic::of(own, stored_size)?;
            size = mosaic.tile_size;
            frames = mosaic.split(&frames[0])?;
        }

        let hash = |tag| *blake3::hash(own.text(tag).as_bytes()).as_bytes();
        Ok(Some(Self {
            path: path.to_owned(),
            series_id: hash(tags::SERIES_INSTANCE_UID),
            instance_id: hash(tags::SOP_INSTANCE_UID),
            series_number: own.number(tags::SERIES_NUMBER).and_then(|number| u32::try_from(number as i64).ok()),
            modality,
            is_localizer: has_type("LOCALIZER"),
            is_hounsfield: modality == "CT" && has_hounsfield_scale(&set, &format),
            size,
            stored_size,
            format,
            deflated_start: set.deflated_start,
            inflated: OnceLock::new(),
            frames,
        }))
    }
}

impl PixelFormat {
    fn of(set: &DataSet, pixels: &PixelData, modality: &str) -> Result<Self> {
        let own = &set.own;
        let interpretation = own.text(tags::PHOTOMETRIC_INTERPRETATION);
        if own.number(tags::SAMPLES_PER_PIXEL).is_some_and(|samples| samples > 1.0) || interpretation.starts_with("PAL")
        {
            return Err(invalid!("it is a colour picture, not a slice of a volume; export it as PNG or TIFF"));
        }
        if let Syntax::Unread(name) = set.syntax {
            return Err(unread(name));
        }
        let is_float = matches!(pixels, PixelData::Native { is_float: true, .. });
        let allocated = own.number(tags::BITS_ALLOCATED).unwrap_or(0.0) as u32;
        if !matches!((allocated, is_float), (8 | 16, false) | (32, _) | (64, true)) {
            return Err(invalid!("its pixels take {allocated} bits each, and only 8, 16 and 32 can be read"));
        }
        let bits = |tag| own.number(tag).map(|bits| bits as u32);
        let bits_stored = bits(tags::BITS_STORED).filter(|bits| (1..=allocated).contains(bits)).unwrap_or(allocated);
        let high_bit = bits(tags::HIGH_BIT).filter(|bit| (bits_stored..allocated).contains(bit));
        let is_signed = own.number(tags::PIXEL_REPRESENTATION) == Some(1.0);

        // These two have a sign if the pixels have one, whatever representation the file gives them.
        let stored = |tag| own.number(tag).map(|word| if is_signed { f64::from(word as u16 as i16) } else { word });
        let padding = stored(tags::PIXEL_PADDING_VALUE).filter(|_| !is_float).map(|value| {
            let limit = stored(tags::PIXEL_PADDING_RANGE_LIMIT).unwrap_or(value);
            value.min(limit)..=value.max(limit)
        });
        let is_in_words = matches!(pixels, PixelData::Native { is_in_words: true, .. });
        Ok(Self {
            syntax: set.syntax,
            is_encapsulated: matches!(pixels, PixelData::Encapsulated(_)),
            is_swapped_in_pairs: set.syntax == Syntax::BigEndian && allocated == 8 && is_in_words,
            bytes: allocated as usize / 8,
            bits_stored,
            low_bits: high_bit.map_or(0, |bit| bit + 1 - bits_stored),
            is_signed,
            is_float,
            // Measured amounts stay as they are, however they were meant to be printed.
            is_inverted: interpretation == "MONOCHROME1" && !is_float && !["CT", "PT", "NM"].contains(&modality),
            padding,
        })
    }
}

/// Whether the rescaled values of a CT are Hounsfield units.
fn has_hounsfield_scale(set: &DataSet, format: &PixelFormat) -> bool {
    sources(set, 0).any(|source| {
        // Programs that rewrite a plain slice mark its unit as US, for unspecified. An enhanced file means that.
        let unit = source.text(tags::RESCALE_TYPE);
        let is_named = matches!(unit, "" | "HU") || unit == "US" && set.frames.is_empty();
        // Air lies at -1000. Laboratory scanners often write greys that cannot go below zero.
        is_named && source.number(tags::RESCALE_INTERCEPT).is_some_and(|intercept| intercept < 0.0 || format.is_signed)
    })
}

/// The parts of the file that hold each frame.
fn split_frames(pixels: PixelData, count: u64, frame_bytes: u64) -> Result<Vec<Vec<Range<u64>>>> {
    let fragments = match pixels {
        PixelData::Native { bytes, .. } => {
            let found = bytes.end - bytes.start;
            if found < count * frame_bytes {
                return Err(Cause::Truncated(format!(
                    "it has {found} of the {} bytes of its pixels",
                    count * frame_bytes
                )));
            }
            let starts = (0..count).map(|frame| bytes.start + frame * frame_bytes);
            return Ok(starts.map(|start| Vec::from_iter(std::iter::once(start..start + frame_bytes))).collect());
        }
        PixelData::Encapsulated(fragments) => fragments,
    };
    let is_one_each = fragments.len() as u64 == count;
    let frames = fragments.chunk_by(|_, next| count == 1 || !is_one_each && !next.starts_frame);
    let frames = Vec::from_iter(frames.map(|frame| frame.iter().map(|fragment| fragment.bytes.clone()).collect()));
    if (frames.len() as u64) < count {
        return Err(invalid!("it is damaged: it holds {} of its {count} frames", frames.len()));
    }
    Ok(frames.into_iter().take(count as usize).collect())
}
