//! Showing the `tiff` crate a file with a few of its tags changed, where it would misread the file as it is.

use std::borrow::Borrow;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use tiff::tags::Tag;

use super::{Directory, Tiff};

const BUFFER_BYTES: usize = 32 << 10;

/// Bytes that are read in place of a file's own.
pub(in crate::read) struct Patch {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

impl Directory<'_> {
    /// The decoder sometimes fails on an LZW tile that it must cut short. This widens a tiled page to whole tiles.
    pub fn patch_to_whole_tiles(&self) -> Option<Patch> {
        let tile_width = self.number(Tag::TileWidth).filter(|_| self.entry(Tag::TileOffsets).is_some())?;
        let width = self.format().width.checked_next_multiple_of(tile_width)?;
        let entry = self.entry(Tag::ImageWidth)?;
        let bytes = self.tiff.encode(width, entry.value_bytes() as usize);
        (self.tiff.number(&bytes) == width).then_some(Patch { offset: entry.offset, bytes })
    }
}

/// Several can read one file at once, since each keeps its own position.
pub(in crate::read) struct Patched<T> {
    tiff: T,
    patches: Vec<Patch>,
    position: u64,
}

impl<T: Borrow<Tiff>> Patched<T> {
    pub fn buffered(tiff: T, patches: Vec<Patch>) -> BufReader<Self> {
        BufReader::with_capacity(BUFFER_BYTES, Self { tiff, patches, position: 0 })
    }
}

impl<T: Borrow<Tiff>> Read for Patched<T> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.tiff.borrow().file.read_at(out, self.position)?;
        let covered = self.position..self.position + length as u64;
        for Patch { offset, bytes } in &self.patches {
            for (at, &byte) in (*offset..u64::MAX).zip(bytes).filter(|(at, _)| covered.contains(at)) {
                out[(at - covered.start) as usize] = byte;
            }
        }
        self.position = covered.end;
        Ok(length)
    }
}

impl<T: Borrow<Tiff>> Seek for Patched<T> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.tiff.borrow().bytes.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
