//! Links: ordered CBOR messages between two processes, and word of the other's death. One process opens a [`Door`],
//! and the other [`dial`]s it.
//!
//! Callbacks run on Zenoh's threads, and must only enqueue.

mod door;
mod proof;
mod reach;
mod session;
mod settings;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::Wait;
use zenoh::key_expr::KeyExpr;
use zenoh::qos::CongestionControl;
use zenoh::sample::Sample;

pub(crate) use self::door::{Door, LastingDoor};
pub(crate) use self::reach::{dial_member, knock};
pub(crate) use self::session::Endpoint;
use self::session::Session;
pub(crate) use self::settings::Lease;
use crate::credentials::Identity;
use crate::{ClusterError, lock};

/// Of all messages, as a door announces it. Added fields are ignored, and need no new one.
const VERSION: &str = "1";
/// Zenoh closes a link that does not take a whole message in time, so larger ones go in parts of one batch each.
const PART_BYTES: usize = 63_000;
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// News of a link.
#[derive(Debug)]
pub(crate) enum Heard<M> {
    Message(M),
    /// The other process closed it, ended, or was silent for a whole lease.
    Closed,
}

/// For sending from any thread. Clones share the link; the last one of a dialled link closes it.
#[derive(Clone)]
pub(crate) struct Link {
    session: Arc<Session>,
    /// Locked for a whole message.
    key: Arc<Mutex<KeyExpr<'static>>>,
}

impl Link {
    fn new(session: Arc<Session>, key: String) -> Self {
        Self { session, key: Arc::new(Mutex::new(KeyExpr::new(key).expect("keys are words and numbers"))) }
    }

    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.send_encoded(&encode(message)?)
    }

    /// For a message whose loss needs no answer here: the link has then closed, and that is heard.
    pub fn tell(&self, message: &impl Serialize) {
        if let Err(error) = self.send(message) {
            tracing::debug!("{error}");
        }
    }

    pub fn send_encoded(&self, bytes: &[u8]) -> Result<(), ClusterError> {
        let (key, mut parts) = (lock(&self.key), bytes.chunks(PART_BYTES).peekable());
        while let Some(part) = parts.next() {
            let put = self.session.zenoh.put(&*key, part).congestion_control(CongestionControl::Block).express(true);
            // An attachment says that more follows.
            put.attachment(parts.peek().map(|_| "+")).wait()?;
        }
        Ok(())
    }

    /// Whether this end has closed it.
    pub fn is_closed(&self) -> bool {
        self.session.zenoh.is_closed()
    }

    /// Tells the other end, which otherwise waits for a lease if this process is about to end.
    pub fn close(&self) {
        self.session.close();
    }
}

pub(crate) fn encode(message: &impl Serialize) -> Result<Vec<u8>, ClusterError> {
    let mut bytes = Vec::new();
    ciborium::into_writer(message, &mut bytes).map_err(|error| ClusterError::Message(error.to_string()))?;
    if bytes.len() > MAX_MESSAGE_BYTES {
        let size = format!("it has {} bytes, and the limit is {MAX_MESSAGE_BYTES}", bytes.len());
        return Err(ClusterError::Message(size));
    }
    Ok(bytes)
}

/// The messages that have arrived in part, by sender.
#[derive(Default)]
struct Parts(Mutex<HashMap<u64, Vec<u8>>>);

impl Parts {
    fn add<M: DeserializeOwned>(&self, sender: u64, sample: &Sample) -> Option<M> {
        let (mut parts, mut bytes) = (lock(&self.0), sample.payload().to_bytes());
        if let Some(mut earlier) = parts.remove(&sender) {
            earlier.extend_from_slice(&bytes);
            bytes = earlier.into();
        }
        if sample.attachment().is_some() {
            parts.extend((bytes.len() < MAX_MESSAGE_BYTES).then(|| (sender, bytes.into_owned())));
            return None;
        }
        drop(parts);
        let unread = |error| {
            let cause = cyclorama_files::with_plain_quotes(error);
            tracing::warn!("a message cannot be read; is every host on one release? ({cause})");
        };
        ciborium::from_reader(&*bytes).map_err(unread).ok()
    }
}

/// A door to dial.
pub(crate) struct Call<'a> {
    pub endpoint: &'a Endpoint,
    /// What the door must say, which tells it from the other members' doors.
    pub word: &'a str,
    /// By which the door knows this link.
    pub caller: u64,
    pub lease: Lease,
    /// For QUIC.
    pub identity: Option<&'a Identity>,
    pub patience: Duration,
}

/// Returns once each end can hear the other. Over QUIC, no message is sent or taken until the door has proved that it
/// is a member.
pub(crate) fn dial<M: DeserializeOwned>(
    call: &Call<'_>,
    heard: impl Fn(Heard<M>) + Send + Sync + 'static,
) -> Result<Link, ClusterError> {
    let session = Session::dial(call.endpoint, call.lease, call.identity, call.patience)?;
    let heard = Arc::new(heard);
    let is_trusted = Arc::new(AtomicBool::new(false));
    session.listen(&format!("out/{}/*", call.caller), {
        let heard = heard.clone();
        let is_trusted = is_trusted.clone();
        let word = call.word.to_owned();
        let parts = Parts::default();
        move |said, sample| {
            if is_trusted.load(Ordering::Acquire)
                && said == word
                && let Some(message) = parts.add(0, sample)
            {
                heard(Heard::Message(message));
            }
        }
    })?;
    session.announce(&format!("caller/{}", call.caller))?;
    let (opened, open) = flume::bounded(1);
    session.watch("door/*/*", move |said, is_there| match is_there {
        true => _ = opened.try_send(said.to_owned()),
        false => heard(Heard::Closed),
    })?;
    let said = open.recv_timeout(call.patience).map_err(|_| ClusterError::TimedOut(call.endpoint.to_string()))?;
    if let Endpoint::Quic(address) = call.endpoint {
        demand_proof(&session, &address.host, call)?;
    }
    match said.split_once('/') {
        Some((VERSION, word)) if word == call.word => {
            is_trusted.store(true, Ordering::Release);
            Ok(Link::new(Arc::new(session), format!("in/{}", call.caller)))
        }
        Some((other, word)) if word == call.word => Err(ClusterError::Refused(format!(
            "the messages at {} are of version {other}, and this release's of {VERSION}; install one release everywhere",
            call.endpoint
        ))),
        _ => Err(ClusterError::Link("another process answers there".into())),
    }
}

/// Fails unless the door has the key of a certificate for `host` from the cluster's own authority.
fn demand_proof(session: &Session, host: &str, call: &Call<'_>) -> Result<(), ClusterError> {
    let identity = call.identity.ok_or_else(|| ClusterError::Link("this machine has no credentials".into()))?;
    let (verifier, challenge) = proof::Verifier::new(identity, host)?;
    let answer = session.ask(proof::KEY, challenge, call.patience)?.unwrap_or_default();
    verifier.check(&answer).map_err(|cause| {
        ClusterError::Link(format!("what answers there does not prove that it is of this cluster ({cause})"))
    })
}
