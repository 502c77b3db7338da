//! Preparing assets while a show runs.

use std::sync::LazyLock;

use cyclorama_platform::{Priority, lower_thread_priority};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work`, with all its parallel steps, on threads that give way to the frames.
pub(crate) fn beside_frames<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let builder = ThreadPoolBuilder::new().thread_name(|_| "loading".into());
        builder.start_handler(|_| lower_thread_priority(Priority::BelowNormal)).build().ok()
    });
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
