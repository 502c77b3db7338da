//! Keeping one show's nodes running on one host. A daemon has a keeper for each show, and the coordinator has one for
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
use serde::{Deserialize, Serialize};

use super::crew::{Fate, Seat};
use super::{Doors, Network, Ticket, folder};
use crate::link::encode;
use crate::random;

/// The wait before a restart doubles from the first to the last, until the node has settled.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(30)];
/// For opening its doors.
const PATIENCE: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);
/// A process that is stuck in a driver may never end.
const DYING: Duration = Duration::from_secs(2);

/// What a keeper is told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Duty {
    /// Run these nodes, by their places in the site, and no others. Those that run already are announced again.
    Keep(Vec<(usize, Seat)>),
    /// Start nothing until the next `Keep`.
    Pause,
    /// Kill that life, and start another.
    Dismiss(u64),
    /// That life works, so the next restart need not wait long.
    Settled(u64),
}

/// What a keeper says of a node.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Notice {
    Started { node: usize, life: u64, pid: u32, doors: Box<Doors> },
    Ended { node: usize, life: u64, fate: Fate },
}

/// Adds what is particular to the host to each node's command.
type Prepare = Box<dyn Fn(&Seat, &mut Command) -> io::Result<()> + Send>;

/// What a keeper's nodes are.
pub(crate) struct Premises {
    pub program: PathBuf,
    pub is_near: bool,
    pub network: Option<Network>,
    pub prepare: Prepare,
}

enum Event {
    Duty(Duty),
    Opened(u64, Result<Box<Doors>, String>),
    Exited(u64),
    Close,
}

struct Life {
    id: u64,
    child: Child,
    began: Instant,
    doors: Option<Box<Doors>>,
}

struct Kept {
    node: usize,
    seat: Seat,
    life: Option<Life>,
    start_at: Instant,
    back_off: Duration,
}

/// Its nodes are killed when it is dropped, and by the kernel if its process is.
pub(crate) struct Keeper {
    events: flume::Sender<Event>,
    thread: Option<JoinHandle<()>>,
}

impl Keeper {
    pub fn start(premises: Premises, tell: impl Fn(Notice) + Send + 'static) -> Self {
        let ((sender, events), stamp) = (flume::unbounded(), stamp(&premises.program));
        let (kept, dying) = Default::default();
        let mut work = Work { premises, stamp, tell, events: sender.clone(), kept, dying, is_paused: false };
        // The kernel ends a node with the thread that started it, so one thread starts them all.
        Self { events: sender, thread: Some(std::thread::spawn(move || work.run(&events))) }
    }

    pub fn tell(&self, duty: Duty) {
        self.events.send(Event::Duty(duty)).ok();
    }
}

