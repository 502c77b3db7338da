//! Moving pieces between nodes.
//!
//! A sender only offers. The receiver pulls its pieces one after another, asking for the next shortly before the last
//! ends (Roth et al. 2006, section 6), so that many senders never overload it. A piece travels in chunks, of which
//! only a few are ever unacknowledged, so that a stopped peer cannot block a sender.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::shared_memory::{Place, Shelves};
use crate::show::messages::Incarnation;

/// With its headers, a chunk fits one of Zenoh's batches.
const CHUNK_BYTES: usize = 62_500;
/// The most unacknowledged chunks per peer.
const WINDOW: usize = 8;
/// Enough to keep a link busy while an acknowledgement is on its way.
const LEAST_WINDOW: usize = 2;
/// A chunk that takes this much longer than the fastest has stood in a queue, where the barrier's messages stand too.
const QUEUEING: Duration = Duration::from_micros(400);
/// No display's piece is longer.
const MAX_PIECE_BYTES: usize = 1 << 32;

/// Names a piece within a show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PieceId {
    /// Its frame.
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
    /// As it was offered.
    pub id: PieceId,
    /// As they were offered.
    pub bytes: Vec<u8>,
    /// From asking for it, or from the end of the piece before.
    pub took: Duration,
    /// When it was whole.
    pub at: Instant,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Note {
    Offer {
        id: PieceId,
        len: usize,
        place: Option<Place>,
    },
    Pull(PieceId),
    Chunk(PieceId, ByteBuf),
    /// Of a chunk, which was whole or the end of a piece.
    Acknowledge(bool),
}

pub(crate) enum Errand {
    Offer { to: Incarnation, id: PieceId, bytes: Vec<u8>, shared: bool },
    Retire(u64),
    Forget(Incarnation),
    Note(Incarnation, Note),
}

#[derive(Default)]
struct Outbox {
    /// Pulled pieces, and how much of each is sent.
    queue: VecDeque<(PieceId, Vec<u8>, usize)>,
    /// When each unacknowledged chunk was sent.
    unacknowledged: VecDeque<Instant>,
    /// How many chunks the window is wider than the least. It is fitted to the link, like TCP Vegas's.
    spare: usize,
    /// The shortest round trip of a whole chunk.
    fastest: Option<Duration>,
}

impl Outbox {
    fn acknowledge(&mut self, now: Instant, was_whole: bool) {
        let Some(took) = self.unacknowledged.pop_front().filter(|_| was_whole).map(|sent| now - sent) else { return };
        let fastest = *self.fastest.insert(self.fastest.map_or(took, |fastest| fastest.min(took)));
        self.spare = match took > fastest + QUEUEING {
            true => self.spare.saturating_sub(1),
            false if self.unacknowledged.len() + 1 < LEAST_WINDOW + self.spare => self.spare,
            false => (self.spare + 1).min(WINDOW - LEAST_WINDOW),
        };
    }
}

struct Incoming {
    from: Incarnation,
    id: PieceId,
    len: usize,
    bytes: Vec<u8>,
    since: Instant,
}

/// The protocol, apart from any socket: errands go in, and notes and deliveries come out.
#[derive(Default)]
pub(crate) struct Porter {
    /// The nodes of this host, with which memory can be shared.
    pub near: HashSet<Incarnation>,
    shelves: Shelves,
    offered: HashMap<PieceId, Vec<u8>>,
    outboxes: HashMap<Incarnation, Outbox>,
    waiting: VecDeque<Incoming>,
    pulling: Vec<Incoming>,
    pub notes: Vec<(Incarnation, Note)>,
    pub deliveries: Vec<Delivery>,
}

impl Porter {
    pub fn run(&mut self, errand: Errand) {
        match errand {
            Errand::Offer { to, id, bytes, shared } => {
                let place =
                    (shared && self.near.contains(&to)).then(|| self.shelves.put(id.frame, &bytes).ok()).flatten();
                self.notes.push((to, Note::Offer { id, len: bytes.len(), place }));
                self.offered.insert(id, bytes);
            }
            Errand::Retire(frame) => {
                self.offered.retain(|id, _| id.frame != frame);
                self.shelves.retire(frame);
                // What its receiver drew for itself need not travel any more.
                self.waiting.retain(|piece| piece.id.frame > frame);
                self.pulling.retain(|piece| piece.id.frame > frame);
            }
            Errand::Forget(node) => {
                self.outboxes.remove(&node);
                self.waiting.retain(|piece| piece.from != node);
                self.pulling.retain(|piece| piece.from != node);
            }
            Errand::Note(from, note) => self.read(from, note),
        }
        self.pull_ahead();
    }

    fn read(&mut self, from: Incarnation, note: Note) {
        let now = Instant::now();
        match note {
            Note::Offer { len, .. } if len > MAX_PIECE_BYTES => {}
            Note::Offer { id, len, place } => {
                match place.filter(|_| self.near.contains(&from)).map(|at| at.read(len)) {
                    Some(Ok(bytes)) => {
                        self.deliveries.push(Delivery { id, bytes, took: now.elapsed(), at: Instant::now() })
                    }
                    _ => self.waiting.push_back(Incoming { from, id, len, bytes: Vec::new(), since: now }),
                }
            }
            Note::Pull(id) => {
                let piece = self.offered.remove(&id).map(|bytes| (id, bytes, 0));
                self.outboxes.entry(from).or_default().queue.extend(piece);
                self.send_chunks(from);
            }
            Note::Acknowledge(was_whole) => {
                self.outboxes.entry(from).or_default().acknowledge(now, was_whole);
                self.send_chunks(from);
            }
            Note::Chunk(id, chunk) => {
                self.notes.push((from, Note::Acknowledge(chunk.len() == CHUNK_BYTES)));
                let Some(index) = self.pulling.iter().position(|piece| piece.id == id) else { return };
                self.pulling[index].bytes.extend_from_slice(&chunk);
                if self.pulling[index].bytes.len() >= self.pulling[index].len {
                    let Incoming { bytes, since, .. } = self.pulling.remove(index);
                    self.deliveries.push(Delivery { id, bytes, took: now - since, at: now });
                    self.pulling.iter_mut().filter(|next| next.bytes.is_empty()).for_each(|next| next.since = now);
                }
            }
        }
    }

