//! The node as a state machine. It decides what is drawn, read back, composited, sent and shown, and in which order. It
//! owns no GPU, socket, window or clock.
//!
//! Frames take turns at the pictures of the node's views. The next frame gets them when the last is submitted. Before its
//! turn a frame draws nothing, so that it never holds the last one up, unless the node *draws ahead* into buffers that
//! are read back.
//!
//! On a node with windows, the turn comes only when the last frame is released, since presenting would queue behind
//! drawing. There the next frame's first task is recorded meanwhile, and is *held* until the last frame is presented.
//! If such a node draws ahead, it does so after each present, and never while a frame waits for its release.

mod events;
mod frame;
mod role;
mod tile;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use cyclorama_cluster::Incarnation;
use cyclorama_plan::NodeId;

pub(crate) use self::events::{
    Action, Applied, Band, Composite, Draw, DrawCost, Event, Job, OperatorTraits, Outlet, Region, Route, RunId,
    StepRef, Tint,
};
use self::frame::{FrameInFlight, FrameStatus, Piece};
use self::role::Role;
use crate::clock::{Time, ms};
use crate::protocol::{Assignment, FrameState, FromNode, Presentation, ToNode};
use crate::report::Phase;

/// What the node's one copy of the world is doing.
#[derive(PartialEq)]
enum World {
    Absent,
    Loading,
    InStep,
    /// The state of the newest frame is being applied.
    Applying,
    /// It missed the digest of the newest frame, and waits for a snapshot.
    Desynced,
}

/// A frame that is released, until the coordinator is told that it was presented.
struct Presenting {
    frame: u64,
    presentation: Presentation,
    /// On a node without windows, this is so from the start.
    is_shown: bool,
    is_retired: bool,
}

pub(crate) struct Node<P> {
    id: NodeId,
    role: Arc<Role>,
    operator: OperatorTraits,
    is_software: bool,
    world: World,
    /// The messages that wait for the world, in their order.
    inbox: VecDeque<ToNode>,
    /// The oldest first.
    frames: VecDeque<FrameInFlight<P>>,
    last_assignment: Option<Arc<Assignment>>,
    /// The pieces that have come before their frame's schedules.
    early_pieces: Vec<Piece<P>>,
    lost_peers: BTreeSet<Incarnation>,
    presenting: VecDeque<Presenting>,
    /// How many answers the GPU owes for drawing and composing.
    gpu_jobs: usize,
    /// Whether the renderer has drawing that it has not submitted.
    is_holding: bool,
    /// How many tasks are still to be drawn ahead before the oldest frame is composed.
    strips_due: usize,
}

impl<P> Node<P> {
    pub fn new(id: NodeId) -> Self {
        Self {
            id,
            role: Arc::default(),
            operator: OperatorTraits::default(),
            is_software: false,
            world: World::Absent,
            inbox: VecDeque::new(),
            frames: VecDeque::new(),
            last_assignment: None,
            early_pieces: Vec::new(),
            lost_peers: BTreeSet::new(),
            presenting: VecDeque::new(),
            gpu_jobs: 0,
            is_holding: false,
            strips_due: 0,
        }
    }

