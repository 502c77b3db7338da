//! The lifetimes of processes, the priorities of threads, and the running program's file.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

/// Has the system kill this process when the thread that started it ends.
pub fn end_with_parent() -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Has the system kill the command's process when the thread that spawns it ends.
pub fn end_with_this_thread(command: &mut Command) {
    // SAFETY: `end_with_parent` makes one system call and allocates nothing, which is sound between fork and exec.
    unsafe { command.pre_exec(end_with_parent) };
}

/// How far a thread gives way to others that want its core. With a core to itself, it runs as fast as any.
#[derive(Debug, Clone, Copy)]
pub enum Priority {
    /// It gets about a fifth of the time of an ordinary thread.
    BelowNormal = 7,
    /// It gets hardly any time.
    Lowest = 19,
}

/// Lowers the priority of the calling thread, and of those that it starts from now on. Other threads keep theirs.
pub fn lower_thread_priority(priority: Priority) {
    // SAFETY: `nice` takes a number, and touches no memory.
    unsafe { libc::nice(priority as i32) };
}

/// A path to the program that is running, even if its file has since been replaced.
pub fn running_program() -> &'static Path {
    Path::new("/proc/self/exe")
}
