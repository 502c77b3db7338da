//! What all kinds of content on one GPU share.

use std::sync::Arc;

use cyclorama_gpu::Gpu;
use cyclorama_gpu::memory::{MemoryBudget, Pinned};
use cyclorama_gpu::resources::buffer;
use cyclorama_site::Effects;

use crate::pipelines::Compiler;
use crate::view_group::ViewGroup;

/// How a scene is drawn. Only the memory budget and the selector may differ between nodes without changing the picture.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    /// Whether to draw white wherever there is something, on both sides of each triangle, at full detail.
    pub mask: bool,
    /// Whether to draw full detail, whatever each item's quality.
    pub exact: bool,
    /// The samples per pixel of the canvases that will be drawn on.
    pub samples: u32,
    /// The effects that tasks may have. Each task's detail has its own.
    pub effects: Effects,
    /// Whether tasks will draw ranges of the data.
    pub is_split_by_data: bool,
    /// The bytes of data to keep on the GPU. With `None`, it follows the room that the GPU has.
    pub memory_budget: Option<u64>,
    /// What chooses the meshlets of models.
    pub selector: Selector,
}

/// What chooses the meshlets that a task draws. The picture is the same with each.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Selector {
    /// Whichever is faster for each model in each task.
    Fastest,
    /// The processor, and nothing is culled for being hidden.
    Processor,
    /// The GPU, wherever it can.
    Gpu,
}

impl Selector {
    /// The one that `CYCLORAMA_SELECTOR` names as `processor` or `gpu`, for tests and measurements.
    fn of_environment() -> Self {
        match std::env::var("CYCLORAMA_SELECTOR").as_deref() {
            Ok("processor") => Self::Processor,
            Ok("gpu") => Self::Gpu,
            _ => Self::Fastest,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        let selector = Selector::of_environment();
        Self {
            mask: false,
            exact: false,
            samples: 1,
            effects: Effects::NONE,
            is_split_by_data: false,
            memory_budget: None,
            selector,
        }
    }
}

/// Clones share the budget and the pipelines.
#[derive(Clone)]
pub(crate) struct Context {
    pub gpu: Gpu,
    pub options: Options,
    pub budget: MemoryBudget,
    pub compiler: Arc<Compiler>,
    pub view_group: Arc<ViewGroup>,
}

impl Context {
    pub fn new(gpu: &Gpu, options: Options) -> Self {
        let compiler = Arc::new(Compiler::new(gpu, options));
        Self {
            gpu: gpu.clone(),
            options,
            budget: MemoryBudget::new(gpu, options.memory_budget),
            view_group: Arc::new(ViewGroup::new(gpu, &compiler.view_layout)),
            compiler,
        }
    }

    /// A buffer that counts against the budget.
    pub fn buffer(&self, label: &str, bytes: usize, usage: wgpu::BufferUsages) -> PinnedBuffer {
        PinnedBuffer { buffer: buffer(&self.gpu.device, label, bytes, usage), _pinned: self.budget.pin(bytes as u64) }
    }
}

/// A buffer that counts against the budget for as long as it lasts.
pub(crate) struct PinnedBuffer {
    buffer: wgpu::Buffer,
    _pinned: Pinned,
}

impl std::ops::Deref for PinnedBuffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.buffer
    }
}

impl PinnedBuffer {
    /// Replaces the buffer with an empty one, if it has room for fewer than `bytes` or for far more. Returns whether it
    /// did.
    pub fn fit(&mut self, context: &Context, bytes: usize) -> bool {
        /// A buffer of up to this size is never made smaller.
        const SMALL_BYTES: usize = 64 << 10;
        let fits = (bytes..=SMALL_BYTES.max(4 * bytes)).contains(&(self.size() as usize));
        if !fits {
            // What has changed its size is likely to grow further.
            *self = context.buffer("resized", bytes.next_power_of_two().max(256), self.usage());
        }
        !fits
    }
}
