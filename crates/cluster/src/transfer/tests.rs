use super::*;
use crate::credentials::{Cluster, DEFAULT_DAYS};
use crate::stream::{self, StreamAddress, StreamEndpoint, StreamListener, frame, read_message};

const HOST: &str = "127.0.0.1";
const TIMEOUT: Duration = Duration::from_secs(60);
const LARGE: usize = 3_000_001;

#[derive(Clone, Copy)]
enum Kind {
    Unix,
    Tls,
    Clear,
}

/// Returns both ends of a new stream.
fn stream_pair(kind: Kind) -> [Stream; 2] {
    let folder = tempfile::tempdir().unwrap();
    let cluster = Cluster::init(&folder.path().join("all"), HOST.parse().unwrap(), false, DEFAULT_DAYS).unwrap();
    let (sender, calls) = flume::bounded(1);
    let listener = StreamListener::on_free_port(HOST, 27640..27740, |address| {
        let endpoint = match kind {
            Kind::Unix => StreamEndpoint::Unix(format!("{}/socket", folder.path().display())),
            Kind::Tls => StreamEndpoint::Tls(address),
            Kind::Clear => StreamEndpoint::Clear(address),
        };
        let sender = sender.clone();
        StreamListener::open(
            StreamAddress { endpoint, token: "token".into() },
            Some(&cluster),
            move |(), mut stream| {
                stream.writer.flush().unwrap();
                sender.send(stream).unwrap();
            },
        )
    });
    [stream::dial(&listener.unwrap().address, Some(&cluster), &(), TIMEOUT).unwrap(), calls.recv().unwrap()]
}

struct Node {
    incarnation: Incarnation,
    transfer: Arc<PieceTransfer>,
    events: flume::Receiver<TransferEvent>,
}

impl Node {
    fn new(number: u64) -> Self {
        let (sender, events) = flume::unbounded();
        let transfer = PieceTransfer::new(move |event| drop(sender.send(event)));
        Self { incarnation: Incarnation(number), transfer, events }
    }

    fn connect(&self, other: &Self, kind: Kind, medium: Medium) {
        let [ours, theirs] = stream_pair(kind);
        self.transfer.add_peer(other.incarnation, medium, ours).unwrap();
        other.transfer.add_peer(self.incarnation, medium, theirs).unwrap();
    }

    /// Adds a peer whose end of the stream the test itself works.
    fn connect_raw(&self, peer: Incarnation) -> Stream {
        let [ours, theirs] = stream_pair(Kind::Tls);
        self.transfer.add_peer(peer, Medium::Network, ours).unwrap();
        theirs
    }

    fn offer(&self, to: Incarnation, frame: u64, len: usize) {
        self.transfer.offer(to, id(frame, len), pixels(len));
    }

    /// Checks the next piece's bytes, and returns their number.
    fn next_piece(&self) -> usize {
        let TransferEvent::Piece(piece) = self.events.recv_timeout(TIMEOUT).unwrap() else { panic!("a peer is lost") };
        assert!(piece.bytes == pixels(piece.id.tile));
        piece.bytes.len()
    }

    fn next_loss(&self) -> Incarnation {
        let TransferEvent::Closed(peer) = self.events.recv_timeout(TIMEOUT).unwrap() else { panic!("a piece came") };
        peer
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.transfer.close();
    }
}

/// A piece's tile is its length.
fn id(frame: u64, len: usize) -> PieceId {
    PieceId { frame, tile: len, from_step: 0, to_step: 1 }
}

fn pixels(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251 + len) as u8).collect()
}

#[test]
fn pieces_of_any_size_cross_in_both_directions_at_once_on_every_kind_of_stream() {
    let lens = [0, 100, messages::SMALL_PIECE_BYTES, messages::SMALL_PIECE_BYTES + 1, LARGE, 4 * LARGE];
    for kind in [Kind::Unix, Kind::Tls, Kind::Clear] {
        let nodes = [Node::new(0), Node::new(1)];
        nodes[0].connect(&nodes[1], kind, Medium::Network);
        for len in lens {
            nodes[0].offer(Incarnation(1), 7, len);
            nodes[1].offer(Incarnation(0), 7, len);
        }
        for node in &nodes {
            assert_eq!(lens.map(|_| node.next_piece()), lens);
        }
    }
}

