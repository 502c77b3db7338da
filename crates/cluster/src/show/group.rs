//! The coordinator's side of a show's processes: their supervisors, and a link to each node. No method waits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::daemon_client::HostReport;
use super::messages::{COORDINATOR, Down, HostEvent, Program, ShowFile, Up};
use super::outbox::Outbox;
use super::supervisors::Supervisors;
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::hub::Registration;
use crate::link::{DialOptions, LinkEvent, dial_node, encode};
use crate::stream::StreamAddress;
use crate::supervisor::{Exit, Incarnation, NodeAddresses, NodeSpec, SupervisorCommand, SupervisorEvent};
use crate::util::lock;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// What happened to a show's processes. Nodes send messages of type `M`.
#[derive(Debug, Clone)]
pub enum GroupEvent<M> {
    /// A node listens, and can be connected to. This may be said more than once.
    Started {
        /// Its place in the site.
        node: usize,
        /// Its new id.
        incarnation: Incarnation,
        /// Its process, on its host.
        pid: u32,
    },
    /// An incarnation has ended, whether or not it had started. Its supervisor will start another.
    Ended {
        /// Its place in the site.
        node: usize,
        /// The id that it had.
        incarnation: Incarnation,
        /// How it ended.
        exit: Exit,
    },
    /// The answer to [`NodeGroup::connect`].
    Connected(Incarnation, Result<(), String>),
    /// One of the answers to [`NodeGroup::introduce`].
    PeerDialled {
        /// The node that dialled.
        caller: Incarnation,
        /// The node that it dialled.
        newcomer: Incarnation,
        /// Why it could not, if so.
        result: Result<(), String>,
    },
    /// The coordinator's link to a node has closed, or its heartbeat has stopped.
    LinkClosed(Incarnation),
    /// The link between two nodes has closed.
    PeerLinkClosed([Incarnation; 2]),
    /// A node has sent this.
    Message(Incarnation, M),
    /// Something happened to the host of that name.
    Host(String, HostEvent),
}

/// The way to one incarnation.
struct Connection {
    node: usize,
    addresses: NodeAddresses,
    /// There is an outbox once the node is connected.
    outbox: Option<Outbox>,
}

type Connections = Arc<Mutex<HashMap<Incarnation, Connection>>>;
type Callback<M> = Arc<dyn Fn(GroupEvent<M>) + Send + Sync>;

/// The node processes of one show. They end when this is dropped.
pub struct NodeGroup<M> {
    /// This field is dropped first, so that nodes are ended before their links are.
    supervisors: Supervisors,
    specs: Vec<NodeSpec>,
    cluster: Option<Cluster>,
    connections: Connections,
    on_event: Callback<M>,
}

