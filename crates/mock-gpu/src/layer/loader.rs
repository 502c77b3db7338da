//! The loader's interface to layers, as `vk_layer.h` declares it.

use std::ffi::c_void;

use ash::vk;

use super::structures;

pub const INTERFACE_VERSION: u32 = 2;
/// The `VkLayerFunction` of the structure that holds the links to the layers below.
const LAYER_LINK_INFO: u32 = 0;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct NegotiateLayerInterface {
    structure_type: u32,
    next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
}

/// The start of `VkLayerInstanceCreateInfo` and of `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct LayerCreateInfo {
    base: vk::BaseOutStructure<'static>,
    function: u32,
    link: *mut Link,
}

/// `VkLayerDeviceLink`, or `VkLayerInstanceLink`, in which the last field means something else.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    next: *mut Link,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link out of a create info's chain, which leaves the next layer's link in front.
///
/// # Safety
/// `chain` is the `p_next` that the loader passed to `vkCreateInstance` or `vkCreateDevice`.
pub unsafe fn take_link(chain: *const c_void, structure_type: vk::StructureType) -> Link {
    // SAFETY: the loader's structures have this layout, and it expects each layer to advance the link.
    unsafe {
        let infos = structures::walk(chain).filter(|&structure| (*structure).s_type == structure_type);
        let info = infos.map(<*mut _>::cast::<LayerCreateInfo>).find(|&info| (*info).function == LAYER_LINK_INFO);
        let info = info.expect("the loader passes a link");
        let link = *(*info).link;
        (*info).link = link.next;
        link
    }
}
