//! What passes between the generic renderer's links, the thread that checks requests, and its frames. Every queue
//! here has a bound, and a client is not answered until there is room.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ciborium::Value;
use cyclorama_cluster::service::Caller;

use super::batch::Batch;
use super::messages::{Answer, FrameInfo, ItemInfo};
use crate::application::Frame;
use crate::camera::{CameraChange, CameraInfo, CameraPose};
use crate::delivery::{Asset, Readiness};
use crate::screenshot::ScreenshotSender;
use crate::tools;

/// How far clients may run ahead of the frames. A larger commit is let in alone.
const MAX_COMMITS: usize = 64;
const MAX_BYTES: usize = 16 << 20;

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
    /// A command that follows those batches.
    pub tool_call: Option<ToolCall>,
}

/// A command to the tools, and who waits for its answer.
pub(super) struct ToolCall {
    pub caller: Caller,
    pub command: tools::Command,
}

/// A commit that has been checked.
pub(super) struct CheckedCommit {
    pub batch: Batch,
    /// The size of its edits as they came, with the arrays of their items.
    pub bytes: usize,
    pub camera: Option<CameraPose>,
    pub waits_for_frame: bool,
}

/// The commits that the next frame will take.
pub(super) struct DueCommits {
    pub count: usize,
    /// The last change of the camera among them.
    pub camera: Option<CameraChange>,
}

#[derive(Default)]
struct Commit {
    batch: Batch,
    bytes: usize,
    camera: Option<CameraChange>,
    /// The caller who is answered when a frame takes the commit.
    waiting: Option<Caller>,
    /// Who wants the pictures of that frame.
    screenshot: Option<ScreenshotSender>,
    tool_call: Option<ToolCall>,
}

#[derive(Default)]
struct QueueState {
    /// The requests that wait, of which each caller has at most one.
    requests: VecDeque<PendingRequest>,
    commits: VecDeque<Commit>,
    /// The assets of a commit that is not queued until every node has them.
    awaited: Vec<Arc<Asset>>,
    /// The client whose graph is shown.
    owner: Option<Caller>,
    /// The latest frame, with the input that no client has been told of yet.
    latest: FrameInfo,
    /// The wand's buttons that are down in the latest frame.
    buttons_down: u32,
    /// The camera in the latest frame.
    camera: Option<CameraInfo>,
    /// Whether the owner has moved the camera, which the next owner must not inherit.
    is_camera_moved: bool,
    is_closed: bool,
}

impl QueueState {
    /// The answer to a commit. Only the owner is given the input.
    fn accept(&mut self, caller: Caller, batch: &Batch) -> Answer {
        let inputs = if self.owner == Some(caller) { std::mem::take(&mut self.latest.inputs) } else { Vec::new() };
        let buttons = std::mem::take(&mut self.latest.buttons) | self.buttons_down;
        Answer::Accepted { frame: FrameInfo { inputs, buttons, ..self.latest.clone() }, items: ItemInfo::all_in(batch) }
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
    pub fn push(&self, caller: Caller, commit: CheckedCommit) -> Option<Answer> {
        let CheckedCommit { batch, bytes, camera: pose, waits_for_frame } = commit;
        let mut state = self.lock_when(|state| state.has_room_for(bytes))?;
        let mut camera = None;
        if state.owner != Some(caller) {
            state.owner = Some(caller);
            state.latest.inputs.clear();
            state.latest.buttons = 0;
            camera = std::mem::take(&mut state.is_camera_moved).then_some(CameraChange::Restore);
        }
        if let Some(pose) = pose {
            state.is_camera_moved = true;
            camera = Some(CameraChange::MoveTo(pose));
        }
        let answer = (!waits_for_frame).then(|| state.accept(caller, &batch));
        let waiting = waits_for_frame.then_some(caller);
        state.commits.push_back(Commit { batch, bytes, camera, waiting, ..Commit::default() });
        answer
    }

    /// Waits for room, and asks for the pictures of a frame that follows all commits so far.
    pub fn push_screenshot(&self, sender: ScreenshotSender) {
        if let Some(mut state) = self.lock_when(|state| state.has_room_for(0)) {
            state.commits.push_back(Commit { screenshot: Some(sender), ..Commit::default() });
        }
    }

    /// Waits for room, and has a frame carry out a command after all commits so far.
    pub fn push_tool_call(&self, call: ToolCall) {
        if let Some(mut state) = self.lock_when(|state| state.has_room_for(0)) {
            state.commits.push_back(Commit { tool_call: Some(call), ..Commit::default() });
        }
    }

    /// The camera in the latest frame.
    pub fn camera(&self) -> Option<CameraInfo> {
        self.lock().camera
    }

    /// Has the frames deliver these assets, and waits for the outcome. Returns `None` once the show has ended.
    pub fn deliver(&self, assets: &[Arc<Asset>]) -> Option<Readiness> {
        self.lock().awaited = assets.to_vec();
        self.lock_when(|_| Asset::readiness(assets) != Readiness::Waiting)?.awaited.clear();
        Some(Asset::readiness(assets))
    }

    /// Whether a frame could take a commit now. This waits for one for `timeout` at most.
    pub fn has_commit(&self, timeout: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |state| state.commits.is_empty());
        !waited.unwrap_or_else(PoisonError::into_inner).0.commits.is_empty()
    }

    /// Looks at the next commits, up to `max_count`.
    pub fn due(&self, max_count: usize) -> DueCommits {
        let state = self.lock();
        let commits = state.commits.iter().take(max_count);
        DueCommits { count: commits.len(), camera: commits.rev().find_map(|commit| commit.camera) }
    }

    /// Takes the next commits, up to `max_count`, and starts all assets that are needed on their way.
    pub fn take_for(&self, frame: &Frame<'_>, max_count: usize) -> FrameCommits {
        let mut state = self.lock();
        state.latest.advance(frame);
        state.buttons_down = frame.wand.map_or(0, |wand| wand.buttons);
        state.camera = frame.directions.borrow().camera;

        let mut taken = FrameCommits::default();
        // A screenshot waits for the time steps that earlier commits have asked for.
        let has_steps_to_come = frame.deliveries.borrow().steps.is_behind();
        let is_due = |commit: &Commit, is_first: bool| commit.screenshot.is_none() || is_first && !has_steps_to_come;
        while taken.batches.len() < max_count
            && taken.tool_call.is_none()
            && let Some(commit) = state.commits.pop_front_if(|commit| is_due(commit, taken.batches.is_empty()))
        {
            if let Some(caller) = commit.waiting {
                taken.replies.push(Reply { caller, answer: state.accept(caller, &commit.batch) });
            }
            if commit.screenshot.is_some() {
                frame.directions.borrow_mut().screenshot = commit.screenshot;
            }
            taken.tool_call = commit.tool_call;
            taken.batches.push(commit.batch);
        }
        let awaited = std::mem::take(&mut state.awaited);
        for asset in taken.batches.iter().flat_map(|batch| &batch.assets).chain(&awaited) {
            frame.deliveries.borrow_mut().want(asset);
        }
        taken
    }

    pub fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        // This ends the wait for a screenshot.
        state.commits.clear();
    }
}
