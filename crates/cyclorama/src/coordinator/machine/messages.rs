//! What the coordinator does with the messages of nodes and the events of hosts.

use cyclorama_cluster::{GroupEvent, HostEvent, Incarnation};
use cyclorama_plan::NodeId;

use super::events::{Action, Context};
use super::faults::{Failure, Fault, node_name};
use super::membership::JoinState;
use super::{Coordinator, RunState};
use crate::clock::ms;
use crate::protocol::{FromNode, Hardware, Show, Snapshot, ToNode};

impl Coordinator {
    pub(super) fn on_group_event(
        &mut self,
        event: GroupEvent<FromNode>,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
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

    pub(super) fn on_host_event(
        &mut self,
        name: &str,
        event: HostEvent,
        context: &mut Context<'_>,
    ) -> Result<(), Failure> {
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

    pub(super) fn on_message(
        &mut self,
        node: NodeId,
        incarnation: Incarnation,
        message: FromNode,
        context: &mut Context<'_>,
    ) {
        let Some(member) = self.membership.member_mut(node) else { return };
        match (message, member.state) {
            (FromNode::Auxiliary(message), _) => context.act(Action::Auxiliary(message)),
            (FromNode::Warning(cause), _) => {
                context.act(Action::Warn(Some(node), format!("{}: {cause}", node_name(&context.show.site, node))));
            }
            (FromNode::Failed(cause), JoinState::Active) => self.membership.lose(node, Fault::Failed(cause), context),
            (FromNode::Failed(cause), _) => self.membership.lose(node, Fault::CannotStart(cause), context),
            (FromNode::Busy { frame, activity, elapsed }, JoinState::Active) => {
                member.busy_reported_at = Some(context.uptime);
                self.on_busy(node, frame, activity, elapsed, context)
            }
            // A node that asks for chunks makes progress, however many it needs.
            (FromNode::WantsChunk(id), state) => {
                context.act(Action::SendChunk(incarnation, id));
                if state == JoinState::Active {
                    self.frames.progressed_at = context.uptime;
                } else {
                    member.since = context.uptime;
                    self.note_progress_of_start(context);
                }
            }

            // Joining.
            (FromNode::NeedsRestart, JoinState::Loading) => self.membership.dismiss(node, context),
            (FromNode::Loaded(gpu), JoinState::Loading) => self.on_loaded(node, gpu, context),
            (FromNode::Ready(frame, _), JoinState::WarmingUp) => context.send([incarnation], ToNode::Release(frame)),
            (FromNode::Presented(..), JoinState::WarmingUp) => {
                self.membership.enter(node, JoinState::WarmedUp, context)
            }

            // The frames.
            (FromNode::Estimate { frame, view, loads }, JoinState::Active) => {
                self.frames.on_estimate(frame, view, &loads);
                self.frames.progressed_at = context.uptime;
            }
            (FromNode::Checked { frame, is_in_step }, JoinState::Active) => {
                self.frames.on_checked(frame, node);
                self.frames.progressed_at = context.uptime;
                if !is_in_step {
                    self.resync(node, incarnation, frame, context);
                }
            }
            (FromNode::Ready(frame, report), JoinState::Active) => {
                member.skew.saw_up(report.ready_ms, ms(context.now));
                self.frames.on_ready(frame, node, report);
                self.frames.progressed_at = context.uptime;
            }
            (FromNode::Presented(frame, presentation), JoinState::Active) => {
                let release_received_ms = presentation.release_received_ms;
                if let Some(released) = self.frames.on_presented(frame, node, presentation) {
                    member.skew.saw_down(ms(released), release_received_ms);
                }
                self.frames.progressed_at = context.uptime;
            }
            _ => {}
        }
    }

    pub(super) fn on_loaded(&mut self, node: NodeId, gpu: Hardware, context: &mut Context<'_>) {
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
        self.planning.introduce(node, &self.membership);
        self.planning.check_gpus(&self.membership, context);
        self.membership.enter(node, JoinState::Loaded, context);
    }

    pub(super) fn resync(&mut self, node: NodeId, incarnation: Incarnation, frame: u64, context: &mut Context<'_>) {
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
        self.frames.times.expect_loading(frame);
        self.updates.request_snapshot(incarnation, true, context);
    }

    pub(super) fn send_snapshot(&mut self, incarnation: Incarnation, snapshot: Snapshot, context: &mut Context<'_>) {
        let Some(node) = self.membership.find(incarnation) else { return };
        if self.membership.state(node) == Some(JoinState::AwaitingSnapshot) {
            context.send([incarnation], ToNode::Join(Box::new(Show::clone(&context.show)), snapshot));
            self.membership.enter(node, JoinState::Loading, context);
            if self.membership.slots[node].trouble.is_none() {
                self.note_progress_of_start(context);
            }
        } else {
            context.send([incarnation], ToNode::Restore(snapshot));
        }
    }

    pub(super) fn note_progress_of_start(&mut self, context: &Context<'_>) {
        if let RunState::Starting(wait, _) = &mut self.run_state {
            wait.note_progress(context);
        }
    }
}
