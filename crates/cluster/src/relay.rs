//! Streams that hosts open to the coordinator, on which it sends them live pictures. They are TCP with mutual TLS.

use std::io::{self, Read, Write};
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::address::{Address, Ports};
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::stream::{self, Stream, StreamAddress, StreamEndpoint, StreamListener};
use crate::util::random;

/// Either end gives a stream up when the other has done nothing for this long.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The credentials of a node's process, which its supervisor gives it once.
static CREDENTIALS: OnceLock<Cluster> = OnceLock::new();

pub(crate) fn set_credentials(cluster: Cluster) {
    CREDENTIALS.get_or_init(|| cluster);
}

/// The coordinator's end. It takes calls until it is dropped.
pub struct RelayListener(StreamListener);

impl RelayListener {
    /// `on_call` is given each caller's host and its stream, on another thread.
    pub fn open(
        cluster: &Cluster,
        on_call: impl Fn(String, RelayStream) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let host = cluster.own_address()?;
        cluster.identity(Some(&host))?;
        let open = |address: Address| {
            let address = StreamAddress { endpoint: StreamEndpoint::Tls(address), token: random().to_string() };
            let on_call = on_call.clone();
            StreamListener::open(address, Some(cluster), move |host, mut stream: Stream| {
                if stream.socket.set_timeout(TIMEOUT).and_then(|()| stream.writer.flush()).is_ok() {
                    on_call(host, RelayStream(stream));
                }
            })
        };
        StreamListener::on_free_port(&host, Ports::default().shuffled(), open).map(Self)
    }

    /// What nodes must be told.
    pub fn address(&self) -> RelayAddress {
        RelayAddress(self.0.address.clone())
    }
}

/// Where a [`RelayListener`] is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RelayAddress(StreamAddress);

impl RelayAddress {
    /// Calls the coordinator, from a node on that host.
    pub fn dial(&self, host: &str) -> io::Result<RelayStream> {
        let dialled = stream::dial(&self.0, CREDENTIALS.get(), &host, TIMEOUT);
        dialled.map(RelayStream).map_err(|cause| io::Error::other(format!("at {}, {cause}", self.0.endpoint)))
    }
}

/// An open stream. What is written leaves when it is flushed.
pub struct RelayStream(Stream);

impl Read for RelayStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.reader.read(buffer)
    }
}

impl Write for RelayStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.writer.push(&[], bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.writer.flush()
    }
}
