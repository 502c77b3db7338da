//! A window's swap chain. A picture is put in place first and shown later, so that the barrier can come between.
//!
//! A covered window or an unplugged monitor gives its images back late or never. They are therefore fetched on another
//! thread, and a window whose image is not there misses the frame.

mod worker;

use std::sync::Arc;
use std::time::Duration;

use cyclorama_site::PixelRect;
use glam::UVec2;
use wgpu::{CurrentSurfaceTexture as Acquired, PresentMode};

use self::worker::Worker;
use crate::blit::{Blitter, Overlay};
use crate::gpu::{Gpu, GpuError};
use crate::picture::Picture;

/// How long a frame waits for a window's next image. This is more than one refresh at 24 Hz.
const ACQUIRE_TIMEOUT: Duration = Duration::from_millis(60);

/// What the desktop knows of a window, and the swap chain does not.
pub trait Desktop: Send + Sync {
    /// Whether none of the window can be seen.
    fn is_hidden(&self) -> bool;
    /// Whether the desktop reports refreshes. If so, they are not left to the driver, which holds the GPU's queue while
    /// it waits for one.
    fn tells_refreshes(&self) -> bool;
    /// Calls `present`, and asks the desktop to report the refresh that shows the picture.
    fn present(&self, present: &mut dyn FnMut());
    /// Waits for the refresh that shows the last picture, if the desktop reports refreshes.
    fn await_refresh(&self);
}

#[derive(Clone, Copy, PartialEq)]
enum AcquireWhen {
    Now,
    AfterRefresh,
}

/// Shows pictures in one window.
pub struct Output {
    gpu: Gpu,
    surface: Arc<wgpu::Surface<'static>>,
    desktop: Arc<dyn Desktop>,
    config: wgpu::SurfaceConfiguration,
    is_configured: bool,
    blitter: Blitter,
    /// Acquires the swap chain's next image.
    acquirer: Worker<AcquireWhen, Acquired>,
    vsync: bool,
    /// The image that holds the next picture, until that is presented.
    back_buffer: Option<wgpu::SurfaceTexture>,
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
        let capabilities = surface.get_capabilities(&gpu.adapter);
        config.format = capabilities.formats.into_iter().find(|format| format.has_srgb_suffix()).ok_or_else(unfit)?;
        config.present_mode = if !vsync {
            PresentMode::AutoNoVsync
        } else if desktop.tells_refreshes() && capabilities.present_modes.contains(&PresentMode::Mailbox) {
            PresentMode::Mailbox
        } else {
            PresentMode::Fifo
        };
        let blitter = Blitter::new(gpu, config.format);
        let surface = Arc::new(surface);
        let acquirer = {
            let surface = surface.clone();
            let desktop = desktop.clone();
            Worker::new(ACQUIRE_TIMEOUT, move |when| {
                if when == AcquireWhen::AfterRefresh {
                    desktop.await_refresh();
                }
                surface.get_current_texture()
            })
        };
        Ok(Self {
            gpu: gpu.clone(),
            surface,
            desktop,
            config,
            is_configured: false,
            blitter,
            acquirer,
            vsync,
            back_buffer: None,
        })
    }

    /// Records `picture`, stretched over a window of `size`. A window that is hidden gets nothing.
    pub fn stage(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &Picture, size: UVec2) {
        // An image that was never presented must go back before the next is acquired.
        self.back_buffer = None;
        if size.min_element() == 0 || self.desktop.is_hidden() {
            return;
        }
        // The first try may only find out that the window has changed since the swap chain was made.
        self.back_buffer = self.acquire(size).or_else(|| self.acquire(size));
        if let Some(back_buffer) = &self.back_buffer {
            let target = back_buffer.texture.create_view(&Default::default());
            self.blitter.blit(encoder, &target, &[(PixelRect::whole(size), Overlay::Picture(picture))]);
        }
    }

    /// Shows the picture that [`Self::stage`] recorded, once its encoder has been submitted.
    pub fn present(&mut self) {
        if self.back_buffer.is_none() {
            return;
        }
        self.desktop.present(&mut || {
            if let Some(back_buffer) = self.back_buffer.take() {
                self.gpu.queue.present(back_buffer);
            }
        });
        self.acquirer.start(if self.vsync { AcquireWhen::AfterRefresh } else { AcquireWhen::Now });
    }

    fn acquire(&mut self, size: UVec2) -> Option<wgpu::SurfaceTexture> {
        self.is_configured &= size == UVec2::new(self.config.width, self.config.height);
        if !self.is_configured && !self.acquirer.is_pending() {
            self.config.width = size.x;
            self.config.height = size.y;
            // A surface whose monitor has gone may refuse. That is no fault of the GPU, so the next call tries again.
            let refusal = self.gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
            self.surface.configure(&self.gpu.device, &self.config);
            self.is_configured = pollster::block_on(refusal.pop()).is_none();
            if !self.is_configured {
                return None;
            }
        }
        self.acquirer.start(AcquireWhen::Now);
        match self.acquirer.take_result()? {
            Acquired::Success(texture) | Acquired::Suboptimal(texture) => self.is_configured.then_some(texture),
            Acquired::Timeout | Acquired::Occluded => None,
            Acquired::Outdated | Acquired::Lost | Acquired::Validation => {
                self.is_configured = false;
                None
            }
        }
    }
}
