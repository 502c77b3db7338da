//! The receiving half of the stream from one peer, which puts its pieces together and checks all that it says. The
//! fuzzer includes this file.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};

use super::messages::{MAX_FILLER_BYTES, PieceId, PieceMessage, SMALL_PIECE_BYTES};
use crate::stream::read_message;

/// No display's piece is longer.
const MAX_PIECE_BYTES: usize = u32::MAX as usize;
/// No node has as many unfinished pieces for one peer.
const MAX_OFFERS: usize = 1 << 16;
/// Progress is reported in steps of at most this size, so that the next grant leaves before the link falls idle.
const STEP_BYTES: usize = 32 << 10;

/// A source of bytes that can add them to a vector without clearing room for them first.
pub(super) trait Source: Read {
    /// Adds exactly `len` bytes.
    fn append_to(&mut self, bytes: &mut Vec<u8>, len: usize) -> io::Result<()>;
}

/// What a peer has done.
pub(super) enum Received {
    Small(PieceId, Vec<u8>),
    Offer {
        serial: u64,
        len: usize,
    },
    /// This many more bytes of a large piece have come, and perhaps its last.
    Progress {
        serial: u64,
        len: usize,
        finished: Option<IncomingPiece>,
    },
    Withdrawal {
        serial: u64,
    },
    Grant {
        serial: u64,
        up_to: u64,
    },
    FillerRequest {
        len: usize,
    },
}

/// A large piece that was offered to this node.
pub(super) struct IncomingPiece {
    /// Filler has no id, and its bytes are not kept.
    pub id: Option<PieceId>,
    pub bytes: Vec<u8>,
    missing_bytes: usize,
}

pub(super) struct PieceReceiver<S> {
    source: S,
    pieces: HashMap<u64, IncomingPiece>,
    /// The piece whose chunk is being read.
    chunk_serial: u64,
    unread_chunk_bytes: usize,
}

impl<S: Source> PieceReceiver<S> {
    pub fn new(source: S) -> Self {
        Self { source, pieces: HashMap::new(), chunk_serial: 0, unread_chunk_bytes: 0 }
    }

    /// Waits for the peer. After an error the stream is of no more use.
    pub fn receive(&mut self) -> io::Result<Received> {
        while self.unread_chunk_bytes == 0 {
            match read_message(&mut self.source)? {
                PieceMessage::Whole { id, len } => {
                    require(len <= SMALL_PIECE_BYTES)?;
                    let mut bytes = Vec::with_capacity(len);
                    self.source.append_to(&mut bytes, len)?;
                    return Ok(Received::Small(id, bytes));
                }
                PieceMessage::Offer { serial, id, len } => {
                    require((1..=MAX_PIECE_BYTES).contains(&len) && self.pieces.len() < MAX_OFFERS)?;
                    let piece = IncomingPiece { id, bytes: Vec::new(), missing_bytes: len };
                    require(self.pieces.insert(serial, piece).is_none())?;
                    return Ok(Received::Offer { serial, len });
                }
                PieceMessage::Chunk { serial, len } => {
                    require(self.pieces.get(&serial).is_some_and(|piece| len <= piece.missing_bytes))?;
                    self.chunk_serial = serial;
                    self.unread_chunk_bytes = len;
                }
                PieceMessage::Withdraw { serial } => {
                    self.pieces.remove(&serial);
                    return Ok(Received::Withdrawal { serial });
                }
                PieceMessage::Grant { serial, up_to } => return Ok(Received::Grant { serial, up_to }),
                PieceMessage::RequestFiller { len } => {
                    require((1..=MAX_FILLER_BYTES).contains(&len))?;
                    return Ok(Received::FillerRequest { len });
                }
                PieceMessage::Heartbeat => {}
            }
        }
        self.read_step()
    }

    fn read_step(&mut self) -> io::Result<Received> {
        let serial = self.chunk_serial;
        let len = self.unread_chunk_bytes.min(STEP_BYTES);
        let piece = self.pieces.get_mut(&serial).ok_or(ErrorKind::InvalidData)?;
        match piece.id {
            Some(_) => piece.bytes.try_reserve_exact(piece.missing_bytes)?,
            None => piece.bytes.clear(),
        }
        self.source.append_to(&mut piece.bytes, len)?;
        self.unread_chunk_bytes -= len;
        piece.missing_bytes -= len;
        let finished = if piece.missing_bytes == 0 { self.pieces.remove(&serial) } else { None };
        Ok(Received::Progress { serial, len, finished })
    }
}

fn require(keeps_to_protocol: bool) -> io::Result<()> {
    if keeps_to_protocol { Ok(()) } else { Err(ErrorKind::InvalidData.into()) }
}
