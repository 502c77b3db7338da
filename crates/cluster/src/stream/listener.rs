//! The listening end of streams. Each call has a thread of its own, so that a caller who stalls holds up no other.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quinn::rustls::{Connection, ServerConnection};
use rustix::event::{PollFd, PollFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::SocketFlags;
use serde::de::DeserializeOwned;

use super::{Hello, PROTOCOL, Socket, Stream, StreamAddress, StreamEndpoint, Welcome, frame, read_message, tcp};
use crate::address::Address;
use crate::credentials::Cluster;
use crate::error::{ClusterError, cannot};
use crate::util::lock;

/// A caller who is silent for this long before the end of its greeting is cut off.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Beyond this many unfinished greetings, the oldest is cut off.
pub(super) const MAX_GREETINGS: usize = 256;
/// The wait after the system has refused to accept a call, as it does when it runs out of descriptors.
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// Takes calls until it is dropped. The streams that it has handed out stay open.
pub(crate) struct StreamListener {
    pub address: StreamAddress,
    /// The thread that accepts calls ends when this socket closes.
    _keep_open: UnixStream,
}

impl StreamListener {
    /// TLS needs a `cluster`. `on_call` gets the request of each caller who knows the token, on that call's own thread.
    /// The caller waits until the stream is first flushed, so dropping the stream refuses the call.
    pub fn open<R: DeserializeOwned>(
        address: StreamAddress,
        cluster: Option<&Cluster>,
        on_call: impl Fn(R, Stream) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let cannot_listen = || cannot(format!("listen on {}", address.endpoint));
        let socket = bind(&address.endpoint).map_err(cannot_listen())?;
        let (keep_open, closed) = UnixStream::pair().map_err(cannot_listen())?;
        let acceptor =
            Arc::new(Acceptor { address: address.clone(), cluster: cluster.cloned(), greetings: Mutex::default() });
        std::thread::spawn(move || acceptor.run(&socket, &closed, Arc::new(on_call)));
        Ok(Self { address, _keep_open: keep_open })
    }

    /// Returns what `open` makes of the first TCP port that is free.
    pub fn on_free_port(
        host: &str,
        ports: impl IntoIterator<Item = u16>,
        open: impl Fn(Address) -> Result<Self, ClusterError>,
    ) -> Result<Self, ClusterError> {
        for port in ports {
            match open(Address::new(host, port)) {
                Err(ClusterError::System { cause, .. }) if cause.kind() == ErrorKind::AddrInUse => {}
                opened => return opened,
            }
        }
        Err(ClusterError::Refused(format!("no TCP port is free at {host}; give its daemon more \"--ports\"")))
    }
}

fn bind(endpoint: &StreamEndpoint) -> io::Result<OwnedFd> {
    let socket: OwnedFd = match endpoint {
        StreamEndpoint::Unix(path) => UnixListener::bind(path)?.into(),
        StreamEndpoint::Tls(address) | StreamEndpoint::Clear(address) => TcpListener::bind(address.resolve()?)?.into(),
    };
    // All of a show's nodes may call at once.
    rustix::net::listen(&socket, MAX_GREETINGS as i32)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

struct Acceptor {
    address: StreamAddress,
    cluster: Option<Cluster>,
    /// The calls whose greetings are unfinished, by their order of arrival.
    greetings: Mutex<BTreeMap<u64, Socket>>,
}

impl Acceptor {
    /// Accepts calls until the other end of `closed` closes.
    fn run<R: DeserializeOwned>(
        self: Arc<Self>,
        listener: &OwnedFd,
        closed: &UnixStream,
        on_call: Arc<impl Fn(R, Stream) + Send + Sync + 'static>,
    ) {
        for number in 0.. {
            let Some(socket) = self.accept(listener, closed) else { break };
            self.begin_greeting(number, &socket);
            let acceptor = self.clone();
            let on_call = on_call.clone();
            let spawned = std::thread::Builder::new().spawn(move || {
                let greeted = acceptor.greet(socket);
                lock(&acceptor.greetings).remove(&number);
                match greeted {
                    Ok((request, stream)) => on_call(request, stream),
                    Err(error) => tracing::debug!("a call at {} was refused: {error}", acceptor.address.endpoint),
                }
            });
            if spawned.is_err() {
                lock(&self.greetings).remove(&number);
            }
        }
        lock(&self.greetings).values().for_each(Socket::shut_down);
    }

    /// Waits for the next call. Returns `None` once the listener has been dropped.
    fn accept(&self, listener: &OwnedFd, closed: &UnixStream) -> Option<Socket> {
        loop {
            let mut sockets = [PollFd::new(listener, PollFlags::IN), PollFd::new(closed, PollFlags::IN)];
            let polled = retry_on_intr(|| rustix::event::poll(&mut sockets, None));
            if !sockets[1].revents().is_empty() {
                return None;
            }
            let accepted = polled.and_then(|_| {
                let socket = rustix::net::accept_with(listener, SocketFlags::CLOEXEC)?;
                if !matches!(self.address.endpoint, StreamEndpoint::Unix(_)) {
                    tcp::configure(&socket)?;
                }
                Ok(socket)
            });
            match accepted {
                Ok(socket) => return Some(Socket::new(socket)),
                Err(Errno::AGAIN | Errno::CONNABORTED) => {}
                Err(_) => std::thread::sleep(RETRY_INTERVAL),
            }
        }
    }

    fn begin_greeting(&self, number: u64, socket: &Socket) {
        let mut greetings = lock(&self.greetings);
        greetings.insert(number, socket.clone());
        if greetings.len() > MAX_GREETINGS
            && let Some((_, oldest)) = greetings.pop_first()
        {
            oldest.shut_down();
        }
    }

    /// Checks the caller's certificate and its token, and returns its request.
    fn greet<R: DeserializeOwned>(&self, socket: Socket) -> io::Result<(R, Stream)> {
        socket.set_timeout(GREETING_TIMEOUT)?;
        let warn = |error: &io::Error| tracing::warn!("cannot take a call at {}: {error}", self.address.endpoint);
        let mut stream = Stream::open(socket, self.tls_server().inspect_err(warn)?)?;
        let Hello { token, request } = read_message(&mut stream.reader)?;
        // Hashes are compared in constant time.
        if blake3::hash(token.as_bytes()) != blake3::hash(self.address.token.as_bytes()) {
            return Err(io::Error::other("its token is wrong"));
        }
        stream.writer.push(&frame(&Welcome), &[])?;
        Ok((request, stream))
    }

    /// The credentials are read for each call, so that a renewed certificate needs no restart.
    fn tls_server(&self) -> io::Result<Option<Connection>> {
        let StreamEndpoint::Tls(address) = &self.address.endpoint else { return Ok(None) };
        let cluster = self.cluster.as_ref().ok_or_else(|| io::Error::other("this machine has no credentials"))?;
        let identity = cluster.identity(Some(&address.host)).map_err(io::Error::other)?;
        let config = identity.members_only().and_then(|members| identity.server_config(PROTOCOL, members));
        let server = ServerConnection::new(Arc::new(config.map_err(io::Error::other)?));
        Ok(Some(server.map_err(io::Error::other)?.into()))
    }
}
