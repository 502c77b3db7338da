//! One frame, as the coordinator knows it from its state to its record.

use std::sync::Arc;

use cyclorama_cluster::Incarnation;
use cyclorama_plan::{Loads, NodeId, Plan, Split, Wall};
use cyclorama_site::Site;

use super::display_clock::{Course, DisplayClock};
use super::events::{FrameRecord, NodeRecord};
use super::faults::node_name;
use super::membership::Membership;
use crate::clock::{Time, ms};
use crate::delivery::{LoadReport, LoadReports, NodeLoad};
use crate::protocol::{Estimator, FrameState, Presentation, Show};
use crate::report::Report;

/// One node's part in one frame.
pub(super) struct Participant {
    pub incarnation: Incarnation,
    pub owes_check: bool,
    pub report: Option<Report>,
    pub presentation: Option<Presentation>,
}

pub(super) enum FrameStatus {
    /// The estimates so far, by view, and those that are still owed.
    Estimating(Vec<Loads>, Vec<Estimator>),
    Drawing,
    /// When it was released, and how long after the frame before.
    Released {
        at: Time,
        frame_ms: f64,
    },
}

pub(super) struct FrameInFlight {
    pub state: FrameState,
    pub status: FrameStatus,
    /// Each node's part, if the node was active when the frame began.
    pub participants: Vec<Option<Participant>>,
    pub wall: Wall,
    /// The plan is empty while the frame is estimated.
    pub plan: Arc<Plan>,
    /// Whether the planner has yet to learn from it.
    pub is_unobserved: bool,
    /// Whether it shows what the frame before did.
    pub is_still: bool,
    /// When the application was asked for it.
    pub begun_at: Time,
    pub planned_at: Time,
    /// When the display clock lets it be released, from when it is ready.
    pub held_until: Option<Time>,
}

impl FrameInFlight {
    /// The participants that are still members.
    pub fn living_participants<'a>(
        &'a self,
        membership: &'a Membership,
    ) -> impl Iterator<Item = (NodeId, &'a Participant)> {
        let participants = membership
            .nodes()
            .zip(&self.participants)
            .filter_map(|(node, participant)| Some((node, participant.as_ref()?)));
        participants.filter(|(node, participant)| membership.active(*node) == Some(participant.incarnation))
    }

    pub fn incarnations(&self, membership: &Membership) -> Vec<Incarnation> {
        self.living_participants(membership).map(|(_, participant)| participant.incarnation).collect()
    }

    /// The first member that the frame's next step waits for.
    pub fn awaited(&self, membership: &Membership) -> Option<NodeId> {
        let owes = |(node, participant): &(NodeId, &Participant)| match &self.status {
            FrameStatus::Estimating(_, owed) => owed.iter().any(|estimator| estimator.node == *node),
            FrameStatus::Drawing => participant.report.is_none() || participant.owes_check,
            FrameStatus::Released { .. } => participant.presentation.is_none(),
        };
        self.living_participants(membership).find(owes).map(|(node, _)| node)
    }

    pub fn load_reports(&self, membership: &Membership, show: &Show) -> LoadReports {
        let uses_every_node = show.split == Split::Time || show.split.is_sort_last();
        let of_node = |(node, participant): (NodeId, &Participant)| {
            let report = participant.report.as_ref()?;
            let correction_ms = membership.member(node)?.skew.correction_ms(show.site.nodes[node].host.is_none());
            Some(NodeLoad {
                node,
                name: node_name(&show.site, node),
                is_needed: uses_every_node || show.owns_displays(node),
                made_at_seconds: (report.loading_ms + correction_ms) / 1e3,
                report: LoadReport::clone(&report.loading),
            })
        };
        let by_node = self.living_participants(membership).filter_map(of_node).collect();
        LoadReports { frame: Some(self.state.frame), by_node, has_transfer: false }
    }

    pub fn is_released(&self) -> bool {
        matches!(self.status, FrameStatus::Released { .. })
    }

    /// Makes the record of a frame that is over, and shows it to the display clock.
    pub fn into_record(self, membership: &Membership, site: &Site, clock: &mut DisplayClock) -> Option<FrameRecord> {
        let FrameStatus::Released { at, frame_ms } = self.status else { return None };

        // Put every node's times on the coordinator's clock.
        let mut presentations = Vec::new();
        let node_record = |(node, participant): (NodeId, Option<Participant>)| {
            let Participant { incarnation, report, presentation, .. } = participant?;
            let member = membership.member(node).filter(|member| member.incarnation == incarnation)?;
            let correction_ms = member.skew.correction_ms(site.nodes[node].host.is_none());
            let mut report = report?;
            report.shift(correction_ms);
            presentations.push(presentation?.shifted(correction_ms));
            Some(NodeRecord { pid: member.pid, report })
        };
        let nodes: Vec<Option<NodeRecord>> = membership.nodes().zip(self.participants).map(node_record).collect();
        let most_of_nodes =
            |of: fn(&Report) -> f64| nodes.iter().flatten().map(|node| of(&node.report)).fold(0.0, f64::max);
        let latest = |of: fn(&Presentation) -> f64| presentations.iter().map(of).fold(0.0, f64::max);

        // Its nodes could begin on it once it was planned and the frame before was released.
        let drawn_ms = most_of_nodes(|report| report.drawn_ms);
        let drawing_ms = drawn_ms - ms(self.planned_at).max(ms(at) - frame_ms);
        let unshared_ms = most_of_nodes(|report| report.busy_ms() + report.overlap_ms);
        let screen = clock.observe(&Course {
            frame: self.state.frame,
            begun_ms: ms(self.begun_at),
            drawn_ms,
            needed_ms: ms(self.planned_at.saturating_sub(self.begun_at)) + drawing_ms.max(unshared_ms),
            released_ms: ms(at),
            presenting_ms: latest(|presentation| presentation.presented_ms) - ms(at),
            shown: presentations.iter().flat_map(|presentation| presentation.shown.iter().copied()).collect(),
        });

        let ready_ms = most_of_nodes(|report| report.ready_ms);
        let barrier_ms = (latest(|presentation| presentation.release_received_ms) - ready_ms).max(0.0);
        let FrameState { frame, quality, effects, planned_guard_px, .. } = self.state;
        Some(FrameRecord {
            frame,
            quality,
            effects,
            planned_guard_px,
            plan: self.plan,
            nodes,
            released_ms: ms(at),
            frame_ms,
            barrier_ms,
            screen,
        })
    }
}
