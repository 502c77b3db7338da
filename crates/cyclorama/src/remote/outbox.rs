//! What waits to be sent to one remote control. Only the latest status and thumbnails are kept, so one that is slow or
//! stopped costs the frames nothing.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_bytes::ByteBuf;

use super::log::LogRecord;
use super::messages::{Ending, FromShow, Outcome, Status};

/// The console keeps no more lines than this either.
const MAX_LOG_RECORDS: usize = 1000;
const MAX_ANSWERS: usize = 256;

#[derive(Default)]
struct Pending {
    log: VecDeque<LogRecord>,
    /// The outcomes of calls, with their ids.
    answers: VecDeque<(u64, Outcome)>,
    status: Option<Box<Status>>,
    /// JPEG files, by the names of their displays.
    thumbnails: BTreeMap<String, ByteBuf>,
    ending: Option<Ending>,
    /// Whether nothing more is sent, after the ending or because the other end has gone.
    is_closed: bool,
}

impl Pending {
    fn is_empty(&self) -> bool {
        self.log.is_empty()
            && self.answers.is_empty()
            && self.status.is_none()
            && self.thumbnails.is_empty()
            && self.ending.is_none()
    }

    /// The ending, if there is one, comes last.
    fn take_messages(&mut self) -> Vec<FromShow> {
        let mut messages: Vec<_> = self.log.drain(..).map(FromShow::Log).collect();
        messages.extend(self.status.take().map(FromShow::Status));
        messages.extend(self.answers.drain(..).map(|(id, outcome)| FromShow::Answer { id, outcome }));
        while let Some((display, jpeg)) = self.thumbnails.pop_first() {
            messages.push(FromShow::Thumbnail { display, jpeg });
        }
        messages.extend(self.ending.take().map(FromShow::Ended));
        messages
    }
}

/// The lock is never held while a message is written.
#[derive(Default)]
pub(super) struct Outbox {
    pending: Mutex<Pending>,
    changed: Condvar,
}

impl Outbox {
    /// Returns false if the outbox is closed.
    pub fn post_log(&self, record: &LogRecord) -> bool {
        self.update(|pending| {
            push_bounded(&mut pending.log, record.clone(), MAX_LOG_RECORDS);
            !pending.is_closed
        })
    }

    pub fn post_answer(&self, id: u64, outcome: Outcome) {
        self.update(|pending| push_bounded(&mut pending.answers, (id, outcome), MAX_ANSWERS));
    }

    /// Replaces any status that has not been sent yet.
    pub fn post_status(&self, status: Status) {
        self.update(|pending| pending.status = Some(Box::new(status)));
    }

    /// Replaces any thumbnail of the same display that has not been sent yet.
    pub fn post_thumbnail(&self, display: String, jpeg: ByteBuf) {
        self.update(|pending| pending.thumbnails.insert(display, jpeg));
    }

    pub fn post_ending(&self, ending: Ending) {
        self.update(|pending| pending.ending = Some(ending));
    }

    pub fn close(&self) {
        self.update(|pending| pending.is_closed = true);
    }

    /// Passes messages to `write` as they come, until that returns false, the ending is written or the outbox is closed.
    pub fn drain_into(&self, write: impl Fn(&FromShow) -> bool) {
        while let Some(batch) = self.wait_for_messages() {
            if !batch.iter().all(&write) || matches!(batch.last(), Some(FromShow::Ended(_))) {
                self.close();
            }
        }
    }

    pub fn wait_until_closed(&self, timeout: Duration) {
        self.changed.wait_timeout_while(self.lock(), timeout, |pending| !pending.is_closed).ok();
    }

    fn wait_for_messages(&self) -> Option<Vec<FromShow>> {
        let pending = self.changed.wait_while(self.lock(), |pending| pending.is_empty() && !pending.is_closed);
        let mut pending = pending.unwrap_or_else(PoisonError::into_inner);
        (!pending.is_closed).then(|| pending.take_messages())
    }

    fn lock(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Pending) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, max_len: usize) {
    if queue.len() == max_len {
        queue.pop_front();
    }
    queue.push_back(item);
}
