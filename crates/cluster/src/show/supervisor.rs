//! Keeping one show's nodes running on one host. A daemon has a supervisor for each show, and the coordinator has one for
//! the nodes of its own machine.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions};

use super::folder;
use super::messages::{
    Detached, Exit, Incarnation, Network, NodeAddresses, NodeSpec, SupervisorCommand, SupervisorEvent, Ticket,
};
use crate::link::encode;
use crate::random;

/// The wait before a restart doubles from the first to the last, until the node has settled.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(30)];
/// For opening its doors.
const PATIENCE: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);
/// A process that is stuck in a driver may never end.
const DYING: Duration = Duration::from_secs(2);

/// Adds what is particular to the host to each node's command.
type Prepare = Box<dyn Fn(&NodeSpec, &mut Command) -> io::Result<()> + Send>;

/// What a supervisor's nodes are.
pub(crate) struct Premises {
    pub program: PathBuf,
    pub is_near: bool,
    pub network: Option<Network>,
    pub prepare: Prepare,
}

enum Event {
    Duty(SupervisorCommand),
    /// Something happened to the process with that key.
    Process(u64, ProcessEvent),
    Close,
}

enum ProcessEvent {
    Listening(Result<Box<NodeAddresses>, String>),
    Detached,
    Exited,
}

/// A node's process. It outlasts its incarnation if it keeps its windows when it loses its coordinator.
struct Process {
    /// A random number that names it in events.
    key: u64,
    child: Child,
    socket: UnixStream,
    incarnation: Incarnation,
    state: ProcessState,
}

enum ProcessState {
    AwaitingTicket,
    /// It was sent its ticket at that time.
    Starting(Instant),
    Listening(Box<NodeAddresses>),
}

struct Kept {
    node: usize,
    seat: NodeSpec,
    process: Option<Process>,
    start_at: Instant,
    back_off: Duration,
}

/// Its nodes are killed when it is dropped, and by the kernel if its process is.
pub(crate) struct Supervisor {
    events: flume::Sender<Event>,
    thread: Option<JoinHandle<()>>,
}

impl Supervisor {
    pub fn start(premises: Premises, tell: impl Fn(SupervisorEvent) + Send + 'static) -> Self {
        let ((sender, events), stamp) = (flume::unbounded(), stamp(&premises.program));
        let (kept, dying) = Default::default();
        let mut work = Work { premises, stamp, tell, events: sender.clone(), kept, dying, is_paused: false };
        // The kernel ends a node with the thread that started it, so one thread starts them all.
        Self { events: sender, thread: Some(std::thread::spawn(move || work.run(&events))) }
    }

    pub fn tell(&self, duty: SupervisorCommand) {
        self.events.send(Event::Duty(duty)).ok();
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.events.send(Event::Close).ok();
        self.thread.take().map(JoinHandle::join);
    }
}

/// Windows open on Wayland wherever it is named, and on X otherwise.
pub(crate) fn name_desktop(command: &mut Command, desktop: Option<&str>) {
    match desktop {
        Some(screen) if screen.contains(':') => command.env("DISPLAY", screen).env_remove("WAYLAND_DISPLAY"),
        Some(socket) => command.env("WAYLAND_DISPLAY", socket).env_remove("DISPLAY"),
        None => command,
    };
}

/// Changes when the file is replaced.
fn stamp(program: &Path) -> Option<(u64, i64, i64)> {
    program.metadata().ok().map(|found| (found.ino(), found.mtime(), found.mtime_nsec()))
}

struct Work<F> {
    premises: Premises,
    stamp: Option<(u64, i64, i64)>,
    tell: F,
    events: flume::Sender<Event>,
    kept: Vec<Kept>,
    dying: Vec<Child>,
    is_paused: bool,
}

impl<F: Fn(SupervisorEvent)> Work<F> {
    fn run(&mut self, events: &flume::Receiver<Event>) {
        loop {
            match events.recv_timeout(TICK) {
                Ok(Event::Duty(command)) => self.obey(command),
                Ok(Event::Process(key, event)) => {
                    if let Some(index) = self.find(|process| process.key == key) {
                        self.on_process_event(index, event);
                    }
                }
                Ok(Event::Close) => break,
                Err(_) => {}
            }
            self.tend();
        }
        self.keep(Vec::new());
        let since = Instant::now();
        while !self.dying.is_empty() && since.elapsed() < DYING {
            std::thread::sleep(Duration::from_millis(1));
            self.tend();
        }
        folder::sweep(&std::env::temp_dir());
    }

    fn obey(&mut self, command: SupervisorCommand) {
        match command {
            SupervisorCommand::Keep(specs) => self.keep(specs),
            SupervisorCommand::Pause => self.is_paused = true,
            SupervisorCommand::Dismiss(incarnation) => {
                if let Some(index) = self.find(|process| process.incarnation == incarnation) {
                    self.end(index, Exit::Silent);
                }
            }
            SupervisorCommand::Settled(incarnation) => {
                if let Some(index) = self.find(|process| process.incarnation == incarnation) {
                    self.kept[index].back_off = BACK_OFF[0];
                }
            }
        }
    }

    fn on_process_event(&mut self, index: usize, event: ProcessEvent) {
        let Kept { node, process: Some(process), .. } = &mut self.kept[index] else { return };
        match event {
            ProcessEvent::Listening(Ok(addresses)) => {
                process.state = ProcessState::Listening(addresses);
                self.announce(&self.kept[index]);
            }
            ProcessEvent::Listening(Err(cause)) => self.end(index, Exit::Failed(cause)),
            ProcessEvent::Detached => {
                let incarnation = std::mem::replace(&mut process.incarnation, Incarnation(random()));
                process.state = ProcessState::AwaitingTicket;
                (self.tell)(SupervisorEvent::Ended { node: *node, incarnation, exit: Exit::DETACHED });
            }
            ProcessEvent::Exited => {
                let exit = process.child.wait().map_or(Exit::Silent, |status| Exit::Exited(status.into_raw()));
                self.end(index, exit);
            }
        }
    }

