//! Moving pieces between nodes, over a [stream](crate::stream) for each pair.
//!
//! A small piece is sent at once. A large one is only offered, and travels as its receiver grants it room. Each stream
//! has a thread for each direction, so a peer that stops holds up no sender, and several peers use several cores.

mod messages;
mod probe;
mod receiver;
mod sender;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

pub use self::messages::PieceId;
use self::messages::PieceMessage;
use self::receiver::{IncomingPiece, PieceReceiver, Received, Source};
use self::sender::PieceSender;
use crate::stream::{Grant, GrantScheduler, Stream, StreamReader};
use crate::supervisor::Incarnation;
use crate::util::lock;

/// A peer that is silent for this long is lost. This outlasts the coordinator's heartbeat, which decides who is dead.
const LEASE: Duration = Duration::from_secs(20);
/// How long the filler of a probe may take to come.
const FILLER_TIMEOUT: Duration = Duration::from_secs(1);
/// The network is measured with up to this many peers, and the best counts: one peer may have a slower card than ours.
const PROBED_PEERS: usize = 3;

/// A piece that has arrived.
#[derive(Debug)]
pub struct Delivery {
    /// The id with which the piece was offered.
    pub id: PieceId,
    /// The bytes that were offered.
    pub bytes: Vec<u8>,
    /// The time since the piece was asked for, or since the end of the piece before. A small piece is not asked for,
    /// and takes no time.
    pub took: Duration,
    /// When the piece was whole.
    pub at: Instant,
}

pub(crate) enum TransferEvent {
    Piece(Delivery),
    /// The stream to that peer has ended, and the peer is forgotten.
    Closed(Incarnation),
}

/// What lies between a node and its peer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Medium {
    Host,
    Network,
}

struct Peer {
    medium: Medium,
    sender: Arc<PieceSender>,
}

struct State {
    peers: HashMap<Incarnation, Peer>,
    /// A scheduler for each [`Medium`], since pieces within the host take no room on the network.
    schedulers: [GrantScheduler<Incarnation>; 2],
    /// The way to the probe that waits for the time of its filler.
    probe: Option<flume::Sender<Duration>>,
}

/// One node's streams to its peers, for use from any thread.
pub(crate) struct PieceTransfer {
    state: Mutex<State>,
    on_event: Box<dyn Fn(TransferEvent) + Send + Sync>,
    network_gbit: OnceLock<Option<f64>>,
}

impl PieceTransfer {
    /// `on_event` is called on other threads, and must only enqueue.
    pub fn new(on_event: impl Fn(TransferEvent) + Send + Sync + 'static) -> Arc<Self> {
        let schedulers = [GrantScheduler::new(), GrantScheduler::new()];
        let state = State { peers: HashMap::new(), schedulers, probe: None };
        Arc::new(Self { state: Mutex::new(state), on_event: Box::new(on_event), network_gbit: OnceLock::new() })
    }

    /// Serves a peer's stream. A peer can have only one.
    pub fn add_peer(self: &Arc<Self>, peer: Incarnation, medium: Medium, stream: Stream) -> io::Result<()> {
        let Stream { socket, reader, writer } = stream;
        socket.set_timeout(LEASE)?;
        let sender = Arc::new(PieceSender::new(socket, writer));
        let mut state = lock(&self.state);
        if state.peers.contains_key(&peer) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        state.peers.insert(peer, Peer { medium, sender: sender.clone() });
        drop(state);

        let send = {
            let sender = sender.clone();
            move || sender.run()
        };
        let transfer = self.clone();
        let receive = move || transfer.receive_from(peer, &sender, reader);
        let thread = |name: &str| std::thread::Builder::new().name(name.into());
        let spawned = thread("send pieces").spawn(send).and_then(|_| thread("receive pieces").spawn(receive));
        if spawned.is_err() {
            self.forget(peer);
        }
        spawned.map(drop)
    }

    /// A piece for a peer that has been lost is dropped.
    pub fn offer(&self, to: Incarnation, id: PieceId, bytes: Vec<u8>) {
        let sender = lock(&self.state).peers.get(&to).map(|peer| peer.sender.clone());
        if let Some(sender) = sender {
            sender.offer(id, bytes);
        }
    }

    /// Frees the pieces of a frame that was released. Their receivers have drawn for themselves whatever has not
    /// arrived, so it need not travel any more.
    pub fn retire(&self, frame: u64) {
        for peer in lock(&self.state).peers.values() {
            peer.sender.retire(frame);
        }
    }

