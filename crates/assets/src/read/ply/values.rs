//! The values of a PLY file, in text or in binary.

use std::marker::PhantomData;

use super::header::{Property, Scalar};
use crate::read::error::{Cause, Result, invalid};
use crate::read::text::{self, Words};

/// A way to write values. Each function takes what it reads off the front of `rest`.
pub(super) trait Notation {
    fn number(rest: &mut &[u8], scalar: Scalar) -> Result<f64>;
    fn integer(rest: &mut &[u8], scalar: Scalar) -> Result<i64>;
    fn skip(rest: &mut &[u8], scalar: Scalar, count: usize) -> Result<()>;
}

/// A reader of values in one notation.
pub(super) struct Values<'a, N> {
    pub rest: &'a [u8],
    notation: PhantomData<N>,
}

impl<'a, N: Notation> Values<'a, N> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, notation: PhantomData }
    }

    #[inline(always)]
    pub fn number(&mut self, scalar: Scalar) -> Result<f64> {
        N::number(&mut self.rest, scalar)
    }

    #[inline(always)]
    pub fn integer(&mut self, scalar: Scalar) -> Result<i64> {
        N::integer(&mut self.rest, scalar)
    }

    /// How many values of `property` follow.
    #[inline]
    pub fn length(&mut self, property: &Property) -> Result<usize> {
        let Some(scalar) = property.length else { return Ok(1) };
        let length = self.integer(scalar)?;
        usize::try_from(length).map_err(|_| invalid!("a list has the length {length}"))
    }

    #[inline]
    pub fn skip_property(&mut self, property: &Property) -> Result<()> {
        let length = self.length(property)?;
        N::skip(&mut self.rest, property.scalar, length)
    }
}

#[cold]
pub(super) fn ends_here() -> Cause {
    Cause::Truncated("values are missing here".into())
}

pub(super) struct Text;

impl Text {
    #[inline(always)]
    fn read<'a, T>(rest: &mut &'a [u8], read: impl FnOnce(&mut Words<'a>) -> Result<T>) -> Result<T> {
        let mut words = Words(rest);
        let value = read(&mut words);
        *rest = words.0;
        value
    }
}

impl Notation for Text {
    #[inline]
    fn number(rest: &mut &[u8], _: Scalar) -> Result<f64> {
        Self::read(rest, Words::number)
    }

    #[inline]
    fn integer(rest: &mut &[u8], _: Scalar) -> Result<i64> {
        Self::read(rest, |words| text::integer(words.next().ok_or_else(ends_here)?))
    }

    fn skip(rest: &mut &[u8], _: Scalar, count: usize) -> Result<()> {
        Self::read(rest, |words| (0..count).try_for_each(|_| words.next().map(drop).ok_or_else(ends_here)))
    }
}

pub(super) struct Binary<const BIG_ENDIAN: bool>;

impl<const BIG_ENDIAN: bool> Binary<BIG_ENDIAN> {
    /// The next value's bytes, least significant first.
    #[inline(always)]
    fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N]> {
        let (&(mut bytes), after) = rest.split_first_chunk().ok_or_else(ends_here)?;
        *rest = after;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl<const BIG_ENDIAN: bool> Notation for Binary<BIG_ENDIAN> {
    #[inline(always)]
    fn number(rest: &mut &[u8], scalar: Scalar) -> Result<f64> {
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(Self::take(rest)?).into(),
            Scalar::U8 => u8::from_le_bytes(Self::take(rest)?).into(),
            Scalar::I16 => i16::from_le_bytes(Self::take(rest)?).into(),
            Scalar::U16 => u16::from_le_bytes(Self::take(rest)?).into(),
            Scalar::I32 => i32::from_le_bytes(Self::take(rest)?).into(),
            Scalar::U32 => u32::from_le_bytes(Self::take(rest)?).into(),
            Scalar::I64 => i64::from_le_bytes(Self::take(rest)?) as f64,
            Scalar::U64 => u64::from_le_bytes(Self::take(rest)?) as f64,
            Scalar::F32 => f32::from_le_bytes(Self::take(rest)?).into(),
            Scalar::F64 => f64::from_le_bytes(Self::take(rest)?),
        })
    }

    #[inline(always)]
    fn integer(rest: &mut &[u8], scalar: Scalar) -> Result<i64> {
        match scalar {
            Scalar::U8 => Ok(u8::from_le_bytes(Self::take(rest)?).into()),
            Scalar::I32 => Ok(i32::from_le_bytes(Self::take(rest)?).into()),
            Scalar::U32 => Ok(u32::from_le_bytes(Self::take(rest)?).into()),
            _ => text::whole(Self::number(rest, scalar)?),
        }
    }

    #[inline]
    fn skip(rest: &mut &[u8], scalar: Scalar, count: usize) -> Result<()> {
        *rest = rest.get(scalar.size().saturating_mul(count)..).ok_or_else(ends_here)?;
        Ok(())
    }
}
