//! Memory that several processes of one user map at once.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;

use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::io::Errno;
use rustix::process::DumpableBehavior;

use crate::files::descriptor_path_in;

/// By what another process of this host finds some shared memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SharedMemoryName {
    /// The process that has made the memory.
    pub pid: u32,
    /// That process's descriptor of it.
    pub descriptor: RawFd,
    /// Tells the memory from any file that later has the same descriptor.
    pub inode: u64,
}

/// A mapping of a nameless file whose size cannot change, so that no access to it can fault. The memory lasts until its
/// last mapping is dropped, even if the process that made it has ended.
#[derive(Debug)]
pub struct SharedMemory {
    mapping: MmapRaw,
    name: SharedMemoryName,
    /// Others can open the memory for as long as its maker keeps this open.
    _file: Option<File>,
}

impl SharedMemory {
    /// Makes `len` bytes of zeros. A page takes memory from when it is first used.
    pub fn create(len: u64) -> io::Result<Self> {
        let file = File::from(rustix::fs::memfd_create("pixels", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(len)?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW)?;
        let inode = file.metadata()?.ino();
        let name = SharedMemoryName { pid: std::process::id(), descriptor: file.as_raw_fd(), inode };
        Ok(Self { mapping: MmapRaw::map_raw(&file)?, name, _file: Some(file) })
    }

    /// Maps the memory of another process. That fails if the process has ended.
    pub fn open(name: SharedMemoryName) -> io::Result<Self> {
        let path = descriptor_path_in(name.pid, name.descriptor);
        // The descriptor may by now be a pipe or a device, which merely opening could disturb.
        if std::fs::metadata(&path)?.ino() != name.inode {
            return Err(Errno::NOENT.into());
        }
        let file = File::options().read(true).write(true).open(path)?;
        if !rustix::fs::fcntl_get_seals(&file)?.contains(SealFlags::SHRINK) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(Self { mapping: MmapRaw::map_raw(&file)?, name, _file: None })
    }

    /// Whether other processes can open this one's memory. They cannot if it runs with raised privileges, or without
    /// the `/proc` file system.
    pub fn can_be_opened() -> bool {
        let is_inspectable = rustix::process::dumpable_behavior() == Ok(DumpableBehavior::Dumpable);
        is_inspectable && Self::create(1).is_ok_and(|memory| Self::open(memory.name).is_ok())
    }

    /// What to tell another process, so that it can open this memory.
    pub fn name(&self) -> SharedMemoryName {
        self.name
    }

    /// The mapping, which begins at a page.
    pub fn as_ptr(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.mapping.as_mut_ptr(), self.mapping.len())
    }
}

/// Whether that error of [`SharedMemory::open`] means that the memory's maker has ended. Linux refuses access to the
/// descriptors of a process that is about to.
pub fn is_of_ended_process(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_found_by_its_name_and_outlasts_its_maker() {
        assert!(SharedMemory::can_be_opened());
        let made = SharedMemory::create(8192).unwrap();
        let name = made.name();
        let opened = SharedMemory::open(name).unwrap();
        assert!(SharedMemory::open(SharedMemoryName { inode: name.inode + 1, ..name }).is_err());
        // SAFETY: the byte lies within the mapping, and nothing else uses it.
        unsafe { (*made.as_ptr())[8191] = 7 };
        drop(made);
        // SAFETY: the same.
        assert_eq!(unsafe { (*opened.as_ptr())[8191] }, 7);
    }
}