    /// Closes a peer's stream, and returns whether it had one. None of its pieces is reported after this.
    pub fn forget(&self, peer: Incarnation) -> bool {
        let mut state = lock(&self.state);
        let Some(Peer { medium, sender }) = state.peers.remove(&peer) else { return false };
        sender.close();
        state.schedulers[medium as usize].forget(peer);
        state.send_grants(medium);
        true
    }

    /// Closes all streams.
    pub fn close(&self) {
        for (_, peer) in lock(&self.state).peers.drain() {
            peer.sender.close();
        }
    }

    /// Returns the rate at which bytes come over the network, in Gbit/s. The first call that finds a peer there
    /// measures it.
    pub fn network_gbit(&self) -> Option<f64> {
        // The map's order is random, so nodes that begin together seldom ask the same peer.
        let state = lock(&self.state);
        let remote = state.peers.values().filter(|peer| peer.medium == Medium::Network);
        let senders: Vec<_> = remote.take(PROBED_PEERS).map(|peer| peer.sender.clone()).collect();
        drop(state);
        if senders.is_empty() {
            return self.network_gbit.get().copied().flatten();
        }
        *self.network_gbit.get_or_init(|| senders.iter().filter_map(|sender| self.probe(sender)).reduce(f64::max))
    }

    fn probe(&self, peer: &PieceSender) -> Option<f64> {
        let (sender, times) = flume::bounded(1);
        lock(&self.state).probe = Some(sender);
        probe::measure_gbit(|len| {
            peer.send(&PieceMessage::RequestFiller { len });
            times.recv_timeout(FILLER_TIMEOUT).ok()
        })
    }

    /// Does the work of a peer's receiving thread, until its stream ends.
    fn receive_from(&self, peer: Incarnation, sender: &PieceSender, reader: StreamReader) {
        let mut receiver = PieceReceiver::new(reader);
        let error = loop {
            match receiver.receive() {
                Ok(received) => self.on_received(peer, sender, received),
                Err(error) => break error,
            }
        };
        if self.forget(peer) {
            match error.kind() {
                // The peer has ended, of which the coordinator tells.
                ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {}
                ErrorKind::WouldBlock => tracing::warn!("another node has sent nothing for {LEASE:?}"),
                _ => tracing::warn!("the stream of pieces from another node has failed: {error}"),
            }
            (self.on_event)(TransferEvent::Closed(peer));
        }
    }

    fn on_received(&self, peer: Incarnation, sender: &PieceSender, received: Received) {
        // Pieces are reported under the lock, so that none follows the news of its sender's loss.
        let mut state = lock(&self.state);
        let Some(medium) = state.peers.get(&peer).map(|peer| peer.medium) else { return };
        let scheduler = &mut state.schedulers[medium as usize];
        let at = Instant::now();
        match received {
            Received::Small(id, bytes) => {
                return (self.on_event)(TransferEvent::Piece(Delivery { id, bytes, took: Duration::ZERO, at }));
            }
            Received::Grant { serial, up_to } => {
                drop(state);
                return sender.on_grant(serial, up_to);
            }
            Received::FillerRequest { len } => {
                drop(state);
                return sender.offer_filler(len);
            }
            Received::Offer { serial, len } => scheduler.add(peer, serial, len as u64),
            Received::Withdrawal { serial } => scheduler.remove(peer, serial),
            Received::Progress { serial, len, finished } => {
                let took = scheduler.on_bytes(peer, serial, len as u64, at).unwrap_or_default();
                match finished {
                    Some(IncomingPiece { id: Some(id), bytes, .. }) => {
                        (self.on_event)(TransferEvent::Piece(Delivery { id, bytes, took, at }));
                    }
                    Some(_) => state.on_filler(took),
                    None => {}
                }
            }
        }
        state.send_grants(medium);
    }
}

impl State {
    fn send_grants(&mut self, medium: Medium) {
        for Grant { sender, serial, up_to } in self.schedulers[medium as usize].grant(Instant::now()) {
            if let Some(peer) = self.peers.get(&sender) {
                peer.sender.send(&PieceMessage::Grant { serial, up_to });
            }
        }
    }

    fn on_filler(&self, took: Duration) {
        if let Some(probe) = &self.probe {
            // The probe may have given up.
            probe.try_send(took).ok();
        }
    }
}

impl Source for StreamReader {
    fn append_to(&mut self, bytes: &mut Vec<u8>, len: usize) -> io::Result<()> {
        let end = bytes.len() + len;
        while bytes.len() < end {
            if self.read_with(end - bytes.len(), |more| bytes.extend_from_slice(more))? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }
}
