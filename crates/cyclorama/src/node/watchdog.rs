//! A thread that tells the coordinator when a node has long been doing one thing. The thread that does it cannot, since
//! it may be stuck in the GPU's driver. The coordinator decides how long is too long.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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

/// What one thread, or the GPU, has begun and not ended. It does those things in their order. Waiting for other
/// processes is not among them, since those have their own watchdogs. Clones share the lane.
#[derive(Clone, Default)]
pub(crate) struct Lane(Arc<Mutex<VecDeque<Busy>>>);

impl Lane {
    pub fn begin(&self, activity: Activity, frame: u64) {
        self.lock().push_back(Busy { frame, activity, elapsed: Duration::ZERO });
    }

    /// Ends the oldest.
    pub fn end(&self) {
        self.lock().pop_front();
    }

    /// Times what is being done from now.
    pub fn note_progress(&self) {
        if let Some(busy) = self.lock().front_mut() {
            busy.elapsed = Duration::ZERO;
        }
    }

    /// Does `work`, which is watched if it has an activity.
    pub fn watch<T>(&self, doing: Option<(Activity, u64)>, work: impl FnOnce() -> T) -> T {
        if let Some((activity, frame)) = doing {
            self.begin(activity, frame);
        }
        let outcome = work();
        self.end();
        outcome
    }

    /// Adds to the time of what is being done, and returns that as it was.
    fn advance(&self, by: Duration) -> Option<Busy> {
        let mut lane = self.lock();
        let busy = lane.front_mut()?;
        let before = *busy;
        busy.elapsed += by;
        Some(before)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Busy>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The thread ends when this is dropped.
pub(super) struct Watchdog {
    _lanes: Arc<Vec<Lane>>,
}

impl Watchdog {
    /// Of lanes that have been busy equally long, the last is reported.
    pub fn start(lanes: Vec<Lane>, shortest_timeout: Duration, uplink: Uplink) -> Self {
        let lanes = Arc::new(lanes);
        let watched = Arc::downgrade(&lanes);
        std::thread::spawn(move || {
            loop {
                let asleep_since = Instant::now();
                std::thread::sleep(CHECK_EVERY);
                let Some(lanes) = watched.upgrade() else { return };
                // Time in which this whole process was paused does not count.
                let slept = asleep_since.elapsed().min(2 * CHECK_EVERY);
                let longest = lanes.iter().filter_map(|lane| lane.advance(slept)).max_by_key(|busy| busy.elapsed);
                if let Some(Busy { frame, activity, elapsed }) = longest
                    && elapsed >= REPORT_AFTER.min(shortest_timeout)
                {
                    uplink.send(&FromNode::Busy { frame, activity, elapsed }).ok();
                }
            }
        });
        Self { _lanes: lanes }
    }
}
