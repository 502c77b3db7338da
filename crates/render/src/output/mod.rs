//! A window's swap chain. A picture is put in place first and shown later, so that the barrier can come between.
//!
//! A covered window or an unplugged monitor gives its images back late or never. They are therefore fetched on another
//! thread, and a window whose image is not there misses the frame.

mod errand;

use std::sync::Arc;
use std::time::Duration;

use cyclorama_site::PixelRect;
use glam::UVec2;
use wgpu::{CurrentSurfaceTexture as Acquired, PresentMode};

use self::errand::Errand;
use crate::{Blitter, Gpu, GpuError, Overlay, Picture};

/// More than a refresh at 24 Hz.
const PATIENCE: Duration = Duration::from_millis(60);

/// What the desktop knows of a window, and the swap chain does not.
pub trait Desktop: Send + Sync {
    /// Whether none of the window can be seen.
    fn is_hidden(&self) -> bool;
    /// Whether the desktop tells of refreshes, where the driver would wait for them while it holds the GPU's queue.
    fn tells_refreshes(&self) -> bool;
    /// Calls `present`, and asks to be told of the refresh that shows it.
    fn present(&self, present: &mut dyn FnMut());
    /// Waits for that refresh, if the desktop tells of it.
    fn await_refresh(&self);
}

/// Shows pictures in one window.
pub struct Output {
    gpu: Gpu,
    surface: Arc<wgpu::Surface<'static>>,
    desktop: Arc<dyn Desktop>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    blitter: Blitter,
    /// Fetches the next image; if asked with true, after the next refresh.
    fetch: Errand<bool, Acquired>,
    vsync: bool,
    staged: Option<wgpu::SurfaceTexture>,
}

impl Output {
    /// With `vsync`, pictures change at the monitor's refresh.
    pub fn new(
        gpu: &Gpu,
        window: impl Into<wgpu::SurfaceTarget<'static>>,
        desktop: Arc<dyn Desktop>,
        vsync: bool,
    ) -> Result<Self, GpuError> {
        let surface = gpu.instance.create_surface(window).map_err(|error| GpuError::Failed(error.to_string()))?;
        let unfit =
            || GpuError::Failed(format!("{} cannot show pictures on this desktop; name another \"gpu\"", gpu.name()));
        let mut config = surface.get_default_config(&gpu.adapter, 1, 1).ok_or_else(unfit)?;
        let able = surface.get_capabilities(&gpu.adapter);
        config.format = able.formats.into_iter().find(|format| format.has_srgb_suffix()).ok_or_else(unfit)?;
        config.present_mode = match vsync {
            true if desktop.tells_refreshes() && able.present_modes.contains(&PresentMode::Mailbox) => {
                PresentMode::Mailbox
            }
            true => PresentMode::Fifo,
            false => PresentMode::AutoNoVsync,
        };
        let (surface, blitter) = (Arc::new(surface), Blitter::new(gpu, config.format));
        let theirs = (surface.clone(), desktop.clone());
        let fetch = Errand::new(PATIENCE, move |after_refresh| {
            if after_refresh {
                theirs.1.await_refresh();
            }
            theirs.0.get_current_texture()
        });
        Ok(Self {
            gpu: gpu.clone(),
            surface,
            desktop,
            config,
            is_configured: false,
            blitter,
            fetch,
            vsync,
            staged: None,
        })
    }

    /// Records `picture`, stretched over a window of `size`. A window that is hidden gets nothing.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &Picture, size: UVec2) {
        // The window may have changed since the swap chain was made, which the first try finds out.
        let is_seen = size.min_element() > 0 && !self.desktop.is_hidden();
        self.staged = None;
        self.staged = is_seen.then(|| self.acquire(size).or_else(|| self.acquire(size))).flatten();
        if let Some(staged) = &self.staged {
            let layer = (PixelRect::whole(size), Overlay::Picture(picture));
            self.blitter.blit(encoder, &staged.texture.create_view(&Default::default()), &[layer]);
        }
    }

    /// Shows what was staged and submitted.
    pub fn present(&mut self) {
        if self.staged.is_some() {
            self.desktop
                .present(&mut || self.staged.take().into_iter().for_each(|staged| self.gpu.queue.present(staged)));
            self.fetch.send(self.vsync);
        }
    }

    fn acquire(&mut self, size: UVec2) -> Option<wgpu::SurfaceTexture> {
        self.is_configured &= size == UVec2::new(self.config.width, self.config.height);
        if !self.is_configured && !self.fetch.is_out() {
            (self.config.width, self.config.height) = size.into();
            // A surface whose monitor has gone may refuse. That is no fault of the GPU, and it is tried again.
            let refusal = self.gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
            self.surface.configure(&self.gpu.device, &self.config);
            self.is_configured = pollster::block_on(refusal.pop()).is_none();
            self.is_configured.then_some(())?;
        }
        self.fetch.send(false);
        match self.fetch.take()? {
            Acquired::Success(texture) | Acquired::Suboptimal(texture) => self.is_configured.then_some(texture),
            Acquired::Timeout | Acquired::Occluded => None,
            Acquired::Outdated | Acquired::Lost | Acquired::Validation => {
                self.is_configured = false;
                None
            }
        }
    }
}
