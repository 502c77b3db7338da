//! A TIFF whose chunks are JPEG, each of which can be made a file of its own without decoding it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use cyclorama_files::InputFile;
use glam::UVec2;
use tiff::Directory;
use tiff::decoder::IfdDecoder;
use tiff::tags::{PhotometricInterpretation, Tag};

use super::{Chunks, Decoder, bytes_of, is_jpeg, picture_size, unsupported};
use crate::TileId;
use crate::read::error::{Result, invalid};
use crate::read::picture::{Colors, Pixels, TileFormat, Tiles};

/// So many of a file's further pictures are looked at for the levels of a pyramid.
const MAX_DIRECTORIES: usize = 64;
/// A chunk may have this many bytes for each of its pixels, and some for its header.
const MAX_BYTES_PER_PIXEL: u64 = 16;
const MAX_HEADER_BYTES: u64 = 1 << 20;
const START_OF_IMAGE: [u8; 2] = [0xff, 0xd8];
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
/// Adobe's segment, which says that the channels are red, green and blue themselves.
const IS_RGB: &[u8] = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00";

struct Level {
    chunks: Chunks,
    /// What a chunk's file has in place of the chunk's first marker.
    header: Vec<u8>,
}

pub(super) fn tiles(mut decoder: Decoder, chunks: Chunks, colors: Colors, input: &Arc<InputFile>) -> Result<Pixels> {
    let format = TileFormat { size: chunks.size, overlap: 0, colors };
    let finest = Level::of(&mut decoder.image_ifd(), chunks)?;
    let mut levels = coarser_levels(&mut decoder, &finest.chunks, input);
    levels.insert(0, finest);

    let numbers = levels.keys().copied().collect();
    let input = input.clone();
    let read = move |tile: TileId| levels[&tile.level].read(tile.at, &input);
    Ok(Pixels::Tiles(Tiles { format, levels: numbers, is_jpeg: true, read: Box::new(read) }))
}

/// The levels that follow the first picture, or hang below it. What does not suit is passed over, and made anew.
fn coarser_levels(decoder: &mut Decoder, finest: &Chunks, input: &InputFile) -> BTreeMap<u32, Level> {
    let mut first = decoder.image_ifd();
    let below = first.get_tag(Tag::SubIfd).and_then(|value| value.into_ifd_vec()).unwrap_or_default();
    // Where levels hang below a picture, the file's further pictures have levels of their own.
    let next = first.directory().next().filter(|_| below.is_empty());
    let mut pending = VecDeque::from_iter(below.into_iter().chain(next));

    let mut levels = BTreeMap::new();
    for _ in 0..MAX_DIRECTORIES {
        let Some(Ok(directory)) = pending.pop_front().map(|pointer| decoder.read_directory(pointer)) else { break };
        pending.extend(directory.next());
        if let Some((number, level)) = as_level(decoder, &directory, finest, input) {
            levels.entry(number).or_insert(level);
        }
    }
    levels
}

fn as_level(decoder: &mut Decoder, directory: &Directory, finest: &Chunks, input: &InputFile) -> Option<(u32, Level)> {
    let mut tags = decoder.read_directory_tags(directory);
    let size = picture_size(&mut tags).ok()?;
    // Programs round a level's size down or up.
    let has_size_of = |&number: &u32| {
        let least = (finest.picture_size >> number).max(UVec2::ONE);
        size.cmpge(least).all() && size.cmple(least + 1).all()
    };
    let number = (1..=finest.picture_size.max_element().ilog2()).find(has_size_of).filter(|_| is_jpeg(&mut tags))?;
    let chunks = Chunks::of(&mut tags, input).ok().filter(|chunks| chunks.size == finest.size)?;
    Some((number, Level::of(&mut tags, chunks).ok()?))
}

impl Level {
    fn of(tags: &mut IfdDecoder<'_>, chunks: Chunks) -> Result<Self> {
        use PhotometricInterpretation::{BlackIsZero, RGB, YCbCr};
        let interpretation =
            PhotometricInterpretation::from_u16(tags.get_tag_unsigned(Tag::PhotometricInterpretation)?);
        let samples: u16 = tags.find_tag_unsigned(Tag::SamplesPerPixel)?.unwrap_or(1);
        let is_planar = tags.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2);
        let mut header = START_OF_IMAGE.to_vec();
        match (interpretation, samples, is_planar) {
            (Some(RGB), 3, false) => header.extend(IS_RGB),
            (Some(YCbCr), 3, false) | (Some(BlackIsZero), 1, _) => {}
            _ => return Err(unsupported("JPEG with other channels than grey or three colours together")),
        }
        if let Some(tables) = bytes_of(tags, Tag::JPEGTables) {
            let segments = tables.strip_prefix(&START_OF_IMAGE).and_then(|rest| rest.strip_suffix(&END_OF_IMAGE));
            header.extend(segments.unwrap_or_default());
        }

        let max_bytes = chunks.size.as_u64vec2().element_product() * MAX_BYTES_PER_PIXEL + MAX_HEADER_BYTES;
        if header.len() as u64 > MAX_HEADER_BYTES || chunks.byte_counts.iter().any(|&bytes| bytes > max_bytes) {
            return Err(invalid!("its table of strips or tiles is damaged"));
        }
        Ok(Self { chunks, header })
    }

    fn read(&self, at: UVec2, input: &InputFile) -> Result<Vec<u8>> {
        let index = self.chunks.index(at);
        let offset = self.chunks.offsets[index];
        let chunk = input.read(offset..offset + self.chunks.byte_counts[index])?;
        // A chunk that is no JPEG is left as it is, for the check of tiles to name.
        Ok(match chunk.strip_prefix(&START_OF_IMAGE) {
            Some(rest) => [&self.header, rest].concat(),
            None => chunk,
        })
    }
}
