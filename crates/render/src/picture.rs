//! A colour image on the GPU.

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::canvas::COLOR_FORMAT;
use crate::gpu::Gpu;
use crate::resources::{extent, target, texture_at};

/// A colour image on the GPU: a view or a display. Clones share it.
#[derive(Clone)]
pub struct Picture(wgpu::TextureView);

impl Picture {
    /// Makes a black picture.
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        use wgpu::TextureUsages as Use;
        let usage = Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING | Use::COPY_SRC | Use::COPY_DST;
        Self(target(gpu, size, COLOR_FORMAT, 1, usage))
    }

    /// The size in pixels.
    pub fn size(&self) -> UVec2 {
        UVec2::new(self.0.texture().width(), self.0.texture().height())
    }

    /// The texture view through which the picture is drawn on or sampled.
    pub fn view(&self) -> &wgpu::TextureView {
        &self.0
    }

    /// Queues tightly packed RGBA pixels, to land in `rect` before the next submission.
    pub fn upload(&self, gpu: &Gpu, rect: PixelRect, rgba: &[u8]) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(rect.width * 4), ..Default::default() };
        gpu.queue.write_texture(self.at(rect.min()), rgba, layout, extent(rect.size()));
    }

    /// The source or destination of a copy that begins at `origin`.
    pub(crate) fn at(&self, origin: UVec2) -> wgpu::TexelCopyTextureInfo<'_> {
        texture_at(self.0.texture(), origin)
    }
}
