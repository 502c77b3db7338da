//! What a submission to the GPU was for, and the answers that it gives the node's machine when it is finished.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cyclorama_gpu::{Finished, GpuError, Readback};

use super::machine::{DrawCost, Event, RunId, StepRef};
use super::pieces::Outgoing;
use super::pixels::Pixels;
use super::thumbnails::Thumbnails;
use super::uploads::{self, Upload};

/// An event, and when its work ended.
pub(crate) type Timed = (Event<Pixels>, Instant);

/// A task, or one band of a sort-first task, and what the processor took for it.
pub(super) struct Recorded {
    pub run: RunId,
    pub task: usize,
    pub cost: DrawCost,
}

/// Where a duration is named `record`, it is the processor's time before the submission.
pub(super) enum Submission {
    /// A sort-first task that is drawn into its view.
    InPlace(Recorded),
    /// A sort-first task, and the step that reads it back.
    Region(Recorded, StepRef, Outgoing),
    /// A sort-last task. Each of its bands is a submission of its own, so the first leaves while the rest are copied.
    Range(Recorded),
    Band {
        step: StepRef,
        outgoing: Vec<Outgoing>,
        record: Duration,
    },
    Composite {
        step: StepRef,
        outgoing: Vec<Outgoing>,
        record: Duration,
    },
    Uploads {
        uploads: Vec<Upload>,
        record: Duration,
    },
    /// A display's picture, and the uploads that came just before it.
    Display {
        uploads: Vec<Upload>,
        frame: u64,
        record: Duration,
    },
    Thumbnail {
        display: usize,
        pixels: Readback,
        thumbnails: Arc<Mutex<Thumbnails>>,
    },
}

/// Does what was left to the processor, on the thread that waits for the GPU. So a piece never waits for the recording
/// of the next task.
pub(super) fn answers(finished: Finished<Submission>) -> Result<Vec<Timed>, GpuError> {
    let Finished { tag, draw, copy, triangles, at } = finished;
    let drawn = |Recorded { run, task, cost }, draw, pack| {
        let triangles = cost.triangles + triangles;
        Event::Drawn { run, task, cost: DrawCost { draw, pack, triangles, ..cost } }
    };
    let read_back = |step, outgoing, copy, record| -> Result<Timed, GpuError> {
        let (pixels, raw_bytes) = complete(outgoing)?;
        let packed_at = Instant::now();
        Ok((Event::ReadBack { step, pixels, raw_bytes, copy, pack: record + (packed_at - at) }, packed_at))
    };
    Ok(match tag {
        Submission::InPlace(recorded) => vec![(drawn(recorded, draw + copy, Duration::ZERO), at)],
        Submission::Region(recorded, step, outgoing) => {
            vec![
                (drawn(recorded, draw, Duration::ZERO), at - copy),
                read_back(step, vec![outgoing], copy, Duration::ZERO)?,
            ]
        }
        Submission::Range(recorded) => vec![(drawn(recorded, draw, copy), at)],
        Submission::Band { step, outgoing, record } => vec![read_back(step, outgoing, draw + copy, record)?],
        Submission::Composite { step, outgoing, record } => {
            let (pixels, _) = complete(outgoing)?;
            vec![(Event::Composited { step, pixels, took: record + draw + copy + at.elapsed() }, Instant::now())]
        }
        Submission::Uploads { uploads, record } => uploads::answers(&uploads, record + draw + copy, at),
        Submission::Display { uploads, frame, record } => {
            let mut answers = uploads::answers(&uploads, draw, at - copy);
            let took = record + copy + if uploads.is_empty() { draw } else { Duration::ZERO };
            answers.push((Event::Composed { frame, took }, at));
            answers
        }
        Submission::Thumbnail { display, pixels, thumbnails } => {
            thumbnails.lock().unwrap_or_else(PoisonError::into_inner).send(display, pixels);
            vec![(Event::ThumbnailMade, at)]
        }
    })
}

/// The pixels for each outlet, and their size before compression.
fn complete(outgoing: Vec<Outgoing>) -> Result<(Vec<Pixels>, u64), GpuError> {
    let completed: Vec<(Pixels, u64)> = outgoing.into_iter().map(Outgoing::complete).collect::<Result<_, _>>()?;
    let raw_bytes = completed.iter().map(|(_, bytes)| bytes).sum();
    Ok((completed.into_iter().map(|(pixels, _)| pixels).collect(), raw_bytes))
}
