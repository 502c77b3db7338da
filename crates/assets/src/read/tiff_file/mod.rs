//! The directories of a TIFF file, one for each page.
//!
//! The `tiff` crate decodes the pixels. It cannot open many stacks as they are, nor walk their pages cheaply.

mod patched;

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::FileExt;

use tiff::tags::Tag;

pub(super) use self::patched::{Patch, Patched};
use crate::read::error::{Cause, Result, invalid};
use crate::read::images::ends_early;
use crate::read::{Sample, limits};

pub(super) const MOST_PAGES: u64 = 1_000_000;
const MOST_ENTRIES: u64 = 4096;
const MOST_VALUE_BYTES: u64 = 64 << 20;
const RATIONAL: u64 = 5;

pub(super) struct Tiff {
    pub file: File,
    pub bytes: u64,
    pub is_big_endian: bool,
    /// Of an offset in the file: 8 in BigTIFF, and otherwise 4.
    pub offset_bytes: usize,
}

pub(super) struct Directory<'a> {
    pub tiff: &'a Tiff,
    pub offset: u64,
    /// Its entries, and then the offset of the next directory.
    table: Vec<u8>,
}

/// Where the values of a tag lie.
pub(super) struct Entry {
    kind: u64,
    pub count: u64,
    pub offset: u64,
}

/// What pages must share to be slices of one volume.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct PageFormat {
    pub width: u64,
    pub height: u64,
    pub samples: u64,
    pub bits: u64,
    pub sample_format: u64,
}

impl Tiff {
    pub fn of(file: File) -> Result<Self> {
        let mut start = [0; 4];
        file.read_exact_at(&mut start, 0).map_err(|_| ends_early())?;
        let (is_big_endian, version) = match start {
            [b'I', b'I', version @ (42 | 43), 0] => (false, version),
            [b'M', b'M', 0, version @ (42 | 43)] => (true, version),
            _ => return Err(invalid!("it does not start as a TIFF file does")),
        };
        Ok(Self { bytes: file.metadata()?.len(), file, is_big_endian, offset_bytes: if version == 43 { 8 } else { 4 } })
    }

    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if offset.saturating_add(length) > self.bytes {
            return Err(ends_early());
        }
        let mut bytes = Vec::new();
        limits::resize(&mut bytes, length as usize, 0)?;
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    /// A number without a sign, in the file's byte order.
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
    }

    /// The last `length` bytes of a number, in the file's byte order.
    pub fn encode(&self, number: u64, length: usize) -> Vec<u8> {
        if self.is_big_endian {
            number.to_be_bytes()[8 - length..].into()
        } else {
            number.to_le_bytes()[..length].into()
        }
    }

    /// The offset of the first directory follows a signature of its own length.
    pub fn first(&self) -> Result<Directory<'_>> {
        self.directory(self.number(&self.read(self.offset_bytes as u64, self.offset_bytes as u64)?))
    }

    pub fn directory(&self, offset: u64) -> Result<Directory<'_>> {
        let count = self.number(&self.read(offset, self.count_bytes())?);
        if count > MOST_ENTRIES {
            return Err(invalid!("it is damaged: one of its pages has {count} tags"));
        }
        let length = count * self.entry_bytes() as u64 + self.offset_bytes as u64;
        Ok(Directory { tiff: self, offset, table: self.read(offset + self.count_bytes(), length)? })
    }

    /// The pages in order, without thumbnails and the levels of pyramids. It ends after an error.
    pub fn pages(&self) -> impl Iterator<Item = Result<Directory<'_>>> {
        let mut seen = BTreeSet::new();
        let mut table_bytes = 0;
        let all = std::iter::successors(Some(self.first()), move |previous| {
            let previous = previous.as_ref().ok()?;
            let next = self.number(&previous.table[previous.table.len() - self.offset_bytes..]);
            table_bytes += previous.table.len() as u64;
            match seen.len() as u64 {
                _ if next == 0 => None,
                _ if !seen.insert(next) || table_bytes > self.bytes => {
                    Some(Err(invalid!("it is damaged: its pages overlap or form a circle")))
                }
                count @ MOST_PAGES.. => Some(Err(Cause::Limit { what: "pages", count: count + 1, most: MOST_PAGES })),
                _ => Some(self.directory(next)),
            }
        });
        all.filter(|page| !page.as_ref().is_ok_and(|page| page.number(Tag::NewSubfileType).unwrap_or(0) & 1 == 1))
    }

    fn count_bytes(&self) -> u64 {
        if self.offset_bytes == 8 { 8 } else { 2 }
    }

    fn entry_bytes(&self) -> usize {
        4 + 2 * self.offset_bytes
    }
}

