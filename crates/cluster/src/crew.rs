//! The coordinator's side: the node processes that it started, and its link to them.

use std::marker::PhantomData;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::liveliness::LivelinessToken;

use crate::bus::{Bus, CONTROL_LEASE_MS};
use crate::folder::Folder;
use crate::{ClusterError, Ticket, cannot};

/// A process whose link has closed is given this long to end, so that its own exit status is the one reported.
const DYING: Duration = Duration::from_millis(100);

/// News from a node, by its place in the site.
#[derive(Debug)]
pub enum CrewEvent<M> {
    /// It sent something.
    Message(usize, M),
    /// Its link closed, or its heartbeat stopped.
    Lost(usize),
}

/// The nodes of one show, which send messages of type `M`. They are killed when this is dropped, and by the kernel if
/// the coordinator is.
pub struct Crew<M> {
    children: Vec<Child>,
    dismissed: Vec<bool>,
    bus: Bus,
    events: flume::Receiver<CrewEvent<M>>,
    folder: Option<Folder>,
    _presence: LivelinessToken,
    /// The kernel ends the nodes when the thread that started them ends, so the crew must stay on it.
    _thread: PhantomData<*const ()>,
}

impl<M: DeserializeOwned + Send + 'static> Crew<M> {
    /// Starts `count` processes, each of which must join with its ticket.
    pub fn start(count: usize, mut command: impl FnMut(Ticket) -> Command) -> Result<Self, ClusterError> {
        let folder = Folder::new(&std::env::temp_dir())?;
        let tickets: Vec<Ticket> = (0..count).map(|node| folder.ticket(node, count)).collect();
        let bus = Bus::open(&tickets[0].show(), 0, CONTROL_LEASE_MS, &[tickets[0].endpoint("control")], &[])?;
        let (sender, events) = flume::unbounded();
        let messages = sender.clone();
        bus.listen("up", move |node, message| drop(messages.send(CrewEvent::Message(node, message))))?;
        bus.watch("node", move |node, present| drop((!present).then(|| sender.send(CrewEvent::Lost(node)))))?;
        let (_presence, dismissed) = (bus.announce("coordinator")?, vec![false; count]);
        let mut crew = Self {
            children: Vec::new(),
            dismissed,
            bus,
            events,
            folder: Some(folder),
            _presence,
            _thread: PhantomData,
        };
        for ticket in tickets {
            // In a group of its own, a node does not get the terminal's Ctrl-C; the coordinator ends the show.
            let child = command(ticket).stdin(Stdio::null()).process_group(0).spawn();
            crew.children.push(child.map_err(cannot("start a node process"))?);
        }
        Ok(crew)
    }

    /// Removes the sockets' names once every link is up, so that not even SIGKILL leaves anything behind.
    pub fn close_doors(&mut self) {
        self.folder = None;
    }

    /// Sends to every node. Nodes get messages in the order of sending.
    pub fn broadcast(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.bus.send("down", message)
    }

    /// The next event from a node that has not been dismissed, or `None` after `patience`.
    pub fn next(&mut self, patience: Duration) -> Option<CrewEvent<M>> {
        let deadline = Instant::now() + patience;
        while let Ok(event) = self.events.recv_deadline(deadline) {
            let (CrewEvent::Message(node, _) | CrewEvent::Lost(node)) = event;
            if self.dismissed.get(node) == Some(&false) {
                return Some(event);
            }
        }
        // A node that ends before it has joined has no link to close.
        (0..self.children.len()).find(|&node| !self.dismissed[node] && self.status(node).is_some()).map(CrewEvent::Lost)
    }

    /// The node's process id.
    pub fn pid(&self, node: usize) -> u32 {
        self.children[node].id()
    }

    /// Kills a node and ignores whatever it has still to say. Returns how it ended, if it did so by itself.
    pub fn dismiss(&mut self, node: usize) -> Option<ExitStatus> {
        let since = Instant::now();
        while self.status(node).is_none() && since.elapsed() < DYING {
            std::thread::sleep(Duration::from_millis(1));
        }
        let status = self.status(node);
        self.dismissed[node] = true;
        // It fails only for a process that has ended.
        self.children[node].kill().ok();
        status
    }

    fn status(&mut self, node: usize) -> Option<ExitStatus> {
        self.children[node].try_wait().ok().flatten()
    }
}

impl<M> Drop for Crew<M> {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(|child| drop(child.kill()));
        // A process that is stuck in a driver may never end.
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.children.iter_mut().any(|child| matches!(child.try_wait(), Ok(None))) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
