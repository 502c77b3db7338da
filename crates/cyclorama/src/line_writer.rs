//! Writing lines on a thread of their own, behind a bounded queue, so that a reader that stalls holds up nobody else.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a file that takes nothing may delay the end of a show.
pub(crate) const MOMENT: Duration = Duration::from_millis(300);
/// A file that says it can be written to gets this long instead, since then it is the machine that is slow.
const SLOW_MACHINE_TIMEOUT: Duration = Duration::from_secs(5);
/// The interval at which a file is tried again, when nothing would signal that it has become ready.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Where the lines go. Its methods are called on the writer's thread.
pub(crate) trait LineSink: Send + 'static {
    /// Returns the file, or `None` if it cannot be opened yet.
    fn open(&mut self) -> io::Result<Option<File>>;

    /// Whether a failed write drops its line. If not, the failure is kept, and nothing further is written.
    fn is_lossy(&self) -> bool;

    /// Says how many lines were dropped, now that writing works again.
    fn report_dropped(&self, file: &File, count: u64);
}

/// Why lines that must not be lost were not written.
#[derive(Debug)]
pub(crate) enum WriteError {
    /// The file took no line for the whole timeout.
    Timeout,
    Io(io::Error),
}

#[derive(Default)]
struct Queue {
    /// The first line stays here until it has been written.
    lines: VecDeque<Arc<[u8]>>,
    /// `None` until the sink is open.
    file: Option<Arc<File>>,
    /// When the thread began its present attempt to open or to write.
    busy_since: Option<Instant>,
    dropped: u64,
    /// How many of the dropped lines the sink has been told of.
    reported: u64,
    failure: Option<Arc<io::Error>>,
    is_closed: bool,
}

