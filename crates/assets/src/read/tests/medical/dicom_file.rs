//! Writes DICOM files for the tests.

use std::collections::BTreeMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;

pub const IMPLICIT: &str = "1.2.840.10008.1.2";
pub const EXPLICIT: &str = "1.2.840.10008.1.2.1";
pub const DEFLATED: &str = "1.2.840.10008.1.2.1.99";
pub const BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";

pub const IMAGE_TYPE: u32 = 0x0008_0008;
pub const MODALITY: u32 = 0x0008_0060;
pub const INSTANCE_NUMBER: u32 = 0x0020_0013;
pub const POSITION: u32 = 0x0020_0032;
pub const ORIENTATION: u32 = 0x0020_0037;
pub const FRAMES: u32 = 0x0028_0008;
pub const ROWS: u32 = 0x0028_0010;
pub const COLUMNS: u32 = 0x0028_0011;
pub const PIXEL_SPACING: u32 = 0x0028_0030;
pub const BITS_STORED: u32 = 0x0028_0101;
pub const INTERCEPT: u32 = 0x0028_1052;
pub const SLOPE: u32 = 0x0028_1053;
const PIXELS: u32 = 0x7fe0_0010;

#[derive(Clone, Default)]
pub struct Dicom(BTreeMap<u32, Value>);

#[derive(Clone)]
enum Value {
    Text(String),
    Short(u16),
    Words(Vec<i16>),
    Items(Vec<Dicom>),
    Fragments(Vec<Vec<u8>>),
}

impl Dicom {
    /// An axial slice of 3 by 2 pixels, all of one value. Its rows lie 2 mm apart, and its columns 0.5 mm.
    pub fn slice(height: f64, value: i16) -> Self {
        Self::default()
            .text(MODALITY, "MR")
            .series(1)
            .text(POSITION, format!("10\\20\\{height}"))
            .text(ORIENTATION, "1\\0\\0\\0\\1\\0")
            .text(PIXEL_SPACING, "2\\0.5")
            .short(ROWS, 2)
            .short(COLUMNS, 3)
            .short(0x0028_0100, 16)
            .short(0x0028_0103, 1)
            .pixels(&[value; 6])
    }

    pub fn series(self, number: u32) -> Self {
        self.text(0x0020_000e, format!("1.2.{number}")).text(0x0020_0011, number)
    }

    pub fn text(self, tag: u32, text: impl ToString) -> Self {
        self.with(tag, Value::Text(text.to_string()))
    }

    pub fn short(self, tag: u32, number: u16) -> Self {
        self.with(tag, Value::Short(number))
    }

    pub fn items(self, tag: u32, items: impl IntoIterator<Item = Self>) -> Self {
        self.with(tag, Value::Items(items.into_iter().collect()))
    }

    pub fn pixels(self, pixels: &[i16]) -> Self {
        self.with(PIXELS, Value::Words(pixels.to_vec()))
    }

    pub fn fragments(self, fragments: &[&[u8]]) -> Self {
        self.with(PIXELS, Value::Fragments(fragments.iter().map(|fragment| fragment.to_vec()).collect()))
    }

    fn with(mut self, tag: u32, value: Value) -> Self {
        self.0.insert(tag, value);
        self
    }

    pub fn file(&self) -> Vec<u8> {
        self.file_in(EXPLICIT)
    }

    pub fn file_in(&self, syntax: &str) -> Vec<u8> {
        let mut elements = self.elements(syntax);
        if syntax == DEFLATED {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
            elements = encoder.write_all(&elements).and_then(|()| encoder.finish()).unwrap();
        }
        [&[0; 128][..], b"DICM", &Self::default().text(0x0002_0010, syntax).elements(EXPLICIT), &elements].concat()
    }

    /// Sequences and their items have no length, and are ended by markers.
    pub fn elements(&self, syntax: &str) -> Vec<u8> {
        let short = if syntax == BIG_ENDIAN { u16::to_be_bytes } else { u16::to_le_bytes };
        let long = if syntax == BIG_ENDIAN { u32::to_be_bytes } else { u32::to_le_bytes };
        let marker = |element: u16, length: u32| [&short(0xfffe)[..], &short(element), &long(length)].concat();
        let item = |item: &Self| [marker(0xe000, u32::MAX), item.elements(syntax), marker(0xe00d, 0)].concat();
        let fragment = |bytes: &Vec<u8>| [marker(0xe000, bytes.len() as u32), bytes.clone()].concat();
        let mut out = Vec::new();
        for (&tag, value) in &self.0 {
            let (representation, mut bytes): (_, Vec<u8>) = match value {
                Value::Text(text) => ("LO", format!("{text:0$}", text.len().next_multiple_of(2)).into()),
                Value::Short(number) => ("US", short(*number).into()),
                Value::Words(words) => ("OW", words.iter().flat_map(|&word| short(word as u16)).collect()),
                Value::Items(items) => ("SQ", items.iter().flat_map(item).collect()),
                Value::Fragments(all) => ("OB", [Vec::new()].iter().chain(all).flat_map(fragment).collect()),
            };
            let mut length = bytes.len() as u32;
            if matches!(representation, "SQ" | "OB") {
                length = u32::MAX;
                bytes.extend(marker(0xe0dd, 0));
            }
            out.extend([short((tag >> 16) as u16), short(tag as u16)].concat());
            out.extend(match representation {
                _ if syntax == IMPLICIT => long(length).to_vec(),
                "LO" | "US" => [representation.as_bytes(), &short(length as u16)].concat(),
                _ => [representation.as_bytes(), &[0, 0], &long(length)].concat(),
            });
            out.extend(bytes);
        }
        out
    }
}
