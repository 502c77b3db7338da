//! The frames in flight, each from its state through its plan and the barrier to its record.
//!
//! A frame names the incarnations that take part in it, and nothing that a dismissed one says is heard. So no late
//! message can reach a frame that it does not belong to, and a frame never waits for a node that is gone.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::Incarnation;
use cyclorama_plan::{Loads, NodeId, Plan, Quality, Split, ViewId};
use cyclorama_site::Latency;

use super::display_clock::DisplayClock;
use super::effects::EffectChoice;
use super::events::{Action, Context};
use super::faults::Failure;
use super::frame_in_flight::{FrameInFlight, FrameStatus, Participant};
use super::frame_times::FrameTimes;
use super::membership::Membership;
use super::planning::{Observation, Planning};
use crate::clock::{Time, from_ms, ms};
use crate::delivery::LoadReports;
use crate::protocol::{Assignment, FrameState, Presentation, ToNode};
use crate::report::Report;

#[derive(Default)]
pub(super) struct Frames {
    /// The oldest first.
    in_flight: VecDeque<FrameInFlight>,
    pub times: FrameTimes,
    /// When a frame last came any closer to its end.
    pub progressed_at: Duration,
    /// The state of the last frame that was begun on this site, which newcomers warm up on.
    pub last_state: Option<FrameState>,
    /// The first display to lack pictures that were asked for.
    pub missing_pictures: Option<Failure>,
    /// When a frame that is ready is to be released.
    pub release_due: Option<Time>,
    pub has_recorded_any: bool,
    /// What nodes had yet to load in the latest frame that was released.
    pub load_reports: LoadReports,
    /// What the nodes were last sent.
    last_assignment: Option<(Arc<Plan>, Vec<Option<Incarnation>>)>,
    last_release: Option<Time>,
    clock: DisplayClock,
    effects: EffectChoice,
    /// When the application was asked for the next frame.
    next_begun_at: Time,
}

impl Frames {
    /// Call it before the first frame on a site.
    pub fn start(&mut self, next_frame: u64, context: &Context<'_>) {
        self.last_state = None;
        self.last_assignment = None;
        self.clock.reset();
        self.last_release.get_or_insert(context.now);
        self.progressed_at = context.uptime;
        self.times.expect_loading(next_frame);
    }

    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub fn oldest(&self) -> Option<u64> {
        self.in_flight.front().map(|frame| frame.state.frame)
    }

    /// Whether the application may make the next frame. While nodes check their worlds, the coordinator's must stay as
    /// it is, in case one needs a snapshot.
    pub fn has_room(&self, membership: &Membership, context: &Context<'_>) -> bool {
        let is_unsettled = |frame: &FrameInFlight| {
            matches!(frame.status, FrameStatus::Estimating(..))
                || frame.living_participants(membership).any(|(_, participant)| participant.owes_check)
        };
        let unreleased = self.in_flight.iter().filter(|frame| !frame.is_released()).count();
        let released = self.in_flight.len() - unreleased;
        unreleased < max_in_flight(context)
            && released <= max_in_flight(context)
            && !self.in_flight.back().is_some_and(is_unsettled)
    }

    /// When to ask the application for a frame, if that is better done later than at once. Frames that are drawn in
    /// turn must all be under way together.
    pub fn begin_by(&self, frame: u64, context: &Context<'_>) -> Option<Time> {
        self.clock.begin_by(frame).filter(|_| context.show.split != Split::Time).map(from_ms)
    }

    /// Notes that the application is asked for a frame now, and returns the time to animate it for.
    pub fn aim(&mut self, frame: u64, now: Time) -> Time {
        self.next_begun_at = now;
        from_ms(self.clock.aim(frame, ms(now)))
    }

    /// Sends every member the frame's state.
    pub fn begin(
        &mut self,
        mut state: FrameState,
        membership: &Membership,
        planning: &mut Planning,
        context: &mut Context<'_>,
    ) {
        self.learn(planning, context);
        state.quality = if state.has_screenshot { Quality::FULL } else { planning.quality() };
        self.effects.choose(&mut state, membership, context);
        let wall = planning.wall_of(&state, membership);
        state.estimators = planning.estimators(&wall);

        // A step that is unlike the last may add something large to the world.
        let last_len = self.last_state.as_ref().filter(|last| last.steps).map_or(0, |last| last.state.len());
        if state.steps && state.state.len() > last_len + last_len / 4 {
            self.times.expect_loading(state.frame);
        }
        let participant = |incarnation| Participant {
            incarnation,
            owes_check: state.digest.is_some(),
            report: None,
            presentation: None,
        };
        let frame = FrameInFlight {
            status: FrameStatus::Estimating(vec![Loads::default(); wall.views.len()], state.estimators.clone()),
            participants: membership.nodes().map(|node| membership.active(node).map(participant)).collect(),
            wall,
            plan: Arc::default(),
            is_unobserved: true,
            is_still: self.last_state.as_ref().is_some_and(|last| state.shows_same_as(last)),
            state: state.clone(),
            begun_at: self.next_begun_at,
            planned_at: context.now,
            held_until: None,
        };
        context.send(frame.incarnations(membership), ToNode::State(state.clone()));
        self.in_flight.push_back(frame);
        self.last_state = Some(state);
        self.progressed_at = context.uptime;
    }

