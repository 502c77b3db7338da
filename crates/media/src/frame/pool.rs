//! Frames in shared memory, which is used again and again, since new pages cost more than filling them does.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use cyclorama_platform::{SharedMemory, SharedMemoryName};

use super::FrameFormat;
use crate::lock;

/// Further memory that is handed back is freed.
const MAX_SPARE: usize = 8;

/// The memory that no frame has. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<Vec<SharedMemory>>>);

impl Pool {
    /// A frame whose bytes are yet to be written.
    pub fn frame(&self, format: FrameFormat) -> io::Result<Frame> {
        let len = format.bytes();
        let mut spare = lock(&self.0);
        spare.retain(|memory| memory.as_ptr().len() == len);
        let memory = spare.pop().map_or_else(|| SharedMemory::create(len as u64), Ok)?;
        Ok(Frame { format, memory: Some(memory), pool: self.clone(), may_be_reused: true.into() })
    }
}

/// A decoded frame. Other processes may read it for as long as it lasts.
pub(crate) struct Frame {
    pub format: FrameFormat,
    memory: Option<SharedMemory>,
    pool: Pool,
    may_be_reused: AtomicBool,
}

impl Frame {
    fn memory(&self) -> &SharedMemory {
        self.memory.as_ref().expect("only dropping takes it")
    }

    pub fn name(&self) -> SharedMemoryName {
        self.memory().name()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping lasts as long as the frame. Only `bytes_mut` writes it, and other processes only read.
        unsafe { &*self.memory().as_ptr() }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: a frame is lent only from behind an `Arc` that the lender keeps, so nothing reads it during this borrow.
        unsafe { &mut *self.memory().as_ptr() }
    }

    /// Keeps its memory from ever being written again, for a borrower that can no longer say when it is done.
    pub fn abandon(&self) {
        self.may_be_reused.store(false, Ordering::Relaxed);
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        let mut spare = lock(&self.pool.0);
        if *self.may_be_reused.get_mut() && spare.len() < MAX_SPARE {
            spare.extend(self.memory.take());
        }
    }
}
