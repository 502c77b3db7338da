//! Opening a GPU's device, with the Vulkan extensions that wgpu does not enable by itself.

use ash::ext::external_memory_host;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan::CreateDeviceCallbackArgs;

use crate::gpu::GpuError;

/// Opens the device with the adapter's own limits, and with every feature and extension that is used if it is there.
pub(crate) fn open(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue), GpuError> {
    let wanted = wgpu::Features::TIMESTAMP_QUERY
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
    let add_extensions = |arguments: CreateDeviceCallbackArgs<'_, '_, '_>| {
        if imports_host_memory {
            arguments.extensions.push(external_memory_host::NAME);
        }
    };
    // SAFETY: the features and the limits are the adapter's own, and only extensions that it has are added.
    let opened = unsafe {
        vulkan.open_with_callback(
            descriptor.required_features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            Some(Box::new(add_extensions)),
        )
    };
    let opened = opened.map_err(|error| GpuError::Failed(format!("it cannot be opened ({error})")))?;
    // SAFETY: the device was opened from this adapter, with this descriptor's features.
    Ok(unsafe { adapter.create_device_from_hal(opened, &descriptor) }?)
}
