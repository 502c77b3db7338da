//! Feeding an assembly, which has a thread of its own. The frames wait for it, so its queue stays short.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclorama_site::Site;
use flume::RecvTimeoutError;
use serde_bytes::ByteBuf;

use super::assembly::{Assembly, Order, Step};
use super::error::{OutputError, unwritable};
use super::target::Target;
use crate::error::Error;
use crate::screenshot::MissingDisplay;

/// How many subframes may wait for the assembly.
const MAX_QUEUED: usize = 2;
/// Finishing a file may take this many of the show's deadlines. An encoder holds dozens of frames back until then, and a
/// large picture has to reach the disk.
const DEADLINES_TO_FINISH: u32 = 20;
/// How often a wait looks whether the show is to stop.
const STOP_INTERVAL: Duration = Duration::from_millis(50);
/// How long a show that ends early waits for the assembly to remove its draft.
const CLEANING_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Assembler {
    order: Order,
    deadline: Duration,
    stop: Arc<AtomicBool>,
    /// The pixels that have come, by subframe and display.
    pixels: BTreeMap<(u64, usize), ByteBuf>,
    /// It is `None` only while the assembler is dropped.
    queue: Option<flume::Sender<Vec<ByteBuf>>>,
    /// How many subframes the assembly has yet to take.
    queued: usize,
    steps: flume::Receiver<Step>,
}

impl Assembler {
    /// The folders that are to be written in must exist.
    pub fn start(order: Order, site: &Site, deadline: Duration, stop: Arc<AtomicBool>) -> Self {
        let (sender, queue) = flume::unbounded();
        let (report, steps) = flume::unbounded();
        let assembly = Assembly { order: order.clone(), site: site.clone(), queue, steps: report };
        std::thread::spawn(move || assembly.run());
        Self { order, deadline, stop, pixels: BTreeMap::new(), queue: Some(sender), queued: 0, steps }
    }

    pub fn add(&mut self, subframe: u64, display: usize, pixels: ByteBuf) {
        self.pixels.insert((subframe, display), pixels);
    }

    /// Passes on a subframe that has been presented. If that completes a file, this waits until the file is saved.
    pub fn finish(&mut self, subframe: u64, site: &Site) -> Result<(), Error> {
        let mut pictures = Vec::new();
        for (index, display) in site.displays.iter().enumerate() {
            pictures.push(self.pixels.remove(&(subframe, index)).ok_or_else(|| MissingDisplay(display.name.clone()))?);
        }
        if let Some(queue) = &self.queue {
            // An assembly that has ended has reported why.
            queue.send(pictures).ok();
        }
        self.queued += 1;

        let Order { target, subframes, frame_count, .. } = self.order;
        let is_last_frame = subframes.at(subframe).frame + 1 == frame_count;
        let mut awaits_file = subframes.ends_frame(subframe) && (is_last_frame || !matches!(target, Target::Film(_)));
        while awaits_file || self.queued > MAX_QUEUED {
            let timeout = if self.queued == 0 { self.deadline * DEADLINES_TO_FINISH } else { self.deadline };
            match self.next_step(timeout)? {
                Step::Taken => self.queued -= 1,
                Step::Saved => awaits_file = false,
                Step::Failed(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn next_step(&self, timeout: Duration) -> Result<Step, OutputError> {
        let path = &self.order.path;
        let begun = Instant::now();
        loop {
            match self.steps.recv_timeout(STOP_INTERVAL) {
                Ok(step) => return Ok(step),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(unwritable(path)(std::io::Error::other("its encoder has panicked")));
                }
                Err(_) if self.stop.load(Ordering::Relaxed) => return Err(OutputError::Unfinished(path.clone())),
                Err(_) if begun.elapsed() > timeout => {
                    return Err(OutputError::AssemblyStalled { path: path.clone(), timeout });
                }
                Err(_) => {}
            }
        }
    }
}

impl Drop for Assembler {
    fn drop(&mut self) {
        self.queue = None;
        let deadline = Instant::now() + CLEANING_TIMEOUT;
        while self.steps.recv_deadline(deadline).is_ok() {}
    }
}
