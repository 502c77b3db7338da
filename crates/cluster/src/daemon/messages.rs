//! What a daemon and its callers say to each other. They may be of different releases, so the serialized names and the
//! order of unnamed fields are frozen.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::address::Address;
use crate::content::Content;
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::hub::DAEMON;
use crate::link::{Link, LinkEvent, dial_member};
use crate::stream::{self, Stream, StreamAddress, StreamEndpoint};
use crate::supervisor::{IndexedNode, SupervisorCommand, SupervisorEvent};

/// The size of a [`Chunk`]. With its headers, a chunk fits one of Zenoh's batches.
pub(crate) const CHUNK_BYTES: u64 = 62_000;

/// How long either end of a daemon's stream waits for the other. It is far less than a show waits for a file, so that
/// chunks can take over from a stream that stalls.
pub(super) const STREAM_TIMEOUT: Duration = Duration::from_secs(8);

/// The cause and the remedy of a stream whose short greeting has passed, and whose long packets do not.
pub(super) const STALLED_STREAM: &str = "TCP connects, but its data does not pass; check that all have the same MTU";

/// What a show asks of a host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ShowRequest {
    /// A random number that names the show.
    pub id: u64,
    /// How often the files have changed.
    pub edition: u64,
    pub title: String,
    /// The file name of the coordinator's program.
    pub program: String,
    /// The hash of that program.
    pub build: Content,
    #[serde(rename = "seats")]
    pub nodes: Vec<IndexedNode>,
    /// The files that the nodes need before they start.
    pub files: Vec<Content>,
    /// The files that the nodes use while they arrive, in the order in which they are to be fetched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_files: Vec<Content>,
    /// Whether the host may send [`FromDaemon::RequestStream`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub streams_files: bool,
}

/// Why a caller opens a stream to a daemon.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum StreamRequest {
    /// The caller uploads a file of the show with that id, from that offset on.
    File { show: u64, file: Content, offset: u64 },
    /// The caller uploads filler, to measure the link.
    Filler,
}

/// A part of one of a show's files, for when no stream can be had.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub file: Content,
    pub offset: u64,
    /// The bytes, or why the coordinator cannot read them.
    pub bytes: Result<ByteBuf, String>,
}

impl Serialize for Chunk {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.file, self.offset, &self.bytes).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Chunk {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (file, offset, bytes) = Deserialize::deserialize(deserializer)?;
        Ok(Self { file, offset, bytes })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ToDaemon {
    /// Run a show's nodes. This is sent again after each change, and on each new link.
    #[serde(rename = "Book")]
    RunShow(ShowRequest),
    /// A command for the show's supervisor on this host.
    #[serde(rename = "Duty")]
    Supervisor(SupervisorCommand),
    Chunk(Chunk),
    /// End the show's nodes.
    #[serde(rename = "Cancel")]
    EndShow,
    /// A message for measuring the link.
    Echo(ByteBuf),
    /// The stream that was asked for cannot be opened.
    NoStream,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum FromDaemon {
    /// The host will not run the show.
    Refused {
        cause: String,
        /// Whether another show uses one of the displays.
        is_busy: bool,
    },
    /// A file cannot be stored, for this reason.
    #[serde(rename = "Unable")]
    FetchFailed(String),
    /// The host asks for the chunk of that file that begins at that offset.
    #[serde(rename = "Want")]
    RequestChunk(Content, u64),
    /// How many bytes the host has, and how many it needs.
    Fetching(u64, u64),
    /// The host has the files of that edition, and starts its nodes.
    #[serde(rename = "Booked")]
    HasFiles(u64),
    /// An event from the show's supervisor on this host.
    #[serde(rename = "Notice")]
    Supervisor(SupervisorEvent),
    /// A node's name, and a line that the node wrote.
    Log(String, String),
    #[serde(rename = "Cancelled")]
    ShowEnded,
    Echo,
    /// The host asks for a stream with that file, from that offset on.
    RequestStream(Content, u64),
}

/// The role of the listener of a host's daemon.
pub(super) fn role(host: &str) -> String {
    format!("{DAEMON}/{host}")
}

/// Dials a host's daemon.
pub(crate) fn dial(
    cluster: &Cluster,
    host: &str,
    address: &Address,
    on_event: impl Fn(LinkEvent<FromDaemon>) + Send + Sync + 'static,
) -> Result<Link, ClusterError> {
    dial_member(cluster, &format!("host \"{host}\""), &role(host), address, on_event)
}

/// A daemon takes streams on the TCP port that has the number of its UDP port.
pub(super) fn stream_address(cluster: &Cluster, host: &str, address: &Address) -> StreamAddress {
    StreamAddress { endpoint: StreamEndpoint::Tls(address.clone()), token: cluster.listener_token(&role(host)) }
}

/// Opens a stream to a host's daemon.
pub(crate) fn dial_stream(
    cluster: &Cluster,
    host: &str,
    address: &Address,
    request: &StreamRequest,
) -> Result<Stream, ClusterError> {
    stream::dial(&stream_address(cluster, host, address), Some(cluster), request, STREAM_TIMEOUT).map_err(|cause| {
        ClusterError::Unreachable { peer: format!("host \"{host}\" at {address}"), cause: cause.to_string() }
    })
}
