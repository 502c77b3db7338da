//! Writing a pyramid. A source's own tiles are copied. Every other level is made as the rows come, so that it holds about
//! one row of tiles at a time.

use std::fs::File;
use std::io::{self, BufWriter};
use std::ops::RangeInclusive;

use glam::UVec2;
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use rayon::prelude::*;

use super::halve::halve;
use super::pyramid::{Directory, MAGIC};
use super::{TileGrid, TileId};
use crate::Progress;
use crate::format::{Blob, BlobWriter, Stamp};
use crate::read::{Cause, Picture, Pixels, ReadError, Tiles, catch_panic, crop};

/// The side of tiles that are made here.
const TILE_SIDE: u32 = 256;
/// A source's tiles are copied if they are square, and have an even side among these.
pub(super) const TILE_SIDES: RangeInclusive<u32> = 128..=1024;
/// A source of JPEG tiles or strips with more pixels than this gets JPEG for the tiles that are made too. Without loss
/// they would be many times its size.
const MAX_LOSSLESS_PIXELS: u64 = 1 << 26;
const JPEG_QUALITY: u8 = 92;
/// So many tiles are copied side by side.
const TILES_PER_COPY: usize = 64;

enum Failure {
    Read(Cause),
    Write(io::Error),
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self::Read(cause)
    }
}

/// Returns an error of reading as the outer one, and an error of writing as the inner.
pub(super) fn write(
    picture: Picture,
    sources: Vec<Stamp>,
    file: &File,
    progress: &dyn Fn(Progress),
) -> Result<io::Result<()>, ReadError> {
    let path = picture.path.clone();
    match catch_panic(|| write_all(picture, sources, file, progress)) {
        Ok(()) => Ok(Ok(())),
        Err(Failure::Write(error)) => Ok(Err(error)),
        Err(Failure::Read(cause)) => Err(ReadError::new(&path, cause)),
    }
}

fn write_all(picture: Picture, sources: Vec<Stamp>, file: &File, progress: &dyn Fn(Progress)) -> Result<(), Failure> {
    let Picture { size, orientation, crop, pages, warnings, mut pixels, input, .. } = picture;
    let own_tiles = match &pixels {
        Pixels::Tiles(tiles) => Some(tiles),
        Pixels::Rows(_) => None,
    };
    let is_lossy =
        own_tiles.is_some_and(|tiles| tiles.is_jpeg) && size.as_u64vec2().element_product() > MAX_LOSSLESS_PIXELS;
    let copied = own_tiles.filter(|tiles| can_copy(tiles.format.size));
    let grid = TileGrid { size, tile_side: copied.map_or(TILE_SIDE, |tiles| tiles.format.size.x) };
    let is_copied = |level| copied.is_some_and(|tiles| tiles.levels.contains(&level));
    let overlap = copied.map_or(0, |tiles| tiles.format.overlap);
    let icc_profile = copied.map_or(Vec::new(), |tiles| tiles.format.colors.icc_profile().to_vec());
    let mut writer = Writer {
        blobs: BlobWriter::begin(file).map_err(Failure::Write)?,
        levels: (0..grid.level_count())
            .map(|level| Level { is_copied: is_copied(level), ..Level::default() })
            .collect(),
        grid,
        is_lossy,
        progress,
    };

    match &mut pixels {
        Pixels::Tiles(tiles) if writer.levels[0].is_copied => writer.copy_levels(tiles)?,
        Pixels::Tiles(tiles) => {
            for row in 0..size.y.div_ceil(tiles.format.size.y) {
                writer.add_rows(0, tiles.read_band(0, size, row)?)?;
            }
        }
        Pixels::Rows(next_rows) => {
            while writer.levels[0].received_rows < size.y {
                writer.add_rows(0, next_rows()?)?;
            }
        }
    }
    if let Some(input) = input {
        input.check_unchanged().map_err(Cause::from)?;
    }

    let Writer { mut blobs, levels, .. } = writer;
    let table = Vec::from_iter(levels.iter().flat_map(|level| level.tiles.iter().copied()));
    let directory = Directory {
        grid,
        orientation,
        crop,
        pages,
        is_copied: levels.iter().map(|level| level.is_copied).collect(),
        overlap,
        icc_profile: blobs.push(&icc_profile).map_err(Failure::Write)?,
        tiles: blobs.push(bytemuck::cast_slice(&table)).map_err(Failure::Write)?,
        warnings,
        sources,
    };
    blobs.finish(MAGIC, &directory).map_err(Failure::Write)
}

