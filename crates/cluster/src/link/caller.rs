//! The calling end of links.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::endpoint::{Endpoint, ListenerAddress};
use super::messages::{Link, LinkEvent, Reassembler, VERSION};
use super::probe::{HandshakeError, ProbeError, handshake, probe};
use super::proof;
use super::session::Session;
use crate::address::Address;
use crate::credentials::{Cluster, Identity};
use crate::error::ClusterError;
use crate::util::random;

/// Linux takes 3 s to find that no machine on its network has an address.
const MEMBER_TIMEOUT: Duration = Duration::from_millis(3500);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(1);
/// A listener turns a certificate down only after the caller has finished its side of the handshake.
const REFUSAL_TIMEOUT: Duration = Duration::from_millis(500);

/// Whom to dial, and how.
pub(crate) struct DialOptions<'a> {
    pub listener: &'a ListenerAddress,
    /// The id by which the listener knows this link.
    pub caller: u64,
    pub timeout: Duration,
}

/// Returns once each end receives what the other sends. QUIC needs an `identity`, and then no message is sent or taken
/// until the listener has proved that it is a member.
pub(crate) fn dial<M: DeserializeOwned>(
    options: &DialOptions<'_>,
    identity: Option<&Identity>,
    on_event: impl Fn(LinkEvent<M>) + Send + Sync + 'static,
) -> Result<Link, ClusterError> {
    let DialOptions { listener: ListenerAddress { endpoint, token }, caller, timeout } = *options;
    let session = Session::dial(endpoint, identity, timeout)?;
    let on_event = Arc::new(on_event);

    // Subscribe, and only then announce this caller.
    let is_trusted = Arc::new(AtomicBool::new(false));
    session.subscribe(&format!("out/{caller}/*"), {
        let on_event = on_event.clone();
        let is_trusted = is_trusted.clone();
        let token = token.clone();
        let reassembler = Reassembler::default();
        move |sender_token, part| {
            if is_trusted.load(Ordering::Acquire)
                && sender_token == token
                && let Some(message) = reassembler.add(0, part)
            {
                on_event(LinkEvent::Message(message));
            }
        }
    })?;
    session.announce(&format!("caller/{caller}"))?;

    // Wait for the listener's announcement.
    let (sender, announcements) = flume::bounded(1);
    session.watch("door/*/*", move |announcement, is_present| {
        if is_present {
            sender.try_send(announcement.to_owned()).ok();
        } else {
            on_event(LinkEvent::Closed);
        }
    })?;
    let announcement = announcements.recv_timeout(timeout).map_err(|_| ClusterError::TimedOut(endpoint.to_string()))?;

    // Check who the listener is.
    if let Endpoint::Quic(address) = endpoint {
        demand_proof(&session, &address.host, identity, timeout)?;
    }
    match announcement.split_once('/') {
        Some((VERSION, announced)) if announced == token => {
            is_trusted.store(true, Ordering::Release);
            Ok(Link::new(Arc::new(session), format!("in/{caller}")))
        }
        Some((other, announced)) if announced == token => Err(ClusterError::Refused(format!(
            "the messages at {endpoint} are of version {other}, and this release's of {VERSION}; install one release \
             everywhere"
        ))),
        _ => Err(ClusterError::Link("another process answers there".into())),
    }
}

/// Fails unless the listener has the key of a certificate for `host` from the cluster's own authority.
fn demand_proof(
    session: &Session,
    host: &str,
    identity: Option<&Identity>,
    timeout: Duration,
) -> Result<(), ClusterError> {
    let identity = identity.ok_or_else(|| ClusterError::Link("this machine has no credentials".into()))?;
    let (verifier, challenge) = proof::Verifier::new(identity, host)?;
    let answer = session.query(proof::KEY, challenge, timeout)?.unwrap_or_default();
    verifier.check(&answer).map_err(|cause| {
        ClusterError::Link(format!("what answers there does not prove that it is of this cluster ({cause})"))
    })
}

/// Why a node cannot be dialled.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NodeDialError {
    #[error(transparent)]
    Probe(#[from] ProbeError),
    #[error(transparent)]
    Link(#[from] ClusterError),
}

/// Dials one of a node's listeners. One that takes QUIC must first answer a probe within `probe_timeout`.
pub(crate) fn dial_node<M: DeserializeOwned>(
    options: &DialOptions<'_>,
    cluster: Option<&Cluster>,
    probe_timeout: Duration,
    on_event: impl Fn(LinkEvent<M>) + Send + Sync + 'static,
) -> Result<Link, NodeDialError> {
    let mut identity = None;
    if let (Endpoint::Quic(address), Some(cluster)) = (&options.listener.endpoint, cluster) {
        probe(address, probe_timeout)?;
        identity = Some(cluster.identity(None)?);
    }
    Ok(dial(options, identity.as_ref(), on_event)?)
}

/// Dials the hub, a daemon or a service, and finds out the cause of a failure. `peer` is what errors call that process,
/// and `role` is the role with which it opened its listener.
pub(crate) fn dial_member<M: DeserializeOwned>(
    cluster: &Cluster,
    peer: &str,
    role: &str,
    address: &Address,
    on_event: impl Fn(LinkEvent<M>) + Send + Sync + 'static,
) -> Result<Link, ClusterError> {
    let identity = cluster.identity(None)?;
    let peer = format!("{peer} at {address}");
    let unreachable = |cause: &str| ClusterError::Unreachable { peer: peer.clone(), cause: cause.into() };
    let too_busy = || unreachable("it answers, but is too busy to take a call; try again");

    // A handshake that is begun while nobody listens may arrive later, unfinished, and block the listener.
    probe(address, MEMBER_TIMEOUT).map_err(|cause| unreachable(&cause.to_string()))?;

    let listener = ListenerAddress { endpoint: Endpoint::Quic(address.clone()), token: cluster.listener_token(role) };
    let options = DialOptions { listener: &listener, caller: random(), timeout: MEMBER_TIMEOUT };
    dial(&options, Some(&identity), on_event).map_err(|error| match error {
        ClusterError::Refused(_) => error,
        ClusterError::TimedOut(_) => too_busy(),
        // Zenoh does not say why a call failed, so a handshake of our own finds out.
        _ => match handshake(address, &identity, HANDSHAKE_TIMEOUT, REFUSAL_TIMEOUT) {
            Ok(()) => unreachable(
                "another member of the cluster answers there, or an older release; check the address and the port, \
                 and restart what has run since before an upgrade",
            ),
            Err(HandshakeError::Unfinished) => too_busy(),
            Err(cause) => ClusterError::Untrusted { peer: peer.clone(), cause: cause.to_string() },
        },
    })
}
