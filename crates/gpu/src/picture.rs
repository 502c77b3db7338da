//! A colour image on the GPU.

use std::sync::Arc;

use cyclorama_site::PixelRect;
use glam::UVec2;
use wgpu::TextureUsages as Use;

use crate::canvas::COLOR_FORMAT;
use crate::gpu::Gpu;
use crate::resources::{extent, target, texture_at};

/// The format of a picture's 10-bit twin. Its values are encoded as a display takes them.
pub const DEEP_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgb10a2Unorm;

/// A colour image on the GPU: a view or a display. Clones share it.
#[derive(Clone)]
pub struct Picture {
    view: wgpu::TextureView,
    deep: Option<wgpu::TextureView>,
    /// The left and the right eye's pictures, for a window that can show both at once.
    eyes: Option<Arc<[Self; 2]>>,
}

impl Picture {
    /// Makes a black picture.
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        let usage = Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING | Use::COPY_SRC | Use::COPY_DST;
        Self { view: target(gpu, size, COLOR_FORMAT, 1, usage), deep: None, eyes: None }
    }

    /// Makes a black picture with a 10-bit twin. Only a corrector may draw on it, which draws on
    /// both. A 10-bit window shows the twin.
    pub fn with_deep_color(gpu: &Gpu, size: UVec2) -> Self {
        let deep = target(gpu, size, DEEP_FORMAT, 1, Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING);
        Self { deep: Some(deep), ..Self::new(gpu, size) }
    }

    /// A picture of which a quad-buffer window shows the left and the right eye. To all else it is `eyes[shown]`.
    pub fn stereo(eyes: [Self; 2], shown: usize) -> Self {
        Self { eyes: Some(Arc::new(eyes.clone())), ..eyes[shown].clone() }
    }

    /// The picture of the left eye, which is 0, or of the right. Unless it is [stereo](Self::stereo), both see this one.
    pub fn eye(&self, index: usize) -> &Self {
        self.eyes.as_ref().map_or(self, |eyes| &eyes[index])
    }

    /// The 10-bit twin, if there is one.
    pub fn deep_view(&self) -> Option<&wgpu::TextureView> {
        self.deep.as_ref()
    }

    /// The size in pixels.
    pub fn size(&self) -> UVec2 {
        UVec2::new(self.view.texture().width(), self.view.texture().height())
    }

    /// The texture view through which the picture is drawn on or sampled.
    pub fn view(&self) -> &wgpu::TextureView {
        &self.view
    }

    /// Queues tightly packed RGBA pixels, to land in `rect` before the next submission.
    pub fn upload(&self, gpu: &Gpu, rect: PixelRect, rgba: &[u8]) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(rect.width * 4), ..Default::default() };
        gpu.queue.write_texture(self.at(rect.min()), rgba, layout, extent(rect.size()));
    }

    /// The source or destination of a copy that begins at `origin`.
    pub fn at(&self, origin: UVec2) -> wgpu::TexelCopyTextureInfo<'_> {
        texture_at(self.view.texture(), origin)
    }
}