    fn send_chunks(&mut self, to: Incarnation) {
        let outbox = self.outboxes.entry(to).or_default();
        let window = if self.near.contains(&to) { WINDOW } else { LEAST_WINDOW + outbox.spare };
        while let Some((id, bytes, sent)) = outbox.queue.front_mut().filter(|_| outbox.unacknowledged.len() < window) {
            let end = bytes.len().min(*sent + CHUNK_BYTES);
            self.notes.push((to, Note::Chunk(*id, ByteBuf::from(&bytes[*sent..end]))));
            *sent = end;
            outbox.unacknowledged.push_back(Instant::now());
            if end == bytes.len() {
                outbox.queue.pop_front();
            }
        }
    }

    fn pull_ahead(&mut self) {
        let is_ending = |piece: &Incoming| piece.len - piece.bytes.len() <= WINDOW * CHUNK_BYTES;
        while self.pulling.len() < 2 && self.pulling.iter().all(is_ending) {
            let Some(piece) = self.waiting.pop_front() else { return };
            self.notes.push((piece.from, Note::Pull(piece.id)));
            self.pulling.push(Incoming { since: Instant::now(), bytes: Vec::with_capacity(piece.len), ..piece });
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
    fn offers(shared: bool) -> Vec<Porter> {
        let mut porters: Vec<Porter> =
            (0..4).map(|_| Porter { near: (0..4).map(Incarnation).collect(), ..Default::default() }).collect();
        for (task, porter) in porters.iter_mut().enumerate().skip(1) {
            porter.run(Errand::Offer {
                to: Incarnation(0),
                id: PieceId { frame: 7, tile: task, from_step: 0, to_step: 1 },
                bytes: piece(task),
                shared,
            });
        }
        porters
    }

    /// Passes notes, except to `stopped`, until there are none, and returns the senders of the chunks in order.
    fn exchange(porters: &mut [Porter], stopped: usize) -> Vec<usize> {
        let mut senders = Vec::new();
        while porters.iter().any(|porter| !porter.notes.is_empty()) {
            for from in 0..porters.len() {
                let notes = std::mem::take(&mut porters[from].notes);
                let chunks = notes.iter().filter(|note| matches!(note.1, Note::Chunk(..))).count();
                assert!(chunks <= WINDOW && porters[0].pulling.len() <= 2);
                senders.extend(vec![from; chunks]);
                for (to, note) in notes.into_iter().filter(|note| note.0.0 as usize != stopped) {
                    porters[to.0 as usize].run(Errand::Note(Incarnation(from as u64), note));
                }
            }
        }
        senders
    }

    fn delivered(porter: &Porter) -> Vec<usize> {
        assert!(porter.deliveries.iter().all(|delivery| delivery.bytes == piece(delivery.id.tile)));
        porter.deliveries.iter().map(|delivery| delivery.id.tile).collect()
    }

    #[test]
    fn pieces_are_pulled_one_after_another() {
        let mut porters = offers(false);
        let senders = exchange(&mut porters, usize::MAX);
        assert!(senders.len() == 3 * 21 && senders.is_sorted(), "{senders:?}");
        assert_eq!(delivered(&porters[0]), [1, 2, 3]);
    }

    #[test]
    fn shared_pieces_need_no_chunks() {
        let mut porters = offers(true);
        assert_eq!(exchange(&mut porters, usize::MAX), [0; 0]);
        assert_eq!(delivered(&porters[0]), [1, 2, 3]);
    }

    #[test]
    fn memory_is_shared_only_within_a_host() {
        let mut porters = offers(true);
        porters[0].near.remove(&Incarnation(2));
        assert_eq!(exchange(&mut porters, usize::MAX), [2; 21]);
        assert_eq!(delivered(&porters[0]), [1, 3, 2]);
    }

    #[test]
    fn the_window_narrows_when_chunks_queue_and_widens_when_they_do_not() {
        let (mut outbox, sent) = (Outbox::default(), Instant::now());
        let mut spare_after = |round_trip_us| {
            for _ in 0..10 {
                outbox.unacknowledged.resize(LEAST_WINDOW + outbox.spare, sent);
                outbox.acknowledge(sent + Duration::from_micros(round_trip_us), true);
            }
            outbox.spare
        };
        assert_eq!([spare_after(300), spare_after(2000), spare_after(500)], [6, 0, 6]);
    }

    #[test]
    fn forgetting_a_stopped_sender_frees_the_queue_behind_it() {
        let mut porters = offers(false);
        exchange(&mut porters, 1);
        assert_eq!(delivered(&porters[0]), [0; 0]);
        porters[0].run(Errand::Forget(Incarnation(1)));
        exchange(&mut porters, 1);
        assert_eq!(delivered(&porters[0]), [2, 3]);
    }
}
