//! Deciding whether an output may take the place of the file that is there.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::Access;

use crate::identity::is_input;
use crate::is_stream;

/// A kind of file that a command writes.
pub struct OutputKind {
    /// For messages, as in "an earlier report".
    pub earlier: &'static str,
    /// Whether a file is plainly one that the command wrote. An error means that it is not.
    pub recognise: fn(File) -> io::Result<bool>,
    /// The option with which the user asks to replace any other file.
    pub force_option: &'static str,
}

impl OutputKind {
    /// Refuses a path where writing would lose something. That is any file but an empty one or an earlier output of
    /// this kind, unless `is_forced`; and always a file that this process has read.
    pub fn check(&self, path: &Path, is_forced: bool) -> io::Result<()> {
        let refuse = |kind, why: &str| Err(io::Error::new(kind, why));
        if path.is_dir() || path.as_os_str().as_bytes().ends_with(b"/") {
            return refuse(ErrorKind::IsADirectory, "it is a folder, not a file");
        }
        let found = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            found => found?,
        };
        if found.is_file() && is_input(&found) {
            return refuse(ErrorKind::AlreadyExists, "this command also reads it; name another output");
        }
        if is_stream(path) {
            return Ok(());
        }
        if !found.is_file() {
            return refuse(ErrorKind::InvalidInput, "it is a disk or a socket, not a file");
        }
        // Renaming over a file would get round its being read-only.
        rustix::fs::access(path, Access::WRITE_OK)?;
        if is_forced || found.len() == 0 || File::open(path).and_then(self.recognise).unwrap_or(false) {
            return Ok(());
        }
        let Self { earlier, force_option, .. } = self;
        let why = format!("it exists, and is not {earlier}; name another output, or add {force_option} to replace it");
        refuse(ErrorKind::AlreadyExists, &why)
    }
}

/// Refuses a folder in which no file could be made, even after making the folder.
pub fn check_folder(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let nearest = folder.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()).unwrap_or(&folder);
    if !nearest.is_dir() {
        return Err(io::Error::new(ErrorKind::NotADirectory, format!("{} is not a folder", nearest.display())));
    }
    Ok(rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK)?)
}
