//! Counts that the GPU keeps while it draws a task, and that are read when it has done.

use std::sync::{Arc, Mutex};

use crate::gpu::{Gpu, GpuInternals};
use crate::resources::buffer;

const COUNT_BYTES: usize = size_of::<u64>();

/// The buffers that are free for the next count.
#[derive(Default)]
struct Pool(Mutex<Vec<wgpu::Buffer>>);

/// A count on its way to the processor.
pub(crate) struct Tally {
    readable: wgpu::Buffer,
    pool: Arc<Pool>,
}

impl Tally {
    /// Records the readback of the `u64` that `counter` begins with.
    pub fn read_back(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, counter: &wgpu::Buffer) -> Self {
        let pool = gpu.shared::<Pool>();
        let free = pool.0.lock().expect("no holder of the pool panics").pop();
        let readable = free.unwrap_or_else(|| buffer(&gpu.device, "tally", COUNT_BYTES, wgpu::BufferUsages::MAP_READ));
        encoder.copy_buffer_to_buffer(counter, 0, &readable, 0, COUNT_BYTES as u64);
        encoder.map_buffer_on_submit(&readable, wgpu::MapMode::Read, .., drop);
        Self { readable, pool }
    }

    /// The count, once its submission is done. It is `None` if the device is lost, which is reported by itself.
    pub fn count(self) -> Option<u64> {
        let count = bytemuck::pod_read_unaligned(&self.readable.get_mapped_range(..).ok()?);
        self.readable.unmap();
        self.pool.0.lock().ok()?.push(self.readable);
        Some(count)
    }
}
