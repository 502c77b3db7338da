//! Choosing and opening a GPU.

use std::sync::Arc;

/// One GPU, opened. Clones share it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Gpu {
    /// For making resources. It has the adapter's own limits.
    pub device: wgpu::Device,
    /// For uploads.
    pub queue: wgpu::Queue,
    /// For asking what the GPU is and can do.
    pub adapter: wgpu::Adapter,
    /// For making surfaces.
    pub instance: wgpu::Instance,
}

/// Why a GPU cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// No driver answered.
    #[error(
        "no Vulkan driver was found; install the GPU's driver, or draw in software with Mesa's \
         (on Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)"
    )]
    NoDriver,
    /// The site names a GPU that the host lacks.
    #[error("there is no GPU {index}; counted from 0, this machine has: {}", found.join(", "))]
    NoSuchGpu {
        /// As the site gave it.
        index: u32,
        /// The names of those that there are.
        found: Vec<String>,
    },
    /// The driver refused.
    #[error("the GPU cannot be opened: {0}")]
    Open(#[from] wgpu::RequestDeviceError),
    /// The GPU stopped answering.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl Gpu {
    /// Opens the GPU with that index or, without one, the `turn`-th of the best kind, so that nodes spread over a
    /// machine's GPUs. Real GPUs come before software.
    pub fn open(index: Option<u32>, turn: usize) -> Result<Self, GpuError> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        adapters.sort_by_key(rank);
        let best = rank(adapters.first().ok_or(GpuError::NoDriver)?);
        let adapter = match index {
            Some(index) => adapters.get(index as usize).ok_or_else(|| GpuError::NoSuchGpu {
                index,
                found: adapters.iter().map(|adapter| adapter.get_info().name).collect(),
            })?,
            None => &adapters[turn % adapters.partition_point(|adapter| rank(adapter) == best)],
        };
        let wanted = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & wanted,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        }))?;
        Ok(Self { device, queue, adapter: adapter.clone(), instance })
    }

    /// The GPU's name and its driver's version.
    pub fn name(&self) -> String {
        let info = self.adapter.get_info();
        format!("{}, {}", info.name, info.driver_info)
    }

    /// Whether the CPU does the drawing.
    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Blocks until that submission is done, or all of them.
    pub(crate) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        // The coordinator's progress deadline bounds this wait, and names the node.
        let polled = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        polled.map(drop).map_err(|error| GpuError::Failed(error.to_string()))
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }
}

/// Reports every later fault, the loss of the device included, in place of wgpu's panic.
pub fn on_fault(gpu: &Gpu, report: impl Fn(GpuError) + Clone + Send + Sync + 'static) {
    let lost = report.clone();
    gpu.device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| report(GpuError::Failed(error.to_string()))));
    gpu.device.set_device_lost_callback(move |_, why| lost(GpuError::Failed(format!("it was lost ({why})"))));
}

fn rank(adapter: &wgpu::Adapter) -> u8 {
    match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu => 2,
        wgpu::DeviceType::Other => 3,
        wgpu::DeviceType::Cpu => 4,
    }
}
