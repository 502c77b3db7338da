//! The private folder that holds a node's sockets until the others have dialled them.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::error::{ClusterError, cannot};
use crate::util::random;

const PREFIX: &str = "cyclorama-sockets-";
/// This file is made once the folder is locked, so that a folder is never taken for abandoned before that.
const CLAIM: &str = "claimed";

/// A locked folder that is removed when dropped. A folder that a killed node left is removed by the next node.
pub(crate) struct SocketFolder {
    _path: TempDir,
    locked: File,
}

impl SocketFolder {
    pub fn new(parent: &Path) -> Result<Self, ClusterError> {
        remove_abandoned(parent);
        let make = || {
            let path = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let locked = File::open(path.path())?;
            locked.lock()?;
            File::create(path.path().join(CLAIM))?;
            Ok(Self { _path: path, locked })
        };
        make().map_err(cannot(format!("make a folder for sockets in {}; set TMPDIR to another", parent.display())))
    }

    /// The folder's descriptor gives a path that is short and plain, whatever TMPDIR is. The number keeps a caller
    /// of an earlier incarnation, whose folder had the same descriptor, from finding this socket.
    pub fn socket(&self, name: &str) -> String {
        format!("{}/{name}-{}", cyclorama_platform::descriptor_path(&self.locked), random())
    }
}

/// Removes the socket folders that no process has locked.
pub(super) fn remove_abandoned(parent: &Path) {
    let Ok(entries) = parent.read_dir() else { return };
    for entry in entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let path = entry.path();
        if path.join(CLAIM).exists() && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // Another user's folder stays.
            std::fs::remove_dir_all(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_folder_removes_abandoned_ones_only() {
        let parent = tempfile::tempdir().unwrap();
        let count = || parent.path().read_dir().unwrap().count();
        let _in_use = SocketFolder::new(parent.path()).unwrap();
        let SocketFolder { _path: abandoned, locked } = SocketFolder::new(parent.path()).unwrap();
        assert_eq!(abandoned.keep().metadata().unwrap().permissions().mode() & 0o777, 0o700);
        drop(locked);
        assert_eq!(count(), 2);
        drop(SocketFolder::new(parent.path()).unwrap());
        assert_eq!(count(), 1);
    }
}
