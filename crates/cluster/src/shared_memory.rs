//! Pieces in shared memory: a node writes them to a nameless file of its own, and sends only where they lie.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

/// Where another process of this host finds a piece.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    pid: u32,
    fd: i32,
    offset: u64,
}

impl Place {
    pub fn read(self, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        File::open(cyclorama_platform::descriptor_path_in(self.pid, self.fd))?
            .read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes)
    }
}

struct Shelf {
    file: File,
    frame: Option<u64>,
    used: u64,
}

/// A file for each frame in flight.
#[derive(Default)]
pub(crate) struct Shelves(Vec<Shelf>);

impl Shelves {
    /// The bytes stay until their frame is retired.
    pub fn put(&mut self, frame: u64, bytes: &[u8]) -> io::Result<Place> {
        let found =
            [Some(frame), None].into_iter().find_map(|wanted| self.0.iter().position(|shelf| shelf.frame == wanted));
        if found.is_none() {
            self.0.push(Shelf { file: cyclorama_platform::memory_file("pieces")?, frame: None, used: 0 });
        }
        let index = found.unwrap_or(self.0.len() - 1);
        let shelf = &mut self.0[index];
        let place = Place { pid: std::process::id(), fd: shelf.file.as_raw_fd(), offset: shelf.used };
        shelf.file.write_all_at(bytes, place.offset)?;
        (shelf.frame, shelf.used) = (Some(frame), place.offset + bytes.len() as u64);
        Ok(place)
    }

    pub fn retire(&mut self, frame: u64) {
        for shelf in self.0.iter_mut().filter(|shelf| shelf.frame == Some(frame)) {
            (shelf.frame, shelf.used) = (None, 0);
        }
    }
}