    /// Takes in one event, and adds to `actions` all that can now be done.
    pub fn handle(&mut self, event: Event<P>, now: Time, actions: &mut Vec<Action<P>>) {
        match event {
            Event::Message(message) => self.on_message(message, now, actions),
            Event::Piece { id, pixels, bytes, took } => {
                self.early_pieces.push(Piece { id, pixels, bytes, took, arrived: now });
            }
            Event::PeerLost(peer) => {
                self.lost_peers.insert(peer);
            }
            Event::Loaded(hardware) => {
                self.world = World::InStep;
                self.is_software = hardware.is_software;
                actions.push(Action::SendUp(FromNode::Loaded(hardware)));
            }
            Event::Applied(applied) => self.on_applied(applied, now, actions),
            Event::Estimated { frame, view, loads, took } => {
                answered(&mut self.frames, frame).add_span(Phase::Estimate, now, took);
                actions.push(Action::SendUp(FromNode::Estimate { frame, view, loads }));
            }
            Event::Sorted { frame, tile, order } => find(&mut self.frames, frame).sorted(tile, order, self.operator),
            Event::Drawn { run, task, cost } => {
                self.gpu_jobs -= 1;
                answered(&mut self.frames, run.frame).drawn(run, task, cost, !self.is_software, now);
            }
            Event::ReadBack { step, pixels, raw_bytes, copy, pack } => {
                self.gpu_jobs -= 1;
                let frame = answered(&mut self.frames, step.run.frame);
                frame.read_back(step, raw_bytes, copy, pack, now);
                frame.pass_on(step, pixels, &self.lost_peers, actions);
            }
            Event::Composited { step, pixels, took } => {
                let frame = answered(&mut self.frames, step.run.frame);
                frame.add_span(Phase::Compose, now, took);
                frame.pass_on(step, pixels, &self.lost_peers, actions);
            }
            Event::Sent { frame, bytes } => answered(&mut self.frames, frame).report.bytes_sent += bytes,
            Event::Uploaded { step, took } => answered(&mut self.frames, step.run.frame).uploaded(step, took, now),
            Event::Composed { frame, took } => {
                self.gpu_jobs -= 1;
                answered(&mut self.frames, frame).add_span(Phase::Compose, now, took);
            }
            Event::ThumbnailMade => self.gpu_jobs -= 1,
            Event::Presented(frame) => self.presenting(frame).presentation.presented_ms = ms(now),
            Event::Shown { frame, shown } => {
                let presenting = self.presenting(frame);
                presenting.presentation.shown = shown;
                presenting.is_shown = true;
            }
            Event::Retired(frame) => self.presenting(frame).is_retired = true,
        }
        while let Some(done) = self.presenting.pop_front_if(|frame| frame.is_shown && frame.is_retired) {
            actions.push(Action::SendUp(FromNode::Presented(done.frame, done.presentation)));
        }
        self.advance(now, actions);
    }

    fn on_message(&mut self, message: ToNode, now: Time, actions: &mut Vec<Action<P>>) {
        match (message, &self.world) {
            (ToNode::Join(show, snapshot), World::Absent) => {
                self.role = Role::new(&show, self.id);
                self.world = World::Loading;
                actions.push(Action::Load(show, snapshot));
            }
            (ToNode::Restore(snapshot), World::Desynced) => {
                let frame = self.frames.back().expect("a frame has desynced the world").number();
                self.world = World::Applying;
                actions.push(Action::Work(Job::Restore(frame, snapshot)));
            }
            (ToNode::Release(number), _) => self.on_release(number, now, actions),
            (ToNode::Join(..) | ToNode::Restore(_), _) => actions.push(out_of_order()),
            (message, _) => self.inbox.push_back(message),
        }
    }

    fn on_release(&mut self, number: u64, now: Time, actions: &mut Vec<Action<P>>) {
        let is_released = |frame: &mut FrameInFlight<P>| frame.number() == number && frame.status == FrameStatus::Ready;
        let Some(frame) = self.frames.pop_front_if(is_released) else { return actions.push(out_of_order()) };
        self.early_pieces.retain(|piece| piece.id.frame > number);
        actions.push(Action::Present(number));
        self.strips_due = self.role.strips_per_frame;
        if std::mem::take(&mut self.is_holding) {
            actions.push(Action::Work(Job::SubmitHeld));
        }
        actions.push(Action::Work(Job::Retire(number)));
        if frame.has_pieces() {
            actions.push(Action::FreePieces(number));
        }
        let presentation = Presentation { release_received_ms: ms(now), ..Default::default() };
        let is_shown = !self.role.has_windows;
        self.presenting.push_back(Presenting { frame: number, presentation, is_shown, is_retired: false });
    }

    fn presenting(&mut self, number: u64) -> &mut Presenting {
        let presenting = self.presenting.iter_mut().find(|presenting| presenting.frame == number);
        presenting.expect("a frame lasts until its actions are answered")
    }

