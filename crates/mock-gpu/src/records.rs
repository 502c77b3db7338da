//! What the layer records of a process.

use serde::{Deserialize, Serialize};

/// How much a process has asked of its GPU so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Allocations of device memory, imports included.
    pub allocations: u64,
    /// Buffers created.
    pub buffers: u64,
    /// Images created, not counting those of swap chains.
    pub images: u64,
    /// Graphics pipelines created.
    pub graphics_pipelines: u64,
    /// Compute pipelines created.
    pub compute_pipelines: u64,
    /// Calls that submit work to a queue.
    pub submissions: u64,
    /// Imports of host memory that succeeded.
    pub host_imports: u64,
    /// The bytes of device memory that are allocated now, not counting imports.
    pub memory_bytes: u64,
}

/// A count's place in a process's file of counters.
#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Allocations,
    Buffers,
    Images,
    GraphicsPipelines,
    ComputePipelines,
    Submissions,
    HostImports,
    MemoryBytes,
    Swapchains,
}

impl Counter {
    pub(crate) const COUNT: usize = Self::Swapchains as usize + 1;
}

impl Counts {
    pub(crate) fn from_counters(value: impl Fn(Counter) -> u64) -> Self {
        Self {
            allocations: value(Counter::Allocations),
            buffers: value(Counter::Buffers),
            images: value(Counter::Images),
            graphics_pipelines: value(Counter::GraphicsPipelines),
            compute_pipelines: value(Counter::ComputePipelines),
            submissions: value(Counter::Submissions),
            host_imports: value(Counter::HostImports),
            memory_bytes: value(Counter::MemoryBytes),
        }
    }

    /// Returns by how much each count has grown. Memory that has shrunk gives zero.
    pub fn since(&self, earlier: &Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    fn combine(&self, other: &Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            allocations: operation(self.allocations, other.allocations),
            buffers: operation(self.buffers, other.buffers),
            images: operation(self.images, other.images),
            graphics_pipelines: operation(self.graphics_pipelines, other.graphics_pipelines),
            compute_pipelines: operation(self.compute_pipelines, other.compute_pipelines),
            submissions: operation(self.submissions, other.submissions),
            host_imports: operation(self.host_imports, other.host_imports),
            memory_bytes: operation(self.memory_bytes, other.memory_bytes),
        }
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, counts| sum.combine(&counts, u64::saturating_add))
    }
}

/// Names one swap chain among those of all processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SwapchainId {
    /// The process that created the swap chain.
    pub pid: u32,
    /// How many swap chains that process had created before.
    pub number: u64,
}

/// A swap chain that was created.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Swapchain {
    /// The swap chain's name in other records.
    pub id: SwapchainId,
    /// The number of the monitor. Each surface has its own, which all of its swap chains share.
    pub monitor: u32,
    /// The width and height in pixels.
    pub size: [u32; 2],
    /// The images' `VkFormat`.
    pub format: i32,
    /// How many layers an image has, which is two for stereo.
    pub layers: u32,
    /// How many images were asked for.
    pub images: u32,
    /// Whether `VK_NV_present_barrier` was enabled for the swap chain.
    pub has_present_barrier: bool,
    /// The time from one refresh to the next, if monitors are emulated.
    pub refresh_s: Option<f64>,
}

/// One image that was presented. Its times are those of [`now_s`](crate::now_s).
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Present {
    /// The swap chain that the image belongs to.
    pub swapchain: SwapchainId,
    /// The id given by `VK_KHR_present_id`.
    pub present_id: Option<u64>,
    /// When the program called `vkQueuePresentKHR`.
    pub called_s: f64,
    /// When the image reaches the screen. Without emulated monitors, that is the time of the call.
    pub shown_s: f64,
}

/// The image that a swap chain presented last.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Picture {
    /// The swap chain that the image belongs to.
    pub swapchain: SwapchainId,
    /// The width and height in pixels.
    pub size: [u32; 2],
    /// The bits of each channel: 8 or 10.
    pub bits: u32,
    /// Each layer's red, green and blue as they are stored, in rows from the top. In stereo, the left eye is first.
    pub layers: Vec<Vec<[u16; 3]>>,
}