    pub fn on_estimate(&mut self, number: u64, view: ViewId, estimate: &[u8]) {
        if let Some(FrameInFlight { status: FrameStatus::Estimating(loads, owed), .. }) = self.find(number) {
            owed.retain(|estimator| estimator.view != view);
            loads[view] = Loads::from_bytes(estimate);
        }
    }

    pub fn on_checked(&mut self, number: u64, node: NodeId) {
        if let Some(participant) = self.participant(number, node) {
            participant.owes_check = false;
        }
    }

    pub fn on_ready(&mut self, number: u64, node: NodeId, report: Report) {
        if let Some(participant) = self.participant(number, node) {
            participant.report = Some(report);
        }
    }

    /// Returns when the frame was released.
    pub fn on_presented(&mut self, number: u64, node: NodeId, presentation: Presentation) -> Option<Time> {
        let FrameStatus::Released { at, .. } = self.find(number)?.status else { return None };
        self.participant(number, node)?.presentation = Some(presentation);
        Some(at)
    }

    /// A planner learns only from its own plans, so call this when it is replaced.
    pub fn skip_observations(&mut self) {
        for frame in self.in_flight.iter_mut().filter(|frame| !matches!(frame.status, FrameStatus::Estimating(..))) {
            frame.is_unobserved = false;
        }
    }

    /// Takes every step that waits for nothing. The barrier comes first, since all nodes wait for it.
    pub fn advance(&mut self, membership: &Membership, planning: &mut Planning, context: &mut Context<'_>) {
        while self.release(membership, context) {}
        if self.plan(membership, planning, context) {
            // A frame whose nodes are all gone waits for nobody.
            while self.release(membership, context) {}
        }
        while self.in_flight.front().is_some_and(|frame| frame.is_released() && frame.awaited(membership).is_none()) {
            self.learn(planning, context);
            self.record(membership, context);
        }
    }

    /// The member that the oldest wait is for, and its frame.
    pub fn slowest(&self, membership: &Membership) -> Option<(NodeId, u64)> {
        self.in_flight.iter().find_map(|frame| {
            // An owner may only be waiting for its helper.
            let is_late = |node| {
                frame
                    .living_participants(membership)
                    .any(|(other, participant)| other == node && participant.report.is_none())
            };
            let helper =
                frame.plan.tasks.iter().find(|task| task.travels() && is_late(task.node)).map(|task| task.node);
            Some((helper.or(frame.awaited(membership))?, frame.state.frame))
        })
    }

    /// Plans the newest frame if it has its estimates, and returns whether it had.
    fn plan(&mut self, membership: &Membership, planning: &mut Planning, context: &mut Context<'_>) -> bool {
        let is_due = |frame: &FrameInFlight| {
            matches!(frame.status, FrameStatus::Estimating(..)) && frame.awaited(membership).is_none()
        };
        if !self.in_flight.back().is_some_and(is_due) {
            return false;
        }
        self.learn(planning, context);
        let Some(frame) = self.in_flight.back_mut() else { return false };
        let FrameStatus::Estimating(loads, _) = std::mem::replace(&mut frame.status, FrameStatus::Drawing) else {
            return false;
        };

        // Nobody is admitted while a frame is estimated, but members may have been lost.
        frame.planned_at = context.now;
        frame.wall = planning.wall_of(&frame.state, membership);
        frame.plan = Arc::new(planning.plan(&frame.wall, (!frame.state.estimators.is_empty()).then_some(&loads)));

        let members: Vec<_> = membership.nodes().map(|node| membership.active(node)).collect();
        let is_unchanged = self.last_assignment.as_ref().is_some_and(|(last_plan, last_members)| {
            *last_members == members && last_plan.is_same_for_nodes(&frame.plan)
        });
        let draws_in_software = |node: NodeId| membership.slots[node].gpu.as_ref().is_some_and(|gpu| gpu.is_software);
        let assignment = (!is_unchanged).then(|| Assignment {
            plan: Plan::clone(&frame.plan),
            members: members.clone(),
            has_software_node: membership.nodes().any(|node| members[node].is_some() && draws_in_software(node)),
            only_loads: false,
        });
        context.send(frame.incarnations(membership), ToNode::Plan(frame.state.frame, assignment));
        context.act(Action::Planned);
        self.last_assignment = Some((frame.plan.clone(), members));
        true
    }

