//! KTX2 textures: Basis Universal, as glTF's `KHR_texture_basisu` has it, and the plain formats of 8 bits.
//!
//! Only the largest level of the first picture is read. Preparing makes the mipmaps.

use std::borrow::Cow;
use std::io::Read;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use glam::UVec2;
use image::{DynamicImage, RgbImage, RgbaImage};
use ktx2::{Format, Header, LevelIndex, SupercompressionScheme};

use super::error::{Cause, Result, invalid};
use crate::texels::{self, Encoding};

pub(super) fn is_ktx2(encoded: &[u8]) -> bool {
    encoded.starts_with(b"\xabKTX 20\xbb")
}

/// The header and the index of the levels. The library's reader would also parse the format's descriptor, which is not
/// needed here, and in which it panics at some damage.
struct Container<'a> {
    encoded: &'a [u8],
    header: Header,
    levels: Vec<LevelIndex>,
}

fn open(encoded: &[u8]) -> Result<Container<'_>> {
    let (header, rest) = encoded.split_first_chunk().ok_or_else(ends_early)?;
    let header = Header::from_bytes(header).map_err(|error| invalid!("it is a damaged KTX2 file: {error}"))?;
    if header.pixel_height == 0 || header.pixel_depth > 0 || header.face_count != 1 {
        return Err(invalid!("it is a KTX2 file that holds no flat picture"));
    }
    let levels = rest.as_chunks().0.get(..header.level_count.max(1) as usize).ok_or_else(ends_early)?;
    Ok(Container { encoded, header, levels: levels.iter().map(LevelIndex::from_bytes).collect() })
}

fn ends_early() -> Cause {
    invalid!("it is a KTX2 file that ends before its last pixel")
}

pub(super) fn dimensions(encoded: &[u8]) -> Result<(u32, u32)> {
    let header = open(encoded)?.header;
    Ok((header.pixel_width, header.pixel_height))
}

pub(super) fn decode(encoded: &[u8]) -> Result<RgbaImage> {
    let container = open(encoded)?;
    let header = container.header;
    let size = UVec2::new(header.pixel_width, header.pixel_height);
    let texel_count = size.as_usizevec2().element_product();
    let rgba = |texels: Vec<u8>| RgbaImage::from_raw(size.x, size.y, texels);
    let image = match header.format {
        None => rgba(transcode(&container, texel_count)?),
        Some(Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB) => rgba(first_bytes(&container, 4 * texel_count)?.into()),
        Some(Format::R8G8B8_UNORM | Format::R8G8B8_SRGB) => {
            let rgb = RgbImage::from_raw(size.x, size.y, first_bytes(&container, 3 * texel_count)?.into());
            rgb.map(|rgb| DynamicImage::from(rgb).into_rgba8())
        }
        Some(Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK) => {
            texels::decompress(&first_bytes(&container, Encoding::Bc7.bytes(size))?, size).and_then(rgba)
        }
        Some(format) => {
            return Err(invalid!("it is a KTX2 file in the format {format:?}, which cannot be read; save it as UASTC"));
        }
    };
    image.ok_or_else(ends_early)
}

fn transcode(container: &Container<'_>, texel_count: usize) -> Result<Vec<u8>> {
    // The transcoder makes room for as much as a level says that it has. A level has a byte for each texel of its blocks.
    let layers = u64::from(container.header.layer_count.max(1));
    let most_bytes = 16 * texel_count as u64 * layers.min(16);
    let texels = match container.levels.iter().all(|level| level.uncompressed_byte_length <= most_bytes) {
        true => Transcoder::new(container.encoded)
            .and_then(|file| file.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE)),
        false => Err(basisu::Error::InvalidData),
    };
    texels.map_err(|error| match error {
        basisu::Error::Unsupported { .. } => invalid!("it is a KTX2 file of high dynamic range, which cannot be read"),
        _ => invalid!("it is a KTX2 file whose Basis Universal data is damaged, or holds a film"),
    })
}

/// Up to that many bytes of the largest level.
fn first_bytes<'a>(container: &Container<'a>, count: usize) -> Result<Cow<'a, [u8]>> {
    let LevelIndex { byte_offset, byte_length, .. } = container.levels[0];
    let stored = container.encoded.get(byte_offset as usize..byte_offset.saturating_add(byte_length) as usize);
    let stored = stored.ok_or_else(ends_early)?;
    let mut bytes = Vec::new();
    let read = match container.header.supercompression_scheme {
        None => return Ok(Cow::Borrowed(&stored[..count.min(stored.len())])),
        Some(SupercompressionScheme::Zstandard) => ruzstd::StreamingDecoder::new(stored)
            .map_err(std::io::Error::other)
            .and_then(|decoder| decoder.take(count as u64).read_to_end(&mut bytes)),
        Some(SupercompressionScheme::ZLIB) => {
            flate2::read::ZlibDecoder::new(stored).take(count as u64).read_to_end(&mut bytes)
        }
        Some(scheme) => return Err(invalid!("it is a KTX2 file compressed by {scheme:?}, which cannot be read")),
    };
    read.map_err(|error| invalid!("it is a damaged KTX2 file: {error}"))?;
    Ok(Cow::Owned(bytes))
}
