//! A lasting process's place in the registry. It outlives any number of hubs.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Client, Component, Order, Outcome, ToHub};
use crate::error::Trouble;
use crate::link::{Heard, Link};
use crate::{Cluster, ClusterError, lock};

const LINGERING: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(200);

/// An order that waits for its answer.
pub struct PendingOrder {
    /// Which of this process's components it is for.
    pub to: Component,
    /// What to do.
    pub order: Order,
    number: u64,
    link: Link,
}

impl PendingOrder {
    /// Tells whoever gave the order.
    pub fn answer(self, outcome: Result<Outcome, String>) {
        self.link.tell(&ToHub::Answer(self.number, outcome));
    }
}

enum Event {
    Hub(Heard<(u64, Component, Order)>),
    List(Vec<Component>),
    Leave,
}

#[derive(Default)]
struct Standing {
    client: Option<Client>,
    /// Of the last attempt, if nobody has taken it.
    failure: Option<ClusterError>,
    /// Since when the hub has turned the components down.
    refused: Option<Instant>,
}

/// Keeps dialling the hub, and keeps a list of components registered there, until it is dropped.
pub struct Registration {
    /// This process's credentials.
    pub cluster: Cluster,
    events: flume::Sender<Event>,
    standing: Arc<Mutex<Standing>>,
}

impl Registration {
    /// `ordered` is called on another thread, and must only enqueue.
    pub fn start(cluster: &Cluster, ordered: impl Fn(PendingOrder) + Send + 'static) -> Self {
        let ((sender, events), standing) = (flume::unbounded(), Arc::<Mutex<Standing>>::default());
        let registration = Self { cluster: cluster.clone(), events: sender.clone(), standing: standing.clone() };
        let cluster = cluster.clone();
        std::thread::spawn(move || attend(&cluster, (&sender, &events), &standing, ordered));
        registration
    }

    /// Replaces this process's components.
    pub fn set_components(&self, components: Vec<Component>) {
        self.events.send(Event::List(components)).ok();
    }

    /// The link to the hub, while there is one.
    pub fn client(&self) -> Option<Client> {
        lock(&self.standing).client.clone()
    }

    /// Waits for a hub that may be about to start, though not for credentials that cannot work.
    pub fn wait(&self, patience: Duration) -> Result<(), ClusterError> {
        let begun = Instant::now();
        loop {
            let mut standing = lock(&self.standing);
            match standing.failure.take() {
                _ if standing.client.is_some() => return Ok(()),
                Some(ClusterError::Unreachable { .. }) if begun.elapsed() < patience => {}
                Some(failure) => return Err(failure),
                None => {}
            }
            drop(standing);
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Why the hub has turned the components down for longer than a dead process's link can linger.
    pub(crate) fn refusal(&self) -> Option<ClusterError> {
        let mut standing = lock(&self.standing);
        standing.refused.filter(|since| since.elapsed() > LINGERING).and_then(|_| standing.failure.take())
    }

    pub(crate) fn finder(&self) -> impl Fn() -> Option<Client> + Clone + Send + Sync + use<> {
        let standing = self.standing.clone();
        move || lock(&standing).client.clone()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.events.send(Event::Leave).ok();
        // The answer to an order to quit may be on its way.
        self.client().inspect(|client| client.flush_and_close());
    }
}

fn attend(
    cluster: &Cluster,
    (sender, events): (&flume::Sender<Event>, &flume::Receiver<Event>),
    standing: &Mutex<Standing>,
    ordered: impl Fn(PendingOrder),
) {
    let (mut components, mut is_listed, mut trouble) = (Vec::new(), false, Trouble::default());
    let (mut client, mut failed): (Option<Client>, Option<Instant>) = (None, None);
    loop {
        if client.as_ref().is_none_or(Client::is_closed) {
            (client, is_listed, lock(standing).client) = (None, false, None);
        }
        if !is_listed && events.is_empty() && failed.is_none_or(|failed| failed.elapsed() >= RETRY) {
            let sender = sender.clone();
            let connect = || Client::connect_as(cluster, move |heard| drop(sender.send(Event::Hub(heard))));
            let listed = client.take().map_or_else(connect, Ok).and_then(|connected| {
                lock(standing).client = Some(connected.clone());
                client.insert(connected).register(components.clone())
            });
            (is_listed, failed) = (listed.is_ok(), listed.is_err().then(Instant::now));
            let is_refused = matches!(listed, Err(ClusterError::Refused(_)));
            let since = lock(standing).refused.take().or(failed);
            lock(standing).refused = since.filter(|_| is_refused);
            match listed {
                Ok(()) if trouble.end() => tracing::info!("the hub answers now"),
                Ok(()) => {}
                Err(error) => {
                    if trouble.is_news(&error.to_string()) {
                        tracing::warn!("{error}");
                    }
                    lock(standing).failure = Some(error);
                }
            }
        }
        match (events.recv_timeout(RETRY), &client) {
            (Ok(Event::List(list)), _) if list != components => (components, is_listed) = (list, false),
            (Ok(Event::Hub(Heard::Message((number, to, order)))), Some(client)) => {
                ordered(PendingOrder { to, order, number, link: client.link.clone() });
            }
            (Ok(Event::Leave), _) => return,
            _ => {}
        }
    }
}
