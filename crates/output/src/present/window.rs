//! What an output needs to know of its window.

use std::time::{Duration, Instant};

use glam::UVec2;
use wgpu::rwh::{HasDisplayHandle, HasWindowHandle};

/// A window, and what its desktop knows of it.
pub trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync {
    /// What the site asks of the window's swap chain. This never changes.
    fn options(&self) -> OutputOptions;
    /// The window's size in pixels, as it is now.
    fn size(&self) -> UVec2;
    /// Whether none of the window can be seen.
    fn is_hidden(&self) -> bool;
    /// The period that the desktop states for the window's monitor.
    fn nominal_refresh(&self) -> Option<Duration>;
    /// Whether the desktop shows only whole pictures and says when it does. If so, the wait for the refresh is not left
    /// to the driver, which would hold the GPU's queue meanwhile.
    fn paces_frames(&self) -> bool;
    /// Asks the desktop to report when the picture that is presented next is on the screen.
    fn request_feedback(&self);
    /// Waits for that report, and returns the time in it. A desktop that makes no reports returns `None` at once.
    fn await_shown(&self, timeout: Duration) -> Option<Instant>;
}

/// What a site asks of a window's swap chain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OutputOptions {
    /// Whether pictures change at the monitor's refresh.
    pub vsync: bool,
    /// Whether the swap chain is to have a layer for each eye.
    pub quad_buffer: bool,
    /// Whether the swap chain is to join the driver's present barrier.
    pub present_barrier: bool,
    /// Whether the pictures have more than 8 bits to a channel.
    pub prefers_deep_color: bool,
}
