//! Keeping a long-running process's components in the hub's registry, through any number of restarts of the hub.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::client::{Client, IncomingOrder};
use super::messages::{Component, Order, Outcome, ToHub};
use crate::credentials::Cluster;
use crate::error::{ClusterError, LastError};
use crate::link::{Link, LinkEvent};
use crate::util::lock;

/// The hub may take a dead process for alive for this long, and meanwhile refuses a successor of the same name.
const REFUSAL_GRACE: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

/// An order that waits for its answer.
pub struct PendingOrder {
    /// The component of this process that the order is for.
    pub to: Component,
    /// What to do.
    pub order: Order,
    number: u64,
    link: Link,
}

impl PendingOrder {
    /// Sends the outcome to whoever gave the order.
    pub fn answer(self, outcome: Result<Outcome, String>) {
        self.link.notify(&ToHub::Answer(self.number, outcome));
    }
}

enum Event {
    Hub(LinkEvent<IncomingOrder>),
    SetComponents(Vec<Component>),
    Stop,
}

/// What the worker's thread shares with the others.
#[derive(Default)]
struct Status {
    client: Option<Client>,
    /// The error of the last attempt, unless somebody has taken it.
    error: Option<ClusterError>,
    /// When the hub began to refuse the components.
    refused_since: Option<Instant>,
}

/// Gives any thread the present link to the hub.
#[derive(Clone)]
pub(crate) struct ClientSource(Arc<Mutex<Status>>);

impl ClientSource {
    /// Returns the link to the hub, while there is one.
    pub fn client(&self) -> Option<Client> {
        lock(&self.0).client.clone()
    }
}

/// Keeps dialling the hub, and keeps a list of components registered there, until it is dropped.
pub struct Registration {
    /// This process's credentials.
    pub cluster: Cluster,
    events: flume::Sender<Event>,
    status: Arc<Mutex<Status>>,
}

impl Registration {
    /// `on_order` is called on another thread, and must only enqueue.
    pub fn start(cluster: &Cluster, on_order: impl Fn(PendingOrder) + Send + 'static) -> Self {
        let (sender, events) = flume::unbounded();
        let status = Arc::<Mutex<Status>>::default();
        let worker = Worker {
            cluster: cluster.clone(),
            events: sender.clone(),
            status: status.clone(),
            client: None,
            components: Vec::new(),
            is_registered: false,
            failed_at: None,
            last_error: LastError::default(),
        };
        std::thread::spawn(move || worker.run(&events, on_order));
        Self { cluster: cluster.clone(), events: sender, status }
    }

    /// Replaces this process's components.
    pub fn set_components(&self, components: Vec<Component>) {
        self.events.send(Event::SetComponents(components)).ok();
    }

    /// Returns the link to the hub, while there is one.
    pub fn client(&self) -> Option<Client> {
        lock(&self.status).client.clone()
    }

    /// Waits for a hub that may be about to start, though not for credentials that cannot work.
    pub fn wait(&self, timeout: Duration) -> Result<(), ClusterError> {
        let begun = Instant::now();
        loop {
            let mut status = lock(&self.status);
            match status.error.take() {
                _ if status.client.is_some() => return Ok(()),
                Some(ClusterError::Unreachable { .. }) if begun.elapsed() < timeout => {}
                Some(error) => return Err(error),
                None => {}
            }
            drop(status);
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// Returns the hub's reason, if it has refused the components for so long that no dead process can be the cause.
    pub(crate) fn lasting_refusal(&self) -> Option<ClusterError> {
        let mut status = lock(&self.status);
        let is_lasting = status.refused_since.is_some_and(|since| since.elapsed() > REFUSAL_GRACE);
        if is_lasting { status.error.take() } else { None }
    }

    pub(crate) fn client_source(&self) -> ClientSource {
        ClientSource(self.status.clone())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.events.send(Event::Stop).ok();
        // The answer to an order to quit may be on its way.
        if let Some(client) = self.client() {
            client.flush_and_close();
        }
    }
}

struct Worker {
    cluster: Cluster,
    events: flume::Sender<Event>,
    status: Arc<Mutex<Status>>,
    client: Option<Client>,
    components: Vec<Component>,
    /// Whether the hub has the present `components`.
    is_registered: bool,
    /// When the last attempt failed, if it did.
    failed_at: Option<Instant>,
    last_error: LastError,
}

impl Worker {
    fn run(mut self, events: &flume::Receiver<Event>, on_order: impl Fn(PendingOrder)) {
        loop {
            if self.client.as_ref().is_none_or(Client::is_closed) {
                self.client = None;
                self.is_registered = false;
                lock(&self.status).client = None;
            }
            let is_due = self.failed_at.is_none_or(|failed_at| failed_at.elapsed() >= RETRY_INTERVAL);
            if !self.is_registered && events.is_empty() && is_due {
                let result = self.register();
                self.record(result);
            }

            match events.recv_timeout(RETRY_INTERVAL) {
                Ok(Event::SetComponents(components)) if components != self.components => {
                    self.components = components;
                    self.is_registered = false;
                }
                Ok(Event::Hub(LinkEvent::Message(IncomingOrder { number, to, order }))) => {
                    if let Some(client) = &self.client {
                        on_order(PendingOrder { to, order, number, link: client.link.clone() });
                    }
                }
                Ok(Event::Stop) => return,
                _ => {}
            }
        }
    }

    /// Dials the hub unless there is a link, and sends it the components.
    fn register(&mut self) -> Result<(), ClusterError> {
        let client = match self.client.take() {
            Some(client) => client,
            None => {
                let events = self.events.clone();
                Client::connect_for_orders(&self.cluster, move |event| {
                    events.send(Event::Hub(event)).ok();
                })?
            }
        };
        lock(&self.status).client = Some(client.clone());
        self.client.insert(client).register(self.components.clone())
    }

    /// Notes what came of an attempt to register, and logs it if it differs from the attempt before.
    fn record(&mut self, result: Result<(), ClusterError>) {
        self.is_registered = result.is_ok();
        let Err(error) = result else {
            if self.last_error.is_set() {
                tracing::info!("the hub answers now");
            }
            self.last_error.clear();
            self.failed_at = None;
            lock(&self.status).refused_since = None;
            return;
        };

        if self.last_error.replace(&error) {
            tracing::warn!("{error}");
        }
        self.failed_at = Some(Instant::now());
        let mut status = lock(&self.status);
        status.refused_since = match error {
            ClusterError::Refused(_) => status.refused_since.or(self.failed_at),
            _ => None,
        };
        status.error = Some(error);
    }
}
