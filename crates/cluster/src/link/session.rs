//! One Zenoh session, set up as a listener or as its caller.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use zenoh::Wait;
use zenoh::liveliness::LivelinessToken;
use zenoh::query::{ConsolidationMode, Query};
use zenoh::sample::{Sample, SampleKind};

use super::settings::{self, Lease, Side};
use crate::credentials::Identity;
use crate::error::cannot;
use crate::{Address, ClusterError, lock};

/// Closing waits for the other end, which may be dead.
const CLOSING: Duration = Duration::from_millis(300);

/// Where a door is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Endpoint {
    /// A socket's path.
    Unix(String),
    Quic(Address),
    /// Plain TCP, for pieces only.
    Clear(Address),
}

impl Endpoint {
    fn locator(&self) -> String {
        match self {
            Self::Unix(path) => format!("unixsock-stream/{path}"),
            Self::Quic(address) => settings::quic_locator(address),
            Self::Clear(address) => format!("tcp/{address}"),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(_) => out.write_str("its socket"),
            Self::Quic(address) => write!(out, "{address} (UDP)"),
            Self::Clear(address) => write!(out, "{address} (TCP)"),
        }
    }
}

pub(super) struct Session {
    pub zenoh: zenoh::Session,
    token: Mutex<Option<LivelinessToken>>,
    /// Open for as long as Zenoh may look for it.
    key: Option<Arc<LentKey>>,
}

/// A caller's private key, in a nameless file that is emptied after one call.
///
/// Zenoh calls again by itself when a link is lost, and has no setting against that. If the answers are what is lost,
/// that handshake holds the door shut for everyone; and whoever answered would not have to prove itself. Zenoh reads the
/// key before it sends anything, so without one it cannot call.
struct LentKey(File);

impl LentKey {
    fn new(identity: &Identity) -> std::io::Result<Self> {
        let mut file = cyclorama_platform::memory_file("key")?;
        file.write_all(identity.member.as_bytes())?;
        Ok(Self(file))
    }

    fn path(&self) -> String {
        cyclorama_platform::own_descriptor_path(&self.0)
    }

    fn take_back(&self) {
        self.0.set_len(0).ok();
    }
}

impl Session {
    pub fn listen_on(endpoints: &[Endpoint], lease: Lease, identity: Option<&Identity>) -> Result<Self, ClusterError> {
        let mut config = config(Side::Listener, endpoints, lease, identity)?;
        if let Some(identity) = identity {
            set_pem(&mut config, "listen_private_key", &identity.member)?;
        }
        Self::open(config, None)
    }

    pub fn dial(
        endpoint: &Endpoint,
        lease: Lease,
        identity: Option<&Identity>,
        patience: Duration,
    ) -> Result<Self, ClusterError> {
        let mut config = config(Side::Caller, std::slice::from_ref(endpoint), lease, identity)?;
        let key = identity.map(LentKey::new).transpose().map_err(cannot("keep this machine's key in memory"))?;
        if let Some(key) = &key {
            config.insert_json5("transport/link/tls/connect_private_key", &format!("{:?}", key.path()))?;
        }
        // QUIC itself gives up only after 30 s.
        let (sender, opened) = flume::bounded(1);
        std::thread::spawn(move || drop(sender.send(Self::open(config, key))));
        opened.recv_timeout(patience).map_err(|_| ClusterError::TimedOut(endpoint.to_string()))?
    }

    fn open(config: zenoh::Config, key: Option<LentKey>) -> Result<Self, ClusterError> {
        let zenoh = zenoh::open(config).wait()?;
        key.iter().for_each(LentKey::take_back);
        Ok(Self { zenoh, token: Mutex::default(), key: key.map(Arc::new) })
    }

