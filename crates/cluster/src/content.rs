//! Naming a file by what it holds.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::environment::FILES_VARIABLE;

/// A file's BLAKE3 hash and its length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    hash: [u8; 32],
    pub(crate) len: u64,
}

impl Content {
    /// Reads the whole file.
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::of_reader(cyclorama_files::open(path)?)
    }

    /// The content of a file that would hold all that `reader` gives.
    pub fn of_reader(reader: impl io::Read) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(reader)?;
        Ok(Self { hash: *hasher.finalize().as_bytes(), len: hasher.count() })
    }

    /// The content of a file that would hold these bytes.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self { hash: *blake3::hash(bytes).as_bytes(), len: bytes.len() as u64 }
    }

    /// Reads the program that is running, even if its file has since been replaced.
    pub fn of_this_program() -> io::Result<Self> {
        Self::of(cyclorama_platform::running_program())
    }

    /// Returns enough of the hash for people to tell two builds apart.
    pub fn short(&self) -> String {
        self.name()[..12].to_owned()
    }

    /// Returns the path of this host's copy, in a node that a daemon started.
    pub fn delivered(&self) -> Option<PathBuf> {
        std::env::var_os(FILES_VARIABLE).map(|folder| Path::new(&folder).join(self.name()))
    }

    /// Returns the path at which that copy grows from its start while it is being sent.
    pub fn arriving(&self) -> Option<PathBuf> {
        self.delivered().map(|path| part_path(&path))
    }

    /// The name under which hosts keep the file.
    pub(crate) fn name(&self) -> String {
        blake3::Hash::from_bytes(self.hash).to_hex().to_string()
    }
}

/// The path of a host's copy until it is whole.
pub(crate) fn part_path(whole: &Path) -> PathBuf {
    whole.with_extension("part")
}
