//! The coordinator as a state machine. It decides who takes part, when a frame begins, who draws what, when the barrier
//! opens and what has taken too long. It owns no socket, process, file or clock, and does not run the application.

mod display_clock;
mod effects;
mod events;
mod faults;
mod frame_in_flight;
mod frame_times;
mod frames;
mod hosts;
mod joining;
mod losses;
mod membership;
mod messages;
mod node_wait;
mod planning;
mod reload;
mod skew;
mod stalls;
mod updates;

use std::sync::Arc;
use std::time::Duration;

use self::events::Context;
pub(crate) use self::events::{Action, Config, Event, FrameRecord, Reload, UpdateRequest};
pub(crate) use self::faults::{Failure, Fault};
use self::frames::Frames;
use self::hosts::HostFiles;
use self::membership::{JoinState, Membership};
use self::node_wait::NodeWait;
use self::planning::Planning;
pub(crate) use self::planning::site_wall;
use self::updates::Updates;
use crate::clock::Time;
use crate::delivery::LoadReports;
use crate::protocol::{Hardware, Show};

/// How often the deadlines are looked at.
const TICK: Duration = Duration::from_millis(50);
/// If the machine is not called for longer than this, the coordinator was paused.
const LONGEST_GAP: Duration = Duration::from_millis(250);
/// Nodes can say what they are stuck in. The coordinator gives them this much longer before it blames one itself.
const REPORT_GRACE: Duration = Duration::from_secs(2);
/// A show on one machine ends when its last display's node has failed this often without settling.
const MAX_FAILURES: u32 = 3;

enum RunState {
    /// No frame is drawn until the nodes are there. In a reload, this has the show to return to if they cannot start.
    Starting(NodeWait, Option<Arc<Show>>),
    Running,
    /// The frames in flight are finished before the reload.
    Draining(Reload),
    Ended,
}

/// What can be seen of a node from outside.
pub(crate) struct NodeStatus<'a> {
    /// Its process, if it is in the barrier.
    pub active_pid: Option<u32>,
    pub is_joining: bool,
    pub is_stopped: bool,
    pub trouble: Option<&'a Failure>,
    pub gpu: Option<&'a Hardware>,
}

pub(crate) struct Coordinator {
    show: Arc<Show>,
    frame_count: Option<u64>,
    run_state: RunState,
    membership: Membership,
    hosts: HostFiles,
    updates: Updates,
    planning: Planning,
    frames: Frames,
    /// When the next frame is to be begun, if nothing else holds it back.
    begin_due: Option<Time>,
    last_call: Time,
    uptime: Duration,
    deadlines_checked_at: Duration,
}

impl Coordinator {
    /// Begins a show. Its first action starts the nodes.
    pub fn new(show: Arc<Show>, config: Config, now: Time, actions: &mut Vec<Action>) -> Self {
        let mut coordinator = Self {
            frame_count: config.frame_count,
            run_state: RunState::Ended,
            membership: Membership::new(0),
            hosts: HostFiles::default(),
            updates: Updates::default(),
            planning: Planning::new(config, &show),
            frames: Frames::default(),
            begin_due: None,
            last_call: now,
            uptime: Duration::ZERO,
            deadlines_checked_at: Duration::ZERO,
            show: show.clone(),
        };
        coordinator.start_nodes(None, &mut Context { show, now, uptime: Duration::ZERO, actions });
        coordinator
    }

    /// Takes in one event, and adds to `actions` all that can now be done.
    pub fn handle(&mut self, event: Event, now: Time, actions: &mut Vec<Action>) {
        if matches!(self.run_state, RunState::Ended) {
            return;
        }
        self.uptime += now.saturating_sub(self.last_call).min(LONGEST_GAP);
        self.last_call = self.last_call.max(now);
        let context = &mut Context { show: self.show.clone(), now, uptime: self.uptime, actions };
        let mut outcome = self.on_event(event, context).and_then(|()| self.advance(context));
        // A reload that fails returns to the site before it.
        while let Err(failure) = outcome {
            let RunState::Starting(_, Some(previous)) = std::mem::replace(&mut self.run_state, RunState::Ended) else {
                return context.act(Action::End(Err(failure)));
            };
            context.act(Action::Reloaded(Err(failure)));
            self.set_show(previous, context);
            self.start_nodes(None, context);
            outcome = self.advance(context);
        }
    }

    /// When the machine wants [`Event::Tick`], unless another event comes first.
    pub fn wake_at(&self) -> Time {
        [self.frames.release_due, self.begin_due].into_iter().flatten().fold(self.last_call + TICK, Time::min)
    }

    /// Whether the machine can take [`Event::Reload`].
    pub fn is_running(&self) -> bool {
        matches!(self.run_state, RunState::Running)
    }

