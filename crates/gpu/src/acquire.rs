//! Reading bytes and pixels back from the GPU through mapped buffers, without waiting for them.

use std::sync::{Arc, Mutex};

use cyclorama_pixels::Rows;
use cyclorama_site::PixelRect;

use crate::gpu::{Gpu, GpuError};
use crate::resources::{extent, texture_at};

/// Staging buffers that are free for the next readback.
#[derive(Default, Clone)]
pub(crate) struct StagingPool(Arc<Mutex<Vec<wgpu::Buffer>>>);

/// A staging buffer, which goes back to its pool when this is dropped.
pub(crate) struct Staging {
    pub buffer: wgpu::Buffer,
    len: u64,
    pool: StagingPool,
}

/// A rectangle of RGBA pixels in a staging buffer.
pub struct Readback {
    staging: Staging,
    rect: PixelRect,
}

impl StagingPool {
    /// A buffer for `encoder` to copy `len` bytes to. It is mapped as soon as the GPU has done that.
    pub fn take(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, len: u64) -> Staging {
        self.take_with_room(gpu, encoder, len, len.next_power_of_two())
    }

    /// Records the copy of a rectangle of a colour texture.
    pub fn read(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
        rect: PixelRect,
    ) -> Readback {
        let bytes_of = |width, height| u64::from(stride(width, 4)) * u64::from(height);
        // With room for the whole texture, the buffer fits again however the cuts move.
        let room = bytes_of(texture.width(), texture.height());
        let staging = self.take_with_room(gpu, encoder, bytes_of(rect.width, rect.height), room);
        let destination = rows_in(&staging.buffer, 0, stride(rect.width, 4));
        encoder.copy_texture_to_buffer(texture_at(texture, rect.min()), destination, extent(rect.size()));
        Readback { staging, rect }
    }

    fn take_with_room(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, len: u64, room: u64) -> Staging {
        let mut free = self.0.lock().expect("no holder of the pool panics");
        let buffer = take_least_fitting(&mut free, len).unwrap_or_else(|| {
            // The new buffer replaces one that is too small, so that the pool does not grow.
            free.pop();
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("readback"),
                size: room,
                usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
                mapped_at_creation: false,
            })
        });
        // A failure to map is reported when the bytes are asked for.
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, ..len, drop);
        Staging { buffer, len, pool: self.clone() }
    }
}

impl Staging {
    /// Lends the bytes, once the GPU has finished their submission.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T, GpuError> {
        let bytes = self.buffer.get_mapped_range(..self.len).map_err(|error| GpuError::Failed(error.to_string()))?;
        Ok(read(&bytes))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // A buffer whose commands were never submitted is not mapped, and is not kept.
        if self.with_bytes(|_| ()).is_ok()
            && let Ok(mut free) = self.pool.0.lock()
        {
            self.buffer.unmap();
            free.push(self.buffer.clone());
        }
    }
}

impl Readback {
    /// Where the pixels lie in their picture.
    pub fn rect(&self) -> PixelRect {
        self.rect
    }

    /// Lends the pixels, once the GPU has finished their submission.
    pub fn with_rows<T>(&self, read: impl FnOnce(Rows<'_>) -> T) -> Result<T, GpuError> {
        let PixelRect { width, height, .. } = self.rect;
        self.staging.with_bytes(|bytes| read(Rows { bytes, stride: stride(width, 4) as usize, width, height }))
    }

    /// Copies the pixels out as RGB, without the padding of their rows.
    pub fn to_rgb(&self) -> Result<Vec<u8>, GpuError> {
        self.with_rows(|rows| {
            let mut rgb = Vec::with_capacity(self.rect.area() as usize * 3);
            for y in 0..rows.height {
                for pixel in rows.row::<4>(y) {
                    rgb.extend_from_slice(&pixel[..3]);
                }
            }
            rgb
        })
    }
}

/// Removes the smallest buffer that has at least `len` bytes.
pub(crate) fn take_least_fitting(free: &mut Vec<wgpu::Buffer>, len: u64) -> Option<wgpu::Buffer> {
    let fitting = free.iter().enumerate().filter(|(_, buffer)| buffer.size() >= len);
    let (index, _) = fitting.min_by_key(|(_, buffer)| buffer.size())?;
    Some(free.swap_remove(index))
}

/// The source or destination of a copy between a texture and a buffer.
pub(crate) fn rows_in(buffer: &wgpu::Buffer, offset: u64, stride: u32) -> wgpu::TexelCopyBufferInfo<'_> {
    let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(stride), rows_per_image: None };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}

/// The bytes from one row to the next in a buffer that a texture is copied to.
pub(crate) fn stride(width: u32, pixel_bytes: u32) -> u32 {
    (width * pixel_bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}
