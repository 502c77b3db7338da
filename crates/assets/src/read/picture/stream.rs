//! A file that must not change, as the stream that decoders want.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::sync::Arc;

use cyclorama_files::InputFile;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Stream {
    file: Arc<InputFile>,
    position: u64,
}

impl Stream {
    pub fn buffered(file: &Arc<InputFile>) -> BufReader<Self> {
        BufReader::with_capacity(BUFFER_BYTES, Self { file: file.clone(), position: 0 })
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(self.position..self.position.saturating_add(out.len().min(BUFFER_BYTES) as u64))?;
        out[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.file.bytes().checked_add_signed(step),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
