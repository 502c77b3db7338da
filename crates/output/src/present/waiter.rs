//! A window's thread, which makes the calls that may block: acquiring an image, and waiting for the screen.
//!
//! The swap chain itself is sent to the thread and back, so that two threads never use it at once.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::Window;
use super::refresh::{Refresh, RefreshMeter};
use super::swapchain::{BackBuffer, PresentWait, Swapchain, SwapchainError};

/// A window whose last picture never reaches the screen still gets a new one this often.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Asks for the next image, and then for the wait until `present` is on the screen.
pub(super) struct Job {
    pub swapchain: Box<dyn Swapchain>,
    pub present: Option<Present>,
}

pub(super) struct Present {
    pub id: u64,
    pub on_screen: Sender<Refresh>,
}

/// Each job has these two replies, in this order.
pub(super) enum Reply {
    Acquired(Result<BackBuffer, SwapchainError>),
    Done { swapchain: Box<dyn Swapchain>, took: Duration },
}

/// Starts the thread, which ends when its jobs do.
pub(super) fn spawn(window: Arc<dyn Window>, present_wait: Option<PresentWait>) -> (Sender<Job>, Receiver<Reply>) {
    let (job_sender, jobs) = channel::<Job>();
    let (replies, reply_receiver) = channel();
    let mut meter = RefreshMeter::new(window.nominal_refresh());
    std::thread::spawn(move || {
        for Job { mut swapchain, present } in jobs {
            let begun = Instant::now();
            // The image comes first, so that the next frame can be drawn while this one waits for its refresh.
            replies.send(Reply::Acquired(swapchain.acquire())).ok();
            let seen = present.as_ref().and_then(|present| match &present_wait {
                Some(driver) => driver.wait(swapchain.as_mut(), present.id, LONGEST_WAIT).then(Instant::now),
                None => window.await_shown(LONGEST_WAIT),
            });
            // Whoever hears of the refresh may present at once, so the swap chain goes back before that.
            replies.send(Reply::Done { swapchain, took: begun.elapsed() }).ok();
            if let (Some(present), Some(seen)) = (present, seen) {
                present.on_screen.send(meter.observe(seen)).ok();
            }
        }
    });
    (job_sender, reply_receiver)
}
