//! What a supervisor, its coordinator and its nodes say to each other.
//!
//! A supervisor may be part of a daemon of another release, so the serialized names are frozen.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::address::Ports;
use crate::credentials::Cluster;
use crate::link::ListenerAddress;
use crate::stream::StreamAddress;

/// One stay of a node in a show, from its start until it is lost. The id is random, and is never used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Incarnation(pub u64);

/// What a supervisor knows of a node of the site.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeSpec {
    /// The node's name in the site.
    pub name: String,
    /// A daemon's name, or `None` for the coordinator's machine.
    pub host: Option<String>,
    /// The X screen or Wayland socket for its windows.
    pub desktop: Option<String>,
    /// The names of its displays, which no other show may use.
    pub displays: Vec<String>,
}

/// A node, and its place in the site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "(usize, NodeSpec)", into = "(usize, NodeSpec)")]
pub(crate) struct IndexedNode {
    pub index: usize,
    pub spec: NodeSpec,
}

impl From<(usize, NodeSpec)> for IndexedNode {
    fn from((index, spec): (usize, NodeSpec)) -> Self {
        Self { index, spec }
    }
}

impl From<IndexedNode> for (usize, NodeSpec) {
    fn from(node: IndexedNode) -> Self {
        (node.index, node.spec)
    }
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

/// A command for a supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum SupervisorCommand {
    /// Run these nodes, and no others. Those that run already are announced again.
    Keep(Vec<IndexedNode>),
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

impl SupervisorEvent {
    /// The node's place in the site.
    pub fn node(&self) -> usize {
        match self {
            Self::Started { node, .. } | Self::Ended { node, .. } => *node,
        }
    }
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
pub(crate) struct Ticket {
    pub node: usize,
    #[serde(rename = "life")]
    pub incarnation: Incarnation,
    #[serde(rename = "keeper")]
    pub supervisor_pid: u32,
    /// Whether the supervisor is part of the coordinator itself.
    pub is_near: bool,
    pub network: Option<Network>,
}

/// The message of a node that has lost its coordinator but keeps its windows. The node waits for another [`Ticket`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Detached;

/// A node's listeners.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NodeAddresses {
    /// The listener for the coordinator.
    pub control: ListenerAddress,
    /// The listener for pieces from its own host.
    pub near: StreamAddress,
    /// The listener for pieces from other hosts.
    pub far: Option<StreamAddress>,
    /// The listener for pieces from other hosts, without encryption.
    pub clear: Option<StreamAddress>,
}
