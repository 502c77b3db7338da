//! What can go wrong between a file and its prepared form.

use std::io;
use std::path::{Path, PathBuf};

use crate::format::Stamp;
use crate::read::ReadError;

/// Why a file could not be prepared or opened. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is missing, damaged or too large.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A prepared file could not be opened or read.
    #[error("{}: cannot open the prepared file: {cause}", path.display())]
    Open {
        /// The prepared file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A prepared file is not as it was written, or was written by another version.
    #[error("{}: the prepared {} {cause}; show it again to rebuild it", path.display(), subject(source_file.as_deref()))]
    Damaged {
        /// The prepared file.
        path: PathBuf,
        /// The file that it was prepared from, if that is known.
        source_file: Option<PathBuf>,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// What was asked for cannot be done with this data, for this reason.
    #[error("{0}")]
    Unsuitable(String),
    /// There is nowhere to put the prepared file.
    #[error("{}: cannot write the prepared file here: {cause}; make room, or set TMPDIR", folder.display())]
    Write {
        /// The folder that was tried last.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

fn subject(source_file: Option<&Path>) -> String {
    source_file.map_or("file".into(), |path| format!("form of {}", path.display()))
}

impl Error {
    /// Names the file that a damaged one was prepared from, which is the one that the user knows.
    pub(crate) fn with_source(mut self, sources: &[Stamp]) -> Self {
        if let Self::Damaged { source_file, .. } = &mut self {
            *source_file = sources.first().map(|source| source.path().to_owned());
        }
        self
    }
}
