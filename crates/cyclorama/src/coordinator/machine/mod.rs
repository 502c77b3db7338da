//! The coordinator as a state machine. It decides who takes part, when a frame begins, who draws what, when the barrier
//! opens and what has taken too long. It owns no socket, process, file or clock, and does not run the application.

mod events;
mod faults;
mod frames;
mod hosts;
mod joining;
mod membership;
mod planning;
mod skew;
mod startup;
mod tempo;
mod updates;

use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::{GroupEvent, HostEvent, Incarnation};
use cyclorama_plan::NodeId;

use self::events::Context;
pub(crate) use self::events::{Action, Config, Event, FrameRecord, Reload, UpdateRequest};
use self::faults::node_name;
pub(crate) use self::faults::{Failure, Fault};
use self::frames::Frames;
use self::hosts::Hosts;
use self::membership::{Loss, Membership, State};
use self::planning::Planning;
pub(crate) use self::planning::site_wall;
use self::startup::Startup;
use self::updates::Updates;
use crate::clock::{Time, ms};
use crate::protocol::{Activity, FromNode, Hardware, Show, Snapshot, ToNode};

/// How often the deadlines are looked at.
const TICK: Duration = Duration::from_millis(50);
/// If the machine is not called for longer than this, the coordinator was paused.
const LONGEST_GAP: Duration = Duration::from_millis(250);
/// Nodes can say what they are stuck in. The coordinator gives them this much longer before it blames one itself.
const REPORT_GRACE: Duration = Duration::from_secs(2);
/// A show on one machine ends when its last display's node has failed this often without settling.
const MAX_FAILURES: u32 = 3;

enum Phase {
    /// No frame is drawn until the nodes are there. In a reload, this has the show to return to if they cannot start.
    Starting(Startup, Option<Arc<Show>>),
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
    phase: Phase,
    membership: Membership,
    hosts: Hosts,
    updates: Updates,
    planning: Planning,
    frames: Frames,
    last_call: Time,
    uptime: Duration,
    deadlines_checked_at: Duration,
}

impl Coordinator {
    /// Begins a show. Its first action starts the nodes.
    pub fn new(show: Arc<Show>, config: Config, now: Time, actions: &mut Vec<Action>) -> Self {
        let mut coordinator = Self {
            frame_count: config.frame_count,
            phase: Phase::Ended,
            membership: Membership::new(0),
            hosts: Hosts::default(),
            updates: Updates::default(),
            planning: Planning::new(config, &show.site),
            frames: Frames::default(),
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
        if matches!(self.phase, Phase::Ended) {
            return;
        }
        self.uptime += now.saturating_sub(self.last_call).min(LONGEST_GAP);
        self.last_call = self.last_call.max(now);
        let context = &mut Context { show: self.show.clone(), now, uptime: self.uptime, actions };
        let mut outcome = self.on_event(event, context).and_then(|()| self.advance(context));
        // A reload that fails returns to the site before it.
        while let Err(failure) = outcome {
            let Phase::Starting(_, Some(previous)) = std::mem::replace(&mut self.phase, Phase::Ended) else {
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
        self.frames.release_due.unwrap_or(Time::MAX).min(self.last_call + TICK)
    }

    /// Whether it can take [`Event::Reload`].
    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running)
    }

    pub fn show(&self) -> &Show {
        &self.show
    }

    /// In the site's order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeStatus<'_>> {
        self.membership.slots.iter().map(|slot| NodeStatus {
            active_pid: slot.member.as_ref().filter(|member| member.state == State::Active).map(|member| member.pid),
            is_joining: slot.member.as_ref().is_some_and(|member| member.state < State::Active),
            is_stopped: slot.is_stopped,
            trouble: slot.trouble.as_ref().map(|trouble| &trouble.failure),
            gpu: slot.gpu.as_ref(),
        })
    }