#[test]
fn a_stopped_peer_holds_up_neither_its_sender_nor_the_others_and_later_gets_its_small_pieces_unasked() {
    let [sender, other] = [Node::new(0), Node::new(1)];
    sender.connect(&other, Kind::Tls, Medium::Network);
    let stopped = sender.connect_raw(Incarnation(2));

    // This is more than the sockets' buffers hold.
    let count = 1000;
    (0..count).for_each(|frame| sender.offer(Incarnation(2), frame, messages::SMALL_PIECE_BYTES));
    sender.offer(Incarnation(2), count, LARGE);
    sender.offer(Incarnation(1), count, LARGE);
    assert_eq!(other.next_piece(), LARGE);

    let mut receiver = PieceReceiver::new(stopped.reader);
    for frame in 0..count {
        let Received::Small(id, bytes) = receiver.receive().unwrap() else { panic!("no small piece came") };
        assert!(id.frame == frame && bytes == pixels(id.tile));
    }
}

#[test]
fn a_sender_that_ends_in_the_middle_of_a_piece_is_reported_and_frees_the_queue_behind_it() {
    let [receiver, other] = [Node::new(0), Node::new(1)];
    receiver.connect(&other, Kind::Tls, Medium::Network);
    let mut dying = receiver.connect_raw(Incarnation(2));
    dying.writer.send(&frame(&PieceMessage::Offer { serial: 0, id: Some(id(7, LARGE)), len: LARGE }), &[]).unwrap();
    assert!(matches!(read_message(&mut dying.reader).unwrap(), PieceMessage::Grant { serial: 0, .. }));
    dying.writer.send(&frame(&PieceMessage::Chunk { serial: 0, len: 1000 }), &[1; 10]).unwrap();

    // The small piece shows that the offer before it has come.
    other.offer(Incarnation(0), 7, LARGE);
    other.offer(Incarnation(0), 7, 100);
    assert_eq!(receiver.next_piece(), 100);
    drop(dying);
    let events = [(); 2].map(|()| receiver.events.recv_timeout(TIMEOUT).unwrap());
    assert!(events.iter().any(|event| matches!(event, TransferEvent::Closed(Incarnation(2)))));
    assert!(events.iter().any(|event| matches!(event, TransferEvent::Piece(piece) if piece.bytes == pixels(LARGE))));
}

#[test]
fn the_pieces_of_a_retired_frame_no_longer_travel() {
    let [receiver, sender] = [Node::new(0), Node::new(1)];
    receiver.connect(&sender, Kind::Tls, Medium::Network);
    let mut stopped = receiver.connect_raw(Incarnation(2));
    stopped.writer.send(&frame(&PieceMessage::Offer { serial: 0, id: Some(id(7, LARGE)), len: LARGE }), &[]).unwrap();
    read_message::<PieceMessage>(&mut stopped.reader).unwrap();

    sender.offer(Incarnation(0), 7, LARGE);
    sender.offer(Incarnation(0), 8, LARGE + 1);
    sender.transfer.retire(7);
    assert!(receiver.transfer.forget(Incarnation(2)));
    assert_eq!(receiver.next_piece(), LARGE + 1);
}

#[test]
fn a_peer_that_breaks_the_protocol_is_lost() {
    let offer = |len| frame(&PieceMessage::Offer { serial: 0, id: Some(id(7, len)), len });
    let chunk = |len| frame(&PieceMessage::Chunk { serial: 0, len });
    let node = Node::new(0);
    for bytes in [
        vec![0xff; 4],
        offer(usize::MAX),
        chunk(1),
        [offer(LARGE), offer(LARGE)].concat(),
        [offer(LARGE), chunk(LARGE + 1)].concat(),
        frame(&PieceMessage::Whole { id: id(7, 0), len: usize::MAX }),
        frame(&PieceMessage::RequestFiller { len: usize::MAX }),
    ] {
        let mut peer = node.connect_raw(Incarnation(1));
        peer.writer.send(&bytes, &[]).unwrap();
        assert_eq!(node.next_loss(), Incarnation(1));
    }
}

#[test]
fn the_network_is_measured_once_and_only_with_a_peer_on_it() {
    let [node, near, far] = [0, 1, 2].map(Node::new);
    node.connect(&near, Kind::Unix, Medium::Host);
    assert_eq!(node.transfer.network_gbit(), None);
    node.connect(&far, Kind::Tls, Medium::Network);
    let gbit = node.transfer.network_gbit();
    assert!(gbit.is_some_and(|gbit| gbit > 0.0) && node.transfer.network_gbit() == gbit);
    assert!(node.events.is_empty() && far.events.is_empty());
}
