//! The thread that starts, watches and restarts the processes of nodes.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, WaitId, WaitIdOptions};

use super::messages::{
    Detached, Exit, Incarnation, IndexedNode, Network, NodeAddresses, NodeSpec, SupervisorCommand, SupervisorEvent,
    Ticket,
};
use super::socket_folder;
use crate::environment::set_desktop;
use crate::error::ClusterError;
use crate::link::encode;
use crate::util::random;

/// The wait before a restart doubles from the least to the greatest, until the node has settled.
const MIN_BACK_OFF: Duration = Duration::from_millis(100);
const MAX_BACK_OFF: Duration = Duration::from_secs(30);
/// How long a node may take to open its listeners.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the nodes of a lost coordinator may take to notice that, once another has come. It is a few heartbeats.
const DETACH_TIMEOUT: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);
/// How long a closing supervisor waits for killed processes. A process that is stuck in a driver may never end.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
/// A node has one link, so one thread accepts and receives. With Zenoh's usual three, each message wakes several.
/// Sending keeps its own thread, so that heartbeats go on while a large message is decoded.
const NODE_ZENOH_THREADS: &str = "(rx: (worker_threads: 1), acc: (handover: rx))";

/// Why a node does not come to listen.
#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error("{} cannot be started: it has been replaced by another build; start the show again", .0.display())]
    Replaced(PathBuf),
    #[error("{} cannot be started: {cause}", program.display())]
    Spawn { program: PathBuf, cause: io::Error },
    #[error(transparent)]
    Ticket(#[from] ClusterError),
    #[error("its process said nothing for {LISTEN_TIMEOUT:?}")]
    TimedOut,
}

/// Adds what is particular to the host to each node's command.
type Prepare = Box<dyn Fn(&NodeSpec, &mut Command) -> io::Result<()> + Send>;

/// How a supervisor starts its nodes.
pub(crate) struct SupervisorOptions {
    pub program: PathBuf,
    /// Whether the supervisor is part of the coordinator itself.
    pub is_near: bool,
    /// The network is needed only if the show has other hosts.
    pub network: Option<Network>,
    pub prepare: Prepare,
}

enum Event {
    Command(SupervisorCommand),
    /// Something happened to the process with that key.
    Process(u64, ProcessEvent),
    NewCoordinator,
    Close,
}

enum ProcessEvent {
    Listening(Result<Box<NodeAddresses>, String>),
    Detached,
    Exited,
}

/// A node's process. It outlasts its incarnation if it keeps its windows when it loses its coordinator.
struct Process {
    /// A random number that names the process in events.
    key: u64,
    child: Child,
    socket: UnixStream,
    incarnation: Incarnation,
    state: ProcessState,
}

enum ProcessState {
    AwaitingTicket,
    /// The process was sent its ticket at that time.
    Starting(Instant),
    Listening(Box<NodeAddresses>),
    /// The process has left the show as that incarnation. It gets a ticket once a coordinator shows that it lives, by
    /// dismissing that incarnation or by naming its nodes anew.
    Detached(Incarnation),
    /// At that time another coordinator came, and the process still served the one before. The new one is told nothing
    /// of it until it has detached.
    Inherited(Instant),
}

struct SupervisedNode {
    /// The node's place in the site.
    index: usize,
    spec: NodeSpec,
    process: Option<Process>,
    /// When to start a process, if there is none.
    start_at: Instant,
    /// The wait after the next failure.
    back_off: Duration,
}

/// A supervisor's nodes are killed when it is dropped, and by the kernel if its own process is killed.
pub(crate) struct Supervisor {
    events: flume::Sender<Event>,
    thread: Option<JoinHandle<()>>,
}

impl Supervisor {
    pub fn start(options: SupervisorOptions, on_event: impl Fn(SupervisorEvent) + Send + 'static) -> Self {
        let (sender, events) = flume::unbounded();
        let mut worker = Worker {
            program_stamp: FileStamp::of(&options.program),
            options,
            on_event,
            events: sender.clone(),
            nodes: Vec::new(),
            dying: Vec::new(),
            is_paused: false,
        };
        // The kernel ends a node with the thread that started it, so one thread starts them all.
        Self { events: sender, thread: Some(std::thread::spawn(move || worker.run(&events))) }
    }

