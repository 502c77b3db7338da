//! Devices, and the drawing that is left out.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs;
use std::sync::{Arc, Mutex};

use ash::{khr, vk};

use super::dispatch::{self, Registry};
use super::{counters, instance, loader, physical_device};
use crate::DRIVER_THREAD;

static DEVICES: Registry<Device> = Registry::new();

pub struct Device {
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub next: ash::Device,
    pub next_swapchain: khr::swapchain::DeviceFn,
    /// The size of each living allocation that is not an import.
    pub allocation_bytes: Mutex<BTreeMap<vk::DeviceMemory, u64>>,
}

/// # Safety
/// The handle is that of a living device, queue or command buffer.
pub unsafe fn of(handle: impl vk::Handle) -> Arc<Device> {
    // SAFETY: all three kinds of handle are dispatchable.
    DEVICES.get(unsafe { dispatch::key(handle) }).expect("the device was created through the layer")
}

pub unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are the loader's, and are passed on to the next layer's own commands. The program's
    // features are in writable memory, since their structures are also those of queries, and they are restored.
    unsafe {
        let link = loader::take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let create = instance::of(gpu).next.fp_v1_0().create_device;

        // The loader keeps the added extensions' names from the driver, but the driver would refuse their features.
        let features = physical_device::added_features((*info).p_next);
        let requested: Vec<vk::Bool32> = features.iter().map(|feature| feature.replace(vk::FALSE)).collect();
        let result = as_driver_thread(|| create(gpu, info, allocator, handle));
        for (feature, requested) in features.into_iter().zip(requested) {
            *feature = requested;
        }
        if result != vk::Result::SUCCESS {
            return result;
        }

        let get_proc_addr = link.get_device_proc_addr.unwrap();
        let load = |name: &CStr| instance::address(get_proc_addr(*handle, name.as_ptr()));
        let device = Device {
            get_proc_addr,
            next: ash::Device::load_with(load, *handle),
            next_swapchain: khr::swapchain::DeviceFn::load(load),
            allocation_bytes: Mutex::default(),
        };
        DEVICES.insert(dispatch::key(*handle), device);
        counters::open();
        result
    }
}

/// Runs `work` under the name of the driver's threads, so that the threads that it starts inherit that name.
fn as_driver_thread<T>(work: impl FnOnce() -> T) -> T {
    const NAME_FILE: &str = "/proc/thread-self/comm";
    let own_name = fs::read(NAME_FILE).unwrap();
    fs::write(NAME_FILE, DRIVER_THREAD).unwrap();
    let result = work();
    fs::write(NAME_FILE, own_name.trim_ascii_end()).unwrap();
    result
}

pub unsafe extern "system" fn destroy_device(handle: vk::Device, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: by Vulkan's rules, the device is alive until this call.
    unsafe {
        if let Some(device) = DEVICES.remove(dispatch::key(handle)) {
            device.next.destroy_device(allocator.as_ref());
        }
    }
}

/// A program asks a discrete GPU for anisotropic filtering, which the software driver does badly and very slowly.
pub unsafe extern "system" fn create_sampler(
    handle: vk::Device,
    info: *const vk::SamplerCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    sampler: *mut vk::Sampler,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules, and any sampler is valid without anisotropy.
    unsafe {
        let isotropic = (*info).anisotropy_enable(false).max_anisotropy(1.0);
        (of(handle).next.fp_v1_0().create_sampler)(handle, &isotropic, allocator, sampler)
    }
}

/// Without this, clearing and resolving would still cost the processor time for every pixel.
pub unsafe extern "system" fn begin_shrunk_render_pass(
    commands: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo,
    contents: vk::SubpassContents,
) {
    // SAFETY: the arguments follow Vulkan's rules, and the smaller area lies within the one that was asked for.
    unsafe {
        let mut shrunk = *info;
        shrunk.render_area.extent = vk::Extent2D { width: 1, height: 1 };
        of(commands).next.cmd_begin_render_pass(commands, &shrunk, contents);
    }
}
