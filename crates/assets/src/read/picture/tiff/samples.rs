//! A TIFF whose chunks must be decoded, which is done one row of chunks at a time.

use std::io::BufReader;

use glam::UVec2;
use image::RgbImage;
use tiff::ColorType;
use tiff::tags::Tag;

use super::{Chunks, unsupported};
use crate::read::error::Result;
use crate::read::picture::tiles::{crop, join};
use crate::read::picture::whole::image_of;
use crate::read::picture::{Colors, Pixels, check_memory};
use crate::read::tiff_file::{Patched, Tiff};

/// The value of the tag `ExtraSamples` for an alpha that the colours are not yet multiplied by.
const UNASSOCIATED_ALPHA: u16 = 2;
const MAX_SAMPLES: u16 = 16;

pub(super) type Decoder = tiff::decoder::Decoder<BufReader<Patched<Tiff>>>;

struct Reader {
    decoder: Decoder,
    chunks: Chunks,
    colors: Colors,
    bits: u8,
    /// The samples that the decoder gives for each pixel, and how many of the first are used.
    samples: usize,
    channels: usize,
    is_planar: bool,
    is_cmyk: bool,
}

pub(super) fn rows(mut decoder: Decoder, chunks: Chunks, colors: Colors) -> Result<Pixels> {
    let color_type = decoder.colortype()?;
    let extra_samples = decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    let has_alpha = extra_samples.first().is_none_or(|&kind| kind == UNASSOCIATED_ALPHA);
    let channels = match color_type {
        ColorType::Gray(1 | 2 | 4 | 8 | 16) => 1,
        ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } if has_alpha => 2,
        ColorType::Multiband { bit_depth: 8 | 16, num_samples: ..=MAX_SAMPLES } => 1,
        ColorType::RGBA(8 | 16) if has_alpha => 4,
        ColorType::RGB(8 | 16) | ColorType::RGBA(8 | 16) => 3,
        ColorType::CMYK(8) | ColorType::CMYKA(8) => 4,
        other => return Err(unsupported(format_args!("its pixels are {other:?}"))),
    };
    let formats = decoder.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.unwrap_or_default();
    if formats.iter().any(|&format| format != 1) {
        return Err(unsupported("its samples have a sign"));
    }
    let samples = color_type.num_samples();
    check_memory(chunks.size.with_x(chunks.size.x.saturating_mul(samples.div_ceil(4).into())), chunks.size.y)?;

    let mut reader = Reader {
        bits: color_type.bit_depth(),
        samples: samples.into(),
        channels,
        is_planar: decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2),
        is_cmyk: matches!(color_type, ColorType::CMYK(_) | ColorType::CMYKA(_)),
        decoder,
        chunks,
        colors,
    };
    let mut row = 0;
    Ok(Pixels::Rows(Box::new(move || {
        let columns = 0..reader.chunks.counts().x;
        let parts = columns.map(|column| reader.read_chunk(UVec2::new(column, row))).collect::<Result<_>>()?;
        row += 1;
        Ok(join(parts))
    })))
}

impl Reader {
    fn read_chunk(&mut self, at: UVec2) -> Result<RgbImage> {
        let size = (self.chunks.picture_size - at * self.chunks.size).min(self.chunks.size);
        let index = self.chunks.index(at);
        if self.chunks.byte_counts[index] == 0 {
            return Ok(RgbImage::new(size.x, size.y));
        }
        let whole = self.decode_chunk(index, size.with_x(self.decoder.chunk_data_dimensions(index as u32).0))?;
        Ok(if whole.width() > size.x { crop(&whole, UVec2::ZERO, size) } else { whole })
    }

    /// The decoder may give a tile with the padding at its right.
    fn decode_chunk(&mut self, index: usize, size: UVec2) -> Result<RgbImage> {
        let sample_bytes = usize::from(self.bits.div_ceil(8));
        let pixel_bytes = self.channels * sample_bytes;
        let count = size.x as usize * size.y as usize;

        let mut bytes = self.decode(index)?;
        if self.bits < 8 {
            bytes = widen(&bytes, size, self.bits);
        } else if self.is_planar {
            let plane_chunks = self.chunks.counts().element_product() as usize;
            let mut planes = vec![bytes];
            for channel in 1..self.channels {
                planes.push(self.decode(channel * plane_chunks + index)?);
            }
            let pixel =
                |pixel: usize| planes.iter().flat_map(move |plane| &plane[pixel * sample_bytes..][..sample_bytes]);
            bytes = (0..count).flat_map(pixel).copied().collect();
        } else if self.samples > self.channels {
            let pixels = bytes.chunks_exact(self.samples * sample_bytes);
            bytes = pixels.flat_map(|pixel| &pixel[..pixel_bytes]).copied().collect();
        }
        if self.is_cmyk {
            bytes.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = rgba_of_cmyk(*pixel));
        }
        Ok(self.colors.to_srgb(image_of(size, self.channels, self.bits == 16, bytes)))
    }

    fn decode(&mut self, index: usize) -> Result<Vec<u8>> {
        Ok(match self.decoder.read_chunk(index as u32)? {
            tiff::decoder::DecodingResult::U8(bytes) => bytes,
            mut words => words.as_buffer(0).as_bytes().to_vec(),
        })
    }
}

/// Gives a byte to each grey of 1, 2 or 4 bits. Each row of `packed` begins with a new byte.
fn widen(packed: &[u8], size: UVec2, bits: u8) -> Vec<u8> {
    let white = (1 << bits) - 1;
    let width = size.x as usize;
    let bits = usize::from(bits);
    let grey = move |row: &[u8], x: usize| (row[x * bits / 8] >> (8 - bits - x * bits % 8) & white) * (255 / white);
    let rows = packed.chunks_exact((width * bits).div_ceil(8));
    rows.flat_map(|row| (0..width).map(move |x| grey(row, x))).collect()
}

/// Takes the inks for ideal ones.
fn rgba_of_cmyk([cyan, magenta, yellow, black]: [u8; 4]) -> [u8; 4] {
    let light = |ink: u8| ((u16::from(255 - ink) * u16::from(255 - black) + 127) / 255) as u8;
    [light(cyan), light(magenta), light(yellow), 255]
}
