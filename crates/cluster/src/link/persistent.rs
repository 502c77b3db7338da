//! The listener of a hub, a daemon or a service, which callers must be able to reach for years.
//!
//! Zenoh takes one QUIC handshake at a time, so a caller that vanishes in the middle of one blocks the others for 30 s.
//! A listener also keeps the certificate with which it was opened. So a watchdog makes a handshake with the listener
//! every second, and opens the listener anew if that fails. Its callers then dial again.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::endpoint::Endpoint;
use super::listener::{Listener, check_port_is_free, on_free_port};
use super::messages::{Link, LinkEvent};
use super::probe::{handshake, probe};
use crate::address::Address;
use crate::credentials::Cluster;
use crate::error::{ClusterError, LastError};
use crate::util::lock;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const CHECK_INTERVAL_WHILE_BLOCKED: Duration = Duration::from_millis(200);
const CHECK_TIMEOUT: Duration = Duration::from_secs(1);
/// A single failed handshake may only mean that this process was suspended, or that its network is down.
const FAILURES_WHEN_BLOCKED: u32 = 2;

/// Holds no listener while the listener is being opened anew.
type Slot = Mutex<Option<Listener>>;

/// A QUIC listener that is opened anew whenever it stops taking calls. It closes when dropped.
pub(crate) struct PersistentListener {
    pub address: Address,
    slot: Arc<Slot>,
}

impl PersistentListener {
    /// Listens on the first of `ports` that is free.
    pub fn open<M: DeserializeOwned>(
        cluster: &Cluster,
        host: &str,
        ports: impl IntoIterator<Item = u16>,
        role: &str,
        on_event: impl Fn(u64, LinkEvent<M>) + Clone + Send + Sync + 'static,
    ) -> Result<Self, ClusterError> {
        let open = {
            let cluster = cluster.clone();
            let token = cluster.listener_token(role);
            move |address: &Address| {
                let identity = cluster.identity(Some(&address.host))?;
                Listener::open(&Endpoint::Quic(address.clone()), &token, Some(&identity), on_event.clone())
            }
        };
        let (address, listener) = on_free_port(host, ports, &open)?;
        let is_loopback = address.resolve().is_ok_and(|found| found.ip().is_loopback());
        if is_loopback && host != "localhost" && !host.starts_with("127.") {
            tracing::warn!("here {host} means a loopback address, which no other host can reach; mend /etc/hosts");
        }

        let slot = Arc::new(Mutex::new(Some(listener)));
        let watchdog = Watchdog { cluster: cluster.clone(), address: address.clone(), open, failures: 0 };
        let watched = Arc::downgrade(&slot);
        std::thread::spawn(move || watchdog.run(&watched));
        Ok(Self { address, slot })
    }

    /// Returns `None` while the listener is being opened anew.
    pub fn link(&self, caller: u64) -> Option<Link> {
        lock(&self.slot).as_ref().map(|listener| listener.link(caller))
    }
}

impl Drop for PersistentListener {
    fn drop(&mut self) {
        if let Some(listener) = &*lock(&self.slot) {
            listener.close();
        }
    }
}

struct Watchdog<F> {
    cluster: Cluster,
    address: Address,
    open: F,
    /// How many handshakes in a row have failed.
    failures: u32,
}

impl<F: Fn(&Address) -> Result<Listener, ClusterError>> Watchdog<F> {
    /// Runs until the listener is dropped.
    fn run(mut self, slot: &Weak<Slot>) {
        let mut last_error = LastError::default();
        loop {
            std::thread::sleep(if self.is_blocked() { CHECK_INTERVAL_WHILE_BLOCKED } else { CHECK_INTERVAL });
            let Some(slot) = slot.upgrade() else { return };
            match self.check(&slot) {
                Ok(()) => last_error.clear(),
                Err(error) if last_error.replace(&error) => tracing::warn!("{error}"),
                Err(_) => {}
            }
        }
    }

    fn is_blocked(&self) -> bool {
        self.failures >= FAILURES_WHEN_BLOCKED
    }

    fn check(&mut self, slot: &Slot) -> Result<(), ClusterError> {
        let identity = self.cluster.identity(None)?;
        match handshake(&self.address, &identity, CHECK_TIMEOUT, Duration::ZERO) {
            Ok(()) => self.failures = 0,
            Err(_) => self.failures += 1,
        }

        // Close a listener that can be reached but takes no call.
        if self.is_blocked() && probe(&self.address, CHECK_TIMEOUT).is_ok() {
            let blocked = lock(slot).take();
            if let Some(blocked) = blocked {
                blocked.close();
            }
        }

        // Open a new listener once the old one has freed the port.
        let mut listener = lock(slot);
        if listener.is_none() && check_port_is_free(&self.address).is_ok() {
            *listener = Some((self.open)(&self.address)?);
            self.failures = 0;
        }
        Ok(())
    }
}
