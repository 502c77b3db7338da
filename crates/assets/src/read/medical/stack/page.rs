//! The pixels of one page of a stack, as the numbers that the file holds.

use std::ops::Range;

use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{CompressionMethod, PhotometricInterpretation, Tag};

use crate::read::error::{Cause, Result, invalid};
use crate::read::medical::values::swap_bytes;
use crate::read::tiff_file::{Directory, PageFormat, Patch, Patched};
use crate::read::{catch_panic, limits};

const MOST_CHUNK_BYTES: usize = 1 << 30;

/// Fills `out` with some of the samples of each pixel, in little-endian order.
pub(super) fn read(page: &Directory<'_>, format: PageFormat, samples: &Range<usize>, out: &mut [u8]) -> Result<()> {
    if page.format() != format {
        return Err(invalid!("it has another size or type than the first slice"));
    }
    let decode = || decode(page, format, samples, out).map_err(cause_of);
    catch_panic(decode)?;
    if cfg!(target_endian = "big") {
        swap_bytes(out, format.bits as usize / 8);
    }
    Ok(())
}

fn decode(page: &Directory<'_>, format: PageFormat, samples: &Range<usize>, out: &mut [u8]) -> Result<(), TiffError> {
    let mut generous = Limits::default();
    generous.intermediate_buffer_size = MOST_CHUNK_BYTES;
    let mut decoder = Decoder::new(Patched::buffered(page.tiff, patches(page)))?.with_limits(generous);

    let is_planar = page.number(Tag::PlanarConfiguration) == Some(2);
    let sample_bytes = format.bits as usize / 8;
    let stored_samples = if is_planar { 1 } else { format.samples as usize };
    let (chunk_width, chunk_height) = decoder.chunk_dimensions();
    let chunk_width = chunk_width as usize;
    let chunk_height = (chunk_height as usize).min(format.height as usize);
    let columns = (format.width as usize).div_ceil(chunk_width);
    let chunks = columns * (format.height as usize).div_ceil(chunk_height);
    let most_bytes = chunk_width * chunk_height * stored_samples * sample_bytes;
    let mut chunk = Vec::new();
    if most_bytes > MOST_CHUNK_BYTES || limits::probe_memory(2 * most_bytes as u64).is_err() {
        return Err(TiffError::LimitsExceeded);
    }

    let pixel_bytes = samples.len() * sample_bytes;
    let planes = if is_planar { samples.clone() } else { 0..1 };
    for (place, plane) in planes.enumerate() {
        // These are the bytes that are taken of each pixel of a chunk, and where they go in a pixel of the slice.
        let taken = if is_planar { 0..sample_bytes } else { samples.start * sample_bytes..samples.end * sample_bytes };
        let target = place * sample_bytes;
        for index in 0..chunks {
            let left = index % columns * chunk_width;
            let top = index / columns * chunk_height;
            let width = chunk_width.min(format.width as usize - left);
            let height = chunk_height.min(format.height as usize - top);
            let row_bytes = chunk_width * stored_samples * sample_bytes;
            chunk.resize(row_bytes * height, 0);
            decoder.read_chunk_bytes((plane * chunks + index) as u32, &mut chunk)?;
            for (y, row) in (top..).zip(chunk.chunks_exact(row_bytes)) {
                let out = &mut out[(y * format.width as usize + left) * pixel_bytes..][..width * pixel_bytes];
                if stored_samples == samples.len() {
                    out.copy_from_slice(&row[..out.len()]);
                    continue;
                }
                for (out, pixel) in out.chunks_exact_mut(pixel_bytes).zip(row.chunks_exact(row_bytes / chunk_width)) {
                    out[target..][..taken.len()].copy_from_slice(&pixel[taken.clone()]);
                }
            }
        }
    }
    Ok(())
}

fn cause_of(error: TiffError) -> Cause {
    match error {
        TiffError::UnsupportedError(what) => {
            let what = cyclorama_files::with_plain_quotes(what);
            invalid!("it is a kind of TIFF that cannot be read ({what}); save it uncompressed, or with LZW or Deflate")
        }
        error => error.into(),
    }
}

/// What makes a page its file's first, and one of plain greys.
///
/// The decoder refuses pages with a palette, which is how ImageJ saves a colour table, and inverts those whose zero is
/// white. The numbers are wanted as they are.
fn patches(page: &Directory<'_>) -> Vec<Patch> {
    let tiff = page.tiff;
    let mut patches =
        vec![Patch { offset: tiff.offset_bytes as u64, bytes: tiff.encode(page.offset, tiff.offset_bytes) }];
    let is_jpeg = page.number(Tag::Compression) == Some(CompressionMethod::ModernJPEG.to_u16().into());
    if let Some(entry) = page.entry(Tag::PhotometricInterpretation).filter(|_| !is_jpeg) {
        let bytes = tiff.encode(PhotometricInterpretation::BlackIsZero.to_u16().into(), 2);
        patches.push(Patch { offset: entry.offset, bytes });
    }
    if let Some((entry, bits)) = page.entry(Tag::BitsPerSample).zip(page.misplaced_bits()) {
        patches.push(Patch { offset: entry.offset, bytes: tiff.encode(bits, 2).repeat(2) });
    }
    patches.extend(page.patch_to_whole_tiles());
    patches
}
