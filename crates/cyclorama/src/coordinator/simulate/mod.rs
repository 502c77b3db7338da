//! The driver of `--simulate`. This process runs the coordinator's machine and every node's, and does each node's work
//! for real, one job after another. Only the time is made up: each node has a clock of its own, which advances by what
//! its jobs took, and messages and pieces take as long as the model of the network says.

mod nodes;
mod queue;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_cluster::{GroupEvent, Incarnation};
use cyclorama_plan::{Network, NodeId, Traffic, Wall};

use self::nodes::{Nodes, Output};
use self::queue::{Entry, EventQueue};
use super::driver::Incoming;
use super::machine::{Action, Config, Coordinator, Event, Failure, site_wall};
use super::reporter::Reporter;
use super::updater::{FromUpdater, ToUpdater};
use crate::clock::{Time, from_ms, ms};
use crate::erased::RendererFactory;
use crate::error::Error;
use crate::node::machine::Event as NodeEvent;
use crate::node::pixels::Pixels;
use crate::protocol::Show;

/// What the driver works with.
pub(super) struct Parts<'a> {
    pub show: Arc<Show>,
    pub factory: RendererFactory,
    /// How many times as fast as this machine the cluster's GPUs draw, if that is given.
    pub gpu_speed: Option<f64>,
    pub reporter: &'a mut Reporter,
    pub updater: flume::Sender<ToUpdater>,
    pub replies: &'a flume::Receiver<Incoming>,
    pub stop: &'a AtomicBool,
}

struct Simulation<'a> {
    parts: Parts<'a>,
    nodes: Nodes,
    queue: EventQueue,
    wall: Wall,
    network: Network,
    traffic: Traffic,
    /// How long a message takes between the coordinator and a node.
    latency: Duration,
    next_frame: u64,
}

pub(super) fn run(parts: Parts<'_>, config: Config) -> Result<(), Error> {
    let wall = site_wall(&parts.show.site, config.separates_nodes);
    let network = Network::new(&wall, config.between_hosts);
    let mut actions = Vec::new();
    let mut coordinator = Coordinator::new(parts.show.clone(), config, Time::ZERO, &mut actions);
    let mut simulation = Simulation {
        nodes: Nodes::new(wall.nodes.len(), parts.factory, parts.gpu_speed),
        queue: EventQueue::default(),
        traffic: Traffic::new(&wall),
        latency: from_ms(network.latency_ms()),
        next_frame: 0,
        parts,
        wall,
        network,
    };

    let mut now = Time::ZERO;
    loop {
        for action in actions.drain(..) {
            if let Action::End(result) = action {
                simulation.nodes.close();
                return Ok(result?);
            }
            simulation.perform(action, now)?;
        }
        let (at, event) = simulation.run_until_event(coordinator.wake_at())?;
        now = now.max(at);
        let begun = Instant::now();
        coordinator.handle(event, now, &mut actions);
        if actions.iter().any(|action| matches!(action, Action::Planned)) {
            simulation.parts.reporter.add_planning(begun.elapsed());
            now += begun.elapsed();
        }
    }
}

