//! One link to the hub, and the requests that can be made on it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Component, FromHub, Order, Outcome, Parameter, ROLE, Reply, Request, ToHub, discovery};
use crate::link::{Heard, Link, dial_member};
use crate::{Address, Cluster, ClusterError, lock, random};

/// A dead hub is found by its heartbeat. This is for one whose disk hangs.
const PATIENCE: Duration = Duration::from_secs(10);
/// A reload may have to start nodes.
const ORDER_PATIENCE: Duration = Duration::from_secs(120);

/// As long as a dead hub's link can seem open.
const FLUSHING: Duration = Duration::from_secs(1);

/// Those who wait for replies, by the request's number. `None` once the link has closed.
type Waiting = Mutex<Option<HashMap<u64, flume::Sender<Result<Reply, String>>>>>;

/// The components that run, and the daemons that did.
type Lists = (Vec<(u64, Component)>, Vec<Component>);

/// A link to the hub. Clones share it.
#[derive(Clone)]
pub struct Client {
    pub(super) link: Link,
    waiting: Arc<Waiting>,
    /// Where the hub was found.
    pub address: Address,
}

impl Client {
    /// Dials the saved address and then, if that fails and discovery is on, whichever the local network offers.
    pub fn connect(cluster: &Cluster) -> Result<Self, ClusterError> {
        Self::connect_as(cluster, |_| ())
    }

    /// `heard` is given orders, each with its number and its component, and the closing of the link.
    pub(super) fn connect_as(
        cluster: &Cluster,
        heard: impl Fn(Heard<(u64, Component, Order)>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let dial = |address: &Address| {
            let (waiting, heard) = (Arc::new(Waiting::new(Some(HashMap::new()))), heard.clone());
            let replies = waiting.clone();
            let link = dial_member(cluster, ("the hub", ROLE), address, move |news| match news {
                Heard::Message(FromHub::Reply(number, reply)) => {
                    lock(&replies).as_mut().and_then(|waiting| waiting.remove(&number)?.send(reply).ok());
                }
                Heard::Message(FromHub::Order(number, to, order)) => heard(Heard::Message((number, to, order))),
                Heard::Closed => {
                    lock(&replies).take();
                    heard(Heard::Closed);
                }
            })?;
            Ok(Self { link, waiting, address: address.clone() })
        };
        dial(cluster.hub()).or_else(|error| {
            let is_lost = matches!(error, ClusterError::Unreachable { .. } | ClusterError::Untrusted { .. });
            let found = (is_lost && cluster.has_discovery()).then(|| discovery::search(cluster)).flatten();
            found.filter(|found| found != cluster.hub()).map_or(Err(error), |found| dial(&found))
        })
    }

    /// The parameters of a host, a group and a key, as far as `names` gives them.
    pub fn get(&self, names: &[&str]) -> Result<Vec<Parameter>, ClusterError> {
        match self.ask(Request::Get(names.iter().map(|&name| name.to_owned()).collect()), PATIENCE)? {
            Reply::Parameters(parameters) => Ok(parameters),
            _ => Err(misunderstood()),
        }
    }

    /// Changes all or none. They are on the hub's disk when this returns.
    pub fn set(&self, parameters: Vec<Parameter>) -> Result<(), ClusterError> {
        self.ask(Request::Set(parameters), PATIENCE).map(drop)
    }

    /// The running components, by id.
    pub fn components(&self) -> Result<Vec<(u64, Component)>, ClusterError> {
        self.list().map(|lists| lists.0)
    }

    /// The daemons that this run of the hub has known, and that have gone.
    pub fn departed(&self) -> Result<Vec<Component>, ClusterError> {
        self.list().map(|lists| lists.1)
    }

    /// The day on which the hub's certificate expires, and what is or will soon be wrong with it.
    pub fn certificate(&self) -> Result<(String, Option<String>), ClusterError> {
        match self.ask(Request::Certificate, PATIENCE)? {
            Reply::Certificate(last_day, warning) => Ok((last_day, warning)),
            _ => Err(misunderstood()),
        }
    }

    /// Waits until the component has done as it was told.
    pub fn order(&self, id: u64, order: Order) -> Result<Outcome, ClusterError> {
        match self.ask(Request::Send(id, order), ORDER_PATIENCE)? {
            Reply::Outcome(outcome) => Ok(outcome),
            _ => Err(misunderstood()),
        }
    }

    /// Tells the hub at once, as a process should before it ends.
    pub fn close(&self) {
        self.link.close();
    }

    /// Closing drops what has not left yet, so this first waits for a reply, which follows all that was sent.
    pub(super) fn flush_and_close(&self) {
        self.ask(Request::List, FLUSHING).ok();
        self.close();
    }

    pub(super) fn register(&self, components: Vec<Component>) -> Result<(), ClusterError> {
        self.ask(Request::Register(components), PATIENCE).map(drop)
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.waiting).is_none()
    }

    fn list(&self) -> Result<Lists, ClusterError> {
        match self.ask(Request::List, PATIENCE)? {
            Reply::Components(running, departed) => Ok((running, departed)),
            _ => Err(misunderstood()),
        }
    }

    fn ask(&self, request: Request, patience: Duration) -> Result<Reply, ClusterError> {
        let (number, (sender, reply)) = (random(), flume::bounded(1));
        lock(&self.waiting).as_mut().map(move |waiting| waiting.insert(number, sender));
        self.link.send(&ToHub::Request(number, request))?;
        let peer = format!("the hub at {}", self.address);
        match reply.recv_timeout(patience) {
            Ok(reply) => reply.map_err(ClusterError::Refused),
            Err(flume::RecvTimeoutError::Timeout) => Err(ClusterError::TimedOut(peer)),
            Err(flume::RecvTimeoutError::Disconnected) => {
                let cause = "it went away before it answered, so the request may or may not have been carried out";
                Err(ClusterError::Unreachable { peer, cause: cause.into() })
            }
        }
    }
}

fn misunderstood() -> ClusterError {
    ClusterError::Link("the hub answered another question".into())
}
