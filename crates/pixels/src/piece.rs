//! The piece of a region of the screen.
//!
//! A packed piece is a header of five little-endian words (the region that holds anything, then the background colour
//! and the codec) and that region's RGB rows. Packing loses nothing but alpha, which no display shows.

use std::borrow::Cow;

use cyclorama_site::PixelRect;

use crate::rows::{Rows, RowsMut};

const HEADER_BYTES: usize = 20;
const RAW: u8 = 0;
const LZ4: u8 = 1;

/// The bytes are not a piece of the expected size.
#[derive(Debug, thiserror::Error)]
#[error("a damaged piece arrived")]
pub struct DamagedPiece;

impl Rows<'_> {
    /// The commonest corner: a cut through an object covers at most two of them.
    fn background(&self) -> u32 {
        let corners = [0, self.height - 1].map(|y| self.row::<4>(y)).map(|row| [row[0], row[row.len() - 1]].map(rgb));
        let corners = corners.as_flattened();
        let count = |corner: &u32| corners.iter().filter(|other| *other == corner).count();
        corners.iter().copied().max_by_key(count).unwrap_or_default()
    }

    /// The least rectangle outside which every pixel is `background`.
    fn region_of_interest(&self, background: u32) -> PixelRect {
        let differs = |pixel: &[u8; 4]| rgb(*pixel) != background;
        // No early exit, so that the compiler vectorises it.
        let holds_any = |pixels: &[[u8; 4]]| pixels.iter().fold(0, |any, &pixel| any | (rgb(pixel) ^ background)) != 0;
        let Some(top) = (0..self.height).find(|&y| holds_any(self.row(y))) else {
            return PixelRect::default();
        };
        let bottom = (top..self.height).rfind(|&y| holds_any(self.row(y))).unwrap_or(top) + 1;
        let (mut left, mut right) = (self.width as usize, 0);
        for row in (top..bottom).map(|y| self.row::<4>(y)) {
            if holds_any(&row[..left]) {
                left = row.iter().position(differs).unwrap_or(left);
            }
            if holds_any(&row[right..]) {
                right = row.iter().rposition(differs).map_or(right, |last| last + 1);
            }
        }
        [left as u32, top, (right - left) as u32, bottom - top].into()
    }
}

fn rgb(pixel: [u8; 4]) -> u32 {
    u32::from_le_bytes(pixel) & 0x00ff_ffff
}

/// A piece that is ready to travel.
#[derive(Debug, Clone)]
pub struct Packed {
    /// What is sent.
    pub bytes: Vec<u8>,
    /// What would have been sent without compression.
    pub raw_len: usize,
}

/// Crops RGBA `rows` to the region that holds anything and, if asked and if it helps, compresses that.
pub fn pack(rows: Rows<'_>, compress: bool) -> Packed {
    let background = rows.background();
    let region = rows.region_of_interest(background);
    let header = |codec: u8| {
        let words = [region.x, region.y, region.width, region.height, background | u32::from(codec) << 24];
        words.map(u32::to_le_bytes).concat()
    };
    let mut bytes = header(RAW);
    bytes.resize(HEADER_BYTES + region.area() as usize * 3, 0);
    let packed_rows = bytes[HEADER_BYTES..].as_chunks_mut::<3>().0.chunks_mut(region.width.max(1) as usize);
    for (y, packed) in (region.y..).zip(packed_rows) {
        for (to, &[red, green, blue, _]) in packed.iter_mut().zip(&rows.row::<4>(y)[region.x as usize..]) {
            *to = [red, green, blue];
        }
    }
    let raw_len = bytes.len();
    let compressed = compress.then(|| [header(LZ4), lz4_flex::compress(&bytes[HEADER_BYTES..])].concat());
    Packed { bytes: compressed.filter(|compressed| compressed.len() < raw_len).unwrap_or(bytes), raw_len }
}

