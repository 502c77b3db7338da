//! Files without names, paths that lead to open files, and access lists.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, MemfdFlags, Mode, OFlags, XattrFlags};

const ACCESS_LIST: &str = "system.posix_acl_access";
/// Linux's limit on the size of an extended attribute.
const MAX_ATTRIBUTE_BYTES: usize = 65_536;

/// Makes a file that lies in memory only, and ends with its last descriptor. `label` is shown by debugging tools.
pub fn memory_file(label: &str) -> io::Result<File> {
    Ok(rustix::fs::memfd_create(label, MemfdFlags::CLOEXEC)?.into())
}

/// Makes a file for writing that has no name until [`link_descriptor`] gives it one. Some file systems cannot do that.
pub fn unnamed_file_in(folder: &Path, permissions: u32) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(permissions))?.into())
}

/// Gives a new name to the open file to which `descriptor_path` leads. No file is replaced.
pub fn link_descriptor(descriptor_path: impl AsRef<Path>, name: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, descriptor_path.as_ref(), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// A short path by which the user's processes on this machine reach a file or a folder, for as long as it is open.
pub fn descriptor_path(file: &File) -> String {
    descriptor_path_in(std::process::id(), file.as_raw_fd())
}

/// The [`descriptor_path`] of a file that another process has open.
pub(crate) fn descriptor_path_in(pid: u32, descriptor: RawFd) -> String {
    format!("/proc/{pid}/fd/{descriptor}")
}

/// A short path by which only this process reaches a file or a folder, for as long as it is open.
pub fn own_descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Whether `path` may be the path of a descriptor. Such a path is a symbolic link to the file's name.
pub fn is_descriptor_path(path: &Path) -> bool {
    path.starts_with("/proc")
}

/// Gives a pipe the largest buffer that Linux allows any user by default, so that its two ends wake each other less often.
pub fn widen_pipe(pipe: impl AsFd) {
    // A user who has used up the allowance for pipes keeps the usual buffer, which only costs time.
    rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20).ok();
}

/// Gives `to` the access control list of `from`, if `from` has one.
pub fn copy_access_list(from: &Path, to: &File) -> io::Result<()> {
    let mut list = vec![0; MAX_ATTRIBUTE_BYTES];
    if let Ok(bytes) = rustix::fs::getxattr(from, ACCESS_LIST, &mut list[..]) {
        rustix::fs::fsetxattr(to, ACCESS_LIST, &list[..bytes], XattrFlags::empty())?;
    }
    Ok(())
}
