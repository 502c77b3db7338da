//! An output that grows by a line with each frame: the stats, or a recording.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_files::{OutputKind, is_stream, open_stream};

use super::error::{OutputError, unwritable};
use crate::line_writer::{LineSink, LineWriter, MOMENT, WriteError};
use crate::options::{Mode, ShowOptions};

/// A pipe's reader may be this many frames behind.
const MAX_QUEUED_FOR_STREAM: usize = 256;
/// A disk may be this many frames behind, which is a minute.
const MAX_QUEUED_FOR_FILE: usize = 3600;

/// The file is written in place and a line at a time, so that other programs can follow it and a killed show leaves
/// whole lines.
pub(super) struct LineFile {
    path: PathBuf,
    kind: &'static OutputKind,
    is_forced: bool,
    /// Whether lines are dropped when the reader is behind or gone. If not, the caller waits for the reader.
    is_lossy: bool,
    timeout: Duration,
    /// Once this is set, no reader is waited for.
    stop: Arc<AtomicBool>,
    /// `None` until the file is opened, and again once it has failed or is closed.
    writer: Option<LineWriter>,
    has_been_opened: bool,
    has_reported_waiting: bool,
}

impl LineFile {
    pub fn new(
        path: &Path,
        kind: &'static OutputKind,
        options: &ShowOptions,
        mode: Mode,
        stop: Arc<AtomicBool>,
    ) -> Self {
        Self {
            path: path.to_owned(),
            kind,
            is_forced: options.force,
            is_lossy: mode == Mode::View && has_reader(path),
            timeout: Duration::from_secs_f64(options.deadline),
            stop,
            writer: None,
            has_been_opened: false,
            has_reported_waiting: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Refuses a file that opening would lose.
    pub fn check(&self) -> Result<(), OutputError> {
        if !self.has_been_opened {
            self.kind.check(&self.path, self.is_forced).map_err(unwritable(&self.path))?;
        }
        Ok(())
    }

    /// The first call empties the file. A named pipe is opened once it has a reader, which this does not wait for.
    pub fn open(&mut self) -> Result<(), OutputError> {
        if self.has_been_opened {
            return Ok(());
        }
        let opened =
            if is_stream(&self.path) { try_open_stream(&self.path) } else { File::create(&self.path).map(Some) };
        let file = opened.map_err(unwritable(&self.path))?;
        let capacity = if has_reader(&self.path) { MAX_QUEUED_FOR_STREAM } else { MAX_QUEUED_FOR_FILE };
        let sink = OutputFile { path: self.path.clone(), file, is_lossy: self.is_lossy };
        self.writer = Some(LineWriter::start(sink, capacity).map_err(unwritable(&self.path))?);
        self.has_been_opened = true;
        Ok(())
    }

    /// Queues whole lines.
    pub fn append(&mut self, lines: &[u8]) -> Result<(), OutputError> {
        self.open()?;
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            if !self.is_lossy {
                self.wait(LineWriter::wait_for_room)?;
            }
            if let Some(writer) = &self.writer {
                writer.push_or_drop(line);
            }
        }
        Ok(())
    }

    /// Writes the queued lines or, if they may be dropped, says how many were.
    pub fn close(&mut self) -> Result<(), OutputError> {
        if !self.is_lossy {
            self.wait(LineWriter::flush)?;
        }
        let Some(writer) = self.writer.take() else { return Ok(()) };
        writer.flush_briefly(MOMENT);
        let count = writer.unwritten_lines();
        if count > 0 {
            tracing::warn!("lines of {} were dropped while it took none: {count} in all", self.path.display());
        }
        Ok(())
    }

    /// Waits for the writer, and says so the first time that this takes more than a moment.
    fn wait(&mut self, wait: fn(&LineWriter, Duration) -> Result<(), WriteError>) -> Result<(), OutputError> {
        let Some(writer) = &self.writer else { return Ok(()) };
        let moment = MOMENT.min(self.timeout);
        let mut stalled_since = Instant::now();
        let waited = loop {
            let queued = writer.queued_lines();
            let waited = wait(writer, moment);
            if writer.queued_lines() < queued {
                stalled_since = Instant::now();
            }
            if !matches!(waited, Err(WriteError::Timeout)) || stalled_since.elapsed() >= self.timeout {
                break waited;
            }
            let has_reader = has_reader(&self.path);
            if has_reader && self.stop.load(Ordering::Relaxed) {
                self.writer = None;
                return Err(OutputError::Interrupted(self.path.clone()));
            }
            if !self.has_reported_waiting {
                self.has_reported_waiting = true;
                let awaited = if has_reader { "a program to read" } else { "the disk to take" };
                tracing::info!("waiting for {awaited} {}", self.path.display());
            }
        };
        let Err(error) = waited else { return Ok(()) };

        // The failure ends the show, and closing must not wait for the file again.
        self.writer = None;
        Err(match error {
            WriteError::Timeout => OutputError::Stalled { path: self.path.clone(), timeout: self.timeout },
            WriteError::Io(cause) => unwritable(&self.path)(cause),
        })
    }
}

/// A show that ends by an error or a panic keeps the lines of the frames that it drew.
impl Drop for LineFile {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!("{error}");
        }
    }
}

struct OutputFile {
    path: PathBuf,
    /// `None` for a named pipe that had no reader at first.
    file: Option<File>,
    is_lossy: bool,
}

impl LineSink for OutputFile {
    fn open(&mut self) -> io::Result<Option<File>> {
        match self.file.take() {
            Some(file) => Ok(Some(file)),
            None => try_open_stream(&self.path),
        }
    }

    fn is_lossy(&self) -> bool {
        self.is_lossy
    }

    fn report_dropped(&self, _: &File, count: u64) {
        tracing::warn!("lines of {} were dropped while it took none: {count}", self.path.display());
    }
}

/// Whether writing depends on another program or a person. Standard output that goes to a regular file does not.
fn has_reader(path: &Path) -> bool {
    is_stream(path) && !path.is_file()
}

/// Returns `None` for a named pipe that no program has opened for reading.
fn try_open_stream(path: &Path) -> io::Result<Option<File>> {
    if !path.metadata()?.file_type().is_fifo() {
        return open_stream(path).map(Some);
    }
    match File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        // The probe stays open meanwhile, or the reader would see the end of the file.
        _probe => open_stream(path).map(Some),
    }
}