    fn on_applied(&mut self, applied: Applied, now: Time, actions: &mut Vec<Action<P>>) {
        let Applied { state_hash, resident_bytes, is_in_step, operator, loading } = applied;
        let frame = self.frames.back_mut().expect("a frame's state was being applied");
        let number = frame.number();
        if frame.state.digest.take().is_some() {
            actions.push(Action::SendUp(FromNode::Checked { frame: number, is_in_step }));
        }
        if !is_in_step {
            self.world = World::Desynced;
            return;
        }
        self.world = World::InStep;
        // Only a step changes the operator, and that waits until all earlier frames are submitted.
        self.operator = operator;
        *frame.report.loading = loading;
        frame.report.loading_ms = ms(now);
        frame.report.state_hash = state_hash;
        frame.report.resident_bytes = resident_bytes;
        for estimator in frame.state.estimators.iter().filter(|estimator| estimator.node == self.id) {
            frame.unanswered += 1;
            actions.push(Action::Work(Job::Estimate { frame: number, view: estimator.view }));
        }
    }

    /// Takes every step that waits for nothing. The barrier comes first, since all other nodes wait for it.
    fn advance(&mut self, now: Time, actions: &mut Vec<Action<P>>) {
        self.report_ready(now, actions);
        loop {
            self.deliver_pieces();
            self.submit(actions);
            if !self.take_next_message(actions) {
                break;
            }
        }
        self.report_ready(now, actions);
    }

    /// Returns whether there was a message whose turn has come.
    fn take_next_message(&mut self, actions: &mut Vec<Action<P>>) -> bool {
        // Until a frame is submitted, the node may have to draw for it, and so the world must stay as it is.
        let is_world_free = self.frames.iter().all(|frame| frame.status >= FrameStatus::Submitted);
        let is_awaiting_plan = self.frames.back().is_some_and(|frame| frame.status == FrameStatus::AwaitingPlan);
        let can_take = |message: &mut ToNode| match message {
            ToNode::Plan(..) | ToNode::State(FrameState { steps: false, .. }) => true,
            _ => is_world_free || is_awaiting_plan,
        };
        if self.world != World::InStep {
            return false;
        }
        let Some(message) = self.inbox.pop_front_if(can_take) else { return false };
        match (message, self.frames.back_mut().filter(|_| is_awaiting_plan)) {
            (ToNode::Reconfigure(show), None) => {
                self.role = Role::new(&show, self.id);
                actions.push(Action::Work(Job::Reconfigure(show)));
            }
            (ToNode::Step(state), None) => actions.push(Action::Work(Job::Step(state))),
            (ToNode::State(state), None) => {
                self.world = World::Applying;
                self.frames.push_back(FrameInFlight::new(self.id, self.role.clone(), state.clone()));
                actions.push(Action::Work(Job::Apply(state)));
            }
            (ToNode::Plan(number, assignment), Some(frame)) if frame.number() == number => {
                self.last_assignment = assignment.map(Arc::new).or(self.last_assignment.take());
                match self.last_assignment.clone() {
                    Some(assignment) => frame.assign(assignment, self.operator, actions),
                    None => actions.push(out_of_order()),
                }
            }
            _ => {
                self.world = World::Absent;
                actions.push(out_of_order());
            }
        }
        true
    }

    fn deliver_pieces(&mut self) {
        for frame in self.frames.iter_mut().filter(|frame| frame.has_schedules()) {
            let number = frame.number();
            for piece in self.early_pieces.extract_if(.., |piece| piece.id.frame == number) {
                frame.receive(piece);
            }
        }
    }

    /// Gives the renderer what it has room for, the oldest frame first.
    fn submit(&mut self, actions: &mut Vec<Action<P>>) {
        self.submit_strips_due(actions);
        let mut has_turn = true;
        for index in 0..self.frames.len() {
            if self.frames[index].status == FrameStatus::Drawing {
                self.submit_frame(index, has_turn, actions);
            }
            has_turn &= self.frames[index].status >= FrameStatus::Submitted && !self.role.has_windows;
        }
        self.record_ahead(actions);
    }

    fn submit_strips_due(&mut self, actions: &mut Vec<Action<P>>) {
        while self.strips_due > 0 && self.has_room() && !self.is_about_to_present() {
            let mut later = self.frames.iter_mut().skip(1).filter(|frame| frame.has_schedules());
            let Some(draw) = later.find_map(|frame| frame.next_draw(false)) else { return };
            self.strips_due -= 1;
            self.submit_draw(draw, actions);
        }
    }

    /// Whether the oldest frame is submitted to windows, whose present would queue behind any further drawing.
    fn is_about_to_present(&self) -> bool {
        self.role.has_windows && self.frames.front().is_some_and(|frame| frame.status >= FrameStatus::Submitted)
    }

