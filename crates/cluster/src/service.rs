//! A named service that other programs call: the user's own on this machine, and a cluster's members anywhere.
//!
//! The Python package is such a caller, so the socket's place, the hub's parameter and the links' keys must stay.

use std::fmt;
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
use crate::hub::{Client, ClientSource, Component, Parameter, Registration, SHOW};
use crate::link::{
    DialOptions, Endpoint, Link, LinkEvent, Listener, ListenerAddress, PersistentListener, dial, dial_member,
};
use crate::util::random;

/// The hub keeps a service's address as the parameter with the service's name, in this host and group.
const PARAMETER_HOST: &str = "*";
const PARAMETER_GROUP: &str = "services";
/// Only the user can reach the socket, so its token need not be secret.
const LOCAL_TOKEN: &str = "local";
/// On its own machine, the service of a show has this for its name, followed by the coordinator's process id.
const SHOW_PREFIX: &str = "control-";
/// What the listeners of all shows prove themselves as.
const SHOW_ROLE: &str = "control";
const DIAL_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// One link to a service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    socket: String,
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
        let service = Self::listen(name, &role(name), registration, on_message)?;
        if let Some((listener, registration)) = service.remote.as_ref().zip(registration) {
            publish_address(name, listener, registration.client_source());
        }
        Ok(service)
    }

    /// Opens the service through which this process's show is steered. The show must give its [address](Self::address) to
    /// the hub.
    pub fn open_for_show<M: DeserializeOwned>(
        registration: Option<&Registration>,
        on_message: impl Fn(Caller, Option<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        // This also removes what shows that were killed have left behind.
        RunningShow::on_this_machine()?;
        Self::listen(&format!("{SHOW_PREFIX}{}", std::process::id()), SHOW_ROLE, registration, on_message)
    }

    /// Where a cluster's members reach the service.
    pub fn address(&self) -> Option<&Address> {
        Some(&self.remote.as_ref()?.address)
    }

    fn listen<M: DeserializeOwned>(
        name: &str,
        role: &str,
        registration: Option<&Registration>,
        on_message: impl Fn(Caller, Option<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let callback = |is_local| {
            let on_message = on_message.clone();
            move |id, event| on_message(Caller { is_local, id }, into_message(event))
        };

        // Reserve the name, and listen on this machine.
        let (folder, socket) = socket_path(name)?;
        let claim = File::create(format!("{socket}.claim")).map_err(cannot("claim a socket's name"))?;
        if claim.try_lock().is_err() {
            return Err(ClusterError::Refused(format!("\"{name}\" already runs on this machine; give another --name")));
        }
        // Child processes inherit Zenoh's own lock, so that lock can outlast a service that was killed.
        std::fs::remove_file(format!("{socket}.lock")).ok();
        let local = Listener::open(&Endpoint::Unix(socket.clone()), LOCAL_TOKEN, None, callback(true))?;

        // Listen for the cluster's members.
        let mut remote = None;
        if let Some(registration) = registration {
            let cluster = &registration.cluster;
            let hub = registration.client().map_or_else(|| cluster.hub().clone(), |client| client.address);
            let host = hub.source_ip().map_err(cannot(format!("find a way to the hub at {hub}")))?;
            let ports = Ports::default().shuffled();
            remote = Some(Arc::new(PersistentListener::open(cluster, &host, ports, role, callback(false))?));
        }
        let hub = registration.map(Registration::client_source);
        Ok(Self { local, remote, hub, socket, _folder: folder, _claim: claim })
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
        remove_files_of(&self.socket);
    }
}

/// Removes a service's socket, Zenoh's lock and, last of all, the claim to its name.
fn remove_files_of(socket: &str) {
    for suffix in ["", ".lock", ".claim"] {
        std::fs::remove_file(format!("{socket}{suffix}")).ok();
    }
}

/// A show that can be steered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunningShow {
    /// Its coordinator's process.
    pub pid: u32,
    /// That process's host and address, if the show was found through the hub.
    remote: Option<(String, Address)>,
}

impl RunningShow {
    /// This user's shows on this machine.
    pub fn on_this_machine() -> Result<Vec<Self>, ClusterError> {
        let mut shows = Vec::new();
        let (_folder, path) = private_folder()?;
        for entry in path.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let pid = name.strip_prefix(SHOW_PREFIX).and_then(|rest| rest.strip_suffix(".claim")?.parse().ok());
            let Some(pid) = pid else { continue };
            // A show locks its claim before it makes its socket, and keeps that lock for as long as it lives.
            let socket = entry.path().with_extension("");
            if !socket.exists() {
                continue;
            }
            if File::open(entry.path()).is_ok_and(|claim| claim.try_lock_shared().is_ok()) {
                remove_files_of(&socket.to_string_lossy());
            } else {
                shows.push(Self { pid, remote: None });
            }
        }
        shows.sort_by_key(|show| show.pid);
        Ok(shows)
    }

    /// The show that a component of the hub's registry is, if it is one that can be steered.
    pub fn of(component: &Component) -> Option<Self> {
        let address = component.control.clone().filter(|_| component.name == SHOW)?;
        Some(Self { pid: component.pid, remote: Some((component.host.clone(), address)) })
    }
}

impl fmt::Display for RunningShow {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the show of process {}", self.pid)?;
        self.remote.iter().try_for_each(|(host, _)| write!(out, " on \"{host}\""))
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

    /// As [`Self::dial`], for a show. One that was found through the hub needs its cluster.
    pub fn dial_show<M: DeserializeOwned>(
        show: &RunningShow,
        cluster: Option<&Cluster>,
        on_message: impl Fn(Option<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let Some(((_, address), cluster)) = show.remote.as_ref().zip(cluster) else {
            return Self::dial(&format!("{SHOW_PREFIX}{}", show.pid), None, on_message);
        };
        dial_member(cluster, &show.to_string(), SHOW_ROLE, address, move |event| on_message(into_message(event)))
            .map(Self)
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
    let (folder, _) = private_folder()?;
    let socket = format!("{}/{name}", cyclorama_platform::own_descriptor_path(&folder));
    Ok((folder, socket))
}

/// Opens the folder in which this user's programs find each other, and returns it with its path. Nobody else can reach it.
pub fn private_folder() -> Result<(File, PathBuf), ClusterError> {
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
    Ok((folder, path))
}
