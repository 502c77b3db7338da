//! One Zenoh session, set up as a listener or as its caller.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use zenoh::Wait;
use zenoh::liveliness::LivelinessToken;
use zenoh::query::{ConsolidationMode, Query};
use zenoh::sample::{Sample, SampleKind};

use super::endpoint::Endpoint;
use super::settings::{self, Side};
use crate::credentials::Identity;
use crate::error::{ClusterError, cannot};
use crate::util::lock;

/// Closing waits for the other end, which may be dead.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(300);

pub(super) struct Session {
    pub zenoh: zenoh::Session,
    liveliness: Mutex<Option<LivelinessToken>>,
    /// The file stays open for as long as Zenoh may look for it, so that its path never leads to another file.
    key: Option<Arc<SingleUseKey>>,
}

/// A caller's private key, in a nameless file that is emptied after one call.
///
/// Zenoh calls again by itself when a link is lost, and has no setting against that. If only the answers are lost, that
/// handshake blocks the listener for everyone; and whoever answered would not have to prove itself. Zenoh reads the key
/// before it sends anything, so without a key it cannot call.
struct SingleUseKey(File);

impl SingleUseKey {
    fn new(identity: &Identity) -> std::io::Result<Self> {
        let mut file = cyclorama_platform::memory_file("key")?;
        file.write_all(identity.member.as_bytes())?;
        Ok(Self(file))
    }

    fn path(&self) -> String {
        cyclorama_platform::own_descriptor_path(&self.0)
    }

    fn erase(&self) {
        self.0.set_len(0).ok();
    }
}

impl Session {
    pub fn listen(endpoint: &Endpoint, identity: Option<&Identity>) -> Result<Self, ClusterError> {
        let mut config = settings::config(Side::Listener, &[endpoint.locator()])?;
        if let Some(identity) = identity {
            set_pem(&mut config, "root_ca_certificate", &identity.authority)?;
            set_pem(&mut config, "listen_certificate", &identity.member)?;
            set_pem(&mut config, "listen_private_key", &identity.member)?;
        }
        Self::open(config, None)
    }

    pub fn dial(endpoint: &Endpoint, identity: Option<&Identity>, timeout: Duration) -> Result<Self, ClusterError> {
        let mut config = settings::config(Side::Caller, &[endpoint.locator()])?;
        let mut key = None;
        if let Some(identity) = identity {
            set_pem(&mut config, "root_ca_certificate", &identity.authority)?;
            set_pem(&mut config, "connect_certificate", &identity.member)?;
            let file = SingleUseKey::new(identity).map_err(cannot("keep this machine's key in memory"))?;
            config.insert_json5("transport/link/tls/connect_private_key", &format!("{:?}", file.path()))?;
            key = Some(file);
        }

        // The session opens on another thread, because QUIC itself gives up only after 30 s.
        let (sender, opened) = flume::bounded(1);
        std::thread::spawn(move || {
            sender.send(Self::open(config, key)).ok();
        });
        opened.recv_timeout(timeout).map_err(|_| ClusterError::TimedOut(endpoint.to_string()))?
    }

    fn open(config: zenoh::Config, key: Option<SingleUseKey>) -> Result<Self, ClusterError> {
        let zenoh = zenoh::open(config).wait()?;
        if let Some(key) = &key {
            key.erase();
        }
        Ok(Self { zenoh, liveliness: Mutex::default(), key: key.map(Arc::new) })
    }

    /// Calls `on_sample` with the last segment of each sample's key, and the sample.
    pub fn subscribe(
        &self,
        keys: &str,
        on_sample: impl Fn(&str, &Sample) + Send + Sync + 'static,
    ) -> zenoh::Result<()> {
        let callback = move |sample: Sample| {
            let last_segment = sample.key_expr().as_str().rsplit('/').next().unwrap_or_default();
            on_sample(last_segment, &sample);
        };
        self.zenoh.declare_subscriber(keys).callback(callback).background().wait()
    }

    /// Replies to each query for `key` with what `answer` makes of its payload, if anything.
    pub fn serve(
        &self,
        key: &'static str,
        answer: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) -> zenoh::Result<()> {
        let callback = move |query: Query| {
            if let Some(reply) = query.payload().and_then(|question| answer(&question.to_bytes())) {
                // A caller that has gone needs no reply.
                query.reply(key, reply).express(true).wait().ok();
            }
        };
        self.zenoh.declare_queryable(key).callback(callback).background().wait()
    }

    /// Returns the first reply to a query, unless none comes within `timeout`.
    pub fn query(&self, key: &str, question: Vec<u8>, timeout: Duration) -> zenoh::Result<Option<Vec<u8>>> {
        let query = self.zenoh.get(key).payload(question).consolidation(ConsolidationMode::None);
        let replies = query.express(true).timeout(timeout).wait()?;
        let reply = replies.recv().ok().and_then(|reply| reply.into_result().ok());
        Ok(reply.map(|sample| sample.payload().to_bytes().into_owned()))
    }

    /// Makes this process present under `key` until it closes the session or dies. Subscribe first, so that no message
    /// from a process that sees the announcement is lost.
    pub fn announce(&self, key: &str) -> zenoh::Result<()> {
        *lock(&self.liveliness) = Some(self.zenoh.liveliness().declare_token(key.to_owned()).wait()?);
        Ok(())
    }

    /// Calls `on_change` with each announced key, without its first segment, and whether the key is now present.
    pub fn watch(&self, keys: &str, on_change: impl Fn(&str, bool) + Send + Sync + 'static) -> zenoh::Result<()> {
        let callback = move |sample: Sample| {
            let (_, rest) = sample.key_expr().split_once('/').unwrap_or_default();
            on_change(rest, sample.kind() == SampleKind::Put);
        };
        self.zenoh.liveliness().declare_subscriber(keys).history(true).callback(callback).background().wait()
    }

    pub fn close(&self) {
        self.begin_closing().recv_timeout(CLOSE_TIMEOUT).ok();
    }

    /// Closes the session on another thread. The receiver disconnects when that is done.
    fn begin_closing(&self) -> flume::Receiver<()> {
        let zenoh = self.zenoh.clone();
        let liveliness = lock(&self.liveliness).take();
        let key = self.key.clone();
        let (sender, closed) = flume::bounded(1);
        std::thread::spawn(move || {
            zenoh.close().wait().ok();
            drop(liveliness);
            drop(zenoh);
            drop(key);
            drop(sender);
            // Each QUIC link has a buffer of 3 MB, which the allocator would keep for the thread that made it.
            cyclorama_platform::release_freed_memory();
        });
        closed
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.begin_closing();
    }
}

fn set_pem(config: &mut zenoh::Config, name: &str, pem: &str) -> zenoh::Result<()> {
    config.insert_json5(&format!("transport/link/tls/{name}_base64"), &format!("{:?}", BASE64_STANDARD.encode(pem)))
}
