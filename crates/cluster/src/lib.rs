//! The engine: credentials, the hub, daemons, node processes, messages and the transfer of pieces. Only
//! this crate knows Zenoh, and it knows nothing of GPUs or scenes.
//!
//! Messages travel over links between two processes, each a Zenoh session of its own, so that a dead peer delays no
//! other link. Within a host they are Unix sockets, and between hosts QUIC with mutual TLS. Pieces and files travel
//! over streams, which between hosts are TCP with mutual TLS.
//!
//! This crate serves the `cyclorama` library and command. Its interface may change in any release.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod address;
mod content;
mod credentials;
pub mod daemon;
mod environment;
mod error;
#[cfg(test)]
mod frozen_messages;
pub mod hub;
mod link;
pub mod relay;
pub mod service;
mod show;
mod stream;
mod supervisor;
mod transfer;
mod util;

pub use address::{Address, AddressError, Ports, PortsError};
pub use content::Content;
pub use credentials::{Certificate, Cluster, DEFAULT_DAYS};
pub use environment::daemon_host;
pub use error::ClusterError;
pub use show::{
    GroupEvent, HostEvent, HostFiller, Member, MemberEvent, NodeGroup, Program, ShowFile, SupervisorLink, Uplink,
};
pub use supervisor::{Exit, Incarnation, NodeSpec};
pub use transfer::{Delivery, PieceId};
