//! Surfaces: what they offer, which monitor each is on, and which are lost.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ash::prelude::VkResult;
use ash::vk;

use super::{FOLDER, SETTINGS, instance, structures};
use crate::SurfaceFormats;

pub const TEN_BIT_FORMATS: [vk::Format; 2] =
    [vk::Format::A2R10G10B10_UNORM_PACK32, vk::Format::A2B10G10R10_UNORM_PACK32];
const SRGB_FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_SRGB, vk::Format::R8G8B8A8_SRGB];

/// The surfaces that have had a swap chain.
static SURFACES: Mutex<BTreeMap<vk::SurfaceKHR, Surface>> = Mutex::new(BTreeMap::new());

struct Surface {
    monitor: u32,
    is_lost: bool,
}

/// Returns the number of the surface's monitor.
pub fn monitor(surface: vk::SurfaceKHR) -> u32 {
    let new = || Surface { monitor: FOLDER.claim_monitor(), is_lost: false };
    SURFACES.lock().unwrap().entry(surface).or_insert_with(new).monitor
}

pub fn lose(surface: vk::SurfaceKHR) {
    if let Some(surface) = SURFACES.lock().unwrap().get_mut(&surface) {
        surface.is_lost = true;
    }
}

pub fn is_lost(surface: vk::SurfaceKHR) -> bool {
    SURFACES.lock().unwrap().get(&surface).is_some_and(|surface| surface.is_lost)
}

pub unsafe extern "system" fn destroy_surface(
    handle: vk::Instance,
    surface: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    SURFACES.lock().unwrap().remove(&surface);
    // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
    unsafe { (instance::of(handle).next_surface.destroy_surface_khr)(handle, surface, allocator) }
}

pub unsafe extern "system" fn support(
    gpu: vk::PhysicalDevice,
    queue_family: u32,
    surface: vk::SurfaceKHR,
    is_supported: *mut vk::Bool32,
) -> vk::Result {
    if is_lost(surface) {
        return vk::Result::ERROR_SURFACE_LOST_KHR;
    }
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        let next = instance::of(gpu).next_surface.get_physical_device_surface_support_khr;
        let result = next(gpu, queue_family, surface, is_supported);
        if SETTINGS.cannot_present {
            *is_supported = vk::FALSE;
        }
        result
    }
}

pub unsafe extern "system" fn capabilities(
    gpu: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    if is_lost(surface) {
        return vk::Result::ERROR_SURFACE_LOST_KHR;
    }
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        let result = (instance::of(gpu).next_surface.get_physical_device_surface_capabilities_khr)(gpu, surface, out);
        offer_stereo(&mut *out);
        result
    }
}

pub unsafe extern "system" fn capabilities2(
    gpu: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR,
    out: *mut vk::SurfaceCapabilities2KHR,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        if is_lost((*info).surface) {
            return vk::Result::ERROR_SURFACE_LOST_KHR;
        }
        let result = (instance::of(gpu).next_surface2.get_physical_device_surface_capabilities2_khr)(gpu, info, out);
        offer_stereo(&mut (*out).surface_capabilities);
        if let Some(barrier) = structures::find::<vk::SurfaceCapabilitiesPresentBarrierNV>((*out).p_next) {
            (*barrier).present_barrier_supported = SETTINGS.has_present_barrier.into();
        }
        result
    }
}

fn offer_stereo(capabilities: &mut vk::SurfaceCapabilitiesKHR) {
    if SETTINGS.has_stereo {
        capabilities.max_image_array_layers = 2;
    }
}

pub unsafe extern "system" fn formats(
    gpu: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe { structures::answer(offered_formats(gpu, surface), count, out) }
}

pub unsafe extern "system" fn formats2(
    gpu: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> vk::Result {
    let wrap = |format| vk::SurfaceFormat2KHR::default().surface_format(format);
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        let formats = offered_formats(gpu, (*info).surface).map(|formats| formats.into_iter().map(wrap).collect());
        structures::answer(formats, count, out)
    }
}

/// # Safety
/// Both handles are alive.
unsafe fn offered_formats(gpu: vk::PhysicalDevice, surface: vk::SurfaceKHR) -> VkResult<Vec<vk::SurfaceFormatKHR>> {
    if is_lost(surface) {
        return Err(vk::Result::ERROR_SURFACE_LOST_KHR);
    }
    // SAFETY: the caller vouches for the handles, and `enumerate` for the array.
    let mut formats = structures::enumerate(|count, out| unsafe {
        (instance::of(gpu).next_surface.get_physical_device_surface_formats_khr)(gpu, surface, count, out)
    })?;
    let color_space = vk::ColorSpaceKHR::SRGB_NONLINEAR;
    let ten_bit = TEN_BIT_FORMATS.map(|format| vk::SurfaceFormatKHR { format, color_space });
    match SETTINGS.surface_formats {
        SurfaceFormats::Driver => {}
        SurfaceFormats::NoSrgb => formats.retain(|offer| !SRGB_FORMATS.contains(&offer.format)),
        SurfaceFormats::TenBit => formats.extend(ten_bit),
        SurfaceFormats::OnlyTenBit => formats = ten_bit.to_vec(),
    }
    Ok(formats)
}
