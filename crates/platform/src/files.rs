//! Files without names, paths that lead to open files, and access lists.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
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

/// A reading and a writing end that carry many bytes. They are sockets, since the two ends of a pipe take turns at one lock,
/// which makes large frames take half as much processor time again.
pub fn bulk_channel() -> io::Result<(UnixStream, OwnedFd)> {
    let (reader, writer) = UnixStream::pair()?;
    rustix::net::sockopt::set_socket_send_buffer_size(&writer, 1 << 20)?;
    Ok((reader, writer.into()))
}

/// Gives `to` the access control list of `from`, if `from` has one.
pub fn copy_access_list(from: &Path, to: &File) -> io::Result<()> {
    let mut list = vec![0; MAX_ATTRIBUTE_BYTES];
    if let Ok(bytes) = rustix::fs::getxattr(from, ACCESS_LIST, &mut list[..]) {
        rustix::fs::fsetxattr(to, ACCESS_LIST, &list[..bytes], XattrFlags::empty())?;
    }
    Ok(())
}
