//! The thread that waits for the GPU, so that no other has to.

use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::recording::Pending;
use crate::gpu::{Gpu, GpuError, GpuInternals};
use crate::tally::Tally;
use crate::timer::{TimerPool, Timings};

/// Work that the GPU has done.
pub struct Finished<T> {
    /// The tag that was given when the work was submitted.
    pub tag: T,
    /// The GPU's time for drawing a task. Of other work, it is the time until its recording was divided or finished.
    pub draw: Duration,
    /// The time for all that followed.
    pub copy: Duration,
    /// The triangles that the GPU has chosen by itself.
    pub triangles: u64,
    /// When the result was there for the processor.
    pub at: Instant,
}

pub(super) struct Submitted<T> {
    pub tag: T,
    pub index: Option<wgpu::SubmissionIndex>,
    pub at: Instant,
    pub pending: Pending,
}

/// Dropping it waits for the submitted work. Drivers crash if a thread still uses them while the process exits.
pub(super) struct Watcher<T> {
    running: Option<(mpsc::Sender<Submitted<T>>, JoinHandle<()>)>,
}

impl<T: Send + 'static> Watcher<T> {
    /// `report` is called with each submission in turn, or with the fault that ends them.
    pub fn start(gpu: Gpu, timers: TimerPool, report: impl Fn(Result<Finished<T>, GpuError>) + Send + 'static) -> Self {
        let (sender, submissions) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let mut idle_since = Instant::now();
            for submitted in submissions {
                match await_submission(&gpu, &timers, submitted, idle_since) {
                    Ok(finished) => {
                        idle_since = finished.at;
                        report(Ok(finished));
                    }
                    Err(error) => return report(Err(error)),
                }
            }
        });
        Self { running: Some((sender, thread)) }
    }

    pub fn watch(&self, submitted: Submitted<T>) {
        if let Some((sender, _)) = &self.running {
            // The thread ends early only after it has reported a fault.
            sender.send(submitted).ok();
        }
    }
}

impl<T> Drop for Watcher<T> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}

fn await_submission<T>(
    gpu: &Gpu,
    timers: &TimerPool,
    submitted: Submitted<T>,
    idle_since: Instant,
) -> Result<Finished<T>, GpuError> {
    let Submitted { tag, index, at: submitted_at, pending } = submitted;
    gpu.wait(index)?;
    let done_at = Instant::now();
    // Without timestamps, all the time that the GPU was busy counts as drawing.
    let by_the_clock = Timings { draw: done_at - submitted_at.max(idle_since), copy: Duration::ZERO };
    let Timings { draw, copy } = timers.read(gpu, pending.timer).unwrap_or(by_the_clock);

    for download in pending.downloads {
        download.complete()?;
    }
    let triangles = pending.triangles.into_iter().filter_map(Tally::count).sum();
    let at = Instant::now();
    Ok(Finished { tag, draw, copy: copy + (at - done_at), triangles, at })
}
