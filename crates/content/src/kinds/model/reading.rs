//! The threads that read and decode pages, so that the frame's thread reads no file.

use std::sync::{LazyLock, mpsc};

use cyclorama_assets::Prepared;
use cyclorama_platform::{Priority, lower_thread_priority};
use rayon::prelude::*;

use super::pages::PageId;
use super::slots::Slots;
use crate::Error;

/// More threads than this gain little, and a host may have many nodes.
const MAX_THREADS: usize = 4;

/// These read what a frame waits for. They are not rayon's own threads, which may be preparing a model.
static READERS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|_| "reader".into());
    builder.build().expect("threads can be started")
});

/// Has another thread do something that reads a file, and waits for it.
pub(super) fn on_reader<T: Send>(read: impl FnOnce() -> T + Send) -> T {
    READERS.install(read)
}

/// Reads some pages side by side, and waits for them.
pub(super) fn read_now(slots: &Slots, pages: &[PageId]) -> Result<Vec<Vec<u8>>, Error> {
    on_reader(|| pages.par_iter().map(|page| read_page(&slots[page.slot], page.group)).collect())
}

fn read_page(model: &Prepared, group: u32) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    model.read_page(&model.groups()[group as usize], &mut bytes)?;
    Ok(bytes)
}

/// Pages with their bytes.
pub(super) type Arrivals = Vec<(PageId, Vec<u8>)>;

/// A thread that reads one list of pages at a time, while frames go on. It ends when this is dropped.
pub(super) struct ReaderAhead {
    requests: mpsc::Sender<Vec<(PageId, Prepared)>>,
    arrivals: mpsc::Receiver<Arrivals>,
    pub is_busy: bool,
}

impl ReaderAhead {
    pub fn start() -> Self {
        let (requests, requested) = mpsc::channel::<Vec<(PageId, Prepared)>>();
        let (arrived, arrivals) = mpsc::channel();
        std::thread::spawn(move || {
            lower_thread_priority(Priority::BelowNormal);
            // A page that cannot be read is left out. The task that needs it reads it again, and reports the cause.
            let read = |(page, model): (PageId, Prepared)| Some((page, read_page(&model, page.group).ok()?));
            requested.into_iter().try_for_each(|pages| arrived.send(pages.into_iter().map_while(read).collect()).ok())
        });
        Self { requests, arrivals, is_busy: false }
    }

    pub fn request(&mut self, slots: &Slots, pages: &[PageId]) {
        let pages = pages.iter().map(|&page| (page, slots[page.slot].clone())).collect();
        self.is_busy = self.requests.send(pages).is_ok();
    }

    /// The pages of the last request, once.
    pub fn take_arrivals(&mut self) -> Option<Arrivals> {
        self.arrivals.try_recv().ok().inspect(|_| self.is_busy = false)
    }
}
