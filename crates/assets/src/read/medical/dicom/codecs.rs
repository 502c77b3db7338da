//! Compressed frames. The decoders' own errors are not passed on, since they may quote the file.

use glam::UVec2;

use super::image::PixelFormat;
use super::jpeg_2000;
use super::syntax::{Syntax, unread};
use crate::read::error::{Cause, Result, invalid};
use crate::read::{catch_panic, limits};

const MOST_PIXELS: u64 = 1 << 25;
/// The most that a decoder takes for each pixel.
const DECODER_BYTES: u64 = 32;
const RLE_HEADER_BYTES: usize = 64;

/// The pixels of a frame, before their bits are masked.
pub(super) struct Words {
    pub words: Vec<u32>,
    /// How many bits count, if the stream knows that better than the file's header.
    pub bits: Option<u32>,
}

pub(super) fn decode(bytes: &[u8], size: UVec2, format: &PixelFormat) -> Result<Words> {
    let count = size.as_u64vec2().element_product();
    if count > MOST_PIXELS {
        return Err(Cause::Limit { what: "pixels in a compressed frame", count, most: MOST_PIXELS });
    }
    // The other threads may each be about to decode a frame too.
    limits::probe_memory(count * DECODER_BYTES * rayon::current_num_threads().min(4) as u64)?;
    let decoded = catch_panic(|| match format.syntax {
        Syntax::Rle => rle(bytes, count as usize, format.bytes).ok_or_else(|| damaged("RLE")),
        Syntax::Jpeg => jpeg(bytes, size),
        Syntax::JpegLs => jpeg_ls(bytes, size, format.bits_stored),
        Syntax::Jpeg2000 => jpeg_2000::decode(bytes, size).ok_or_else(|| damaged("JPEG 2000")),
        _ => Err(invalid!("it is damaged: its pixels are compressed, but it does not say how")),
    })?;
    if decoded.words.len() as u64 == count { Ok(decoded) } else { Err(damaged("compressed")) }
}

fn damaged(name: &str) -> Cause {
    invalid!("its {name} pixels are damaged")
}

/// Annex G of part 5. Each byte of the pixels is a segment of its own, the most significant first.
fn rle(bytes: &[u8], count: usize, pixel_bytes: usize) -> Option<Words> {
    let header = bytes.get(..RLE_HEADER_BYTES)?.as_chunks().0;
    let entry = |index: usize| u32::from_le_bytes(header[index]) as usize;
    if entry(0) != pixel_bytes {
        return None;
    }
    let mut words = vec![0; count];
    let mut plane = Vec::new();
    for segment in 1..=pixel_bytes {
        let mut rest = bytes.get(entry(segment)..)?;
        plane.clear();
        while plane.len() < count {
            let control = usize::from(*rest.split_off_first()?);
            match control {
                0..128 => plane.extend_from_slice(rest.split_off(..control + 1)?),
                128 => {}
                _ => plane.resize(plane.len() + 257 - control, *rest.split_off_first()?),
            }
        }
        words.iter_mut().zip(&plane).for_each(|(word, &byte)| *word = *word << 8 | u32::from(byte));
    }
    Some(Words { words, bits: None })
}

/// The marker and the contents of each segment of a JPEG or JPEG-LS stream, up to the header of its first scan.
fn segments(bytes: &[u8]) -> Vec<(u8, &[u8])> {
    let mut segments = Vec::new();
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let &[0xff, marker, high, low, ..] = rest {
        if marker == 0xff {
            rest = &rest[1..];
            continue;
        }
        let end = 2 + usize::from(u16::from_be_bytes([high, low]));
        let Some(contents) = rest.get(4..end) else { break };
        segments.push((marker, contents));
        rest = if marker == 0xda { &[] } else { &rest[end..] };
    }
    segments
}

fn jpeg(bytes: &[u8], size: UVec2) -> Result<Words> {
    let mut is_lossless = false;
    let mut has_restarts = false;
    for segment in segments(bytes) {
        match segment {
            (0xc0..=0xc2, [12, ..]) => return Err(unread("lossy JPEG of 12 bits")),
            (0xc3, _) => is_lossless = true,
            (0xdd, interval) => has_restarts = interval != [0, 0],
            // The decoder would give wrong values for these.
            (0xda, [.., transform]) if is_lossless && (has_restarts || transform & 0xf != 0) => {
                return Err(unread("lossless JPEG with restart markers or a point transform"));
            }
            _ => {}
        }
    }
    let mut decoder = jpeg_decoder::Decoder::new(bytes);
    let info = decoder.read_info().ok().and_then(|()| decoder.info());
    let fits = |info: &jpeg_decoder::ImageInfo| {
        UVec2::new(info.width.into(), info.height.into()) == size && info.pixel_format.pixel_bytes() <= 2
    };
    let pixels = info.filter(fits).and_then(|_| decoder.decode().ok()).ok_or_else(|| damaged("JPEG"))?;
    let words = match pixels.len() == size.element_product() as usize {
        true => pixels.into_iter().map(u32::from).collect(),
        false => pixels.as_chunks().0.iter().map(|&pixel| u16::from_ne_bytes(pixel).into()).collect(),
    };
    Ok(Words { words, bits: None })
}

fn jpeg_ls(bytes: &[u8], size: UVec2, bits_stored: u32) -> Result<Words> {
    let (pixels, ..) = jpegls::decode(bytes, size.x, size.y).map_err(|error| match error {
        jpegls::CodecError::Unsupported(_) => unread("JPEG-LS with restart markers or mapping tables"),
        _ => damaged("JPEG-LS"),
    })?;
    let frame_header = segments(bytes).into_iter().find(|(marker, _)| *marker == 0xf7);
    let precision = frame_header.and_then(|(_, contents)| contents.first().copied());
    let bits = precision.map(|precision| bits_stored.min(precision.into()));
    Ok(Words { words: pixels.into_iter().map(u32::from).collect(), bits })
}
