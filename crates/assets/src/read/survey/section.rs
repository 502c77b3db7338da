//! A part of a file as a stream, for the libraries that read from one.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;

use cyclorama_files::InputFile;

const BUFFER_BYTES: u64 = 64 << 10;

/// Positions count from the start of the file. Any number of sections read one file side by side.
///
/// Unlike a `BufReader`, it keeps its buffer when it seeks, which the reader of E57 does before every kilobyte.
pub(super) struct Section<'a> {
    file: &'a InputFile,
    end: u64,
    position: u64,
    buffer: Vec<u8>,
    buffer_start: u64,
}

impl<'a> Section<'a> {
    pub fn new(file: &'a InputFile, bytes: Range<u64>) -> Self {
        let end = bytes.end.min(file.bytes());
        Self { file, end, position: bytes.start, buffer: Vec::new(), buffer_start: 0 }
    }

    pub fn whole(file: &'a InputFile) -> Self {
        Self::new(file, 0..file.bytes())
    }

    /// What the buffer holds from the present position on.
    #[inline]
    fn buffered(&self) -> &[u8] {
        self.buffer.get(self.position.wrapping_sub(self.buffer_start) as usize..).unwrap_or_default()
    }

    #[cold]
    fn read_across_buffers(&mut self, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.read(bytes)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => bytes = &mut bytes[count..],
            }
        }
        Ok(())
    }
}

impl Read for Section<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.buffered().is_empty() && self.position < self.end {
            self.buffer = self.file.read(self.position..self.end.min(self.position + BUFFER_BYTES))?;
            self.buffer_start = self.position;
        }
        let count = self.buffered().read(bytes)?;
        self.position += count as u64;
        Ok(count)
    }

    /// The decoder of LAZ calls this for each byte.
    #[inline]
    fn read_exact(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        let Some(buffered) = self.buffered().get(..bytes.len()) else { return self.read_across_buffers(bytes) };
        bytes.copy_from_slice(buffered);
        self.position += bytes.len() as u64;
        Ok(())
    }
}

impl Seek for Section<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.end.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
