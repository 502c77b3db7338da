//! The driver of a show on real processes: it feeds the state machine with what the links, the application and the hub
//! report, and carries its actions out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use cyclorama_cluster::hub::{Order, Outcome, PendingOrder};
use cyclorama_cluster::{ClusterError, GroupEvent, Incarnation, NodeGroup, Program, ShowFile};
use tracing::field::Empty;

use super::console::Console;
use super::deployment::Deployment;
use super::hub_client::HubClient;
use super::machine::{Action, Config, Coordinator, Event, Failure, Reload};
use super::reporter::Reporter;
use super::updater::{FromUpdater, ToUpdater};
use crate::clock::Clock;
use crate::delivery::chunks::{Chunk, ChunkId, ChunkSource};
use crate::error::Error;
use crate::input::Input;
use crate::options::ShowOptions;
use crate::protocol::{Auxiliary, FromNode, ToNode};
use crate::screenshot::Screenshots;

/// What other threads report to the driver's.
pub(super) enum Incoming {
    /// An event of a group of nodes, with the group's number.
    Group(u64, GroupEvent<FromNode>),
    Updater(FromUpdater),
    /// The site of a reload has been read.
    SiteRead(Result<Deployment, Error>),
    /// A chunk that a node has asked for has been read.
    ChunkRead(Incarnation, Chunk),
}

/// What the driver works with.
pub(super) struct Parts<'a> {
    pub deployment: Deployment,
    pub chunks: ChunkSource,
    pub options: &'a ShowOptions,
    pub hub: Arc<HubClient>,
    pub reporter: &'a mut Reporter,
    pub console: Console,
    pub updater: flume::Sender<ToUpdater>,
    pub sender: flume::Sender<Incoming>,
    pub stop: &'a AtomicBool,
}

/// A reload, from its order until its answer.
struct PendingReload {
    order: PendingOrder,
    /// The new deployment, once its site has been read.
    next: Option<Deployment>,
}

struct Driver<'a> {
    parts: Parts<'a>,
    machine: Coordinator,
    clock: Clock,
    /// The actions that have yet to be carried out.
    actions: VecDeque<Action>,
    group: Option<NodeGroup<FromNode>>,
    /// How many groups have been started.
    group_number: u64,
    /// The files that the application has shared since it started, and their edition.
    later_files: (u64, Vec<ShowFile>),
    reload: Option<PendingReload>,
    /// The orders that wait for that reload to end. An order to end the show never waits.
    orders: VecDeque<PendingOrder>,
    /// The way to the thread that reads chunks, once it has been needed.
    chunk_reader: Option<flume::Sender<(Incarnation, ChunkId)>>,
    screenshots: Screenshots,
}

/// Runs a show to its end. Its nodes have ended when this returns.
pub(super) fn run(parts: Parts<'_>, config: Config, inputs: &flume::Receiver<Incoming>) -> Result<(), Error> {
    let clock = Clock::new(parts.deployment.show.began);
    let mut actions = Vec::new();
    let machine = Coordinator::new(parts.deployment.show.clone(), config, clock.now(), &mut actions);
    let mut driver = Driver {
        parts,
        machine,
        clock,
        actions: actions.into(),
        group: None,
        group_number: 0,
        later_files: (0, Vec::new()),
        reload: None,
        orders: VecDeque::new(),
        chunk_reader: None,
        screenshots: Screenshots::default(),
    };
    loop {
        while let Some(action) = driver.actions.pop_front() {
            if let Action::End(result) = action {
                return Ok(result?);
            }
            driver.perform(action)?;
        }
        driver.poll();
        if driver.actions.is_empty() {
            match inputs.recv_timeout(driver.machine.wake_at().saturating_sub(clock.now())) {
                Ok(input) => driver.on_input(input)?,
                Err(_) => driver.handle(Event::Tick),
            }
        }
    }
}

