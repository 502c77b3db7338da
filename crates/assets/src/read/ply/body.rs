//! Dividing the body of a PLY file into blocks of records that can be parsed side by side.

use std::ops::Range;

use cyclorama_files::InputFile;
use rayon::prelude::*;

use super::header::Element;
use super::values::{Notation, Text, Values, ends_here};
use crate::read::error::Result;
use crate::read::text;

const BLOCK_RECORDS: usize = 1 << 14;
/// A record of unknown length is first looked for in this many bytes.
const USUAL_RECORD_BYTES: u64 = 64;

/// Consecutive records of one element.
pub(super) struct Block<'a> {
    pub records: Range<usize>,
    place: Place<'a>,
}

enum Place<'a> {
    Text {
        file: &'a [u8],
        /// From the first record to the end of the file.
        bytes: &'a [u8],
        /// Whether each record is known to be one line.
        by_line: bool,
    },
    /// The bytes are read each time that they are parsed.
    Binary { file: &'a InputFile, bytes: Range<u64> },
}

impl Block<'_> {
    /// Calls `parse` at the start of each record, and says where it failed. Returns how many bytes it has consumed.
    #[inline]
    pub fn each<N: Notation>(
        &self,
        element: &Element,
        mut parse: impl FnMut(&mut Values<'_, N>) -> Result<()>,
    ) -> Result<usize> {
        let read;
        let (bytes, by_line) = match &self.place {
            Place::Text { bytes, by_line, .. } => (*bytes, *by_line),
            Place::Binary { file, bytes } => {
                read = file.read(bytes.clone())?;
                (read.as_slice(), false)
            }
        };
        let mut values = Values::new(bytes);
        let mut lines = text::lines(bytes);
        for record in self.records.clone() {
            if by_line {
                values = Values::new(lines.next().ok_or_else(ends_here)?);
            }
            let start = values.rest;
            if let Err(cause) = parse(&mut values) {
                let cause = cause.at(format_args!("{} {} of {}", element.name, record + 1, element.count));
                return Err(match self.place {
                    Place::Text { file, .. } => text::at_line(cause, file, start.trim_ascii_start()),
                    Place::Binary { .. } => cause,
                });
            }
        }
        Ok(text::offset_in(bytes, values.rest))
    }

    /// How many bytes its records take.
    fn measure<N: Notation>(&self, element: &Element) -> Result<usize> {
        self.each::<N>(element, |values| element.properties.iter().try_for_each(|each| values.skip_property(each)))
    }
}

fn ranges(element: &Element) -> impl Iterator<Item = Range<usize>> {
    (0..element.count).step_by(BLOCK_RECORDS).map(|first| first..element.count.min(first + BLOCK_RECORDS))
}

/// The blocks of each element of a text. Every record is known to lie within the file.
pub(super) fn split_text<'a>(file: &'a [u8], body: &'a [u8], elements: &[Element]) -> Result<Vec<Vec<Block<'a>>>> {
    if let Some(blocks) = split_by_line(file, body, elements) {
        return Ok(blocks);
    }
    let mut rest = body;
    let split_element = |element: &Element| {
        let next_block = |records: Range<usize>| {
            let block = Block { records, place: Place::Text { file, bytes: rest, by_line: false } };
            rest = &rest[block.measure::<Text>(element)?..];
            Ok(block)
        };
        ranges(element).map(next_block).collect()
    };
    elements.iter().map(split_element).collect()
}

/// Nearly all text has one record on each line; `None` if this does not.
fn split_by_line<'a>(file: &'a [u8], body: &'a [u8], elements: &[Element]) -> Option<Vec<Vec<Block<'a>>>> {
    let mut lines = text::lines(body);
    let mut next_block = |records: Range<usize>| {
        let place = Place::Text { file, bytes: &body[text::offset_in(body, lines.next()?)..], by_line: true };
        let others = records.len() - 1;
        (lines.by_ref().take(others).count() == others).then_some(Block { records, place })
    };
    let blocks: Option<_> = elements.iter().map(|element| ranges(element).map(&mut next_block).collect()).collect();
    blocks.filter(|_| lines.next().is_none())
}

/// The blocks of each element of a binary file, whose body begins at `start`. Every record is known to lie within it.
pub(super) fn split_binary<'a, N: Notation>(
    file: &'a InputFile,
    mut start: u64,
    elements: &[Element],
) -> Result<Vec<Vec<Block<'a>>>> {
    let split_element = |element: &Element| {
        let stride = common_stride::<N>(file, start, element);
        let next_block = |records: Range<usize>| {
            let length = match stride {
                Some(stride) => stride * records.len() as u64,
                None => measure_binary::<N>(file, start, element, records.clone())?,
            };
            let bytes = start..start + length;
            start = bytes.end;
            Ok(Block { records, place: Place::Binary { file, bytes } })
        };
        ranges(element).map(next_block).collect()
    };
    elements.iter().map(split_element).collect()
}

/// How many bytes some records take. More and more is read until it holds them all, or the file ends.
fn measure_binary<N: Notation>(file: &InputFile, start: u64, element: &Element, records: Range<usize>) -> Result<u64> {
    let mut length = USUAL_RECORD_BYTES * records.len() as u64;
    loop {
        let block = Block { records: records.clone(), place: Place::Binary { file, bytes: start..start + length } };
        match block.measure::<N>(element) {
            Err(cause) if cause.is_truncation() && start + length < file.bytes() => length *= 4,
            measured => return Ok(measured? as u64),
        }
    }
}

/// The size of a binary record, if each has lists as long as the first's: then nothing needs walking in order.
fn common_stride<N: Notation>(file: &InputFile, start: u64, element: &Element) -> Option<u64> {
    let stride = measure_binary::<N>(file, start, element, 0..1).ok()?;
    let end = start.checked_add(stride.checked_mul(element.count as u64)?).filter(|&end| end <= file.bytes())?;
    let first = file.read(start..start + stride).ok()?;

    // Where the lengths of the lists lie in a record.
    let mut lengths = Vec::new();
    let mut values = Values::<N>::new(&first);
    for property in &element.properties {
        let offset = first.len() - values.rest.len();
        lengths.extend(property.length.into_iter().flat_map(|scalar| offset..offset + scalar.size()));
        values.skip_property(property).ok()?;
    }

    let is_like_first = |record: &[u8]| lengths.iter().all(|&offset| record[offset] == first[offset]);
    let block_bytes = stride * BLOCK_RECORDS as u64;
    let is_block_alike = |block: u64| {
        let from = start + block * block_bytes;
        let bytes = file.read(from..end.min(from + block_bytes));
        bytes.is_ok_and(|bytes| bytes.chunks_exact(stride as usize).all(is_like_first))
    };
    let blocks = 0..(end - start).div_ceil(block_bytes);
    (lengths.is_empty() || blocks.into_par_iter().all(is_block_alike)).then_some(stride)
}
