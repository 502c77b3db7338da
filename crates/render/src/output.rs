//! A window's swap chain. A picture is put in place first and shown later, so that the barrier can come between.

use cyclorama_site::PixelRect;
use glam::UVec2;
use wgpu::CurrentSurfaceTexture as Acquired;

use crate::{Compositor, Gpu, GpuError, Layer, Picture};

/// Shows pictures in one window.
pub struct Output {
    gpu: Gpu,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    compositor: Compositor,
    staged: Option<wgpu::SurfaceTexture>,
}

impl Output {
    /// Pictures change at the monitor's refresh.
    pub fn new(gpu: &Gpu, window: impl Into<wgpu::SurfaceTarget<'static>>) -> Result<Self, GpuError> {
        let surface = gpu.instance.create_surface(window).map_err(|error| GpuError::Failed(error.to_string()))?;
        let unfit =
            || GpuError::Failed(format!("{} cannot show pictures on this desktop; name another `gpu`", gpu.name()));
        let mut config = surface.get_default_config(&gpu.adapter, 1, 1).ok_or_else(unfit)?;
        config.format = surface
            .get_capabilities(&gpu.adapter)
            .formats
            .into_iter()
            .find(|f| f.has_srgb_suffix())
            .ok_or_else(unfit)?;
        config.present_mode = wgpu::PresentMode::Fifo;
        let compositor = Compositor::new(gpu, config.format);
        Ok(Self { gpu: gpu.clone(), surface, config, is_configured: false, compositor, staged: None })
    }

    /// Records `picture`, stretched over a window of `size`. A window that is hidden gets nothing.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &Picture, size: UVec2) {
        // The window may have changed since the swap chain was made, which the first try finds out.
        self.staged = (size.min_element() > 0).then(|| self.acquire(size).or_else(|| self.acquire(size))).flatten();
        if let Some(staged) = &self.staged {
            let layer = (PixelRect::whole(size), Layer::Picture(picture));
            self.compositor.compose(encoder, &staged.texture.create_view(&Default::default()), &[layer]);
        }
    }

    /// Shows what was staged and submitted.
    pub fn present(&mut self) {
        if let Some(staged) = self.staged.take() {
            self.gpu.queue.present(staged);
        }
    }

    fn acquire(&mut self, size: UVec2) -> Option<wgpu::SurfaceTexture> {
        if !self.is_configured || size != UVec2::new(self.config.width, self.config.height) {
            (self.config.width, self.config.height, self.is_configured) = (size.x, size.y, true);
            self.surface.configure(&self.gpu.device, &self.config);
        }
        match self.surface.get_current_texture() {
            Acquired::Success(texture) | Acquired::Suboptimal(texture) => Some(texture),
            Acquired::Timeout | Acquired::Occluded => None,
            Acquired::Outdated | Acquired::Lost | Acquired::Validation => {
                self.is_configured = false;
                None
            }
        }
    }
}
