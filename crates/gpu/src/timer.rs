//! GPU timestamps around a task.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::gpu::Gpu;

/// The moments of a task at which the GPU's clock is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Timestamp {
    Begun,
    Drawn,
    Copied,
}

const TIMESTAMP_COUNT: u32 = 3;

/// How long the GPU took for the two parts of a task.
pub(crate) struct Timings {
    pub draw: Duration,
    pub copy: Duration,
}

/// Timers that are free for the next task. Clones share them.
#[derive(Default, Clone)]
pub(crate) struct TimerPool(Arc<Mutex<Vec<Queries>>>);

/// Times one task. On a GPU without timestamps it does nothing.
#[derive(Default)]
pub(crate) struct Timer(Option<Queries>);

struct Queries {
    set: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl TimerPool {
    pub fn take(&self, gpu: &Gpu) -> Timer {
        if !gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
            return Timer(None);
        }
        let free = self.0.lock().expect("no holder of the pool panics").pop();
        Timer(Some(free.unwrap_or_else(|| Queries::new(gpu))))
    }

    /// Reads a timer whose submission is done, and takes it back into the pool.
    pub fn read(&self, gpu: &Gpu, timer: Timer) -> Option<Timings> {
        let queries = timer.0?;
        let [begun, drawn, copied]: [u64; TIMESTAMP_COUNT as usize] =
            bytemuck::pod_read_unaligned(&queries.readable.get_mapped_range(..).ok()?);
        queries.readable.unmap();
        self.0.lock().ok()?.push(queries);

        let tick_ns = f64::from(gpu.queue.get_timestamp_period());
        let span = |from: u64, to: u64| Some(Duration::from_nanos((to.checked_sub(from)? as f64 * tick_ns) as u64));
        Some(Timings { draw: span(begun, drawn)?, copy: span(drawn, copied)? })
    }
}

impl Timer {
    /// Records a timestamp. After the last one, it also records the copy of all three to the CPU.
    pub fn stamp(&self, encoder: &mut wgpu::CommandEncoder, timestamp: Timestamp) {
        let Some(queries) = &self.0 else { return };
        encoder.write_timestamp(&queries.set, timestamp as u32);
        if timestamp == Timestamp::Copied {
            encoder.resolve_query_set(&queries.set, 0..TIMESTAMP_COUNT, &queries.resolved, 0);
            encoder.copy_buffer_to_buffer(&queries.resolved, 0, &queries.readable, 0, None);
            encoder.map_buffer_on_submit(&queries.readable, wgpu::MapMode::Read, .., drop);
        }
    }
}

impl Queries {
    fn new(gpu: &Gpu) -> Self {
        let label = Some("task timer");
        let size = u64::from(TIMESTAMP_COUNT * wgpu::QUERY_SIZE);
        let buffer =
            |usage| gpu.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        let ty = wgpu::QueryType::Timestamp;
        Self {
            set: gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: TIMESTAMP_COUNT }),
            resolved: buffer(wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC),
            readable: buffer(wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ),
        }
    }
}
