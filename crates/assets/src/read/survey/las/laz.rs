//! Decompressing LAZ, with its chunks side by side.
//!
//! The `laz` crate believes every size in a file, so each is checked here before its decoders see it.

use std::io::ErrorKind;

use cyclorama_files::InputFile;
use laz::record::{LayeredPointRecordDecompressor, RecordDecompressor, SequentialPointRecordDecompressor};
use laz::{DecompressionSelection, LazItem, LazItemRecordBuilder, LazItemType, LazVlr};
use rayon::prelude::*;

use super::chunks::{self, Chunk};
use super::records::Layout;
use super::times::TimeSkipper;
use crate::read::catch_panic;
use crate::read::error::{Cause, Result, invalid};
use crate::read::limits::Limit;
use crate::read::survey::BATCH_POINTS;
use crate::read::survey::point::Point;
use crate::read::survey::section::Section;

/// Each extra byte has models of its own in a decoder.
const RECORD_BYTES: Limit = Limit { what: "bytes in each compressed point", most: 1024 };
/// A decoder holds all the layers of its chunk.
const LAYERED_CHUNK_BYTES: Limit = Limit { what: "bytes in one chunk", most: 512 << 20 };
/// Chunks of at most this many bytes in all are decoded side by side.
const BATCH_BYTES: u64 = 64 << 20;
/// A real survey takes some bytes for each point. A file may have this many points, and so many more for each byte.
const FREE_POINTS: u64 = 1 << 20;
const POINTS_PER_BYTE: u64 = 20;
/// This many records are decompressed at a time.
const RUN_POINTS: usize = 256;
/// The compressor of the first versions of LASzip, which has no chunks.
const POINTWISE: [u8; 2] = [1, 0];

pub(super) struct Laz {
    description: LazVlr,
    chunks: Vec<Chunk>,
}

struct Decoder<'a> {
    records: Box<dyn RecordDecompressor<Section<'a>> + 'a>,
    layout: &'a Layout,
}

impl Laz {
    /// `record` is the one in which LASzip describes the compression. The compressed data begins at `start`.
    pub fn open(file: &InputFile, record: &[u8], layout: &Layout, start: u64, points: u64) -> Result<Self> {
        let description = LazVlr::from_buffer(record).map_err(unknown)?;
        RECORD_BYTES.check(layout.record_bytes as u64)?;
        if !fits(description.items(), layout) {
            return Err(invalid!("its header is damaged: its compression does not fit its point format"));
        }
        let chunks = if record.starts_with(&POINTWISE) {
            vec![Chunk { bytes: start..file.bytes(), points }]
        } else {
            chunks::read(file, &description, start, points)?
        };
        let most = FREE_POINTS + POINTS_PER_BYTE * file.bytes();
        if points > most {
            return Err(Cause::OutOfProportion { what: "points", count: points, most, bytes: file.bytes() });
        }
        Ok(Self { description, chunks })
    }