impl Directory<'_> {
    pub fn entry(&self, tag: Tag) -> Option<Entry> {
        let tiff = self.tiff;
        let mut entries = self.table.chunks_exact(tiff.entry_bytes()).enumerate();
        let (index, entry) = entries.find(|(_, entry)| tiff.number(&entry[..2]) == u64::from(tag.to_u16()))?;
        let (count, value) = entry[4..].split_at(tiff.offset_bytes);
        let mut entry =
            Entry { kind: tiff.number(&entry[2..4]), count: tiff.number(count), offset: tiff.number(value) };
        if entry.count.saturating_mul(entry.value_bytes()) <= value.len() as u64 {
            // Values that fit are in the place of their offset.
            entry.offset = self.offset + tiff.count_bytes() + ((index + 1) * tiff.entry_bytes() - value.len()) as u64;
        }
        Some(entry)
    }

    /// A tag's first value, which is a whole number.
    pub fn number(&self, tag: Tag) -> Option<u64> {
        let entry = self.entry(tag).filter(|entry| entry.count > 0)?;
        let table_start = self.offset + self.tiff.count_bytes();
        let in_table = entry.offset.checked_sub(table_start).and_then(|start| self.table.get(start as usize..));
        match in_table.and_then(|rest| rest.get(..entry.value_bytes() as usize)) {
            Some(bytes) => Some(self.tiff.number(bytes)),
            None => Some(self.tiff.number(&self.tiff.read(entry.offset, entry.value_bytes()).ok()?)),
        }
    }

    /// A tag's first value, which is a fraction above zero.
    pub fn ratio(&self, tag: Tag) -> Option<f64> {
        let entry = self.entry(tag).filter(|entry| entry.kind == RATIONAL)?;
        let bytes = self.tiff.read(entry.offset, 8).ok()?;
        Some(self.tiff.number(&bytes[..4]) as f64 / self.tiff.number(&bytes[4..]) as f64)
            .filter(|ratio| ratio.is_normal())
    }

    /// The start of a tag's bytes.
    pub fn bytes(&self, tag: Tag, most: u64) -> Option<Vec<u8>> {
        let entry = self.entry(tag)?;
        self.tiff.read(entry.offset, entry.count.min(most).min(MOST_VALUE_BYTES)).ok()
    }

    /// The start of its description. ImageJ writes the micro sign in Latin-1.
    pub fn description(&self, most_bytes: u64) -> String {
        let bytes = self.bytes(Tag::ImageDescription, most_bytes).unwrap_or_default();
        let text = match bytes.starts_with(b"ImageJ") && str::from_utf8(&bytes).is_err() {
            true => bytes.into_iter().map(char::from).collect(),
            false => String::from_utf8_lossy(&bytes).into_owned(),
        };
        text.trim_end_matches('\0').to_owned()
    }

    pub fn format(&self) -> PageFormat {
        PageFormat {
            width: self.number(Tag::ImageWidth).unwrap_or(0),
            height: self.number(Tag::ImageLength).unwrap_or(0),
            samples: self.number(Tag::SamplesPerPixel).unwrap_or(1),
            bits: self.misplaced_bits().or(self.number(Tag::BitsPerSample)).unwrap_or(1),
            sample_format: self.number(Tag::SampleFormat).unwrap_or(1),
        }
    }

    /// An LSM file of two channels has the offset of their bits, where the bits themselves belong.
    pub fn misplaced_bits(&self) -> Option<u64> {
        let entry = self.entry(Tag::BitsPerSample).filter(|entry| entry.count == 2 && self.tiff.offset_bytes == 4)?;
        let value = self.tiff.read(entry.offset, 4).ok().filter(|value| value[..2] != value[2..])?;
        Some(self.tiff.number(&self.tiff.read(self.tiff.number(&value), 2).ok()?))
    }
}

impl Entry {
    pub fn value_bytes(&self) -> u64 {
        match self.kind {
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => 1,
        }
    }
}

impl PageFormat {
    /// The type of its numbers, if that can be read.
    pub fn sample(&self) -> Option<Sample> {
        let bytes = self.bits as usize / 8;
        match (self.sample_format, self.bits) {
            (1 | 4, 8 | 16 | 32 | 64) => Some(Sample::Unsigned(bytes)),
            (2, 8 | 16 | 32 | 64) => Some(Sample::Signed(bytes)),
            (3, 32 | 64) => Some(Sample::Float(bytes)),
            _ => None,
        }
    }
}
