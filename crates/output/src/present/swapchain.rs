//! What an output asks of a swap chain, whoever has made it.

use std::error::Error;
use std::time::Duration;

use ash::vk;
use cyclorama_gpu::{Gpu, GpuInternals};
use glam::UVec2;

use crate::blit::{Blitter, Inset, TargetFormat};
use cyclorama_gpu::Picture;

/// Why a swap chain gives no image.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SwapchainError {
    /// No image came back in time.
    #[error("the driver gives no image to draw on")]
    Timeout,
    /// The window has changed since the swap chain was made.
    #[error("the driver calls each new swap chain out of date")]
    Outdated,
    /// The surface must be made anew.
    #[error("the driver keeps losing its surface")]
    Lost,
    /// The swap chain cannot be made, for the driver's reason.
    #[error("the driver refuses a swap chain ({0})")]
    Refused(String),
}

impl SwapchainError {
    /// Of wgpu's errors, only the innermost cause says what happened.
    pub(super) fn refused(error: impl Error + 'static) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::Refused(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

/// What the next present shows.
pub(super) struct BackBuffer {
    /// One layer, or the left eye's and the right eye's.
    pub layers: Vec<wgpu::TextureView>,
    /// Whether the present copies the layers' texture, which must then have been made the source of a copy.
    pub is_copied: bool,
    /// Whether the swap chain suits the window as well as a new one would.
    pub is_optimal: bool,
}

impl BackBuffer {
    /// Records `picture` over all of it, and `insets` over that, and leaves it ready for the present.
    pub fn fill(&self, encoder: &mut wgpu::CommandEncoder, blitter: &Blitter, picture: &Picture, insets: &[Inset]) {
        for (index, layer) in self.layers.iter().enumerate() {
            blitter.fill(encoder, layer, if self.layers.len() == 1 { picture } else { picture.eye(index) }, insets);
        }
        if self.is_copied {
            let texture = self.layers[0].texture();
            let to_source = wgpu::TextureTransition { texture, selector: None, state: wgpu::TextureUses::COPY_SRC };
            encoder.transition_resources(std::iter::empty(), std::iter::once(to_source));
        }
    }
}

/// What only a swap chain of our own can have.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    /// Whether an image has a layer for each eye.
    pub has_stereo: bool,
    /// Whether the hardware makes all other windows wait for this one's presents.
    pub has_present_barrier: bool,
}

/// Vulkan lets one thread at a time use a swap chain, so all of these take it exclusively.
pub(super) trait Swapchain: Send {
    /// The format of the back buffers.
    fn format(&self) -> TargetFormat;

    /// Makes the swap chain anew, and its surface too if that was lost. An acquired image is given up.
    fn configure(&mut self, size: UVec2) -> Result<Features, SwapchainError>;

    /// Waits a second at most for the next image. The one before it must have been presented or given up.
    fn acquire(&mut self) -> Result<BackBuffer, SwapchainError>;

    /// Queues the acquired image for the screen. Each `id` is larger than the one before it.
    fn present(&mut self, id: u64);

    /// The swap chain's handle, unless it could not be made.
    fn handle(&mut self) -> Option<vk::SwapchainKHR>;
}

/// `VK_KHR_present_wait`.
pub(super) struct PresentWait(ash::khr::present_wait::Device);

impl PresentWait {
    /// Returns `None` if the device lacks the extension.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        // SAFETY: the device is only asked for the addresses of functions.
        let device =
            unsafe { gpu.device.as_hal::<wgpu::hal::api::Vulkan>() }.filter(|_| gpu.extensions().present_wait)?;
        Some(Self(ash::khr::present_wait::Device::new(device.shared_instance().raw_instance(), device.raw_device())))
    }

    /// Returns whether the present with this `id` has reached the screen in time.
    pub fn wait(&self, swapchain: &mut dyn Swapchain, id: u64, timeout: Duration) -> bool {
        let Some(handle) = swapchain.handle() else { return false };
        // SAFETY: the swap chain is this device's, is not retired, and is borrowed exclusively during the wait.
        let waited = unsafe { self.0.wait_for_present(handle, id, timeout.as_nanos() as u64) };
        matches!(waited, Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR))
    }
}
