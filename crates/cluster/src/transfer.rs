//! Moving pieces between nodes.
//!
//! A sender only offers. The receiver pulls its pieces one after another, asking for the next shortly before the last
//! ends (Roth et al. 2006, section 6), so that many senders never overload it. A piece travels in chunks, of which
//! only a few are ever unacknowledged, so that a stopped peer cannot block a sender.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::supervisor::Incarnation;

/// A piece of at most this size travels inside its offer.
const SMALL_PIECE_BYTES: usize = 8 << 10;
/// With its headers, a chunk fits one of Zenoh's batches.
const CHUNK_BYTES: usize = 62_500;
/// The most unacknowledged chunks per peer.
const WINDOW: usize = 8;
/// The narrowest window is enough to keep a link busy while an acknowledgement is on its way.
const LEAST_WINDOW: usize = 2;
/// A chunk that takes this much longer than the fastest has stood in a queue, where the barrier's messages stand too.
const QUEUEING: Duration = Duration::from_micros(400);
/// No display's piece is longer.
const MAX_PIECE_BYTES: usize = 1 << 32;

/// Names a piece within a show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PieceId {
    /// The piece's frame.
    pub frame: u64,
    /// Its tile's place in that frame's plan.
    pub tile: usize,
    /// The step that made it, in that tile's schedule.
    pub from_step: usize,
    /// The step that takes it.
    pub to_step: usize,
}

/// A piece that has arrived.
#[derive(Debug)]
pub struct Delivery {
    /// The id with which the piece was offered.
    pub id: PieceId,
    /// The bytes that were offered.
    pub bytes: Vec<u8>,
    /// The time since the piece was asked for, or since the end of the piece before.
    pub took: Duration,
    /// When the piece was whole.
    pub at: Instant,
}

/// What two nodes say to each other.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PieceMessage {
    /// A small piece, which needs no pull.
    Whole(PieceId, ByteBuf),
    /// The sender has a piece.
    Offer {
        id: PieceId,
        len: usize,
    },
    /// The receiver has room for that piece now.
    Pull(PieceId),
    Chunk(PieceId, ByteBuf),
    /// The receiver has a chunk. Only a piece's last chunk can be less than full.
    Acknowledge {
        was_full: bool,
    },
}

/// A piece for a peer.
pub(crate) struct Offer {
    pub to: Incarnation,
    pub id: PieceId,
    pub bytes: Vec<u8>,
}

/// A piece that was pulled, and is not wholly sent.
struct OutgoingPiece {
    id: PieceId,
    bytes: Vec<u8>,
    sent_bytes: usize,
}

/// The pieces on their way to one peer.
#[derive(Default)]
struct SendQueue {
    pieces: VecDeque<OutgoingPiece>,
    /// When each unacknowledged chunk was sent.
    unacknowledged: VecDeque<Instant>,
    /// By how many chunks the window is wider than the least. This is fitted to the link, as in TCP Vegas.
    extra_window: usize,
    /// The shortest round trip of a full chunk.
    fastest: Option<Duration>,
}

impl SendQueue {
    fn acknowledge(&mut self, now: Instant, was_full: bool) {
        let was_window_full = self.unacknowledged.len() >= LEAST_WINDOW + self.extra_window;
        let Some(sent_at) = self.unacknowledged.pop_front() else { return };
        if !was_full {
            return;
        }
        let round_trip = now - sent_at;
        let fastest = self.fastest.map_or(round_trip, |fastest| fastest.min(round_trip));
        self.fastest = Some(fastest);
        if round_trip > fastest + QUEUEING {
            self.extra_window = self.extra_window.saturating_sub(1);
        } else if was_window_full {
            self.extra_window = (self.extra_window + 1).min(WINDOW - LEAST_WINDOW);
        }
    }
}

/// A piece that was offered to this node, and is not whole yet.
struct IncomingPiece {
    from: Incarnation,
    id: PieceId,
    len: usize,
    bytes: Vec<u8>,
    /// When the piece was asked for, or when the piece before it ended.
    since: Instant,
}

