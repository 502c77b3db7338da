//! The console's way to make requests of one show, whoever started it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cyclorama::remote::{Call, Outcome, Request};
use serde_json::Value;

/// With this many calls unsent, the show is not reading, and most further ones are refused.
const MAX_CALLS: usize = 64;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// The least time between thumbnails, however many browsers ask.
const THUMBNAIL_INTERVAL: Duration = Duration::from_millis(450);
/// The same while an operator is steering.
const STEERING_THUMBNAIL_INTERVAL: Duration = Duration::from_millis(150);
/// How long after a request the operator still counts as steering.
const STEERING_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("no show runs")]
    NoShow,
    #[error("the show takes no more requests just now; try again")]
    Busy,
    #[error("the show has not answered within {ANSWER_TIMEOUT:?}; it may still do that")]
    Silent,
    #[error("the show ended before it answered")]
    Ended,
    #[error("{0}")]
    Refused(String),
}

/// The calls that wait for their answers. Clones share them.
#[derive(Clone, Default)]
pub struct PendingCalls(Arc<Mutex<HashMap<u64, SyncSender<Outcome>>>>);

impl PendingCalls {
    pub fn answer(&self, id: u64, outcome: Outcome) {
        if let Some(caller) = self.lock().remove(&id) {
            caller.try_send(outcome).ok();
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u64, SyncSender<Outcome>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The answer to a call, which has yet to come.
pub struct PendingAnswer {
    id: u64,
    outcome: Receiver<Outcome>,
    calls: PendingCalls,
}

impl PendingAnswer {
    pub fn wait(self) -> Result<Value, LinkError> {
        match self.outcome.recv_timeout(ANSWER_TIMEOUT) {
            Ok(outcome) => outcome.map_err(LinkError::Refused),
            Err(RecvTimeoutError::Timeout) => Err(LinkError::Silent),
            Err(RecvTimeoutError::Disconnected) => Err(LinkError::Ended),
        }
    }
}

impl Drop for PendingAnswer {
    fn drop(&mut self) {
        self.calls.lock().remove(&self.id);
    }
}

/// No method waits for the show. Calls that are unanswered when this is dropped fail at once.
pub struct ShowLink {
    unsent: Sender<Call>,
    unsent_count: Arc<AtomicUsize>,
    pending: PendingCalls,
    last_id: u64,
    last_look: Option<Instant>,
    last_steered: Instant,
}

impl ShowLink {
    /// `write` runs on a thread of its own, and returns whether the show is still there. Whoever reads the show's
    /// messages gives its answers to `pending`.
    pub fn new(pending: PendingCalls, mut write: impl FnMut(&Call) -> bool + Send + 'static) -> Self {
        let (unsent, calls) = channel::<Call>();
        let unsent_count = Arc::<AtomicUsize>::default();
        let count = unsent_count.clone();
        std::thread::spawn(move || {
            calls.iter().all(|call| {
                count.fetch_sub(1, Ordering::Relaxed);
                write(&call)
            })
        });
        Self { unsent, unsent_count, pending, last_id: 0, last_look: None, last_steered: Instant::now() }
    }

    /// Makes a request whose answer does not matter.
    pub fn send(&mut self, request: Request) -> Result<(), LinkError> {
        self.enqueue(Call { id: 0, request })
    }

    /// The same for a request that the show must not miss, however many wait. Only its end can lose this one.
    pub fn send_surely(&mut self, request: Request) {
        self.last_steered = Instant::now();
        self.push(Call { id: 0, request }).ok();
    }

    pub fn ask(&mut self, request: Request) -> Result<PendingAnswer, LinkError> {
        self.last_id += 1;
        let id = self.last_id;
        let (sender, outcome) = sync_channel(1);
        self.pending.lock().insert(id, sender);
        let answer = PendingAnswer { id, outcome, calls: self.pending.clone() };
        self.enqueue(Call { id, request })?;
        Ok(answer)
    }

    /// Asks for thumbnails, unless that was done a moment ago.
    pub fn look(&mut self) {
        let is_steering = self.last_steered.elapsed() < STEERING_TIME;
        let interval = if is_steering { STEERING_THUMBNAIL_INTERVAL } else { THUMBNAIL_INTERVAL };
        if self.last_look.is_none_or(|last| last.elapsed() >= interval) && !self.is_full() {
            self.last_look = Some(Instant::now());
            self.push(Call { id: 0, request: Request::Look }).ok();
        }
    }

    fn enqueue(&mut self, call: Call) -> Result<(), LinkError> {
        self.last_steered = Instant::now();
        if self.is_full() { Err(LinkError::Busy) } else { self.push(call) }
    }

    fn is_full(&self) -> bool {
        self.unsent_count.load(Ordering::Relaxed) >= MAX_CALLS
    }

    fn push(&self, call: Call) -> Result<(), LinkError> {
        self.unsent_count.fetch_add(1, Ordering::Relaxed);
        self.unsent.send(call).map_err(|_| LinkError::NoShow)
    }
}

impl Drop for ShowLink {
    fn drop(&mut self) {
        self.pending.lock().clear();
    }
}