    fn submit_draw(&mut self, draw: Draw, actions: &mut Vec<Action<P>>) {
        self.gpu_jobs += 1 + draw.bands.len();
        actions.push(Action::Work(Job::Draw(draw)));
    }

    /// Has the processor record the next frame's first task while the GPU draws this frame. A second task could
    /// overwrite what the application has written through the queue for the first.
    fn record_ahead(&mut self, actions: &mut Vec<Action<P>>) {
        if self.is_about_to_present()
            && !self.role.draws_ahead
            && !self.is_holding
            && self.has_room()
            && let Some(next) = self.frames.get_mut(1).filter(|next| next.has_schedules())
            && let Some(draw) = next.next_draw(true)
        {
            self.is_holding = true;
            self.submit_draw(Draw { is_held: true, ..draw }, actions);
        }
    }

    fn submit_frame(&mut self, index: usize, has_turn: bool, actions: &mut Vec<Action<P>>) {
        // Starting the steps may begin a recovery, which has more to draw.
        self.submit_draws(index, has_turn, actions);
        let may_upload = has_turn && self.has_room();
        self.frames[index].start_steps(may_upload, &self.lost_peers, actions);
        self.submit_draws(index, has_turn, actions);

        if !has_turn || !self.frames[index].has_filled_views() {
            return;
        }
        // A helper has nothing left to submit, so its frame must not wait for the one that it draws ahead.
        while self.has_room() || self.role.displays.is_empty() {
            if let Some(job) = self.frames[index].next_compose() {
                self.gpu_jobs += 1;
                actions.push(Action::Work(job));
                continue;
            }
            // Thumbnails are made before the next frame draws on the pictures, and this frame does not wait for them.
            let frame = &mut self.frames[index];
            frame.status = FrameStatus::Submitted;
            for &display in self.role.displays.iter().filter(|_| frame.state.has_thumbnails) {
                self.gpu_jobs += 1;
                actions.push(Action::Work(Job::Thumbnail { frame: frame.number(), display }));
            }
            return;
        }
    }

    fn submit_draws(&mut self, index: usize, has_turn: bool, actions: &mut Vec<Action<P>>) {
        // An owner draws ahead one task at a time, so that it can show an earlier frame after each.
        let may_draw_ahead = |node: &Self| {
            node.role.draws_ahead
                && !node.is_about_to_present()
                && (node.role.displays.is_empty() || node.gpu_jobs == 0)
        };
        while self.has_room() && self.frames[index].has_schedules() && (has_turn || may_draw_ahead(self)) {
            let Some(draw) = self.frames[index].next_draw(has_turn) else { return };
            self.submit_draw(draw, actions);
        }
    }

    fn has_room(&self) -> bool {
        // Mesa's software driver blocks a submission until the one before is done, and the render thread with it.
        self.gpu_jobs == 0 || !(self.is_software || self.role.blocks_on_readback)
    }

    fn report_ready(&mut self, now: Time, actions: &mut Vec<Action<P>>) {
        // With one present outstanding, no swap chain can queue frames and fall behind the others.
        let is_last_on_screen = self.presenting.iter().all(|presenting| presenting.is_shown);
        for frame in &mut self.frames {
            if frame.status == FrameStatus::Submitted && frame.unanswered == 0 {
                frame.status = FrameStatus::Drawn;
                frame.report.drawn_ms = ms(now);
            }
            if frame.status == FrameStatus::Drawn && is_last_on_screen {
                actions.push(Action::SendUp(FromNode::Ready(frame.number(), frame.finish(now))));
            }
        }
    }
}

fn find<P>(frames: &mut VecDeque<FrameInFlight<P>>, number: u64) -> &mut FrameInFlight<P> {
    frames.iter_mut().find(|frame| frame.number() == number).expect("a frame lasts until its actions are answered")
}

/// The frame to one of whose actions the answer has come.
fn answered<P>(frames: &mut VecDeque<FrameInFlight<P>>, number: u64) -> &mut FrameInFlight<P> {
    let frame = find(frames, number);
    frame.unanswered -= 1;
    frame
}

/// Links keep their messages in order, so this means that one was damaged or lost.
fn out_of_order<P>() -> Action<P> {
    Action::SendUp(FromNode::Failed("it missed a message of the coordinator's".into()))
}