    pub fn read<E: From<Cause>>(
        &self,
        file: &InputFile,
        layout: &Layout,
        take: &mut impl FnMut(&mut Vec<Point>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut batch = Vec::new();
        let mut rest = self.chunks.as_slice();
        while let Some(first) = rest.first() {
            let count = batch_chunks(rest);
            if count > 0 {
                self.decode_together(file, layout, &rest[..count], &mut batch)?;
                take(&mut batch)?;
            } else {
                let mut decoder = self.decoder(file, layout, first).map_err(at(first))?;
                for done in (0..first.points).step_by(BATCH_POINTS as usize) {
                    batch.resize(BATCH_POINTS.min(first.points - done) as usize, bytemuck::Zeroable::zeroed());
                    decoder.fill(&mut batch).map_err(at(first))?;
                    take(&mut batch)?;
                }
            }
            rest = &rest[count.max(1)..];
        }
        Ok(())
    }

    /// Replaces `batch` with all the points of some chunks.
    fn decode_together(
        &self,
        file: &InputFile,
        layout: &Layout,
        chunks: &[Chunk],
        batch: &mut Vec<Point>,
    ) -> Result<()> {
        batch.resize(chunks.iter().map(|chunk| chunk.points as usize).sum(), bytemuck::Zeroable::zeroed());
        let mut rest = batch.as_mut_slice();
        let places = Vec::from_iter(chunks.iter().filter_map(|chunk| rest.split_off_mut(..chunk.points as usize)));
        let failure = chunks.par_iter().zip(places).find_map_first(|(chunk, place)| {
            self.decoder(file, layout, chunk).and_then(|mut decoder| decoder.fill(place)).map_err(at(chunk)).err()
        });
        failure.map_or(Ok(()), Err)
    }

    fn decoder<'a>(&self, file: &'a InputFile, layout: &'a Layout, chunk: &Chunk) -> Result<Decoder<'a>> {
        let items = self.description.items();
        let section = Section::new(file, chunk.bytes.clone());
        // Every chunk begins with one record as it is.
        let after_first = chunk.bytes.start + layout.record_bytes as u64;
        let mut records: Box<dyn RecordDecompressor<_>> = if layout.format.is_extended {
            check_layers(file, chunk, after_first, items)?;
            let mut records = LayeredPointRecordDecompressor::new(section);
            records.set_fields_from(items).map_err(unknown)?;
            Box::new(records)
        } else {
            // No encoder begins so, and the decoder would start outside its own range.
            if file.read(after_first..after_first + 3)? == [0xff; 3] {
                return Err(damaged());
            }
            let mut records = SequentialPointRecordDecompressor::new(section);
            for &item in items {
                if item.item_type() == LazItemType::GpsTime && item.version() == 2 {
                    records.add_field_decompressor(TimeSkipper::new());
                } else {
                    records.set_fields_from(&vec![item]).map_err(unknown)?;
                }
            }
            Box::new(records)
        };
        let wanted = DecompressionSelection::base().decompress_z().decompress_intensity().decompress_rgb();
        records.set_selection(wanted.decompress_classification().decompress_flags());
        Ok(Decoder { records, layout })
    }
}

impl Decoder<'_> {
    /// Decodes the next points of its chunk.
    fn fill(&mut self, points: &mut [Point]) -> Result<()> {
        let mut records = vec![0; RUN_POINTS * self.layout.record_bytes];
        catch_panic(|| {
            for run in points.chunks_mut(RUN_POINTS) {
                let records = &mut records[..run.len() * self.layout.record_bytes];
                self.records.decompress_many(records).map_err(|error| match error.kind() {
                    ErrorKind::UnexpectedEof | ErrorKind::InvalidData => damaged(),
                    _ => error.into(),
                })?;
                self.layout.decode(records, run);
            }
            Ok(())
        })
    }
}

/// Whether the items are those of the point format, so that they make records of its size.
fn fits(items: &[LazItem], layout: &Layout) -> bool {
    let format = las::point::Format { is_compressed: false, ..layout.format };
    let extra_bytes = layout.record_bytes as u16 - format.len();
    let Ok(number) = format.to_u8() else { return false };
    let Ok(usual) = LazItemRecordBuilder::default_for_point_format_id(number, extra_bytes) else { return false };
    let without_version = |item: &LazItem| (item.item_type(), item.size());
    items.iter().map(without_version).eq(usual.iter().map(without_version))
}

/// How many of the first chunks fit one batch.
fn batch_chunks(chunks: &[Chunk]) -> usize {
    let mut points = 0;
    let still_fits = |chunk: &&Chunk| {
        points += chunk.points;
        points <= BATCH_POINTS && chunk.bytes.end - chunks[0].bytes.start <= BATCH_BYTES
    };
    chunks.iter().take_while(still_fits).count()
}

/// In point formats 6 to 10, a count of points and the size of each layer follow a chunk's first record.
fn check_layers(file: &InputFile, chunk: &Chunk, after_first: u64, items: &[LazItem]) -> Result<()> {
    let layers_of = |item: &LazItem| match item.item_type() {
        LazItemType::Point14 => 9,
        LazItemType::RGBNIR14 => 2,
        LazItemType::Byte14(bytes) => bytes.into(),
        _ => 1,
    };
    let layers_start = after_first + 4 * (1 + items.iter().map(layers_of).sum::<u64>());
    let head = file.read(after_first..layers_start)?;
    let mut numbers = head.as_chunks().0.iter().map(|&number| u64::from(u32::from_le_bytes(number)));
    let points = numbers.next().unwrap_or_default();
    let layer_bytes = numbers.sum();
    if points < chunk.points || layers_start + layer_bytes > chunk.bytes.end {
        return Err(damaged());
    }
    LAYERED_CHUNK_BYTES.check(layer_bytes)
}

fn unknown(error: laz::LasZipError) -> Cause {
    invalid!("its compression is not known: {error}")
}

fn damaged() -> Cause {
    invalid!("its compressed points are damaged")
}

fn at(chunk: &Chunk) -> impl Fn(Cause) -> Cause {
    |cause| cause.at(format_args!("the chunk at byte {}", chunk.bytes.start))
}