fn can_copy(tile_size: UVec2) -> bool {
    tile_size.x == tile_size.y && tile_size.x.is_multiple_of(2) && TILE_SIDES.contains(&tile_size.x)
}

struct Writer<'a> {
    blobs: BlobWriter<BufWriter<&'a File>>,
    grid: TileGrid,
    levels: Vec<Level>,
    is_lossy: bool,
    progress: &'a dyn Fn(Progress),
}

#[derive(Default)]
struct Level {
    is_copied: bool,
    /// The tiles that are written, row by row.
    tiles: Vec<Blob>,
    /// The pixels of the rows that do not yet fill a row of tiles.
    pending: Vec<u8>,
    received_rows: u32,
}

impl Writer<'_> {
    /// Copies each level that the source has, and makes from it those that are missing after it.
    fn copy_levels(&mut self, source: &Tiles) -> Result<(), Failure> {
        let grid = self.grid;
        for level in (0..grid.level_count()).filter(|level| source.levels.contains(level)) {
            let size = grid.level_size(level);
            for row in 0..grid.tile_counts(level).y {
                let places = Vec::from_iter((0..grid.tile_counts(level).x).map(|column| UVec2::new(column, row)));
                for some in places.chunks(TILES_PER_COPY) {
                    let read = |&at: &UVec2| source.read_checked(TileId { level, at }, size);
                    self.push_tiles(level, some.par_iter().map(read).collect::<Result<_, _>>()?)?;
                }
                if self.is_made(level + 1) {
                    self.pass_on(level, &source.read_band(level, size, row)?)?;
                }
            }
        }
        Ok(())
    }

    /// Takes the next rows of a level that is made.
    fn add_rows(&mut self, level: u32, rows: RgbImage) -> Result<(), Failure> {
        let size = self.grid.level_size(level);
        let side = self.grid.tile_side;
        for row in rows.chunks_exact(3 * size.x as usize) {
            let Level { pending, received_rows, .. } = &mut self.levels[level as usize];
            pending.extend_from_slice(row);
            *received_rows += 1;
            if !received_rows.is_multiple_of(side) && *received_rows < size.y {
                continue;
            }
            let height = (pending.len() / row.len()) as u32;
            let band = RgbImage::from_raw(size.x, height, std::mem::take(pending)).expect("it holds whole rows");
            let is_lossy = self.is_lossy;
            let encode_column = |column: u32| {
                let min = UVec2::new(column * side, 0);
                encode(&crop(&band, min, UVec2::new(side.min(size.x - min.x), height)), is_lossy)
            };
            self.push_tiles(level, (0..size.x.div_ceil(side)).into_par_iter().map(encode_column).collect())?;
            if self.is_made(level + 1) {
                self.pass_on(level, &band)?;
            }
        }
        Ok(())
    }

    /// Gives a row of a level's tiles to the next level, unless that has all its rows and this is a last odd one.
    fn pass_on(&mut self, level: u32, band: &RgbImage) -> Result<(), Failure> {
        let next = level + 1;
        if self.levels[next as usize].received_rows < self.grid.level_size(next).y {
            self.add_rows(next, halve(band))?;
        }
        Ok(())
    }

    fn is_made(&self, level: u32) -> bool {
        self.levels.get(level as usize).is_some_and(|level| !level.is_copied)
    }

    fn push_tiles(&mut self, level: u32, tiles: Vec<Vec<u8>>) -> Result<(), Failure> {
        for tile in tiles {
            self.levels[level as usize].tiles.push(self.blobs.push(&tile).map_err(Failure::Write)?);
        }
        let written: usize = self.levels.iter().map(|level| level.tiles.len()).sum();
        let fraction = written as f32 / self.grid.tiles_before(self.grid.level_count()) as f32;
        (self.progress)(Progress { stage: "tiling", fraction });
        Ok(())
    }
}

fn encode(tile: &RgbImage, is_lossy: bool) -> Vec<u8> {
    const CANNOT_FAIL: &str = "a small picture can be encoded into memory";
    let mut encoded = Vec::new();
    if is_lossy {
        JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY).encode_image(tile).expect(CANNOT_FAIL);
    } else {
        let mut encoder = png::Encoder::new(&mut encoded, tile.width(), tile.height());
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fastest);
        let mut writer = encoder.write_header().expect(CANNOT_FAIL);
        writer.write_image_data(tile).and_then(|()| writer.finish()).expect(CANNOT_FAIL);
    }
    encoded
}
