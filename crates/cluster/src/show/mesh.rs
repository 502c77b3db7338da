//! A node's links to the other nodes, and the thread on which its pieces move.

use std::collections::HashMap;
use std::time::Duration;

use super::messages::{Peer, Route, Up};
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::link::{DialOptions, Endpoint, Lease, Link, LinkEvent, Listener, ListenerAddress, dial_node, on_free_port};
use crate::supervisor::{Incarnation, SocketFolder, Ticket};
use crate::transfer::{Delivery, Offer, PieceMessage, PieceTransfer};
use crate::util::random;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// The coordinator gives up on a newcomer sooner than this, and knows more.
const DIAL_TIMEOUT: Duration = Duration::from_secs(60);

/// What the mesh's thread acts on.
pub(super) enum MeshInput {
    Offer(Offer),
    /// Free the pieces of that frame.
    Retire(u64),
    /// These peers will dial this node.
    Expect(Vec<Peer>),
    Dial(Peer, ListenerAddress),
    /// What came of dialling that peer.
    Dialled(Incarnation, Result<Link, String>),
    /// All peers have dialled, so the sockets need no names any more.
    RemoveSockets,
    /// That peer is no longer part of the show.
    Forget(Incarnation),
    /// Something happened on the link to that peer.
    Link(Incarnation, LinkEvent<PieceMessage>),
    Close,
}

/// What the mesh reports to its node.
pub(super) enum MeshEvent {
    Piece(Delivery),
    PeerLost(Incarnation),
}

/// Where a node listens for pieces, on each [`Route`].
pub(super) struct MeshAddresses {
    pub near: ListenerAddress,
    pub far: Option<ListenerAddress>,
    pub clear: Option<ListenerAddress>,
}

pub(super) struct Mesh {
    incarnation: Incarnation,
    cluster: Option<Cluster>,
    socket_folder: Option<SocketFolder>,
    /// The listener for the near route and the far route.
    listener: Listener,
    clear_listener: Option<Listener>,
    inputs: flume::Sender<MeshInput>,
    /// The peers that have a link, or are being dialled.
    peers: HashMap<Incarnation, Peer>,
    links: HashMap<Incarnation, Link>,
    transfer: PieceTransfer,
}

impl Mesh {
    /// Opens the listeners. What happens on their links is sent to `inputs`.
    pub fn open(
        ticket: &Ticket,
        socket_folder: SocketFolder,
        inputs: &flume::Sender<MeshInput>,
    ) -> Result<(Self, MeshAddresses), ClusterError> {
        let listen = |endpoints: &[Endpoint], token: &str, identity| {
            let inputs = inputs.clone();
            Listener::open(endpoints, token, Lease::Pieces, identity, move |caller, event| {
                inputs.send(MeshInput::Link(Incarnation(caller), event)).ok();
            })
        };
        let network = ticket.network.as_ref();

        // Listen for this host's nodes and, if the show has other hosts, for theirs.
        let near = ListenerAddress { endpoint: socket_folder.socket("pieces"), token: random().to_string() };
        let mut far = None;
        let identity = network.map(|network| network.cluster.identity(Some(&network.host))).transpose()?;
        let listener = match network {
            None => listen(std::slice::from_ref(&near.endpoint), &near.token, None)?,
            Some(network) => {
                let (address, listener) = on_free_port(&network.host, network.ports.shuffled(), |address| {
                    listen(&[Endpoint::Quic(address.clone()), near.endpoint.clone()], &near.token, identity.as_ref())
                })?;
                far = Some(ListenerAddress { endpoint: Endpoint::Quic(address), token: near.token.clone() });
                listener
            }
        };

        // Anyone can call in the clear, so that route has a listener of its own, which leads to nothing but pieces.
        let mut clear = None;
        let mut clear_listener = None;
        if let Some(network) = network
            && let Some(host) = &network.clear
        {
            let token = random().to_string();
            let (address, listener) = on_free_port(host, network.ports.shuffled(), |address| {
                listen(&[Endpoint::Clear(address.clone())], &token, None)
            })?;
            clear = Some(ListenerAddress { endpoint: Endpoint::Clear(address), token });
            clear_listener = Some(listener);
        }

        let mesh = Self {
            incarnation: ticket.incarnation,
            cluster: network.map(|network| network.cluster.clone()),
            socket_folder: Some(socket_folder),
            listener,
            clear_listener,
            inputs: inputs.clone(),
            peers: HashMap::new(),
            links: HashMap::new(),
            transfer: PieceTransfer::default(),
        };
        Ok((mesh, MeshAddresses { near, far, clear }))
    }

