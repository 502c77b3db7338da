//! The values of a PLY file, and its division into blocks of records that can be parsed side by side.

use std::ops::Range;

use rayon::prelude::*;

use super::header::{Element, Property, Scalar};
use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{self, Words};

const BLOCK_RECORDS: usize = 1 << 14;

/// Consecutive records of one element.
pub(super) struct Block<'a> {
    pub records: Range<usize>,
    /// From the first record to the end of the file.
    pub bytes: &'a [u8],
    /// Whether each record is known to be one line of text.
    pub by_line: bool,
}

/// A reader of values in one encoding.
pub(super) trait Values<'a>: Sized {
    const IS_TEXT: bool;

    fn new(bytes: &'a [u8]) -> Self;
    fn rest(&self) -> &'a [u8];
    fn number(&mut self, scalar: Scalar) -> Result<f64>;
    fn skip(&mut self, scalar: Scalar, count: usize) -> Result<()>;

    #[inline]
    fn integer(&mut self, scalar: Scalar) -> Result<i64> {
        text::whole(self.number(scalar)?)
    }

    /// How many values of `property` follow.
    #[inline]
    fn length(&mut self, property: &Property) -> Result<usize> {
        let Some(scalar) = property.length else { return Ok(1) };
        let length = self.integer(scalar)?;
        usize::try_from(length).map_err(|_| invalid!("a list has the length {length}"))
    }

    #[inline]
    fn skip_property(&mut self, property: &Property) -> Result<()> {
        let length = self.length(property)?;
        self.skip(property.scalar, length)
    }
}

#[cold]
fn ends_here() -> Cause {
    Cause::Truncated("values are missing here".into())
}

impl<'a> Values<'a> for Words<'a> {
    const IS_TEXT: bool = true;

    fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    fn rest(&self) -> &'a [u8] {
        self.0.trim_ascii_start()
    }

    #[inline]
    fn number(&mut self, _: Scalar) -> Result<f64> {
        Words::number(self)
    }

    #[inline]
    fn integer(&mut self, _: Scalar) -> Result<i64> {
        text::integer(self.next().ok_or_else(ends_here)?)
    }

    fn skip(&mut self, _: Scalar, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.next().map(drop).ok_or_else(ends_here))
    }
}

pub(super) struct Binary<'a, const BIG_ENDIAN: bool>(&'a [u8]);

impl<const BIG_ENDIAN: bool> Binary<'_, BIG_ENDIAN> {
    /// The next value's bytes, least significant first.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&(mut bytes), rest) = self.0.split_first_chunk().ok_or_else(ends_here)?;
        self.0 = rest;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<'a, const BIG_ENDIAN: bool> Values<'a> for Binary<'a, BIG_ENDIAN> {
    const IS_TEXT: bool = false;

    fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    fn number(&mut self, scalar: Scalar) -> Result<f64> {
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.take()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.take()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.take()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.take()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.take()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.take()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.take()?) as f64,
            Scalar::U64 => u64::from_le_bytes(self.take()?) as f64,
            Scalar::F32 => f32::from_le_bytes(self.take()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    #[inline(always)]
    fn integer(&mut self, scalar: Scalar) -> Result<i64> {
        match scalar {
            Scalar::U8 => Ok(u8::from_le_bytes(self.take()?).into()),
            Scalar::I32 => Ok(i32::from_le_bytes(self.take()?).into()),
            Scalar::U32 => Ok(u32::from_le_bytes(self.take()?).into()),
            _ => text::whole(self.number(scalar)?),
        }
    }

    #[inline]
    fn skip(&mut self, scalar: Scalar, count: usize) -> Result<()> {
        self.0 = self.0.get(scalar.size().saturating_mul(count)..).ok_or_else(ends_here)?;
        Ok(())
    }
}

impl<'a> Block<'a> {
    /// Calls `parse` at the start of each record, and says where it failed.
    #[inline]
    pub fn each<V: Values<'a>>(
        &self,
        file: &[u8],
        element: &Element,
        mut parse: impl FnMut(&mut V) -> Result<()>,
    ) -> Result<&'a [u8]> {
        let mut values = V::new(self.bytes);
        let mut lines = text::lines(self.bytes);
        for record in self.records.clone() {
            if V::IS_TEXT && self.by_line {
                values = V::new(lines.next().ok_or_else(ends_here)?);
            }
            let start = values.rest();
            if let Err(cause) = parse(&mut values) {
                let cause = cause.at(format_args!("{} {} of {}", element.name, record + 1, element.count));
                return Err(if V::IS_TEXT { text::at_line(cause, file, start) } else { cause });
            }
        }
        Ok(values.rest())
    }
}

/// The blocks of each element. Every record is known to lie within the file.
pub(super) fn split<'a, V: Values<'a>>(
    file: &[u8],
    body: &'a [u8],
    elements: &[Element],
) -> Result<Vec<Vec<Block<'a>>>> {
    if V::IS_TEXT
        && let Some(blocks) = split_by_line(body, elements)
    {
        return Ok(blocks);
    }
    let mut rest = body;
    let split_element = |element: &Element| {
        let stride = if V::IS_TEXT { None } else { common_stride::<V>(rest, element) };
        let next_block = |records: Range<usize>| {
            let block = Block { records, bytes: rest, by_line: false };
            rest = match stride {
                Some(stride) => &rest[stride * block.records.len()..],
                None => block.each(file, element, |values: &mut V| {
                    element.properties.iter().try_for_each(|property| values.skip_property(property))
                })?,
            };
            Ok(block)
        };
        ranges(element).map(next_block).collect()
    };
    elements.iter().map(split_element).collect()
}

fn ranges(element: &Element) -> impl Iterator<Item = Range<usize>> {
    (0..element.count).step_by(BLOCK_RECORDS).map(|first| first..element.count.min(first + BLOCK_RECORDS))
}

/// Nearly all text has one record on each line; `None` if this does not.
fn split_by_line<'a>(body: &'a [u8], elements: &[Element]) -> Option<Vec<Vec<Block<'a>>>> {
    let mut lines = text::lines(body);
    let mut next_block = |records: Range<usize>| {
        let bytes = &body[text::offset_in(body, lines.next()?)..];
        let others = records.len() - 1;
        (lines.by_ref().take(others).count() == others).then_some(Block { records, bytes, by_line: true })
    };
    let blocks: Option<_> = elements.iter().map(|element| ranges(element).map(&mut next_block).collect()).collect();
    blocks.filter(|_| lines.next().is_none())
}

/// The size of a binary record, if each has lists as long as the first's: then nothing needs walking in order.
fn common_stride<'a, V: Values<'a>>(bytes: &'a [u8], element: &Element) -> Option<usize> {
    let mut first = V::new(bytes);
    let mut lengths = Vec::new();
    for property in &element.properties {
        let offset = bytes.len() - first.rest().len();
        lengths.extend(property.length.into_iter().flat_map(|scalar| offset..offset + scalar.size()));
        first.skip_property(property).ok()?;
    }
    let stride = bytes.len() - first.rest().len();
    let records = bytes.get(..stride.checked_mul(element.count)?)?;
    let is_like_first = |record: &[u8]| lengths.iter().all(|&offset| record[offset] == bytes[offset]);
    (lengths.is_empty() || records.par_chunks_exact(stride).all(is_like_first)).then_some(stride)
}
