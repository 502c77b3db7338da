//! One long run of bytes, such as a file, over a stream of its own. The receiver's messages are offsets, each of which
//! grants the bytes before it.

use std::io::{self, Read};
use std::time::Instant;

use super::{GrantScheduler, Stream, frame, read_message};

const BUFFER_BYTES: usize = 128 << 10;

/// Sends `source` to a [`Download`], waits until the other end has closed the stream, and returns the number of bytes.
pub(crate) fn upload(mut stream: Stream, mut source: impl Read) -> io::Result<u64> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut sent = 0;
    let mut granted: u64 = 0;
    stream.writer.flush()?;
    loop {
        let len = source.read(&mut buffer)?;
        if len == 0 {
            break;
        }
        let mut rest = &buffer[..len];
        while !rest.is_empty() {
            while granted <= sent {
                granted = read_message(&mut stream.reader)?;
            }
            let (allowed, later) = rest.split_at((granted - sent).min(rest.len() as u64) as usize);
            stream.writer.send(&[], allowed)?;
            sent += allowed.len() as u64;
            rest = later;
        }
    }

    // Closing a socket with unread grants would reset the connection, and lose the bytes that are on their way.
    stream.socket.end_sending()?;
    io::copy(&mut stream.reader, &mut io::sink())?;
    Ok(sent)
}

/// Reads what [`upload`] sends. After a read has timed out, the next goes on where it stopped.
pub(crate) struct Download {
    stream: Stream,
    scheduler: GrantScheduler<()>,
    missing_bytes: u64,
}

impl Download {
    /// The download ends after `len` bytes, or sooner if its sender stops.
    pub fn new(stream: Stream, len: u64) -> Self {
        let mut scheduler = GrantScheduler::new();
        scheduler.add((), 0, len);
        Self { stream, scheduler, missing_bytes: len }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.missing_bytes == 0 {
            return Ok(0);
        }
        for grant in self.scheduler.grant(Instant::now()) {
            self.stream.writer.push(&frame(&grant.up_to), &[])?;
        }
        if !self.stream.writer.is_flushed() {
            self.stream.writer.flush_without_waiting()?;
        }
        let len = self.stream.reader.by_ref().take(self.missing_bytes).read(buffer)?;
        self.missing_bytes -= len as u64;
        self.scheduler.on_bytes((), 0, len as u64, Instant::now());
        Ok(len)
    }
}
