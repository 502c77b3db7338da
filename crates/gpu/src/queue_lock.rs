//! Sharing a GPU's queue between wgpu and a swap chain of our own.
//!
//! Vulkan lets one thread at a time use a queue. wgpu has a lock for that, but lends it to nobody. So wgpu is given a
//! table of device functions in which those that use the queue first take the lock in this file.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ash::vk;

static LOCK: Mutex<()> = Mutex::new(());
/// The loader's own functions, which serve every device.
static LOADER: OnceLock<ash::DeviceFnV1_0> = OnceLock::new();

/// Keeps all other threads off the queue. The functions that `install` wraps must not be called meanwhile.
pub fn lock() -> MutexGuard<'static, ()> {
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the same device, with the functions by which wgpu uses its queue wrapped in the lock. wgpu's presents are
/// not among them: a node presents to all of its windows from one thread.
pub(crate) fn install(entry: &ash::Entry, instance: &ash::Instance, device: &ash::Device) -> ash::Device {
    LOADER.get_or_init(|| {
        ash::DeviceFnV1_0::load(|name| {
            // SAFETY: the instance is alive, and the name ends in a zero.
            let function = unsafe { entry.get_instance_proc_addr(instance.handle(), name.as_ptr()) };
            function.map_or(std::ptr::null(), |function| function as *const _)
        })
    });
    let locked = ash::DeviceFnV1_0 { queue_submit, queue_wait_idle, device_wait_idle, ..device.fp_v1_0().clone() };
    ash::Device::from_parts_1_3(
        device.handle(),
        locked,
        device.fp_v1_1().clone(),
        device.fp_v1_2().clone(),
        device.fp_v1_3().clone(),
    )
}

fn loader() -> &'static ash::DeviceFnV1_0 {
    LOADER.get().expect("a wrapper is reached only through an installed table")
}

unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let _queue = lock();
    // SAFETY: the caller's arguments are passed on unchanged.
    unsafe { (loader().queue_submit)(queue, count, batches, fence) }
}

unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    let _queue = lock();
    // SAFETY: the caller's argument is passed on unchanged.
    unsafe { (loader().queue_wait_idle)(queue) }
}

unsafe extern "system" fn device_wait_idle(device: vk::Device) -> vk::Result {
    let _queue = lock();
    // SAFETY: the caller's argument is passed on unchanged.
    unsafe { (loader().device_wait_idle)(device) }
}
