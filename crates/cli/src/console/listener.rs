//! The console's port: plain on loopback, and TLS anywhere else.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use cyclorama::Error;
use cyclorama_cluster::{Address, Cluster};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

const DEFAULT_PORT: u16 = 7439;
/// A further connection closes the oldest, so that connections which are held open shut nobody out.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEADER_BYTES: usize = 16 << 10;
/// How long a TLS handshake, or the head of a request, may take.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub struct HttpListener {
    socket: TcpListener,
    host: String,
    port: u16,
    tls: Option<TlsAcceptor>,
}

impl HttpListener {
    /// An address without a port gets the default port, or any free one if that is in use.
    pub fn open(address: &Address, cluster: Option<&Cluster>) -> Result<Self, Error> {
        let cannot = |cause| format!("cannot listen on {address}: {cause}");
        let found = (address.host.as_str(), address.port.unwrap_or(DEFAULT_PORT)).to_socket_addrs().map_err(cannot)?;
        let resolved = found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| cannot(ErrorKind::NotFound.into()))?;
        if !resolved.ip().is_loopback() && cluster.is_none() {
            let remedy = "give --cluster DIR, which \"cyclorama cluster init\" makes";
            return Err(format!("{address} is not loopback, so the console needs TLS there; {remedy}").into());
        }
        // Debian and Ubuntu give a machine's own name a loopback address.
        if resolved.ip().is_loopback() && !["localhost", &resolved.ip().to_string()].contains(&address.host.as_str()) {
            tracing::warn!("{address} means {} here, which no other machine reaches; give an address", resolved.ip());
        }
        let bound = match TcpListener::bind(resolved) {
            Err(cause) if cause.kind() == ErrorKind::AddrInUse && address.port.is_none() => {
                TcpListener::bind((resolved.ip(), 0))
            }
            bound => bound,
        };
        let socket = bound.map_err(cannot)?;
        let host = address.host.clone();
        let tls = match cluster {
            Some(cluster) if !resolved.ip().is_loopback() => Some(tls_acceptor(cluster, &host)?),
            _ => None,
        };
        Ok(Self { port: socket.local_addr()?.port(), socket, host, tls })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn origin(&self) -> String {
        format!("{}://{}:{}", self.scheme(), self.host, self.port)
    }

    /// The host names by which browsers may reach the console.
    pub fn names(&self) -> Vec<String> {
        let mut names = vec![self.host.clone()];
        if self.tls.is_none() {
            names.extend(["localhost".into(), "127.0.0.1".into()]);
        }
        names
    }

    /// Serves on a thread of its own, until the process ends.
    pub fn serve(self, router: Router) -> Result<(), Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        self.socket.set_nonblocking(true)?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(self.socket) })?;
        std::thread::spawn(move || runtime.block_on(accept(socket, self.tls, router)));
        Ok(())
    }
}

#[allow(deprecated, reason = "ring is the provider that Zenoh uses")]
fn tls_acceptor(cluster: &Cluster, host: &str) -> Result<TlsAcceptor, Error> {
    let path = cluster.browser_certificate(host)?;
    let read = || -> Result<_, Error> {
        let chain = CertificateDer::pem_file_iter(&path)?.collect::<Result<Vec<_>, _>>()?;
        let digest = ring::digest::digest(&ring::digest::SHA256, chain.first().ok_or("it holds no certificate")?);
        let config = ServerConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
        let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok((config.with_single_cert(chain, PrivateKeyDer::from_pem_file(&path)?)?, digest))
    };
    let (config, digest) = read().map_err(|cause| format!("cannot use {}: {cause}", path.display()))?;
    let fingerprint: Vec<String> = digest.as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
    tracing::info!("if the browser warns of the certificate, check that its SHA-256 is {}", fingerprint.join(":"));
    Ok(Arc::new(config).into())
}

async fn accept(socket: tokio::net::TcpListener, tls: Option<TlsAcceptor>, router: Router) {
    let mut open = VecDeque::<JoinHandle<()>>::new();
    loop {
        let Ok((stream, _)) = socket.accept().await else {
            // Accepting fails for passing reasons, such as a lack of file descriptors.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        if open.len() == MAX_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        stream.set_nodelay(true).ok();
        let tls = tls.clone();
        let router = router.clone();
        open.push_back(tokio::spawn(async move {
            let Some(tls) = tls else { return serve_connection(stream, router).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(READ_TIMEOUT, tls.accept(stream)).await {
                serve_connection(stream, router).await;
            }
        }));
    }
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await.ok();
}
