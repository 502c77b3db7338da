//! Fitting the allocator to a limit on the process's address space, such as `ulimit -v` or a batch system sets.

/// glibc reserves 64 MiB for each arena, and makes up to eight of those per core. On a machine with many cores they
/// would fill the limit while they are still empty. With one for each 512 MiB of the limit, they take an eighth of it.
///
/// Call this before any thread is started.
pub(crate) fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const BYTES_PER_ARENA: libc::rlim_t = 512 << 20;
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `getrlimit` writes one `rlimit` through a pointer to one.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        if limit.rlim_cur != libc::RLIM_INFINITY {
            let arenas = (limit.rlim_cur / BYTES_PER_ARENA).clamp(1, 1024);
            // SAFETY: `mallopt` only sets a limit, under the allocator's own lock, and any positive limit is valid.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as libc::c_int) };
        }
    }
}

/// Layers take megabytes for a moment. glibc would hand those back to the system after each frame, and faulting them
/// in again takes a quarter of the compositing's time.
pub(crate) fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 256 << 20)] {
        // SAFETY: `mallopt` only sets a limit, under the allocator's own lock, and either value of that is valid.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

/// Lets the calling thread run only when no other wants its core. On Linux, each thread has a nice value of its own.
pub(crate) fn lower_thread_priority() {
    // SAFETY: `nice` takes a number, and touches no memory.
    unsafe { libc::nice(19) };
}
