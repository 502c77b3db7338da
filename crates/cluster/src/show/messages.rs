//! What the coordinator, the supervisors and the nodes say to each other about processes and links.
//!
//! A supervisor may be part of a daemon of another release, so the names in its messages are frozen.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::link::Endpoint;
use crate::{Cluster, Content, Ports};

/// The coordinator is the only caller of a node's control listener, and has this id there.
pub(super) const COORDINATOR: u64 = 0;

/// One stay of a node in a show, from its start until it is lost. The id is random, and is never used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Incarnation(pub u64);

/// What a supervisor knows of a node of the site.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSpec {
    /// As the site has it.
    pub name: String,
    /// A daemon's name, or `None` for the coordinator's machine.
    pub host: Option<String>,
    /// The X screen or Wayland socket for its windows.
    pub desktop: Option<String>,
    /// The names of its displays, which no other show may use.
    pub displays: Vec<String>,
}

/// What hosts must know of a show.
pub struct Program {
    /// Tells people which show it is.
    pub title: String,
    /// What its nodes need.
    pub files: Vec<ShowFile>,
}

/// A file that hosts are sent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShowFile {
    /// The hash by which hosts keep it.
    pub content: Content,
    /// On the coordinator's machine.
    pub path: PathBuf,
    /// The one node that needs it, unless all do.
    pub only_for: Option<usize>,
}

/// How an incarnation ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    /// Its process ended with this raw wait status.
    Exited(i32),
    /// Its heartbeat stopped.
    Silent,
    /// It could not be started or linked, for this reason.
    Failed(String),
}

impl Exit {
    /// The node left the show by itself, because the coordinator's heartbeat stopped.
    pub const DETACHED: Self = Self::Exited(0);
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => write!(out, "heard nothing from the coordinator for a second, and left"),
            Self::Exited(status) => {
                let status = ExitStatus::from_raw(*status);
                write!(out, "ended ({status}); if nobody killed it, look for a lack of memory or a crash of its driver")
            }
            Self::Silent => {
                write!(
                    out,
                    "stopped answering for a second; it is suspended, or its machine is unplugged or overloaded"
                )
            }
            Self::Failed(cause) => write!(out, "cannot join: {cause}"),
        }
    }
}

/// What happened to a host, as the coordinator sees it.
#[derive(Debug, Clone, PartialEq)]
pub enum HostEvent {
    /// It cannot be reached, for this reason.
    Unreachable(String),
    /// It will not take part, for this reason.
    Refused(String),
    /// It is being sent the show's files.
    Fetching {
        /// How many bytes it has.
        done: u64,
        /// How many it needs.
        total: u64,
    },
    /// It has the files of this edition, counted from 0, and starts its nodes.
    HasFiles(u64),
    /// One of its nodes wrote a line to its log.
    Log {
        /// The node's name.
        node: String,
        /// Without its end.
        line: String,
    },
}

/// What a supervisor is told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum SupervisorCommand {
    /// Run these nodes, by their places in the site, and no others. Those that run already are announced again.
    Keep(Vec<(usize, NodeSpec)>),
    /// Start nothing until the next `Keep`.
    Pause,
    /// Kill that incarnation's process, and start another.
    Dismiss(Incarnation),
    /// That incarnation works, so the next restart need not wait long.
    Settled(Incarnation),
}

/// What a supervisor says of a node.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum SupervisorEvent {
    Started {
        node: usize,
        #[serde(rename = "life")]
        incarnation: Incarnation,
        pid: u32,
        #[serde(rename = "doors")]
        addresses: Box<NodeAddresses>,
    },
    Ended {
        node: usize,
        #[serde(rename = "life")]
        incarnation: Incarnation,
        #[serde(rename = "fate")]
        exit: Exit,
    },
}

/// How a host's nodes can be reached from other hosts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Network {
    pub cluster: Cluster,
    pub host: String,
    pub ports: Ports,
    /// The host's address for pieces in the clear, if it allows them.
    pub clear: Option<String>,
}

/// Lets a node join a show. Its supervisor writes it to the node's standard input, and the node answers with its
/// [`NodeAddresses`] or with the reason why it cannot listen.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub node: usize,
    #[serde(rename = "life")]
    pub incarnation: Incarnation,
    #[serde(rename = "keeper")]
    pub supervisor_pid: u32,
    /// Whether the supervisor is part of the coordinator itself.
    pub is_near: bool,
    pub network: Option<Network>,
}

/// From a node that has lost its coordinator but keeps its windows. It waits for another [`Ticket`].
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Detached;

/// Where a listener is, and the token by which a caller knows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ListenerAddress {
    pub(super) endpoint: Endpoint,
    #[serde(rename = "word")]
    pub(super) token: String,
}

/// A node's listeners.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NodeAddresses {
    /// For the coordinator.
    pub(super) control: ListenerAddress,
    /// For pieces from its own host.
    pub(super) near: ListenerAddress,
    /// For pieces from other hosts.
    pub(super) far: Option<ListenerAddress>,
    /// For pieces from other hosts, without encryption.
    pub(super) clear: Option<ListenerAddress>,
}

/// Which of the [`NodeAddresses`] carries the pieces between two nodes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Route {
    Near,
    Far,
    Clear,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Peer {
    pub incarnation: Incarnation,
    pub route: Route,
}

/// From the coordinator to a node.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Down<M> {
    Message(M),
    /// To a newcomer: these peers will dial it.
    Expect(Vec<Peer>),
    /// Dial this newcomer.
    Dial(Peer, ListenerAddress),
    /// All peers have dialled, so the sockets' names can be removed.
    Meshed,
    /// That peer is no longer part of the show.
    Forget(Incarnation),
}

/// From a node to the coordinator.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Up<M> {
    Message(M),
    /// It has dialled that newcomer, or says why it could not.
    Dialled(Incarnation, Result<(), String>),
    /// Its link to that peer has closed.
    PeerLinkClosed(Incarnation),
}

impl SupervisorEvent {
    /// The node's place in the site.
    pub fn node(&self) -> usize {
        match self {
            Self::Started { node, .. } | Self::Ended { node, .. } => *node,
        }
    }
}
