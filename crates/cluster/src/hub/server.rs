//! The hub's process.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use super::discovery;
use super::messages::{Component, FromHub, Order, Outcome, ROLE, Reply, Request, ToHub};
use super::store::{Store, StoreError};
use crate::address::Address;
use crate::credentials::{Cluster, HUB_PORT};
use crate::error::ClusterError;
use crate::link::{Link, LinkEvent, PersistentListener};

const TICK: Duration = Duration::from_millis(100);

/// Why the hub refuses a request.
#[derive(Debug, thiserror::Error)]
enum RequestError {
    #[error("nothing has the id {0}")]
    UnknownId(u64),
    #[error("a daemon named \"{host}\" already runs at {address}; give another --name")]
    NameInUse { host: String, address: Address },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Credentials(#[from] ClusterError),
}

/// An entry of the registry.
struct Entry {
    /// The caller that registered the component, and takes its orders.
    owner: u64,
    component: Component,
}

/// An order that was passed on, and waits for its answer.
struct ForwardedOrder {
    /// The caller that must answer.
    recipient: u64,
    /// The caller that gave the order.
    requester: u64,
    request_number: u64,
}

struct Hub {
    cluster: Cluster,
    store: Store,
    listener: PersistentListener,
    /// The links, by caller.
    links: HashMap<u64, Link>,
    /// The running components, by id.
    registry: BTreeMap<u64, Entry>,
    /// The daemons that have gone, by host.
    departed: BTreeMap<String, Component>,
    /// The unanswered orders, by number.
    orders: HashMap<u64, ForwardedOrder>,
    last_order_number: u64,
}

/// Serves until `is_stopped`, at the cluster's saved address unless `listen` gives another.
pub fn serve(
    cluster: &Cluster,
    listen: Option<Address>,
    store: &Path,
    is_stopped: impl Fn() -> bool,
) -> Result<(), ClusterError> {
    cyclorama_platform::map_large_blocks();
    let store = Store::open(store).map_err(|error| ClusterError::Folder {
        path: store.into(),
        problem: format!("the parameter store cannot be opened: {error}"),
    })?;

    let listen = listen.unwrap_or_else(|| cluster.hub().clone());
    let port = listen.port.or(cluster.hub().port).unwrap_or(HUB_PORT);
    let (sender, events) = flume::unbounded();
    let listener = PersistentListener::open(cluster, &listen.host, [port], ROLE, move |caller, event| {
        sender.send((caller, event)).ok();
    })?;
    if cluster.has_discovery() {
        discovery::answer(cluster, &listener.address)?;
    }
    tracing::info!("the hub listens on {}", listener.address);

    let mut hub = Hub {
        cluster: cluster.clone(),
        store,
        listener,
        links: HashMap::new(),
        registry: BTreeMap::new(),
        departed: BTreeMap::new(),
        orders: HashMap::new(),
        last_order_number: 0,
    };
    while !is_stopped() {
        if let Ok((caller, event)) = events.recv_timeout(TICK) {
            hub.on_link_event(caller, event);
        }
        hub.forget_closed_links();
    }
    Ok(())
}

impl Hub {
    fn on_link_event(&mut self, caller: u64, event: LinkEvent<ToHub>) {
        match event {
            LinkEvent::Message(ToHub::Request(number, request)) => {
                if let Some(reply) = self.on_request(caller, number, request).transpose() {
                    self.send(caller, &FromHub::Reply(number, reply.map_err(|error| error.to_string())));
                }
            }
            LinkEvent::Message(ToHub::Answer(number, outcome)) => self.on_answer(number, outcome),
            LinkEvent::Closed => self.forget(caller),
        }
    }

