//! The engine: credentials, the hub, daemons, node processes, messages and the transfer of pieces. Only
//! this crate knows Zenoh, and it knows nothing of GPUs or scenes.
//!
//! Everything travels over links between two processes, each a Zenoh session of its own, so that neither pixels nor a
//! dead peer delay another link. Within a host they are Unix sockets, and between hosts QUIC with mutual TLS.
//!
//! This crate serves the `cyclorama` library and command. Its interface may change in any release.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod address;
mod content;
mod credentials;
pub mod daemon;
mod error;
pub mod hub;
mod link;
#[cfg(test)]
mod messages;
pub mod service;
mod shared_memory;
mod show;
mod transfer;

pub use address::{Address, Ports};
pub use content::Content;
pub use credentials::{Certificate, Cluster, DEFAULT_DAYS};
pub use error::ClusterError;
pub use show::group::{GroupEvent, NodeGroup};
pub use show::member::{Member, MemberEvent, SupervisorLink, Uplink};
pub use show::messages::{Exit, HostEvent, Incarnation, NodeSpec, Program, ShowFile};
pub use transfer::{Delivery, PieceId};

/// What messages call this machine, where no daemon or certificate names it.
fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// For ids that no other process has, and that none can guess.
fn random() -> u64 {
    getrandom::u64().expect("the system has random numbers")
}

/// No holder of this crate's locks leaves their data half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
