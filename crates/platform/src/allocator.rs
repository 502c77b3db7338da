//! Tuning glibc's allocator. With another C library these functions do nothing.

/// Keeps the allocator's reservations within a limit on the address space, such as `ulimit -v` or a batch system sets.
/// Call this before any thread is started.
///
/// glibc reserves 64 MiB for each arena, and makes up to eight arenas per core. On a machine with many cores they would
/// fill the limit while they are still empty. With one for each 512 MiB of the limit, they take an eighth of it.
pub fn fit_allocator_to_address_space() {
    #[cfg(target_env = "gnu")]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        const BYTES_PER_ARENA: u64 = 512 << 20;
        let arenas = (limit / BYTES_PER_ARENA).clamp(1, 1024);
        // SAFETY: `mallopt` only sets a limit, under the allocator's own lock, and any positive limit is valid.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as libc::c_int) };
    }
}

/// Makes the allocator keep freed blocks of many megabytes, so that their pages need not be faulted in again.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 256 << 20)] {
        // SAFETY: `mallopt` only sets a limit, under the allocator's own lock, and both limits are valid.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

/// Makes the allocator take each large block fresh from the system, and give it back when it is freed.
///
/// Each QUIC link has a buffer of 3 MB, of which it touches little. A recycled block has to be cleared, and so all of it
/// becomes resident. Without this, a process grows as its links are replaced. So does a node whose
/// items are replaced.
pub fn map_large_blocks() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 2 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        // SAFETY: `mallopt` only sets a limit, under the allocator's own lock, and both limits are valid.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

/// Gives the free pages of every thread's arena back to the system.
pub fn release_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` only unmaps pages that are free, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
