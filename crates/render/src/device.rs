//! Opening a GPU's device, with the Vulkan extensions that wgpu does not enable by itself.

use ash::ext::external_memory_host;
use ash::khr::{present_id, present_wait};
use ash::vk;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan::CreateDeviceCallback;

use crate::gpu::{Gpu, GpuError};

/// The extensions for showing pictures that a device has.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Extensions {
    /// `VK_KHR_present_id` and `VK_KHR_present_wait`.
    pub present_wait: bool,
}

impl Extensions {
    fn of(adapter: &wgpu::hal::vulkan::Adapter) -> Self {
        let has = |name| adapter.physical_device_capabilities().supports_extension(name);
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
        if has(present_id::NAME) && has(present_wait::NAME) {
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut id).push_next(&mut wait);
            let instance = adapter.shared_instance().raw_instance();
            // SAFETY: the device has the extensions that are asked about, and those need this function.
            unsafe { instance.get_physical_device_features2(adapter.raw_physical_device(), &mut features) };
        }
        Self { present_wait: id.present_id == vk::TRUE && wait.present_wait == vk::TRUE }
    }
}

impl Gpu {
    /// The functions of `VK_KHR_present_wait`, if the device has them.
    pub(crate) fn present_wait(&self) -> Option<present_wait::Device> {
        // SAFETY: the device is only asked for the addresses of functions.
        let device = unsafe { self.device.as_hal::<Vulkan>() }.filter(|_| self.extensions.present_wait)?;
        Some(present_wait::Device::new(device.shared_instance().raw_instance(), device.raw_device()))
    }
}

/// Opens the device with the adapter's own limits, and with every feature and extension that is used if it is there.
pub(crate) fn open(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue, Extensions), GpuError> {
    let wanted = wgpu::Features::IMMEDIATES
        | wgpu::Features::TIMESTAMP_QUERY
        | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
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
    let imports_host_memory = vulkan.physical_device_capabilities().supports_extension(external_memory_host::NAME);
    let extensions = Extensions::of(&vulkan);
    let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
    let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
    let features = (&mut id, &mut wait);
    let add_extensions: Box<CreateDeviceCallback<'_>> = Box::new(move |arguments| {
        let (id, wait) = features;
        if imports_host_memory {
            arguments.extensions.push(external_memory_host::NAME);
        }
        if extensions.present_wait {
            arguments.extensions.extend([present_id::NAME, present_wait::NAME]);
            *arguments.create_info = arguments.create_info.push_next(id).push_next(wait);
        }
    });
    // SAFETY: the features and the limits are the adapter's own, and only extensions that it has are added.
    let opened = unsafe {
        vulkan.open_with_callback(
            descriptor.required_features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            Some(add_extensions),
        )
    };
    let opened = opened.map_err(|error| GpuError::Failed(format!("it cannot be opened ({error})")))?;
    // SAFETY: the device was opened from this adapter, with this descriptor's features.
    let (device, queue) = unsafe { adapter.create_device_from_hal(opened, &descriptor) }?;
    Ok((device, queue, extensions))
}
