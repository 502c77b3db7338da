//! The frames in flight, each from its state through its plan and the barrier to its record.
//!
//! A frame names the incarnations that take part in it, and nothing that a dismissed one says is heard. So no late
//! message can reach a frame that it does not belong to, and a frame never waits for a node that is gone.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::Incarnation;
use cyclorama_plan::{Loads, NodeId, Plan, Split, ViewId, Wall};
use cyclorama_site::Latency;

use super::events::{Action, Context, FrameRecord, NodeRecord};
use super::faults::Failure;
use super::frame_times::FrameTimes;
use super::membership::Membership;
use super::planning::{Observation, Planning};
use crate::clock::{Time, ms};
use crate::protocol::{Assignment, Estimator, FrameState, ToNode};
use crate::report::Report;

/// One node's part in one frame.
struct Participant {
    incarnation: Incarnation,
    owes_check: bool,
    report: Option<Report>,
    release_received_ms: Option<f64>,
}

enum FrameStatus {
    /// The estimates so far, by view, and those that are still owed.
    Estimating(Vec<Loads>, Vec<Estimator>),
    Drawing,
    /// When it was released, and how long after the frame before.
    Released {
        at: Time,
        frame_ms: f64,
    },
}

struct FrameInFlight {
    state: FrameState,
    status: FrameStatus,
    /// Each node's part, if the node was active when the frame began.
    participants: Vec<Option<Participant>>,
    wall: Wall,
    /// The plan is empty while the frame is estimated.
    plan: Arc<Plan>,
    /// Whether the planner has yet to learn from it.
    is_unobserved: bool,
    /// Whether it shows what the frame before did.
    is_still: bool,
}

impl FrameInFlight {
    /// The participants that are still members.
    fn living_participants<'a>(
        &'a self,
        membership: &'a Membership,
    ) -> impl Iterator<Item = (NodeId, &'a Participant)> {
        let participants = membership
            .nodes()
            .zip(&self.participants)
            .filter_map(|(node, participant)| Some((node, participant.as_ref()?)));
        participants.filter(|(node, participant)| membership.active(*node) == Some(participant.incarnation))
    }

    fn incarnations(&self, membership: &Membership) -> Vec<Incarnation> {
        self.living_participants(membership).map(|(_, participant)| participant.incarnation).collect()
    }

    /// The first member that the frame's next step waits for.
    fn awaited(&self, membership: &Membership) -> Option<NodeId> {
        let owes = |(node, participant): &(NodeId, &Participant)| match &self.status {
            FrameStatus::Estimating(_, owed) => owed.iter().any(|estimator| estimator.node == *node),
            FrameStatus::Drawing => participant.report.is_none() || participant.owes_check,
            FrameStatus::Released { .. } => participant.release_received_ms.is_none(),
        };
        self.living_participants(membership).find(owes).map(|(node, _)| node)
    }

    fn is_released(&self) -> bool {
        matches!(self.status, FrameStatus::Released { .. })
    }
}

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
    /// What the nodes were last sent.
    last_assignment: Option<(Arc<Plan>, Vec<Option<Incarnation>>)>,
    last_release: Option<Time>,
}

