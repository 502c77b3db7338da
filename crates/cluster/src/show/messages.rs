//! The messages between a coordinator and its nodes about links, and what a coordinator says and learns of hosts.

use cyclorama_files::JoinedFiles;
use serde::{Deserialize, Serialize};

use crate::content::Content;
use crate::stream::StreamAddress;
use crate::supervisor::Incarnation;

/// The coordinator is the only caller of a node's control listener, and has this id there.
pub(super) const COORDINATOR: u64 = 0;

/// What hosts must know of a show.
pub struct Program {
    /// The title by which people know the show.
    pub title: String,
    /// The files that its nodes need.
    pub files: Vec<ShowFile>,
}

/// A file that hosts are sent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShowFile {
    /// The hash by which hosts keep it.
    pub content: Content,
    /// Where its bytes lie on the coordinator's machine.
    pub source: JoinedFiles,
    /// The one node that needs it, unless all do.
    pub only_for: Option<usize>,
    /// Whether nodes can use it while it arrives, as they can a film. Nothing waits for such a file, and hosts fetch it last.
    pub is_used_early: bool,
}

impl ShowFile {
    /// A file that every node needs whole.
    pub fn new(content: Content, source: JoinedFiles) -> Self {
        Self { content, source, only_for: None, is_used_early: false }
    }
}

/// What happened to a host, as the coordinator sees it.
#[derive(Debug, Clone, PartialEq)]
pub enum HostEvent {
    /// The host cannot be reached, for this reason.
    Unreachable(String),
    /// The host will not take part, for this reason.
    Refused(String),
    /// The host is being sent the show's files.
    Fetching {
        /// How many bytes it has.
        done: u64,
        /// How many it needs.
        total: u64,
    },
    /// The host has the files of this edition, counted from 0, and starts its nodes.
    HasFiles(u64),
    /// One of its nodes wrote a line to its log.
    Log {
        /// The node's name.
        node: String,
        /// The line, without its line break.
        line: String,
    },
}

/// A message from the coordinator to a node.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Down<M> {
    Messages(Vec<M>),
    /// Dial this newcomer.
    Dial(Incarnation, StreamAddress),
    /// All peers have dialled, so the node can stop listening for them.
    Meshed,
    /// That peer is no longer part of the show.
    Forget(Incarnation),
}

/// A message from a node to the coordinator.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Up<M> {
    Message(M),
    /// The node has dialled that newcomer, or says why it could not.
    Dialled(Incarnation, Result<(), String>),
    /// The node's link to that peer has closed.
    PeerLinkClosed(Incarnation),
}
