//! TIFF and BigTIFF, in strips or in tiles. The picture is the file's first.

mod jpeg;
mod samples;

use std::io::{BufReader, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use cyclorama_files::InputFile;
use glam::UVec2;
use tiff::TiffError;
use tiff::decoder::{IfdDecoder, Limits};
use tiff::tags::{CompressionMethod, Tag};

use super::stream::Stream;
use super::{Colors, Picture, TILED, WHOLE, check_memory};
use crate::Orientation;
use crate::read::error::{Cause, Result, invalid};
use crate::read::images::ends_early;
use crate::read::tiff_file::{Patched, Tiff};

const MAX_FILE_BYTES: u64 = 1 << 40;
const MAX_METADATA_BYTES: u64 = 16 << 20;
const XMP: Tag = Tag::Unknown(700);

type Decoder = tiff::decoder::Decoder<BufReader<Stream>>;

/// Where the strips or the tiles of one picture of the file lie. TIFF calls both chunks.
struct Chunks {
    picture_size: UVec2,
    /// A strip is as wide as the picture.
    size: UVec2,
    offsets: Vec<u64>,
    /// A chunk that has no bytes is black.
    byte_counts: Vec<u64>,
}

pub(super) fn open(path: &Path) -> Result<Picture> {
    let input = Arc::new(InputFile::open(path, MAX_FILE_BYTES)?);
    let mut decoder = Decoder::new(Stream::buffered(&input))?;
    let mut tags = decoder.image_ifd();
    let size = picture_size(&mut tags)?;
    TILED.check(size)?;
    let chunks = Chunks::of(&mut tags, &input)?;
    WHOLE.check(chunks.size.min(UVec2::splat(WHOLE.side))).map_err(|cause| cause.at("each of its strips or tiles"))?;
    check_memory(size.max(chunks.size), chunks.size.y)?;

    let orientation = tags.find_tag_unsigned(Tag::Orientation).ok().flatten().map(Orientation::of_tag);
    let xmp = bytes_of(&mut tags, XMP).unwrap_or_default();
    let mut warnings = Vec::new();
    let colors = Colors::or_warn(bytes_of(&mut tags, Tag::IccProfile), None, &mut warnings);
    let pixels = if is_jpeg(&mut tags) {
        jpeg::tiles(decoder, chunks, colors, &input)?
    } else {
        let tiff = Tiff::of(cyclorama_files::open(path)?)?;
        let patches = Vec::from_iter(tiff.first()?.patch_to_whole_tiles());
        let decoder = samples::Decoder::new(Patched::buffered(tiff, patches))?;
        // All that the decoder will allocate has been checked.
        samples::rows(decoder.with_limits(Limits::unlimited()), chunks, colors)?
    };
    let picture = Picture { warnings, input: Some(input), ..Picture::new(size, pixels) };
    Ok(picture.placed(orientation.unwrap_or_default(), &xmp))
}

fn picture_size(tags: &mut IfdDecoder<'_>) -> Result<UVec2> {
    Ok(UVec2::new(tags.get_tag_unsigned(Tag::ImageWidth)?, tags.get_tag_unsigned(Tag::ImageLength)?))
}

fn is_jpeg(tags: &mut IfdDecoder<'_>) -> bool {
    tags.get_tag_unsigned::<u16>(Tag::Compression).ok() == Some(CompressionMethod::ModernJPEG.to_u16())
}

/// The value of a tag that holds bytes, if it is there and can be read.
fn bytes_of(tags: &mut IfdDecoder<'_>, tag: Tag) -> Option<Vec<u8>> {
    let count = tags.find_entry(tag).map(|entry| entry.count()).filter(|&count| count <= MAX_METADATA_BYTES)?;
    let mut bytes = vec![0; count as usize];
    tags.find_tag_bytes(tag, &mut bytes, 0).ok()?;
    Some(bytes)
}

impl Chunks {
    fn of(tags: &mut IfdDecoder<'_>, input: &InputFile) -> Result<Self> {
        let picture_size = picture_size(tags)?;
        let (size, offsets, byte_counts) = if tags.find_entry(Tag::TileOffsets).is_some() {
            let size = UVec2::new(tags.get_tag_unsigned(Tag::TileWidth)?, tags.get_tag_unsigned(Tag::TileLength)?);
            (size, Tag::TileOffsets, Tag::TileByteCounts)
        } else {
            let rows = tags.find_tag_unsigned(Tag::RowsPerStrip)?.unwrap_or(u32::MAX);
            (picture_size.with_y(picture_size.y.min(rows)), Tag::StripOffsets, Tag::StripByteCounts)
        };
        let offsets = tags.find_tag_unsigned_vec(offsets)?.unwrap_or_default();
        let byte_counts = tags.find_tag_unsigned_vec(byte_counts)?.unwrap_or_default();
        let chunks = Self { picture_size, size, offsets, byte_counts };

        let is_complete = || chunks.offsets.len() as u64 >= chunks.counts().as_u64vec2().element_product();
        if size.min_element() == 0 || chunks.offsets.len() != chunks.byte_counts.len() || !is_complete() {
            return Err(invalid!("its table of strips or tiles is damaged"));
        }
        let mut extents = std::iter::zip(&chunks.offsets, &chunks.byte_counts);
        if extents.any(|(offset, &bytes)| bytes > 0 && offset.saturating_add(bytes) > input.bytes()) {
            return Err(ends_early());
        }
        Ok(chunks)
    }

    /// The columns and the rows.
    fn counts(&self) -> UVec2 {
        UVec2::new(self.picture_size.x.div_ceil(self.size.x), self.picture_size.y.div_ceil(self.size.y))
    }

    fn index(&self, at: UVec2) -> usize {
        at.y as usize * self.counts().x as usize + at.x as usize
    }
}

impl From<TiffError> for Cause {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => ends_early(),
            TiffError::UnsupportedError(what) => unsupported(what),
            TiffError::LimitsExceeded => invalid!("it is too large to be decoded"),
            error => invalid!("it cannot be decoded: {}", cyclorama_files::with_plain_quotes(error)),
        }
    }
}

fn unsupported(what: impl std::fmt::Display) -> Cause {
    let what = cyclorama_files::with_plain_quotes(what);
    invalid!("it is a kind of TIFF that cannot be read ({what}); save it in RGB, with LZW, Deflate or JPEG")
}