    pub fn send(&self, command: SupervisorCommand) {
        self.events.send(Event::Command(command)).ok();
    }

    /// Says that the commands from now on are another coordinator's, which takes the nodes over.
    pub fn change_coordinator(&self) {
        self.events.send(Event::NewCoordinator).ok();
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.events.send(Event::Close).ok();
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

/// What changes when a file is replaced.
#[derive(PartialEq)]
struct FileStamp {
    inode: u64,
    modified: Option<SystemTime>,
}

impl FileStamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { inode: metadata.ino(), modified: metadata.modified().ok() })
    }
}

struct Worker<F> {
    options: SupervisorOptions,
    /// The stamp that the program had when the show began.
    program_stamp: Option<FileStamp>,
    on_event: F,
    events: flume::Sender<Event>,
    nodes: Vec<SupervisedNode>,
    /// The processes that were killed, and are not reaped yet.
    dying: Vec<Child>,
    is_paused: bool,
}

impl<F: Fn(SupervisorEvent)> Worker<F> {
    fn run(&mut self, events: &flume::Receiver<Event>) {
        loop {
            match events.recv_timeout(TICK) {
                Ok(Event::Command(command)) => self.on_command(command),
                Ok(Event::Process(key, event)) => {
                    if let Some(index) = self.find(|process| process.key == key) {
                        self.on_process_event(index, event);
                    }
                }
                Ok(Event::NewCoordinator) => {
                    for process in self.processes() {
                        if matches!(process.state, ProcessState::Starting(_) | ProcessState::Listening(_)) {
                            process.state = ProcessState::Inherited(Instant::now());
                        }
                    }
                }
                Ok(Event::Close) => break,
                Err(_) => {}
            }
            self.tick();
        }
        self.keep(Vec::new());
        let since = Instant::now();
        while !self.dying.is_empty() && since.elapsed() < KILL_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
            self.tick();
        }
        socket_folder::remove_abandoned(&std::env::temp_dir());
    }

    fn on_command(&mut self, command: SupervisorCommand) {
        match command {
            SupervisorCommand::Keep(specs) => self.keep(specs),
            SupervisorCommand::Pause => self.is_paused = true,
            SupervisorCommand::Dismiss(incarnation) => {
                if let Some(index) = self.find(|process| process.incarnation == incarnation) {
                    self.end(index, Exit::Silent);
                }
                self.readmit(|left_as| left_as == incarnation);
            }
            SupervisorCommand::Settled(incarnation) => {
                if let Some(index) = self.find(|process| process.incarnation == incarnation) {
                    self.nodes[index].back_off = MIN_BACK_OFF;
                }
            }
        }
    }

    fn on_process_event(&mut self, index: usize, event: ProcessEvent) {
        let SupervisedNode { index: node, process: Some(process), .. } = &mut self.nodes[index] else { return };
        if matches!(process.state, ProcessState::Inherited(_)) {
            match event {
                ProcessEvent::Listening(_) => {}
                ProcessEvent::Detached => {
                    process.incarnation = Incarnation(random());
                    process.state = ProcessState::AwaitingTicket;
                }
                ProcessEvent::Exited => self.discard(index),
            }
            return;
        }
        match event {
            ProcessEvent::Listening(Ok(addresses)) => {
                process.state = ProcessState::Listening(addresses);
                self.announce(&self.nodes[index]);
            }
            ProcessEvent::Listening(Err(cause)) => self.end(index, Exit::Failed(cause)),
            ProcessEvent::Detached => {
                let incarnation = std::mem::replace(&mut process.incarnation, Incarnation(random()));
                process.state = ProcessState::Detached(incarnation);
                (self.on_event)(SupervisorEvent::Ended { node: *node, incarnation, exit: Exit::DETACHED });
            }
            ProcessEvent::Exited => {
                let exit = process.child.wait().map_or(Exit::Silent, |status| Exit::Exited(status.into_raw()));
                self.end(index, exit);
            }
        }
    }

    fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        self.nodes.iter_mut().filter_map(|node| node.process.as_mut())
    }

    /// Lets the detached processes that left as these incarnations have a ticket.
    fn readmit(&mut self, is_wanted: impl Fn(Incarnation) -> bool) {
        for process in self.processes() {
            if matches!(process.state, ProcessState::Detached(left_as) if is_wanted(left_as)) {
                process.state = ProcessState::AwaitingTicket;
            }
        }
    }

    /// Ends a process that the coordinator has never heard of.
    fn discard(&mut self, index: usize) {
        self.dying.extend(self.nodes[index].process.take().map(Process::kill));
    }

    fn find(&self, is_wanted: impl Fn(&Process) -> bool) -> Option<usize> {
        self.nodes.iter().position(|node| node.process.as_ref().is_some_and(&is_wanted))
    }

    fn keep(&mut self, wanted: Vec<IndexedNode>) {
        let is_same = |node: &SupervisedNode, other: &IndexedNode| node.index == other.index && node.spec == other.spec;
        for unwanted in self.nodes.extract_if(.., |node| !wanted.iter().any(|other| is_same(node, other))) {
            if let Some(process) = unwanted.process {
                self.dying.push(process.kill());
            }
        }
        for other in wanted {
            if !self.nodes.iter().any(|node| is_same(node, &other)) {
                let IndexedNode { index, spec } = other;
                self.nodes.push(SupervisedNode {
                    index,
                    spec,
                    process: None,
                    start_at: Instant::now(),
                    back_off: MIN_BACK_OFF,
                });
            }
        }
        for node in &mut self.nodes {
            node.start_at = Instant::now();
            node.back_off = MIN_BACK_OFF;
        }
        self.is_paused = false;
        self.readmit(|_| true);
        for node in &self.nodes {
            self.announce(node);
        }
    }

    /// Reports that the node has started, if it listens.
    fn announce(&self, node: &SupervisedNode) {
        if let Some(Process { incarnation, child, state: ProcessState::Listening(addresses), .. }) = &node.process {
            let addresses = addresses.clone();
            (self.on_event)(SupervisorEvent::Started {
                node: node.index,
                incarnation: *incarnation,
                pid: child.id(),
                addresses,
            });
        }
    }

    /// Ends the node's present incarnation, and schedules the next.
    fn end(&mut self, index: usize, exit: Exit) {
        let node = &mut self.nodes[index];
        let process = node.process.take();
        let incarnation = process.as_ref().map_or_else(|| Incarnation(random()), |process| process.incarnation);
        node.back_off();
        (self.on_event)(SupervisorEvent::Ended { node: node.index, incarnation, exit });
        if let Some(process) = process {
            self.dying.push(process.kill());
        }
    }

    fn tick(&mut self) {
        self.dying.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        for index in 0..self.nodes.len() {
            if let Err(error) = self.tick_node(index) {
                self.end(index, Exit::Failed(error.to_string()));
            }
        }
    }

    /// Starts a node's process when that is due, and sends it a ticket when it waits for one.
    fn tick_node(&mut self, index: usize) -> Result<(), StartError> {
        if self.nodes[index].process.is_none() && !self.is_paused && Instant::now() >= self.nodes[index].start_at {
            self.nodes[index].process = Some(self.start(&self.nodes[index].spec)?);
        }
        let SupervisedNode { index: node, process: Some(process), .. } = &mut self.nodes[index] else { return Ok(()) };
        match process.state {
            ProcessState::AwaitingTicket if !self.is_paused => {
                let ticket = Ticket {
                    node: *node,
                    incarnation: process.incarnation,
                    supervisor_pid: std::process::id(),
                    is_near: self.options.is_near,
                    network: self.options.network.clone(),
                };
                // Writing fails only if the process has ended, which is reported with its status.
                process.socket.write_all(&encode(&ticket)?).ok();
                process.state = ProcessState::Starting(Instant::now());
                Ok(())
            }
            ProcessState::Starting(since) if since.elapsed() > LISTEN_TIMEOUT => Err(StartError::TimedOut),
            ProcessState::Inherited(since) if since.elapsed() > DETACH_TIMEOUT => {
                self.discard(index);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn start(&self, spec: &NodeSpec) -> Result<Process, StartError> {
        let program = &self.options.program;
        if FileStamp::of(program) != self.program_stamp {
            return Err(StartError::Replaced(program.clone()));
        }
        self.spawn(spec).map_err(|cause| StartError::Spawn { program: program.clone(), cause })
    }

    fn spawn(&self, spec: &NodeSpec) -> io::Result<Process> {
        let SupervisorOptions { program, prepare, .. } = &self.options;
        let (socket, theirs) = UnixStream::pair()?;
        let reader = socket.try_clone()?;
        let mut command = Command::new(program);
        // In a group of its own, a node does not get the terminal's Ctrl-C; the coordinator ends the show.
        command.args(["node", "--", &spec.name]).stdin(OwnedFd::from(theirs)).process_group(0);
        prepare(spec, &mut command)?;
        set_desktop(&mut command, spec.desktop.as_deref());
        command.env("ZENOH_RUNTIME", NODE_ZENOH_THREADS);
        if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
            // Without a login, Mesa's layer for ordering GPUs prints errors about Wayland. We order them ourselves.
            command.env("NODEVICE_SELECT", "1");
        }
        let child = command.spawn()?;
        let key = random();
        let pid = Pid::from_child(&child);
        let events = self.events.clone();
        std::thread::spawn(move || {
            watch(&reader, pid, |event| {
                events.send(Event::Process(key, event)).ok();
            });
        });
        Ok(Process { key, child, socket, incarnation: Incarnation(random()), state: ProcessState::AwaitingTicket })
    }
}

/// Reports what a process says, and then its end.
fn watch(socket: &UnixStream, pid: Pid, on_event: impl Fn(ProcessEvent)) {
    while let Ok(answer) = ciborium::from_reader(socket) {
        on_event(ProcessEvent::Listening(answer));
        let Ok(Detached) = ciborium::from_reader(socket) else { break };
        on_event(ProcessEvent::Detached);
    }
    // The process is not reaped here, so that its id stays ours to signal.
    let wait = || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    rustix::io::retry_on_intr(wait).ok();
    on_event(ProcessEvent::Exited);
}

impl SupervisedNode {
    fn back_off(&mut self) {
        self.start_at = Instant::now() + self.back_off;
        self.back_off = (2 * self.back_off).min(MAX_BACK_OFF);
    }
}

impl Process {
    fn kill(mut self) -> Child {
        // Killing fails only for a process that has ended.
        self.child.kill().ok();
        self.child
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_keeps_crashing_is_restarted_ever_more_slowly() {
        let (sender, events) = flume::unbounded();
        let prepare = Box::new(|_: &NodeSpec, _: &mut Command| Ok(()));
        let options = SupervisorOptions { program: "/bin/false".into(), is_near: true, network: None, prepare };
        let supervisor = Supervisor::start(options, move |event| {
            sender.send((event, Instant::now())).ok();
        });
        let spec = NodeSpec { name: "a".into(), host: None, desktop: None, displays: Vec::new() };
        supervisor.send(SupervisorCommand::Keep(vec![IndexedNode { index: 0, spec }]));
        let ends: Vec<_> = events.iter().take(4).collect();
        assert!(
            ends.iter().all(|end| matches!(end.0, SupervisorEvent::Ended { exit: Exit::Exited(0x100), .. })),
            "{ends:?}"
        );
        assert!(ends[3].1 - ends[2].1 >= Duration::from_millis(390), "{ends:?}");
    }
}
