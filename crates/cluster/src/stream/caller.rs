//! The calling end of streams.

use std::io::{self, ErrorKind};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use quinn::rustls::pki_types::ServerName;
use quinn::rustls::{ClientConnection, Connection};
use serde::Serialize;

use super::{Hello, PROTOCOL, Socket, Stream, StreamAddress, StreamEndpoint, Welcome, frame, read_message, tcp};
use crate::address::Address;
use crate::credentials::{Cluster, TlsError};
use crate::error::ClusterError;

/// This leaves time for TCP to repeat a lost first packet.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Why a stream cannot be opened.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error("the name {0} is unknown, so the address is wrong; check it, and DNS")]
    UnknownName(String),
    #[error("TCP port {0} is closed; open it in the firewall, and restart what has run since before an upgrade")]
    Closed(u16),
    #[error("TCP port {0} cannot be reached ({1}); open it in the firewalls of both machines")]
    Blocked(u16, io::Error),
    #[error("this machine has no credentials")]
    NoCredentials,
    #[error(transparent)]
    Credentials(#[from] ClusterError),
    #[error("this machine's credentials are damaged ({0})")]
    Damaged(#[from] TlsError),
    #[error("it did not answer in time")]
    TimedOut,
    #[error("it did not take the call ({0})")]
    Refused(io::Error),
}

impl From<io::Error> for DialError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::WouldBlock { Self::TimedOut } else { Self::Refused(error) }
    }
}

/// Returns once the listener has taken the call. TLS needs a `cluster`. The stream keeps the `timeout`.
pub(crate) fn dial(
    listener: &StreamAddress,
    cluster: Option<&Cluster>,
    request: &impl Serialize,
    timeout: Duration,
) -> Result<Stream, DialError> {
    let (socket, tls) = match &listener.endpoint {
        StreamEndpoint::Unix(path) => (Socket::new(UnixStream::connect(path)?), None),
        StreamEndpoint::Clear(address) => (connect(address)?, None),
        StreamEndpoint::Tls(address) => {
            let tls = tls_client(cluster.ok_or(DialError::NoCredentials)?, address)?;
            (connect(address)?, Some(tls))
        }
    };
    socket.set_timeout(timeout)?;
    let mut stream = Stream::open(socket, tls)?;
    stream.writer.send(&frame(&Hello { token: listener.token.clone(), request }), &[])?;
    let Welcome = read_message(&mut stream.reader)?;
    Ok(stream)
}

fn connect(address: &Address) -> Result<Socket, DialError> {
    let target = address.resolve().map_err(|_| DialError::UnknownName(address.host.clone()))?;
    let socket = TcpStream::connect_timeout(&target, CONNECT_TIMEOUT).map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => DialError::Closed(target.port()),
        _ => DialError::Blocked(target.port(), error),
    })?;
    tcp::configure(&socket).map_err(io::Error::from)?;
    Ok(Socket::new(socket))
}

/// Returns a client that accepts only a member whose certificate names the host of `address`.
fn tls_client(cluster: &Cluster, address: &Address) -> Result<Connection, DialError> {
    let config = cluster.identity(None)?.client_config(PROTOCOL)?;
    let name = ServerName::try_from(address.host.clone()).map_err(|_| DialError::UnknownName(address.host.clone()))?;
    Ok(ClientConnection::new(Arc::new(config), name).map_err(TlsError::from)?.into())
}