impl Simulation<'_> {
    /// Lets the nodes work until the coordinator has an event, at `wake_at` at the latest.
    fn run_until_event(&mut self, wake_at: Time) -> Result<(Time, Event), Error> {
        while !self.parts.stop.load(Ordering::Relaxed) {
            match self.queue.pop_until(wake_at) {
                None => return Ok((wake_at, Event::Tick)),
                Some((at, Entry::Coordinator(event))) => return Ok((at, event)),
                Some((at, Entry::Node(node, event))) => self.nodes.handle(node, event, at, &mut self.queue),
                Some((at, Entry::Gpu(node))) => self.nodes.on_gpu_due(node, at, &mut self.queue),
                Some((at, Entry::Processor(node))) => {
                    if let Some(output) = self.nodes.perform_next(node, at, &mut self.queue)? {
                        self.transmit(node, output, at);
                    }
                }
            }
        }
        Ok((wake_at, Event::Quit))
    }

    fn transmit(&mut self, from: NodeId, output: Output, now: Time) {
        match output {
            Output::Message(message) => {
                let event = Event::Group(GroupEvent::Message(incarnation_of(from), message));
                self.queue.push(now + self.latency, Entry::Coordinator(event));
            }
            Output::Piece { to, id, pixels } => {
                // Of pixels in a ring, only their place is sent.
                let bytes = pixels.as_ref().map_or(0, Pixels::size);
                let on_link = if matches!(pixels, Some(Pixels::Image(_))) { 0 } else { bytes };
                let transfer = self.traffic.send(&self.wall, &self.network, [from, node_of(to)], ms(now), on_link);
                let event = NodeEvent::Piece { id, pixels, bytes, took: from_ms(transfer.end - transfer.start) };
                self.queue.push(from_ms(transfer.end), Entry::Node(node_of(to), event));
            }
        }
    }

    fn perform(&mut self, action: Action, now: Time) -> Result<(), Error> {
        let site = &self.parts.show.site;
        let mut answer = |event| self.queue.push(now, Entry::Coordinator(Event::Group(event)));
        match action {
            // Hosts have their files, nodes start and links connect, all at once.
            Action::StartNodes => {
                for (node, spec) in site.nodes.iter().enumerate() {
                    if let Some(host) = &spec.host {
                        answer(GroupEvent::Host(host.clone(), cyclorama_cluster::HostEvent::HasFiles(u64::MAX)));
                    }
                    answer(GroupEvent::Started {
                        node,
                        incarnation: incarnation_of(NodeId(node)),
                        pid: std::process::id(),
                    });
                }
            }
            Action::Connect(incarnation, _) => answer(GroupEvent::Connected(incarnation, Ok(()))),
            Action::Introduce { newcomer, callers } => {
                for caller in callers {
                    answer(GroupEvent::PeerDialled { caller, newcomer, result: Ok(()) });
                }
            }
            Action::Send(to, message) => {
                for incarnation in to {
                    self.queue.push(
                        now + self.latency,
                        Entry::Node(node_of(incarnation), NodeEvent::Message(message.clone())),
                    );
                }
            }
            Action::Update(request) => {
                self.next_frame = request.frame;
                self.ask_updater(ToUpdater::Update(request), now)?;
            }
            Action::Snapshot { incarnation, exact: false } => {
                self.ask_updater(ToUpdater::Snapshot { incarnation, exact: false }, now)?
            }
            Action::Snapshot { exact: true, .. } => {
                return Err(format!("the program's step gave two different worlds in frame {}", self.next_frame).into());
            }
            Action::Dismiss(..) => {
                let deadline = self.parts.show.deadline;
                return Err(format!("a simulated frame took over {deadline:?}; raise --deadline").into());
            }
            Action::Record(record) => self.parts.reporter.record(&record)?,
            Action::Warn(node, message) => self.parts.reporter.warn(site, node, &message),
            _ => {}
        }
        Ok(())
    }

    /// The application runs beside the coordinator, so its time is not counted.
    fn ask_updater(&mut self, request: ToUpdater, now: Time) -> Result<(), Error> {
        self.parts.updater.send(request).ok();
        let timeout = self.parts.show.deadline;
        loop {
            let reply = self.parts.replies.recv_timeout(timeout);
            match reply.map_err(|_| Failure::UpdateHung { frame: self.next_frame, timeout })? {
                Incoming::Updater(FromUpdater::Event(event)) => {
                    if matches!(event, Event::Updated(_)) {
                        self.parts.reporter.begin_frame()?;
                    }
                    // While the application is not ready, the frames in flight must go on.
                    let delay =
                        if matches!(event, Event::NotReady) { Duration::from_millis(20) } else { Duration::ZERO };
                    self.queue.push(now + delay, Entry::Coordinator(event));
                    return Ok(());
                }
                Incoming::Updater(FromUpdater::Recorded(lines)) => self.parts.reporter.add_recorded(lines),
                Incoming::Updater(FromUpdater::Failed(error)) => return Err(error),
                _ => {}
            }
        }
    }
}

/// No simulated node is ever restarted.
fn incarnation_of(node: NodeId) -> Incarnation {
    Incarnation(node.0 as u64)
}

fn node_of(incarnation: Incarnation) -> NodeId {
    NodeId(incarnation.0 as usize)
}
