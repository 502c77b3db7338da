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
