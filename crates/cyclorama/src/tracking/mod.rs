//! Heads and the wand, sampled once per frame on the coordinator.
//!
//! Sockets are read as a frame begins, so a pose that has arrived is in that frame. A thread per source connects it,
//! and keeps it drained through slow frames.

mod controls;
mod link;
mod osc;
mod vrpn;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use cyclorama_site::{Latency, Site, Tracker, TrackerSource};
use glam::{DAffine3, DQuat, DVec3, Vec2};

use self::controls::{Controls, Share};
use self::link::{Link, Report};
use crate::Wand;

/// A tracker that has said nothing for this long is reported.
const SILENCE: Duration = Duration::from_secs(1);
const DRAIN_EVERY: Duration = Duration::from_millis(20);
const RETRY_EVERY: Duration = Duration::from_millis(500);
/// In the tracker's units. Some report a lost marker as a huge number.
const FARTHEST: f64 = 1e7;
/// Sensors beyond these are not remembered as seen.
const MAX_SENSORS: u32 = 1024;

/// The latest of one device.
#[derive(Default)]
struct Device {
    /// For the sensors that are followed.
    poses: HashMap<u32, Option<(DVec3, DQuat, Instant)>>,
    /// Every sensor that has reported on this connection, followed or not.
    seen: BTreeSet<u32>,
    controls: Controls,
    /// When a button or a channel was last reported.
    controls_heard: Option<Instant>,
}

impl Device {
    fn hear(&mut self, report: Report) {
        match report {
            Report::Pose { sensor, position, rotation } => return self.hear_pose(sensor, position, rotation),
            Report::Button { number, is_down } => self.controls.set_button(number, is_down),
            Report::Buttons(are_down) => self.controls.set_buttons(&are_down),
            Report::Channels(values) => self.controls.set_channels(values),
        }
        self.controls_heard = Some(Instant::now());
    }

    fn hear_pose(&mut self, sensor: u32, position: DVec3, rotation: DQuat) {
        if sensor < MAX_SENSORS {
            self.seen.insert(sensor);
        }
        let is_sound = position.length() < FARTHEST && (1e-3..1e3).contains(&rotation.length());
        if let Some(pose) = self.poses.get_mut(&sensor).filter(|_| is_sound) {
            *pose = Some((position, rotation.normalize(), Instant::now()));
        }
    }

    /// The buttons and the stick of the wand on `sensor`, for one frame. `flystick` is what the site says.
    fn take_controls(&mut self, sensor: u32, flystick: Option<u32>, is_silent: bool) -> (u32, Vec2) {
        if is_silent && self.controls_heard.is_none_or(|heard| heard.elapsed() > SILENCE) {
            self.controls.release();
        }
        let share = match flystick {
            Some(number) => Share::Flysticks(number..=number),
            None => self.controls.share(sensor, &self.seen, self.poses.keys().copied()),
        };
        let (buttons, stick) = self.controls.take(&share);
        // A wand that cannot be seen points nowhere, so its stick must not carry the viewer away.
        (buttons, if is_silent { Vec2::ZERO } else { stick })
    }
}

/// A server or a port, and the devices that are followed on it.
#[derive(Default)]
struct Feed {
    link: Option<Box<dyn Link>>,
    devices: HashMap<String, Device>,
    trouble: Option<String>,
}

impl Feed {
    fn drain(&mut self) {
        let Some(link) = &mut self.link else { return };
        let drained = link.drain(&mut |name, report| {
            if let Some(device) = self.devices.get_mut(name) {
                device.hear(report);
            }
        });
        if let Err(error) = drained {
            self.link = None;
            self.trouble = Some(error.to_string());
            // The server that comes back may have other devices, and will not say that a stick was let go.
            for device in self.devices.values_mut() {
                device.controls = Controls::default();
                device.seen.clear();
            }
        }
    }
}

fn lock(feed: &Mutex<Feed>) -> MutexGuard<'_, Feed> {
    feed.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs until nothing follows the feed.
fn keep(feed: &Weak<Mutex<Feed>>, source: &TrackerSource) {
    while let Some(is_linked) = feed.upgrade().map(|feed| lock(&feed).link.is_some()) {
        let opened = (!is_linked).then(|| match source {
            TrackerSource::Vrpn { server, .. } => vrpn::connect(server),
            TrackerSource::Osc { listen, .. } => osc::listen(listen),
        });
        let Some(feed) = feed.upgrade() else { return };
        let pause = {
            let mut feed = lock(&feed);
            match opened {
                Some(Ok(link)) => (feed.link, feed.trouble) = (Some(link), None),
                Some(Err(error)) => feed.trouble = Some(error.to_string()),
                None => feed.drain(),
            }
            if feed.link.is_some() { DRAIN_EVERY } else { RETRY_EVERY }
        };
        drop(feed);
        std::thread::sleep(pause);
    }
}

