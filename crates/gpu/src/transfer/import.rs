//! Giving the GPU shared memory as a buffer, by `VK_EXT_external_memory_host`.

use std::sync::Arc;

use ash::ext::external_memory_host;
use ash::vk;
use cyclorama_platform::SharedMemory;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan;

use crate::gpu::Gpu;

const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// A buffer whose bytes are those of `memory`, or `None` if the driver refuses. Some take only private memory.
pub(super) fn import(gpu: &Gpu, memory: &Arc<SharedMemory>) -> Option<wgpu::Buffer> {
    let size = memory.as_ptr().len() as u64;
    // SAFETY: the device is only used to make objects of our own. Nothing of wgpu's is destroyed.
    let device = unsafe { gpu.device.as_hal::<Vulkan>() }?;
    let is_possible = device.enabled_device_extensions().contains(&external_memory_host::NAME)
        && size <= gpu.device.limits().max_buffer_size
        && is_aligned(&device, memory);
    if !is_possible {
        return None;
    }

    let mut objects = Objects {
        device: device.raw_device().clone(),
        buffer: vk::Buffer::null(),
        allocation: vk::DeviceMemory::null(),
        memory: memory.clone(),
    };
    objects.create(&device).ok()?;
    let descriptor = wgpu::BufferDescriptor {
        label: Some("ring"),
        size,
        usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    };
    // SAFETY: the buffer was made on this device with the descriptor's size and usage, and its memory is initialised.
    // It lives until wgpu calls back, which wgpu does when the GPU is done with it and before the device ends.
    Some(unsafe {
        let buffer = vulkan::Buffer::from_raw_externally_owned(objects.buffer, Box::new(move || drop(objects)));
        gpu.device.create_buffer_from_hal::<Vulkan>(buffer, &descriptor)
    })
}

fn is_aligned(device: &vulkan::Device, memory: &SharedMemory) -> bool {
    let mut of_host_memory = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut of_host_memory);
    let instance = device.shared_instance().raw_instance();
    // SAFETY: the physical device is this instance's, and has the extension whose properties are asked for.
    unsafe { instance.get_physical_device_properties2(device.raw_physical_device(), &mut properties) };
    let alignment = of_host_memory.min_imported_host_pointer_alignment as usize;
    let bytes = memory.as_ptr();
    bytes.addr().is_multiple_of(alignment) && bytes.len().is_multiple_of(alignment)
}

/// The Vulkan objects of an import. Those that were never made are null.
struct Objects {
    device: ash::Device,
    buffer: vk::Buffer,
    allocation: vk::DeviceMemory,
    /// The mapping must outlast the allocation.
    memory: Arc<SharedMemory>,
}

impl Objects {
    fn create(&mut self, device: &vulkan::Device) -> Result<(), vk::Result> {
        let size = self.memory.as_ptr().len() as u64;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE_TYPE);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST
            | vk::BufferUsageFlags::STORAGE_BUFFER;
        let buffer_info = vk::BufferCreateInfo::default().size(size).usage(usage).push_next(&mut external);
        // SAFETY: the extension is enabled, and the size is within the device's limit.
        self.buffer = unsafe { self.device.create_buffer(&buffer_info, None) }?;

        let mut import_info = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HANDLE_TYPE)
            .host_pointer(self.memory.as_ptr().cast());
        let allocate_info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(self.memory_type(device)?)
            .push_next(&mut import_info);
        // SAFETY: the mapping is aligned as the driver asks, and is kept until the allocation is freed. The memory type
        // fits both the mapping and the buffer, which needs no more than the mapping has.
        unsafe {
            self.allocation = self.device.allocate_memory(&allocate_info, None)?;
            self.device.bind_buffer_memory(self.buffer, self.allocation, 0)
        }
    }

    /// A type that is coherent, so that neither side has caches to flush.
    fn memory_type(&self, device: &vulkan::Device) -> Result<u32, vk::Result> {
        let instance = device.shared_instance().raw_instance();
        let query =
            external_memory_host::Device::new(instance, &self.device).fp().get_memory_host_pointer_properties_ext;
        let mut of_mapping = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: the handles are this device's, its extension is enabled, and the pointer is to an aligned mapping.
        let (of_buffer, of_gpu) = unsafe {
            query(self.device.handle(), HANDLE_TYPE, self.memory.as_ptr().cast(), &mut of_mapping).result()?;
            (
                self.device.get_buffer_memory_requirements(self.buffer),
                instance.get_physical_device_memory_properties(device.raw_physical_device()),
            )
        };
        let allowed = of_mapping.memory_type_bits & of_buffer.memory_type_bits;
        let fits = |&index: &u32| {
            let flags = of_gpu.memory_types[index as usize].property_flags;
            allowed >> index & 1 == 1 && flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
        };
        let has_room = of_buffer.size <= self.memory.as_ptr().len() as u64;
        (0..of_gpu.memory_type_count).find(fits).filter(|_| has_room).ok_or(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // SAFETY: both were made on this device or are null, and the GPU no longer uses them.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.allocation, None);
        }
    }
}
