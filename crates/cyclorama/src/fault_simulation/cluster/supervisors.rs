//! The simulated supervisors, which start and end node processes.

use std::collections::{BTreeSet, VecDeque};

use cyclorama_cluster::{Exit, GroupEvent, HostEvent, Incarnation};
use cyclorama_plan::NodeId;

use super::{Cluster, LATENCY, Message, Party, Process, START_TIME};
use crate::clock::Time;
use crate::node::machine::{Event as NodeEvent, Node};

impl Cluster {
    pub(super) fn start_nodes(&mut self) {
        self.group_number += 1;
        self.processes.clear();
        self.wanted = vec![true; self.coordinator.show().site.nodes.len()];
        for host in 1..=self.scenario.hosts {
            self.editions[host] = vec![(self.application.edition, self.now())];
            let event = GroupEvent::Host(format!("h{host}"), HostEvent::HasFiles(self.application.edition));
            self.tell_coordinator(Party::Supervisor(host), event);
        }
        for node in NodeId::all(self.wanted.len()) {
            self.start_later(node);
        }
    }

    pub(super) fn start_later(&mut self, node: NodeId) {
        let delay = self.network.vary(START_TIME);
        self.set_timer(Party::Supervisor(self.scenario.host_of(node)), delay, Message::Start(self.group_number, node));
    }

    pub(super) fn start_process(&mut self, node: NodeId) {
        if !self.wanted[node] || self.processes.values().any(|process| process.node == node) {
            return;
        }
        let incarnation = Incarnation(self.network.unique());
        let process = Process {
            node,
            machine: Node::new(node),
            renderer: None,
            actions: VecDeque::new(),
            is_working: false,
            has_windows: false,
            last_frame: None,
            stopped_until: Time::ZERO,
            gpu_free_at: Time::ZERO,
            hang: None,
            drops: Vec::new(),
            cut_off: BTreeSet::new(),
            has_control_link: true,
        };
        self.processes.insert(incarnation, process);
        let started = GroupEvent::Started { node: node.0, incarnation, pid: incarnation.0 as u32 };
        self.tell_coordinator(Party::Supervisor(self.scenario.host_of(node)), started);
    }

    /// Its links close, its supervisor says how it ended, and another is started.
    pub(super) fn end_process(&mut self, incarnation: Incarnation, exit: Option<Exit>) {
        let Some(party) = self.party(incarnation) else { return };
        let node = self.processes.remove(&incarnation).expect("the process runs").node;
        self.tell_coordinator(party, GroupEvent::LinkClosed(incarnation));
        for peer in self.incarnations() {
            let to = self.party(peer).expect("the peer runs");
            self.send(party, to, LATENCY, Message::ToNode(NodeEvent::PeerLost(incarnation)));
        }
        let ended = GroupEvent::Ended { node: node.0, incarnation, exit: exit.unwrap_or(Exit::Silent) };
        self.tell_coordinator(Party::Supervisor(self.scenario.host_of(node)), ended);
        self.start_later(node);
    }
}
