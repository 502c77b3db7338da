//! One Zenoh session: CBOR messages on topics within a show, and who is present.

use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::Wait;
use zenoh::liveliness::LivelinessToken;
use zenoh::qos::CongestionControl;
use zenoh::sample::{Sample, SampleKind};

use crate::ClusterError;

/// Zenoh closes a link that does not take a whole message in time, so larger ones would end healthy nodes.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// The heartbeat: a process that is silent on its control link for this many milliseconds is gone.
pub(crate) const CONTROL_LEASE_MS: u32 = 1000;
/// The mesh must outlast control, or a node that paused for just under a second would stay in the show but cut off.
pub(crate) const MESH_LEASE_MS: u32 = 600_000;

const SETTINGS: [(&str, &str); 14] = [
    ("mode", r#""peer""#),
    // The defaults listen and call on every interface.
    ("scouting/multicast/enabled", "false"),
    ("scouting/gossip/enabled", "false"),
    // Opening proves nothing about peers; callers wait for their tokens instead.
    ("open/return_conditions/connect_scouted", "false"),
    ("open/return_conditions/declares", "false"),
    ("connect/retry", "{ period_init_ms: 10, period_max_ms: 500, period_increase_factor: 1.5 }"),
    // Zenoh's own shared memory loses messages under an ordinary limit on locked memory.
    ("transport/shared_memory/enabled", "false"),
    ("transport/unicast/accept_pending", "300"),
    ("transport/link/tx/keep_alive", "4"),
    // In microseconds. With the default, one stopped peer stalls a sender until healthy ones give up on it.
    ("transport/link/tx/queue/congestion_control/block/wait_before_close", "250000"),
    ("transport/link/tx/queue/size/data", "16"),
    ("transport/link/tx/queue/size/interactive_high", "16"),
    ("transport/link/tx/queue/size/real_time", "16"),
    ("transport/link/tx/queue/size/control", "16"),
];

/// Clones share the session. Callbacks run on Zenoh's threads, and must only enqueue.
#[derive(Clone)]
pub(crate) struct Bus {
    session: zenoh::Session,
    prefix: String,
    /// Ends the key of all that this process sends.
    sender: usize,
}

impl Bus {
    pub fn open(
        show: &str,
        sender: usize,
        lease_ms: u32,
        listen: &[String],
        connect: &[String],
    ) -> Result<Self, ClusterError> {
        let mut config = zenoh::Config::default();
        for (key, value) in SETTINGS {
            config.insert_json5(key, value)?;
        }
        config.insert_json5("transport/link/tx/lease", &lease_ms.to_string())?;
        config.insert_json5("listen/endpoints", &format!("{listen:?}"))?;
        config.insert_json5("connect/endpoints", &format!("{connect:?}"))?;
        Ok(Self { session: zenoh::open(config).wait()?, prefix: format!("cyclorama/{show}"), sender })
    }

    pub fn send(&self, topic: &str, message: &impl Serialize) -> Result<(), ClusterError> {
        let mut bytes = Vec::new();
        ciborium::into_writer(message, &mut bytes).map_err(|error| ClusterError::Message(error.to_string()))?;
        if bytes.len() > MAX_MESSAGE_BYTES {
            let size = format!("it has {} bytes, and the limit is {MAX_MESSAGE_BYTES}", bytes.len());
            return Err(ClusterError::Message(size));
        }
        let put = self.session.put(format!("{}/{topic}/{}", self.prefix, self.sender), bytes);
        Ok(put.congestion_control(CongestionControl::Block).express(true).wait()?)
    }

    /// Calls `received` with the sender and the message.
    pub fn listen<M: DeserializeOwned>(
        &self,
        topic: &str,
        received: impl Fn(usize, M) + Send + Sync + 'static,
    ) -> Result<(), ClusterError> {
        let callback = move |sample: Sample| match ciborium::from_reader(&*sample.payload().to_bytes()) {
            Ok(message) => received(sender(&sample), message),
            Err(error) => tracing::warn!("a message on {} cannot be read: {error}", sample.key_expr()),
        };
        Ok(self
            .session
            .declare_subscriber(format!("{}/{topic}/*", self.prefix))
            .callback(callback)
            .background()
            .wait()?)
    }

    /// This process is present in that role until the token is dropped or the process dies. Announce after listening,
    /// so that whoever sees the token can be heard.
    pub fn announce(&self, role: &str) -> Result<LivelinessToken, ClusterError> {
        Ok(self.session.liveliness().declare_token(format!("{}/{role}/{}", self.prefix, self.sender)).wait()?)
    }

    /// Calls `changed` with each process in that role, and whether it is now present.
    pub fn watch(&self, role: &str, changed: impl Fn(usize, bool) + Send + Sync + 'static) -> Result<(), ClusterError> {
        let subscriber =
            self.session.liveliness().declare_subscriber(format!("{}/{role}/*", self.prefix)).history(true);
        let callback = move |sample: Sample| changed(sender(&sample), sample.kind() == SampleKind::Put);
        Ok(subscriber.callback(callback).background().wait()?)
    }
}

fn sender(sample: &Sample) -> usize {
    sample.key_expr().rsplit('/').next().and_then(|last| last.parse().ok()).unwrap_or_default()
}