    /// Runs until [`MeshInput::Close`].
    pub fn run(mut self, inputs: &flume::Receiver<MeshInput>, coordinator: &Link, on_event: impl Fn(MeshEvent)) {
        for input in inputs {
            match input {
                // A piece for a peer that has just been lost would never be pulled.
                MeshInput::Offer(offer) if !self.links.contains_key(&offer.to) => {}
                MeshInput::Offer(offer) => self.transfer.offer(offer),
                MeshInput::Retire(frame) => self.transfer.retire(frame),
                MeshInput::Expect(peers) => {
                    for peer in peers {
                        self.expect(peer);
                    }
                }
                MeshInput::Dial(peer, address) => self.dial(peer, address),
                MeshInput::Dialled(incarnation, result) => {
                    if let Some(&peer) = self.peers.get(&incarnation) {
                        let result = result.map(|link| self.add_link(peer, link));
                        coordinator.notify(&Up::<()>::Dialled(incarnation, result));
                    }
                }
                MeshInput::RemoveSockets => self.socket_folder = None,
                MeshInput::Forget(peer) => {
                    self.forget(peer);
                    on_event(MeshEvent::PeerLost(peer));
                }
                MeshInput::Link(peer, _) if !self.peers.contains_key(&peer) => {}
                MeshInput::Link(peer, LinkEvent::Message(message)) => self.transfer.receive(peer, message),
                MeshInput::Link(peer, LinkEvent::Closed) => {
                    self.forget(peer);
                    on_event(MeshEvent::PeerLost(peer));
                    coordinator.notify(&Up::<()>::PeerLinkClosed(peer));
                }
                MeshInput::Close => return,
            }

            for delivery in self.transfer.deliveries.drain(..) {
                on_event(MeshEvent::Piece(delivery));
            }
            for (peer, message) in self.transfer.outgoing.drain(..) {
                if let Some(link) = self.links.get(&peer) {
                    link.notify(&message);
                }
            }
        }
    }

    fn expect(&mut self, peer: Peer) {
        let listener = match &self.clear_listener {
            Some(clear_listener) if peer.route == Route::Clear => clear_listener,
            _ => &self.listener,
        };
        self.add_link(peer, listener.link(peer.incarnation.0));
    }

    fn add_link(&mut self, peer: Peer, link: Link) {
        self.peers.insert(peer.incarnation, peer);
        self.links.insert(peer.incarnation, link);
        if peer.route == Route::Near {
            self.transfer.near_peers.insert(peer.incarnation);
        }
    }

    /// Dials a newcomer on another thread.
    fn dial(&mut self, peer: Peer, listener: ListenerAddress) {
        self.peers.insert(peer.incarnation, peer);
        let inputs = self.inputs.clone();
        let cluster = self.cluster.clone();
        let caller = self.incarnation.0;
        std::thread::spawn(move || {
            let options = DialOptions { listener: &listener, caller, lease: Lease::Pieces, timeout: DIAL_TIMEOUT };
            let result = dial_node(&options, cluster.as_ref(), PROBE_TIMEOUT, {
                let inputs = inputs.clone();
                move |event| {
                    inputs.send(MeshInput::Link(peer.incarnation, event)).ok();
                }
            });
            let result = result.map_err(|cause| format!("at {}: {cause}", listener.endpoint));
            inputs.send(MeshInput::Dialled(peer.incarnation, result)).ok();
        });
    }

    fn forget(&mut self, peer: Incarnation) {
        self.peers.remove(&peer);
        self.links.remove(&peer);
        self.transfer.forget(peer);
    }
}