impl Driver<'_> {
    fn handle(&mut self, event: Event) {
        let span = tracing::trace_span!(target: "cyclorama::frame", "decide", outcome = Empty, frame = Empty).entered();
        let begun = Instant::now();
        let mut actions = Vec::new();
        self.machine.handle(event, self.clock.at(begun), &mut actions);
        if actions.iter().any(|action| matches!(action, Action::Planned)) {
            self.parts.reporter.add_planning(begun.elapsed());
        }
        let sent = actions.iter().rev().find_map(|action| match action {
            Action::Send(_, message) => message.step_of_frame(),
            _ => None,
        });
        if let Some((step, frame)) = sent {
            span.record("outcome", step).record("frame", frame);
        }
        self.actions.extend(actions);
    }

    /// Looks at what cannot wake the driver: the signals, the console and the hub.
    fn poll(&mut self) {
        if self.parts.stop.load(Ordering::Relaxed) {
            return self.handle(Event::Quit);
        }
        for received in self.parts.console.remotes.take_requests() {
            self.tell_updater(ToUpdater::Remote(received));
        }
        self.parts.console.post_status_if_due(&self.machine);
        for order in self.parts.hub.orders.try_iter() {
            if matches!(order.order, Order::Quit)
                && self.parts.hub.addressee(&order, &self.machine.show().site).is_none()
            {
                self.parts.stop.store(true, Ordering::Relaxed);
                order.answer(Ok(Outcome::Done));
            } else {
                self.orders.push_back(order);
            }
        }
        if self.reload.is_none()
            && let Some(order) = self.orders.pop_front()
        {
            self.on_order(order);
        }
    }

    fn on_input(&mut self, input: Incoming) -> Result<(), Error> {
        match input {
            Incoming::Group(number, event) if number == self.group_number => self.handle(Event::Group(event)),
            Incoming::Group(..) => {}
            Incoming::Updater(FromUpdater::Event(event)) => {
                if matches!(event, Event::Updated(_)) {
                    self.parts.reporter.begin_frame()?;
                }
                self.handle(event);
            }
            Incoming::Updater(FromUpdater::Recorded(lines)) => self.parts.reporter.add_recorded(lines),
            Incoming::Updater(FromUpdater::Screenshot(frame, sender)) => self.screenshots.expect(frame, sender),
            Incoming::Updater(FromUpdater::Files(edition, files)) => {
                self.later_files = (edition, files);
                self.share_files();
                self.handle(Event::FilesChanged(edition));
            }
            Incoming::Updater(FromUpdater::Controls(controls, navigation)) => {
                self.parts.console.set_controls(controls, navigation);
            }
            Incoming::Updater(FromUpdater::Status(status)) => self.parts.console.application = status,
            Incoming::Updater(FromUpdater::Failed(error)) => return Err(error),
            Incoming::SiteRead(next) => self.on_site_read(next),
            Incoming::ChunkRead(asker, chunk) => self.group().send_later(asker, ToNode::Chunk(chunk)),
        }
        Ok(())
    }

    fn perform(&mut self, action: Action) -> Result<(), Error> {
        let site = &self.machine.show().site;
        match action {
            Action::StartNodes => {
                if let Err(error) = self.start_nodes() {
                    // The other actions were meant for those nodes.
                    self.actions.retain(|action| matches!(action, Action::End(_)));
                    self.handle(Event::CannotStartNodes(Failure::Host(error.to_string())));
                }
            }
            Action::KeepNodes(wanted) => self.group().keep(|node| wanted[node]),
            Action::Connect(incarnation, timeout) => self.group().connect(incarnation, timeout),
            Action::Introduce { newcomer, callers } => self.group().introduce(newcomer, &callers)?,
            Action::EndIntroduction(newcomer) => self.group().end_introduction(newcomer)?,
            Action::Dismiss(node, incarnation) => self.group().dismiss(node.0, incarnation)?,
            Action::Settle(node, incarnation) => self.group().settle(node.0, incarnation),
            Action::Send(to, message) => self.send(&to, message)?,
            Action::Update(request) => self.tell_updater(ToUpdater::Update(request)),
            Action::Snapshot { incarnation, exact } => self.tell_updater(ToUpdater::Snapshot { incarnation, exact }),
            Action::Record(record) => {
                self.screenshots.finish(record.frame, site, |node| record.nodes.get(node).is_some_and(Option::is_some));
                self.parts.reporter.record(&record)?;
                if self.parts.console.remotes.is_watched() {
                    self.parts.console.count(&record, self.parts.reporter.tasks(&record));
                }
            }
            Action::Auxiliary(message) => self.on_auxiliary(message),
            Action::SendChunk(asker, id) => self.read_chunk(asker, id),
            Action::MembersChanged => {
                let pids = self.machine.nodes().map(|status| status.active_pid);
                self.parts.hub.register(site.nodes.iter().zip(pids).filter_map(|(node, pid)| Some((node, pid?))));
            }
            Action::FileProgress(fraction) => self.parts.reporter.show_file_progress(fraction),
            Action::Crashed(node, fault) => self.parts.console.note_crash(&site.nodes[node].name, fault),
            Action::Warn(node, message) => self.parts.reporter.warn(site, node, &message),
            Action::Inform(node, message) => self.parts.reporter.inform(site, node, &message),
            Action::Reloaded(outcome) => self.on_reloaded(outcome),
            Action::Planned | Action::End(_) => {}
        }
        Ok(())
    }

    fn group(&self) -> &NodeGroup<FromNode> {
        self.group.as_ref().expect("the machine starts the nodes first")
    }

    /// An updater that has ended has said why.
    fn tell_updater(&self, request: ToUpdater) {
        self.parts.updater.send(request).ok();
    }

    fn send(&mut self, to: &[Incarnation], message: ToNode) -> Result<(), Error> {
        let (step, frame) = message.step_of_frame().unzip();
        let _span = tracing::trace_span!(target: "cyclorama::frame", "send", step, frame).entered();
        match (&message, to) {
            // A newcomer may be slow to take these, and nobody else is to wait for that.
            (ToNode::Join(..) | ToNode::Restore(_), &[newcomer]) => self.group().send_later(newcomer, message),
            (ToNode::Step(_), _) => to.iter().for_each(|&newcomer| self.group().send_later(newcomer, message.clone())),
            _ => {
                let mut messages = vec![message];
                messages.extend(self.take_plan_for(to));
                self.group().send(to, messages)?;
            }
        }
        Ok(())
    }

    /// A plan that needs no estimates is ready with its frame's state. Sending both at once wakes each node only once.
    fn take_plan_for(&mut self, to: &[Incarnation]) -> Option<ToNode> {
        let is_plan = |action: &mut Action| matches!(action, Action::Send(others, ToNode::Plan(..)) if others == to);
        let Action::Send(_, plan) = self.actions.pop_front_if(is_plan)? else { return None };
        Some(plan)
    }

    /// The deployment whose nodes run: that of a reload from when it starts any, and else the present one.
    fn running_deployment(&self) -> &Deployment {
        let next = self.reload.as_ref().and_then(|reload| reload.next.as_ref());
        next.filter(|next| std::ptr::eq(&*next.show, self.machine.show())).unwrap_or(&self.parts.deployment)
    }

    fn all_files(&self) -> Vec<ShowFile> {
        [&self.running_deployment().shares.files[..], &self.later_files.1].concat()
    }

    fn start_nodes(&mut self) -> Result<(), ClusterError> {
        // The old nodes go first, since the new ones may want their displays.
        self.group = None;
        self.group_number += 1;
        let number = self.group_number;
        let sender = self.parts.sender.clone();
        let on_event = move |event| {
            sender.send(Incoming::Group(number, event)).ok();
        };
        let program = Program { title: self.parts.hub.title(), files: self.all_files() };
        let specs = self.running_deployment().node_specs();
        self.group = Some(NodeGroup::start(specs, &program, self.parts.hub.registration.as_deref(), on_event)?);
        if self.later_files.0 > 0 {
            self.share_files();
        }
        Ok(())
    }

    fn share_files(&self) {
        self.group().share(self.later_files.0, &self.all_files());
    }

    /// The barrier must not wait for the disk.
    fn read_chunk(&mut self, asker: Incarnation, id: ChunkId) {
        let reader = self.chunk_reader.get_or_insert_with(|| {
            let (reader, requests) = flume::unbounded();
            let chunks = self.parts.chunks.clone();
            let sender = self.parts.sender.clone();
            std::thread::spawn(move || {
                requests
                    .iter()
                    .try_for_each(|(asker, id)| sender.send(Incoming::ChunkRead(asker, chunks.read(id))).ok())
            });
            reader
        });
        reader.send((asker, id)).ok();
    }

    fn on_auxiliary(&mut self, message: Auxiliary) {
        let show = self.machine.show();
        match message {
            // This must work while the application is stuck.
            Auxiliary::Input(Input::Key(key)) if key == "Escape" => self.parts.stop.store(true, Ordering::Relaxed),
            Auxiliary::Input(input) => self.tell_updater(ToUpdater::Input(input)),
            Auxiliary::Pressed { display } => self.tell_updater(ToUpdater::Pressed { display }),
            Auxiliary::WindowClosed => self.parts.stop.store(true, Ordering::Relaxed),
            Auxiliary::Picture { frame, display, png } => {
                if let Some(display) = show.site.displays.get(display) {
                    self.parts.reporter.add_picture(&display.name, frame, png.into_vec());
                }
            }
            Auxiliary::Screenshot { frame, display, pixels } => {
                self.parts.reporter.add_pixels(frame, display, &pixels);
                self.screenshots.add(frame, display, pixels, &show.site);
            }
            Auxiliary::Thumbnail { display, jpeg } => {
                if let Some(display) = show.site.displays.get(display) {
                    self.parts.console.remotes.post_thumbnail(display.name.clone(), jpeg);
                }
            }
        }
    }

    fn on_order(&mut self, order: PendingOrder) {
        let site = &self.machine.show().site;
        match (&order.order, self.parts.hub.addressee(&order, site)) {
            _ if !self.machine.is_running() => order.answer(Err("the show is still starting".into())),
            (Order::Quit, Some(node)) => {
                self.handle(Event::StopNode(node));
                order.answer(Ok(Outcome::Done));
            }
            (Order::Reload { by: Some((host, name)), .. }, _) if !self.parts.hub.concerns(site, host, name) => {
                order.answer(Ok(Outcome::NotApplicable));
            }
            (Order::Reload { site: other_site, .. }, _) => {
                // Reading the site and asking the hub take time, which the frames do not have.
                let other_site = other_site.as_ref().map(Into::into);
                let deployment = self.parts.deployment.clone();
                let options = self.parts.options.clone();
                let hub = self.parts.hub.clone();
                let sender = self.parts.sender.clone();
                std::thread::spawn(move || {
                    sender.send(Incoming::SiteRead(deployment.reloaded(other_site, &options, &hub))).ok()
                });
                self.reload = Some(PendingReload { order, next: None });
            }
            _ => order.answer(Err("that is for a daemon".into())),
        }
    }

    fn on_site_read(&mut self, next: Result<Deployment, Error>) {
        let Some(PendingReload { order, .. }) = self.reload.take() else { return };
        match next.and_then(|next| self.parts.reporter.check(&next.show.site).map(|()| next)) {
            Ok(next) => {
                let reload =
                    Reload { show: next.show.clone(), keeps_nodes: self.parts.deployment.has_nodes_for(&next) };
                self.reload = Some(PendingReload { order, next: Some(next) });
                self.handle(Event::Reload(reload));
            }
            Err(error) => order.answer(Err(format!("{error}; the show goes on as it was"))),
        }
    }

    fn on_reloaded(&mut self, outcome: Result<(), Failure>) {
        let Some(PendingReload { order, next: Some(next) }) = self.reload.take() else { return };
        let site = &self.machine.show().site;
        match outcome {
            Ok(()) => {
                self.parts.reporter.inform(site, None, "reloaded");
                self.parts.reporter.set_site(site);
                self.tell_updater(ToUpdater::SetSite(next.show.clone()));
                self.parts.deployment = next;
                order.answer(Ok(Outcome::Done));
            }
            Err(failure) => {
                self.parts.reporter.warn(site, None, &format!("the show returns to its site: {failure}"));
                order.answer(Err(format!("{failure}; the show returns to its site")));
            }
        }
    }
}
