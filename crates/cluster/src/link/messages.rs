//! Sending a message in parts, and putting the parts together again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::Wait;
use zenoh::key_expr::KeyExpr;
use zenoh::qos::CongestionControl;
use zenoh::sample::Sample;

use super::session::Session;
use crate::error::ClusterError;
use crate::util::lock;

/// The version of all messages, which each listener announces. Added fields are ignored, and need no new version.
pub(super) const VERSION: &str = "1";
/// Zenoh closes a link that does not take a whole message in time, so larger messages go in parts of one batch each.
const PART_BYTES: usize = 63_000;
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// What happened on a link whose other end sends messages of type `M`.
#[derive(Debug)]
pub(crate) enum LinkEvent<M> {
    Message(M),
    /// The other process closed the link, ended, or was silent for a whole lease.
    Closed,
}

/// The sending half of a link, for use from any thread. Clones share the link. A link that was dialled closes when its
/// last clone is dropped.
#[derive(Clone)]
pub(crate) struct Link {
    session: Arc<Session>,
    /// The key is locked while a whole message is sent, so that the parts of two messages do not mix.
    key: Arc<Mutex<KeyExpr<'static>>>,
}

impl Link {
    pub(super) fn new(session: Arc<Session>, key: String) -> Self {
        Self { session, key: Arc::new(Mutex::new(KeyExpr::new(key).expect("keys are words and numbers"))) }
    }

    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.send_encoded(&encode(message)?)
    }

    /// Sends a message whose loss needs no handling here: the link has then closed, which its callback reports.
    pub fn notify(&self, message: &impl Serialize) {
        if let Err(error) = self.send(message) {
            tracing::debug!("{error}");
        }
    }

    pub fn send_encoded(&self, bytes: &[u8]) -> Result<(), ClusterError> {
        let key = lock(&self.key);
        let mut parts = bytes.chunks(PART_BYTES).peekable();
        while let Some(part) = parts.next() {
            let put = self.session.zenoh.put(&*key, part).congestion_control(CongestionControl::Block).express(true);
            // An attachment says that another part follows.
            put.attachment(parts.peek().map(|_| "+")).wait()?;
        }
        Ok(())
    }

    /// Whether this end has closed the link.
    pub fn is_closed(&self) -> bool {
        self.session.zenoh.is_closed()
    }

    /// Closes the link at once. If a process ends without this, the other end waits for a whole lease.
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
pub(super) struct Reassembler(Mutex<HashMap<u64, Vec<u8>>>);

impl Reassembler {
    /// Returns the message that this part completes, if any.
    pub fn add<M: DeserializeOwned>(&self, sender: u64, part: &Sample) -> Option<M> {
        let mut unfinished = lock(&self.0);
        let mut bytes = part.payload().to_bytes();
        if let Some(mut earlier) = unfinished.remove(&sender) {
            earlier.extend_from_slice(&bytes);
            bytes = earlier.into();
        }
        if part.attachment().is_some() {
            if bytes.len() < MAX_MESSAGE_BYTES {
                unfinished.insert(sender, bytes.into_owned());
            }
            return None;
        }
        drop(unfinished);

        match ciborium::from_reader(&*bytes) {
            Ok(message) => Some(message),
            Err(error) => {
                let cause = cyclorama_files::with_plain_quotes(error);
                tracing::warn!("a message cannot be read; is every host on one release? ({cause})");
                None
            }
        }
    }

    /// Drops the unfinished message of a sender that has gone.
    pub fn forget(&self, sender: u64) {
        lock(&self.0).remove(&sender);
    }
}
