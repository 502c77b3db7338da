//! Copying from prepared files to the GPU, without holding much of either in between.

use crate::gpu::{Gpu, GpuError, GpuInternals};

/// wgpu keeps a copy of each upload until the GPU has taken it; this bounds those copies.
pub const MAX_STAGED_BYTES: usize = 8 << 20;

/// Counts what is written through a GPU's queue, so that little of it waits there.
pub struct Uploader {
    /// The GPU that is written to.
    pub gpu: Gpu,
    /// A buffer that each read from a file reuses.
    pub scratch: Vec<u8>,
    staged_bytes: usize,
}

impl Uploader {
    /// An uploader that has written nothing yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), scratch: Vec::new(), staged_bytes: 0 }
    }

    /// Starts counting afresh, because the last task's uploads were submitted with that task.
    pub fn begin_task(&mut self) {
        self.staged_bytes = 0;
        self.scratch = Vec::new();
    }

    /// Counts an upload that was queued, and waits for the GPU when too many bytes are queued.
    pub fn count_upload(&mut self, bytes: usize) -> Result<(), GpuError> {
        self.staged_bytes += bytes;
        if self.staged_bytes >= MAX_STAGED_BYTES {
            self.staged_bytes = 0;
            self.gpu.wait(self.gpu.queue.submit([]))?;
        }
        Ok(())
    }
}
