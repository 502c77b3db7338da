//! What it takes to move a piece from one node to another.

use std::ops::Range;

use crate::{Measured, NodeId, Task, Wall};

/// The part of a network's rate that is left for pixels, beside the headers of Ethernet, TCP and TLS.
const EFFICIENCY: f64 = 0.92;
/// A connection has one thread at each end, and those carry about 1.5 GB/s through TLS and TCP.
const TRANSPORT_MS_PER_BYTE: f64 = 0.67e-6;
/// How long a message about a piece takes one way, with the waking of the thread that reads it.
const PIECE_LATENCY_MS: f64 = 0.08;
/// No link is taken to be faster than this, so that what is learnt of one can be a factor.
const LEAST_MS_PER_BYTE: f64 = 1e-9;

/// What is left, after a frame, of how much slower than believed a link seemed: it halves in some 200 frames.
const FADING: f64 = 0.9965;

/// The way between two nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    /// How long a message of the barrier takes one way.
    pub latency_ms: f64,
    /// The inverse of the bandwidth.
    pub ms_per_byte: f64,
    /// The part of a transfer's time for which it keeps others off the hosts' network cards.
    pub(crate) exclusive: f64,
}

impl Link {
    /// Between processes of one host: half of an idle barrier over Unix sockets. Pixels stay where they are, in shared
    /// memory, so only the two ends of a piece cost anything.
    pub const LOCAL: Self = Self { latency_ms: 0.18, ms_per_byte: LEAST_MS_PER_BYTE, exclusive: 0.0 };

    /// The link between hosts whose network cards run at that rate.
    pub fn network(gbit_per_s: f64) -> Self {
        let wire_ms_per_byte = 8e-6 / (gbit_per_s * EFFICIENCY);
        let ms_per_byte = wire_ms_per_byte.max(TRANSPORT_MS_PER_BYTE);
        Self { latency_ms: 0.33, ms_per_byte, exclusive: wire_ms_per_byte / ms_per_byte }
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
    /// The rate in Gbit/s at which each node has taken bytes from another host, as it joined.
    rates: Vec<Option<f64>>,
}

impl Network {
    /// [`Link::LOCAL`] within a host, and `between_hosts` elsewhere.
    pub fn new(wall: &Wall, between_hosts: Link) -> Self {
        let nodes = wall.nodes.len();
        let link = |pair| {
            if wall.share_host(NodeId(pair / nodes), NodeId(pair % nodes)) { Link::LOCAL } else { between_hosts }
        };
        let links: Vec<Link> = (0..nodes * nodes).map(link).collect();
        Self { nodes, priors: links.iter().map(|link| link.ms_per_byte).collect(), links, rates: vec![None; nodes] }
    }

    /// Takes in the rate that a node has measured. A host is as fast as the best of its nodes found, since they may have
    /// measured at once, and a link is as fast as the slower of its hosts.
    pub(crate) fn introduce(&mut self, wall: &Wall, node: NodeId, gbit_per_s: Option<f64>) {
        let Some(rate) = gbit_per_s.filter(|rate| rate.is_normal() && *rate > 0.0) else { return };
        self.rates[node] = Some(rate);
        let nodes = NodeId::all(self.nodes);
        let host_rate = |node| {
            let on_host = nodes.clone().filter(|&other| wall.share_host(node, other));
            on_host.filter_map(|other| self.rates[other]).reduce(f64::max)
        };
        let host_rates: Vec<Option<f64>> = nodes.clone().map(host_rate).collect();
        for near in nodes.clone().filter(|&near| wall.share_host(near, node)) {
            for far in nodes.clone().filter(|&far| !wall.share_host(far, node)) {
                let slower = [host_rates[near], host_rates[far]].into_iter().flatten().fold(f64::MAX, f64::min);
                for pair in [near.0 * self.nodes + far.0, far.0 * self.nodes + near.0] {
                    self.priors[pair] = (8e-6 / slower).max(LEAST_MS_PER_BYTE);
                    self.links[pair].ms_per_byte = self.priors[pair];
                }
            }
        }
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
        let request_ms = if wall.share_host(task.node, task.destination) { 0.0 } else { 2.0 * PIECE_LATENCY_MS };
        let seen = ((measured.transfer_ms - request_ms) / bytes).max(0.25 * link.ms_per_byte).max(LEAST_MS_PER_BYTE);
        link.ms_per_byte *= (seen / link.ms_per_byte).powf(0.5 * bytes / (bytes + 20_000.0));
    }

    /// Called once per frame. A link is measured only while it is used, so one that seemed slow must be tried again.
    pub(crate) fn fade(&mut self) {
        for (link, &prior) in self.links.iter_mut().zip(&self.priors) {
            link.ms_per_byte = link.ms_per_byte.min((link.ms_per_byte * FADING).max(prior));
        }
    }

    /// The time from when a piece can leave until its first byte is there. Between hosts it is offered, granted and sent.
    pub(crate) fn piece_latency_ms(wall: &Wall, from: NodeId, to: NodeId) -> f64 {
        if wall.share_host(from, to) { PIECE_LATENCY_MS } else { 3.0 * PIECE_LATENCY_MS }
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
    /// When each node is free for its next piece from another host. It takes them one after another.
    taking_until: Vec<f64>,
}

impl Traffic {
    /// An idle network at time 0.
    pub fn new(wall: &Wall) -> Self {
        let idle = vec![0.0; wall.nodes.len()];
        Self { sending_until: idle.clone(), receiving_until: idle.clone(), taking_until: idle }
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
        let offered_at = packed_at + PIECE_LATENCY_MS;
        let wire_ms = bytes as f64 * link.ms_per_byte;
        if wall.share_host(from, to) {
            return offered_at..offered_at + wire_ms;
        }
        // The request is sent one ahead, so its latency holds up this piece but not the cards.
        let sender_free = &mut self.sending_until[wall.nodes[from].host];
        let receiver_free = &mut self.receiving_until[wall.nodes[to].host];
        let sent_at = (offered_at + PIECE_LATENCY_MS).max(*sender_free).max(*receiver_free).max(self.taking_until[to]);
        self.taking_until[to] = sent_at + wire_ms;
        *sender_free = sent_at + wire_ms * link.exclusive;
        *receiver_free = *sender_free;
        sent_at - PIECE_LATENCY_MS..sent_at + wire_ms + PIECE_LATENCY_MS
    }
}
