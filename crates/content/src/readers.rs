//! The threads that read and decode prepared files, so that the frame's thread reads none.

use std::sync::{LazyLock, mpsc};

use cyclorama_platform::{Priority, lower_thread_priority};
use rayon::prelude::*;

/// More threads than this gain little, and a host may have many nodes.
const MAX_THREADS: usize = 4;

/// These read what a frame waits for. They are not rayon's own threads, which may be preparing a model.
static READERS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "reader".into());
    builder.build().expect("threads can be started")
});

/// Reads something for each of the items, side by side, and waits for that.
pub(crate) fn read_each<T: Sync, R: Send>(
    items: &[T],
    read: impl Fn(&T) -> Result<R, cyclorama_assets::Error> + Send + Sync,
) -> Result<Vec<R>, cyclorama_assets::Error> {
    READERS.install(|| items.par_iter().map(read).collect())
}

type Job<T> = Box<dyn FnOnce() -> T + Send>;

/// A thread that does one job at a time while frames go on. It begins with the first, and ends when this is dropped.
pub(crate) struct Background<T> {
    thread: Option<(mpsc::Sender<Job<T>>, mpsc::Receiver<T>)>,
    is_busy: bool,
}

impl<T> Default for Background<T> {
    fn default() -> Self {
        Self { thread: None, is_busy: false }
    }
}

impl<T: Send + 'static> Background<T> {
    /// Whether the result of its last job is yet to be taken.
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub fn start(&mut self, job: impl FnOnce() -> T + Send + 'static) {
        let (jobs, _) = self.thread.get_or_insert_with(|| {
            let (jobs, pending) = mpsc::channel::<Job<T>>();
            let (done, results) = mpsc::channel();
            std::thread::spawn(move || {
                lower_thread_priority(Priority::BelowNormal);
                pending.into_iter().try_for_each(|job| done.send(job()).ok())
            });
            (jobs, results)
        });
        self.is_busy = jobs.send(Box::new(job)).is_ok();
    }

    pub fn take_result(&mut self) -> Option<T> {
        self.thread.as_ref()?.1.try_recv().ok().inspect(|_| self.is_busy = false)
    }
}
