//! Why a window shows nothing, or not what its site asks for.

use super::swapchain::SwapchainError;

/// Why a window can never show a picture.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// The drivers do not know this kind of desktop.
    #[error("no Vulkan driver can draw on this desktop ({0})")]
    NoSurface(#[from] wgpu::CreateSurfaceError),
    /// The driver does not say what the window can show.
    #[error("the driver cannot draw in its window ({0})")]
    Unanswered(#[from] ash::vk::Result),
    /// The window has none of the formats that pictures can be shown in.
    #[error("its desktop offers no format with 8 or 10 bits to a channel; set the desktop's depth to 24 or 30")]
    NoFormat,
}

/// What is wrong with a window while the show goes on. Each message follows the display's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Trouble {
    /// The window gets no image to draw on, and is tried again and again.
    #[error("shows nothing, because {0}; check that the node's \"gpu\" drives its \"desktop\"")]
    NoImage(SwapchainError),
    /// The window's pictures are presented, but are not reported on the screen.
    #[error("misses its frames, because its pictures do not reach the screen; is it covered, or its monitor off?")]
    Stalled,
    /// The site asks for quad-buffer stereo.
    #[error(
        "shows the eyes in turn, frame by frame, because the driver offers no quad-buffer stereo on its desktop; that \
         needs a workstation GPU with stereo switched on"
    )]
    NoQuadBuffers,
    /// The site asks for the present barrier.
    #[error(
        "is kept in step by software alone, because the driver offers no present barrier on its desktop; that needs \
         an NVIDIA workstation GPU and a window that fills its screen"
    )]
    NoPresentBarrier,
}
