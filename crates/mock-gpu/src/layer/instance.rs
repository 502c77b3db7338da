//! Instances, and the commands of the layer below.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::{khr, vk};

use super::dispatch::{self, Registry};
use super::loader;

static INSTANCES: Registry<Instance> = Registry::new();

pub struct Instance {
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub next: ash::Instance,
    pub next_surface: khr::surface::InstanceFn,
    pub next_surface2: khr::get_surface_capabilities2::InstanceFn,
}

/// # Safety
/// The handle is that of a living instance or physical device.
pub unsafe fn of(handle: impl vk::Handle) -> Arc<Instance> {
    // SAFETY: both kinds of handle are dispatchable.
    INSTANCES.get(unsafe { dispatch::key(handle) }).expect("the instance was created through the layer")
}

pub unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the arguments are the loader's, and are passed on to the next layer's own commands.
    unsafe {
        let link = loader::take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let get_proc_addr = link.get_instance_proc_addr;
        let create = get_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr()).unwrap();
        let create = std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create);
        let result = create(info, allocator, handle);
        if result != vk::Result::SUCCESS {
            return result;
        }

        let load = |name: &CStr| address(get_proc_addr(*handle, name.as_ptr()));
        let instance = Instance {
            get_proc_addr,
            next: ash::Instance::load_with(load, *handle),
            next_surface: khr::surface::InstanceFn::load(load),
            next_surface2: khr::get_surface_capabilities2::InstanceFn::load(load),
        };
        INSTANCES.insert(dispatch::key(*handle), instance);
        result
    }
}

pub unsafe extern "system" fn destroy_instance(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    // SAFETY: by Vulkan's rules, the instance is alive until this call.
    unsafe {
        if let Some(instance) = INSTANCES.remove(dispatch::key(handle)) {
            instance.next.destroy_instance(allocator.as_ref());
        }
    }
}

/// Returns a command's address as ash's loaders want it.
pub fn address(command: vk::PFN_vkVoidFunction) -> *const c_void {
    command.map_or(std::ptr::null(), |command| command as *const c_void)
}
