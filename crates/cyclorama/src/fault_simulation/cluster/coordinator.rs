//! The simulated driver of the coordinator's machine.

use std::time::Duration;

use cyclorama_cluster::GroupEvent;
use cyclorama_plan::NodeId;

use super::{Channel, Cluster, LATENCY, Message, Party};
use crate::coordinator::machine::{Action, Event};
use crate::fault_simulation::renderer::Violation;
use crate::fault_simulation::scenario::Direction;
use crate::node::machine::Event as NodeEvent;
use crate::protocol::ToNode;

impl Cluster {
    pub(super) fn handle(&mut self, event: Event) -> Result<(), Violation> {
        let mut actions = Vec::new();
        self.coordinator.handle(event, self.now(), &mut actions);
        self.perform_all(actions)
    }

    pub(super) fn perform_all(&mut self, actions: Vec<Action>) -> Result<(), Violation> {
        for action in actions {
            self.oracle.on_action(&action, &self.coordinator, &self.scenario, self.network.now)?;
            self.perform(action);
        }
        Ok(())
    }

    pub(super) fn perform(&mut self, action: Action) {
        match action {
            Action::StartNodes => self.start_nodes(),
            Action::KeepNodes(wanted) => {
                self.wanted = wanted;
                for node in NodeId::all(self.wanted.len()) {
                    self.start_later(node);
                }
            }
            Action::Connect(incarnation, timeout) => match self.party(incarnation) {
                Some(node) => self.tell_coordinator(node, GroupEvent::Connected(incarnation, Ok(()))),
                None => {
                    let failure = GroupEvent::Connected(incarnation, Err("nobody answers".into()));
                    self.set_timer(Party::Coordinator, timeout, Message::Group(self.group_number, failure));
                }
            },
            Action::Introduce { newcomer, callers } => {
                for caller in callers {
                    self.tell_node(caller, Message::Dial(newcomer));
                }
            }
            Action::Dismiss(node, incarnation) => {
                self.send(
                    Party::Coordinator,
                    Party::Supervisor(self.scenario.host_of(node)),
                    LATENCY,
                    Message::Dismiss(incarnation),
                );
                for other in self.incarnations().filter(|&other| other != incarnation) {
                    self.tell_node(other, Message::ToNode(NodeEvent::PeerLost(incarnation)));
                }
            }
            Action::Send(to, message) => {
                // The oracle cannot know what a node should show whose world has silently missed something.
                let may_drop = !matches!(message, ToNode::Step(_) | ToNode::Reconfigure(_));
                for incarnation in to {
                    if !(may_drop && self.drops(incarnation, Direction::ToNode)) {
                        self.tell_node(incarnation, Message::ToNode(NodeEvent::Message(message.clone())));
                    }
                }
            }
            Action::Update(request) => {
                let state = self.application.update(&request, &self.scenario);
                let takes = std::mem::take(&mut self.next_update_takes);
                if !takes.is_zero() {
                    self.oracle.on_delay(self.now() + takes);
                }
                self.reply(takes, Event::Updated(state));
            }
            Action::Snapshot { incarnation, .. } => {
                self.reply(Duration::ZERO, Event::Snapshot(incarnation, self.application.snapshot()))
            }
            Action::Reloaded(_) => self.is_reloading = false,
            _ => {}
        }
    }

    pub(super) fn reply(&mut self, delay: Duration, event: Event) {
        let delay = delay + self.network.vary(LATENCY);
        let channel = Channel { from: Party::Application, to: Party::Coordinator, lane: 0 };
        self.network.send(channel, delay, Message::Reply(self.coordinator_number, event));
    }
}
