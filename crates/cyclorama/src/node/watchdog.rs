//! A thread that tells the coordinator when a node has long been doing one thing. The node's own thread cannot, since
//! it may be stuck in the GPU's driver. The coordinator decides how long is too long.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cyclorama_cluster::Uplink;

use crate::protocol::{Activity, FromNode};

const CHECK_EVERY: Duration = Duration::from_millis(100);
/// Nothing shorter than this is reported, unless the show has a shorter timeout.
const REPORT_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Busy {
    frame: u64,
    activity: Activity,
    elapsed: Duration,
}

/// The thread ends when this is dropped.
pub(super) struct Watchdog(Arc<Mutex<Option<Busy>>>);

impl Watchdog {
    pub fn start(shortest_timeout: Duration, uplink: Uplink) -> Self {
        let current = Arc::new(Mutex::new(None::<Busy>));
        let watched = Arc::downgrade(&current);
        std::thread::spawn(move || {
            loop {
                let asleep_since = Instant::now();
                std::thread::sleep(CHECK_EVERY);
                let Some(current) = watched.upgrade() else { return };
                let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
                let Some(busy) = current.as_mut() else { continue };
                let Busy { frame, activity, elapsed } = *busy;
                // Time in which this whole process was paused does not count.
                busy.elapsed += asleep_since.elapsed().min(2 * CHECK_EVERY);
                drop(current);
                if elapsed >= REPORT_AFTER.min(shortest_timeout) {
                    uplink.send(&FromNode::Busy { frame, activity, elapsed }).ok();
                }
            }
        });
        Self(current)
    }

    /// Says what the node begins to do, and for which frame. Waiting for other processes is `None`, since they have
    /// their own watchdogs.
    pub fn set(&self, doing: Option<(Activity, u64)>) {
        let busy = doing.map(|(activity, frame)| Busy { frame, activity, elapsed: Duration::ZERO });
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = busy;
    }
}
