//! The swap chain that wgpu makes.

use std::sync::Arc;

use ash::vk;
use glam::UVec2;
use wgpu::hal::api::Vulkan;
use wgpu::{CurrentSurfaceTexture as Acquired, PresentMode};

use super::swapchain::{BackBuffer, Features, Swapchain, SwapchainError};
use super::{OutputError, Window};
use crate::blit::TargetFormat;
use cyclorama_gpu::{Gpu, GpuInternals};

pub(super) struct StandardSwapchain {
    /// The acquired image is declared first, because it must be dropped before its surface.
    image: Option<wgpu::SurfaceTexture>,
    /// A surface that is lost is dropped at once, because a window has room for only one.
    surface: Option<wgpu::Surface<'static>>,
    gpu: Gpu,
    window: Arc<dyn Window>,
    config: wgpu::SurfaceConfiguration,
}

impl StandardSwapchain {
    pub fn new(
        gpu: &Gpu,
        window: Arc<dyn Window>,
        surface: wgpu::Surface<'static>,
        format: wgpu::TextureFormat,
    ) -> Result<Self, OutputError> {
        let capabilities = surface.get_capabilities(&gpu.adapter);
        let mut config = surface.get_default_config(&gpu.adapter, 1, 1).ok_or(OutputError::NoFormat)?;
        config.format = format;
        config.color_space = wgpu::SurfaceColorSpace::Srgb;
        config.present_mode = if !window.options().vsync {
            PresentMode::AutoNoVsync
        } else if window.paces_frames() && capabilities.present_modes.contains(&PresentMode::Mailbox) {
            PresentMode::Mailbox
        } else {
            PresentMode::Fifo
        };
        Ok(Self { gpu: gpu.clone(), window, surface: Some(surface), config, image: None })
    }
}

impl Swapchain for StandardSwapchain {
    fn format(&self) -> TargetFormat {
        self.config.format.into()
    }

    fn configure(&mut self, size: UVec2) -> Result<Features, SwapchainError> {
        self.image = None;
        self.config.width = size.x;
        self.config.height = size.y;
        let surface = match self.surface.take() {
            Some(surface) => surface,
            None => self.gpu.instance().create_surface(self.window.clone()).map_err(SwapchainError::refused)?,
        };
        // A refusal is no fault of the GPU. The surface may be lost, so the next attempt starts with a new one.
        let scope = self.gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
        surface.configure(&self.gpu.device, &self.config);
        if let Some(error) = pollster::block_on(scope.pop()) {
            return Err(SwapchainError::refused(error));
        }
        self.surface = Some(surface);
        Ok(Features::default())
    }

    fn acquire(&mut self) -> Result<BackBuffer, SwapchainError> {
        let (image, is_optimal) = match self.surface.as_ref().ok_or(SwapchainError::Lost)?.get_current_texture() {
            Acquired::Success(image) => (image, true),
            Acquired::Suboptimal(image) => (image, false),
            Acquired::Timeout | Acquired::Occluded => return Err(SwapchainError::Timeout),
            Acquired::Outdated => return Err(SwapchainError::Outdated),
            Acquired::Lost | Acquired::Validation => {
                self.surface = None;
                return Err(SwapchainError::Lost);
            }
        };
        let view = image.texture.create_view(&Default::default());
        self.image = Some(image);
        Ok(BackBuffer { layers: vec![view], is_copied: false, is_optimal })
    }

    fn present(&mut self, id: u64) {
        let (Some(surface), Some(image)) = (&self.surface, self.image.take()) else { return };
        let ids = [id];
        let mut present_id = vk::PresentIdKHR::default().present_ids(&ids);
        if self.gpu.extensions().present_wait {
            // SAFETY: the surface is configured, since it gave an image, and the device has the extension. The chain
            // outlives the present below, which consumes it unless the device is lost, and then none follows.
            unsafe {
                if let Some(surface) = surface.as_hal::<Vulkan>() {
                    surface.set_next_present_chain((&raw mut present_id).cast());
                }
            }
        }
        self.gpu.queue.present(image);
    }

    fn handle(&mut self) -> Option<vk::SwapchainKHR> {
        // SAFETY: the surface is only asked for a handle.
        unsafe { self.surface.as_ref()?.as_hal::<Vulkan>() }?.raw_native_swapchain()
    }
}
