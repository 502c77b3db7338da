//! A swap chain of our own, for what wgpu's cannot do: a layer for each eye, which is quad-buffer stereo (Roth et al.
//! 2006), and NVIDIA's present barrier, which is a hardware swap lock (Schaeffer and Goudeseune 2002). It also serves a
//! 10-bit X screen whose only format wgpu does not know.
//!
//! wgpu draws on an ordinary texture and never sees the swap chain. Each present copies that texture to an image.

mod chain;
mod copy;
mod offer;

use std::sync::Arc;

use ash::vk;
use glam::UVec2;

use self::chain::{Chain, Layout};
use self::offer::Format;
pub(super) use self::offer::Offer;
use super::swapchain::{BackBuffer, Features, Swapchain, SwapchainError};
use super::{OutputError, Window};
use crate::blit::TargetFormat;
use cyclorama_gpu::{Gpu, GpuInternals};

pub(super) struct CustomSwapchain {
    /// The chain is declared first, because it must be dropped before its surface.
    chain: Option<Chain>,
    surface: Option<wgpu::Surface<'static>>,
    gpu: Gpu,
    window: Arc<dyn Window>,
    /// The formats stay when the swap chain is made anew.
    format: Format,
}

impl CustomSwapchain {
    /// The GPU must have the queue lock.
    pub fn new(
        gpu: &Gpu,
        window: Arc<dyn Window>,
        surface: wgpu::Surface<'static>,
        offer: &Offer,
    ) -> Result<Self, OutputError> {
        let format = offer.best_format(window.options().prefers_deep_color).ok_or(OutputError::NoFormat)?;
        Ok(Self { chain: None, surface: Some(surface), gpu: gpu.clone(), window, format })
    }

    /// Takes as much of what the window's options ask for as is on offer.
    fn layout(&self, offer: &Offer) -> Result<Layout, vk::Result> {
        if !offer.has_format(self.format) {
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }
        let options = self.window.options();
        let has_present_barrier = options.present_barrier && offer.has_present_barrier;
        let preferred_modes: &[_] = if !options.vsync {
            &[vk::PresentModeKHR::IMMEDIATE, vk::PresentModeKHR::MAILBOX]
        } else if self.window.paces_frames() && !has_present_barrier {
            &[vk::PresentModeKHR::MAILBOX]
        } else {
            &[]
        };
        let present_mode = preferred_modes.iter().copied().find(|mode| offer.present_modes.contains(mode));
        Ok(Layout {
            image_format: self.format.image,
            texture_format: self.format.texture,
            layers: if options.quad_buffer && offer.has_stereo() { 2 } else { 1 },
            present_mode: present_mode.unwrap_or(vk::PresentModeKHR::FIFO),
            has_present_barrier,
        })
    }
}

impl Swapchain for CustomSwapchain {
    fn format(&self) -> TargetFormat {
        let swaps_red_and_blue = self.format.image == vk::Format::A2R10G10B10_UNORM_PACK32;
        TargetFormat { texture: self.format.texture, swaps_red_and_blue }
    }

    fn configure(&mut self, size: UVec2) -> Result<Features, SwapchainError> {
        let is_lost = self.chain.take().is_some_and(|chain| chain.is_lost());
        let kept = self.surface.take().filter(|_| !is_lost);
        let surface = match kept {
            Some(surface) => surface,
            None => self.gpu.instance().create_surface(self.window.clone()).map_err(SwapchainError::refused)?,
        };
        let offer = Offer::of(&self.gpu, &surface).map_err(SwapchainError::refused)?;
        let layout = self.layout(&offer).map_err(SwapchainError::refused)?;
        // SAFETY: the surface has no other swap chain, is kept until this one has been dropped, and offers the layout.
        let chain = unsafe { Chain::new(&self.gpu, &offer, layout, size) };
        self.chain = Some(chain.map_err(SwapchainError::refused)?);
        self.surface = Some(surface);
        Ok(Features { has_stereo: layout.layers == 2, has_present_barrier: layout.has_present_barrier })
    }

    fn acquire(&mut self) -> Result<BackBuffer, SwapchainError> {
        self.chain.as_mut().ok_or(SwapchainError::Lost)?.acquire().map_err(|error| match error {
            vk::Result::TIMEOUT | vk::Result::NOT_READY => SwapchainError::Timeout,
            vk::Result::ERROR_OUT_OF_DATE_KHR => SwapchainError::Outdated,
            vk::Result::ERROR_SURFACE_LOST_KHR => SwapchainError::Lost,
            other => SwapchainError::refused(other),
        })
    }

    fn present(&mut self, id: u64) {
        if let Some(chain) = &mut self.chain {
            chain.present(self.gpu.extensions().present_wait.then_some(id));
        }
    }

    fn handle(&mut self) -> Option<vk::SwapchainKHR> {
        self.chain.as_ref().map(Chain::handle)
    }
}
