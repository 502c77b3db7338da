//! Opening Vulkan and a GPU's device, with the extensions that wgpu does not enable by itself.

use ash::ext::external_memory_host;
use ash::khr::{get_surface_capabilities2, present_id, present_wait};
use ash::nv::present_barrier;
use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan::{self, CreateInstanceCallback};

use crate::gpu::GpuError;
use crate::queue_lock;

/// What a node's windows need of its device, beyond what wgpu's swap chains do.
#[derive(Debug, Clone, Copy, Default)]
pub struct DeviceNeeds {
    /// Whether a swap chain of our own shares the queue with wgpu.
    pub custom_swapchain: bool,
    /// Whether a window is to join the present barrier.
    pub present_barrier: bool,
}

/// What a device was opened with for showing pictures.
#[derive(Debug, Clone, Copy)]
pub struct Extensions {
    /// `VK_KHR_present_id` and `VK_KHR_present_wait`.
    pub present_wait: bool,
    /// `VK_NV_present_barrier`.
    pub present_barrier: bool,
    /// Whether every use of the queue takes the [`queue_lock`].
    pub queue_lock: bool,
}

impl Extensions {
    fn of(adapter: &vulkan::Adapter, needs: DeviceNeeds) -> Self {
        let has = |name| adapter.physical_device_capabilities().supports_extension(name);
        let instance = adapter.shared_instance();
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
        let mut barrier = vk::PhysicalDevicePresentBarrierFeaturesNV::default();
        let mut features = vk::PhysicalDeviceFeatures2::default();
        if has(present_id::NAME) && has(present_wait::NAME) {
            features = features.push_next(&mut id).push_next(&mut wait);
        }
        let can_ask_surfaces = instance.extensions().contains(&get_surface_capabilities2::NAME);
        if needs.present_barrier && can_ask_surfaces && has(present_barrier::NAME) {
            features = features.push_next(&mut barrier);
        }
        if !features.p_next.is_null() {
            // SAFETY: the device has the extensions that are asked about, and those need this function.
            unsafe {
                instance.raw_instance().get_physical_device_features2(adapter.raw_physical_device(), &mut features)
            };
        }
        Self {
            present_wait: id.present_id == vk::TRUE && wait.present_wait == vk::TRUE,
            present_barrier: barrier.present_barrier == vk::TRUE,
            queue_lock: needs.custom_swapchain,
        }
    }
}

/// Opens Vulkan so that a surface can be asked whether it has a present barrier.
pub(crate) fn open_instance_for_barrier(descriptor: wgpu::InstanceDescriptor) -> Result<wgpu::Instance, GpuError> {
    let descriptor = wgpu::hal::InstanceDescriptor {
        name: "wgpu",
        flags: descriptor.flags,
        memory_budget_thresholds: descriptor.memory_budget_thresholds,
        backend_options: descriptor.backend_options,
        telemetry: None,
        display: None,
    };
    let add_extension: Box<CreateInstanceCallback<'_>> = Box::new(|arguments| {
        // SAFETY: the loader is open, and no layer is named.
        let offered = unsafe { arguments.entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        if offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(get_surface_capabilities2::NAME)) {
            arguments.extensions.push(get_surface_capabilities2::NAME);
        }
    });
    // SAFETY: the callback only adds an extension that the loader has, and the new instance is handed on untouched.
    unsafe {
        let instance = vulkan::Instance::init_with_callback(&descriptor, Some(add_extension));
        Ok(wgpu::Instance::from_hal::<Vulkan>(instance.map_err(|_| GpuError::NoDriver)?))
    }
}

/// Opens the device with the adapter's own limits, and with every feature and extension that is used if it is there.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    needs: DeviceNeeds,
) -> Result<(wgpu::Device, wgpu::Queue, Extensions), GpuError> {
    let wanted = wgpu::Features::IMMEDIATES
        | wgpu::Features::MULTI_DRAW_INDIRECT_COUNT
        | wgpu::Features::INDIRECT_FIRST_INSTANCE
        | wgpu::Features::SHADER_INT64
        | wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX
        | wgpu::Features::TIMESTAMP_QUERY
        | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | wgpu::Features::TEXTURE_COMPRESSION_BC
        | wgpu::Features::TEXTURE_FORMAT_16BIT_NORM
        | wgpu::Features::FLOAT32_FILTERABLE;
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    };

    // SAFETY: the adapter is only asked what it has and opened. Nothing of it is destroyed.
    let vulkan = unsafe { adapter.as_hal::<Vulkan>() }.ok_or(GpuError::NoDriver)?;
    let extensions = Extensions::of(&vulkan, needs);
    let opened = open_vulkan(&vulkan, &descriptor, extensions)?;
    // SAFETY: the device was opened from this adapter, with this descriptor's features.
    let (device, queue) = unsafe { adapter.create_device_from_hal(opened, &descriptor) }?;
    Ok((device, queue, extensions))
}

fn open_vulkan(
    adapter: &vulkan::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
    extensions: Extensions,
) -> Result<wgpu::hal::OpenDevice<Vulkan>, GpuError> {
    /// wgpu draws and presents on the first queue of the first family.
    const FAMILY: u32 = 0;
    const QUEUE: u32 = 0;
    let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = descriptor;

    // Start from what wgpu needs.
    let mut names = adapter.required_device_extensions(*required_features);
    let mut features = adapter.physical_device_features(&names, *required_features);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(FAMILY).queue_priorities(&[1.0])];
    let mut info = features.add_to_device_create(vk::DeviceCreateInfo::default().queue_create_infos(&queues));

    // Add our own.
    let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
    let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
    let mut barrier = vk::PhysicalDevicePresentBarrierFeaturesNV::default().present_barrier(true);
    if adapter.physical_device_capabilities().supports_extension(external_memory_host::NAME) {
        names.push(external_memory_host::NAME);
    }
    if extensions.present_wait {
        names.extend([present_id::NAME, present_wait::NAME]);
        info = info.push_next(&mut id).push_next(&mut wait);
    }
    if extensions.present_barrier {
        names.push(present_barrier::NAME);
        info = info.push_next(&mut barrier);
    }

    let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let info = info.enabled_extension_names(&pointers);
    let instance = adapter.shared_instance();
    let refused = |cause: &dyn std::error::Error| GpuError::Failed(format!("it cannot be opened ({cause})"));
    // SAFETY: the features and the limits are the adapter's own, and only extensions that it has were added. wgpu is
    // told of the same ones and of the one queue, and it owns the device from here on.
    unsafe {
        let created = instance.raw_instance().create_device(adapter.raw_physical_device(), &info, None);
        let mut device = created.map_err(|error| refused(&error))?;
        if extensions.queue_lock {
            device = queue_lock::install(instance.entry(), instance.raw_instance(), &device);
        }
        adapter
            .device_from_raw(device, None, &names, *required_features, required_limits, memory_hints, FAMILY, QUEUE)
            .map_err(|error| refused(&error))
    }
}
