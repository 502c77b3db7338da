//! What can go wrong between a model file and its prepared form.

use std::io;
use std::path::{Path, PathBuf};

use crate::read::ReadError;

/// Why a model could not be prepared or opened. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model file is missing, damaged or too large.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A prepared file could not be opened or read.
    #[error("{}: cannot open the prepared model: {cause}", path.display())]
    Open {
        /// The prepared file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A prepared file is not as it was written, or was written by another version.
    #[error("{}: the prepared {} {cause}; show the model again to rebuild it", path.display(), subject(model.as_deref()))]
    Damaged {
        /// The prepared file.
        path: PathBuf,
        /// The file that it was prepared from, if that is known.
        model: Option<PathBuf>,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// There is nowhere to put the prepared file.
    #[error("{}: cannot write the prepared model here: {cause}; make room, or set TMPDIR", folder.display())]
    Write {
        /// The folder that was tried last.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

fn subject(model: Option<&Path>) -> String {
    model.map_or("model".into(), |model| format!("form of {}", model.display()))
}
