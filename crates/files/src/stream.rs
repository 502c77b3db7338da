//! Outputs that hold nothing to lose: pipes, terminals, and this process's own standard output and error.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::identity::Identity;

/// Whether what is written to `path` is passed on, and replaces nothing.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| {
        found.file_type().is_fifo() || found.file_type().is_char_device() || standard_stream(&found).is_some()
    })
}

/// Opens a path for which [`is_stream`] holds. For a named pipe this waits for a reader, and says so.
pub fn open_stream(path: &Path) -> io::Result<File> {
    let found = fs::metadata(path)?;
    if let Some(stream) = standard_stream(&found) {
        return Ok(stream);
    }
    match rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()) {
        Err(Errno::NXIO) if found.file_type().is_fifo() => {
            tracing::info!("waiting for a program to read the pipe {}", path.display());
            File::options().write(true).open(path)
        }
        opened => {
            let stream = opened?;
            rustix::fs::fcntl_setfl(&stream, OFlags::empty())?;
            Ok(stream.into())
        }
    }
}

/// The shell may have sent the standard output to a file. Opening that again would write over its start.
fn standard_stream(found: &Metadata) -> Option<File> {
    [io::stdout().as_fd(), io::stderr().as_fd()]
        .into_iter()
        .filter_map(|descriptor| descriptor.try_clone_to_owned().ok().map(File::from))
        .find(|stream| stream.metadata().is_ok_and(|stream| Identity::of(&stream) == Identity::of(found)))
}
