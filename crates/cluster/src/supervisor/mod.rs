//! Keeping one show's nodes running on one host. A daemon has a supervisor for each show, and the coordinator has one
//! for the nodes of its own machine.

mod messages;
mod socket_folder;
mod worker;

pub(crate) use self::messages::{
    Detached, IndexedNode, Network, NodeAddresses, SupervisorCommand, SupervisorEvent, Ticket,
};
pub use self::messages::{Exit, Incarnation, NodeSpec};
pub(crate) use self::socket_folder::SocketFolder;
pub(crate) use self::worker::{Supervisor, SupervisorOptions};
