//! Heads and the wand, sampled once per frame on the coordinator.
//!
//! Sockets are read as a frame begins, so a pose that has arrived is in that frame.

mod controls;
mod device;
mod feed;
mod link;
mod osc;
#[cfg(test)]
mod tests;
mod vrpn;

use std::collections::HashMap;
use std::time::Instant;

use cyclorama_site::{Latency, Site, Tracker, TrackerSource};
use glam::DAffine3;

use self::controls::WandControls;
use self::device::SILENCE_TIMEOUT;
use self::feed::{Endpoint, Feed, SensorAddress};
use crate::input::Wand;

/// What a tracker moves.
#[derive(Clone, Copy)]
enum Target {
    Head { viewer: usize },
    Wand,
}

struct FollowedTracker {
    target: Target,
    /// What messages call the target.
    label: String,
    tracker: Tracker,
    address: SensorAddress,
    feed: Feed,
    is_silent: bool,
}

#[derive(Default)]
pub(crate) struct Tracking {
    /// Where each viewer's head is in the room.
    pub heads: Vec<DAffine3>,
    pub wand: Option<Wand>,
    followed: Vec<FollowedTracker>,
    /// When the present site's trackers were first sampled.
    first_sampled: Option<Instant>,
}

impl Tracking {
    /// Sources that the last site had too stay connected.
    pub fn set_site(&mut self, site: &Site) {
        let earlier = self.followed.drain(..);
        let mut feeds: HashMap<_, _> = earlier.map(|followed| (followed.address.endpoint, followed.feed)).collect();
        for (index, viewer) in site.viewers.iter().enumerate() {
            if let Some(tracker) = &viewer.tracker {
                self.follow(tracker, Target::Head { viewer: index }, format!("\"{}\"", viewer.name), &mut feeds);
            }
        }
        if let Some(tracker) = &site.wand {
            self.follow(tracker, Target::Wand, "the wand".into(), &mut feeds);
        }
        self.heads = site.heads();
        self.wand = None;
        self.first_sampled = None;
    }

    fn follow(&mut self, tracker: &Tracker, target: Target, label: String, feeds: &mut HashMap<Endpoint, Feed>) {
        let address = SensorAddress::of(&tracker.source);
        let feed =
            feeds.entry(address.endpoint.clone()).or_insert_with(|| Feed::start(address.endpoint.clone())).clone();
        feed.lock().devices.entry(address.device.clone()).or_default().follow(address.sensor);
        self.followed.push(FollowedTracker {
            target,
            label,
            tracker: tracker.clone(),
            address,
            feed,
            is_silent: false,
        });
    }

    /// Takes in every pose that has arrived.
    pub fn sample(&mut self) {
        let first_sampled = *self.first_sampled.get_or_insert_with(Instant::now);
        for FollowedTracker { target, label, tracker, address, feed, is_silent } in &mut self.followed {
            let mut feed = feed.lock();
            feed.drain();
            let pose = feed.devices.get(&address.device).and_then(|device| device.pose(address.sensor));

            // Say when the tracker falls silent, and when it is back.
            let was_silent = *is_silent;
            *is_silent = pose.map_or(first_sampled, |pose| pose.received).elapsed() > SILENCE_TIMEOUT;
            if *is_silent && !was_silent {
                let cause = match &feed.error {
                    Some(error) => error.to_string(),
                    None => "no pose comes; see to its name, its sensor and its markers".into(),
                };
                let effect = if pose.is_some() { "Its last pose is held" } else { "It has not moved yet" };
                tracing::warn!("the tracker of {label} ({}) is silent: {cause}. {effect}", tracker.source);
            } else if was_silent && !*is_silent {
                tracing::info!("the tracker of {label} is heard again");
            }

            // Move the head or the wand.
            let Some(pose) = pose else { continue };
            let room_from_target = tracker.place(pose.position, pose.rotation);
            match *target {
                Target::Head { viewer } => self.heads[viewer] = room_from_target,
                Target::Wand => {
                    let Some(device) = feed.devices.get_mut(&address.device) else { continue };
                    let WandControls { buttons, stick } =
                        device.take_controls(address.sensor, tracker.flystick, *is_silent);
                    self.wand = Some(Wand { room_from_wand: room_from_target, buttons, stick });
                }
            }
        }
    }
}

/// Takes the trackers that are not to be followed out of the site. While a head is followed, one frame is in flight,
/// for the least delay.
pub(crate) fn choose(site: &mut Site, follows: bool, only_local: bool) {
    for slot in site.trackers_mut() {
        let Some(tracker) = slot else { continue };
        if !follows {
            *slot = None;
        } else if only_local && !is_local(tracker) {
            tracing::warn!("with --local, a tracker on another host is not followed ({})", tracker.source);
            *slot = None;
        }
    }
    if site.viewers.iter().any(|viewer| viewer.tracker.is_some()) {
        site.latency = Latency::Lowest;
    }
}

/// Whether following the tracker reaches no other machine.
fn is_local(tracker: &Tracker) -> bool {
    match &tracker.source {
        TrackerSource::Vrpn { server, .. } => {
            let (host, _) = vrpn::host_and_port(server);
            host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
        }
        TrackerSource::Osc { .. } => true,
    }
}
