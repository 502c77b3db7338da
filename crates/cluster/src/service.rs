//! A named service that other programs call: the user's own on this machine, and a cluster's members anywhere.
//!
//! The Python package is such a caller, so the socket's place, the hub's parameter and the links' keys must stay.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::address::{Address, Ports};
use crate::credentials::Cluster;
use crate::error::{ClusterError, cannot};
use crate::hub::{Client, ClientSource, Parameter, Registration};
use crate::link::{
    DialOptions, Endpoint, Link, LinkEvent, Listener, ListenerAddress, PersistentListener, dial, dial_member,
};
use crate::util::random;

/// The hub keeps a service's address as the parameter with the service's name, in this host and group.
const PARAMETER_HOST: &str = "*";
const PARAMETER_GROUP: &str = "services";
/// Only the user can reach the socket, so its token need not be secret.
const LOCAL_TOKEN: &str = "local";
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// One link to a service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    is_local: bool,
    id: u64,
}

/// The listening end. It closes when dropped.
pub struct Service {
    /// The listener for this machine's callers.
    local: Listener,
    /// The listener for a cluster's members.
    remote: Option<Arc<PersistentListener>>,
    hub: Option<ClientSource>,
    claim_path: String,
    /// The socket's path leads through this open folder.
    _folder: File,
    /// The lock on this file reserves the service's name.
    _claim: File,
}

impl Service {
    /// `on_message` is called with each message, and with `None` when a caller has gone. It must only enqueue.
    pub fn open<M: DeserializeOwned>(
        name: &str,
        registration: Option<&Registration>,
        on_message: impl Fn(Caller, Option<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let callback = |is_local| {
            let on_message = on_message.clone();
            move |id, event| on_message(Caller { is_local, id }, into_message(event))
        };

        // Reserve the name, and listen on this machine.
        let (folder, socket) = socket_path(name)?;
        let claim_path = format!("{socket}.claim");
        let claim = File::create(&claim_path).map_err(cannot("claim a socket's name"))?;
        if claim.try_lock().is_err() {
            return Err(ClusterError::Refused(format!("\"{name}\" already runs on this machine; give another --name")));
        }
        // Child processes inherit Zenoh's own lock, so that lock can outlast a service that was killed.
        std::fs::remove_file(format!("{socket}.lock")).ok();
        let local = Listener::open(&Endpoint::Unix(socket), LOCAL_TOKEN, None, callback(true))?;

        // Listen for the cluster's members.
        let mut remote = None;
        if let Some(registration) = registration {
            let cluster = &registration.cluster;
            let hub = registration.client().map_or_else(|| cluster.hub().clone(), |client| client.address);
            let host = hub.source_ip().map_err(cannot(format!("find a way to the hub at {hub}")))?;
            let ports = Ports::default().shuffled();
            let listener = Arc::new(PersistentListener::open(cluster, &host, ports, &role(name), callback(false))?);
            publish_address(name, &listener, registration.client_source());
            remote = Some(listener);
        }
        let hub = registration.map(Registration::client_source);
        Ok(Self { local, remote, hub, claim_path, _folder: folder, _claim: claim })
    }

    /// Only one thread at a time may send to one caller. A message for a caller that has gone is dropped.
    pub fn send(&self, caller: Caller, message: &impl Serialize) {
        let link = if caller.is_local {
            Some(self.local.link(caller.id))
        } else {
            self.remote.as_ref().and_then(|remote| remote.link(caller.id))
        };
        if let Some(link) = link {
            link.notify(message);
        }
    }

    /// Returns the link to the hub, while there is one.
    pub fn hub(&self) -> Option<Client> {
        self.hub.as_ref()?.client()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // The listener must close while its socket's path still leads through the open folder.
        self.local.close();
        std::fs::remove_file(&self.claim_path).ok();
    }
}

/// Stores the listener's address in the hub, as soon as there is a hub.
fn publish_address(name: &str, listener: &Arc<PersistentListener>, hub: ClientSource) {
    let parameter = Parameter {
        host: PARAMETER_HOST.into(),
        group: PARAMETER_GROUP.into(),
        key: name.to_owned(),
        value: Some(listener.address.to_string()),
    };
    let listener = Arc::downgrade(listener);
    std::thread::spawn(move || {
        while listener.strong_count() > 0 && hub.client().is_none_or(|hub| hub.set(vec![parameter.clone()]).is_err()) {
            std::thread::sleep(RETRY_INTERVAL);
        }
    });
}

/// The calling end. It closes when dropped.
pub struct Connection(Link);

impl Connection {
    /// Dials the service on this machine or, with a cluster, where its hub says. `on_message` is called with each
    /// message, and with `None` when the service has gone. It must only enqueue.
    pub fn dial<M: DeserializeOwned>(
        name: &str,
        cluster: Option<&Cluster>,
        on_message: impl Fn(Option<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let peer = format!("\"{name}\"");
        let on_event = move |event| on_message(into_message(event));
        let unreachable = |cause: &str| ClusterError::Unreachable { peer: peer.clone(), cause: cause.into() };
        let (_folder, socket) = socket_path(name)?;
        let Some(cluster) = cluster else {
            let listener = &ListenerAddress { endpoint: Endpoint::Unix(socket), token: LOCAL_TOKEN.into() };
            let options = DialOptions { listener, caller: random(), timeout: DIAL_TIMEOUT };
            let link = dial(&options, None, on_event);
            return link.map(Self).map_err(|_| unreachable("it does not run on this machine, for this user"));
        };

        let hub = Client::connect(cluster)?;
        let parameters = hub.get(&[PARAMETER_HOST, PARAMETER_GROUP, name]);
        hub.close();
        let address = parameters?.pop().and_then(|parameter| parameter.value?.parse::<Address>().ok());
        let address = address.ok_or_else(|| unreachable("the hub has never heard of it"))?;
        dial_member(cluster, &peer, &role(name), &address, on_event).map(Self)
    }

    /// A message that is lost closes the link, which the callback reports.
    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.0.send(message)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn into_message<M>(event: LinkEvent<M>) -> Option<M> {
    match event {
        LinkEvent::Message(message) => Some(message),
        LinkEvent::Closed => None,
    }
}

fn role(name: &str) -> String {
    format!("service/{name}")
}

/// Opens the user's private folder, and returns it with the socket's path. The path leads through the folder's
/// descriptor, so it is short and plain wherever the folder is.
fn socket_path(name: &str) -> Result<(File, String), ClusterError> {
    if !(1..=40).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(ClusterError::Refused(format!("a name has 1 to 40 letters, digits, - or _, unlike {name:?}")));
    }
    let user = rustix::process::geteuid().as_raw();
    let parent = ["XDG_RUNTIME_DIR", "TMPDIR"].into_iter().filter_map(std::env::var_os).find(|path| !path.is_empty());
    let path = PathBuf::from(parent.unwrap_or("/tmp".into())).join(format!("cyclorama-{user}"));
    let open = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        let folder = File::open(&path)?;
        match folder.metadata()? {
            found if found.uid() == user && found.mode() & 0o077 == 0 => Ok(folder),
            _ => Err(io::Error::new(ErrorKind::PermissionDenied, "it is not this user's alone; remove it")),
        }
    };
    let folder = open().map_err(cannot(format!("keep sockets in {}", path.display())))?;
    let socket = format!("{}/{name}", cyclorama_platform::own_descriptor_path(&folder));
    Ok((folder, socket))
}
