//! The private folder that holds a show's sockets while its processes find each other.

use std::fmt;
use std::fs::{File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::str::FromStr;

use tempfile::TempDir;

use crate::{ClusterError, cannot};

const PREFIX: &str = "cyclorama-sockets-";
/// Made once the folder is locked, so that a folder is never swept between its making and its locking.
const CLAIM: &str = "claimed";

/// Removed when dropped. One that a killed coordinator left is removed by the next.
pub(crate) struct Folder {
    _path: TempDir,
    locked: File,
}

impl Folder {
    pub fn new(parent: &Path) -> Result<Self, ClusterError> {
        sweep(parent);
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

    pub fn ticket(&self, node: usize, nodes: usize) -> Ticket {
        Ticket { coordinator: std::process::id(), folder: self.locked.as_raw_fd() as u32, node, nodes }
    }
}

fn sweep(parent: &Path) {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    for path in
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|entry| entry.path())
    {
        if path.join(CLAIM).exists() && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // Another user's folder stays.
            std::fs::remove_dir_all(path).ok();
        }
    }
}

/// All that a node needs to join its show. It travels as one command-line argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket {
    pub(crate) coordinator: u32,
    folder: u32,
    /// The node's place in the site.
    pub node: usize,
    pub(crate) nodes: usize,
}

impl Ticket {
    pub(crate) fn show(&self) -> String {
        format!("{}-{}", self.coordinator, self.folder)
    }

    /// The coordinator's descriptor of the folder gives a path that is short and plain, whatever TMPDIR is.
    pub(crate) fn endpoint(&self, socket: impl fmt::Display) -> String {
        format!("unixsock-stream//proc/{}/fd/{}/{socket}", self.coordinator, self.folder)
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}-{}", self.show(), self.node, self.nodes)
    }
}

impl FromStr for Ticket {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split('-').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[coordinator, folder, node, nodes]) if node < nodes => {
                Ok(Self { coordinator, folder, node: node as usize, nodes: nodes as usize })
            }
            _ => Err("only a coordinator can start a node"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_folder_sweeps_away_abandoned_ones_only() {
        let parent = tempfile::tempdir().unwrap();
        let count = || parent.path().read_dir().unwrap().count();
        let _in_use = Folder::new(parent.path()).unwrap();
        let Folder { _path: abandoned, locked } = Folder::new(parent.path()).unwrap();
        assert_eq!(abandoned.keep().metadata().unwrap().permissions().mode() & 0o777, 0o700);
        drop(locked);
        assert_eq!(count(), 2);
        drop(Folder::new(parent.path()).unwrap());
        assert_eq!(count(), 1);
    }
}
