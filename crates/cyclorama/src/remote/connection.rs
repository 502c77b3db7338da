//! The show's end of its connection to the console.
//!
//! Two threads wait on the socket, and only the latest status and thumbnails are kept. So a console that is slow or
//! stopped costs the frames nothing.

use std::collections::{BTreeMap, VecDeque};
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde_bytes::ByteBuf;

use super::log::LogRecord;
use super::messages::{self, Ending, FromShow, OPTION, Request, Status};
use crate::error::{Error, ShowError};

const MAX_REQUESTS: usize = 256;
/// The console keeps no more lines than this either.
const MAX_LOG_RECORDS: usize = 1000;
/// How long a show that has ended waits for a console that does not read.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Where log records go in place of standard error. A process has one standard input, and so at most one console.
static LOG_OUTBOX: OnceLock<Arc<Outbox>> = OnceLock::new();

/// No method waits for the console. Clones share the connection, and may go to other threads.
#[derive(Clone)]
pub(crate) struct ConsoleConnection {
    requests: flume::Receiver<Request>,
    outbox: Arc<Outbox>,
}

impl ConsoleConnection {
    /// Connects over standard input. From then on the log goes to the console, and the process gets SIGTERM when the
    /// console disconnects.
    pub fn open() -> Result<Self, Error> {
        let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        socket.peer_addr().map_err(|_| format!("only \"cyclorama console\" can give {OPTION}"))?;

        let (request_sender, requests) = flume::bounded(MAX_REQUESTS);
        let reader = socket.try_clone()?;
        std::thread::spawn(move || read_requests(reader, &request_sender));

        let outbox = Arc::<Outbox>::default();
        let to_write = outbox.clone();
        std::thread::spawn(move || to_write.write_to(&socket));
        LOG_OUTBOX.get_or_init(|| outbox.clone());
        Ok(Self { requests, outbox })
    }

    /// The requests that have come since the last call, oldest first.
    pub fn take_requests(&self) -> Vec<Request> {
        self.requests.drain().collect()
    }

    /// Replaces any status that has not been sent yet.
    pub fn post_status(&self, status: Status) {
        self.outbox.update(|pending| pending.status = Some(Box::new(status)));
    }

    /// Replaces any thumbnail of the same display that has not been sent yet.
    pub fn post_thumbnail(&self, display: String, jpeg: ByteBuf) {
        self.outbox.update(|pending| pending.thumbnails.insert(display, jpeg));
    }
}

/// Sends the console, if there is one, how the show ended, and waits a moment until that is written.
///
/// Returns the result that the process should end with. To a console an interruption is no error, since that is how it
/// stops a show without windows.
pub(crate) fn report_ending(console: Option<ConsoleConnection>, result: Result<(), Error>) -> Result<(), Error> {
    let Some(console) = console else { return result };
    let ending = match &result {
        Ok(()) => Ending::Finished,
        Err(error) => match error.downcast_ref() {
            Some(&ShowError::Interrupted(frames)) => Ending::Interrupted { frames },
            _ => Ending::Failed { message: cyclorama_files::without_error_numbers(error) },
        },
    };
    let has_failed = matches!(ending, Ending::Failed { .. });
    console.outbox.update(|pending| pending.ending = Some(ending));
    console.outbox.wait_until_closed();
    if has_failed { result } else { Ok(()) }
}

/// Queues a record for the console. Returns false if no console is connected, so the caller must print the record.
pub(crate) fn forward_log(record: &LogRecord) -> bool {
    let Some(outbox) = LOG_OUTBOX.get() else { return false };
    outbox.update(|pending| {
        if pending.is_closed {
            return false;
        }
        if pending.log.len() == MAX_LOG_RECORDS {
            pending.log.pop_front();
        }
        pending.log.push_back(record.clone());
        true
    })
}

fn read_requests(socket: UnixStream, requests: &flume::Sender<Request>) {
    let mut reader = BufReader::new(socket);
    while let Some(request) = messages::receive(&mut reader) {
        // A full queue drops the request, because waiting for room would hide a disconnection.
        requests.try_send(request).ok();
    }
    // A signal also ends a show that is still loading.
    signal_hook::low_level::raise(signal_hook::consts::SIGTERM).ok();
}

/// What waits to be written to the console.
#[derive(Default)]
struct Pending {
    log: VecDeque<LogRecord>,
    status: Option<Box<Status>>,
    /// JPEG files, by the names of their displays.
    thumbnails: BTreeMap<String, ByteBuf>,
    ending: Option<Ending>,
    /// Whether the writer has stopped, after the ending or because the console has gone.
    is_closed: bool,
}

impl Pending {
    fn is_empty(&self) -> bool {
        self.log.is_empty() && self.status.is_none() && self.thumbnails.is_empty() && self.ending.is_none()
    }

    /// The ending, if there is one, comes last.
    fn take_messages(&mut self) -> Vec<FromShow> {
        let mut messages: Vec<_> = self.log.drain(..).map(FromShow::Log).collect();
        messages.extend(self.status.take().map(FromShow::Status));
        while let Some((display, jpeg)) = self.thumbnails.pop_first() {
            messages.push(FromShow::Thumbnail { display, jpeg });
        }
        messages.extend(self.ending.take().map(FromShow::Ended));
        messages
    }
}

/// The lock is never held while the socket is written.
#[derive(Default)]
struct Outbox {
    pending: Mutex<Pending>,
    changed: Condvar,
}

impl Outbox {
    fn lock(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Pending) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Writes messages as they come, until the ending is written or the console has gone.
    fn write_to(&self, socket: &UnixStream) {
        loop {
            let batch = self.wait_for_messages();
            let written = batch.iter().try_for_each(|message| messages::send(socket, message));
            if written.is_err() || matches!(batch.last(), Some(FromShow::Ended(_))) {
                break;
            }
        }
        self.update(|pending| pending.is_closed = true);
    }

    fn wait_for_messages(&self) -> Vec<FromShow> {
        let pending = self.changed.wait_while(self.lock(), |pending| pending.is_empty());
        pending.unwrap_or_else(PoisonError::into_inner).take_messages()
    }

    fn wait_until_closed(&self) {
        self.changed.wait_timeout_while(self.lock(), FLUSH_TIMEOUT, |pending| !pending.is_closed).ok();
    }
}
