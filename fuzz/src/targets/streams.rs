//! The stream on which a node gets pieces from a peer, without a socket.

#[path = "../../../crates/cluster/src/transfer/messages.rs"]
mod messages;
#[allow(dead_code, reason = "the fuzzer reads only some of what a peer has done")]
#[path = "../../../crates/cluster/src/transfer/receiver.rs"]
mod receiver;

use std::collections::HashMap;
use std::io::{self, ErrorKind};

use self::messages::{PieceId, PieceMessage};
use self::receiver::{PieceReceiver, Received, Source};
use crate::stream::frame;

/// A longer piece is reserved but never touched, which the fuzzer would take for a want of memory.
const MAX_OFFER_BYTES: usize = 64 << 20;

impl Source for &[u8] {
    fn append_to(&mut self, bytes: &mut Vec<u8>, len: usize) -> io::Result<()> {
        bytes.extend_from_slice(self.split_off(..len).ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}

pub fn read(input: &[u8]) {
    let mut receiver = PieceReceiver::new(input);
    let mut offered = HashMap::new();
    while let Ok(received) = receiver.receive() {
        match received {
            Received::Offer { len, .. } if len > MAX_OFFER_BYTES => return,
            Received::Offer { serial, len } => drop(offered.insert(serial, len)),
            Received::Progress { serial, finished: Some(piece), .. } if piece.id.is_some() => {
                assert_eq!(piece.bytes.len(), offered[&serial]);
            }
            _ => {}
        }
    }
}

pub fn conversation() -> Vec<Vec<u8>> {
    let id = PieceId { frame: 7, tile: 1, from_step: 0, to_step: 1 };
    let messages = [
        (PieceMessage::Whole { id, len: 3 }, 3),
        (PieceMessage::Offer { serial: 0, id: Some(id), len: 9 }, 0),
        (PieceMessage::Offer { serial: 1, id: None, len: 9 }, 0),
        (PieceMessage::Chunk { serial: 0, len: 4 }, 4),
        (PieceMessage::Grant { serial: 0, up_to: 100 }, 0),
        (PieceMessage::Chunk { serial: 1, len: 2 }, 2),
        (PieceMessage::Withdraw { serial: 1 }, 0),
        (PieceMessage::Chunk { serial: 0, len: 5 }, 5),
        (PieceMessage::RequestFiller { len: 10 }, 0),
        (PieceMessage::Heartbeat, 0),
    ];
    vec![messages.iter().flat_map(|(message, len)| [frame(message), vec![1; *len]].concat()).collect()]
}
