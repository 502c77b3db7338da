//! Sending bytes to the GPU through buffers that are used again. The writes of wgpu's queue make a new one each time.

use std::sync::{Arc, Mutex};

use crate::acquire::take_least_fitting;

/// Buffers have a power of two of bytes, and at least this many, so that one fits again when its contents vary.
const MIN_BUFFER_BYTES: u64 = 1 << 12;

/// The mapped buffers that are free for the next upload. Clones share them.
#[derive(Debug, Default, Clone)]
pub(crate) struct UploadPool(Arc<Mutex<Vec<wgpu::Buffer>>>);

impl UploadPool {
    /// See [`GpuInternals::stage_with`](crate::GpuInternals::stage_with).
    pub fn stage(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        len: u64,
        fill: impl FnOnce(&mut wgpu::BufferViewMut),
    ) -> wgpu::Buffer {
        let buffer = self.take(device, len);
        // A buffer is not mapped only if the device is lost, which is reported by itself.
        if let Ok(mut mapped) = buffer.get_mapped_range_mut(..len) {
            fill(&mut mapped);
        }
        buffer.unmap();

        let pool = self.clone();
        let used = buffer.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Write, .., move |mapping| {
            if let (Ok(()), Ok(mut free)) = (mapping, pool.0.lock()) {
                free.push(used);
            }
        });
        buffer
    }

    fn take(&self, device: &wgpu::Device, len: u64) -> wgpu::Buffer {
        let size = len.next_power_of_two().max(MIN_BUFFER_BYTES).min(device.limits().max_buffer_size);
        if let Some(buffer) = take_least_fitting(&mut self.0.lock().expect("no holder of the pool panics"), len) {
            return buffer;
        }
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("upload"),
            size,
            usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::MAP_WRITE,
            mapped_at_creation: true,
        })
    }
}
