//! What it takes to move a piece from one node to another.

use std::ops::Range;

use crate::{Measured, NodeId, Task, Wall};

/// The part of a network's rate that QUIC fills.
const EFFICIENCY: f64 = 0.8;
/// QUIC costs about 3.5 cores per GB/s at each end, and a link has one core.
const TRANSPORT_MS_PER_BYTE: f64 = 3.5e-6;

/// What is left, after a frame, of how much slower than believed a link seemed: it halves in some 200 frames.
const FADING: f64 = 0.9965;

/// The way between two nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    /// How long a small message takes one way.
    pub latency_ms: f64,
    /// The inverse of the bandwidth.
    pub ms_per_byte: f64,
    /// The part of a transfer's time for which it keeps others off the hosts' network cards.
    pub(crate) exclusive: f64,
}

impl Link {
    /// Between processes of one host: half of an idle barrier over Unix sockets, and two copies in memory.
    pub const LOCAL: Self = Self { latency_ms: 0.18, ms_per_byte: 0.3e-6, exclusive: 0.0 };

    /// The link between hosts whose network cards run at that rate.
    pub fn network(gbit_per_s: f64) -> Self {
        let wire_ms_per_byte = 8e-6 / (gbit_per_s * EFFICIENCY);
        let ms_per_byte = wire_ms_per_byte.max(TRANSPORT_MS_PER_BYTE);
        // A receiver pulls two pieces at most, however fast its card is.
        Self { latency_ms: 0.33, ms_per_byte, exclusive: (wire_ms_per_byte / ms_per_byte).max(0.5) }
    }
}

/// The links between all nodes, as they are known.
#[derive(Debug, Clone)]
pub struct Network {
    nodes: usize,
    /// The link of every pair of nodes, by sender and then by receiver.
    links: Vec<Link>,
    /// What each was believed to take per byte before it was measured.
    priors: Vec<f64>,
}

impl Network {
    /// [`Link::LOCAL`] within a host, and `between_hosts` elsewhere.
    pub fn new(wall: &Wall, between_hosts: Link) -> Self {
        let nodes = wall.nodes.len();
        let link = |pair| {
            if wall.share_host(NodeId(pair / nodes), NodeId(pair % nodes)) { Link::LOCAL } else { between_hosts }
        };
        let links: Vec<Link> = (0..nodes * nodes).map(link).collect();
        Self { nodes, priors: links.iter().map(|link| link.ms_per_byte).collect(), links }
    }

    /// The way from one node to another.
    pub fn link(&self, from: NodeId, to: NodeId) -> Link {
        self.links[from.0 * self.nodes + to.0]
    }

    /// Takes in a transfer. One that is short beside the latency says little of the bandwidth.
    pub(crate) fn observe(&mut self, wall: &Wall, task: &Task, measured: &Measured) {
        let link = &mut self.links[task.node.0 * self.nodes + task.destination.0];
        let bytes = measured.bytes.max(1) as f64;
        // Shared memory is read without a request.
        let request_ms = if wall.share_host(task.node, task.destination) { 0.0 } else { 2.0 * link.latency_ms };
        let seen = ((measured.transfer_ms - request_ms) / bytes).max(0.25 * link.ms_per_byte).max(1e-9);
        link.ms_per_byte *= (seen / link.ms_per_byte).powf(0.5 * bytes / (bytes + 20_000.0));
    }

    /// Called once per frame. A link is measured only while it is used, so one that seemed slow must be tried again.
    pub(crate) fn fade(&mut self) {
        for (link, &prior) in self.links.iter_mut().zip(&self.priors) {
            link.ms_per_byte = link.ms_per_byte.min((link.ms_per_byte * FADING).max(prior));
        }
    }

    /// The worst latency, which a barrier waits for.
    pub fn latency_ms(&self) -> f64 {
        self.links[..self.nodes].iter().map(|link| link.latency_ms).fold(0.0, f64::max)
    }
}

/// A model of the pieces on the network. The pieces of one host share its network card.
#[derive(Debug, Clone)]
pub struct Traffic {
    /// When each host's card is free to send.
    sending_until: Vec<f64>,
    /// When each host's card is free to receive.
    receiving_until: Vec<f64>,
}

impl Traffic {
    /// An idle network at time 0.
    pub fn new(wall: &Wall) -> Self {
        Self { sending_until: vec![0.0; wall.nodes.len()], receiving_until: vec![0.0; wall.nodes.len()] }
    }

    /// When a piece is on its way, from the request for it until its last byte. Pieces must be given in the order of
    /// `packed_at`.
    pub fn send(
        &mut self,
        wall: &Wall,
        network: &Network,
        [from, to]: [NodeId; 2],
        packed_at: f64,
        bytes: u64,
    ) -> Range<f64> {
        let link = network.link(from, to);
        let offered_at = packed_at + link.latency_ms;
        let wire_ms = bytes as f64 * link.ms_per_byte;
        if wall.share_host(from, to) {
            return offered_at..offered_at + wire_ms;
        }
        // The request is sent one ahead, so its latency holds up this piece but not the cards.
        let sender_free = &mut self.sending_until[wall.nodes[from].host];
        let receiver_free = &mut self.receiving_until[wall.nodes[to].host];
        let sent_at = (offered_at + link.latency_ms).max(*sender_free).max(*receiver_free);
        *sender_free = sent_at + wire_ms * link.exclusive;
        *receiver_free = *sender_free;
        sent_at - link.latency_ms..sent_at + wire_ms + link.latency_ms
    }
}
