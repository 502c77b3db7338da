//! The engine: node processes, membership, control messages and the transfer of pieces. Only this crate knows Zenoh,
//! and it knows nothing of GPUs or scenes.
//!
//! Every process has two Zenoh sessions, so that pixels never delay the barrier: control is a star around the
//! coordinator, and pieces use a mesh of the nodes. Both run over Unix sockets; no network port is opened.

mod bus;
mod crew;
mod folder;
mod member;
mod porter;
mod shelf;

pub use crew::{Crew, CrewEvent};
pub use folder::Ticket;
pub use member::{Member, MemberEvent, Uplink};
pub use porter::{Delivery, PieceId};

/// Why processes cannot be started or reached.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// The system refused something.
    #[error("cannot {doing}: {cause}")]
    System {
        /// What was tried.
        doing: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// Zenoh refused something.
    #[error("the link between processes failed: {0}")]
    Link(String),
    /// A message cannot be written.
    #[error("a message cannot be sent: {0}")]
    Message(String),
    /// A process did not answer in time.
    #[error("{0} did not answer in time")]
    Silent(String),
}

impl From<zenoh::Error> for ClusterError {
    fn from(error: zenoh::Error) -> Self {
        Self::Link(error.to_string())
    }
}

fn cannot(doing: impl Into<String>) -> impl FnOnce(std::io::Error) -> ClusterError {
    |cause| ClusterError::System { doing: doing.into(), cause }
}
