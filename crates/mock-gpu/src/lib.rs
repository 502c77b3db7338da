//! A Vulkan layer that makes Mesa's software driver stand in for a discrete GPU and its monitors. Tests and benchmarks
//! use it through `cyclorama_testbed::gpu`.
//!
//! The layer and its user share a [`Folder`]. The user writes the [`Settings`] there, and each process that loads the
//! layer writes its records. Like the testbed, the layer panics on whatever goes wrong, which ends the process.

mod clock;
mod folder;
mod layer;
mod records;
mod settings;

pub use self::clock::now_s;
pub use self::folder::Folder;
pub use self::records::{Counts, Picture, Present, Swapchain, SwapchainId};
pub use self::settings::{FaultKind, Monitors, Settings, SurfaceFault, SurfaceFormats};

/// The name by which the Vulkan loader knows the layer.
pub const LAYER_NAME: &str = "VK_LAYER_CYCLORAMA_mock_gpu";
/// The environment variable that holds the path of the [`Folder`].
pub const FOLDER_VARIABLE: &str = "CYCLORAMA_MOCK_GPU";
/// The name of the threads that the driver starts for a device.
pub const DRIVER_THREAD: &str = "gpu driver";
