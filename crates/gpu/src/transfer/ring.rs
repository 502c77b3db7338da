//! A node's ring: the shared memory in which it leaves pixels for the other nodes of its host.
//!
//! The ring is a list of segments that are filled in turn. Each part of a segment is given out for one frame, is written
//! once, and is read only after that, until the frame is retired. A segment serves one frame, and is then used again.
//! So the ring grows until it holds the frames in flight, and from then on nothing is made, mapped or imported.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use cyclorama_platform::{SharedMemory, SharedMemoryName};

use super::import::import;
use crate::gpu::{Gpu, GpuError};

const MIN_SEGMENT_BYTES: u64 = 16 << 20;
/// Copies from textures and bindings of buffers may begin at any multiple of this.
pub(super) const ALIGNMENT: u64 = 256;

/// A segment of this node's ring or of a peer's, as this process has mapped it.
pub(crate) struct Segment {
    memory: Arc<SharedMemory>,
    /// The same bytes for the GPU, unless its driver has refused them.
    pub buffer: Option<wgpu::Buffer>,
}

impl Segment {
    fn new(gpu: &Gpu, memory: SharedMemory, may_import: bool) -> Arc<Self> {
        let memory = Arc::new(memory);
        Arc::new(Self { buffer: may_import.then(|| import(gpu, &memory)).flatten(), memory })
    }

    pub(super) fn name(&self) -> SharedMemoryName {
        self.memory.name()
    }

    pub(super) fn len(&self) -> u64 {
        self.memory.as_ptr().len() as u64
    }

    /// Bytes that have been written, of a frame that is not retired.
    pub(super) fn bytes(&self, range: Range<u64>) -> &[u8] {
        // SAFETY: the range lies within the mapping, which lives as long as this segment. Nobody writes a part of the
        // ring between its one writing and its frame's retirement.
        unsafe { &*self.part(range) }
    }

    fn part(&self, range: Range<u64>) -> *mut [u8] {
        assert!(range.start <= range.end && range.end <= self.len());
        let start = self.memory.as_ptr().cast::<u8>().wrapping_add(range.start as usize);
        std::ptr::slice_from_raw_parts_mut(start, (range.end - range.start) as usize)
    }
}

/// A part of this node's ring that has yet to be written.
pub(super) struct Slot {
    pub segment: Arc<Segment>,
    pub range: Range<u64>,
}

impl Slot {
    /// Has the processor write it.
    pub fn fill<T>(self, write: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: the range lies within the mapping. The ring has given it to this slot alone, and nobody reads it
        // before it is written.
        write(unsafe { &mut *self.segment.part(self.range.clone()) })
    }
}

struct OwnSegment {
    segment: Arc<Segment>,
    used_bytes: u64,
    /// The frame that has its parts, if any bytes are used.
    frame: u64,
}

pub(super) struct Ring {
    gpu: Gpu,
    segments: Vec<OwnSegment>,
    /// Tests turn this off to go the way of a driver that refuses.
    pub may_import: bool,
}

impl Ring {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), segments: Vec::new(), may_import: true }
    }

    pub fn allocate(&mut self, frame: u64, len: u64) -> Result<Slot, GpuError> {
        let fits = |own: &OwnSegment| own.segment.len() - own.used_bytes >= len;
        let of_frame = self.segments.iter().position(|own| own.used_bytes > 0 && own.frame == frame && fits(own));
        let index = match of_frame.or_else(|| self.segments.iter().position(|own| own.used_bytes == 0 && fits(own))) {
            Some(index) => index,
            None => self.grow(len)?,
        };
        let own = &mut self.segments[index];
        let start = own.used_bytes;
        own.used_bytes = (start + len).next_multiple_of(ALIGNMENT);
        own.frame = frame;
        Ok(Slot { segment: own.segment.clone(), range: start..start + len })
    }

    /// Frees the parts of that frame and of all before it.
    pub fn retire(&mut self, frame: u64) {
        for own in self.segments.iter_mut().filter(|own| own.frame <= frame) {
            own.used_bytes = 0;
        }
    }

    /// Adds a segment with room for `len` bytes, and returns its place.
    fn grow(&mut self, len: u64) -> Result<usize, GpuError> {
        let size = len.next_power_of_two().max(MIN_SEGMENT_BYTES);
        let memory = SharedMemory::create(size)
            .map_err(|error| GpuError::Failed(format!("its host has no {} MiB for pieces ({error})", size >> 20)))?;
        let segment = Segment::new(&self.gpu, memory, self.may_import);
        self.segments.push(OwnSegment { segment, used_bytes: 0, frame: 0 });
        Ok(self.segments.len() - 1)
    }
}

/// The segments of other nodes' rings that this node has been sent pixels in.
pub struct PeerRings {
    gpu: Gpu,
    segments: HashMap<SharedMemoryName, Arc<Segment>>,
    pub(super) may_import: bool,
}

impl PeerRings {
    /// Segments are imported into that GPU.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), segments: HashMap::new(), may_import: true }
    }

    /// Lets go of all segments, so that those of a node that has gone can end. The rest are mapped again when needed.
    pub fn clear(&mut self) {
        self.segments.clear();
    }

    pub(super) fn segment(&mut self, name: SharedMemoryName) -> io::Result<Arc<Segment>> {
        if let Some(segment) = self.segments.get(&name) {
            return Ok(segment.clone());
        }
        let segment = Segment::new(&self.gpu, SharedMemory::open(name)?, self.may_import);
        self.segments.insert(name, segment.clone());
        Ok(segment)
    }
}
