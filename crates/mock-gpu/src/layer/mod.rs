//! The layer's entry points, and its table of hooks.
//!
//! Each hook has the name and the signature of a Vulkan command. Its safety contract is that command's valid usage,
//! which the SAFETY comments call "Vulkan's rules".

mod counters;
mod device;
mod dispatch;
mod instance;
mod loader;
mod monitor;
mod offscreen;
mod physical_device;
mod structures;
mod surface;
mod swapchain;

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use ash::vk;

use self::loader::NegotiateLayerInterface;
use crate::{FOLDER_VARIABLE, Folder, Settings};

static FOLDER: LazyLock<Folder> = LazyLock::new(|| {
    let path = std::env::var_os(FOLDER_VARIABLE).expect("the environment names the mock GPU's folder");
    Folder::open(path.into())
});
static SETTINGS: LazyLock<Settings> = LazyLock::new(|| FOLDER.settings());

/// Checks a hook against its command's signature, and erases that signature.
macro_rules! hook {
    ($function:path as $signature:ident) => {
        // SAFETY: whoever asks for a command by its name casts the pointer back to this signature.
        Some(unsafe { std::mem::transmute::<vk::$signature, unsafe extern "system" fn()>($function) })
    };
}

/// The one symbol that the loader looks up.
#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
extern "system" fn negotiate(interface: &mut NegotiateLayerInterface) -> vk::Result {
    interface.version = loader::INTERFACE_VERSION;
    interface.get_instance_proc_addr = Some(get_instance_proc_addr);
    interface.get_device_proc_addr = Some(get_device_proc_addr);
    interface.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

unsafe extern "system" fn get_instance_proc_addr(handle: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: by Vulkan's rules, the name is a C string.
    let command = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    match command {
        "vkGetInstanceProcAddr" => hook!(get_instance_proc_addr as PFN_vkGetInstanceProcAddr),
        "vkCreateInstance" => hook!(instance::create_instance as PFN_vkCreateInstance),
        "vkCreateDevice" => hook!(device::create_device as PFN_vkCreateDevice),
        _ if handle == vk::Instance::null() => None,
        _ => {
            // SAFETY: by Vulkan's rules, the instance is alive.
            let next = unsafe { (instance::of(handle).get_proc_addr)(handle, name) };
            next.and(instance_hook(command)).or(next)
        }
    }
}

unsafe extern "system" fn get_device_proc_addr(handle: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: by Vulkan's rules, the name is a C string.
    let command = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    if command == "vkWaitForPresentKHR" && SETTINGS.monitors.is_some() {
        return hook!(swapchain::wait_for_present as PFN_vkWaitForPresentKHR);
    }
    // SAFETY: by Vulkan's rules, the device is alive.
    let next = unsafe { (device::of(handle).get_proc_addr)(handle, name) };
    next.and(device_hook(command)).or(next)
}

/// An extension's command that became part of the core has the same hook under both names.
fn instance_hook(command: &str) -> vk::PFN_vkVoidFunction {
    use physical_device as gpu;

    match command.trim_end_matches("KHR") {
        "vkDestroyInstance" => hook!(instance::destroy_instance as PFN_vkDestroyInstance),
        "vkEnumerateDeviceExtensionProperties" => hook!(gpu::extensions as PFN_vkEnumerateDeviceExtensionProperties),
        "vkGetPhysicalDeviceProperties" => hook!(gpu::properties as PFN_vkGetPhysicalDeviceProperties),
        "vkGetPhysicalDeviceProperties2" => hook!(gpu::properties2 as PFN_vkGetPhysicalDeviceProperties2),
        "vkGetPhysicalDeviceFeatures2" => hook!(gpu::features2 as PFN_vkGetPhysicalDeviceFeatures2),
        "vkGetPhysicalDeviceMemoryProperties" => hook!(gpu::memory as PFN_vkGetPhysicalDeviceMemoryProperties),
        "vkGetPhysicalDeviceMemoryProperties2" => hook!(gpu::memory2 as PFN_vkGetPhysicalDeviceMemoryProperties2),
        "vkDestroySurface" => hook!(surface::destroy_surface as PFN_vkDestroySurfaceKHR),
        "vkGetPhysicalDeviceSurfaceSupport" => hook!(surface::support as PFN_vkGetPhysicalDeviceSurfaceSupportKHR),
        "vkGetPhysicalDeviceSurfaceFormats" => hook!(surface::formats as PFN_vkGetPhysicalDeviceSurfaceFormatsKHR),
        "vkGetPhysicalDeviceSurfaceFormats2" => hook!(surface::formats2 as PFN_vkGetPhysicalDeviceSurfaceFormats2KHR),
        "vkGetPhysicalDeviceSurfaceCapabilities" => {
            hook!(surface::capabilities as PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR)
        }
        "vkGetPhysicalDeviceSurfaceCapabilities2" => {
            hook!(surface::capabilities2 as PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR)
        }
        _ => None,
    }
}

fn device_hook(command: &str) -> vk::PFN_vkVoidFunction {
    match command.trim_end_matches("KHR") {
        "vkGetDeviceProcAddr" => hook!(get_device_proc_addr as PFN_vkGetDeviceProcAddr),
        "vkDestroyDevice" => hook!(device::destroy_device as PFN_vkDestroyDevice),
        "vkAllocateMemory" => hook!(counters::allocate_memory as PFN_vkAllocateMemory),
        "vkFreeMemory" => hook!(counters::free_memory as PFN_vkFreeMemory),
        "vkCreateBuffer" => hook!(counters::create_buffer as PFN_vkCreateBuffer),
        "vkCreateImage" => hook!(counters::create_image as PFN_vkCreateImage),
        "vkCreateGraphicsPipelines" => hook!(counters::create_graphics_pipelines as PFN_vkCreateGraphicsPipelines),
        "vkCreateComputePipelines" => hook!(counters::create_compute_pipelines as PFN_vkCreateComputePipelines),
        "vkQueueSubmit" => hook!(counters::queue_submit as PFN_vkQueueSubmit),
        "vkQueueSubmit2" => hook!(counters::queue_submit2 as PFN_vkQueueSubmit2),
        "vkCreateSampler" => hook!(device::create_sampler as PFN_vkCreateSampler),
        "vkCreateSwapchain" => hook!(swapchain::create_swapchain as PFN_vkCreateSwapchainKHR),
        "vkDestroySwapchain" => hook!(swapchain::destroy_swapchain as PFN_vkDestroySwapchainKHR),
        "vkGetSwapchainImages" => hook!(swapchain::images as PFN_vkGetSwapchainImagesKHR),
        "vkAcquireNextImage" => hook!(swapchain::acquire_next_image as PFN_vkAcquireNextImageKHR),
        "vkAcquireNextImage2" => hook!(swapchain::acquire_next_image2 as PFN_vkAcquireNextImage2KHR),
        "vkQueuePresent" => hook!(swapchain::queue_present as PFN_vkQueuePresentKHR),
        "vkCmdBeginRenderPass" if SETTINGS.drops_draws => {
            hook!(device::begin_shrunk_render_pass as PFN_vkCmdBeginRenderPass)
        }
        draw if SETTINGS.drops_draws && draw.starts_with("vkCmdDraw") => Some(drop_draw),
        _ => None,
    }
}

/// Stands for every draw command. None returns anything, and on Linux the caller cleans up the arguments.
extern "system" fn drop_draw() {}
