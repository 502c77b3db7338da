//! GPU timestamps around a task.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::Gpu;

/// Before drawing, after drawing, and after the copy that follows.
const STAMPS: u32 = 3;

#[derive(Default, Clone)]
pub(crate) struct TimerPool(Arc<Mutex<Vec<Timer>>>);

pub(crate) struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl TimerPool {
    /// `None` on a GPU that has no timestamps.
    pub fn take(&self, gpu: &Gpu) -> Option<Timer> {
        let supported = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        supported.then(|| self.0.lock().expect("no holder of the pool panics").pop().unwrap_or_else(|| Timer::new(gpu)))
    }

    /// The two spans of a timer whose submission is done.
    pub fn read(&self, gpu: &Gpu, timer: Timer) -> Option<[Duration; 2]> {
        let ticks: [u64; STAMPS as usize] = bytemuck::pod_read_unaligned(&timer.readable.get_mapped_range(..).ok()?);
        timer.readable.unmap();
        self.0.lock().ok()?.push(timer);
        let tick_ns = f64::from(gpu.queue.get_timestamp_period());
        let span = |from: u64, to: u64| Some(Duration::from_nanos((to.checked_sub(from)? as f64 * tick_ns) as u64));
        Some([span(ticks[0], ticks[1])?, span(ticks[1], ticks[2])?])
    }
}

impl Timer {
    fn new(gpu: &Gpu) -> Self {
        let (label, size) = (Some("task timer"), u64::from(STAMPS * wgpu::QUERY_SIZE));
        let buffer =
            |usage| gpu.device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false });
        let ty = wgpu::QueryType::Timestamp;
        Self {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: STAMPS }),
            resolved: buffer(wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC),
            readable: buffer(wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ),
        }
    }

    /// Records the stamp with that index. The last one also sends them all home.
    pub fn stamp(&self, encoder: &mut wgpu::CommandEncoder, index: u32) {
        encoder.write_timestamp(&self.queries, index);
        if index == STAMPS - 1 {
            encoder.resolve_query_set(&self.queries, 0..STAMPS, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, None);
            encoder.map_buffer_on_submit(&self.readable, wgpu::MapMode::Read, .., drop);
        }
    }
}
