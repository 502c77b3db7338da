//! The numbers of an array, in the type that the file gives them.

use crate::read::Sample;
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits;
use crate::read::text::{self, Words};

pub(super) const BYTE: Sample = Sample::Unsigned(1);
pub(super) const DOUBLE: Sample = Sample::Float(8);

pub(super) struct Numbers {
    pub sample: Sample,
    /// Little-endian.
    pub bytes: Vec<u8>,
}

impl Numbers {
    pub fn empty(sample: Sample) -> Self {
        Self { sample, bytes: Vec::new() }
    }

    pub fn from_bytes(sample: Sample, mut bytes: Vec<u8>, is_big_endian: bool) -> Self {
        if is_big_endian {
            match sample.bytes() {
                2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse()),
                4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|number| number.reverse()),
                8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|number| number.reverse()),
                _ => {}
            }
        }
        Self { sample, bytes }
    }

    /// Gives each of `count` bits a byte. The first is the highest bit of the first byte.
    pub fn from_bits(packed: &[u8], count: usize) -> Result<Self> {
        let bits = (0..count).map(|index| packed[index / 8] >> (7 - index % 8) & 1);
        Ok(Self { sample: BYTE, bytes: limits::collect(bits)? })
    }

    /// Takes `count` numbers from some text.
    pub fn from_text(sample: Sample, words: &mut Words, count: usize) -> Result<Self> {
        if count > words.0.len().div_ceil(2) {
            return Err(Cause::Truncated(format!("there is no room for {count} numbers")));
        }
        let mut numbers = Self::empty(sample);
        limits::reserve(&mut numbers.bytes, count * sample.bytes())?;
        for _ in 0..count {
            numbers.push(words.number()?);
        }
        Ok(numbers)
    }

    #[inline]
    pub fn push(&mut self, value: f64) {
        match self.sample {
            Sample::Float(4) => self.bytes.extend_from_slice(&(value as f32).to_le_bytes()),
            Sample::Float(_) => self.bytes.extend_from_slice(&value.to_le_bytes()),
            Sample::Unsigned(8) => self.bytes.extend_from_slice(&(value as u64).to_le_bytes()),
            whole => self.bytes.extend_from_slice(&(value as i64).to_le_bytes()[..whole.bytes()]),
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.sample.bytes()
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self.sample {
            Sample::Float(4) => f32::from_le_bytes(self.at(index)).into(),
            Sample::Float(_) => f64::from_le_bytes(self.at(index)),
            Sample::Unsigned(1) => self.bytes[index].into(),
            Sample::Unsigned(2) => u16::from_le_bytes(self.at(index)).into(),
            Sample::Unsigned(4) => u32::from_le_bytes(self.at(index)).into(),
            Sample::Unsigned(_) => u64::from_le_bytes(self.at(index)) as f64,
            Sample::Signed(1) => i8::from_le_bytes(self.at(index)).into(),
            Sample::Signed(2) => i16::from_le_bytes(self.at(index)).into(),
            Sample::Signed(4) => i32::from_le_bytes(self.at(index)).into(),
            Sample::Signed(_) => i64::from_le_bytes(self.at(index)) as f64,
        }
    }

    #[inline]
    fn at<const BYTES: usize>(&self, index: usize) -> [u8; BYTES] {
        self.bytes.as_chunks().0[index]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The numbers as counts, indices or codes, none of which is negative.
    pub fn into_whole<T: TryFrom<i64>>(self) -> Result<Vec<T>> {
        let mut whole = Vec::new();
        limits::reserve(&mut whole, self.len())?;
        for value in self.iter() {
            whole.push(T::try_from(text::whole(value)?).map_err(|_| invalid!("{value} is out of range"))?);
        }
        Ok(whole)
    }
}

/// A count that a file gives as a word.
pub(super) fn count(word: &[u8]) -> Result<usize> {
    usize::try_from(text::integer(word)?).map_err(|_| invalid!("expected a count, found {}", text::quoted(word)))
}

/// The next `N` numbers of some text.
pub(super) fn several<const N: usize>(words: &mut Words) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        *number = words.number()?;
    }
    Ok(numbers)
}

/// Zeros, which take no memory until they are written.
pub(super) fn zeros<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| Cause::Memory((count as u64).saturating_mul(size_of::<T>() as u64)))
}

#[inline]
pub(super) fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    limits::reserve(items, 1)?;
    items.push(item);
    Ok(())
}
