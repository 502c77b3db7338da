//! A node's side of a show: its supervisor, its link to the coordinator, and its pieces.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use rustix::process::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::mesh::{Mesh, MeshAddresses, MeshInput};
use super::messages::{COORDINATOR, Down, Up};
use crate::address::Address;
use crate::error::{ClusterError, cannot};
use crate::link::{Endpoint, Link, LinkEvent, Listener, ListenerAddress, encode, on_free_port};
use crate::supervisor::{Detached, Incarnation, NodeAddresses, SocketFolder, Ticket};
use crate::transfer::{Delivery, PieceId, PieceTransfer, TransferEvent};
use crate::util::{lock, random};

/// What happened, as a node sees it. The coordinator sends messages of type `M`.
#[derive(Debug)]
pub enum MemberEvent<M> {
    /// The coordinator has sent this.
    Message(M),
    /// Another node's piece is here.
    Piece(Delivery),
    /// That peer has left the show, or the link to it has closed. No more of its pieces will come.
    PeerLost(Incarnation),
    /// The coordinator's link has closed, or its heartbeat has stopped.
    CoordinatorLost,
}

/// A handle through which any thread sends to the node's present coordinator.
#[derive(Clone, Default)]
pub struct Uplink(Arc<Mutex<Option<Link>>>);

impl Uplink {
    /// Messages arrive in the order of sending. Without a coordinator they are dropped.
    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        let link = lock(&self.0).clone();
        link.map_or(Ok(()), |link| link.send(&Up::Message(message)))
    }
}

/// A node process's connection to the supervisor that started it.
pub struct SupervisorLink {
    socket: UnixStream,
    /// The ticket that has come and is not used yet.
    ticket: Option<Ticket>,
    /// The uplink stays valid from one coordinator to the next.
    pub uplink: Uplink,
}

impl SupervisorLink {
    /// Reads the supervisor's first ticket, and makes this process die with its supervisor.
    pub fn open() -> Result<Self, ClusterError> {
        let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().map_err(|_| unsupervised())?);
        socket.peer_addr().map_err(|_| unsupervised())?;
        let ticket: Ticket = ciborium::from_reader(&socket).map_err(|_| unsupervised())?;
        cyclorama_platform::end_with_parent().map_err(cannot("make the node end with its supervisor"))?;
        if rustix::process::getppid() != Pid::from_raw(ticket.supervisor_pid as i32) {
            return Err(unsupervised());
        }
        if let Some(network) = &ticket.network {
            crate::relay::set_credentials(network.cluster.clone());
        }
        Ok(Self { socket, ticket: Some(ticket), uplink: Uplink::default() })
    }

    /// Listens for a coordinator and for peers. Any call but the first leaves the show, and waits until the supervisor
    /// has one for this node again. `on_event` is called on other threads, and must only enqueue.
    pub fn join<M: DeserializeOwned>(
        &mut self,
        on_event: impl Fn(MemberEvent<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Member, ClusterError> {
        let ticket = match self.ticket.take() {
            Some(ticket) => ticket,
            None => {
                self.write(&Detached)?;
                *lock(&self.uplink.0) = None;
                ciborium::from_reader(&self.socket).map_err(|_| unsupervised())?
            }
        };
        let opened = Member::open(&ticket, &self.uplink, on_event);
        self.write(&opened.as_ref().map(|(_, addresses)| addresses).map_err(ToString::to_string))?;
        opened.map(|(member, _)| member)
    }

    fn write(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        (&self.socket).write_all(&encode(message)?).map_err(cannot("answer the node's supervisor"))
    }
}

fn unsupervised() -> ClusterError {
    ClusterError::Refused("only a coordinator or a daemon can start a node".into())
}

/// One incarnation of a node. Its links to its peers close when this is dropped.
pub struct Member {
    /// Its place in the site.
    pub node: usize,
    /// Whether it shares the coordinator's files, being its child.
    pub is_near: bool,
    mesh: flume::Sender<MeshInput>,
    transfer: Arc<PieceTransfer>,
}

impl Member {
    fn open<M: DeserializeOwned>(
        ticket: &Ticket,
        uplink: &Uplink,
        on_event: impl Fn(MemberEvent<M>) + Clone + Send + Sync + 'static,
    ) -> Result<(Self, NodeAddresses), ClusterError> {
        let folder = SocketFolder::new(&std::env::temp_dir())?;
        let (to_mesh, mesh_inputs) = flume::unbounded();

        // Listen for the coordinator.
        let on_control = {
            let to_mesh = to_mesh.clone();
            let on_event = on_event.clone();
            move |_, event| {
                let for_mesh = match event {
                    LinkEvent::Closed => return on_event(MemberEvent::CoordinatorLost),
                    LinkEvent::Message(Down::Messages(messages)) => {
                        return messages.into_iter().map(MemberEvent::Message).for_each(&on_event);
                    }
                    LinkEvent::Message(Down::Dial(peer, address)) => MeshInput::Dial(peer, address),
                    LinkEvent::Message(Down::Meshed) => MeshInput::StopListening,
                    LinkEvent::Message(Down::Forget(peer)) => MeshInput::Forget(peer),
                };
                to_mesh.send(for_mesh).ok();
            }
        };
        let token = random().to_string();
        let listen = |endpoint: Endpoint, identity| {
            let listener = Listener::open(&endpoint, &token, identity, on_control.clone())?;
            Ok((listener.link(COORDINATOR), ListenerAddress { endpoint, token: token.clone() }))
        };
        let network = ticket.network.as_ref().filter(|_| !ticket.is_near);
        let identity = network.map(|network| network.cluster.identity(Some(&network.host))).transpose()?;
        let (link, control) = match network {
            None => listen(Endpoint::Unix(folder.socket("control")), None)?,
            Some(network) => {
                let listen = |address: &Address| listen(Endpoint::Quic(address.clone()), identity.as_ref());
                let (_, opened) = on_free_port(&network.host, network.ports.shuffled(), listen)?;
                opened
            }
        };
        *lock(&uplink.0) = Some(link.clone());

        // Listen for peers.
        let transfer = PieceTransfer::new({
            let to_mesh = to_mesh.clone();
            let on_event = on_event.clone();
            move |event| match event {
                TransferEvent::Piece(delivery) => on_event(MemberEvent::Piece(delivery)),
                TransferEvent::Closed(peer) => drop(to_mesh.send(MeshInput::StreamClosed(peer))),
            }
        });
        let (mesh, MeshAddresses { near, far, clear }) = Mesh::open(ticket, folder, transfer.clone(), &to_mesh)?;
        std::thread::spawn(move || mesh.run(&mesh_inputs, &link, |peer| on_event(MemberEvent::PeerLost(peer))));
        let member = Self { node: ticket.node, is_near: ticket.is_near, mesh: to_mesh, transfer };
        Ok((member, NodeAddresses { control, near, far, clear }))
    }

    /// Offers a piece to a peer, which pulls it when it has room. A piece of up to 16 KiB travels at once. This
    /// never waits for the peer.
    pub fn offer(&self, to: Incarnation, id: PieceId, bytes: Vec<u8>) {
        self.transfer.offer(to, id, bytes);
    }

    /// The rate at which bytes come from another host, in Gbit/s, if this node has a peer on one. The first call that
    /// finds such a peer measures the rate, which takes some tens of milliseconds.
    pub fn network_gbit(&self) -> Option<f64> {
        self.transfer.network_gbit()
    }

    /// Frees the pieces of a frame that was released.
    pub fn retire(&self, frame: u64) {
        self.transfer.retire(frame);
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.mesh.send(MeshInput::Close).ok();
    }
}
