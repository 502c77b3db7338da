//! What an output asks of a swap chain, whoever has made it.

use std::time::Duration;

use ash::vk;
use glam::UVec2;

/// Why a swap chain gives no image.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(super) enum SwapchainError {
    #[error("the driver gives no image to draw on")]
    Timeout,
    #[error("the driver calls every new swap chain out of date")]
    Outdated,
    #[error("the driver has lost its surface")]
    Lost,
    #[error("the driver refuses a swap chain ({0})")]
    Refused(String),
}

/// The image that the next present shows.
pub(super) struct BackBuffer {
    pub view: wgpu::TextureView,
    /// Whether the swap chain suits the window as well as a new one would.
    pub is_optimal: bool,
}

/// Vulkan lets one thread at a time use a swap chain, so all of these take it exclusively.
pub(super) trait Swapchain: Send {
    /// Makes the swap chain anew, and its surface too if that was lost. An acquired image is given up.
    fn configure(&mut self, size: UVec2) -> Result<(), SwapchainError>;

    /// Waits a second at most for the next image. The one before it must have been presented or given up.
    fn acquire(&mut self) -> Result<BackBuffer, SwapchainError>;

    /// Queues the acquired image for the screen. Each `id` is larger than the one before it.
    fn present(&mut self, id: u64);

    /// The swap chain's handle, unless it could not be made.
    fn handle(&mut self) -> Option<vk::SwapchainKHR>;
}

/// `VK_KHR_present_wait`.
pub(super) struct PresentWait(pub ash::khr::present_wait::Device);

impl PresentWait {
    /// Returns whether the present with this `id` has reached the screen in time.
    pub fn wait(&self, swapchain: &mut dyn Swapchain, id: u64, timeout: Duration) -> bool {
        let Some(handle) = swapchain.handle() else { return false };
        // SAFETY: the swap chain is this device's, is not retired, and is borrowed exclusively during the wait.
        let waited = unsafe { self.0.wait_for_present(handle, id, timeout.as_nanos() as u64) };
        matches!(waited, Ok(()) | Err(vk::Result::SUBOPTIMAL_KHR))
    }
}