struct Followed {
    /// `None` is the wand.
    viewer: Option<usize>,
    called: String,
    tracker: Tracker,
    feed: Arc<Mutex<Feed>>,
    is_silent: bool,
}

/// Its server or port, its device and its sensor.
fn parts(source: &TrackerSource) -> (String, &str, u32) {
    match source {
        TrackerSource::Vrpn { device, server, sensor } => (format!("vrpn {server}"), device, *sensor),
        TrackerSource::Osc { listen, address } => (format!("osc {listen}"), address, 0),
    }
}

#[derive(Default)]
pub(crate) struct Tracking {
    /// Where each viewer's head is in the room.
    pub heads: Vec<DAffine3>,
    pub wand: Option<Wand>,
    followed: Vec<Followed>,
    /// When it was first sampled.
    since: Option<Instant>,
}

impl Tracking {
    /// Sources that the last site had too stay connected.
    pub fn set_site(&mut self, site: &Site) {
        let heads = site.viewers.iter().enumerate().map(|(at, of)| (Some(at), format!("\"{}\"", of.name), &of.tracker));
        let mut feeds: HashMap<_, _> =
            self.followed.drain(..).map(|of| (parts(&of.tracker.source).0, of.feed)).collect();
        for (viewer, called, tracker) in heads.chain([(None, "the wand".into(), &site.wand)]) {
            let Some(tracker) = tracker.clone() else { continue };
            let (place, device, sensor) = parts(&tracker.source);
            let feed = feeds.entry(place).or_insert_with(|| {
                let (feed, source) = (Arc::default(), tracker.source.clone());
                let kept = Arc::downgrade(&feed);
                std::thread::spawn(move || keep(&kept, &source));
                feed
            });
            lock(feed).devices.entry(device.into()).or_default().poses.entry(sensor).or_default();
            self.followed.push(Followed { viewer, called, tracker, feed: feed.clone(), is_silent: false });
        }
        (self.heads, self.wand, self.since) = (site.heads(), None, None);
    }

    /// Takes in every pose that has arrived.
    pub fn sample(&mut self) {
        let since = *self.since.get_or_insert_with(Instant::now);
        for Followed { viewer, called, tracker, feed, is_silent } in &mut self.followed {
            let ((_, device, sensor), mut feed) = (parts(&tracker.source), lock(feed));
            feed.drain();
            let Feed { devices, trouble, .. } = &mut *feed;
            let Some(device) = devices.get_mut(device) else { continue };
            let pose = device.poses[&sensor];
            let was_silent = std::mem::replace(is_silent, pose.map_or(since, |pose| pose.2).elapsed() > SILENCE);
            if *is_silent && !was_silent {
                let cause = trouble.as_deref().unwrap_or("no pose comes; see to its name, its sensor and its markers");
                let holding = if pose.is_some() { "Its last pose is held" } else { "It has not moved yet" };
                tracing::warn!("the tracker of {called} ({}) is silent: {cause}. {holding}", tracker.source);
            } else if was_silent && !*is_silent {
                tracing::info!("the tracker of {called} is heard again");
            }
            match (*viewer, pose.map(|(position, rotation, _)| tracker.place(position, rotation))) {
                (Some(viewer), Some(room_from_head)) => self.heads[viewer] = room_from_head,
                (None, Some(room_from_wand)) => {
                    let (buttons, stick) = device.take_controls(sensor, tracker.flystick, *is_silent);
                    self.wand = Some(Wand { room_from_wand, buttons, stick });
                }
                (_, None) => {}
            }
        }
    }
}

/// Takes out the trackers that are not to be followed. While a head is, one frame is in flight, for the least delay.
pub(crate) fn choose(site: &mut Site, follows: bool, only_local: bool) {
    for tracker in site.trackers_mut() {
        tracker.take_if(|_| !follows);
        if let Some(Tracker { source, .. }) = tracker.take_if(|tracker| only_local && !is_local(tracker)) {
            tracing::warn!("with --local, a tracker on another host is not followed ({source})");
        }
    }
    if site.viewers.iter().any(|viewer| viewer.tracker.is_some()) {
        site.latency = Latency::Lowest;
    }
}

/// Whether following it reaches no other machine.
fn is_local(tracker: &Tracker) -> bool {
    match &tracker.source {
        TrackerSource::Vrpn { server, .. } => {
            let (host, _) = vrpn::host_and_port(server);
            host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
        }
        TrackerSource::Osc { .. } => true,
    }
}

#[cfg(test)]
mod tests;
