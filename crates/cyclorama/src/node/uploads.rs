//! The copies of finished pixels into their views. Such a copy costs the processor far less than a submission does, so
//! those that are due together share one, with the composing of a display if that follows.

use std::time::{Duration, Instant};

use cyclorama_gpu::Recording;

use super::machine::{Event, StepRef};
use super::submission::Timed;

/// One step's copy.
pub(super) struct Upload {
    pub step: StepRef,
    pub area: u64,
    /// The processor's time for it.
    pub record: Duration,
}

/// The uploads of one frame that are recorded, and not yet submitted.
pub(super) struct OpenUploads {
    pub frame: u64,
    pub recording: Recording,
    pub uploads: Vec<Upload>,
}

/// The answers to uploads that ended `at` that time. They divide `shared_time` among them by their areas.
pub(super) fn answers(uploads: &[Upload], shared_time: Duration, at: Instant) -> Vec<Timed> {
    let total_area: u64 = uploads.iter().map(|upload| upload.area).sum();
    let answer = |&Upload { step, area, record }: &Upload| {
        let took = record + shared_time.mul_f64(area as f64 / total_area.max(1) as f64);
        (Event::Uploaded { step, took }, at)
    };
    uploads.iter().map(answer).collect()
}
