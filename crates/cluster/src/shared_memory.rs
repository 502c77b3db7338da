//! Pieces in shared memory: a node writes them to a nameless file of its own, and sends only where they lie.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

/// Where another process of this host finds a piece.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SharedLocation {
    pid: u32,
    fd: RawFd,
    offset: u64,
}

impl SharedLocation {
    pub fn read(self, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        File::open(cyclorama_platform::descriptor_path_in(self.pid, self.fd))?
            .read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }
}

/// A file in memory that holds the pieces of one frame.
struct SharedSegment {
    file: File,
    /// A segment without a frame is free.
    frame: Option<u64>,
    used_bytes: u64,
}

/// A segment for each frame in flight.
#[derive(Default)]
pub(crate) struct SharedMemory {
    segments: Vec<SharedSegment>,
}

impl SharedMemory {
    /// The bytes stay until their frame is retired.
    pub fn write(&mut self, frame: u64, bytes: &[u8]) -> io::Result<SharedLocation> {
        let segment = self.segment_for(frame)?;
        let location =
            SharedLocation { pid: std::process::id(), fd: segment.file.as_raw_fd(), offset: segment.used_bytes };
        segment.file.write_all_at(bytes, location.offset)?;
        segment.frame = Some(frame);
        segment.used_bytes += bytes.len() as u64;
        Ok(location)
    }

    pub fn retire(&mut self, frame: u64) {
        for segment in self.segments.iter_mut().filter(|segment| segment.frame == Some(frame)) {
            segment.frame = None;
            segment.used_bytes = 0;
        }
    }

    /// Returns the frame's segment, or else a free one, or else a new one.
    fn segment_for(&mut self, frame: u64) -> io::Result<&mut SharedSegment> {
        let find = |wanted| self.segments.iter().position(|segment| segment.frame == wanted);
        let index = find(Some(frame)).or_else(|| find(None)).unwrap_or(self.segments.len());
        if index == self.segments.len() {
            let file = cyclorama_platform::memory_file("pieces")?;
            self.segments.push(SharedSegment { file, frame: None, used_bytes: 0 });
        }
        Ok(&mut self.segments[index])
    }
}
