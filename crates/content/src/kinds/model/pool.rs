//! The one buffer that holds all pages on the GPU, so that one command can draw from any of them.

use std::num::NonZero;
use std::ops::Range;

use cyclorama_assets::{Group, Layout};
use cyclorama_gpu::resources::{buffer, group};
use cyclorama_gpu::{Gpu, GpuInternals};
use range_alloc::RangeAllocator;

use super::style::pool_layout;

const WORD_BYTES: u64 = 4;
/// Indices have two bytes, and a command counts them in 32 bits.
const MAX_BYTES: u64 = 1 << 33;
/// A multiple of every GPU's alignment for bindings, and of every mark's size.
const WINDOW_ALIGNMENT: u64 = 256 * 3 * 5 * 7;
/// No page of marks is larger, so each lies wholly within some window.
const WINDOW_OVERLAP_BYTES: u64 = 1 << 20;

pub(super) struct Pool {
    pub buffer: wgpu::Buffer,
    /// The bindings through which shaders fetch marks. One binding cannot always span the buffer.
    windows: Vec<wgpu::BindGroup>,
    window_step_bytes: u64,
    free_words: RangeAllocator<u32>,
    used_bytes: u64,
}

/// The part of the pool that one page has.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Room {
    first_word: u32,
    /// Where the page begins, counted in its own vertices from the start of the pool.
    pub first_vertex: u32,
}

/// The bytes that a group's page takes in the pool, with those that may go to its alignment.
pub(super) fn room_bytes(group: &Group) -> u64 {
    if group.meshlet_count == 0 { 0 } else { group.page_bytes() + alignment(group) - WORD_BYTES }
}

fn stride(group: &Group) -> u64 {
    group.layout().map_or(WORD_BYTES, |layout| layout.stride() as u64)
}

/// The shader pairs each even end of a line with the next.
fn alignment(group: &Group) -> u64 {
    if group.layout() == Some(Layout::Lines) { 2 * stride(group) } else { stride(group) }
}

impl Room {
    /// The first byte of the room, which may lie a little before its page.
    pub fn start(self) -> u64 {
        u64::from(self.first_word) * WORD_BYTES
    }

    /// The first byte of the page.
    pub fn page_start(self, group: &Group) -> u64 {
        u64::from(self.first_vertex) * stride(group)
    }

    fn words(self, group: &Group) -> Range<u32> {
        self.first_word..self.first_word + (room_bytes(group) / WORD_BYTES) as u32
    }
}

impl Pool {
    /// The most bytes that a pool can have on a GPU.
    pub fn max_bytes(gpu: &Gpu) -> u64 {
        gpu.device.limits().max_buffer_size.min(cyclorama_gpu::memory::max_allocation_bytes(gpu)).min(MAX_BYTES)
    }

    /// The most bytes that one binding spans.
    pub fn window_bytes(gpu: &Gpu) -> u64 {
        gpu.device.limits().max_storage_buffer_binding_size.min(1 << 32) / WORD_BYTES * WORD_BYTES
    }

    pub fn new(gpu: &Gpu, bytes: u64) -> Self {
        use wgpu::BufferUsages as Use;
        let bytes = bytes / WORD_BYTES * WORD_BYTES;
        let buffer =
            buffer(&gpu.device, "pages", bytes as usize, Use::VERTEX | Use::INDEX | Use::STORAGE | Use::COPY_SRC);

        let window_bytes = Self::window_bytes(gpu);
        let window_step_bytes = match bytes <= window_bytes {
            true => MAX_BYTES,
            false => (window_bytes - WINDOW_OVERLAP_BYTES) / WINDOW_ALIGNMENT * WINDOW_ALIGNMENT,
        };
        let layout = pool_layout(&gpu.device);
        let window = |offset: u64| {
            let binding =
                wgpu::BufferBinding { buffer: &buffer, offset, size: NonZero::new(window_bytes.min(bytes - offset)) };
            group(&gpu.device, &layout, [wgpu::BindingResource::Buffer(binding)])
        };
        let windows = (0..bytes).step_by(window_step_bytes as usize).map(window).collect();
        let free_words = RangeAllocator::new(0..(bytes / WORD_BYTES) as u32);
        Self { buffer, windows, window_step_bytes, free_words, used_bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size()
    }

    pub fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    /// Takes a larger buffer, in which every page stays where it is.
    pub fn grow(&mut self, gpu: &Gpu, bytes: u64) {
        let old = std::mem::replace(self, Self::new(gpu, bytes));
        if old.used_bytes > 0 {
            let mut encoder = gpu.encoder();
            encoder.copy_buffer_to_buffer(&old.buffer, 0, &self.buffer, 0, old.bytes());
            gpu.queue.submit([encoder.finish()]);
            self.free_words = old.free_words;
            self.free_words.grow_to((self.bytes() / WORD_BYTES) as u32);
            self.used_bytes = old.used_bytes;
        }
    }

    pub fn allocate(&mut self, group: &Group) -> Option<Room> {
        let words = self.free_words.allocate_range((room_bytes(group) / WORD_BYTES) as u32).ok()?;
        self.used_bytes += room_bytes(group);
        let page_start = (u64::from(words.start) * WORD_BYTES).next_multiple_of(alignment(group));
        Some(Room { first_word: words.start, first_vertex: (page_start / stride(group)) as u32 })
    }

    pub fn free(&mut self, room: Room, group: &Group) {
        self.free_words.free_range(room.words(group));
        self.used_bytes -= room_bytes(group);
    }

    /// The number of the window that has a page of marks, and the page's first vertex there.
    pub fn in_window(&self, first_vertex: u32, layout: Layout) -> (usize, u32) {
        let offset = u64::from(first_vertex) * layout.stride() as u64;
        ((offset / self.window_step_bytes) as usize, (offset % self.window_step_bytes / layout.stride() as u64) as u32)
    }

    pub fn window(&self, number: usize) -> &wgpu::BindGroup {
        &self.windows[number]
    }
}
