//! The simulated cluster: the real state machines, with made-up processes, supervisors and links around them.

mod coordinator;
mod faults;
mod nodes;
mod supervisors;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use cyclorama_cluster::{Exit, GroupEvent, Incarnation};
use cyclorama_plan::{Factors, NodeId};

use crate::clock::Time;
use crate::coordinator::machine::{Coordinator, Event};
use crate::fault_simulation::application::Application;
use crate::fault_simulation::network::Network;
use crate::fault_simulation::oracle::Oracle;
use crate::fault_simulation::renderer::{Pixels, Renderer, Violation};
use crate::fault_simulation::scenario::{Direction, Scenario};
use crate::node::machine::{Action as NodeAction, Event as NodeEvent, Node};
use crate::protocol::{FromNode, Hardware, Show};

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
    /// An event of a group of nodes, with the group's number.
    Group(u64, GroupEvent<FromNode>),
    /// An application's reply, with its coordinator's number.
    Reply(u64, Event),
    ToNode(NodeEvent<Pixels>),
    Dial(Incarnation),
    /// The node's heartbeat from the coordinator has stopped.
    CoordinatorLost,
    /// The node's processor is free for its next action.
    Work,
    Watchdog(Duration),
    /// A supervisor is to start a node of the group with that number.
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
    has_windows: bool,
    /// The frame of its latest job.
    last_frame: Option<u64>,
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

pub(in crate::fault_simulation) struct Cluster {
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
    /// Whether each node's supervisor is to run it.
    wanted: Vec<bool>,
    slow_loads: BTreeMap<NodeId, Duration>,
    processes: BTreeMap<Incarnation, Process>,
    /// When each host's partition ends.
    partitioned_until: Vec<Time>,
    /// The editions of the files that each host has been sent, and when each arrives.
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
        piece_costs: Default::default(),
        network_gbit: None,
        name: if is_unlike { "an odd GPU" } else { "a GPU" }.into(),
        driver: "1.0".into(),
        is_software: scenario.is_software,
        factors: Factors::SOFTWARE,
    };
    NodeEvent::Loaded(hardware)
}