    /// Releases the oldest frame in the barrier if every member is ready and its time has come. Returns whether it did.
    fn release(&mut self, membership: &Membership, context: &mut Context<'_>) -> bool {
        self.release_due = None;
        let Some(frame) = self.in_flight.iter_mut().find(|frame| !frame.is_released()) else { return false };
        if !matches!(frame.status, FrameStatus::Drawing) || frame.awaited(membership).is_some() {
            return false;
        }
        let last_release = self.last_release.unwrap_or(context.now);
        let mut due = context.now;
        if context.show.split == Split::Time && max_in_flight(context) > 1 {
            due = last_release + self.times.spacing(frame.state.frame, frame.wall.living().count());
        }
        if due <= context.now {
            // The clock is asked only once, or a coordinator that wakes late could hold the frame again and again.
            due = *frame.held_until.get_or_insert_with(|| context.now + from_ms(self.clock.wait_ms(ms(context.now))));
        }
        if context.now < due {
            self.release_due = Some(due);
            return false;
        }
        context.send(frame.incarnations(membership), ToNode::Release(frame.state.frame));
        let frame_ms = ms(context.now.saturating_sub(last_release));
        frame.status = FrameStatus::Released { at: context.now, frame_ms };
        let busy_ms = |participant: &Option<Participant>| {
            participant.as_ref().and_then(|participant| participant.report.as_ref()).map_or(0.0, Report::busy_ms)
        };
        self.times.observe(frame_ms, frame.participants.iter().map(busy_ms).collect());
        self.load_reports = frame.load_reports(membership, &context.show);
        self.last_release = Some(context.now);
        self.progressed_at = context.uptime;
        true
    }

    /// Has the planner learn from the released frames. That is put off until it is needed, to keep it out of the
    /// barrier.
    fn learn(&mut self, planning: &mut Planning, context: &mut Context<'_>) {
        for frame in self.in_flight.iter_mut().filter(|frame| frame.is_unobserved) {
            let FrameStatus::Released { frame_ms, .. } = frame.status else { return };
            frame.is_unobserved = false;
            planning.learn(&Observation {
                wall: &frame.wall,
                plan: &frame.plan,
                quality: frame.state.quality,
                reports: frame.participants.iter().map(|participant| participant.as_ref()?.report.as_ref()).collect(),
                frame_ms,
                is_still: frame.is_still,
                overlaps_next: max_in_flight(context) > 1,
                refresh_ms: self.clock.period_ms(),
            });
            context.act(Action::Planned);
        }
    }

    fn record(&mut self, membership: &Membership, context: &mut Context<'_>) {
        let Some(frame) = self.in_flight.pop_front() else { return };
        let site = &context.show.site;
        let has_presented = |node: usize| {
            frame.participants[node].as_ref().is_some_and(|participant| participant.presentation.is_some())
        };
        if let Some(display) =
            site.displays.iter().find(|display| context.show.out.is_some() && !has_presented(display.node))
        {
            self.missing_pictures
                .get_or_insert(Failure::MissingPictures { display: display.name.clone(), frame: frame.state.frame });
        }
        if let Some(record) = frame.into_record(membership, site, &mut self.clock) {
            self.has_recorded_any = true;
            context.act(Action::Record(Box::new(record)));
        }
    }

    fn find(&mut self, number: u64) -> Option<&mut FrameInFlight> {
        self.in_flight.iter_mut().find(|frame| frame.state.frame == number)
    }

    fn participant(&mut self, number: u64, node: NodeId) -> Option<&mut Participant> {
        self.find(number)?.participants[node].as_mut()
    }
}

/// With two frames in flight, the next plan is there when a node is free.
fn max_in_flight(context: &Context<'_>) -> usize {
    match context.show.split {
        _ if context.show.site.latency == Latency::Lowest => 1,
        Split::Time => context.show.site.nodes.len() + 1,
        _ => 2,
    }
}