    fn find(&self, is_wanted: impl Fn(&Process) -> bool) -> Option<usize> {
        self.kept.iter().position(|kept| kept.process.as_ref().is_some_and(&is_wanted))
    }

    fn keep(&mut self, seats: Vec<(usize, NodeSpec)>) {
        let is_same = |kept: &Kept, (node, seat): &(usize, NodeSpec)| kept.node == *node && kept.seat == *seat;
        for unwanted in self.kept.extract_if(.., |kept| !seats.iter().any(|seat| is_same(kept, seat))) {
            self.dying.extend(unwanted.process.map(Process::kill));
        }
        for wanted in seats {
            if !self.kept.iter().any(|kept| is_same(kept, &wanted)) {
                let (node, seat) = wanted;
                self.kept.push(Kept { node, seat, process: None, start_at: Instant::now(), back_off: BACK_OFF[0] });
            }
        }
        for kept in &mut self.kept {
            kept.start_at = Instant::now();
            kept.back_off = BACK_OFF[0];
        }
        self.is_paused = false;
        for kept in &self.kept {
            self.announce(kept);
        }
    }

    fn announce(&self, kept: &Kept) {
        if let Some(Process { incarnation, child, state: ProcessState::Listening(addresses), .. }) = &kept.process {
            let addresses = addresses.clone();
            (self.tell)(SupervisorEvent::Started {
                node: kept.node,
                incarnation: *incarnation,
                pid: child.id(),
                addresses,
            });
        }
    }

    fn end(&mut self, index: usize, exit: Exit) {
        let kept = &mut self.kept[index];
        let process = kept.process.take();
        let incarnation = process.as_ref().map_or_else(|| Incarnation(random()), |process| process.incarnation);
        kept.back_off();
        (self.tell)(SupervisorEvent::Ended { node: kept.node, incarnation, exit });
        self.dying.extend(process.map(Process::kill));
    }

    fn tend(&mut self) {
        self.dying.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        for index in 0..self.kept.len() {
            if let Err(cause) = self.tend_node(index) {
                self.end(index, Exit::Failed(cause));
            }
        }
    }

    /// Starts a node's process when that is due, and sends it a ticket when it waits for one.
    fn tend_node(&mut self, index: usize) -> Result<(), String> {
        if self.kept[index].process.is_none() && !self.is_paused && Instant::now() >= self.kept[index].start_at {
            let failure = |error| format!("{} cannot be started: {error}", self.premises.program.display());
            self.kept[index].process = Some(self.start(&self.kept[index].seat).map_err(failure)?);
        }
        let Kept { node, process: Some(process), .. } = &mut self.kept[index] else { return Ok(()) };
        match process.state {
            ProcessState::AwaitingTicket if !self.is_paused => {
                let ticket = Ticket {
                    node: *node,
                    incarnation: process.incarnation,
                    supervisor_pid: std::process::id(),
                    is_near: self.premises.is_near,
                    network: self.premises.network.clone(),
                };
                // Writing fails only if the process has ended, which is reported with its status.
                process.socket.write_all(&encode(&ticket).map_err(|error| error.to_string())?).ok();
                process.state = ProcessState::Starting(Instant::now());
                Ok(())
            }
            ProcessState::Starting(since) if since.elapsed() > PATIENCE => {
                Err(format!("its process said nothing for {PATIENCE:?}"))
            }
            _ => Ok(()),
        }
    }

    fn start(&self, seat: &NodeSpec) -> io::Result<Process> {
        let Premises { program, prepare, .. } = &self.premises;
        if stamp(program) != self.stamp {
            return Err(io::Error::other("it has been replaced by another build; start the show again"));
        }
        let (socket, theirs) = UnixStream::pair()?;
        let reader = socket.try_clone()?;
        let mut command = Command::new(program);
        // In a group of its own, a node does not get the terminal's Ctrl-C; the coordinator ends the show.
        command.args(["node", "--", &seat.name]).stdin(OwnedFd::from(theirs)).process_group(0);
        prepare(seat, &mut command)?;
        name_desktop(&mut command, seat.desktop.as_deref());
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

impl Kept {
    fn back_off(&mut self) {
        (self.start_at, self.back_off) = (Instant::now() + self.back_off, (2 * self.back_off).min(BACK_OFF[1]));
    }
}

impl Process {
    fn kill(mut self) -> Child {
        // It fails only for a process that has ended.
        self.child.kill().ok();
        self.child
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_keeps_crashing_is_restarted_ever_more_slowly() {
        let (sender, notices) = flume::unbounded();
        let prepare = Box::new(|_: &NodeSpec, _: &mut Command| Ok(()));
        let premises = Premises { program: "/bin/false".into(), is_near: true, network: None, prepare };
        let supervisor = Supervisor::start(premises, move |notice| drop(sender.send((notice, Instant::now()))));
        supervisor.tell(SupervisorCommand::Keep(vec![(
            0,
            NodeSpec { name: "a".into(), host: None, desktop: None, displays: Vec::new() },
        )]));
        let ends: Vec<_> = notices.iter().take(4).collect();
        assert!(
            ends.iter().all(|end| matches!(end.0, SupervisorEvent::Ended { exit: Exit::Exited(0x100), .. })),
            "{ends:?}"
        );
        assert!(ends[3].1 - ends[2].1 >= Duration::from_millis(390), "{ends:?}");
    }
}