/// The protocol, apart from any socket. After each call, its driver empties `outgoing` and `deliveries`.
#[derive(Default)]
pub(crate) struct PieceTransfer {
    /// The nodes of this host.
    pub near_peers: HashSet<Incarnation>,
    /// This node's pieces that are not pulled yet.
    offered: HashMap<PieceId, Vec<u8>>,
    send_queues: HashMap<Incarnation, SendQueue>,
    /// The peers' pieces that this node has not pulled yet.
    waiting: VecDeque<IncomingPiece>,
    pulling: Vec<IncomingPiece>,
    /// The messages to send, each with its recipient.
    pub outgoing: Vec<(Incarnation, PieceMessage)>,
    pub deliveries: Vec<Delivery>,
}

impl PieceTransfer {
    pub fn offer(&mut self, Offer { to, id, bytes }: Offer) {
        if bytes.len() <= SMALL_PIECE_BYTES {
            return self.outgoing.push((to, PieceMessage::Whole(id, bytes.into())));
        }
        self.outgoing.push((to, PieceMessage::Offer { id, len: bytes.len() }));
        self.offered.insert(id, bytes);
    }

    /// Frees the pieces of a frame that was released.
    pub fn retire(&mut self, frame: u64) {
        self.offered.retain(|id, _| id.frame != frame);
        // This node has drawn for itself whatever has not arrived, so those pieces need not travel any more.
        self.waiting.retain(|piece| piece.id.frame > frame);
        self.pulling.retain(|piece| piece.id.frame > frame);
        self.pull_ahead();
    }

    /// Drops whatever is on its way to or from a peer that has gone.
    pub fn forget(&mut self, peer: Incarnation) {
        self.near_peers.remove(&peer);
        self.send_queues.remove(&peer);
        self.waiting.retain(|piece| piece.from != peer);
        self.pulling.retain(|piece| piece.from != peer);
        self.pull_ahead();
    }

    pub fn receive(&mut self, from: Incarnation, message: PieceMessage) {
        match message {
            PieceMessage::Offer { len, .. } if len > MAX_PIECE_BYTES => {}
            PieceMessage::Offer { id, len } => {
                self.waiting.push_back(IncomingPiece { from, id, len, bytes: Vec::new(), since: Instant::now() });
            }
            PieceMessage::Whole(id, bytes) => {
                self.deliveries.push(Delivery {
                    id,
                    bytes: bytes.into_vec(),
                    took: Duration::ZERO,
                    at: Instant::now(),
                });
            }
            PieceMessage::Pull(id) => {
                if let Some(bytes) = self.offered.remove(&id) {
                    let queue = self.send_queues.entry(from).or_default();
                    queue.pieces.push_back(OutgoingPiece { id, bytes, sent_bytes: 0 });
                }
                self.send_chunks(from);
            }
            PieceMessage::Acknowledge { was_full } => {
                self.send_queues.entry(from).or_default().acknowledge(Instant::now(), was_full);
                self.send_chunks(from);
            }
            PieceMessage::Chunk(id, chunk) => self.on_chunk(from, id, &chunk),
        }
        self.pull_ahead();
    }

    fn on_chunk(&mut self, from: Incarnation, id: PieceId, chunk: &[u8]) {
        let now = Instant::now();
        self.outgoing.push((from, PieceMessage::Acknowledge { was_full: chunk.len() == CHUNK_BYTES }));
        let Some(index) = self.pulling.iter().position(|piece| piece.id == id) else { return };
        let piece = &mut self.pulling[index];
        piece.bytes.extend_from_slice(chunk);
        if piece.bytes.len() >= piece.len {
            let IncomingPiece { bytes, since, .. } = self.pulling.remove(index);
            self.deliveries.push(Delivery { id, bytes, took: now - since, at: now });
            for next in self.pulling.iter_mut().filter(|next| next.bytes.is_empty()) {
                next.since = now;
            }
        }
    }

    /// Sends a peer as many chunks as its window has room for.
    fn send_chunks(&mut self, to: Incarnation) {
        let queue = self.send_queues.entry(to).or_default();
        let window = if self.near_peers.contains(&to) { WINDOW } else { LEAST_WINDOW + queue.extra_window };
        while queue.unacknowledged.len() < window
            && let Some(piece) = queue.pieces.front_mut()
        {
            let end = piece.bytes.len().min(piece.sent_bytes + CHUNK_BYTES);
            let chunk = ByteBuf::from(&piece.bytes[piece.sent_bytes..end]);
            self.outgoing.push((to, PieceMessage::Chunk(piece.id, chunk)));
            piece.sent_bytes = end;
            queue.unacknowledged.push_back(Instant::now());
            if end == piece.bytes.len() {
                queue.pieces.pop_front();
            }
        }
    }

