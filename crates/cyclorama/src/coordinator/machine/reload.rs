//! Starting the nodes, and changing the site while the show runs.

use std::sync::Arc;

use super::events::{Action, Context, Reload};
use super::faults::Failure;
use super::membership::{JoinState, Membership};
use super::node_wait::NodeWait;
use super::{Coordinator, RunState};
use crate::protocol::{Show, ToNode};

impl Coordinator {
    pub(super) fn start_nodes(&mut self, previous: Option<Arc<Show>>, context: &mut Context<'_>) {
        self.membership = Membership::new(context.show.site.nodes.len());
        self.hosts.forget_all();
        self.run_state =
            RunState::Starting(NodeWait::new(self.membership.nodes().collect(), previous.is_some(), context), previous);
        context.act(Action::StartNodes);
        context.act(Action::MembersChanged);
    }

    pub(super) fn try_finish_start(&mut self, context: &mut Context<'_>) -> Result<(), Failure> {
        let RunState::Starting(wait, previous) = &self.run_state else { return Ok(()) };
        if !wait.try_finish(&mut self.membership, context)? {
            return Ok(());
        }
        if previous.is_some() {
            context.act(Action::Reloaded(Ok(())));
        }
        self.run_state = RunState::Running;
        self.planning.restart(self.planning.balance(), &self.membership, context);
        self.frames.start(self.updates.next_frame, context);
        // The nodes that have just joined may have made their worlds by steps of their own.
        self.updates.needs_digest = self.updates.next_frame > 0;
        Ok(())
    }

    /// Changes the site between two frames. If the nodes are the same, only those whose GPU or windows change are
    /// restarted.
    pub(super) fn reload(&mut self, context: &mut Context<'_>) {
        let RunState::Draining(Reload { show, keeps_nodes }) =
            std::mem::replace(&mut self.run_state, RunState::Running)
        else {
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
            // A warm-up frame is of the old site.
            if !previous.keeps_process(&context.show, node) || state == Some(JoinState::WarmingUp) {
                self.membership.dismiss(node, context);
                if state == Some(JoinState::Active) {
                    awaited.push(node);
                    self.membership.slots[node].trouble = None;
                }
            }
            self.membership.slots[node].is_stopped = false;
        }
        let reconfigure = ToNode::Reconfigure(Box::new(Show::clone(&context.show)));
        context.send(self.membership.incarnations_in(JoinState::Loading..), reconfigure);
        self.membership.keep_nodes(context);
        self.run_state = RunState::Starting(NodeWait::new(awaited, true, context), Some(previous));
    }

    pub(super) fn set_show(&mut self, show: Arc<Show>, context: &mut Context<'_>) {
        self.show = show.clone();
        context.show = show;
    }
}
