//! The bytes of an array as an XML file stores them: as they are, or in base64.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::read::error::{Cause, Result, invalid};
use crate::read::limits;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub(super) struct Stream<'a> {
    rest: &'a [u8],
    is_base64: bool,
    /// What has been decoded beyond the bytes that were taken.
    surplus: Vec<u8>,
}

impl<'a> Stream<'a> {
    pub fn new(stored: &'a [u8], is_base64: bool) -> Self {
        Self { rest: stored, is_base64, surplus: Vec::new() }
    }

    /// How much of the file is left.
    pub fn stored_bytes(&self) -> usize {
        self.rest.len()
    }

    pub fn take(&mut self, count: usize) -> Result<Cow<'a, [u8]>> {
        let truncated = || Cause::Truncated(format!("{count} more bytes of data are needed"));
        if count > self.rest.len() + self.surplus.len() {
            return Err(truncated());
        }
        if !self.is_base64 {
            return self.rest.split_off(..count).map(Cow::Borrowed).ok_or_else(truncated);
        }
        let mut bytes = std::mem::take(&mut self.surplus);
        limits::reserve(&mut bytes, count + 8)?;
        while bytes.len() < count {
            // Some programs encode an array's header on its own, so padding may come before the end.
            let wanted = &self.rest[..self.rest.len().min(4 * (count - bytes.len()).div_ceil(3))];
            let end = memchr::memchr(b'=', wanted).map_or(wanted.len(), |padding| padding / 4 * 4 + 4);
            let text = self.rest.split_off(..end).filter(|text| !text.is_empty()).ok_or_else(truncated)?;
            BASE64.decode_vec(text, &mut bytes).map_err(|_| invalid!("its base64 data is damaged or cut short"))?;
        }
        self.surplus = bytes.split_off(count);
        Ok(Cow::Owned(bytes))
    }
}
