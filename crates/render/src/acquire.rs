//! Reading pixels back from the GPU without waiting for them.

use std::sync::{Arc, Mutex};

use cyclorama_pixels::{Layer, Rows};
use cyclorama_site::PixelRect;

use crate::gpu::{Gpu, GpuError};
use crate::resources::{extent, texture_at};

pub(crate) const DEPTH_BYTES: u32 = 4;

/// Staging buffers that are free for the next readback.
#[derive(Default, Clone)]
pub(crate) struct StagingPool(Arc<Mutex<Vec<wgpu::Buffer>>>);

/// A rectangle of pixels in a staging buffer, which goes back to its pool when this is dropped.
pub struct Readback {
    buffer: wgpu::Buffer,
    rect: PixelRect,
    /// The bytes from one row of colour to the next.
    stride: u32,
    /// The bytes from one row of depth to the next, or zero without depth. Depth follows colour, in rows of the whole
    /// view.
    depth_stride: u32,
    pool: StagingPool,
}

impl StagingPool {
    /// Records the copy of `rect`, and maps the buffer as soon as the GPU has made it. `depth` is a buffer with the
    /// picture's depth, whose rows are copied too. A new staging buffer has room for `max_rows` whole rows, so that it
    /// fits again however the cuts move.
    pub fn read(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
        depth: Option<&wgpu::Buffer>,
        rect: PixelRect,
        max_rows: u32,
    ) -> Readback {
        let pixel_bytes = texture.format().block_copy_size(None).unwrap_or(4);
        let depth_stride = if depth.is_some() { stride(texture.width(), DEPTH_BYTES) } else { 0 };
        let buffer = self.take(gpu, bytes_of_rows(stride(texture.width(), pixel_bytes) + depth_stride, max_rows));

        let stride = stride(rect.width, pixel_bytes);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture_at(texture, rect.min()), destination, extent(rect.size()));
        if let Some(depth) = depth {
            let from = bytes_of_rows(depth_stride, rect.y);
            let to = bytes_of_rows(stride, rect.height);
            encoder.copy_buffer_to_buffer(depth, from, &buffer, to, bytes_of_rows(depth_stride, rect.height));
        }

        let readback = Readback { buffer, rect, stride, depth_stride, pool: self.clone() };
        // A failure to map is reported when the pixels are asked for.
        encoder.map_buffer_on_submit(&readback.buffer, wgpu::MapMode::Read, ..readback.len(), drop);
        readback
    }

    /// A buffer of at least `size` bytes.
    fn take(&self, gpu: &Gpu, size: u64) -> wgpu::Buffer {
        let mut free = self.0.lock().expect("no holder of the pool panics");
        if let Some(index) = free.iter().rposition(|buffer| buffer.size() >= size) {
            return free.swap_remove(index);
        }
        // The new buffer replaces one that is too small, so that the pool does not grow.
        free.pop();
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        })
    }
}

impl Readback {
    /// Where the pixels lie in their picture.
    pub fn rect(&self) -> PixelRect {
        self.rect
    }

    /// Lends the pixels, and the distance in bytes from one row to the next.
    pub fn with_rows<T>(&self, read: impl FnOnce(&[u8], usize) -> T) -> Result<T, GpuError> {
        let bytes = self.buffer.get_mapped_range(..self.len()).map_err(|error| GpuError::Failed(error.to_string()))?;
        Ok(read(&bytes, self.stride as usize))
    }

    /// A band of a range's picture, without its empty pixels. They are numbered within `tile`, which holds the band.
    pub fn to_layer(&self, tile: PixelRect) -> Result<Layer, GpuError> {
        let PixelRect { x, y, width, height } = self.rect;
        let corner = [x - tile.x, y - tile.y];
        self.with_rows(|bytes, stride| {
            let rows = Rows { bytes, stride, width, height };
            if self.depth_stride == 0 {
                return Layer::of_rows(rows, corner, tile.width);
            }
            let bytes = &bytes[stride * height as usize + 4 * x as usize..];
            let stride = self.depth_stride as usize;
            Layer::of_planes(rows, Rows { bytes, stride, ..rows }, corner, tile.width)
        })
    }

    /// Copies RGBA pixels out as RGB, without the padding of their rows.
    pub fn to_rgb(&self) -> Result<Vec<u8>, GpuError> {
        self.with_rows(|bytes, stride| {
            let mut rgb = Vec::with_capacity(self.rect.area() as usize * 3);
            for row in bytes.chunks(stride) {
                for pixel in row.as_chunks::<4>().0.iter().take(self.rect.width as usize) {
                    rgb.extend_from_slice(&pixel[..3]);
                }
            }
            rgb
        })
    }

    fn len(&self) -> u64 {
        bytes_of_rows(self.stride + self.depth_stride, self.rect.height)
    }
}

impl Drop for Readback {
    fn drop(&mut self) {
        self.buffer.unmap();
        if let Ok(mut free) = self.pool.0.lock() {
            free.push(self.buffer.clone());
        }
    }
}

fn bytes_of_rows(stride: u32, rows: u32) -> u64 {
    u64::from(stride) * u64::from(rows)
}

/// The bytes from one row to the next in a buffer that a texture is copied to.
pub(crate) fn stride(width: u32, pixel_bytes: u32) -> u32 {
    (width * pixel_bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}
