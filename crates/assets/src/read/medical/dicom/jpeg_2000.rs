//! JPEG 2000 frames. The decoder aborts when memory runs out, so what their headers ask of it is checked first.

use glam::{U64Vec2, UVec2};
use hayro_jpeg2000::{DecodeSettings, DecoderContext};

use super::codecs::Words;

const MOST_TILES: u64 = 4096;
/// The decoder's record of a code block takes about as much as that of this many of its layers.
const LAYERS_PER_BLOCK: u64 = 16;
// These are markers of Annex A of ISO 15444-1.
const CODING_STYLE: u8 = 0x52;
const COMPONENT_CODING_STYLE: u8 = 0x53;
const START_OF_TILE_PART: u8 = 0x90;
const START_OF_DATA: u8 = 0x93;

pub(super) fn decode(bytes: &[u8], size: UVec2) -> Option<Words> {
    // Some programs wrap the codestream in a JP2 file. It starts with the segment SIZ.
    let stream = &bytes[memchr::memmem::find(bytes, &[0xff, 0x4f, 0xff, 0x51])?..];
    let numbers = stream.get(8..40)?.as_chunks().0;
    let pair = |first: usize| UVec2::new(u32::from_be_bytes(numbers[first]), u32::from_be_bytes(numbers[first + 1]));
    let tiles = pair(0).as_u64vec2() / pair(4).as_u64vec2().max(U64Vec2::ONE);
    let &[0, 1, depth] = stream.get(40..43)? else { return None };
    if pair(0).checked_sub(pair(2)) != Some(size) || tiles.element_product() > MOST_TILES || is_too_fine(stream, size) {
        return None;
    }

    // A lenient decoder would make a blurred slice of a stream that is cut short.
    let settings = DecodeSettings { strict: true, ..DecodeSettings::default() };
    let image = hayro_jpeg2000::Image::new(stream, &settings).ok()?;
    let mut context = DecoderContext::default();
    let decoded = image.decode(&mut context).ok()?;
    let bits = u32::from(depth & 0x7f) + 1;
    let greatest = (1_i64 << bits) - 1;
    // The decoder moves signed values up by half their range.
    let shift = if depth & 0x80 == 0 { 0 } else { 1 << (bits - 1) };
    let word = |sample: &f32| ((sample.round() as i64).clamp(0, greatest) - shift) as u32;
    Some(Words { words: decoded.components().first()?.samples().iter().map(word).collect(), bits: Some(bits) })
}

/// Whether a stream divides its picture into more code blocks and layers than any encoder would.
fn is_too_fine(stream: &[u8], size: UVec2) -> bool {
    let mut layers = 1;
    let mut blocks = 0;
    let mut position = 2;
    let mut tile_part_end = 0;
    while let Some(&[0xff, marker, high, low, ref contents @ ..]) = stream.get(position..) {
        match (marker, contents) {
            (CODING_STYLE, &[style, _, high, low, _, ref parameters @ ..]) => {
                layers = layers.max(u16::from_be_bytes([high, low]));
                blocks = blocks.max(count_blocks(style, parameters, size));
            }
            (COMPONENT_CODING_STYLE, &[_, style, ref parameters @ ..]) => {
                blocks = blocks.max(count_blocks(style, parameters, size));
            }
            (START_OF_TILE_PART, &[_, _, a, b, c, d, ..]) => {
                tile_part_end = position + u32::from_be_bytes([a, b, c, d]) as usize;
            }
            (START_OF_DATA, _) if tile_part_end <= position => break,
            (START_OF_DATA, _) => {
                position = tile_part_end;
                continue;
            }
            _ => {}
        }
        position += 2 + usize::from(u16::from_be_bytes([high, low]));
    }
    blocks * (u64::from(layers) + LAYERS_PER_BLOCK) > size.as_u64vec2().element_product() / 4 + (1 << 16)
}

/// About how many code blocks a coding style makes. A precinct that is smaller than a block cuts it down.
fn count_blocks(style: u8, parameters: &[u8], size: UVec2) -> u64 {
    let &[levels, block_width, block_height, _, _, ref precincts @ ..] = parameters else { return 0 };
    let block = UVec2::new(block_width.into(), block_height.into()) + 2;
    let of_resolution = |resolution: u8| {
        let precinct =
            precincts.get(usize::from(resolution)).filter(|_| style & 1 == 1).map_or(0xff, |&both| u32::from(both));
        let exponents = block.min(UVec2::new(precinct & 0xf, precinct >> 4).saturating_sub(UVec2::ONE));
        let sides = size >> u32::from(levels - resolution).min(31);
        ((sides >> exponents) + 1).as_u64vec2().element_product()
    };
    (0..=levels).map(of_resolution).sum()
}
