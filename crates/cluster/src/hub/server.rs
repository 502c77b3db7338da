//! The hub's process.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use super::store::Store;
use super::{Component, FromHub, Outcome, ROLE, Reply, Request, ToHub, discovery};
use crate::credentials::HUB_PORT;
use crate::link::{Heard, LastingDoor, Link};
use crate::{Address, Cluster, ClusterError};

const TICK: Duration = Duration::from_millis(100);

struct Hub {
    cluster: Cluster,
    store: Store,
    door: LastingDoor,
    links: HashMap<u64, Link>,
    /// By id, each with the caller that speaks for it.
    components: BTreeMap<u64, (u64, Component)>,
    /// Daemons that have gone, by host.
    departed: BTreeMap<String, Component>,
    /// Orders that wait for their answers, by number: who must answer, who asked, and its number for the request.
    orders: HashMap<u64, (u64, u64, u64)>,
    next_order: u64,
}

/// Serves until `is_stopped`, at the cluster's saved address unless `listen` gives another.
pub fn serve(
    cluster: &Cluster,
    listen: Option<Address>,
    store: &Path,
    is_stopped: impl Fn() -> bool,
) -> Result<(), ClusterError> {
    let (store, (sender, events)) = (Store::open(store)?, flume::unbounded());
    let listen = listen.unwrap_or_else(|| cluster.hub().clone());
    let port = listen.port.or(cluster.hub().port).unwrap_or(HUB_PORT);
    let heard = move |caller, heard| drop(sender.send((caller, heard)));
    let door = LastingDoor::open(cluster, (&listen.host, [port]), ROLE, heard)?;
    if cluster.has_discovery() {
        discovery::answer(cluster, &door.address)?;
    }
    tracing::info!("the hub listens on {}", door.address);
    let (links, components, departed, orders) = Default::default();
    let mut hub = Hub { cluster: cluster.clone(), store, door, links, components, departed, orders, next_order: 0 };
    while !is_stopped() {
        match events.recv_timeout(TICK) {
            Ok((caller, Heard::Message(ToHub::Request(number, request)))) => {
                if let Some(reply) = hub.serve(caller, number, request).transpose() {
                    hub.send(caller, &FromHub::Reply(number, reply.map_err(|error| error.to_string())));
                }
            }
            Ok((_, Heard::Message(ToHub::Answer(number, outcome)))) => hub.answer(number, outcome),
            Ok((caller, Heard::Closed)) => hub.forget(caller),
            Err(_) => {}
        }
        // A door that is closed from this side says nothing of its callers.
        let cut_off: Vec<u64> = hub.links.iter().filter(|link| link.1.is_closed()).map(|link| *link.0).collect();
        cut_off.into_iter().for_each(|caller| hub.forget(caller));
    }
    Ok(())
}

impl Hub {
    fn send(&mut self, caller: u64, message: &FromHub) {
        if !self.links.contains_key(&caller) {
            self.links.extend(self.door.link(caller).map(|link| (caller, link)));
        }
        self.links.get(&caller).inspect(|link| link.tell(message));
    }

    /// `None` if the reply comes later.
    fn serve(
        &mut self,
        caller: u64,
        number: u64,
        request: Request,
    ) -> Result<Option<Reply>, Box<dyn std::error::Error>> {
        let done = Reply::Outcome(Outcome::Done);
        Ok(Some(match request {
            Request::Get(names) => Reply::Parameters(self.store.get(&names)?),
            Request::Set(parameters) => self.store.set(&parameters).map(|()| done)?,
            Request::Register(components) => self.register(caller, components).map(|()| done)?,
            Request::Certificate => {
                self.cluster.certificate().map(|it| Reply::Certificate(it.last_day(), it.warning()))?
            }
            Request::List => Reply::Components(
                self.components.iter().map(|(&id, (_, component))| (id, component.clone())).collect(),
                self.departed.values().cloned().collect(),
            ),
            Request::Send(id, order) => {
                let (owner, component) = self.components.get(&id).cloned().ok_or(format!("nothing has the id {id}"))?;
                self.next_order += 1;
                self.orders.insert(self.next_order, (owner, caller, number));
                self.send(owner, &FromHub::Order(self.next_order, component, order));
                return Ok(None);
            }
        }))
    }

    fn register(&mut self, caller: u64, mut components: Vec<Component>) -> Result<(), Box<dyn std::error::Error>> {
        for daemon in components.iter().filter(|component| component.address.is_some()) {
            let is_twin = |(owner, other): &&(u64, Component)| {
                *owner != caller && other.host == daemon.host && other.address.is_some() && other != daemon
            };
            if let Some((_, Component { host, address: Some(address), .. })) = self.components.values().find(is_twin) {
                return Err(format!("a daemon named \"{host}\" already runs at {address}; give another --name").into());
            }
            self.departed.remove(&daemon.host);
        }
        self.components.retain(|_, (owner, known)| *owner != caller || components.contains(known));
        // One that has dialled again before its old link lapsed keeps its id.
        for (owner, known) in self.components.values_mut() {
            if let Some(index) = components.iter().position(|component| component == known) {
                (*owner, _) = (caller, components.remove(index));
            }
        }
        if !components.is_empty() {
            let first = self.store.take_ids(components.len() as u64)?;
            self.components.extend((first..).zip(components.into_iter().map(|component| (caller, component))));
        }
        Ok(())
    }

    fn answer(&mut self, number: u64, outcome: Result<Outcome, String>) {
        if let Some((_, asker, request)) = self.orders.remove(&number) {
            self.send(asker, &FromHub::Reply(request, outcome.map(Reply::Outcome)));
        }
    }

    fn forget(&mut self, caller: u64) {
        for (_, (_, gone)) in self.components.extract_if(.., |_, (owner, _)| *owner == caller) {
            self.departed.extend(gone.address.is_some().then(|| (gone.host.clone(), gone)));
        }
        self.orders.retain(|_, (_, asker, _)| *asker != caller);
        let unanswered: Vec<u64> =
            self.orders.iter().filter(|order| order.1.0 == caller).map(|order| *order.0).collect();
        for number in unanswered {
            self.answer(number, Err("it ended, or lost its link to the hub, before it answered".into()));
        }
        self.links.remove(&caller);
    }
}