    /// Returns the reply, or `None` if the reply comes later.
    fn on_request(&mut self, caller: u64, number: u64, request: Request) -> Result<Option<Reply>, RequestError> {
        let reply = match request {
            Request::Get(names) => Reply::Parameters(self.store.get(&names)?),
            Request::Set(parameters) => {
                self.store.set(&parameters)?;
                Reply::Outcome(Outcome::Done)
            }
            Request::Register(components) => {
                self.register(caller, components)?;
                Reply::Outcome(Outcome::Done)
            }
            Request::Certificate => {
                let certificate = self.cluster.certificate()?;
                Reply::Certificate(certificate.last_day(), certificate.warning())
            }
            Request::List => Reply::Components(
                self.registry.iter().map(|(&id, entry)| (id, entry.component.clone())).collect(),
                self.departed.values().cloned().collect(),
            ),
            Request::Send(id, order) => {
                self.forward(caller, number, id, order)?;
                return Ok(None);
            }
        };
        Ok(Some(reply))
    }

    /// Passes an order on to the component with that id.
    fn forward(&mut self, requester: u64, request_number: u64, id: u64, order: Order) -> Result<(), RequestError> {
        let entry = self.registry.get(&id).ok_or(RequestError::UnknownId(id))?;
        let recipient = entry.owner;
        self.last_order_number += 1;
        self.orders.insert(self.last_order_number, ForwardedOrder { recipient, requester, request_number });
        self.send(recipient, &FromHub::Order(self.last_order_number, entry.component.clone(), order));
        Ok(())
    }

    /// Replaces the caller's components.
    fn register(&mut self, caller: u64, mut components: Vec<Component>) -> Result<(), RequestError> {
        // Refuse a second daemon of one name. Only daemons have addresses.
        for daemon in components.iter().filter(|component| component.address.is_some()) {
            for Entry { owner, component: other } in self.registry.values() {
                if let Some(address) = &other.address
                    && *owner != caller
                    && other.host == daemon.host
                    && other != daemon
                {
                    return Err(RequestError::NameInUse { host: other.host.clone(), address: address.clone() });
                }
            }
            self.departed.remove(&daemon.host);
        }

        // Known components keep their ids, also if their process has dialled again before its old link lapsed.
        self.registry.retain(|_, entry| entry.owner != caller || components.contains(&entry.component));
        for entry in self.registry.values_mut() {
            if let Some(index) = components.iter().position(|component| *component == entry.component) {
                entry.owner = caller;
                components.remove(index);
            }
        }

        // The other components get new ids.
        if !components.is_empty() {
            let first_id = self.store.take_ids(components.len() as u64)?;
            for (id, component) in (first_id..).zip(components) {
                self.registry.insert(id, Entry { owner: caller, component });
            }
        }
        Ok(())
    }

    fn on_answer(&mut self, order_number: u64, outcome: Result<Outcome, String>) {
        if let Some(order) = self.orders.remove(&order_number) {
            self.send(order.requester, &FromHub::Reply(order.request_number, outcome.map(Reply::Outcome)));
        }
    }

    /// A listener that was closed from this side reports no event for its callers.
    fn forget_closed_links(&mut self) {
        let closed = self.links.iter().filter(|(_, link)| link.is_closed());
        let callers: Vec<u64> = closed.map(|(&caller, _)| caller).collect();
        for caller in callers {
            self.forget(caller);
        }
    }

    fn forget(&mut self, caller: u64) {
        for (_, Entry { component, .. }) in self.registry.extract_if(.., |_, entry| entry.owner == caller) {
            if component.address.is_some() {
                self.departed.insert(component.host.clone(), component);
            }
        }
        self.orders.retain(|_, order| order.requester != caller);
        let unanswered = self.orders.iter().filter(|(_, order)| order.recipient == caller);
        let numbers: Vec<u64> = unanswered.map(|(&number, _)| number).collect();
        for number in numbers {
            self.on_answer(number, Err("it ended, or lost its link to the hub, before it answered".into()));
        }
        self.links.remove(&caller);
    }

    fn send(&mut self, caller: u64, message: &FromHub) {
        if !self.links.contains_key(&caller)
            && let Some(link) = self.listener.link(caller)
        {
            self.links.insert(caller, link);
        }
        if let Some(link) = self.links.get(&caller) {
            link.notify(message);
        }
    }
}
