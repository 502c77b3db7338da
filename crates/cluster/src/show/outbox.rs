//! Sending to a node without waiting for it. A link takes a small message at once, but a large one only as fast as the
//! network carries it. So large ones go to a thread, and those after them too, which keeps them all in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::link::Link;

/// A link's queue holds dozens of messages of this size.
const SMALL_BYTES: usize = 16 << 10;

type Job = Box<dyn FnOnce(&Link) + Send>;

pub(super) struct Outbox {
    link: Link,
    /// The way to the thread, once it has been needed.
    jobs: Option<flume::Sender<Job>>,
    unfinished_jobs: Arc<AtomicUsize>,
}

impl Outbox {
    pub fn new(link: Link) -> Self {
        Self { link, jobs: None, unfinished_jobs: Arc::default() }
    }

    /// A link that fails has closed, which its callback reports.
    pub fn send(&mut self, encoded: &Arc<Vec<u8>>) {
        if encoded.len() <= SMALL_BYTES && self.unfinished_jobs.load(Ordering::Acquire) == 0 {
            self.link.send_encoded(encoded).ok();
        } else {
            let encoded = encoded.clone();
            self.queue(move |link| {
                link.send_encoded(&encoded).ok();
            });
        }
    }

    /// Runs `job` on the thread, after the earlier jobs.
    pub fn queue(&mut self, job: impl FnOnce(&Link) + Send + 'static) {
        let jobs = self.jobs.get_or_insert_with(|| {
            let (sender, jobs) = flume::unbounded::<Job>();
            let link = self.link.clone();
            let unfinished_jobs = self.unfinished_jobs.clone();
            std::thread::spawn(move || {
                for job in jobs.iter().take_while(|_| jobs.sender_count() > 0) {
                    job(&link);
                    unfinished_jobs.fetch_sub(1, Ordering::Release);
                }
            });
            sender
        });
        self.unfinished_jobs.fetch_add(1, Ordering::Relaxed);
        jobs.send(Box::new(job)).ok();
    }
}
