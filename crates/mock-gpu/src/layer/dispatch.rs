//! Finding the layer's state for a Vulkan handle.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use ash::vk::Handle;

/// The layer's state for each object of one kind.
pub struct Registry<T>(RwLock<BTreeMap<u64, Arc<T>>>);

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn insert(&self, key: u64, state: T) {
        self.0.write().unwrap().insert(key, Arc::new(state));
    }

    pub fn get(&self, key: u64) -> Option<Arc<T>> {
        self.0.read().unwrap().get(&key).cloned()
    }

    pub fn remove(&self, key: u64) -> Option<Arc<T>> {
        self.0.write().unwrap().remove(&key)
    }
}

/// Returns the address of the loader's dispatch table, with which every dispatchable object starts. An instance shares
/// it with its physical devices, and a device with its queues and command buffers.
///
/// # Safety
/// The handle is dispatchable and alive.
pub unsafe fn key(handle: impl Handle) -> u64 {
    // SAFETY: a dispatchable handle points to the pointer to its table.
    unsafe { *(handle.as_raw() as *const usize) as u64 }
}

/// Gives an object that the layer itself made its parent's dispatch table, as the loader does for a program's objects.
///
/// # Safety
/// Both handles are dispatchable and alive.
pub unsafe fn adopt(child: impl Handle, parent: impl Handle) {
    // SAFETY: the first word of a dispatchable object is reserved for the loader.
    unsafe { *(child.as_raw() as *mut usize) = key(parent) as usize };
}