    /// Calls `received` with the last part of each message's key, and the message.
    pub fn listen(&self, keys: &str, received: impl Fn(&str, &Sample) + Send + Sync + 'static) -> zenoh::Result<()> {
        let callback = move |sample: Sample| received(last_part(&sample), &sample);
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

    /// The first reply to a query, unless none comes within `timeout`.
    pub fn ask(&self, key: &str, question: Vec<u8>, timeout: Duration) -> zenoh::Result<Option<Vec<u8>>> {
        let query = self.zenoh.get(key).payload(question).consolidation(ConsolidationMode::None);
        let replies = query.express(true).timeout(timeout).wait()?;
        let reply = replies.recv().ok().and_then(|reply| reply.into_result().ok());
        Ok(reply.map(|sample| sample.payload().to_bytes().into_owned()))
    }

    /// This process is present under that key until it closes the session or dies. Announce after listening, so that
    /// whoever sees the token can be heard.
    pub fn announce(&self, key: &str) -> zenoh::Result<()> {
        *lock(&self.token) = Some(self.zenoh.liveliness().declare_token(key.to_owned()).wait()?);
        Ok(())
    }

    /// Calls `changed` with what follows the first part of each token's key, and whether it is now present.
    pub fn watch(&self, keys: &str, changed: impl Fn(&str, bool) + Send + Sync + 'static) -> zenoh::Result<()> {
        let callback = move |sample: Sample| {
            changed(sample.key_expr().split_once('/').unwrap_or_default().1, sample.kind() == SampleKind::Put)
        };
        self.zenoh.liveliness().declare_subscriber(keys).history(true).callback(callback).background().wait()
    }

    pub fn close(&self) {
        self.begin_closing().recv_timeout(CLOSING).ok();
    }

    fn begin_closing(&self) -> flume::Receiver<()> {
        let (zenoh, token, (sender, closed)) = (self.zenoh.clone(), lock(&self.token).take(), flume::bounded(1));
        let key = self.key.clone();
        std::thread::spawn(move || {
            zenoh.close().wait().ok();
            drop((token, zenoh, key, sender));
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

fn config(
    side: Side,
    endpoints: &[Endpoint],
    lease: Lease,
    identity: Option<&Identity>,
) -> zenoh::Result<zenoh::Config> {
    let locators: Vec<String> = endpoints.iter().map(Endpoint::locator).collect();
    let mut config = settings::config(side, &locators, lease)?;
    if let Some(Identity { authority, member }) = identity {
        let certificate_setting = match side {
            Side::Listener => "listen_certificate",
            Side::Caller => "connect_certificate",
        };
        set_pem(&mut config, "root_ca_certificate", authority)?;
        set_pem(&mut config, certificate_setting, member)?;
    }
    Ok(config)
}

fn set_pem(config: &mut zenoh::Config, name: &str, pem: &str) -> zenoh::Result<()> {
    config.insert_json5(&format!("transport/link/tls/{name}_base64"), &format!("{:?}", BASE64_STANDARD.encode(pem)))
}

fn last_part(sample: &Sample) -> &str {
    sample.key_expr().as_str().rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use super::*;
    use crate::link::LastingDoor;
    use crate::{Cluster, DEFAULT_DAYS};

    #[test]
    fn a_caller_whose_link_is_lost_begins_no_handshake_by_itself() {
        let folder = tempfile::tempdir().unwrap();
        let cluster = Cluster::init(&folder.path().join("all"), "127.0.0.1".parse().unwrap(), false, DEFAULT_DAYS);
        let identity = cluster.unwrap().identity(Some("127.0.0.1")).unwrap();
        let listen = |at: &Address| Session::listen_on(&[Endpoint::Quic(at.clone())], Lease::Control, Some(&identity));
        let (address, door) = LastingDoor::on_free_port("127.0.0.1", 27440..27540, listen).unwrap();
        let endpoint = Endpoint::Quic(address.clone());
        let _caller = Session::dial(&endpoint, Lease::Control, Some(&identity), Duration::from_secs(20)).unwrap();
        drop(door);

        let bind = |_| address.resolve().and_then(UdpSocket::bind).inspect_err(|_| std::thread::sleep(CLOSING)).ok();
        let (socket, mut packet) = ((0..100).find_map(bind).unwrap(), [0; 1500]);
        socket.set_read_timeout(Some(Duration::from_secs(4))).unwrap();
        while socket.recv(&mut packet).is_ok() {
            // Only a handshake's packets have long headers (RFC 9000, section 17.2).
            assert_eq!(packet[0] & 0x80, 0);
        }
    }
}
