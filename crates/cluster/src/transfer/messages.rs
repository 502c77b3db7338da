//! What two nodes say to each other. The fuzzer includes this file, so it uses nothing of the crate.

use serde::{Deserialize, Serialize};

/// A piece of at most this size travels at once, without a grant.
pub(super) const SMALL_PIECE_BYTES: usize = 16 << 10;
/// The most filler that a peer can ask for.
pub(super) const MAX_FILLER_BYTES: usize = 8 << 20;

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

/// A sender numbers its offers to each peer, and the other messages name an offer by that `serial`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum PieceMessage {
    /// A small piece, whose bytes follow.
    Whole { id: PieceId, len: usize },
    /// The sender has a large piece or, without an id, the filler that was asked for.
    Offer { serial: u64, id: Option<PieceId>, len: usize },
    /// The receiver has room for a piece's bytes before that offset.
    Grant { serial: u64, up_to: u64 },
    /// A piece's next bytes follow.
    Chunk { serial: u64, len: usize },
    /// The rest of a piece will not come, because its frame is over.
    Withdraw { serial: u64 },
    /// The receiver wants to time the link with this many bytes.
    RequestFiller { len: usize },
    /// The sender is alive, and has had nothing else to say.
    Heartbeat,
}