#[derive(Default)]
struct SharedQueue {
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl SharedQueue {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `is_done` or the timeout, and returns the queue as it is then.
    fn wait_until(&self, timeout: Duration, is_done: impl Fn(&Queue) -> bool) -> MutexGuard<'_, Queue> {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |queue| !is_done(queue));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

/// The queue's end for those who have lines to write. Dropping it discards the lines that are still queued.
pub(crate) struct LineWriter {
    shared: Arc<SharedQueue>,
    /// The most lines that are queued.
    capacity: usize,
}

impl LineWriter {
    pub fn start(sink: impl LineSink, capacity: usize) -> io::Result<Self> {
        let shared = Arc::<SharedQueue>::default();
        let for_thread = shared.clone();
        std::thread::Builder::new().name("line writer".into()).spawn(move || {
            if let Err(error) = write_lines(sink, &for_thread) {
                for_thread.lock().failure = Some(Arc::new(error));
                for_thread.changed.notify_all();
            }
        })?;
        Ok(Self { shared, capacity })
    }

    /// Queues a line, or drops and counts it if the queue is full. This never waits.
    pub fn push_or_drop(&self, line: &[u8]) {
        let mut queue = self.shared.lock();
        if queue.lines.len() < self.capacity {
            queue.lines.push_back(line.into());
            self.shared.changed.notify_all();
        } else {
            queue.dropped += 1;
        }
    }

    /// Waits until a line can be queued without being dropped.
    pub fn wait_for_room(&self, timeout: Duration) -> Result<(), WriteError> {
        self.wait_for_fewer_lines_than(self.capacity, timeout)
    }

    /// Waits until every line is written. The timeout starts again with each line.
    pub fn flush(&self, timeout: Duration) -> Result<(), WriteError> {
        for count in (1..=self.queued_lines().max(1)).rev() {
            self.wait_for_fewer_lines_than(count, timeout)?;
        }
        Ok(())
    }

    fn wait_for_fewer_lines_than(&self, count: usize, timeout: Duration) -> Result<(), WriteError> {
        let queue = self.shared.wait_until(timeout, |queue| queue.lines.len() < count || queue.failure.is_some());
        match &queue.failure {
            Some(failure) => Err(WriteError::Io(io::Error::new(failure.kind(), failure.clone()))),
            None if queue.lines.len() < count => Ok(()),
            None => Err(WriteError::Timeout),
        }
    }

    /// Waits until every line is written, but no longer than `grace` for a file that takes nothing. A file that has
    /// been stalled for that long already is not waited for at all.
    pub fn flush_briefly(&self, grace: Duration) {
        let began = Instant::now();
        loop {
            let queue = self.shared.lock();
            if queue.lines.is_empty() || queue.failure.is_some() {
                return;
            }
            let waited = queue.busy_since.map_or(began, |since| since.min(began)).elapsed();
            let is_stalled = queue.busy_since.is_some() && !queue.file.as_ref().is_some_and(is_writable);
            if waited > if is_stalled { grace } else { SLOW_MACHINE_TIMEOUT } {
                return;
            }
            drop(self.shared.changed.wait_timeout(queue, RETRY_INTERVAL));
        }
    }

    pub fn queued_lines(&self) -> usize {
        self.shared.lock().lines.len()
    }

    /// All lines that have been dropped, and those that are still queued.
    pub fn unwritten_lines(&self) -> u64 {
        let queue = self.shared.lock();
        queue.dropped + queue.lines.len() as u64
    }
}

impl Drop for LineWriter {
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
        self.shared.changed.notify_all();
    }
}

/// The writer's thread. It runs until the queue is closed, or until a failure that is not to be passed over.
fn write_lines(mut sink: impl LineSink, shared: &SharedQueue) -> io::Result<()> {
    shared.lock().busy_since = Some(Instant::now());
    let file = loop {
        if let Some(file) = sink.open()? {
            break Arc::new(file);
        }
        if shared.wait_until(RETRY_INTERVAL, |queue| queue.is_closed).is_closed {
            return Ok(());
        }
    };
    shared.lock().file = Some(file.clone());

    // The rest of a line whose reader went away halfway. It goes before the next line, so that no two are joined.
    let mut unfinished = Vec::new();
    while let Some(line) = next_line(shared) {
        let mut written = write_rest(&file, &mut unfinished);
        if written.is_ok() {
            unfinished.extend_from_slice(&line);
            written = write_rest(&file, &mut unfinished);
            if unfinished.len() == line.len() {
                unfinished.clear();
            }
        }
        match written {
            Ok(()) => report_dropped(&sink, &file, shared),
            Err(_) if sink.is_lossy() => shared.lock().dropped += 1,
            Err(error) => return Err(error),
        }
        shared.lock().lines.pop_front();
        shared.changed.notify_all();
    }
    Ok(())
}

/// Waits for a line, and leaves it in the queue. Returns `None` once the queue is closed.
fn next_line(shared: &SharedQueue) -> Option<Arc<[u8]>> {
    let mut queue = shared.lock();
    queue.busy_since = None;
    while queue.lines.is_empty() && !queue.is_closed {
        queue = shared.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
    }
    if queue.is_closed {
        return None;
    }
    queue.busy_since = Some(Instant::now());
    queue.lines.front().cloned()
}

/// Reports only once the reader has caught up, so that one that is always too slow causes no flood of reports.
fn report_dropped(sink: &impl LineSink, file: &File, shared: &SharedQueue) {
    let mut queue = shared.lock();
    let count = queue.dropped - queue.reported;
    if count > 0 && queue.lines.len() == 1 {
        queue.reported = queue.dropped;
        drop(queue);
        sink.report_dropped(file, count);
    }
}

/// Writes the bytes, and leaves in them whatever could not be written.
fn write_rest(mut file: &File, bytes: &mut Vec<u8>) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => {
                bytes.drain(..count);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // Another process that shares the terminal or the pipe may have made it non-blocking.
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(RETRY_INTERVAL),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether a short write would return at once, be it with an error.
pub(crate) fn is_writable(file: &impl AsFd) -> bool {
    let mut request = libc::pollfd { fd: file.as_fd().as_raw_fd(), events: libc::POLLOUT, revents: 0 };
    // SAFETY: `poll` is given a pointer to one `pollfd` and the count 1, and the descriptor is open while it is
    // borrowed.
    unsafe { libc::poll(&mut request, 1, 0) > 0 }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, PipeReader};
    use std::os::fd::OwnedFd;

    use super::*;

    const CAPACITY: usize = 8;
    /// It only keeps a broken test from hanging.
    const LONG: Duration = Duration::from_secs(60);

    struct Pipe {
        file: Option<File>,
        is_lossy: bool,
    }

    impl LineSink for Pipe {
        fn open(&mut self) -> io::Result<Option<File>> {
            Ok(self.file.take())
        }

        fn is_lossy(&self) -> bool {
            self.is_lossy
        }

        fn report_dropped(&self, mut file: &File, count: u64) {
            writeln!(file, "dropped {count}").unwrap();
        }
    }

    fn start(is_lossy: bool) -> (PipeReader, LineWriter) {
        let (reader, writer) = io::pipe().unwrap();
        let pipe = Pipe { file: Some(OwnedFd::from(writer).into()), is_lossy };
        (reader, LineWriter::start(pipe, CAPACITY).unwrap())
    }

    /// A line is longer than what a pipe takes in one piece.
    fn line(number: u64) -> Vec<u8> {
        format!("{number:9999}\n").into_bytes()
    }

    #[test]
    fn every_line_is_either_written_whole_and_in_order_or_counted() {
        let (reader, writer) = start(true);
        for number in 0..1000 {
            writer.push_or_drop(&line(number));
        }
        writer.flush_briefly(MOMENT);
        assert!(writer.queued_lines() <= CAPACITY);

        let reading = std::thread::spawn(|| BufReader::new(reader).lines().map(Result::unwrap).collect::<Vec<_>>());
        writer.flush(LONG).unwrap();
        drop(writer);
        let mut numbers = Vec::new();
        let mut dropped = 0;
        for line in reading.join().unwrap() {
            match line.strip_prefix("dropped ") {
                Some(count) => dropped += count.parse::<usize>().unwrap(),
                None => numbers.push(line.trim_start().parse::<u64>().unwrap()),
            }
        }
        assert!(dropped > 0 && numbers.is_sorted());
        assert_eq!(numbers.len() + dropped, 1000);
    }

    #[test]
    fn a_reader_that_goes_away_is_a_failure_only_if_no_line_may_be_lost() {
        for is_lossy in [true, false] {
            let (reader, writer) = start(is_lossy);
            drop(reader);
            writer.push_or_drop(&line(0));
            let flushed = writer.flush(LONG);
            assert_eq!(matches!(flushed, Err(WriteError::Io(_))), !is_lossy, "{flushed:?}");
            assert_eq!(writer.unwritten_lines(), 1);
        }
    }
}
