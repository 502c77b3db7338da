//! What a GPU's driver says of its memory, and how much of that a process takes for its data.

use ash::ext::memory_budget;
use ash::vk;
use wgpu::hal::api::Vulkan;

use crate::gpu::Gpu;

/// The software driver's heap is the host's memory, or has a made-up size. So its room is fixed.
const SOFTWARE_ROOM_BYTES: u64 = 1_024_000_000;
/// However full the GPU is, data gets this much, and the driver decides what to move to the host's memory.
const MIN_ROOM_BYTES: u64 = 64_000_000;

/// The bytes of geometry, textures and voxels that a renderer may keep on `gpu` now. It already holds `resident_bytes`.
pub(crate) fn room_for_data(gpu: &Gpu, resident_bytes: u64) -> u64 {
    match Heap::of(gpu) {
        Some(heap) if !gpu.is_software() => heap.room_for_data(resident_bytes),
        _ => SOFTWARE_ROOM_BYTES,
    }
}

/// The room of a GPU on which nothing else runs. GPUs of one model agree on it.
pub(crate) fn nominal_room(gpu: &Gpu) -> u64 {
    match Heap::of(gpu) {
        Some(heap) if !gpu.is_software() => {
            Heap { available_bytes: heap.bytes, used_bytes: 0, ..heap }.room_for_data(0)
        }
        _ => SOFTWARE_ROOM_BYTES,
    }
}

/// The size of the largest allocation that the driver promises to try.
pub fn max_allocation_bytes(gpu: &Gpu) -> u64 {
    // SAFETY: the adapter is only asked what it has.
    let Some(adapter) = (unsafe { gpu.adapter.as_hal::<Vulkan>() }) else { return u64::MAX };
    if !has_vulkan_1_1(&adapter) {
        return u64::MAX;
    }
    let instance = adapter.shared_instance().raw_instance();
    let mut limits = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
    // SAFETY: the physical device belongs to the instance, and Vulkan 1.1 has this call and this structure.
    unsafe { instance.get_physical_device_properties2(adapter.raw_physical_device(), &mut properties) };
    limits.max_memory_allocation_size
}

fn has_vulkan_1_1(adapter: &wgpu::hal::vulkan::Adapter) -> bool {
    let instance_version = adapter.shared_instance().instance_api_version();
    let device_version = adapter.physical_device_capabilities().properties().api_version;
    instance_version.min(device_version) >= vk::API_VERSION_1_1
}

/// A GPU's largest device-local heap, at one moment.
#[derive(Debug, Clone, Copy)]
struct Heap {
    bytes: u64,
    /// The bytes that other processes leave to this one, including those that it uses.
    available_bytes: u64,
    /// The bytes that this process uses: data, render targets, swap chains and all else.
    used_bytes: u64,
    /// Whether the heap is the host's own memory, as an integrated GPU's is.
    is_host_memory: bool,
}

impl Heap {
    fn of(gpu: &Gpu) -> Option<Self> {
        let allocator = gpu.device.generate_allocator_report()?;
        // SAFETY: the adapter is only asked what it has.
        let adapter = unsafe { gpu.adapter.as_hal::<Vulkan>() }?;
        let instance = adapter.shared_instance().raw_instance();
        let physical_device = adapter.raw_physical_device();
        let is_host_memory = gpu.adapter.get_info().device_type == wgpu::DeviceType::IntegratedGpu;

        // SAFETY: the physical device belongs to the instance.
        let memory = unsafe { instance.get_physical_device_memory_properties(physical_device) };
        let heaps = memory.memory_heaps_as_slice().iter().enumerate();
        let local_heaps = heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let (index, heap) = local_heaps.max_by_key(|(_, heap)| heap.size)?;

        let has_budget = adapter.physical_device_capabilities().supports_extension(memory_budget::NAME);
        if !has_budget || !has_vulkan_1_1(&adapter) {
            // What other processes use is unknown, so they are left half of the heap.
            let available_bytes = heap.size / 2;
            return Some(Self {
                bytes: heap.size,
                available_bytes,
                used_bytes: allocator.total_allocated_bytes,
                is_host_memory,
            });
        }

        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: Vulkan 1.1 has this call, and the physical device has the extension of the chained structure.
        unsafe { instance.get_physical_device_memory_properties2(physical_device, &mut properties) };
        // The driver counts the allocator's blocks whole, but their gaps can be filled again.
        let gap_bytes = allocator.total_reserved_bytes.saturating_sub(allocator.total_allocated_bytes);
        let used_bytes = budget.heap_usage[index].saturating_sub(gap_bytes);
        Some(Self { bytes: heap.size, available_bytes: budget.heap_budget[index], used_bytes, is_host_memory })
    }

    /// Each process takes a fixed fraction of what the others leave. So nodes that share a GPU settle on equal parts
    /// without knowing of each other, and some memory is always free for new targets or for a node that joins.
    fn room_for_data(self, resident_bytes: u64) -> u64 {
        let allowed_bytes = if self.is_host_memory { self.available_bytes / 2 } else { self.available_bytes / 5 * 4 };
        let other_bytes = self.used_bytes.saturating_sub(resident_bytes);
        allowed_bytes.saturating_sub(other_bytes).max(MIN_ROOM_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use glam::UVec2;

    use super::*;
    use crate::resources::target;

    const MB: u64 = 1_000_000;

    #[test]
    fn the_room_follows_the_heap_and_leaves_out_all_that_is_not_data() {
        let card =
            Heap { bytes: 12_000 * MB, available_bytes: 10_000 * MB, used_bytes: 3_500 * MB, is_host_memory: false };
        assert_eq!(card.room_for_data(3_000 * MB), 7_500 * MB);
        assert_eq!(Heap { is_host_memory: true, ..card }.room_for_data(3_000 * MB), 4_500 * MB);
        assert_eq!(Heap { available_bytes: 500 * MB, ..card }.room_for_data(3_000 * MB), MIN_ROOM_BYTES);
    }

    #[test]
    fn nodes_that_share_a_card_never_overfill_it_and_settle_on_equal_parts() {
        const CARD_BYTES: u64 = 8_000 * MB;
        const TARGET_BYTES: u64 = 200 * MB;
        let mut used = [0; 3];
        for node in (0..used.len()).cycle().take(90) {
            let others = used.iter().sum::<u64>() - used[node];
            let used_bytes = used[node].max(TARGET_BYTES);
            let heap =
                Heap { bytes: CARD_BYTES, available_bytes: CARD_BYTES - others, used_bytes, is_host_memory: false };
            used[node] = TARGET_BYTES + heap.room_for_data(used_bytes - TARGET_BYTES);
            assert!(others + used[node] < CARD_BYTES, "{used:?}");
        }
        assert!(used.iter().all(|bytes| (2_400 * MB..2_500 * MB).contains(bytes)), "{used:?}");
    }

    #[test]
    fn a_render_target_takes_room_from_the_data() {
        let gpu = Gpu::open(None, 0).unwrap();
        let before = Heap::of(&gpu).unwrap();
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
        let _target = target(&gpu, UVec2::splat(4096), crate::COLOR_FORMAT, 1, usage);
        // Other programs may change what is available meanwhile.
        let after = Heap { available_bytes: before.available_bytes, ..Heap::of(&gpu).unwrap() };
        assert!(after.room_for_data(0) + 60 * MB < before.room_for_data(0), "{before:?} {after:?}");
        assert!(max_allocation_bytes(&gpu) >= 1 << 30, "Vulkan promises that much");
    }
}
