//! A node's links to the other nodes, and the thread on which its pieces move.

use std::collections::HashMap;
use std::time::Duration;

use super::folder::Folder;
use super::messages::{Incarnation, ListenerAddress, Peer, Route, Ticket, Up};
use crate::link::{Call, Door, Endpoint, Heard, LastingDoor, Lease, Link, dial, knock};
use crate::transfer::{Errand, Note, Porter};
use crate::{Cluster, ClusterError, Delivery, random};

const KNOCK_PATIENCE: Duration = Duration::from_secs(2);
/// The coordinator gives up sooner, and knows more.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) enum Event {
    Errand(Errand),
    Expect(Vec<Peer>),
    Meet(Peer, ListenerAddress),
    Dialled(Incarnation, Result<Link, String>),
    Bolt,
    Part(Incarnation),
    Close,
    Heard(Incarnation, Heard<Note>),
}

/// What the node is told.
pub(super) enum News {
    Piece(Delivery),
    PeerLost(Incarnation),
}

pub(super) struct Mesh {
    life: Incarnation,
    cluster: Option<Cluster>,
    folder: Option<Folder>,
    door: Door,
    clear_door: Option<Door>,
    events: flume::Sender<Event>,
    peers: HashMap<Incarnation, Peer>,
    links: HashMap<Incarnation, Link>,
    porter: Porter,
}

impl Mesh {
    /// Returns it with its doors: for this host, for others, and in the clear.
    pub fn open(
        ticket: &Ticket,
        folder: Folder,
        events: &flume::Sender<Event>,
    ) -> Result<(Self, ListenerAddress, [Option<ListenerAddress>; 2]), ClusterError> {
        let open = |endpoints: &[Endpoint], word: &str, identity| {
            let events = events.clone();
            Door::open(endpoints, word, Lease::Pieces, identity, move |life, heard| {
                events.send(Event::Heard(Incarnation(life), heard)).ok();
            })
        };
        let near = ListenerAddress { endpoint: folder.socket("pieces"), token: random().to_string() };
        let (mut far, mut clear, mut clear_door) = (None, None, None);
        let identity = ticket.network.as_ref().map(|net| net.cluster.identity(Some(&net.host))).transpose()?;
        let door = match &ticket.network {
            None => open(std::slice::from_ref(&near.endpoint), &near.token, None)?,
            Some(network) => {
                let (address, door) = LastingDoor::on_free_port(&network.host, network.ports.shuffled(), |address| {
                    open(&[Endpoint::Quic(address.clone()), near.endpoint.clone()], &near.token, identity.as_ref())
                })?;
                far = Some(ListenerAddress { endpoint: Endpoint::Quic(address), token: near.token.clone() });
                door
            }
        };
        // Anyone can enter this door, so it leads to nothing but pieces in the clear.
        if let Some((host, network)) = ticket.network.as_ref().and_then(|net| Some((net.clear.as_ref()?, net))) {
            let word = random().to_string();
            let (address, door) = LastingDoor::on_free_port(host, network.ports.shuffled(), |address| {
                open(&[Endpoint::Clear(address.clone())], &word, None)
            })?;
            (clear, clear_door) =
                (Some(ListenerAddress { endpoint: Endpoint::Clear(address), token: word }), Some(door));
        }
        let (cluster, (peers, links, porter)) =
            (ticket.network.as_ref().map(|net| net.cluster.clone()), Default::default());
        let (life, folder, events) = (ticket.incarnation, Some(folder), events.clone());
        Ok((Self { life, cluster, folder, door, clear_door, events, peers, links, porter }, near, [far, clear]))
    }

    pub fn run(mut self, events: &flume::Receiver<Event>, coordinator: &Link, tell: impl Fn(News)) {
        for event in events {
            match event {
                // A piece for a peer that has just been lost would never be pulled.
                Event::Errand(Errand::Offer { to, .. }) if !self.links.contains_key(&to) => {}
                Event::Errand(errand) => self.porter.run(errand),
                Event::Expect(peers) => {
                    for peer in peers {
                        let door =
                            self.clear_door.as_ref().filter(|_| peer.route == Route::Clear).unwrap_or(&self.door);
                        self.link(peer, door.link(peer.incarnation.0));
                    }
                }
                Event::Meet(peer, entry) => self.meet(peer, entry),
                Event::Dialled(life, dialled) => {
                    if let Some(&peer) = self.peers.get(&life) {
                        coordinator.tell(&Up::<()>::Dialled(life, dialled.map(|link| self.link(peer, link))));
                    }
                }
                Event::Bolt => self.folder = None,
                Event::Part(life) => {
                    self.part(life);
                    tell(News::PeerLost(life));
                }
                Event::Close => return,
                Event::Heard(life, Heard::Message(note)) => {
                    self.peers.get(&life).inspect(|peer| self.porter.run(Errand::Note(peer.incarnation, note)));
                }
                Event::Heard(life, Heard::Closed) => {
                    if self.part(life) {
                        tell(News::PeerLost(life));
                        coordinator.tell(&Up::<()>::PeerLinkClosed(life));
                    }
                }
            }
            self.porter.deliveries.drain(..).for_each(|delivery| tell(News::Piece(delivery)));
            for (to, note) in self.porter.notes.drain(..) {
                self.links.get(&to).inspect(|link| link.tell(&note));
            }
        }
    }

    fn link(&mut self, peer: Peer, link: Link) {
        self.peers.insert(peer.incarnation, peer);
        self.links.insert(peer.incarnation, link);
        self.porter.near.extend((peer.route == Route::Near).then_some(peer.incarnation));
    }

    fn meet(&mut self, peer: Peer, ListenerAddress { endpoint, token: word }: ListenerAddress) {
        self.peers.insert(peer.incarnation, peer);
        let (events, cluster, caller) = (self.events.clone(), self.cluster.clone(), self.life.0);
        std::thread::spawn(move || {
            let call = || {
                let mut identity = None;
                if let (Endpoint::Quic(address), Some(cluster)) = (&endpoint, cluster) {
                    knock(address, KNOCK_PATIENCE)?;
                    identity = Some(cluster.identity(None).map_err(|error| error.to_string())?);
                }
                let (endpoint, word, identity, events) = (&endpoint, &word, identity.as_ref(), events.clone());
                let call = Call { endpoint, word, caller, lease: Lease::Pieces, identity, patience: PATIENCE };
                dial(&call, move |heard| drop(events.send(Event::Heard(peer.incarnation, heard))))
                    .map_err(|e| e.to_string())
            };
            events
                .send(Event::Dialled(peer.incarnation, call().map_err(|cause| format!("at {endpoint}: {cause}"))))
                .ok();
        });
    }

    /// Returns whether that peer was still known.
    fn part(&mut self, peer: Incarnation) -> bool {
        self.links.remove(&peer);
        self.porter.near.remove(&peer);
        self.porter.run(Errand::Forget(peer));
        self.peers.remove(&peer).is_some()
    }
}
