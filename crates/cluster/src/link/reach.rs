//! Dialling another host, and finding out why that fails. Zenoh only says that it did.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::ConnectionError;
use quinn::crypto::rustls::QuicClientConfig;
use quinn::rustls::AlertDescription;
use serde::de::DeserializeOwned;

use super::{Call, Endpoint, Heard, Lease, Link, dial, proof};
use crate::credentials::Identity;
use crate::{Address, Cluster, ClusterError, random};

/// Linux takes 3 s to find that no machine on its network has an address.
const PATIENCE: Duration = Duration::from_millis(3500);
const KNOCK_EVERY: Duration = Duration::from_millis(100);
/// A listener turns a certificate down only after the caller has finished its side of the handshake.
const VERDICT: Duration = Duration::from_millis(500);

/// Dials the hub or a daemon. `peer` is what errors call it, and `role` what it opened its door as.
pub(crate) fn dial_member<M: DeserializeOwned>(
    cluster: &Cluster,
    (peer, role): (&str, &str),
    address: &Address,
    heard: impl Fn(Heard<M>) + Send + Sync + 'static,
) -> Result<Link, ClusterError> {
    let (identity, peer) = (cluster.identity(None)?, format!("{peer} at {address}"));
    // A handshake that is begun with nobody may arrive later, unfinished, and hold the door shut.
    knock(address, PATIENCE).map_err(|cause| ClusterError::Unreachable { peer: peer.clone(), cause })?;
    let (endpoint, word) = (&Endpoint::Quic(address.clone()), &cluster.word(role));
    let call =
        Call { endpoint, word, caller: random(), lease: Lease::Control, identity: Some(&identity), patience: PATIENCE };
    dial(&call, heard).map_err(|error| {
        if let ClusterError::Refused(_) = error {
            return error;
        }
        let is_silent = matches!(error, ClusterError::TimedOut(_));
        match (!is_silent).then(|| handshake(address, &identity, 2 * VERDICT, VERDICT)) {
            Some(Err(Some(cause))) => ClusterError::Untrusted { peer, cause },
            Some(Ok(())) => {
                let cause = "another member of the cluster answers there, or an older release; check the address and \
                    the port, and restart what has run since before an upgrade";
                ClusterError::Unreachable { peer, cause: cause.into() }
            }
            _ => ClusterError::Unreachable {
                peer,
                cause: "it answers, but is too busy to take a call; try again".into(),
            },
        }
    })
}

/// Asks for a version of QUIC that does not exist. Any listener says so, and remembers nothing (RFC 9000, section 6).
pub(crate) fn knock(address: &Address, patience: Duration) -> Result<(), String> {
    let Ok(far) = address.resolve() else {
        return Err(format!("the name {} is unknown, so the address is wrong; check it, and DNS", address.host));
    };
    let mut packet = [0; 1200];
    packet[..6].copy_from_slice(&[0xc0, 0x1a, 0x2a, 0x3a, 0x4a, 8]);
    let (begun, mut witness) = (Instant::now(), None);
    let silence = |socket: &UdpSocket| {
        socket.send(&packet)?;
        match socket.recv(&mut [0; 1500]) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(true),
            answer => answer.map(|_| false),
        }
    };
    let mut knocking = || {
        let socket = address.connected()?;
        socket.set_read_timeout(Some(KNOCK_EVERY))?;
        while silence(&socket)? {
            // UDP does not tell a missing machine from a firewall, and TCP does.
            let left = patience.saturating_sub(begun.elapsed());
            witness.get_or_insert_with(|| std::thread::spawn(move || TcpStream::connect_timeout(&far, left).err()));
            if left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        io::Result::Ok(())
    };
    let Err(error) = knocking() else { return Ok(()) };
    let by_tcp = witness.and_then(|witness| witness.join().ok()).map(|error| error.map(|error| error.kind()));
    let port = far.port();
    Err(match (error.kind(), by_tcp.unwrap_or(Some(ErrorKind::TimedOut))) {
        (ErrorKind::ConnectionRefused, _) => {
            format!("the machine is there, but nothing listens on UDP port {port}; start it, or check the port")
        }
        (ErrorKind::PermissionDenied, _) => format!("this machine's firewall has UDP port {port} blocked; open it"),
        (ErrorKind::TimedOut, None | Some(ErrorKind::ConnectionRefused)) => {
            format!(
                "the machine is there, but UDP port {port} is blocked or its program is suspended; open the firewall"
            )
        }
        (ErrorKind::TimedOut, Some(ErrorKind::TimedOut | ErrorKind::InvalidInput)) => {
            format!("nothing answers; UDP port {port} is probably blocked by a firewall, or else the machine is off")
        }
        (ErrorKind::TimedOut | ErrorKind::HostUnreachable, _) => {
            "no machine answers to that address; it is wrong, or the machine is off or unplugged".into()
        }
        _ => format!("there is no route to that address ({error}); it is wrong, or this machine is unplugged"),
    })
}

