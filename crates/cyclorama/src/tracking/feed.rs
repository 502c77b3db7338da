//! A VRPN server or an OSC port, and the thread that connects it and keeps it drained through slow frames.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use cyclorama_site::TrackerSource;

use super::device::Device;
use super::link::Link;
use super::{osc, vrpn};

const DRAIN_INTERVAL: Duration = Duration::from_millis(20);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// Where reports come from. Trackers with the same endpoint share a feed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Endpoint {
    VrpnServer(String),
    OscPort(String),
}

impl Endpoint {
    fn connect(&self) -> io::Result<Box<dyn Link>> {
        match self {
            Self::VrpnServer(server) => vrpn::connect(server),
            Self::OscPort(address) => osc::listen(address),
        }
    }
}

/// One sensor, whatever the protocol.
pub(super) struct SensorAddress {
    pub endpoint: Endpoint,
    pub device: String,
    pub sensor: u32,
}

impl SensorAddress {
    pub fn of(source: &TrackerSource) -> Self {
        match source.clone() {
            TrackerSource::Vrpn { device, server, sensor } => {
                Self { endpoint: Endpoint::VrpnServer(server), device, sensor }
            }
            TrackerSource::Osc { listen, address } => {
                Self { endpoint: Endpoint::OscPort(listen), device: address, sensor: 0 }
            }
        }
    }
}

#[derive(Default)]
pub(super) struct FeedState {
    pub link: Option<Box<dyn Link>>,
    /// The devices that are followed, by name.
    pub devices: HashMap<String, Device>,
    /// Why there is no link.
    pub error: Option<io::Error>,
}

impl FeedState {
    /// Takes in every report that has arrived.
    pub fn drain(&mut self) {
        let Some(link) = &mut self.link else { return };
        let drained = link.drain(&mut |name, report| {
            if let Some(device) = self.devices.get_mut(name) {
                device.receive(report);
            }
        });
        if let Err(error) = drained {
            self.link = None;
            self.error = Some(error);
            for device in self.devices.values_mut() {
                device.disconnect();
            }
        }
    }
}

/// The feed's thread ends when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Feed(Arc<Mutex<FeedState>>);

impl Feed {
    pub fn start(endpoint: Endpoint) -> Self {
        let state = Arc::default();
        let for_thread = Arc::downgrade(&state);
        std::thread::spawn(move || {
            while let Some(pause) = maintain(&for_thread, &endpoint) {
                std::thread::sleep(pause);
            }
        });
        Self(state)
    }

    pub fn lock(&self) -> MutexGuard<'_, FeedState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Drains the feed, or connects it. Returns how long to pause, or `None` once nothing follows the feed.
fn maintain(state: &Weak<Mutex<FeedState>>, endpoint: &Endpoint) -> Option<Duration> {
    let upgrade = || state.upgrade().map(Feed);
    if upgrade()?.lock().link.is_some() {
        upgrade()?.lock().drain();
    } else {
        // Connecting may take seconds, so the feed is not locked meanwhile.
        let connected = endpoint.connect();
        let feed = upgrade()?;
        let mut state = feed.lock();
        match connected {
            Ok(link) => {
                state.link = Some(link);
                state.error = None;
            }
            Err(error) => state.error = Some(error),
        }
    }
    let is_connected = upgrade()?.lock().link.is_some();
    Some(if is_connected { DRAIN_INTERVAL } else { RETRY_INTERVAL })
}
