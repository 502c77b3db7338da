//! One submission to the GPU, from when it is recorded until it is finished.

use crate::tally::Tally;
use crate::timer::{Timer, Timestamp};
use crate::transfer::{Download, Memory};

/// Work for the GPU that is being recorded.
pub struct Recording {
    /// The encoder that takes its commands.
    pub encoder: wgpu::CommandEncoder,
    pub(crate) pending: Pending,
    /// Whether the first of its two timed parts has ended.
    is_divided: bool,
}

/// Work that is ready to be submitted.
pub struct Commands {
    pub(super) buffer: wgpu::CommandBuffer,
    pub(super) pending: Pending,
}

/// What must be kept, or is left to do, until the GPU has finished a submission.
pub(crate) struct Pending {
    pub timer: Timer,
    /// The memory that the commands use, which nothing else may take meanwhile.
    pub memory: Vec<Memory>,
    pub downloads: Vec<Download>,
    pub triangles: Vec<Tally>,
}

impl Recording {
    /// The timer has been begun on the encoder.
    pub(super) fn new(encoder: wgpu::CommandEncoder, timer: Timer) -> Self {
        let pending = Pending { timer, memory: Vec::new(), downloads: Vec::new(), triangles: Vec::new() };
        Self { encoder, pending, is_divided: false }
    }

    /// Ends the first of the two parts that the GPU times, unless it has ended.
    pub fn divide(&mut self) {
        if !std::mem::replace(&mut self.is_divided, true) {
            self.pending.timer.stamp(&mut self.encoder, Timestamp::Drawn);
        }
    }

    /// Ends the recording. wgpu only notes commands down until then, so this is much of the processor's work.
    pub fn finish(mut self) -> Commands {
        self.divide();
        let Self { mut encoder, pending, .. } = self;
        pending.timer.stamp(&mut encoder, Timestamp::Copied);
        Commands { buffer: encoder.finish(), pending }
    }
}
