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

use crate::error::cannot;
use crate::hub::{Client, Parameter, Registration};
use crate::link::{Call, Door, Endpoint, Heard, LastingDoor, Lease, Link, dial, dial_member};
use crate::{Address, Cluster, ClusterError, Ports, random};

/// A service's address is the parameter with its name, in this host and group.
const LISTING: [&str; 2] = ["*", "services"];
/// Only the user can reach the socket, so it has nothing to prove.
const LOCAL_WORD: &str = "local";
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(100);

/// One link to a service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    is_local: bool,
    id: u64,
}

/// The listening end. It closes when dropped.
pub struct Service {
    local: Door,
    far: Option<Arc<LastingDoor>>,
    hub: Box<dyn Fn() -> Option<Client> + Send + Sync>,
    claim_path: String,
    /// The socket's folder, and the lock on its name.
    _files: [File; 2],
}

impl Service {
    /// `heard` is given each message, and `None` when a caller has gone. It must only enqueue.
    pub fn open<M: DeserializeOwned>(
        name: &str,
        registration: Option<&Registration>,
        heard: impl Fn(Caller, Option<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let (folder, socket) = socket(name)?;
        let claim_path = format!("{socket}.claim");
        let claim = File::create(&claim_path).map_err(cannot("claim a socket's name"))?;
        if claim.try_lock().is_err() {
            return Err(ClusterError::Refused(format!("\"{name}\" already runs on this machine; give another --name")));
        }
        // Child processes inherit Zenoh's own lock, so it can outlast a service that was killed.
        std::fs::remove_file(format!("{socket}.lock")).ok();
        let door = |is_local| {
            let heard = heard.clone();
            move |id, news| heard(Caller { is_local, id }, message(news))
        };
        let local = Door::open(&[Endpoint::Unix(socket)], LOCAL_WORD, Lease::Control, None, door(true))?;
        let open_far = |registration: &Registration| {
            let hub = registration.client().map_or_else(|| registration.cluster.hub().clone(), |client| client.address);
            let host = hub.near_end().map_err(cannot(format!("find a way to the hub at {hub}")))?;
            let far = LastingDoor::open(
                &registration.cluster,
                (&host, Ports::default().shuffled()),
                &role(name),
                door(false),
            );
            far.map(Arc::new).inspect(|far| list(name, far, registration.finder()))
        };
        let (far, hub) = (registration.map(open_far).transpose()?, registration.map(Registration::finder));
        Ok(Self { local, far, hub: Box::new(move || hub.as_ref()?()), claim_path, _files: [folder, claim] })
    }

    /// Only one thread at a time may tell one caller something. A caller that has gone is told nothing.
    pub fn send(&self, caller: Caller, message: &impl Serialize) {
        let far = || self.far.as_ref()?.link(caller.id);
        (if caller.is_local { Some(self.local.link(caller.id)) } else { far() }).inspect(|link| link.tell(message));
    }

    /// The link to the hub, while there is one.
    pub fn hub(&self) -> Option<Client> {
        (self.hub)()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // Now, while the socket's path still leads to it.
        self.local.link(0).close();
        std::fs::remove_file(&self.claim_path).ok();
    }
}

/// Tells the hub of the door, as soon as there is a hub. It keeps that on its disk.
fn list(name: &str, door: &Arc<LastingDoor>, hub: impl Fn() -> Option<Client> + Send + 'static) {
    let [host, group] = LISTING.map(String::from);
    let listing = vec![Parameter { host, group, key: name.to_owned(), value: Some(door.address.to_string()) }];
    let door = Arc::downgrade(door);
    std::thread::spawn(move || {
        while door.strong_count() > 0 && hub().is_none_or(|hub| hub.set(listing.clone()).is_err()) {
            std::thread::sleep(RETRY);
        }
    });
}

/// The calling end. It closes when dropped.
pub struct Connection(Link);

impl Connection {
    /// Dials the service on this machine or, with a cluster, where its hub says. `heard` is given each message, and
    /// `None` when the service has gone. It must only enqueue.
    pub fn dial<M: DeserializeOwned>(
        name: &str,
        cluster: Option<&Cluster>,
        heard: impl Fn(Option<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let peer = format!("\"{name}\"");
        let heard = move |news| heard(message(news));
        let absent = |cause: &str| ClusterError::Unreachable { peer: peer.clone(), cause: cause.into() };
        let (_folder, socket) = socket(name)?;
        let Some(cluster) = cluster else {
            let (endpoint, lease) = (&Endpoint::Unix(socket), Lease::Control);
            let call = Call { endpoint, word: LOCAL_WORD, caller: random(), lease, identity: None, patience: PATIENCE };
            return dial(&call, heard).map(Self).map_err(|_| absent("it does not run on this machine, for this user"));
        };
        let hub = Client::connect(cluster)?;
        let listed = hub.get(&[LISTING[0], LISTING[1], name]);
        hub.close();
        let address = listed?.pop().and_then(|listed| listed.value?.parse::<Address>().ok());
        let address = address.ok_or_else(|| absent("the hub has never heard of it"))?;
        dial_member(cluster, (&peer, &role(name)), &address, heard).map(Self)
    }

    /// A message that is lost closes the link, and that is heard.
    pub fn send(&self, message: &impl Serialize) -> Result<(), ClusterError> {
        self.0.send(message)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn message<M>(news: Heard<M>) -> Option<M> {
    match news {
        Heard::Message(message) => Some(message),
        Heard::Closed => None,
    }
}

fn role(name: &str) -> String {
    format!("service/{name}")
}

/// The user's private folder, and a path through its descriptor that is short and plain wherever the folder is.
fn socket(name: &str) -> Result<(File, String), ClusterError> {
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
