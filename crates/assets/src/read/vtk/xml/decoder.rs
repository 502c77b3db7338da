//! Turns a `DataArray` element into numbers, however the file has stored them.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Element;
use super::compression::{Compressor, MOST_RATIO};
use super::stream::Stream;
use crate::read::error::{Result, invalid};
use crate::read::text::Words;
use crate::read::vtk::maxima;
use crate::read::vtk::numbers::{BYTE, DOUBLE, Numbers, push, zeros};
use crate::read::{Sample, limits};

/// Arrays may share their stored bytes, but not so often that a small file takes long to read.
const MOST_REUSE: usize = 8;

pub(super) struct Decoder<'a> {
    is_big_endian: bool,
    /// The size of each number in an array's header.
    header_bytes: usize,
    compressor: Option<Compressor>,
    appended: &'a [u8],
    is_appended_base64: bool,
    /// How many more stored bytes may be decoded.
    allowance: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(root: &Element<'a>, file_bytes: usize) -> Result<Self> {
        let appended = root.children("AppendedData").next();
        let text = appended.map_or(&[][..], |element| element.text);
        Ok(Self {
            is_big_endian: root.attribute("byte_order") == Some("BigEndian"),
            header_bytes: if root.attribute("header_type").is_some_and(|name| name.ends_with("64")) { 8 } else { 4 },
            compressor: root.attribute("compressor").map(Compressor::named).transpose()?,
            appended: memchr::memchr(b'_', text).map_or(&[], |mark| &text[mark + 1..]),
            is_appended_base64: appended.is_some_and(|element| element.attribute("encoding") != Some("raw")),
            allowance: MOST_REUSE * file_bytes,
        })
    }

    /// The first `count` numbers of an array.
    pub fn numbers(&mut self, array: &Element, count: usize) -> Result<Numbers> {
        let name = array.attribute("Name").unwrap_or("without a name");
        self.decode(array, count).map_err(|cause| cause.at(format_args!("array {name}")))
    }

    fn decode(&mut self, array: &Element, count: usize) -> Result<Numbers> {
        let sample = sample(array)?.ok_or_else(|| invalid!("expected numbers, found strings"))?;
        if count == 0 {
            return Ok(Numbers::empty(sample));
        }
        let is_bits = array.attribute("type") == Some("Bit");
        let length = if is_bits { count.div_ceil(8) } else { count.saturating_mul(sample.bytes()) };
        maxima::ARRAY_BYTES.check(length)?;

        let bytes = match (array.count("offset")?, array.attribute("format")) {
            (Some(offset), None | Some("appended")) => {
                let stored = self.appended.get(offset..).unwrap_or_default();
                self.bytes(Stream::new(stored, self.is_appended_base64), length)?
            }
            (_, Some("binary")) => self.bytes(Stream::new(&without_spaces(array.text)?, true), length)?,
            _ => return Numbers::from_text(sample, &mut Words(array.text), count),
        };
        if is_bits {
            Numbers::from_bits(&bytes, count)
        } else {
            Ok(Numbers::from_bytes(sample, bytes, self.is_big_endian))
        }
    }

    fn bytes(&mut self, mut stream: Stream, length: usize) -> Result<Vec<u8>> {
        let before = stream.stored_bytes();
        let bytes = match self.compressor {
            Some(compressor) => self.unpack(compressor, &mut stream, length)?,
            None => {
                check_length(self.header(&mut stream, 1)?[0], length)?;
                match stream.take(length)? {
                    Cow::Owned(bytes) => bytes,
                    Cow::Borrowed(bytes) => limits::collect(bytes.iter().copied())?,
                }
            }
        };
        let allowance = self.allowance.checked_sub(before - stream.stored_bytes());
        self.allowance = allowance.ok_or_else(|| invalid!("too many arrays share the same data"))?;
        Ok(bytes)
    }

    /// The next `count` numbers of an array's header.
    fn header(&self, stream: &mut Stream, count: usize) -> Result<Vec<usize>> {
        let bytes = stream.take(count.saturating_mul(self.header_bytes))?;
        let append = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        limits::collect(bytes.chunks_exact(self.header_bytes).map(|number| match self.is_big_endian {
            true => number.iter().fold(0, append),
            false => number.iter().rev().fold(0, append),
        }))
    }

    /// The header has the number of blocks, their size, the size of the last if that is less, and each one's packed size.
    fn unpack(&self, compressor: Compressor, stream: &mut Stream, length: usize) -> Result<Vec<u8>> {
        let header = self.header(stream, 3)?;
        let block_count = header[0];
        let block_bytes = header[1].max(1);
        let last_bytes = if header[2] == 0 { block_bytes } else { header[2].min(block_bytes) };
        let total =
            block_count.checked_sub(1).map_or(0, |full| full.saturating_mul(block_bytes).saturating_add(last_bytes));
        check_length(total, length)?;

        let mut packed_sizes = self.header(stream, block_count)?;
        packed_sizes.truncate(length.div_ceil(block_bytes));
        let packed = stream.take(packed_sizes.iter().copied().fold(0, usize::saturating_add))?;
        let unpacked_bytes = total.min(packed_sizes.len().saturating_mul(block_bytes));
        if unpacked_bytes / MOST_RATIO > packed.len() {
            return Err(invalid!("{} compressed bytes cannot hold the {unpacked_bytes} that it claims", packed.len()));
        }
        maxima::ARRAY_BYTES.check(unpacked_bytes)?;

        let mut blocks = Vec::new();
        let mut start = 0;
        for size in packed_sizes {
            push(&mut blocks, &packed[start..start + size])?;
            start += size;
        }
        let mut bytes = zeros(unpacked_bytes)?;
        bytes
            .par_chunks_mut(block_bytes)
            .zip(blocks)
            .try_for_each(|(block, packed)| compressor.unpack(packed, block))?;
        bytes.truncate(length);
        Ok(bytes)
    }
}

fn check_length(found: usize, needed: usize) -> Result<()> {
    if found < needed { Err(invalid!("it has {found} bytes, but needs {needed}")) } else { Ok(()) }
}

/// Some programs break base64 into lines.
fn without_spaces(text: &[u8]) -> Result<Cow<'_, [u8]>> {
    if memchr::memchr3(b' ', b'\n', b'\r', text).is_none() {
        return Ok(Cow::Borrowed(text));
    }
    let mut text = limits::collect(text.iter().copied())?;
    text.retain(|byte| !byte.is_ascii_whitespace());
    Ok(Cow::Owned(text))
}

/// The type of an array's numbers, or `None` if it holds strings. Bits become bytes.
pub(super) fn sample(array: &Element) -> Result<Option<Sample>> {
    Ok(Some(match array.attribute("type").unwrap_or_default().trim() {
        "String" | "Variant" => return Ok(None),
        "Bit" | "UInt8" => BYTE,
        "UInt16" => Sample::Unsigned(2),
        "UInt32" => Sample::Unsigned(4),
        "UInt64" => Sample::Unsigned(8),
        "Int8" => Sample::Signed(1),
        "Int16" => Sample::Signed(2),
        "Int32" => Sample::Signed(4),
        "Int64" => Sample::Signed(8),
        "Float32" => Sample::Float(4),
        "Float64" => DOUBLE,
        other => return Err(invalid!("{other:?} is no type of number")),
    }))
}
