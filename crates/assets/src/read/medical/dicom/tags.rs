//! The attributes that are read from a DICOM file, by the names in part 6 of the standard. All others are passed over.

use std::collections::BTreeMap;

use super::mosaic;
use crate::read::Sample;

/// The group in the upper half, and the element in the lower.
pub(super) type Tag = u32;

/// How an attribute's value is written. A file with implicit value representations does not say.
#[derive(Clone, Copy)]
pub(super) enum Representation {
    Text,
    /// Numbers as text, with backslashes between them.
    Decimal,
    Binary(Sample),
    /// Siemens' own header, of which only what describes a mosaic is kept.
    Csa,
}

macro_rules! attributes {
    ($($name:ident = $tag:literal, $representation:expr;)+) => {
        $(pub(super) const $name: Tag = $tag;)+

        /// `None` for an attribute that is not read.
        pub(super) fn representation(tag: Tag) -> Option<Representation> {
            use Representation::{Binary, Csa, Decimal, Text};
            match tag {
                $($name => Some($representation),)+
                _ => None,
            }
        }
    };
}

const SHORT: Sample = Sample::Unsigned(2);

attributes! {
    TRANSFER_SYNTAX_UID = 0x0002_0010, Text;
    IMAGE_TYPE = 0x0008_0008, Text;
    SOP_INSTANCE_UID = 0x0008_0018, Text;
    ACQUISITION_TIME = 0x0008_0032, Decimal;
    MODALITY = 0x0008_0060, Text;
    SLICE_THICKNESS = 0x0018_0050, Decimal;
    ECHO_NUMBERS = 0x0018_0086, Decimal;
    SPACING_BETWEEN_SLICES = 0x0018_0088, Decimal;
    TRIGGER_TIME = 0x0018_1060, Decimal;
    FRAME_TIME = 0x0018_1063, Decimal;
    IMAGER_PIXEL_SPACING = 0x0018_1164, Decimal;
    SERIES_INSTANCE_UID = 0x0020_000e, Text;
    SERIES_NUMBER = 0x0020_0011, Decimal;
    ACQUISITION_NUMBER = 0x0020_0012, Decimal;
    INSTANCE_NUMBER = 0x0020_0013, Decimal;
    IMAGE_POSITION = 0x0020_0032, Decimal;
    IMAGE_ORIENTATION = 0x0020_0037, Decimal;
    TEMPORAL_POSITION_IDENTIFIER = 0x0020_0100, Decimal;
    TEMPORAL_POSITION_INDEX = 0x0020_9128, Binary(Sample::Unsigned(4));
    NOMINAL_CARDIAC_TRIGGER_DELAY_TIME = 0x0020_9153, Binary(Sample::Float(8));
    SAMPLES_PER_PIXEL = 0x0028_0002, Binary(SHORT);
    PHOTOMETRIC_INTERPRETATION = 0x0028_0004, Text;
    NUMBER_OF_FRAMES = 0x0028_0008, Decimal;
    ROWS = 0x0028_0010, Binary(SHORT);
    COLUMNS = 0x0028_0011, Binary(SHORT);
    PIXEL_SPACING = 0x0028_0030, Decimal;
    BITS_ALLOCATED = 0x0028_0100, Binary(SHORT);
    BITS_STORED = 0x0028_0101, Binary(SHORT);
    HIGH_BIT = 0x0028_0102, Binary(SHORT);
    PIXEL_REPRESENTATION = 0x0028_0103, Binary(SHORT);
    PIXEL_PADDING_VALUE = 0x0028_0120, Binary(SHORT);
    PIXEL_PADDING_RANGE_LIMIT = 0x0028_0121, Binary(SHORT);
    RESCALE_INTERCEPT = 0x0028_1052, Decimal;
    RESCALE_SLOPE = 0x0028_1053, Decimal;
    RESCALE_TYPE = 0x0028_1054, Text;
    CSA_IMAGE_HEADER = 0x0029_1010, Csa;
    IMAGE_INDEX = 0x0054_1330, Binary(SHORT);
    GRID_FRAME_OFFSET_VECTOR = 0x3004_000c, Decimal;
    DOSE_GRID_SCALING = 0x3004_000e, Decimal;
}

pub(super) const DETECTOR_INFORMATION: Tag = 0x0054_0022;
pub(super) const SHARED_FUNCTIONAL_GROUPS: Tag = 0x5200_9229;
pub(super) const PER_FRAME_FUNCTIONAL_GROUPS: Tag = 0x5200_9230;
/// Cardiac synchronization, frame content, plane position, plane orientation, pixel measures, and pixel value
/// transformation.
pub(super) const FUNCTIONAL_GROUPS: [Tag; 6] =
    [0x0018_9118, 0x0020_9111, 0x0020_9113, 0x0020_9116, 0x0028_9110, 0x0028_9145];

pub(super) const FLOAT_PIXEL_DATA: Tag = 0x7fe0_0008;
pub(super) const DOUBLE_PIXEL_DATA: Tag = 0x7fe0_0009;
pub(super) const PIXEL_DATA: Tag = 0x7fe0_0010;
pub(super) const ITEM: Tag = 0xfffe_e000;
pub(super) const ITEM_END: Tag = 0xfffe_e00d;
pub(super) const SEQUENCE_END: Tag = 0xfffe_e0dd;

/// The values of some attributes. It has no `Debug`, so that no message can hold their text.
#[derive(Default)]
pub(super) struct Attributes(BTreeMap<Tag, Value>);

enum Value {
    Text(String),
    Numbers(Vec<f64>),
}

impl Attributes {
    /// Keeps a value, unless it is empty or not what it should be.
    pub fn add(&mut self, tag: Tag, representation: Representation, bytes: &mut [u8], is_big_endian: bool) {
        let most_numbers = if tag == GRID_FRAME_OFFSET_VECTOR { usize::MAX } else { 6 };
        let numbers: Option<Vec<f64>> = match representation {
            Representation::Text => {
                let text = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
                let text = text.trim_matches([' ', '\0']);
                self.0.extend((!text.is_empty()).then(|| (tag, Value::Text(text.to_owned()))));
                return;
            }
            Representation::Decimal => bytes.split(|&byte| byte == b'\\').take(most_numbers).map(decimal).collect(),
            Representation::Csa => mosaic::numbers(bytes),
            Representation::Binary(sample) => bytes.get_mut(..sample.bytes()).map(|first| {
                if is_big_endian {
                    first.reverse();
                }
                vec![sample.value(first)]
            }),
        };
        // Larger numbers would overflow later, and no scanner writes them.
        let numbers = numbers.filter(|numbers| numbers.iter().all(|number| number.abs() < 1e18));
        self.0.extend(numbers.map(|numbers| (tag, Value::Numbers(numbers))));
    }

    /// It is empty if the attribute is absent.
    pub fn text(&self, tag: Tag) -> &str {
        if let Some(Value::Text(text)) = self.0.get(&tag) { text } else { "" }
    }

    pub fn numbers(&self, tag: Tag) -> Option<&[f64]> {
        if let Some(Value::Numbers(numbers)) = self.0.get(&tag) { Some(numbers) } else { None }
    }

    pub fn number(&self, tag: Tag) -> Option<f64> {
        self.numbers(tag)?.first().copied()
    }
}

/// Some programs write a decimal comma.
pub(super) fn decimal(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.trim_matches([' ', '\0']).replace(',', ".").parse().ok()
}
