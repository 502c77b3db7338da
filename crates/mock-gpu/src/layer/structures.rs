//! Vulkan's conventions for chains of structures and for arrays.

use std::ffi::c_void;
use std::ptr;

use ash::prelude::VkResult;
use ash::vk;

/// Returns the structures of a `p_next` chain.
///
/// # Safety
/// `chain` is null or a valid chain, which outlives the iterator.
pub unsafe fn walk(chain: *const c_void) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
    let non_null = |structure: *mut vk::BaseOutStructure<'static>| (!structure.is_null()).then_some(structure);
    // SAFETY: every structure of a chain starts with its type and the pointer to the next.
    std::iter::successors(non_null(chain.cast_mut().cast()), move |&structure| non_null(unsafe { (*structure).p_next }))
}

/// Returns the structure of type `T` in a `p_next` chain.
///
/// # Safety
/// `chain` is null or a valid chain.
pub unsafe fn find<T: vk::TaggedStructure>(chain: *const c_void) -> Option<*mut T> {
    // SAFETY: the caller vouches for the chain.
    unsafe { walk(chain).find(|&structure| (*structure).s_type == T::STRUCTURE_TYPE).map(<*mut _>::cast) }
}

/// Returns an array that is given by a pointer and a count. The pointer of an empty one may be null.
///
/// # Safety
/// Unless it is null, `first` points to `count` elements that live for `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller vouches for the elements.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// Calls a command twice: for the length of its array, and for the elements.
pub fn enumerate<T: Default + Clone>(command: impl Fn(*mut u32, *mut T) -> vk::Result) -> VkResult<Vec<T>> {
    let mut count = 0;
    command(&mut count, ptr::null_mut()).result()?;
    let mut elements = vec![T::default(); count as usize];
    command(&mut count, elements.as_mut_ptr()).result()?;
    elements.truncate(count as usize);
    Ok(elements)
}

/// Answers a command that returns an array, or only its length if `out` is null.
///
/// # Safety
/// `count` is valid, and `out` is null or has room for that many elements.
pub unsafe fn answer<T: Copy>(elements: VkResult<Vec<T>>, count: *mut u32, out: *mut T) -> vk::Result {
    let elements = match elements {
        Ok(elements) => elements,
        Err(error) => return error,
    };
    let mut length = elements.len();
    // SAFETY: the caller vouches for both pointers, and no more is written than there is room for.
    unsafe {
        if !out.is_null() {
            length = length.min(*count as usize);
            ptr::copy_nonoverlapping(elements.as_ptr(), out, length);
        }
        *count = length as u32;
    }
    if length < elements.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
}