impl Drop for Keeper {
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

impl<F: Fn(Notice)> Work<F> {
    fn run(&mut self, events: &flume::Receiver<Event>) {
        loop {
            match events.recv_timeout(TICK) {
                Ok(Event::Duty(Duty::Keep(seats))) => self.keep(seats),
                Ok(Event::Duty(Duty::Pause)) => self.is_paused = true,
                Ok(Event::Duty(Duty::Dismiss(life))) => self.end(life, |_| Fate::Silent),
                Ok(Event::Duty(Duty::Settled(life))) => {
                    self.find(life).into_iter().for_each(|k| k.back_off = BACK_OFF[0])
                }
                Ok(Event::Opened(life, Ok(doors))) => {
                    self.find(life).and_then(|kept| kept.life.as_mut()).map(|life| life.doors.insert(doors));
                    self.announce(|id| id == life);
                }
                Ok(Event::Opened(life, Err(cause))) => self.end(life, |_| Fate::Failed(cause)),
                Ok(Event::Exited(life)) => self.end(life, |child| match child.wait() {
                    Ok(status) => Fate::Exited(status.into_raw()),
                    Err(_) => Fate::Silent,
                }),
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

    fn find(&mut self, life: u64) -> Option<&mut Kept> {
        self.kept.iter_mut().find(|kept| kept.life.as_ref().is_some_and(|found| found.id == life))
    }

    fn keep(&mut self, seats: Vec<(usize, Seat)>) {
        let is_same = |kept: &Kept, (node, seat): &(usize, Seat)| kept.node == *node && kept.seat == *seat;
        for unwanted in self.kept.extract_if(.., |kept| !seats.iter().any(|seat| is_same(kept, seat))) {
            self.dying.extend(unwanted.life.map(Life::kill));
        }
        for wanted in seats {
            if !self.kept.iter().any(|kept| is_same(kept, &wanted)) {
                let (node, seat) = wanted;
                self.kept.push(Kept { node, seat, life: None, start_at: Instant::now(), back_off: BACK_OFF[0] });
            }
        }
        self.kept.iter_mut().for_each(|kept| (kept.start_at, kept.back_off) = (Instant::now(), BACK_OFF[0]));
        self.is_paused = false;
        self.announce(|_| true);
    }

    fn announce(&self, which: impl Fn(u64) -> bool) {
        for kept in &self.kept {
            if let Some(Life { id, child, doors: Some(doors), .. }) = kept.life.as_ref().filter(|life| which(life.id)) {
                (self.tell)(Notice::Started { node: kept.node, life: *id, pid: child.id(), doors: doors.clone() });
            }
        }
    }

    fn end(&mut self, id: u64, fate: impl FnOnce(&mut Child) -> Fate) {
        let Some(kept) = self.find(id) else { return };
        let (node, Some(mut life)) = (kept.node, kept.life.take()) else { return };
        kept.back_off();
        (self.tell)(Notice::Ended { node, life: id, fate: fate(&mut life.child) });
        self.dying.push(life.kill());
    }

    fn tend(&mut self) {
        self.dying.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        for index in 0..self.kept.len() {
            match &self.kept[index].life {
                Some(life) if life.doors.is_none() && life.began.elapsed() > PATIENCE => {
                    self.end(life.id, |_| Fate::Failed(format!("its process said nothing for {PATIENCE:?}")));
                }
                None if !self.is_paused && Instant::now() >= self.kept[index].start_at => {
                    let (started, kept) = (self.start(&self.kept[index]), &mut self.kept[index]);
                    match started {
                        Ok(life) => kept.life = Some(life),
                        Err(error) => {
                            kept.back_off();
                            let cause = format!("{} cannot be started: {error}", self.premises.program.display());
                            (self.tell)(Notice::Ended { node: kept.node, life: random(), fate: Fate::Failed(cause) });
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn start(&self, Kept { node, seat, .. }: &Kept) -> io::Result<Life> {
        let Premises { program, is_near, network, prepare } = &self.premises;
        if stamp(program) != self.stamp {
            return Err(io::Error::other("it has been replaced by another build; start the show again"));
        }
        let (id, (mut ours, theirs), mut command) = (random(), UnixStream::pair()?, Command::new(program));
        let ticket =
            Ticket { node: *node, life: id, keeper: std::process::id(), is_near: *is_near, network: network.clone() };
        ours.write_all(&encode(&ticket).map_err(io::Error::other)?)?;
        // In a group of its own, a node does not get the terminal's Ctrl-C; the coordinator ends the show.
        command.args(["node", "--", &seat.name]).stdin(OwnedFd::from(theirs)).process_group(0);
        prepare(seat, &mut command)?;
        name_desktop(&mut command, seat.desktop.as_deref());
        if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
            // Without a login, Mesa's layer for ordering GPUs prints errors about Wayland. We order them ourselves.
            command.env("NODEVICE_SELECT", "1");
        }
        let (child, events) = (command.spawn()?, self.events.clone());
        let pid = Pid::from_child(&child);
        std::thread::spawn(move || {
            ciborium::from_reader(&ours).map(|doors| events.send(Event::Opened(id, doors))).ok();
            // Without reaping it, so that its process id stays ours to signal.
            let wait = || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            rustix::io::retry_on_intr(wait).ok();
            events.send(Event::Exited(id)).ok();
        });
        Ok(Life { id, child, began: Instant::now(), doors: None })
    }
}

impl Kept {
    fn back_off(&mut self) {
        (self.start_at, self.back_off) = (Instant::now() + self.back_off, (2 * self.back_off).min(BACK_OFF[1]));
    }
}

impl Life {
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
        let prepare = Box::new(|_: &Seat, _: &mut Command| Ok(()));
        let premises = Premises { program: "/bin/false".into(), is_near: true, network: None, prepare };
        let keeper = Keeper::start(premises, move |notice| drop(sender.send((notice, Instant::now()))));
        keeper.tell(Duty::Keep(vec![(0, Seat { name: "a".into(), host: None, desktop: None, displays: Vec::new() })]));
        let ends: Vec<_> = notices.iter().take(4).collect();
        assert!(ends.iter().all(|end| matches!(end.0, Notice::Ended { fate: Fate::Exited(0x100), .. })), "{ends:?}");
        assert!(ends[3].1 - ends[2].1 >= Duration::from_millis(390), "{ends:?}");
    }
}
