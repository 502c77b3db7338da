//! What the GPU says of itself.

use std::ffi::{CStr, c_char, c_void};

use ash::{khr, nv, vk};

use super::structures::{self, find};
use super::{SETTINGS, counters, instance};

pub unsafe extern "system" fn properties(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        *out = instance::of(gpu).next.get_physical_device_properties(gpu);
        (*out).device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
}

pub unsafe extern "system" fn properties2(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2) {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        instance::of(gpu).next.get_physical_device_properties2(gpu, &mut *out);
        (*out).properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
}

pub unsafe extern "system" fn extensions(
    gpu: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        let next = &instance::of(gpu).next;
        if !layer.is_null() {
            return (next.fp_v1_0().enumerate_device_extension_properties)(gpu, layer, count, out);
        }
        structures::answer(next.enumerate_device_extension_properties(gpu).map(offered_extensions), count, out)
    }
}

fn offered_extensions(mut extensions: Vec<vk::ExtensionProperties>) -> Vec<vk::ExtensionProperties> {
    let added = SETTINGS.added_extensions();
    extensions.retain(|extension| {
        let name = extension.extension_name_as_c_str().unwrap();
        !SETTINGS.hides(name) && !added.contains(&name)
    });
    for name in added {
        extensions.push(vk::ExtensionProperties::default().extension_name(name).unwrap().spec_version(1));
    }
    extensions
}

pub unsafe extern "system" fn features2(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2) {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        instance::of(gpu).next.get_physical_device_features2(gpu, &mut *out);
        for feature in added_features((*out).p_next) {
            *feature = vk::TRUE;
        }
    }
}

/// Returns the flags in a chain of features that belong to the extensions that the layer adds.
///
/// # Safety
/// `chain` is null or a valid chain.
pub unsafe fn added_features(chain: *const c_void) -> Vec<*mut vk::Bool32> {
    // SAFETY: the caller vouches for the chain.
    let flag_of = |extension: &CStr| unsafe {
        if extension == khr::present_id::NAME {
            find::<vk::PhysicalDevicePresentIdFeaturesKHR>(chain).map(|features| &raw mut (*features).present_id)
        } else if extension == khr::present_wait::NAME {
            find::<vk::PhysicalDevicePresentWaitFeaturesKHR>(chain).map(|features| &raw mut (*features).present_wait)
        } else if extension == nv::present_barrier::NAME {
            let features = find::<vk::PhysicalDevicePresentBarrierFeaturesNV>(chain);
            features.map(|features| &raw mut (*features).present_barrier)
        } else {
            None
        }
    };
    SETTINGS.added_extensions().into_iter().filter_map(flag_of).collect()
}

pub unsafe extern "system" fn memory(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        *out = instance::of(gpu).next.get_physical_device_memory_properties(gpu);
        resize_heap(&mut *out);
    }
}

pub unsafe extern "system" fn memory2(gpu: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties2) {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        instance::of(gpu).next.get_physical_device_memory_properties2(gpu, &mut *out);
        resize_heap(&mut (*out).memory_properties);
        if let Some(heap_bytes) = SETTINGS.heap_bytes
            && let Some(budget) = find::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>((*out).p_next)
        {
            (*budget).heap_budget[0] = heap_bytes;
            (*budget).heap_usage[0] = counters::memory_bytes();
        }
    }
}

/// The software driver has one heap.
fn resize_heap(properties: &mut vk::PhysicalDeviceMemoryProperties) {
    if let Some(heap_bytes) = SETTINGS.heap_bytes {
        properties.memory_heaps[0].size = heap_bytes;
    }
}