    fn on_event(&mut self, event: Event, context: &mut Context<'_>) -> Result<(), Failure> {
        match event {
            Event::Tick => {}
            Event::Group(event) => return self.on_group_event(event, context),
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
                self.frames.forget_lessons();
            }
            Event::StopNode(node) => {
                self.membership.slots[node].is_stopped = true;
                self.membership.keep_nodes(context);
                self.membership.lose(node, Fault::Stopped, context);
            }
            Event::Reload(reload) => self.phase = Phase::Draining(reload),
            Event::Quit => self.end(context),
        }
        Ok(())
    }

    fn on_group_event(&mut self, event: GroupEvent<FromNode>, context: &mut Context<'_>) -> Result<(), Failure> {
        let membership = &mut self.membership;
        match event {
            GroupEvent::Started { node, incarnation, pid } => {
                membership.on_started(NodeId(node), incarnation, pid, context)
            }
            GroupEvent::Ended { node, incarnation, exit } => {
                membership.on_ended(NodeId(node), incarnation, exit, context)
            }
            GroupEvent::Connected(incarnation, result) => membership.on_connected(incarnation, result, context),
            GroupEvent::PeerDialled { caller, newcomer, result } => {
                membership.on_peer_dialled(caller, newcomer, result, context)
            }
            GroupEvent::LinkClosed(incarnation) => membership.on_link_closed(incarnation, context),
            GroupEvent::PeerLinkClosed(ends) => membership.on_peer_link_closed(ends, context),
            GroupEvent::Message(incarnation, message) => {
                if let Some(node) = membership.find(incarnation) {
                    self.on_message(node, incarnation, message, context);
                }
            }
            GroupEvent::Host(name, event) => return self.on_host_event(&name, event, context),
        }
        Ok(())
    }

    fn on_host_event(&mut self, name: &str, event: HostEvent, context: &mut Context<'_>) -> Result<(), Failure> {
        let is_on_host = |&node: &NodeId| context.show.site.nodes[node].host.as_deref() == Some(name);
        let nodes: Vec<NodeId> = self.membership.nodes().filter(is_on_host).collect();
        match event {
            HostEvent::Log { node: writer, line } => {
                let node = nodes.into_iter().find(|&node| context.show.site.nodes[node].name == writer);
                context.act(Action::Inform(node, format!("{writer}: {line}")));
                return Ok(());
            }
            HostEvent::Refused(cause) => return self.on_trouble(&[], Failure::Host(cause), true, context),
            HostEvent::Unreachable(cause) => {
                self.hosts.end_transfer(name, context);
                for &node in &nodes {
                    self.membership.note_trouble(node, Failure::Host(cause.clone()), false, context);
                }
                return self.on_trouble(&nodes, Failure::Host(cause), false, context);
            }
            HostEvent::Fetching { done, total } => self.hosts.on_fetching(name, done, total, context),
            HostEvent::HasFiles(edition) => self.hosts.on_has_files(name, edition, context),
        }
        // The host answers, so its nodes are not late.
        for node in nodes {
            self.membership.slots[node].trouble.take_if(|trouble| matches!(trouble.failure, Failure::Host(_)));
        }
        self.note_progress_of_start(context);

        Ok(())
    }

    fn on_message(&mut self, node: NodeId, incarnation: Incarnation, message: FromNode, context: &mut Context<'_>) {
        let Some(member) = self.membership.member_mut(node) else { return };
        match (message, member.state) {
            (FromNode::Aside(aside), _) => context.act(Action::Aside(aside)),
            (FromNode::Failed(cause), State::Active) => self.membership.lose(node, Fault::Failed(cause), context),
            (FromNode::Failed(cause), _) => self.membership.lose(node, Fault::CannotStart(cause), context),
            (FromNode::Busy { frame, activity, elapsed }, State::Active) => {
                self.on_busy(node, frame, activity, elapsed, context)
            }

            // Joining.
            (FromNode::NeedsRestart, State::Loading) => self.membership.dismiss(node, context),
            (FromNode::Loaded(gpu), State::Loading) => self.on_loaded(node, gpu, context),
            (FromNode::Ready(frame, _), State::Rehearsing) => context.send([incarnation], ToNode::Release(frame)),
            (FromNode::Presented { .. }, State::Rehearsing) => self.membership.enter(node, State::Rehearsed, context),

            // The frames.
            (FromNode::Estimate { frame, view, loads }, State::Active) => {
                self.frames.on_estimate(frame, view, &loads);
                self.frames.progressed_at = context.uptime;
            }
            (FromNode::Checked { frame, is_in_step }, State::Active) => {
                self.frames.on_checked(frame, node);
                self.frames.progressed_at = context.uptime;
                if !is_in_step {
                    self.resync(node, incarnation, frame, context);
                }
            }
            (FromNode::Ready(frame, report), State::Active) => {
                member.skew.saw_up(report.ready_ms, ms(context.now));
                self.frames.on_ready(frame, node, report);
                self.frames.progressed_at = context.uptime;
            }
            (FromNode::Presented { frame, release_received_ms }, State::Active) => {
                if let Some(released) = self.frames.on_presented(frame, node, release_received_ms) {
                    member.skew.saw_down(ms(released), release_received_ms);
                }
                self.frames.progressed_at = context.uptime;
            }
            _ => {}
        }
    }

    /// A live wall goes on without a node far sooner than the deadline, unless the node may be loading something.
    fn on_busy(&mut self, node: NodeId, frame: u64, activity: Activity, elapsed: Duration, context: &mut Context<'_>) {
        // A step may wait for a file that is still travelling, and that transfer has a deadline of its own.
        if activity == Activity::Stepping && !self.hosts.has_all_files(node, context) {
            self.frames.progressed_at = context.uptime;
            return;
        }
        let is_live = context.show.has_windows && !activity.may_be_slow();
        let fault = match self.frames.tempo.stall_timeout(frame).filter(|_| is_live) {
            _ if elapsed >= context.show.deadline => Fault::Stuck { timeout: context.show.deadline, activity, frame },
            Some(timeout) if elapsed >= timeout => Fault::Stalled { timeout, activity, frame },
            _ => return,
        };
        self.membership.lose(node, fault, context);
    }

    fn on_loaded(&mut self, node: NodeId, gpu: Hardware, context: &mut Context<'_>) {
        let slots = &mut self.membership.slots;
        let is_first_in_software =
            gpu.is_software && !slots.iter().flat_map(|slot| &slot.gpu).any(|gpu| gpu.is_software);
        if is_first_in_software && self.updates.next_frame == 0 {
            context
                .act(Action::Warn(None, format!("drawing in software, on {}; a GPU is many times faster", gpu.name)));
        }
        if slots[node].gpu.replace(gpu).is_none() {
            self.note_progress_of_start(context);
        }
        self.planning.check_gpus(&self.membership, context);
        self.membership.enter(node, State::Loaded, context);
    }

    fn resync(&mut self, node: NodeId, incarnation: Incarnation, frame: u64, context: &mut Context<'_>) {
        let desyncs = &mut self.membership.slots[node].desyncs;
        *desyncs += 1;
        // A step that is always wrong would flood the log.
        if desyncs.is_power_of_two() {
            let name = node_name(&context.show.site, node);
            let cause = "the program's step must depend on the world and the state alone";
            context.act(Action::Warn(
                Some(node),
                format!("{name} diverged in frame {frame}, and was brought back in step; {cause}"),
            ));
        }
        self.frames.tempo.expect_loading(frame);
        self.updates.request_snapshot(incarnation, true, context);
    }

    fn send_snapshot(&mut self, incarnation: Incarnation, snapshot: Snapshot, context: &mut Context<'_>) {
        let Some(node) = self.membership.find(incarnation) else { return };
        if self.membership.state(node) == Some(State::AwaitingSnapshot) {
            context.send([incarnation], ToNode::Join(Box::new(Show::clone(&context.show)), snapshot));
            self.membership.enter(node, State::Loading, context);
            if self.membership.slots[node].trouble.is_none() {
                self.note_progress_of_start(context);
            }
        } else {
            context.send([incarnation], ToNode::Restore(snapshot));
        }
    }

    fn note_progress_of_start(&mut self, context: &Context<'_>) {
        if let Phase::Starting(startup, _) = &mut self.phase {
            startup.note_progress(context);
        }
    }

    /// Takes every step that waits for nothing.
    fn advance(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        if matches!(self.phase, Phase::Ended) {
            return Ok(());
        }
        if context.since(self.deadlines_checked_at) >= TICK / 2 {
            self.check_deadlines(context)?;
        }
        for loss in std::mem::take(&mut self.membership.losses) {
            self.on_loss(loss, context)?;
        }
        for node in self.membership.nodes() {
            let awaiting = self.membership.member(node).filter(|member| member.state == State::AwaitingFiles);
            if let Some(member) = awaiting.filter(|_| self.hosts.has_all_files(node, context)) {
                self.updates.request_snapshot(member.incarnation, false, context);
                self.membership.enter(node, State::AwaitingSnapshot, context);
            }
        }
        self.frames.advance(&self.membership, &mut self.planning, context);

        if self.frames.is_empty() && !self.updates.is_updating && matches!(self.phase, Phase::Draining(_)) {
            self.reload(context);
        }
        self.try_finish_start(context)?;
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
        if joining::welcome(self.frames.last_state.as_ref(), &mut self.membership, &self.planning, context) {
            self.updates.needs_digest = true;
            self.frames.tempo.expect_loading(frame);
        }
        if !self.membership.has_display(context) || joining::has_straggler(&self.membership) {
            return;
        }
        let has_newcomer = !self.membership.incarnations_in(State::AwaitingSnapshot..State::Active).is_empty();
        let request = UpdateRequest {
            frame,
            needs_digest: self.updates.needs_digest,
            delivered_edition: self.hosts.delivered_edition(&self.membership, context),
            unfinished: (!has_newcomer).then(|| self.frames.oldest().unwrap_or(frame)..=frame),
        };
        self.updates.request_update(request, context);
    }

    fn check_deadlines(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        self.deadlines_checked_at = context.uptime;
        self.membership.check_deadlines(context);
        self.hosts.check_deadlines(&mut self.membership, context);
        self.updates.check_deadline(context)?;

        let timeout = context.show.deadline;
        if context.since(self.frames.progressed_at) <= timeout + REPORT_GRACE || !self.membership.losses.is_empty() {
            return Ok(());
        }
        match self.frames.slowest(&self.membership) {
            Some((node, frame)) => self.membership.lose(node, Fault::Overdue { timeout, frame }, context),
            // A wall that people look at waits for its nodes for as long as it takes.
            None if context.show.has_windows || !self.is_running() || self.membership.has_display(context) => {}
            None => return Err(Failure::NoDisplays(timeout)),
        }
        Ok(())
    }

    fn on_loss(&mut self, Loss { node, fault, was_active }: Loss, context: &mut Context<'_>) -> Result<(), Failure> {
        let failure = Failure::of_node(&context.show.site, node, fault.clone());
        if matches!(self.phase, Phase::Starting(..)) {
            if context.show.has_windows && fault.may_be_pause() {
                self.membership.warn_once(&[node], &failure, context);
                return Ok(());
            }
            return self.on_trouble(&[node], failure, fault.is_grave(), context);
        }
        if self.is_last_hope(node, &fault, context) {
            // That a node cannot start again follows from what made it fail, such as the end of its desktop.
            let root_cause = self.membership.slots[node].own_reason.take().unwrap_or(fault);
            return Err(Failure::of_node(&context.show.site, node, root_cause));
        }
        if !was_active {
            return self.on_trouble(&[node], failure, fault.is_grave(), context);
        }

        self.frames.progressed_at = context.uptime;
        if context.show.split.is_sort_last() {
            self.frames.tempo.expect_loading(self.updates.next_frame);
        }
        let displays = &context.show.site.displays;
        let dark: Vec<&str> = context.show.displays_of(node).map(|display| displays[display].name.as_str()).collect();
        let warning = match dark[..] {
            [] => format!("{failure}. The other nodes take over its work"),
            _ => format!("{failure}. The show goes on without its displays: {}", dark.join(", ")),
        };
        context.act(Action::Warn(Some(node), warning));
        Ok(())
    }

    /// Whether a show on one machine ends with this loss. `render` does when its last display is gone, and `view` when
    /// there is little hope that one will come back.
    fn is_last_hope(&self, node: NodeId, fault: &Fault, context: &Context<'_>) -> bool {
        if !context.is_on_one_machine() || !context.show.owns_displays(node) || self.membership.has_display(context) {
            return false;
        }
        let has_never_worked = fault.is_grave() && !self.frames.has_recorded_any;
        let keeps_failing =
            matches!(fault, Fault::CannotStart(_)) || self.membership.slots[node].failures >= MAX_FAILURES;
        let is_another_joining = self.membership.members().any(|(other, _)| context.show.owns_displays(other));
        !context.show.has_windows || has_never_worked || (keeps_failing && !is_another_joining)
    }

    /// Something keeps these nodes out of the barrier.
    fn on_trouble(
        &mut self,
        nodes: &[NodeId],
        failure: Failure,
        is_grave: bool,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
        if matches!(&self.phase, Phase::Starting(startup, _) if startup.is_ended_by(nodes, is_grave, &self.membership, context))
        {
            return Err(failure);
        }
        self.membership.warn_once(nodes, &failure, context);
        Ok(())
    }

    fn start_nodes(&mut self, previous: Option<Arc<Show>>, context: &mut Context<'_>) {
        self.membership = Membership::new(context.show.site.nodes.len());
        self.hosts.forget_all();
        self.phase =
            Phase::Starting(Startup::new(self.membership.nodes().collect(), previous.is_some(), context), previous);
        context.act(Action::StartNodes);
        context.act(Action::MembersChanged);
    }

    fn try_finish_start(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        let Phase::Starting(startup, previous) = &self.phase else { return Ok(()) };
        if !startup.try_finish(&mut self.membership, context)? {
            return Ok(());
        }
        if previous.is_some() {
            context.act(Action::Reloaded(Ok(())));
        }
        self.phase = Phase::Running;
        self.planning.restart(self.planning.balance(), &self.membership, context);
        self.frames.start(self.updates.next_frame, context);
        // The nodes that have just joined may have made their worlds by steps of their own.
        self.updates.needs_digest = self.updates.next_frame > 0;
        Ok(())
    }

    /// Changes the site between two frames. If the nodes are the same, only those whose GPU or windows change are
    /// restarted.
    fn reload(&mut self, context: &mut Context<'_>) {
        let Phase::Draining(Reload { show, keeps_nodes }) = std::mem::replace(&mut self.phase, Phase::Running) else {
            return;
        };
        let previous = self.show.clone();
        self.set_show(show, context);
        if !keeps_nodes {
            return self.start_nodes(Some(previous), context);
        }
        let mut awaited = Vec::new();
        for node in self.membership.nodes() {
            let state = self.membership.state(node);
            // A rehearsal is of the old site.
            if !previous.keeps_process(&context.show, node) || state == Some(State::Rehearsing) {
                self.membership.dismiss(node, context);
                if state == Some(State::Active) {
                    awaited.push(node);
                    self.membership.slots[node].trouble = None;
                }
            }
            self.membership.slots[node].is_stopped = false;
        }
        let reconfigure = ToNode::Reconfigure(Box::new(Show::clone(&context.show)));
        context.send(self.membership.incarnations_in(State::Loading..), reconfigure);
        self.membership.keep_nodes(context);
        self.phase = Phase::Starting(Startup::new(awaited, true, context), Some(previous));
    }

    fn set_show(&mut self, show: Arc<Show>, context: &mut Context<'_>) {
        self.show = show.clone();
        context.show = show;
    }

    fn end(&mut self, context: &mut Context<'_>) {
        self.phase = Phase::Ended;
        context.act(Action::End(self.frames.missing_pictures.take().map_or(Ok(()), Err)));
    }
}
