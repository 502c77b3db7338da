//! What each fault does to the simulated cluster.

use std::time::Duration;

use cyclorama_cluster::{GroupEvent, HostEvent, Incarnation};
use cyclorama_plan::NodeId;

use super::{Channel, Cluster, FIRST_WIDTH, HEARTBEAT, KILLED, Message, Party};
use crate::clock::Time;
use crate::coordinator::machine::{Coordinator, Event, Reload};
use crate::fault_simulation::application::Application;
use crate::fault_simulation::renderer::Violation;
use crate::fault_simulation::scenario::{Change, Direction, Fault};
use crate::node::machine::Event as NodeEvent;

impl Cluster {
    pub fn inject(&mut self, fault: Fault) -> Result<(), Violation> {
        let now = self.now();
        let node_count = self.wanted.len();
        let process_of = |number: usize| {
            self.processes
                .iter()
                .find(|(_, process)| process.node.0 == number % node_count)
                .map(|(&incarnation, _)| incarnation)
        };
        let victim = match fault {
            Fault::Kill(node)
            | Fault::Stop(node, _)
            | Fault::HangGpu(node)
            | Fault::Desync(node)
            | Fault::Drop(node, _)
            | Fault::CutLink(node, _) => process_of(node),
            _ => None,
        };
        let peer = if let Fault::CutLink(_, other) = fault { process_of(other) } else { None };
        self.oracle.on_fault(fault, victim.into_iter().chain(peer), now);
        let can_take_order =
            self.coordinator.is_running() && !self.is_reloading && now >= self.coordinator_stopped_until;
        match (fault, victim) {
            (Fault::Kill(_), Some(victim)) => self.end_process(victim, Some(KILLED)),
            (Fault::Stop(_, duration), Some(victim)) => {
                let process = self.process(victim);
                process.stopped_until = process.stopped_until.max(now + duration);
                self.lose_heartbeat_after(duration, victim);
            }
            (Fault::HangGpu(_), Some(victim)) => _ = self.process(victim).hang.get_or_insert(None),
            (Fault::Desync(_), Some(victim)) => {
                if let Some(renderer) = &mut self.process(victim).renderer {
                    renderer.will_desync = true;
                }
            }
            (Fault::Drop(_, direction), Some(victim)) => self.process(victim).drops.push(direction),
            (Fault::CutLink(..), Some(victim)) => self.cut_link(victim, peer),
            (Fault::SlowLoad(node, duration), _) => _ = self.slow_loads.insert(NodeId(node % node_count), duration),
            (Fault::Partition(host, duration), _) if self.scenario.hosts > 0 => {
                let host = 1 + host % self.scenario.hosts;
                self.partitioned_until[host] = self.partitioned_until[host].max(now + duration);
                for incarnation in self
                    .incarnations()
                    .filter(|&it| self.scenario.host_of(self.processes[&it].node) == host)
                    .collect::<Vec<_>>()
                {
                    self.lose_heartbeat_after(duration, incarnation);
                }
            }
            (Fault::StopCoordinator(duration), _) => {
                self.coordinator_stopped_until = self.coordinator_stopped_until.max(now + duration);
                for incarnation in self.incarnations() {
                    self.lose_heartbeat_after(duration, incarnation);
                }
            }
            (Fault::RestartCoordinator, _) => return self.restart_coordinator(),
            (Fault::SlowUpdate(duration), _) => self.next_update_takes = duration,
            (Fault::NewFile(duration), _) => self.share_file(duration),
            (Fault::OrderStop(node), _) if can_take_order => {
                return self.handle(Event::StopNode(NodeId(node % node_count)));
            }
            (Fault::SetBalance(balance), _) if can_take_order => return self.handle(Event::SetBalance(balance)),
            (Fault::Reload(change), _) if can_take_order => return self.reload(change),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn restart_coordinator(&mut self) -> Result<(), Violation> {
        self.coordinator_number += 1;
        self.coordinator_stopped_until = Time::ZERO;
        self.application = Application::new(self.coordinator_number);
        self.is_reloading = false;
        self.oracle.on_new_coordinator();
        let mut actions = Vec::new();
        let show = self.scenario.show(self.scenario.nodes, FIRST_WIDTH);
        self.coordinator = Coordinator::new(show, self.scenario.config(), self.now(), &mut actions);
        self.perform_all(actions)
    }

    pub(super) fn reload(&mut self, change: Change) -> Result<(), Violation> {
        let site = &self.coordinator.show().site;
        let nodes = site.nodes.len();
        let width = site.displays[0].size.x;
        let show = match change {
            Change::Nothing => self.scenario.show(nodes, width),
            Change::Window => self.scenario.show(nodes, width + 2),
            Change::NodeCount => self.scenario.show((nodes / 2 + 1).max(self.scenario.hosts), width),
            Change::Broken => self.broken_show.insert(self.scenario.show(nodes + 1, width)).clone(),
        };
        self.is_reloading = true;
        self.handle(Event::Reload(Reload { keeps_nodes: show.site.nodes.len() == nodes, show }))
    }

    pub(super) fn share_file(&mut self, transfer_time: Duration) {
        self.application.edition += 1;
        let edition = self.application.edition;
        self.reply(Duration::ZERO, Event::FilesChanged(edition));
        for host in 1..=self.scenario.hosts {
            let earlier = self.editions[host].last().map_or(Time::ZERO, |&(_, arrives)| arrives);
            let arrives = earlier.max(self.now() + transfer_time / host as u32);
            self.editions[host].push((edition, arrives));
            let event = GroupEvent::Host(format!("h{host}"), HostEvent::HasFiles(edition));
            let channel = Channel { from: Party::Supervisor(host), to: Party::Coordinator, lane: 1 };
            self.network.send(channel, arrives - self.now(), Message::Group(self.group_number, event));
        }
    }

    /// Both ends give a control link up if it is silent for longer than the heartbeat.
    pub(super) fn lose_heartbeat_after(&mut self, silence: Duration, incarnation: Incarnation) {
        let Some(node) = self.party(incarnation).filter(|_| silence > HEARTBEAT) else { return };
        self.process(incarnation).has_control_link = false;
        self.set_timer(
            Party::Coordinator,
            HEARTBEAT,
            Message::Group(self.group_number, GroupEvent::LinkClosed(incarnation)),
        );
        self.set_timer(node, HEARTBEAT, Message::CoordinatorLost);
    }

    pub(super) fn cut_link(&mut self, one: Incarnation, other: Option<Incarnation>) {
        let has_joined = |incarnation: &Incarnation| self.processes[incarnation].renderer.is_some();
        let Some(other) = other.filter(|other| *other != one && has_joined(other) && has_joined(&one)) else { return };
        for [near, far] in [[one, other], [other, one]] {
            self.process(near).cut_off.insert(far);
            let node = self.party(near).expect("the process runs");
            let delay = self.network.vary(HEARTBEAT / 4);
            self.set_timer(node, delay, Message::ToNode(NodeEvent::PeerLost(far)));
        }
    }

    pub(super) fn drops(&mut self, incarnation: Incarnation, direction: Direction) -> bool {
        let Some(process) = self.processes.get_mut(&incarnation) else { return false };
        process.drops.iter().position(|&drop| drop == direction).map(|index| process.drops.remove(index)).is_some()
    }
}