/// Makes a TLS handshake, and waits `verdict` for a refusal. The error has the cause, if it lies in the credentials.
pub(super) fn handshake(
    address: &Address,
    identity: &Identity,
    patience: Duration,
    verdict: Duration,
) -> Result<(), Option<String>> {
    let config = client(identity).map_err(|error| Some(format!("this machine's credentials are damaged ({error})")))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|_| None)?;
    runtime.block_on(async {
        let near = address.connected().and_then(|socket| socket.local_addr()).map_err(|_| None)?;
        let endpoint = quinn::Endpoint::client((near.ip(), 0).into()).map_err(|_| None)?;
        let calling = endpoint.connect_with(config, address.resolve().map_err(|_| None)?, &address.host);
        let ended = match tokio::time::timeout(patience, calling.map_err(|_| None)?).await {
            Ok(Ok(connection)) => tokio::time::timeout(verdict, connection.closed()).await.ok(),
            Ok(Err(error)) => Some(error),
            Err(_) => Some(ConnectionError::TimedOut),
        };
        // The goodbye must leave before the runtime ends.
        tokio::time::timeout(KNOCK_EVERY, endpoint.wait_idle()).await.ok();
        ended.map_or(Ok(()), |error| Err(explain(&error, address)))
    })
}

fn client(identity: &Identity) -> Result<quinn::ClientConfig, Box<dyn std::error::Error + Send + Sync>> {
    let mut tls = proof::client_config(identity)?;
    tls.alpn_protocols = vec![b"zenoh".into()];
    Ok(quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?)))
}

fn explain(error: &ConnectionError, address: &Address) -> Option<String> {
    let (code, is_ours) = match error {
        ConnectionError::TransportError(error) => (error.code, false),
        ConnectionError::ConnectionClosed(close) => (close.error_code, true),
        _ => return None,
    };
    // QUIC carries a TLS alert as its number plus 0x100 (RFC 9001, section 4.8).
    let alert = AlertDescription::from(u8::try_from(u64::from(code).checked_sub(0x100)?).ok()?);
    Some(match (alert, is_ours) {
        (AlertDescription::CertificateExpired, false) => {
            "its certificate has expired by this machine's clock; run \"cyclorama cluster renew\", or set the clock"
                .into()
        }
        (AlertDescription::CertificateExpired, true) => {
            "by its clock, this machine's certificate has expired or is not yet valid; set both clocks".into()
        }
        (AlertDescription::BadCertificate, false) => {
            format!("its certificate is not for {}; dial the address that it listens on", address.host)
        }
        (AlertDescription::UnknownCA | AlertDescription::DecryptError, _) => {
            "its certificate and this machine's are of different clusters; enrol this machine in the right one".into()
        }
        _ => format!("the certificates were not accepted ({error}); enrol this machine again"),
    })
}