impl<M: DeserializeOwned + Send + 'static> NodeGroup<M> {
    /// Starts this program as each node. Nodes that name a host need a `registration`. `on_event` is called on other
    /// threads, and must only enqueue.
    pub fn start(
        specs: Vec<NodeSpec>,
        program: &Program,
        registration: Option<&Registration>,
        on_event: impl Fn(GroupEvent<M>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let on_event: Callback<M> = Arc::new(on_event);
        let connections = Connections::default();
        let supervisors = Supervisors::start(&specs, program, registration, {
            let on_event = on_event.clone();
            let connections = Arc::downgrade(&connections);
            let node_count = specs.len();
            move |report| match (report, connections.upgrade()) {
                (HostReport::Host { name, event }, _) => on_event(GroupEvent::Host(name, event)),
                (HostReport::Supervisor(event), Some(connections)) if event.node() < node_count => {
                    on_event(record_supervisor_event(&connections, event));
                }
                (HostReport::Supervisor(_), _) => {}
            }
        })?;
        let cluster = registration.map(|registration| registration.cluster.clone());
        Ok(Self { supervisors, specs, cluster, connections, on_event })
    }

    /// Dials a node that has started.
    pub fn connect(&self, incarnation: Incarnation, timeout: Duration) {
        let Some(address) = lock(&self.connections).get(&incarnation).map(|known| known.addresses.control.clone())
        else {
            return;
        };
        let cluster = self.cluster.clone();
        let connections = self.connections.clone();
        let on_event = self.on_event.clone();
        std::thread::spawn(move || {
            let options = DialOptions { listener: &address, caller: COORDINATOR, timeout };
            let dialled = dial_node(&options, cluster.as_ref(), PROBE_TIMEOUT, {
                let on_event = on_event.clone();
                move |event| on_event(from_link_event(incarnation, event))
            });
            let result = match dialled {
                Ok(link) => {
                    if let Some(connection) = lock(&connections).get_mut(&incarnation) {
                        connection.outbox = Some(Outbox::new(link));
                    }
                    Ok(())
                }
                Err(cause) => Err(format!("the coordinator cannot reach it at {}: {cause}", address.endpoint)),
            };
            on_event(GroupEvent::Connected(incarnation, result));
        });
    }

    /// Has each of `callers` dial the newcomer for pieces.
    pub fn introduce(&self, newcomer: Incarnation, callers: &[Incarnation]) -> Result<(), ClusterError> {
        for &caller in callers {
            if let Some(address) = self.route(caller, newcomer) {
                self.post(&[caller], &Down::<()>::Dial(newcomer, address))?;
            }
        }
        Ok(())
    }

    /// Tells a newcomer that all of its callers have dialled.
    pub fn end_introduction(&self, newcomer: Incarnation) -> Result<(), ClusterError> {
        self.post(&[newcomer], &Down::<()>::Meshed)
    }

    /// The `messages` travel together. Each node gets all of its messages in the order of sending.
    pub fn send(&self, to: &[Incarnation], messages: Vec<impl Serialize>) -> Result<(), ClusterError> {
        self.post(to, &Down::Messages(messages))
    }

    /// Leaves the encoding and the sending to a thread for that node. The order of its messages is kept, and a failure
    /// closes its link.
    pub fn send_later(&self, to: Incarnation, message: impl Serialize + Send + 'static) {
        let mut connections = lock(&self.connections);
        let Some(outbox) = connections.get_mut(&to).and_then(|connection| connection.outbox.as_mut()) else { return };
        let on_event = self.on_event.clone();
        outbox.queue(move |link| {
            if let Err(error @ ClusterError::Message(_)) = link.send(&Down::Messages(vec![message])) {
                on_event(GroupEvent::Connected(to, Err(error.to_string())));
            }
        });
    }

    /// Kills an incarnation's process, and tells the other nodes that it is gone. Its supervisor starts another.
    pub fn dismiss(&self, node: usize, incarnation: Incarnation) -> Result<(), ClusterError> {
        self.supervisors.send(&self.specs[node], SupervisorCommand::Dismiss(incarnation));
        let mut connections = lock(&self.connections);
        let was_connected = connections.remove(&incarnation).is_some_and(|connection| connection.outbox.is_some());
        let others: Vec<Incarnation> = connections.keys().copied().filter(|_| was_connected).collect();
        drop(connections);
        self.post(&others, &Down::<()>::Forget(incarnation))
    }

    /// Says that an incarnation works, so that the node's next restart need not wait long.
    pub fn settle(&self, node: usize, incarnation: Incarnation) {
        self.supervisors.send(&self.specs[node], SupervisorCommand::Settled(incarnation));
    }

    /// Runs only the nodes that are `wanted` from now on, and at once restarts those of them that wait to be restarted.
    pub fn keep(&self, wanted: impl Fn(usize) -> bool) {
        self.supervisors.keep(&self.specs, wanted);
    }

    /// Replaces the show's files. Hosts are sent those that they lack, while their nodes go on.
    pub fn share(&self, edition: u64, files: &[ShowFile]) {
        self.supervisors.share(&self.specs, edition, files);
    }

    fn post(&self, to: &[Incarnation], message: &impl Serialize) -> Result<(), ClusterError> {
        let encoded = Arc::new(encode(message)?);
        let mut connections = lock(&self.connections);
        for incarnation in to {
            if let Some(outbox) = connections.get_mut(incarnation).and_then(|known| known.outbox.as_mut()) {
                outbox.send(&encoded);
            }
        }
        Ok(())
    }

    /// The listener at which `caller` reaches `newcomer`.
    fn route(&self, caller: Incarnation, newcomer: Incarnation) -> Option<StreamAddress> {
        let connections = lock(&self.connections);
        let from = connections.get(&caller)?;
        let to = connections.get(&newcomer)?;
        let is_apart = self.specs[from.node].host != self.specs[to.node].host;
        Some(match (&to.addresses.far, &to.addresses.clear) {
            (Some(_), Some(clear)) if is_apart && from.addresses.clear.is_some() => clear.clone(),
            (Some(far), _) if is_apart => far.clone(),
            _ => to.addresses.near.clone(),
        })
    }
}

fn record_supervisor_event<M>(connections: &Connections, event: SupervisorEvent) -> GroupEvent<M> {
    match event {
        SupervisorEvent::Started { node, incarnation, pid, addresses } => {
            lock(connections).entry(incarnation).or_insert(Connection { node, addresses: *addresses, outbox: None });
            GroupEvent::Started { node, incarnation, pid }
        }
        SupervisorEvent::Ended { node, incarnation, exit } => GroupEvent::Ended { node, incarnation, exit },
    }
}

/// Translates what happened on the link to a node.
fn from_link_event<M>(incarnation: Incarnation, event: LinkEvent<Up<M>>) -> GroupEvent<M> {
    match event {
        LinkEvent::Closed => GroupEvent::LinkClosed(incarnation),
        LinkEvent::Message(Up::Message(message)) => GroupEvent::Message(incarnation, message),
        LinkEvent::Message(Up::PeerLinkClosed(peer)) => GroupEvent::PeerLinkClosed([incarnation, peer]),
        LinkEvent::Message(Up::Dialled(newcomer, result)) => {
            GroupEvent::PeerDialled { caller: incarnation, newcomer, result }
        }
    }
}
