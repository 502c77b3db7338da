//! The simulated driver of each node's machine, with its GPU and its watchdog.

use std::time::Duration;

use cyclorama_cluster::{Exit, GroupEvent, Incarnation};

use super::{Channel, Cluster, HEARTBEAT, LATENCY, LOAD_TIME, Message, Party, WATCHDOG_PERIOD, host_of, loaded};
use crate::clock::{Time, from_ms};
use crate::fault_simulation::oracle::Oracle;
use crate::fault_simulation::renderer::{Pixels, Renderer, Violation};
use crate::fault_simulation::scenario::Direction;
use crate::node::machine::{Action as NodeAction, Event as NodeEvent, Job};
use crate::protocol::{Activity, FromNode, Shown};

impl Cluster {
    pub(super) fn deliver_to_node(
        &mut self,
        from: Party,
        node: Party,
        incarnation: Incarnation,
        message: Message,
    ) -> Result<(), Violation> {
        match message {
            Message::ToNode(event) => {
                // What a dead peer had offered may or may not have been pulled.
                if let (NodeEvent::Piece { .. }, Party::Node(sender, _)) = (&event, from) {
                    let is_gone = !self.processes.contains_key(&sender) && self.network.toss_coin();
                    if is_gone || self.process(incarnation).cut_off.contains(&sender) {
                        return Ok(());
                    }
                }
                if let NodeEvent::PeerLost(peer) = event
                    && self.process(incarnation).cut_off.remove(&peer)
                {
                    self.tell_coordinator(node, GroupEvent::PeerLinkClosed([incarnation, peer]));
                }
                self.oracle.on_node_event(incarnation, &event)?;
                self.handle_on_node(node, incarnation, event);
            }
            Message::Dial(newcomer) => {
                let result = if self.processes.contains_key(&newcomer) { Ok(()) } else { Err("at all".into()) };
                self.tell_coordinator(node, GroupEvent::PeerDialled { caller: incarnation, newcomer, result });
            }
            Message::CoordinatorLost => self.end_process(incarnation, Some(Exit::DETACHED)),
            Message::Work => return self.work(node, incarnation),
            Message::Watchdog(elapsed) => {
                if let (Some(Some(frame)), true) = (self.process(incarnation).hang, elapsed >= HEARTBEAT) {
                    let busy = FromNode::Busy { frame, activity: Activity::WaitingForGpu, elapsed };
                    self.tell_coordinator(node, GroupEvent::Message(incarnation, busy));
                }
                self.set_timer(node, WATCHDOG_PERIOD, Message::Watchdog(elapsed + WATCHDOG_PERIOD));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn handle_on_node(&mut self, node: Party, incarnation: Incarnation, event: NodeEvent<Pixels>) {
        let now = self.now();
        let process = self.process(incarnation);
        if let (Some(renderer), NodeEvent::PeerLost(_) | NodeEvent::Piece { pixels: None, .. }) =
            (&mut process.renderer, &event)
        {
            renderer.may_recover = true;
        }
        let mut actions = Vec::new();
        process.machine.handle(event, now, &mut actions);
        process.actions.extend(actions);
        if !process.actions.is_empty() && !std::mem::replace(&mut process.is_working, true) {
            self.send(node, node, Duration::from_micros(50), Message::Work);
        }
    }

    pub(super) fn work(&mut self, node: Party, incarnation: Incarnation) -> Result<(), Violation> {
        self.process(incarnation).is_working = false;
        while let Some(action) = self.process(incarnation).actions.pop_front() {
            self.perform_on_node(node, incarnation, action)?;
        }
        Ok(())
    }

    pub(super) fn perform_on_node(
        &mut self,
        node: Party,
        incarnation: Incarnation,
        action: NodeAction<Pixels>,
    ) -> Result<(), Violation> {
        let now = self.now();
        let id = self.process(incarnation).node;
        let host = self.scenario.host_of(id);
        match action {
            NodeAction::Load(show, snapshot) => {
                if self.broken_show.as_ref().is_some_and(|broken| std::ptr::eq(&**broken, self.coordinator.show())) {
                    self.tell_coordinator(
                        node,
                        GroupEvent::Message(incarnation, FromNode::Failed("it has no GPU".into())),
                    );
                    return Ok(());
                }
                self.process(incarnation).has_windows = show.has_windows && show.owns_displays(id);
                self.process(incarnation).renderer = Some(Renderer::new(self.scenario.clone(), &show, &snapshot));
                let takes = self.slow_loads.remove(&id).unwrap_or_else(|| self.network.vary(LOAD_TIME));
                self.set_timer(node, takes, Message::ToNode(loaded(&self.scenario, id)));
            }
            NodeAction::Work(job) => {
                if let Job::Reconfigure(show) = &job {
                    self.process(incarnation).has_windows = show.has_windows && show.owns_displays(id);
                }
                let frame = job.activity().map(|(_, frame)| frame);
                if let Some(frame) = frame.filter(|_| host > 0) {
                    let has = self.editions[host]
                        .iter()
                        .filter(|&&(_, arrives)| arrives <= now)
                        .map(|&(edition, _)| edition)
                        .max();
                    Oracle::check_files(has.unwrap_or(0), self.application.truths[frame as usize].edition)?;
                }
                let process = self.processes.get_mut(&incarnation).expect("the process runs");
                process.last_frame = frame.or(process.last_frame);
                let answers = process.renderer.as_mut().expect("it has loaded").run(job, &self.application.truths)?;
                if let Some(answer) = answers.from_processor {
                    self.send(node, node, Duration::from_micros(100), Message::ToNode(answer));
                }
                for (answer, takes) in answers.from_gpu {
                    self.submit(node, incarnation, answer, takes);
                }
            }
            NodeAction::Send { to, id, pixels } => {
                self.send(
                    node,
                    node,
                    Duration::ZERO,
                    Message::ToNode(NodeEvent::Sent { frame: id.frame, bytes: 1000 }),
                );
                if let Some(peer) = self.party(to).filter(|_| !self.drops(incarnation, Direction::Piece)) {
                    let took = self.network.vary(2 * LATENCY);
                    let piece = NodeEvent::Piece { id, pixels, bytes: 1000, took };
                    let lane = self.network.unique();
                    self.network.send(Channel { from: node, to: peer, lane }, took, Message::ToNode(piece));
                }
            }
            NodeAction::FreePieces(_) => {}
            NodeAction::Present(frame) => {
                let displays = self.process(incarnation).renderer.as_mut().expect("it has loaded").present(frame)?;
                self.send(node, node, Duration::ZERO, Message::ToNode(NodeEvent::Presented(frame)));
                let shown: Vec<Shown> =
                    displays.iter().filter_map(|&display| self.scenario.next_refresh(display, now)).collect();
                let on_screens_at = shown.iter().map(|shown| from_ms(shown.at_ms)).fold(now, Time::max);
                if self.process(incarnation).has_windows {
                    self.set_timer(node, on_screens_at - now, Message::ToNode(NodeEvent::Shown { frame, shown }));
                }
                self.oracle.on_present(incarnation, frame, displays, now..on_screens_at)?;
            }
            NodeAction::SendUp(message) => {
                self.oracle.on_node_message(incarnation, &message)?;
                if !self.drops(incarnation, Direction::FromNode) {
                    self.tell_coordinator(node, GroupEvent::Message(incarnation, message));
                }
            }
        }
        Ok(())
    }

    pub(super) fn submit(&mut self, node: Party, incarnation: Incarnation, answer: NodeEvent<Pixels>, takes: Duration) {
        let now = self.now();
        let takes = self.network.vary(takes);
        let process = self.process(incarnation);
        match process.hang {
            Some(Some(_)) => {}
            Some(None) => {
                process.hang = Some(process.last_frame);
                self.set_timer(node, Duration::ZERO, Message::Watchdog(Duration::ZERO));
            }
            None => {
                process.gpu_free_at = process.gpu_free_at.max(now) + takes;
                let delay = process.gpu_free_at - now;
                let gpu = Party::Gpu(incarnation, host_of(node).unwrap_or(0));
                self.network.send(Channel { from: gpu, to: node, lane: 0 }, delay, Message::ToNode(answer));
            }
        }
    }
}
