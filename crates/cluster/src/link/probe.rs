//! Finding out why another host cannot be dialled. Zenoh only says that a call failed.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use quinn::ConnectionError;
use quinn::crypto::rustls::QuicClientConfig;
use quinn::rustls::AlertDescription;

use super::proof::ProofError;
use crate::address::Address;
use crate::credentials::Identity;

const RESEND_INTERVAL: Duration = Duration::from_millis(100);
/// How long the packet that closes a connection may take to leave.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(100);

/// Why no QUIC listener answers at an address.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProbeError {
    #[error("the name {0} is unknown, so the address is wrong; check it, and DNS")]
    UnknownName(String),
    #[error("the machine is there, but nothing listens on UDP port {0}; start it, or check the port")]
    NothingListens(u16),
    #[error("this machine's firewall has UDP port {0} blocked; open it")]
    BlockedHere(u16),
    #[error("the machine is there, but UDP port {0} is blocked or its program is suspended; open the firewall")]
    BlockedThere(u16),
    #[error("nothing answers; UDP port {0} is probably blocked by a firewall, or else the machine is off")]
    NoAnswer(u16),
    #[error("no machine answers to that address; it is wrong, or the machine is off or unplugged")]
    NoMachine,
    #[error("there is no route to that address ({0}); it is wrong, or this machine is unplugged")]
    NoRoute(io::Error),
}

/// Checks that a QUIC listener is there, by asking for a version of QUIC that does not exist. Any listener answers
/// that, and remembers nothing of it (RFC 9000, section 6).
pub(super) fn probe(address: &Address, timeout: Duration) -> Result<(), ProbeError> {
    let target = address.resolve().map_err(|_| ProbeError::UnknownName(address.host.clone()))?;
    let mut tcp_attempt = None;
    let Err(udp_error) = await_answer(address, target, timeout, &mut tcp_attempt) else { return Ok(()) };

    let tcp_result = tcp_attempt.and_then(|attempt| attempt.join().ok()).unwrap_or(Err(ErrorKind::TimedOut));
    let port = target.port();
    Err(match (udp_error.kind(), tcp_result) {
        (ErrorKind::ConnectionRefused, _) => ProbeError::NothingListens(port),
        (ErrorKind::PermissionDenied, _) => ProbeError::BlockedHere(port),
        (ErrorKind::TimedOut, Ok(()) | Err(ErrorKind::ConnectionRefused)) => ProbeError::BlockedThere(port),
        (ErrorKind::TimedOut, Err(ErrorKind::TimedOut | ErrorKind::InvalidInput)) => ProbeError::NoAnswer(port),
        (ErrorKind::TimedOut | ErrorKind::HostUnreachable, _) => ProbeError::NoMachine,
        _ => ProbeError::NoRoute(udp_error),
    })
}

/// Sends the probe until it is answered. After the first silence this also starts `tcp_attempt`, because TCP can tell
/// a missing machine from a firewall, and UDP cannot.
fn await_answer(
    address: &Address,
    target: SocketAddr,
    timeout: Duration,
    tcp_attempt: &mut Option<JoinHandle<Result<(), ErrorKind>>>,
) -> io::Result<()> {
    let begun = Instant::now();
    let socket = address.udp_socket()?;
    socket.set_read_timeout(Some(RESEND_INTERVAL))?;
    while !is_answered(&socket)? {
        let time_left = timeout.saturating_sub(begun.elapsed());
        tcp_attempt.get_or_insert_with(|| {
            std::thread::spawn(move || match TcpStream::connect_timeout(&target, time_left) {
                Ok(_) => Ok(()),
                Err(error) => Err(error.kind()),
            })
        });
        if time_left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
    }
    Ok(())
}

/// Sends the probe once, and waits for as long as the socket's timeout.
fn is_answered(socket: &UdpSocket) -> io::Result<bool> {
    // A long header, a version that is reserved for this use, and the length of the connection's id.
    let mut packet = [0; 1200];
    packet[..6].copy_from_slice(&[0xc0, 0x1a, 0x2a, 0x3a, 0x4a, 8]);
    socket.send(&packet)?;
    match socket.recv(&mut [0; 1500]) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Why a TLS handshake failed. Every cause but the first lies in the credentials.
#[derive(Debug, thiserror::Error)]
pub(super) enum HandshakeError {
    #[error("the handshake did not finish")]
    Unfinished,
    #[error("this machine's credentials are damaged ({0})")]
    Damaged(#[from] ProofError),
    #[error("its certificate has expired by this machine's clock; run \"cyclorama cluster renew\", or set the clock")]
    TheirsExpired,
    #[error("by its clock, this machine's certificate has expired or is not yet valid; set both clocks")]
    OursExpired,
    #[error("its certificate is not for {0}; dial the address that it listens on")]
    WrongAddress(String),
    #[error("its certificate and this machine's are of different clusters; enrol this machine in the right one")]
    OtherCluster,
    #[error("the certificates were not accepted ({0}); enrol this machine again")]
    Other(ConnectionError),
}

impl From<io::Error> for HandshakeError {
    fn from(_: io::Error) -> Self {
        Self::Unfinished
    }
}

/// Makes a TLS handshake within `timeout`, and then waits `refusal_timeout` in case the listener refuses this caller.
pub(super) fn handshake(
    address: &Address,
    identity: &Identity,
    timeout: Duration,
    refusal_timeout: Duration,
) -> Result<(), HandshakeError> {
    let config = quic_config(identity)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let own_ip = address.udp_socket()?.local_addr()?.ip();
        let endpoint = quinn::Endpoint::client((own_ip, 0).into())?;
        let connecting = endpoint.connect_with(config, address.resolve()?, &address.host);
        let connecting = connecting.map_err(|_| HandshakeError::Unfinished)?;
        let failure = match tokio::time::timeout(timeout, connecting).await {
            Ok(Ok(connection)) => tokio::time::timeout(refusal_timeout, connection.closed()).await.ok(),
            Ok(Err(error)) => Some(error),
            Err(_) => Some(ConnectionError::TimedOut),
        };
        // The packet that closes the connection must leave before the runtime ends.
        tokio::time::timeout(CLOSE_TIMEOUT, endpoint.wait_idle()).await.ok();
        failure.map_or(Ok(()), |error| Err(classify(error, address)))
    })
}

fn quic_config(identity: &Identity) -> Result<quinn::ClientConfig, ProofError> {
    let tls = identity.client_config(b"zenoh")?;
    Ok(quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?)))
}

fn classify(error: ConnectionError, address: &Address) -> HandshakeError {
    let code = match &error {
        ConnectionError::TransportError(error) => error.code,
        ConnectionError::ConnectionClosed(close) => close.error_code,
        _ => return HandshakeError::Unfinished,
    };
    // QUIC carries a TLS alert as its number plus 0x100 (RFC 9001, section 4.8).
    let Some(Ok(alert)) = u64::from(code).checked_sub(0x100).map(u8::try_from) else {
        return HandshakeError::Unfinished;
    };
    let is_from_listener = matches!(error, ConnectionError::ConnectionClosed(_));
    match AlertDescription::from(alert) {
        AlertDescription::CertificateExpired if is_from_listener => HandshakeError::OursExpired,
        AlertDescription::CertificateExpired => HandshakeError::TheirsExpired,
        AlertDescription::BadCertificate if !is_from_listener => HandshakeError::WrongAddress(address.host.clone()),
        AlertDescription::UnknownCA | AlertDescription::DecryptError => HandshakeError::OtherCluster,
        _ => HandshakeError::Other(error),
    }
}
