//! What the mock GPU has, and how it fails.

use std::ffi::CStr;

use ash::{ext, khr, nv};
use serde::{Deserialize, Serialize};

/// The default is a discrete GPU that draws right pictures, and whose swap chains are the driver's own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Draws are dropped and render passes shrink to one pixel, so drawing takes no time and the pictures are wrong.
    /// Copies and compute passes still run.
    pub drops_draws: bool,
    /// Each surface is on an emulated monitor, and the GPU has `VK_KHR_present_id` and `VK_KHR_present_wait`.
    pub monitors: Option<Monitors>,
    /// Swap chains may have two layers. The window shows the first, and the last [`Picture`](crate::Picture) is kept.
    pub has_stereo: bool,
    /// The GPU has `VK_NV_present_barrier`. Its use is recorded, but it holds back no present.
    pub has_present_barrier: bool,
    /// The last [`Picture`](crate::Picture) of every swap chain is kept.
    pub keeps_pictures: bool,
    /// The formats that surfaces offer.
    pub surface_formats: SurfaceFormats,
    /// The names of device extensions that are not offered, whether they are the driver's or the layer's.
    pub hidden_extensions: Vec<String>,
    /// The reported size of the GPU's memory. With it, the GPU has `VK_EXT_memory_budget`.
    pub heap_bytes: Option<u64>,
    /// Every import by `VK_EXT_external_memory_host` fails.
    pub refuses_host_memory: bool,
    /// No swap chain can be created.
    pub refuses_swapchains: bool,
    /// The GPU says that it cannot present to any surface.
    pub cannot_present: bool,
    /// A fault that strikes while windows are presenting.
    pub surface_fault: Option<SurfaceFault>,
}

/// Emulated monitors. Whatever its present mode, a swap chain shows its images in order, one at each refresh.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Monitors {
    /// The nominal refresh rate.
    pub hz: f64,
    /// Whether all monitors refresh at the same moments.
    pub is_genlocked: bool,
}

/// The formats that surfaces offer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum SurfaceFormats {
    /// The driver's own.
    #[default]
    Driver,
    /// Those of the driver's that are not sRGB.
    NoSrgb,
    /// The driver's, and 10-bit ones.
    TenBit,
    /// Only 10-bit ones, as on an X screen of depth 30.
    OnlyTenBit,
}

/// A fault that strikes a swap chain when an image is acquired.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SurfaceFault {
    /// What the swap chain reports from then on.
    pub kind: FaultKind,
    /// How many presents a swap chain makes before it is struck.
    pub after_presents: usize,
    /// How many swap chains of each process are struck.
    pub times: u32,
}

/// What a swap chain reports once a [`SurfaceFault`] has struck.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The surface is lost, and only a new surface helps.
    Lost,
    /// The swap chain still presents, but should be replaced.
    Suboptimal,
    /// The swap chain must be replaced.
    OutOfDate,
}

impl Monitors {
    /// Monitors that each have a phase of their own, and whose rates are up to 0.1% apart.
    pub fn free_running(hz: f64) -> Self {
        Self { hz, is_genlocked: false }
    }

    /// Monitors that all refresh at the same moments.
    pub fn genlocked(hz: f64) -> Self {
        Self { hz, is_genlocked: true }
    }
}

impl Settings {
    /// The device extensions that the layer offers on top of the driver's.
    pub(crate) fn added_extensions(&self) -> Vec<&'static CStr> {
        let mut added = Vec::new();
        if self.monitors.is_some() {
            added.extend([khr::present_id::NAME, khr::present_wait::NAME]);
        }
        if self.has_present_barrier {
            added.push(nv::present_barrier::NAME);
        }
        if self.heap_bytes.is_some() {
            added.push(ext::memory_budget::NAME);
        }
        added.retain(|name| !self.hides(name));
        added
    }

    pub(crate) fn hides(&self, extension: &CStr) -> bool {
        self.hidden_extensions.iter().any(|hidden| hidden.as_bytes() == extension.to_bytes())
    }
}
