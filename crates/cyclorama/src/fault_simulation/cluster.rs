//! The simulated cluster: the real state machines, with made-up processes, supervisors and links around them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::{Exit, GroupEvent, HostEvent, Incarnation};
use cyclorama_plan::{Factors, NodeId};

use super::application::Application;
use super::network::Network;
use super::oracle::Oracle;
use super::renderer::{Pixels, Renderer, Violation, crop};
use super::scenario::{Change, Direction, Fault, Scenario};
use crate::clock::Time;
use crate::coordinator::machine::{Action, Coordinator, Event, Reload};
use crate::node::machine::{Action as NodeAction, Event as NodeEvent, Node, OperatorTraits};
use crate::protocol::{Activity, FromNode, Hardware, Show, ToNode};

const LATENCY: Duration = Duration::from_micros(400);
const HEARTBEAT: Duration = Duration::from_secs(1);
const START_TIME: Duration = Duration::from_millis(150);
const LOAD_TIME: Duration = Duration::from_millis(200);
const WATCHDOG_PERIOD: Duration = Duration::from_millis(100);
const KILLED: Exit = Exit::Exited(9);
const FIRST_WIDTH: u32 = 640;

/// Who sends and who receives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Party {
    Coordinator,
    Application,
    Supervisor(usize),
    /// An incarnation, on that host.
    Node(Incarnation, usize),
    Gpu(Incarnation, usize),
    /// Sends what has no order. Each has a number of its own.
    Timer(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Channel {
    from: Party,
    to: Party,
    /// Each piece has a number of its own here, since pieces overtake each other.
    lane: u64,
}

enum Message {
    /// From the processes of the group with that number.
    Group(u64, GroupEvent<FromNode>),
    /// From the application of the coordinator with that number.
    Reply(u64, Event),
    ToNode(NodeEvent<Pixels>),
    Dial(Incarnation),
    /// The node's heartbeat from the coordinator has stopped.
    CoordinatorLost,
    /// The node's processor is free for its next action.
    Work,
    Watchdog(Duration),
    /// To the supervisor of the group with that number.
    Start(u64, NodeId),
    Dismiss(Incarnation),
}

/// One incarnation of a node.
struct Process {
    node: NodeId,
    machine: Node<Pixels>,
    renderer: Option<Renderer>,
    actions: VecDeque<NodeAction<Pixels>>,
    is_working: bool,
    stopped_until: Time,
    /// When its GPU has done all that it was given.
    gpu_free_at: Time,
    /// `Some` once its GPU has hung, with the frame that it hangs in as soon as it has one.
    hang: Option<Option<u64>>,
    drops: Vec<Direction>,
    /// The peers whose links to it are cut.
    cut_off: BTreeSet<Incarnation>,
    has_control_link: bool,
}

pub(super) struct Cluster {
    scenario: Rc<Scenario>,
    network: Network<Channel, Message>,
    pub oracle: Oracle,
    coordinator: Coordinator,
    coordinator_number: u64,
    coordinator_stopped_until: Time,
    application: Application,
    next_update_takes: Duration,
    /// The show of a site on which no node can start.
    broken_show: Option<Arc<Show>>,
    is_reloading: bool,
    group_number: u64,
    /// By node: whether its supervisor is to run it, and how long its next load takes.
    wanted: Vec<bool>,
    slow_loads: BTreeMap<NodeId, Duration>,
    processes: BTreeMap<Incarnation, Process>,
    /// By host.
    partitioned_until: Vec<Time>,
    /// By host: the editions of the files that it has been sent, and when each arrives.
    editions: Vec<Vec<(u64, Time)>>,
}

impl Cluster {
    pub fn start(scenario: &Scenario) -> Result<Self, Violation> {
        let mut actions = Vec::new();
        let mut cluster = Self {
            scenario: Rc::new(scenario.clone()),
            network: Network::new(scenario.seed, scenario.has_jitter),
            oracle: Oracle::default(),
            coordinator: Coordinator::new(
                scenario.show(scenario.nodes, FIRST_WIDTH),
                scenario.config(),
                Time::ZERO,
                &mut actions,
            ),
            coordinator_number: 0,
            coordinator_stopped_until: Time::ZERO,
            application: Application::new(0),
            next_update_takes: Duration::ZERO,
            broken_show: None,
            is_reloading: false,
            group_number: 0,
            wanted: Vec::new(),
            slow_loads: BTreeMap::new(),
            processes: BTreeMap::new(),
            partitioned_until: vec![Time::ZERO; scenario.hosts + 1],
            editions: vec![Vec::new(); scenario.hosts + 1],
        };
        cluster.perform_all(actions)?;
        Ok(cluster)
    }

    pub fn now(&self) -> Time {
        self.network.now
    }

    /// Whether every node that should run is in the barrier, and nothing is known to be wrong with it.
    pub fn is_whole(&self) -> bool {
        let is_well = |process: &Process| {
            process.hang.flatten().is_none() && process.cut_off.is_empty() && process.has_control_link
        };
        self.coordinator.is_running()
            && self.coordinator.nodes().all(|node| node.is_stopped || node.active_pid.is_some())
            && self.processes.values().all(is_well)
    }

    pub fn has_display(&self) -> bool {
        let nodes: Vec<_> = self.coordinator.nodes().collect();
        self.coordinator.show().site.displays.iter().any(|display| nodes[display.node].active_pid.is_some())
    }

    pub fn run_until(&mut self, limit: Time) -> Result<(), Violation> {
        while self.now() < limit && self.oracle.ending.is_none() {
            let wake_at = self.coordinator.wake_at().max(self.coordinator_stopped_until);
            let blocked_until = |channel: Channel| {
                let paused_until = |party| match party {
                    Party::Coordinator | Party::Application | Party::Supervisor(0) => self.coordinator_stopped_until,
                    Party::Node(incarnation, _) => {
                        self.processes.get(&incarnation).map_or(Time::ZERO, |process| process.stopped_until)
                    }
                    _ => Time::ZERO,
                };
                let hosts = [channel.from, channel.to].map(host_of);
                let crossed = hosts.into_iter().flatten().filter(|_| hosts[0] != hosts[1] && !hosts.contains(&None));
                // A piece is pulled from its sender, which must run for that.
                let sender = if channel.lane > 0 { paused_until(channel.from) } else { Time::ZERO };
                crossed.map(|host| self.partitioned_until[host]).fold(paused_until(channel.to).max(sender), Time::max)
            };
            match self.network.receive(wake_at.min(limit), blocked_until) {
                Some((channel, message)) => self.deliver(channel, message)?,
                None if self.now() >= wake_at => {
                    self.handle(Event::Tick)?;
                    self.oracle.check_progress(
                        self.now(),
                        self.coordinator.is_running(),
                        self.has_display(),
                        &self.scenario,
                    )?;
                }
                None => {}
            }
        }
        Ok(())
    }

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

    fn incarnations(&self) -> impl Iterator<Item = Incarnation> + use<> {
        Vec::from_iter(self.processes.keys().copied()).into_iter()
    }

    fn process(&mut self, incarnation: Incarnation) -> &mut Process {
        self.processes.get_mut(&incarnation).expect("the process runs")
    }

    fn party(&self, incarnation: Incarnation) -> Option<Party> {
        Some(Party::Node(incarnation, self.scenario.host_of(self.processes.get(&incarnation)?.node)))
    }

    fn send(&mut self, from: Party, to: Party, usual_delay: Duration, message: Message) {
        let delay = self.network.vary(usual_delay);
        self.network.send(Channel { from, to, lane: 0 }, delay, message);
    }

    fn set_timer(&mut self, to: Party, delay: Duration, message: Message) {
        let from = Party::Timer(self.network.unique());
        self.network.send(Channel { from, to, lane: 0 }, delay, message);
    }

    fn tell_coordinator(&mut self, from: Party, event: GroupEvent<FromNode>) {
        self.send(from, Party::Coordinator, LATENCY, Message::Group(self.group_number, event));
    }

    fn tell_node(&mut self, incarnation: Incarnation, message: Message) {
        if let Some(to) = self.party(incarnation) {
            self.send(Party::Coordinator, to, LATENCY, message);
        }
    }

    // The coordinator's process.

    fn handle(&mut self, event: Event) -> Result<(), Violation> {
        let mut actions = Vec::new();
        self.coordinator.handle(event, self.now(), &mut actions);
        self.perform_all(actions)
    }

    fn perform_all(&mut self, actions: Vec<Action>) -> Result<(), Violation> {
        for action in actions {
            self.oracle.on_action(&action, &self.coordinator, &self.scenario, self.network.now)?;
            self.perform(action);
        }
        Ok(())
    }

    fn perform(&mut self, action: Action) {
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

    fn reply(&mut self, delay: Duration, event: Event) {
        let delay = delay + self.network.vary(LATENCY);
        let channel = Channel { from: Party::Application, to: Party::Coordinator, lane: 0 };
        self.network.send(channel, delay, Message::Reply(self.coordinator_number, event));
    }

    fn restart_coordinator(&mut self) -> Result<(), Violation> {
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

    fn reload(&mut self, change: Change) -> Result<(), Violation> {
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

    fn share_file(&mut self, transfer_time: Duration) {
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

    // The supervisors.

    fn start_nodes(&mut self) {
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

    fn start_later(&mut self, node: NodeId) {
        let delay = self.network.vary(START_TIME);
        self.set_timer(Party::Supervisor(self.scenario.host_of(node)), delay, Message::Start(self.group_number, node));
    }

    fn start_process(&mut self, node: NodeId) {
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
    fn end_process(&mut self, incarnation: Incarnation, exit: Option<Exit>) {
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

    // The links.

    /// Both ends give a control link up if it is silent for longer than the heartbeat.
    fn lose_heartbeat_after(&mut self, silence: Duration, incarnation: Incarnation) {
        let Some(node) = self.party(incarnation).filter(|_| silence > HEARTBEAT) else { return };
        self.process(incarnation).has_control_link = false;
        self.set_timer(
            Party::Coordinator,
            HEARTBEAT,
            Message::Group(self.group_number, GroupEvent::LinkClosed(incarnation)),
        );
        self.set_timer(node, HEARTBEAT, Message::CoordinatorLost);
    }

    fn cut_link(&mut self, one: Incarnation, other: Option<Incarnation>) {
        let has_joined = |incarnation: &Incarnation| self.processes[incarnation].renderer.is_some();
        let Some(other) = other.filter(|other| *other != one && has_joined(other) && has_joined(&one)) else { return };
        for [near, far] in [[one, other], [other, one]] {
            self.process(near).cut_off.insert(far);
            let node = self.party(near).expect("the process runs");
            let delay = self.network.vary(HEARTBEAT / 4);
            self.set_timer(node, delay, Message::ToNode(NodeEvent::PeerLost(far)));
        }
    }

    fn drops(&mut self, incarnation: Incarnation, direction: Direction) -> bool {
        let Some(process) = self.processes.get_mut(&incarnation) else { return false };
        process.drops.iter().position(|&drop| drop == direction).map(|index| process.drops.remove(index)).is_some()
    }

    fn deliver(&mut self, channel: Channel, message: Message) -> Result<(), Violation> {
        match (message, channel.to) {
            (Message::Group(number, event), _) if number == self.group_number => {
                return self.handle(Event::Group(event));
            }
            (Message::Reply(number, event), _) if number == self.coordinator_number => return self.handle(event),
            (Message::Start(number, node), _) if number == self.group_number => self.start_process(node),
            (Message::Dismiss(incarnation), _) => self.end_process(incarnation, None),
            (message, node @ Party::Node(incarnation, _)) if self.processes.contains_key(&incarnation) => {
                return self.deliver_to_node(channel.from, node, incarnation, message);
            }
            _ => {}
        }
        Ok(())
    }

    // The nodes' processes.

    fn deliver_to_node(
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

    fn handle_on_node(&mut self, node: Party, incarnation: Incarnation, event: NodeEvent<Pixels>) {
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

    fn work(&mut self, node: Party, incarnation: Incarnation) -> Result<(), Violation> {
        self.process(incarnation).is_working = false;
        while let Some(action) = self.process(incarnation).actions.pop_front() {
            self.perform_on_node(node, incarnation, action)?;
        }
        Ok(())
    }

    fn perform_on_node(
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
                self.process(incarnation).renderer = Some(Renderer::new(self.scenario.clone(), &show, &snapshot));
                let takes = self.slow_loads.remove(&id).unwrap_or_else(|| self.network.vary(LOAD_TIME));
                self.set_timer(node, takes, Message::ToNode(loaded(&self.scenario, id)));
            }
            NodeAction::Work(job) => {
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
                let answers = process.renderer.as_mut().expect("it has loaded").run(job, &self.application.truths)?;
                if let Some(answer) = answers.from_processor {
                    self.send(node, node, Duration::from_micros(100), Message::ToNode(answer));
                }
                for (answer, takes) in answers.from_gpu {
                    self.submit(node, incarnation, frame, answer, takes);
                }
            }
            NodeAction::Send { to, id, pixels, crop: region } => {
                self.send(
                    node,
                    node,
                    Duration::ZERO,
                    Message::ToNode(NodeEvent::Sent { frame: id.frame, bytes: 1000 }),
                );
                if let Some(peer) = self.party(to).filter(|_| !self.drops(incarnation, Direction::Piece)) {
                    let took = self.network.vary(2 * LATENCY);
                    let piece =
                        NodeEvent::Piece { id, pixels: pixels.map(|pixels| crop(pixels, region)), bytes: 1000, took };
                    let lane = self.network.unique();
                    self.network.send(Channel { from: node, to: peer, lane }, took, Message::ToNode(piece));
                }
            }
            NodeAction::Present(frame) => {
                let displays = self.process(incarnation).renderer.as_mut().expect("it has loaded").present(frame)?;
                self.oracle.on_present(incarnation, frame, displays);
            }
            NodeAction::Tell(message) => {
                self.oracle.on_node_message(incarnation, &message)?;
                if !self.drops(incarnation, Direction::FromNode) {
                    self.tell_coordinator(node, GroupEvent::Message(incarnation, message));
                }
            }
        }
        Ok(())
    }

    fn submit(
        &mut self,
        node: Party,
        incarnation: Incarnation,
        frame: Option<u64>,
        answer: NodeEvent<Pixels>,
        takes: Duration,
    ) {
        let now = self.now();
        let takes = self.network.vary(takes);
        let process = self.process(incarnation);
        match process.hang {
            Some(Some(_)) => {}
            Some(None) => {
                process.hang = Some(frame);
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

fn host_of(party: Party) -> Option<usize> {
    match party {
        Party::Coordinator | Party::Application => Some(0),
        Party::Supervisor(host) | Party::Node(_, host) | Party::Gpu(_, host) => Some(host),
        Party::Timer(_) => None,
    }
}

fn loaded(scenario: &Scenario, node: NodeId) -> NodeEvent<Pixels> {
    let is_unlike = scenario.unlike_every.is_some_and(|every| node.0.is_multiple_of(every));
    let hardware = Hardware {
        name: if is_unlike { "an odd GPU" } else { "a GPU" }.into(),
        driver: "1.0".into(),
        is_software: scenario.is_software,
        factors: Factors::SOFTWARE,
    };
    NodeEvent::Loaded(hardware, OperatorTraits { order_matters: scenario.order_matters, is_associative: true })
}
