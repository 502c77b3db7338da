//! Opening and closing a node's streams to the other nodes, as the coordinator says.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::messages::Up;
use crate::address::Address;
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::link::Link;
use crate::stream::{self, Stream, StreamAddress, StreamEndpoint, StreamListener};
use crate::supervisor::{Incarnation, SocketFolder, Ticket};
use crate::transfer::{Medium, PieceTransfer};
use crate::util::random;

/// The coordinator gives up on a newcomer sooner than this, and knows more.
const DIAL_TIMEOUT: Duration = Duration::from_secs(60);

/// What the mesh's thread acts on.
pub(super) enum MeshInput {
    Dial(Incarnation, StreamAddress),
    /// What came of dialling that peer.
    Dialled(Incarnation, Medium, Result<Stream, String>),
    /// That peer has dialled this node.
    Called(Incarnation, Medium, Stream),
    /// All peers have dialled.
    StopListening,
    /// That peer is no longer part of the show.
    Forget(Incarnation),
    /// The stream to that peer has ended.
    StreamClosed(Incarnation),
    Close,
}

/// Where a node listens for its peers.
pub(super) struct MeshAddresses {
    pub near: StreamAddress,
    pub far: Option<StreamAddress>,
    pub clear: Option<StreamAddress>,
}

pub(super) struct Mesh {
    incarnation: Incarnation,
    cluster: Option<Cluster>,
    socket_folder: Option<SocketFolder>,
    listeners: Vec<StreamListener>,
    inputs: flume::Sender<MeshInput>,
    dialling: HashSet<Incarnation>,
    transfer: Arc<PieceTransfer>,
}

impl Mesh {
    /// Opens the listeners, whose calls are sent to `inputs`.
    pub fn open(
        ticket: &Ticket,
        socket_folder: SocketFolder,
        transfer: Arc<PieceTransfer>,
        inputs: &flume::Sender<MeshInput>,
    ) -> Result<(Self, MeshAddresses), ClusterError> {
        let cluster = ticket.network.as_ref().map(|network| network.cluster.clone());
        let listen = |endpoint| {
            let medium = medium(&endpoint);
            let inputs = inputs.clone();
            // Each listener has a token of its own, since the token of the clear route can be overheard.
            let address = StreamAddress { endpoint, token: random().to_string() };
            StreamListener::open(address, cluster.as_ref(), move |peer, stream| {
                inputs.send(MeshInput::Called(peer, medium, stream)).ok();
            })
        };

        // Listen for this host's nodes and, if the show has other hosts, for theirs.
        let near = listen(StreamEndpoint::Unix(socket_folder.socket("pieces")))?;
        let mut far = None;
        let mut clear = None;
        if let Some(network) = &ticket.network {
            let listen_at = |host: &str, endpoint: fn(Address) -> StreamEndpoint| {
                StreamListener::on_free_port(host, network.ports.shuffled(), |address| listen(endpoint(address)))
            };
            // Without a certificate for its address, the node could take no call.
            network.cluster.identity(Some(&network.host))?;
            far = Some(listen_at(&network.host, StreamEndpoint::Tls)?);
            clear = network.clear.as_ref().map(|host| listen_at(host, StreamEndpoint::Clear)).transpose()?;
        }

        let addresses = MeshAddresses {
            near: near.address.clone(),
            far: far.as_ref().map(|listener| listener.address.clone()),
            clear: clear.as_ref().map(|listener| listener.address.clone()),
        };
        let mesh = Self {
            incarnation: ticket.incarnation,
            cluster,
            socket_folder: Some(socket_folder),
            listeners: [Some(near), far, clear].into_iter().flatten().collect(),
            inputs: inputs.clone(),
            dialling: HashSet::new(),
            transfer,
        };
        Ok((mesh, addresses))
    }

    /// Runs until [`MeshInput::Close`].
    pub fn run(mut self, inputs: &flume::Receiver<MeshInput>, coordinator: &Link, on_loss: impl Fn(Incarnation)) {
        for input in inputs {
            match input {
                MeshInput::Dial(peer, address) => self.dial(peer, address),
                MeshInput::Dialled(peer, medium, result) => {
                    if self.dialling.remove(&peer) {
                        let add = |stream| self.transfer.add_peer(peer, medium, stream).map_err(|it| it.to_string());
                        coordinator.notify(&Up::<()>::Dialled(peer, result.and_then(add)));
                    }
                }
                MeshInput::Called(peer, medium, stream) => {
                    // If this fails, so does the peer's call, which the peer reports.
                    self.transfer.add_peer(peer, medium, stream).ok();
                }
                MeshInput::StopListening => {
                    self.listeners.clear();
                    self.socket_folder = None;
                }
                MeshInput::Forget(peer) => {
                    self.dialling.remove(&peer);
                    self.transfer.forget(peer);
                    on_loss(peer);
                }
                MeshInput::StreamClosed(peer) => {
                    on_loss(peer);
                    coordinator.notify(&Up::<()>::PeerLinkClosed(peer));
                }
                MeshInput::Close => break,
            }
        }
        self.transfer.close();
    }

    /// Dials a newcomer on another thread.
    fn dial(&mut self, peer: Incarnation, listener: StreamAddress) {
        self.dialling.insert(peer);
        let inputs = self.inputs.clone();
        let cluster = self.cluster.clone();
        let caller = self.incarnation;
        std::thread::spawn(move || {
            let result = stream::dial(&listener, cluster.as_ref(), &caller, DIAL_TIMEOUT);
            let result = result.map_err(|cause| format!("at {}: {cause}", listener.endpoint));
            inputs.send(MeshInput::Dialled(peer, medium(&listener.endpoint), result)).ok();
        });
    }
}

fn medium(endpoint: &StreamEndpoint) -> Medium {
    match endpoint {
        StreamEndpoint::Unix(_) => Medium::Host,
        StreamEndpoint::Tls(_) | StreamEndpoint::Clear(_) => Medium::Network,
    }
}
