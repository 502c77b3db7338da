//! What passes between the generic renderer's links, the thread that checks requests, and its frames. Every queue
//! here has a bound, and a client is not answered until there is room.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ciborium::Value;
use cyclorama_cluster::service::Caller;

use super::batch::Batch;
use super::messages::{Answer, FrameInfo};
use crate::application::Frame;
use crate::shared::{ShareError, Shares};

/// How far clients may run ahead of the frames. A larger commit is let in alone.
const MAX_COMMITS: usize = 64;
const MAX_BYTES: usize = 16 << 20;
/// The longest wait for a commit whose models travel. News of their arrival comes only with the next call.
const TRANSIT_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A request that has not been read yet.
pub(super) struct PendingRequest {
    pub caller: Caller,
    /// `None` stands for two requests that came at once.
    pub message: Option<Value>,
}

/// An answer that is due.
pub(super) struct Reply {
    pub caller: Caller,
    pub answer: Answer,
}

/// The commits that appear in one frame.
#[derive(Default)]
pub(super) struct FrameCommits {
    pub batches: Vec<Batch>,
    pub replies: Vec<Reply>,
}

struct Commit {
    batch: Batch,
    bytes: usize,
    /// The caller who is answered when a frame takes the commit.
    waiting: Option<Caller>,
    /// Once set, this stays so, so that a frame that was begun for the commit does take it.
    is_delivered: bool,
}

impl Commit {
    /// Starts the commit's models on their way, and returns whether every host has them.
    fn deliver(&mut self, shares: &mut Shares) -> Result<bool, ShareError> {
        self.batch.share_models(shares)?;
        self.is_delivered |= self.batch.is_delivered(shares);
        Ok(self.is_delivered)
    }
}

#[derive(Default)]
struct QueueState {
    /// The requests that wait, of which each caller has at most one.
    requests: VecDeque<PendingRequest>,
    commits: VecDeque<Commit>,
    /// The client whose graph is shown.
    owner: Option<Caller>,
    /// The latest frame, with the input that no client has been told of yet.
    latest: FrameInfo,
    /// The wand's buttons that are down in the latest frame.
    buttons_down: u32,
    is_closed: bool,
}

impl QueueState {
    /// The answer to a commit. Only the owner is given the input.
    fn accept(&mut self, caller: Caller) -> Answer {
        let inputs = if self.owner == Some(caller) { std::mem::take(&mut self.latest.inputs) } else { Vec::new() };
        let buttons = std::mem::take(&mut self.latest.buttons) | self.buttons_down;
        Answer::Accepted { frame: FrameInfo { inputs, buttons, ..self.latest.clone() } }
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        let queued_bytes: usize = self.commits.iter().map(|commit| commit.bytes).sum();
        self.commits.is_empty() || self.commits.len() < MAX_COMMITS && queued_bytes + bytes <= MAX_BYTES
    }
}

#[derive(Default)]
pub(super) struct CommitQueue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

impl CommitQueue {
    /// Any holder may change the state, so threads that wait look at it again once the lock is released.
    fn lock(&self) -> MutexGuard<'_, QueueState> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed.notify_all();
        state
    }

    /// Returns `None` once the show has ended.
    fn lock_when(&self, condition: impl Fn(&QueueState) -> bool) -> Option<MutexGuard<'_, QueueState>> {
        let state = self.changed.wait_while(self.lock(), |state| !state.is_closed && !condition(state)).ok()?;
        self.changed.notify_all();
        if state.is_closed { None } else { Some(state) }
    }

    /// Takes in a request. A `message` of `None` says that the caller has gone.
    pub fn receive(&self, caller: Caller, message: Option<Value>) {
        let requests = &mut self.lock().requests;
        let has_earlier = requests.iter().any(|request| request.caller == caller);
        requests.retain(|request| request.caller != caller);
        if message.is_some() {
            requests.push_back(PendingRequest { caller, message: if has_earlier { None } else { message } });
        }
    }

    /// Waits for a request. Returns `None` once the show has ended.
    pub fn next_request(&self) -> Option<PendingRequest> {
        self.lock_when(|state| !state.requests.is_empty())?.requests.pop_front()
    }

    pub fn is_owner(&self, caller: Caller) -> bool {
        self.lock().owner == Some(caller)
    }

    /// Waits for room, and makes the caller the owner. Returns the answer, unless the caller waits for a frame.
    pub fn push(&self, caller: Caller, batch: Batch, waits_for_frame: bool) -> Option<Answer> {
        let bytes = cyclorama_scene::graph::bytes_of(&batch.edits);
        let mut state = self.lock_when(|state| state.has_room_for(bytes))?;
        if state.owner != Some(caller) {
            state.owner = Some(caller);
            state.latest.inputs.clear();
            state.latest.buttons = 0;
        }
        let waiting = waits_for_frame.then_some(caller);
        state.commits.push_back(Commit { batch, bytes, waiting, is_delivered: false });
        if waits_for_frame { None } else { Some(state.accept(caller)) }
    }

    /// Whether a frame could take a commit now. This waits for one for `timeout` at most.
    pub fn has_delivered_commit(&self, shares: &mut Shares, timeout: Duration) -> Result<bool, ShareError> {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |state| state.commits.is_empty());
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Some(commit) = state.commits.front_mut() else { return Ok(false) };
        if commit.deliver(shares)? {
            return Ok(true);
        }
        drop(state);
        std::thread::sleep(timeout.min(TRANSIT_POLL_INTERVAL));
        Ok(false)
    }

    /// Takes the next commits, up to `max_count` and up to the first whose models have not reached every host.
    pub fn take_for(&self, frame: &Frame<'_>, max_count: usize) -> Result<FrameCommits, ShareError> {
        let mut state = self.lock();
        state.latest.advance(frame);
        state.buttons_down = frame.wand.map_or(0, |wand| wand.buttons);

        let mut taken = FrameCommits::default();
        while taken.batches.len() < max_count
            && let Some(next) = state.commits.front_mut()
            && next.deliver(&mut frame.shares.borrow_mut())?
            && let Some(commit) = state.commits.pop_front()
        {
            taken.batches.push(commit.batch);
            if let Some(caller) = commit.waiting {
                taken.replies.push(Reply { caller, answer: state.accept(caller) });
            }
        }
        Ok(taken)
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
    }
}
