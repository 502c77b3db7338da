//! A node's side: its link to the coordinator, and its mesh with the other nodes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::liveliness::LivelinessToken;

use crate::bus::{Bus, CONTROL_LEASE_MS, MESH_LEASE_MS};
use crate::porter::{Errand, Porter};
use crate::{ClusterError, Delivery, PieceId, Ticket, cannot};

/// News for a node.
#[derive(Debug)]
pub enum MemberEvent<M> {
    /// The coordinator sent something.
    Message(M),
    /// Another node's piece is here.
    Piece(Delivery),
    /// The link to that node closed, so its pieces cannot come.
    PeerLost(usize),
    /// The coordinator's link closed, or its heartbeat stopped.
    CoordinatorLost,
}

/// For sending to the coordinator from any thread.
#[derive(Clone)]
pub struct Uplink(Bus);

impl Uplink {
    /// Messages arrive in the order of sending.
    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.0.send("up", message)
    }
}

/// A node's place in a show.
pub struct Member {
    /// To the coordinator.
    pub uplink: Uplink,
    ticket: Ticket,
    porter: flume::Sender<Errand>,
    peers: flume::Receiver<usize>,
    _presence: [LivelinessToken; 2],
}

impl Member {
    /// Joins the show of the coordinator that started this process, which from now on dies with it. `tell` is called
    /// on other threads, and must only enqueue.
    pub fn join<M: DeserializeOwned>(
        ticket: Ticket,
        patience: Duration,
        tell: impl Fn(MemberEvent<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let silent = || ClusterError::Silent("the coordinator".into());
        let bound = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
        bound.map_err(|errno| cannot("bind the node's life to its coordinator's")(errno.into()))?;
        if rustix::process::getppid() != Pid::from_raw(ticket.coordinator as i32) {
            return Err(silent());
        }

        let control = Bus::open(&ticket.show(), ticket.node, CONTROL_LEASE_MS, &[], &[ticket.endpoint("control")])?;
        let (messages, losses, (found, coordinator)) = (tell.clone(), tell.clone(), flume::unbounded());
        control.listen("down", move |_, message| messages(MemberEvent::Message(message)))?;
        control.watch("coordinator", move |_, present| match present {
            true => drop(found.send(())),
            false => losses(MemberEvent::CoordinatorLost),
        })?;

        let earlier: Vec<String> = (0..ticket.node).map(|node| ticket.endpoint(node)).collect();
        let mesh = Bus::open(&ticket.show(), ticket.node, MESH_LEASE_MS, &[ticket.endpoint(ticket.node)], &earlier)?;
        let partings = tell.clone();
        let porter = Porter::start(mesh.clone(), ticket.node, move |delivery| tell(MemberEvent::Piece(delivery)))?;
        let (found, peers) = flume::unbounded();
        mesh.watch("node", move |node, present| match present {
            true => _ = found.send(node),
            false => partings(MemberEvent::PeerLost(node)),
        })?;

        let _presence = [control.announce("node")?, mesh.announce("node")?];
        coordinator.recv_timeout(patience).map_err(|_| silent())?;
        Ok(Self { uplink: Uplink(control), ticket, porter, peers, _presence })
    }

    /// Waits until pieces can reach every other node. Call it once.
    pub fn await_mesh(&self, patience: Duration) -> Result<(), ClusterError> {
        let mut missing: BTreeSet<usize> = (0..self.ticket.nodes).filter(|&node| node != self.ticket.node).collect();
        let deadline = Instant::now() + patience;
        while let Some(first) = missing.first() {
            let found = self.peers.recv_deadline(deadline);
            missing.remove(&found.map_err(|_| ClusterError::Silent(format!("node {} of the site", first + 1)))?);
        }
        Ok(())
    }

    /// Offers a piece to the node `to`, which pulls it when it has room. If `shared`, that node may read it from this
    /// one's memory instead.
    pub fn offer(&self, to: usize, id: PieceId, bytes: Vec<u8>, shared: bool) {
        self.ask(Errand::Offer { to, id, bytes, shared });
    }

    /// Frees the pieces of a frame that was released.
    pub fn retire(&self, frame: u64) {
        self.ask(Errand::Retire(frame));
    }

    /// Gives up the transfers from and to a node that was lost.
    pub fn forget(&self, node: usize) {
        self.ask(Errand::Forget(node));
    }

    fn ask(&self, errand: Errand) {
        // The porter runs for as long as the process.
        self.porter.send(errand).ok();
    }
}
