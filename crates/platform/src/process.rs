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

/// Lets the calling thread run only when no other wants its core. The process's other threads keep their priority.
pub fn lower_thread_priority() {
    // SAFETY: `nice` takes a number, and touches no memory.
    unsafe { libc::nice(19) };
}

/// A path to the program that is running, even if its file has since been replaced.
pub fn running_program() -> &'static Path {
    Path::new("/proc/self/exe")
}
