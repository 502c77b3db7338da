//! The commands that are counted. The counters are in a mapped file, so that another process can read them at any time.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use memmap2::MmapRaw;

use super::{FOLDER, SETTINGS, device, structures};
use crate::records::Counter;

static COUNTERS: LazyLock<MmapRaw> = LazyLock::new(|| MmapRaw::map_raw(&FOLDER.counter_file()).unwrap());

/// Makes this process known to whoever reads the counts.
pub fn open() {
    LazyLock::force(&COUNTERS);
}

fn counter(counter: Counter) -> &'static AtomicU64 {
    // SAFETY: the mapping is aligned to a page, has a word for each counter, and is never unmapped.
    unsafe { AtomicU64::from_ptr(COUNTERS.as_mut_ptr().cast::<u64>().add(counter as usize)) }
}

/// Returns the count before the addition.
pub fn add(which: Counter, amount: u64) -> u64 {
    counter(which).fetch_add(amount, Ordering::Relaxed)
}

pub fn memory_bytes() -> u64 {
    counter(Counter::MemoryBytes).load(Ordering::Relaxed)
}

pub unsafe extern "system" fn allocate_memory(
    handle: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    allocator: *const vk::AllocationCallbacks,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
    unsafe {
        let is_import = structures::find::<vk::ImportMemoryHostPointerInfoEXT>((*info).p_next).is_some();
        if is_import && SETTINGS.refuses_host_memory {
            return vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
        }
        let device = device::of(handle);
        let result = (device.next.fp_v1_0().allocate_memory)(handle, info, allocator, memory);
        if result != vk::Result::SUCCESS {
            return result;
        }

        add(Counter::Allocations, 1);
        if is_import {
            add(Counter::HostImports, 1);
        } else {
            add(Counter::MemoryBytes, (*info).allocation_size);
            device.allocation_bytes.lock().unwrap().insert(*memory, (*info).allocation_size);
        }
        result
    }
}

pub unsafe extern "system" fn free_memory(
    handle: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
    unsafe {
        let device = device::of(handle);
        if let Some(bytes) = device.allocation_bytes.lock().unwrap().remove(&memory) {
            counter(Counter::MemoryBytes).fetch_sub(bytes, Ordering::Relaxed);
        }
        device.next.free_memory(memory, allocator.as_ref());
    }
}

/// Defines a hook that adds to a counter and then calls the next layer's command of the same name.
macro_rules! counted {
    ($table:ident.$command:ident($handle:ident: $handle_type:ty, $($name:ident: $type:ty),*) => $counter:ident += $amount:expr) => {
        pub unsafe extern "system" fn $command($handle: $handle_type, $($name: $type),*) -> vk::Result {
            add(Counter::$counter, u64::from($amount));
            // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
            unsafe { (device::of($handle).next.$table().$command)($handle, $($name),*) }
        }
    };
}

counted!(fp_v1_0.create_buffer(
    handle: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    buffer: *mut vk::Buffer
) => Buffers += 1_u32);

counted!(fp_v1_0.create_image(
    handle: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    image: *mut vk::Image
) => Images += 1_u32);

counted!(fp_v1_0.create_graphics_pipelines(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline
) => GraphicsPipelines += count);

counted!(fp_v1_0.create_compute_pipelines(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline
) => ComputePipelines += count);

counted!(fp_v1_0.queue_submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence
) => Submissions += 1_u32);

counted!(fp_v1_3.queue_submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence
) => Submissions += 1_u32);
