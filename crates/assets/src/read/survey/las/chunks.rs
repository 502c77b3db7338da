//! The table of a LAZ file's chunks, each of which is compressed on its own.

use std::ops::Range;

use cyclorama_files::InputFile;
use laz::LazVlr;
use laz::laszip::ChunkTable;

use crate::read::catch_panic;
use crate::read::error::{Cause, Result, invalid};
use crate::read::survey::section::Section;

/// A decoder takes as long to set up as to decode some hundred points. So a file may have this many chunks, and one more
/// for every so many of its bytes.
const FREE_CHUNKS: u64 = 2000;
const BYTES_PER_CHUNK: u64 = 1024;
const MAX_CHUNKS: u64 = 4_000_000;
/// The size of the table's offset, and that of the table's header.
const WORD_BYTES: u64 = 8;

/// It lies within the file, and has at least one point.
pub(super) struct Chunk {
    pub bytes: Range<u64>,
    pub points: u64,
}

/// Returns chunks that have `points` in all. The compressed data begins at `start`.
pub(super) fn read(file: &InputFile, description: &LazVlr, start: u64, points: u64) -> Result<Vec<Chunk>> {
    let table_start = find_table(file, start)?;
    let [_, _, _, _, count @ ..] = word(file, table_start)?;
    let count = u32::from_le_bytes(count).into();
    let most = MAX_CHUNKS.min(FREE_CHUNKS + file.bytes() / BYTES_PER_CHUNK);
    if count > most {
        return Err(Cause::OutOfProportion { what: "chunks", count, most, bytes: file.bytes() });
    }
    let has_counts = description.uses_variable_size_chunks();
    let table =
        catch_panic(|| Result::<_>::Ok(ChunkTable::read(&mut Section::new(file, table_start..u64::MAX), has_counts)?));
    let table = table.map_err(|_| invalid!("the table of its chunks is damaged or cut short"))?;

    let mut chunks = Vec::new();
    let mut next = start + WORD_BYTES;
    let mut missing = points;
    for entry in &table {
        let bytes = next..next.saturating_add(entry.byte_count);
        let points = missing.min(if has_counts { entry.point_count } else { description.chunk_size().into() });
        next = bytes.end;
        missing -= points;
        if points > 0 {
            chunks.push(Chunk { bytes, points });
        }
    }
    if chunks.last().is_some_and(|chunk| chunk.bytes.end > table_start) {
        return Err(invalid!("the table of its chunks is damaged: they would not fit the file"));
    }
    if missing > 0 {
        return Err(invalid!("its header counts {points} points, but its chunks hold at most {}", points - missing));
    }
    Ok(chunks)
}

/// The offset of the table precedes the chunks. A writer that could not seek puts it at the end of the file instead.
fn find_table(file: &InputFile, start: u64) -> Result<u64> {
    let mut offset = u64::from_le_bytes(word(file, start)?);
    if offset == u64::MAX {
        offset = u64::from_le_bytes(word(file, file.bytes() - WORD_BYTES)?);
    }
    if offset <= start {
        return Err(invalid!("it has no table of its chunks, so the program that wrote it did not finish"));
    }
    Ok(offset)
}

fn word(file: &InputFile, offset: u64) -> Result<[u8; WORD_BYTES as usize]> {
    let bytes = file.read(offset.min(file.bytes())..offset.saturating_add(WORD_BYTES))?;
    bytes.try_into().map_err(|_| Cause::Truncated("it ends before the table of its chunks".into()))
}
