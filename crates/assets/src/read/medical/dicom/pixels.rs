//! The values of one slice: read, decompressed, masked and rescaled.

use cyclorama_files::InputFile;

use super::codecs::{self, Words};
use super::image::PixelFormat;
use super::parse::inflate;
use super::series::Slice;
use super::syntax::Syntax;
use crate::read::error::{Cause, Result, invalid};
use crate::read::medical::values::swap_bytes;
use crate::read::{Sample, limits};

/// The values row by row. Those of padding are NaN.
pub(super) fn read(slice: Slice<'_>) -> Result<Vec<f32>> {
    let mut values = read_all(slice)?;
    let size = slice.image.size.as_usizevec2();
    let stored_size = slice.image.stored_size.as_usizevec2();
    if size != stored_size {
        let corner = slice.frame.corner.as_usizevec2();
        for row in 0..size.y {
            let start = (corner.y + row) * stored_size.x + corner.x;
            values.copy_within(start..start + size.x, row * size.x);
        }
        values.truncate(size.element_product());
    }
    Ok(values)
}

/// The values of a whole frame, which in a mosaic are those of many slices.
fn read_all(slice: Slice<'_>) -> Result<Vec<f32>> {
    let Slice { image, frame } = slice;
    let format = &image.format;
    let mut bytes = read_bytes(slice)?;
    if format.syntax == Syntax::BigEndian {
        swap_bytes(&mut bytes, format.bytes);
    }
    if format.is_float {
        let stored = bytes.chunks_exact(format.bytes).map(|pixel| Sample::Float(format.bytes).value(pixel));
        return limits::collect(stored.map(|stored| frame.rescale.apply(stored) as f32));
    }

    let Words { words, bits } = match format.is_encapsulated && format.syntax != Syntax::LittleEndian {
        true => codecs::decode(&bytes, image.stored_size, format)?,
        false => native(&bytes, image.stored_size.element_product() as usize, format.bytes)?,
    };
    let low_bits = if bits.is_some() { 0 } else { format.low_bits };
    let bits = bits.unwrap_or(format.bits_stored).min(8 * format.bytes as u32);
    let stored = |word: u32| {
        let top = word >> low_bits << (32 - bits);
        if format.is_signed { f64::from(top as i32 >> (32 - bits)) } else { f64::from(top >> (32 - bits)) }
    };
    let padding = format.padding.as_ref().filter(|padding| {
        // Some files name a value in the midst of their data, such as zero, which is water.
        let has_lower = words.iter().any(|&word| stored(word) < *padding.start());
        !(has_lower && words.iter().any(|&word| stored(word) > *padding.end()))
    });
    limits::collect(words.iter().map(|&word| match stored(word) {
        stored if padding.is_some_and(|padding| padding.contains(&stored)) => f32::NAN,
        stored => frame.rescale.apply(format.upright(stored, bits)) as f32,
    }))
}

impl PixelFormat {
    /// Where the lowest value is meant to be white, this exchanges the ends of the range.
    fn upright(&self, stored: f64, bits: u32) -> f64 {
        match (self.is_inverted, self.is_signed) {
            (false, _) => stored,
            (true, true) => -1.0 - stored,
            (true, false) => f64::from(u32::MAX >> (32 - bits)) - stored,
        }
    }
}

fn native(bytes: &[u8], count: usize, pixel_bytes: usize) -> Result<Words> {
    let bytes = bytes.get(..count * pixel_bytes).ok_or_else(|| Cause::Truncated("its pixels end early".into()))?;
    let words = match pixel_bytes {
        1 => limits::collect(bytes.iter().map(|&pixel| pixel.into()))?,
        2 => limits::collect(bytes.as_chunks().0.iter().map(|&pixel| u16::from_le_bytes(pixel).into()))?,
        _ => limits::collect(bytes.as_chunks().0.iter().map(|&pixel| u32::from_le_bytes(pixel)))?,
    };
    Ok(Words { words, bits: None })
}

fn read_bytes(Slice { image, frame }: Slice<'_>) -> Result<Vec<u8>> {
    let changed = || invalid!("it changed while it was being read; try again once it is complete");
    if let Some(start) = image.deflated_start {
        let inflate = || inflate(&cyclorama_files::open(&image.path)?, start);
        let part = &frame.parts[0];
        let copy = |all: &[u8]| {
            limits::collect(all.get(part.start as usize..part.end as usize).ok_or_else(changed)?.iter().copied())
        };
        return match image.frames.len() {
            1 => copy(&inflate()?),
            _ => copy(image.inflated.get_or_init(inflate).as_ref().map_err(|cause| invalid!("{cause}"))?),
        };
    }

    let file = InputFile::open(&image.path, limits::FILE_BYTES)?;
    let mut bytes = Vec::new();
    for part in &frame.parts {
        if part.end > file.bytes() {
            return Err(changed());
        }
        if image.format.is_swapped_in_pairs {
            let mut pairs = file.read(part.start & !1..part.end.next_multiple_of(2))?;
            swap_bytes(&mut pairs, 2);
            limits::append(&mut bytes, &pairs[part.start as usize % 2..])?;
        } else {
            limits::append(&mut bytes, &file.read(part.clone())?)?;
        }
    }
    file.check_unchanged()?;
    Ok(bytes)
}