    /// Pulls the next piece if no piece is on its way, or if the rest of the only one fits a window.
    fn pull_ahead(&mut self) {
        let is_ending = |piece: &IncomingPiece| piece.len - piece.bytes.len() <= WINDOW * CHUNK_BYTES;
        while self.pulling.len() < 2 && self.pulling.iter().all(is_ending) {
            let Some(piece) = self.waiting.pop_front() else { return };
            self.outgoing.push((piece.from, PieceMessage::Pull(piece.id)));
            self.pulling.push(IncomingPiece { since: Instant::now(), bytes: Vec::with_capacity(piece.len), ..piece });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(task: usize) -> Vec<u8> {
        (0..1_300_000 + task).map(|index| (index % 251 + task) as u8).collect()
    }

    /// Nodes 1 to 3 each offer a piece to node 0.
    fn offers() -> Vec<PieceTransfer> {
        let mut nodes: Vec<PieceTransfer> = (0..4)
            .map(|_| PieceTransfer { near_peers: (0..4).map(Incarnation).collect(), ..Default::default() })
            .collect();
        for (task, node) in nodes.iter_mut().enumerate().skip(1) {
            node.offer(Offer {
                to: Incarnation(0),
                id: PieceId { frame: 7, tile: task, from_step: 0, to_step: 1 },
                bytes: piece(task),
            });
        }
        nodes
    }

    /// Passes messages, except to `stopped`, until there are none, and returns the senders of the chunks in order.
    fn exchange(nodes: &mut [PieceTransfer], stopped: usize) -> Vec<usize> {
        let mut senders = Vec::new();
        while nodes.iter().any(|node| !node.outgoing.is_empty()) {
            for from in 0..nodes.len() {
                let messages = std::mem::take(&mut nodes[from].outgoing);
                let chunks = messages.iter().filter(|(_, message)| matches!(message, PieceMessage::Chunk(..))).count();
                assert!(chunks <= WINDOW && nodes[0].pulling.len() <= 2);
                senders.extend(vec![from; chunks]);
                for (to, message) in messages.into_iter().filter(|(to, _)| to.0 as usize != stopped) {
                    nodes[to.0 as usize].receive(Incarnation(from as u64), message);
                }
            }
        }
        senders
    }

    fn delivered(node: &PieceTransfer) -> Vec<usize> {
        assert!(node.deliveries.iter().all(|delivery| delivery.bytes == piece(delivery.id.tile)));
        node.deliveries.iter().map(|delivery| delivery.id.tile).collect()
    }

    #[test]
    fn pieces_are_pulled_one_after_another() {
        let mut nodes = offers();
        let senders = exchange(&mut nodes, usize::MAX);
        assert!(senders.len() == 3 * 21 && senders.is_sorted(), "{senders:?}");
        assert_eq!(delivered(&nodes[0]), [1, 2, 3]);
    }

    #[test]
    fn a_small_piece_arrives_without_an_answer_from_its_receiver() {
        let mut nodes = [PieceTransfer::default(), PieceTransfer::default()];
        let id = PieceId { frame: 7, tile: 0, from_step: 0, to_step: 1 };
        nodes[1].offer(Offer { to: Incarnation(0), id, bytes: vec![5; 100] });
        exchange(&mut nodes, 1);
        assert_eq!(nodes[0].deliveries[0].bytes, [5; 100]);
    }

    #[test]
    fn the_window_narrows_when_chunks_queue_and_widens_when_they_do_not() {
        let mut queue = SendQueue::default();
        let sent = Instant::now();
        let mut extra_window_after = |round_trip_us| {
            for _ in 0..10 {
                queue.unacknowledged.resize(LEAST_WINDOW + queue.extra_window, sent);
                queue.acknowledge(sent + Duration::from_micros(round_trip_us), true);
            }
            queue.extra_window
        };
        assert_eq!([extra_window_after(300), extra_window_after(2000), extra_window_after(500)], [6, 0, 6]);
    }

    #[test]
    fn forgetting_a_stopped_sender_frees_the_queue_behind_it() {
        let mut nodes = offers();
        exchange(&mut nodes, 1);
        assert_eq!(delivered(&nodes[0]), [0; 0]);
        nodes[0].forget(Incarnation(1));
        exchange(&mut nodes, 1);
        assert_eq!(delivered(&nodes[0]), [2, 3]);
    }
}
