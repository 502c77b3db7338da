//! Bringing newcomers from their first snapshot into the barrier, while the others go on.

use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::node_name;
use super::membership::{JoinState, Membership};
use super::planning::Planning;
use crate::protocol::{FrameState, SharedBytes, ToNode};

/// Steps wait in a newcomer's memory until it has loaded the scene.
const MAX_BACKLOG_BYTES: usize = 128 << 20;

/// Keeps the newcomers' worlds in step.
pub(super) fn send_step(state: &SharedBytes, membership: &mut Membership, context: &mut Context<'_>) {
    for node in membership.nodes() {
        let Some(member) = membership.member_mut(node).filter(|member| is_newcomer(member.state)) else { continue };
        let was_within_limit = member.backlog_bytes <= MAX_BACKLOG_BYTES;
        member.backlog_bytes += state.len();
        if was_within_limit && member.backlog_bytes > MAX_BACKLOG_BYTES {
            let name = node_name(&context.show.site, node);
            let limit_mib = MAX_BACKLOG_BYTES >> 20;
            context.act(Action::Warn(
                Some(node),
                format!("{name} has fallen {limit_mib} MiB behind while it joins; the show waits for it"),
            ));
        }
    }
    context.send(membership.incarnations_in(JoinState::Loading..JoinState::Active), ToNode::Step(state.clone()));
}

/// Whether no frame may begin until a newcomer has joined or been given up.
pub(super) fn has_straggler(membership: &Membership) -> bool {
    membership.members().any(|(_, member)| is_newcomer(member.state) && member.backlog_bytes > MAX_BACKLOG_BYTES)
}

/// Call it between frames. It sends the nodes that have loaded a frame to warm up on, and admits those that have done
/// that. Returns whether any node was admitted.
pub(super) fn admit_newcomers(
    last_state: Option<&FrameState>,
    membership: &mut Membership,
    planning: &Planning,
    context: &mut Context<'_>,
) -> bool {
    let mut has_admitted = false;
    for node in membership.nodes() {
        match (membership.state(node), last_state) {
            (Some(JoinState::Loaded), Some(state)) => send_warm_up(node, state, membership, planning, context),
            (Some(JoinState::Loaded | JoinState::WarmedUp), _) => {
                membership.enter(node, JoinState::Active, context);
                context.act(Action::Inform(
                    Some(node),
                    format!("{} has joined the show", node_name(&context.show.site, node)),
                ));
                has_admitted = true;
            }
            _ => {}
        }
    }
    has_admitted
}

fn send_warm_up(
    node: NodeId,
    last_state: &FrameState,
    membership: &mut Membership,
    planning: &Planning,
    context: &mut Context<'_>,
) {
    // The newcomer's world has taken that frame's step already.
    let state = FrameState {
        steps: false,
        digest: None,
        has_thumbnails: false,
        has_screenshot: false,
        estimators: Vec::new(),
        ..last_state.clone()
    };
    let assignment = planning.warm_up(node, membership, &state);
    let incarnation = assignment.members[node];
    context.send(incarnation, ToNode::State(state));
    context.send(incarnation, ToNode::Plan(last_state.frame, Some(assignment)));
    membership.enter(node, JoinState::WarmingUp, context);
}

fn is_newcomer(state: JoinState) -> bool {
    (JoinState::Loading..JoinState::Active).contains(&state)
}
