//! The progress deadline: a thread that tells the coordinator what a node was doing when it stopped making progress.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cyclorama_cluster::Uplink;

use crate::protocol::Up;

type Activity = Option<(Instant, &'static str, u64)>;

pub(super) struct Watchdog(Arc<Mutex<Activity>>);

impl Watchdog {
    pub fn start(deadline: Duration, uplink: Uplink) -> Self {
        let activity = Arc::new(Mutex::new(Activity::None));
        let watched = Arc::downgrade(&activity);
        std::thread::spawn(move || {
            while let Some(activity) = watched.upgrade().and_then(|activity| activity.lock().ok().map(|now| *now)) {
                if let Some((_, doing, frame)) = activity.filter(|(since, ..)| since.elapsed() > deadline) {
                    uplink.send(&Up::Stuck(format!("{doing} frame {frame}"))).ok();
                }
                std::thread::sleep((deadline / 4).min(Duration::from_millis(500)));
            }
        });
        Self(activity)
    }

    /// Starts the deadline again. `doing` is followed by "frame" and its number.
    pub fn busy(&self, doing: &'static str, frame: u64) {
        self.set(Some((Instant::now(), doing, frame)));
    }

    /// Waiting for other processes has no deadline here: they have their own.
    pub fn idle(&self) {
        self.set(None);
    }

    fn set(&self, activity: Activity) {
        *self.0.lock().expect("no holder of the activity panics") = activity;
    }
}