impl Frames {
    /// Call it before the first frame on a site.
    pub fn start(&mut self, next_frame: u64, context: &Context<'_>) {
        self.last_state = None;
        self.last_assignment = None;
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

    /// Sends every member the frame's state.
    pub fn begin(
        &mut self,
        mut state: FrameState,
        membership: &Membership,
        planning: &mut Planning,
        context: &mut Context<'_>,
    ) {
        self.learn(planning, context);
        state.quality = planning.quality();
        let wall = planning.wall(membership, state.quality);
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
            release_received_ms: None,
        };
        let frame = FrameInFlight {
            status: FrameStatus::Estimating(vec![Loads::default(); wall.views.len()], state.estimators.clone()),
            participants: membership.nodes().map(|node| membership.active(node).map(participant)).collect(),
            wall,
            plan: Arc::default(),
            is_unobserved: true,
            is_still: self.last_state.as_ref().is_some_and(|last| state.shows_same_as(last)),
            state: state.clone(),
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
    pub fn on_presented(&mut self, number: u64, node: NodeId, release_received_ms: f64) -> Option<Time> {
        let FrameStatus::Released { at, .. } = self.find(number)?.status else { return None };
        self.participant(number, node)?.release_received_ms = Some(release_received_ms);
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
        frame.wall = planning.wall(membership, frame.state.quality);
        frame.plan = Arc::new(planning.plan(&frame.wall, (!frame.state.estimators.is_empty()).then_some(&loads)));

        let members: Vec<_> = membership.nodes().map(|node| membership.active(node)).collect();
        let is_unchanged = self.last_assignment.as_ref().is_some_and(|(last_plan, last_members)| {
            *last_members == members && last_plan.is_same_for_nodes(&frame.plan)
        });
        let assignment = (!is_unchanged).then(|| Assignment {
            plan: Plan::clone(&frame.plan),
            members: members.clone(),
            only_loads: false,
        });
        context.send(frame.incarnations(membership), ToNode::Plan(frame.state.frame, assignment));
        context.act(Action::Planned);
        self.last_assignment = Some((frame.plan.clone(), members));
        true
    }

    /// Releases the oldest frame in the barrier if every member is ready, and returns whether it did.
    fn release(&mut self, membership: &Membership, context: &mut Context<'_>) -> bool {
        self.release_due = None;
        let Some(frame) = self.in_flight.iter_mut().find(|frame| !frame.is_released()) else { return false };
        if !matches!(frame.status, FrameStatus::Drawing) || frame.awaited(membership).is_some() {
            return false;
        }
        let last_release = self.last_release.unwrap_or(context.now);
        if context.show.split == Split::Time && max_in_flight(context) > 1 {
            let due = last_release + self.times.spacing(frame.state.frame, frame.wall.living().count());
            if context.now < due {
                self.release_due = Some(due);
                return false;
            }
        }
        context.send(frame.incarnations(membership), ToNode::Release(frame.state.frame));
        let frame_ms = ms(context.now.saturating_sub(last_release));
        frame.status = FrameStatus::Released { at: context.now, frame_ms };
        let busy_ms = |participant: &Option<Participant>| {
            participant.as_ref().and_then(|participant| participant.report.as_ref()).map_or(0.0, Report::busy_ms)
        };
        self.times.observe(frame_ms, frame.participants.iter().map(busy_ms).collect());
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
                refresh_ms: None,
            });
            context.act(Action::Planned);
        }
    }

    fn record(&mut self, membership: &Membership, context: &mut Context<'_>) {
        let Some(FrameInFlight { state, status: FrameStatus::Released { at, frame_ms }, participants, plan, .. }) =
            self.in_flight.pop_front()
        else {
            return;
        };
        let site = &context.show.site;
        let has_presented = |node: usize| {
            participants[node].as_ref().is_some_and(|participant| participant.release_received_ms.is_some())
        };
        if let Some(display) =
            site.displays.iter().find(|display| context.show.out.is_some() && !has_presented(display.node))
        {
            self.missing_pictures
                .get_or_insert(Failure::MissingPictures { display: display.name.clone(), frame: state.frame });
        }

        // Put every node's times on the coordinator's clock.
        let mut last_ready_ms: f64 = 0.0;
        let mut last_received_ms: f64 = 0.0;
        let node_record = |(node, participant): (NodeId, Option<Participant>)| {
            let Participant { incarnation, report, release_received_ms, .. } = participant?;
            let member = membership.member(node).filter(|member| member.incarnation == incarnation)?;
            let correction_ms = if site.nodes[node].host.is_some() { member.skew.correction_ms() } else { 0.0 };
            let mut report = report?;
            report.shift(correction_ms);
            last_ready_ms = last_ready_ms.max(report.ready_ms);
            last_received_ms = last_received_ms.max(release_received_ms? + correction_ms);
            Some(NodeRecord { pid: member.pid, report })
        };
        let nodes = membership.nodes().zip(participants).map(node_record).collect();

        self.has_recorded_any = true;
        context.act(Action::Record(Box::new(FrameRecord {
            frame: state.frame,
            quality: state.quality,
            plan,
            nodes,
            released_ms: ms(at),
            frame_ms,
            barrier_ms: (last_received_ms - last_ready_ms).max(0.0),
        })));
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
