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

const PORT: u16 = 7439;
/// One more closes the oldest, so that connections which are held open shut nobody out.
const MOST_CONNECTIONS: usize = 128;
const MOST_HEADER_BYTES: usize = 16 << 10;
/// For a handshake, and for each request's head.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Listener {
    socket: TcpListener,
    host: String,
    port: u16,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    /// Without a port it takes the usual one, or any if that is in use.
    pub fn open(address: &Address, cluster: Option<&Cluster>) -> Result<Self, Error> {
        let cannot = |cause| format!("cannot listen on {address}: {cause}");
        let found = (address.host.as_str(), address.port.unwrap_or(PORT)).to_socket_addrs().map_err(cannot)?;
        let place = found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| cannot(ErrorKind::NotFound.into()))?;
        if !place.ip().is_loopback() && cluster.is_none() {
            let remedy = "give --cluster DIR, which \"cyclorama cluster init\" makes";
            return Err(format!("{address} is not loopback, so the console needs TLS there; {remedy}").into());
        }
        // Debian and Ubuntu give a machine's own name a loopback address.
        if place.ip().is_loopback() && !["localhost", &place.ip().to_string()].contains(&address.host.as_str()) {
            tracing::warn!("{address} means {} here, which no other machine reaches; give an address", place.ip());
        }
        let socket = TcpListener::bind(place).or_else(|cause| match (cause.kind(), address.port) {
            (ErrorKind::AddrInUse, None) => TcpListener::bind((place.ip(), 0)),
            _ => Err(cause),
        });
        let (socket, host) = (socket.map_err(cannot)?, address.host.clone());
        let tls = cluster.filter(|_| !place.ip().is_loopback()).map(|cluster| tls(cluster, &host)).transpose()?;
        Ok(Self { port: socket.local_addr()?.port(), socket, host, tls })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn origin(&self) -> String {
        format!("{}://{}:{}", self.scheme(), self.host, self.port)
    }

    /// What browsers may call it.
    pub fn names(&self) -> Vec<String> {
        let local = ["localhost", "127.0.0.1"].into_iter().filter(|_| self.tls.is_none());
        local.map(String::from).chain([self.host.clone()]).collect()
    }

    /// On a thread of its own, until the process ends.
    pub fn serve(self, router: Router) -> Result<(), Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        self.socket.set_nonblocking(true)?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(self.socket) })?;
        std::thread::spawn(move || runtime.block_on(accept(socket, self.tls, router)));
        Ok(())
    }
}

#[allow(deprecated, reason = "ring is the provider that Zenoh uses")]
fn tls(cluster: &Cluster, host: &str) -> Result<TlsAcceptor, Error> {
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
            // Such as for a lack of descriptors, which passes.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        if open.len() == MOST_CONNECTIONS {
            open.pop_front().inspect(JoinHandle::abort);
        }
        stream.set_nodelay(true).ok();
        let (tls, router) = (tls.clone(), router.clone());
        open.push_back(tokio::spawn(async move {
            let Some(tls) = tls else { return converse(stream, router).await };
            if let Ok(Ok(stream)) = tokio::time::timeout(PATIENCE, tls.accept(stream)).await {
                converse(stream, router).await;
            }
        }));
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MOST_HEADER_BYTES);
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await.ok();
}