    pub fn show(&self) -> &Show {
        &self.show
    }

    /// The status of each node, in the site's order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeStatus<'_>> {
        self.membership.slots.iter().map(|slot| NodeStatus {
            active_pid: slot
                .member
                .as_ref()
                .filter(|member| member.state == JoinState::Active)
                .map(|member| member.pid),
            is_joining: slot.member.as_ref().is_some_and(|member| member.state < JoinState::Active),
            is_stopped: slot.is_stopped,
            trouble: slot.trouble.as_ref().map(|trouble| &trouble.failure),
            gpu: slot.gpu.as_ref(),
        })
    }

    fn on_event(&mut self, event: Event, context: &mut Context<'_>) -> Result<(), Failure> {
        match event {
            Event::Tick => {}
            Event::Group(event) => return self.on_group_event(event, context),
            Event::CannotStartNodes(failure) => return Err(failure),
            Event::Updated(state) => {
                self.updates.on_updated(context);
                if state.steps {
                    joining::send_step(&state.state, &mut self.membership, context);
                }
                self.frames.begin(state, &self.membership, &mut self.planning, context);
            }
            Event::NotReady => self.updates.on_not_ready(context),
            Event::Snapshot(incarnation, snapshot) => {
                self.updates.on_answer(context);
                self.send_snapshot(incarnation, snapshot, context);
            }
            Event::FilesChanged(edition) => self.hosts.on_files_changed(edition, context),
            Event::SetBalance(balance) if balance == self.planning.balance() => {}
            Event::SetBalance(balance) => {
                self.planning.restart(balance, &self.membership, context);
                self.frames.skip_observations();
            }
            Event::StopNode(node) => {
                self.membership.slots[node].is_stopped = true;
                self.membership.keep_nodes(context);
                self.membership.lose(node, Fault::Stopped, context);
            }
            Event::Reload(reload) => self.run_state = RunState::Draining(reload),
            Event::Quit => self.end(context),
        }
        Ok(())
    }

    /// Takes every step that waits for nothing.
    fn advance(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        if matches!(self.run_state, RunState::Ended) {
            return Ok(());
        }
        if context.since(self.deadlines_checked_at) >= TICK / 2 {
            self.check_deadlines(context)?;
        }
        for loss in std::mem::take(&mut self.membership.losses) {
            self.on_loss(loss, context)?;
        }
        for node in self.membership.nodes() {
            let awaiting = self.membership.member(node).filter(|member| member.state == JoinState::AwaitingFiles);
            if let Some(member) = awaiting.filter(|_| self.hosts.has_all_files(node, context)) {
                self.updates.request_snapshot(member.incarnation, false, context);
                self.membership.enter(node, JoinState::AwaitingSnapshot, context);
            }
        }
        self.frames.advance(&self.membership, &mut self.planning, context);

        if self.frames.is_empty() && !self.updates.is_updating && matches!(self.run_state, RunState::Draining(_)) {
            self.reload(context);
        }
        self.try_finish_start(context)?;
        self.begin_due = None;
        if self.is_running() && !self.updates.is_updating && self.frames.has_room(&self.membership, context) {
            self.begin_next_frame(context);
        }
        Ok(())
    }

    fn begin_next_frame(&mut self, context: &mut Context<'_>) {
        let frame = self.updates.next_frame;
        if self.frame_count == Some(frame) {
            if self.frames.is_empty() {
                self.end(context);
            }
            return;
        }
        self.begin_due = self.frames.begin_by(frame, context).filter(|&due| context.now < due);
        if self.begin_due.is_some() {
            return;
        }
        if joining::admit_newcomers(self.frames.last_state.as_ref(), &mut self.membership, &self.planning, context) {
            self.updates.needs_digest = true;
            self.frames.times.expect_loading(frame);
        }
        if !self.membership.has_display(context) || joining::has_straggler(&self.membership) {
            return;
        }
        let has_newcomer = !self.membership.incarnations_in(JoinState::AwaitingSnapshot..JoinState::Active).is_empty();
        let request = UpdateRequest {
            frame,
            shown_at: self.frames.aim(frame, context.now),
            needs_digest: self.updates.needs_digest,
            delivered_edition: self.hosts.delivered_edition(&self.membership, context),
            unfinished: (!has_newcomer).then(|| self.frames.oldest().unwrap_or(frame)..=frame),
            load_reports: LoadReports { has_transfer: self.hosts.has_transfer(), ..self.frames.load_reports.clone() },
        };
        self.updates.request_update(request, context);
    }

    fn end(&mut self, context: &mut Context<'_>) {
        self.run_state = RunState::Ended;
        context.act(Action::End(self.frames.missing_pictures.take().map_or(Ok(()), Err)));
    }
}
