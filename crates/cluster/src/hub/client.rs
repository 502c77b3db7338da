//! One link to the hub, and the requests that can be made on it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::discovery;
use super::messages::{Component, FromHub, Order, Outcome, Parameter, ROLE, Reply, Request, ToHub};
use crate::address::Address;
use crate::credentials::Cluster;
use crate::error::ClusterError;
use crate::link::{Link, LinkEvent, dial_member};
use crate::util::{lock, random};

/// A dead hub is found by its heartbeat. This timeout is for a hub whose disk hangs.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A reload may have to start nodes.
const ORDER_TIMEOUT: Duration = Duration::from_secs(120);
/// A dead hub's link can seem open for this long.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Where to send each reply, by the request's number. It holds `None` once the link has closed.
type PendingRequests = Mutex<Option<HashMap<u64, flume::Sender<Result<Reply, String>>>>>;

/// An order as the hub passes it on.
pub(super) struct IncomingOrder {
    pub number: u64,
    pub to: Component,
    pub order: Order,
}

struct Listing {
    running: Vec<(u64, Component)>,
    departed_daemons: Vec<Component>,
}

/// A link to the hub. Clones share the link.
#[derive(Clone)]
pub struct Client {
    pub(super) link: Link,
    pending: Arc<PendingRequests>,
    /// Where the hub was found.
    pub address: Address,
}

impl Client {
    /// Dials the saved address and then, if that fails and discovery is on, whichever the local network offers.
    pub fn connect(cluster: &Cluster) -> Result<Self, ClusterError> {
        Self::connect_for_orders(cluster, |_| ())
    }

    /// Connects as [`Self::connect`] does. `on_event` is called with each order, and when the link closes.
    pub(super) fn connect_for_orders(
        cluster: &Cluster,
        on_event: impl Fn(LinkEvent<IncomingOrder>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let result = Self::dial(cluster, cluster.hub(), on_event.clone());
        let may_have_moved = matches!(result, Err(ClusterError::Unreachable { .. } | ClusterError::Untrusted { .. }));
        if may_have_moved
            && cluster.has_discovery()
            && let Some(found) = discovery::search(cluster)
            && found != *cluster.hub()
        {
            return Self::dial(cluster, &found, on_event);
        }
        result
    }

    fn dial(
        cluster: &Cluster,
        address: &Address,
        on_event: impl Fn(LinkEvent<IncomingOrder>) + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let pending = Arc::new(PendingRequests::new(Some(HashMap::new())));
        let link = dial_member(cluster, "the hub", ROLE, address, {
            let pending = pending.clone();
            move |event| match event {
                LinkEvent::Message(FromHub::Reply(number, reply)) => {
                    if let Some(sender) = lock(&pending).as_mut().and_then(|pending| pending.remove(&number)) {
                        sender.send(reply).ok();
                    }
                }
                LinkEvent::Message(FromHub::Order(number, to, order)) => {
                    on_event(LinkEvent::Message(IncomingOrder { number, to, order }));
                }
                LinkEvent::Closed => {
                    *lock(&pending) = None;
                    on_event(LinkEvent::Closed);
                }
            }
        })?;
        Ok(Self { link, pending, address: address.clone() })
    }

    /// The parameters of a host, a group and a key, as far as `names` gives them.
    pub fn get(&self, names: &[&str]) -> Result<Vec<Parameter>, ClusterError> {
        match self.request(Request::Get(names.iter().map(|&name| name.to_owned()).collect()), REQUEST_TIMEOUT)? {
            Reply::Parameters(parameters) => Ok(parameters),
            _ => Err(unexpected_reply()),
        }
    }

    /// Changes all of the parameters, or none. They are on the hub's disk when this returns.
    pub fn set(&self, parameters: Vec<Parameter>) -> Result<(), ClusterError> {
        self.request(Request::Set(parameters), REQUEST_TIMEOUT)?;
        Ok(())
    }

    /// The running components, by id.
    pub fn components(&self) -> Result<Vec<(u64, Component)>, ClusterError> {
        self.list().map(|listing| listing.running)
    }

    /// The daemons that this run of the hub has known, and that have gone.
    pub fn departed(&self) -> Result<Vec<Component>, ClusterError> {
        self.list().map(|listing| listing.departed_daemons)
    }

    /// The day on which the hub's certificate expires, and what is or will soon be wrong with it.
    pub fn certificate(&self) -> Result<(String, Option<String>), ClusterError> {
        match self.request(Request::Certificate, REQUEST_TIMEOUT)? {
            Reply::Certificate(last_day, warning) => Ok((last_day, warning)),
            _ => Err(unexpected_reply()),
        }
    }

    /// Waits until the component has carried out the order.
    pub fn order(&self, id: u64, order: Order) -> Result<Outcome, ClusterError> {
        match self.request(Request::Send(id, order), ORDER_TIMEOUT)? {
            Reply::Outcome(outcome) => Ok(outcome),
            _ => Err(unexpected_reply()),
        }
    }

    /// Closes the link at once, as a process should before it ends.
    pub fn close(&self) {
        self.link.close();
    }

    /// Closing drops what has not left yet, so this first waits for a reply, which follows all that was sent.
    pub(super) fn flush_and_close(&self) {
        self.request(Request::List, FLUSH_TIMEOUT).ok();
        self.close();
    }

    pub(super) fn register(&self, components: Vec<Component>) -> Result<(), ClusterError> {
        self.request(Request::Register(components), REQUEST_TIMEOUT)?;
        Ok(())
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.pending).is_none()
    }

    fn list(&self) -> Result<Listing, ClusterError> {
        match self.request(Request::List, REQUEST_TIMEOUT)? {
            Reply::Components(running, departed_daemons) => Ok(Listing { running, departed_daemons }),
            _ => Err(unexpected_reply()),
        }
    }

    fn request(&self, request: Request, timeout: Duration) -> Result<Reply, ClusterError> {
        let number = random();
        let (sender, reply) = flume::bounded(1);
        match lock(&self.pending).as_mut() {
            Some(pending) => {
                pending.insert(number, sender);
            }
            // The link has closed, so no reply can come.
            None => drop(sender),
        }
        self.link.send(&ToHub::Request(number, request))?;
        let peer = format!("the hub at {}", self.address);
        match reply.recv_timeout(timeout) {
            Ok(reply) => reply.map_err(ClusterError::Refused),
            Err(flume::RecvTimeoutError::Timeout) => Err(ClusterError::TimedOut(peer)),
            Err(flume::RecvTimeoutError::Disconnected) => {
                let cause = "it went away before it answered, so the request may or may not have been carried out";
                Err(ClusterError::Unreachable { peer, cause: cause.into() })
            }
        }
    }
}

fn unexpected_reply() -> ClusterError {
    ClusterError::Link("the hub answered another question".into())
}
