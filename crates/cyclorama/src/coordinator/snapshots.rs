//! Snapshots of the world for nodes that join, without holding the frames up.
//!
//! Encoding a large world would stop the application for as long as that takes. So the last encoding is kept as a
//! checkpoint, with a log of the steps since, and a newcomer replays those. When the log grows long, a thread of low
//! priority folds it into a new checkpoint, on a copy of the world of its own.

use serde_bytes::ByteBuf;

use crate::error::Error;
use crate::protocol::{SharedBytes, Snapshot};

/// A world of this size is encoded in about a millisecond, so the application does that itself.
const SMALL_BYTES: usize = 1 << 20;
/// The log is folded when it has this many steps, or more bytes than its checkpoint.
const MAX_STEPS: usize = 256;
/// If this few steps outweigh the world, encoding it costs no more than a few frames do anyway, and the log is given
/// up.
const FEW_STEPS: usize = 16;

/// Replays a snapshot's steps, and encodes the world that they give.
pub(super) type Fold = fn(&Snapshot) -> Result<ByteBuf, Error>;

struct Folding {
    /// How many of the log's steps it takes in.
    step_count: usize,
    checkpoint: flume::Receiver<Result<ByteBuf, Error>>,
}

pub(super) struct SnapshotLog {
    fold: Fold,
    /// `None` before the first snapshot, and when the log has been given up.
    log: Option<Snapshot>,
    folding: Option<Folding>,
}

impl SnapshotLog {
    pub fn new(fold: Fold) -> Self {
        Self { fold, log: None, folding: None }
    }

    /// The world as it is now. `encode` encodes the application's own copy, which is used for an `exact` snapshot.
    pub fn snapshot(
        &mut self,
        exact: bool,
        encode: impl FnOnce() -> Result<ByteBuf, Error>,
    ) -> Result<Snapshot, Error> {
        self.finish_folding();
        if let Some(log) = self.log.as_ref().filter(|log| log.steps.is_empty() || !(exact || is_small(log))) {
            return Ok(log.clone());
        }
        self.folding = None;
        Ok(self.log.insert(Snapshot { checkpoint: encode()?.into(), steps: Vec::new() }).clone())
    }

    /// Notes a step that the world has just taken.
    pub fn record(&mut self, state: SharedBytes, encode: impl FnOnce() -> Result<ByteBuf, Error>) -> Result<(), Error> {
        self.finish_folding();
        let Some(log) = &mut self.log else { return Ok(()) };
        log.steps.push(state);
        match &self.folding {
            None if !is_long(log, 0) => {}
            None if is_small(log) => drop(self.snapshot(true, encode)?),
            None => self.folding = Some(begin_folding(log, self.fold)),
            // The thread cannot keep up.
            Some(folding) if is_long(log, folding.step_count + FEW_STEPS) => {
                self.log = None;
                self.folding = None;
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn finish_folding(&mut self) {
        let Some(Ok(folded)) = self.folding.as_ref().map(|folding| folding.checkpoint.try_recv()) else { return };
        let (Some(Folding { step_count, .. }), Some(mut log), Ok(checkpoint)) =
            (self.folding.take(), self.log.take(), folded)
        else {
            return;
        };
        let has_grown = checkpoint.len() > log.checkpoint.len() + log.checkpoint.len() / 4;
        if has_grown || step_count > FEW_STEPS {
            self.log = Some(Snapshot { checkpoint: checkpoint.into(), steps: log.steps.split_off(step_count) });
        }
    }
}

fn begin_folding(log: &Snapshot, fold: Fold) -> Folding {
    let (sender, checkpoint) = flume::bounded(1);
    let step_count = log.steps.len();
    let log = log.clone();
    std::thread::spawn(move || {
        cyclorama_platform::lower_thread_priority(cyclorama_platform::Priority::Lowest);
        sender.send(fold(&log)).ok();
    });
    Folding { step_count, checkpoint }
}

fn step_bytes(steps: &[SharedBytes]) -> usize {
    steps.iter().map(|state| state.len()).sum()
}

/// A world grows by no more than its steps bring, as a rule.
fn is_small(log: &Snapshot) -> bool {
    log.checkpoint.len() + step_bytes(&log.steps) <= SMALL_BYTES
}

/// Whether the steps after the first `skipped` are due to be folded.
fn is_long(log: &Snapshot, skipped: usize) -> bool {
    let steps = log.steps.get(skipped..).unwrap_or_default();
    steps.len() >= MAX_STEPS || step_bytes(steps) > log.checkpoint.len().max(SMALL_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A world to which every step is appended.
    fn append(snapshot: &Snapshot) -> Result<ByteBuf, Error> {
        let parts = [&snapshot.checkpoint].into_iter().chain(&snapshot.steps);
        Ok(ByteBuf::from(parts.map(|part| &part[..]).collect::<Vec<_>>().concat()))
    }

    #[test]
    fn a_large_world_is_encoded_once_and_its_log_stays_short() {
        let mut world = vec![7; 3 * SMALL_BYTES];
        let mut log = SnapshotLog::new(append);
        log.snapshot(false, || Ok(world.clone().into())).unwrap();
        for step in 0..1000_u32 {
            world.extend(step.to_le_bytes());
            log.record(ByteBuf::from(step.to_le_bytes()).into(), || unreachable!()).unwrap();
            while log.folding.as_ref().is_some_and(|folding| folding.checkpoint.is_empty()) {
                std::thread::yield_now();
            }
        }
        let snapshot = log.snapshot(false, || unreachable!()).unwrap();
        assert!((1..MAX_STEPS).contains(&snapshot.steps.len()) && append(&snapshot).unwrap() == world);
        assert_eq!(*log.snapshot(true, || Ok(vec![1].into())).unwrap().checkpoint, [1]);
    }

    #[test]
    fn a_world_that_every_step_replaces_keeps_no_log() {
        let mut log = SnapshotLog::new(|snapshot| Ok(snapshot.steps.last().unwrap().to_vec().into()));
        let world = ByteBuf::from(vec![7; 2 * SMALL_BYTES]);
        log.snapshot(false, || Ok(world.clone())).unwrap();
        for _ in 0..2 * FEW_STEPS {
            log.record(world.clone().into(), || unreachable!()).unwrap();
        }
        assert!(log.log.is_none());
    }
}
