//! Waiting for nodes while no frame is drawn: at the start, and at a reload.

use std::time::Duration;

use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::{Failure, Fault};
use super::membership::{JoinState, Membership};

/// The show begins without a node that has been in trouble for this long, if it can.
const LATE: Duration = Duration::from_secs(5);

pub(super) struct NodeWait {
    awaited: Vec<NodeId>,
    /// Whether this is a reload, which is undone if any awaited node cannot start.
    is_reload: bool,
    /// When something was last achieved towards the start.
    progressed_at: Duration,
}

impl NodeWait {
    pub fn new(awaited: Vec<NodeId>, is_reload: bool, context: &Context<'_>) -> Self {
        Self { awaited, is_reload, progressed_at: context.uptime }
    }

    pub fn note_progress(&mut self, context: &Context<'_>) {
        self.progressed_at = context.uptime;
    }

    /// Whether a trouble of these nodes ends the wait. One that is no node's is a host's refusal.
    pub fn is_ended_by(
        &self,
        nodes: &[NodeId],
        is_grave: bool,
        membership: &Membership,
        context: &Context<'_>,
    ) -> bool {
        let matters = nodes.is_empty() || nodes.iter().any(|node| self.awaited.contains(node));
        let is_fatal = context.is_on_one_machine() || (is_grave && (self.is_reload || nodes.is_empty()));
        let may_still_start =
            |node: NodeId| membership.slots[node].trouble.as_ref().is_none_or(|trouble| !trouble.is_grave);
        (matters && is_fatal) || !self.has_enough_displays(may_still_start, context)
    }

    /// Admits the nodes that have loaded, once all have or the rest are late. Returns whether it did.
    pub fn try_finish(&self, membership: &mut Membership, context: &mut Context<'_>) -> Result<bool, Failure> {
        let is_loaded = |node: NodeId| membership.state(node) == Some(JoinState::Loaded);
        let (loaded, missing): (Vec<NodeId>, Vec<NodeId>) = self.awaited.iter().partition(|&&node| is_loaded(node));
        let trouble = |node: NodeId| membership.slots[node].trouble.as_ref();
        let is_late = |&node: &NodeId| trouble(node).is_some_and(|trouble| context.since(trouble.since) > LATE);
        let is_overdue = context.since(self.progressed_at) > context.start_timeout() + LATE;

        if self.has_enough_displays(is_loaded, context) && (is_overdue || missing.iter().all(is_late)) {
            if !missing.is_empty() {
                let names: Vec<&str> =
                    missing.iter().map(|&node| context.show.site.nodes[node].name.as_str()).collect();
                let warning = format!("the show begins without {}; a node joins as soon as it can", names.join(", "));
                context.act(Action::Warn(None, warning));
            }
            for node in loaded {
                membership.enter(node, JoinState::Active, context);
            }
            return Ok(true);
        }
        match missing.first() {
            Some(&node) if is_overdue => {
                let silent = "its host is silent; run \"cyclorama doctor\"";
                let cause = trouble(node).map_or(silent.into(), |trouble| trouble.failure.to_string());
                let fault = Fault::NotStarted { timeout: context.start_timeout(), cause };
                Err(Failure::of_node(&context.show.site, node, fault))
            }
            _ => Ok(false),
        }
    }

    /// Pictures that are written must be complete. Otherwise, any display is better than none.
    fn has_enough_displays(&self, takes_part: impl Fn(NodeId) -> bool, context: &Context<'_>) -> bool {
        let mut owners = context.show.site.displays.iter().map(|display| NodeId(display.node));
        let is_shown = |owner: NodeId| !self.awaited.contains(&owner) || takes_part(owner);
        if context.show.keeps_pictures() { owners.all(is_shown) } else { owners.any(is_shown) }
    }
}
