//! The frames of a film or a live source on one host, which has them once for all its nodes.
//!
//! Each node has a [`Frames`]. The first of them to claim the film's name on the host becomes the *lender*: it gets the frames
//! that any node wants, and lends them in shared memory. If that node is lost, another claims the name. The frames that were
//! lent stay valid meanwhile.

mod borrower;
mod decoders;
mod lender;
mod messages;

use serde::{Deserialize, Serialize};

pub use self::borrower::{Frames, Loan};
pub(crate) use self::lender::Lender;

/// How a host is doing with a film or a live source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Why the host can get no frames at all.
    pub fault: Option<String>,
    /// The first sign that the film is damaged.
    pub damage: Option<String>,
    /// Whether a frame that is wanted lies in a part of the file that is still on its way.
    pub awaits_file: bool,
}

/// What one node has of a film or a live source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    /// The frames that it could draw at once.
    pub frames: Vec<u64>,
    /// Whether it has ever had one.
    pub has_begun: bool,
    /// How its host is doing.
    pub condition: Condition,
}