/// Fills `rgba` with the opaque pixels of a piece of its size.
pub fn unpack(packed: &[u8], mut rgba: RowsMut<'_>) -> Result<(), DamagedPiece> {
    let (header, body) = packed.split_at_checked(HEADER_BYTES).ok_or(DamagedPiece)?;
    let [x, y, columns, rows, last] = bytemuck::pod_read_unaligned::<[u32; 5]>(header).map(u32::from_le);
    let region = PixelRect::from([x, y, columns, rows]);
    let whole = PixelRect::from([0, 0, rgba.width, rgba.height]);
    if !whole.contains(region) {
        return Err(DamagedPiece);
    }
    let ([red, green, blue, codec], raw_len) = (last.to_le_bytes(), region.area() as usize * 3);
    let body = match codec {
        RAW => Cow::Borrowed(body),
        LZ4 => Cow::Owned(lz4_flex::decompress(body, raw_len).map_err(|_| DamagedPiece)?),
        _ => return Err(DamagedPiece),
    };
    if body.len() != raw_len {
        return Err(DamagedPiece);
    }
    for y in 0..rgba.height {
        rgba.row(y).fill([red, green, blue, 255]);
    }
    for (y, row) in (y..).zip(body.as_chunks::<3>().0.chunks(columns.max(1) as usize)) {
        for (to, &[red, green, blue]) in rgba.row::<4>(y)[x as usize..].iter_mut().zip(row) {
            *to = [red, green, blue, 255];
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const GREY: [u8; 4] = [9, 9, 9, 255];

    fn pack_padded(pixels: &[[u8; 4]], width: u32, compress: bool) -> Packed {
        let padded: Vec<_> = pixels.chunks(width as usize).flat_map(|row| [row, &[[77; 4]; 3]].concat()).collect();
        let (stride, height) = ((width as usize + 3) * 4, pixels.len() as u32 / width);
        pack(Rows { bytes: padded.as_flattened(), stride, width, height }, compress)
    }

    #[test]
    fn only_the_region_that_holds_anything_travels() {
        let mut pixels = vec![GREY; 100 * 50];
        assert_eq!(pack_padded(&pixels, 100, false).bytes.len(), HEADER_BYTES);
        // One of them covers a corner.
        (pixels[0], pixels[4 * 100 + 9]) = ([1, 2, 3, 255], [4, 5, 6, 255]);
        assert_eq!(pack_padded(&pixels, 100, false).bytes.len(), HEADER_BYTES + 10 * 5 * 3);
        let compressed = pack_padded(&pixels, 100, true);
        assert!(compressed.bytes.len() < compressed.raw_len / 2, "{compressed:?}");
    }

    #[test]
    fn a_damaged_piece_is_refused_or_fills_every_pixel() {
        let pixels: Vec<_> = (0..96).map(|at| if at / 12 % 3 == 1 { [1, 2, 3, 255] } else { GREY }).collect();
        for intact in [false, true].map(|compress| pack_padded(&pixels, 12, compress).bytes) {
            for bytes in cyclorama_testbed::damaged(&intact).take(3000) {
                let mut unpacked = vec![[0; 4]; pixels.len()];
                let is_refused = unpack(&bytes, RowsMut::tight(&mut unpacked, 12)).is_err();
                assert!(is_refused || unpacked.iter().all(|pixel| pixel[3] == 255));
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn pieces_come_back_whole_and_damage_is_refused(
            (width, height, compress) in (1..40_u32, 1..40_u32, any::<bool>()),
            spots in prop::collection::vec((any::<usize>(), any::<[u8; 3]>()), 0..30),
        ) {
            let mut pixels = vec![GREY; (width * height) as usize];
            for (at, [red, green, blue]) in spots {
                pixels[at % (width * height) as usize] = [red, green, blue, 255];
            }
            let packed = pack_padded(&pixels, width, compress).bytes;
            let mut unpacked = vec![[1; 4]; pixels.len()];
            unpack(&packed, RowsMut::tight(&mut unpacked, width)).unwrap();
            prop_assert_eq!(&unpacked, &pixels);
            prop_assert!(unpack(&packed[..packed.len() - 1], RowsMut::tight(&mut unpacked, width)).is_err());
            let mut moved = packed;
            moved[0] = 41;
            prop_assert!(unpack(&moved, RowsMut::tight(&mut unpacked, width)).is_err());
        }
    }
}
