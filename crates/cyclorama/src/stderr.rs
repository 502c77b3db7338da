//! Everything that the library writes to standard error: logs, progress bars and a program's last error.
//!
//! Writing waits, and loses nothing, until the process runs a show or a node. From then on it goes through a queue, so
//! that a stopped terminal or a full pipe cannot hold up a frame.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::time::Duration;

use crate::line_writer::{LineSink, LineWriter, MOMENT, is_writable};

const MAX_QUEUED_LINES: usize = 4096;

static QUEUE: OnceLock<LineWriter> = OnceLock::new();

struct StandardError;

impl LineSink for StandardError {
    /// The thread gets a descriptor of its own, so that it never holds the standard library's lock while it waits.
    fn open(&mut self) -> io::Result<Option<File>> {
        Ok(Some(io::stderr().as_fd().try_clone_to_owned()?.into()))
    }

    fn is_lossy(&self) -> bool {
        true
    }

    fn report_dropped(&self, mut file: &File, count: u64) {
        let report = format!("warning: lines of this log were dropped while nothing read it: {count}\n");
        file.write_all(report.as_bytes()).ok();
    }
}

/// Queues all later lines, so that writing one never waits.
pub(crate) fn start_queueing() {
    if QUEUE.get().is_none()
        && let Ok(writer) = LineWriter::start(StandardError, MAX_QUEUED_LINES)
    {
        QUEUE.set(writer).ok();
    }
}

/// Writes whole lines.
pub(crate) fn write(lines: &[u8]) {
    if lines.is_empty() {
        return;
    }
    match QUEUE.get() {
        Some(queue) => queue.push_or_drop(lines),
        None => {
            // There is nowhere to report a failure.
            io::stderr().write_all(lines).ok();
        }
    }
}

/// Whether earlier lines have yet to be written.
pub(crate) fn is_behind() -> bool {
    QUEUE.get().is_some_and(|queue| queue.queued_lines() > 0)
}

/// Writes what is queued, unless standard error stalls for more than a moment. Call it before the process ends.
pub(crate) fn flush() {
    flush_within(MOMENT);
}

/// Writes what is queued, unless standard error stalls for longer than `grace`.
pub(crate) fn flush_within(grace: Duration) {
    if let Some(queue) = QUEUE.get() {
        queue.flush_briefly(grace);
    }
}

/// Leaves out a panic's message if printing it would wait, since a process that has panicked must end.
pub(crate) fn guard_panic_messages() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        flush();
        if is_writable(&io::stderr()) {
            print(panic);
        }
    }));
}

/// Standard error for `tracing`, which writes each event in one call.
pub(crate) struct Writer;

impl Write for Writer {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        write(lines);
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
