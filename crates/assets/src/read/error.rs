//! Why a file cannot be read.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(super) type Result<T, E = Cause> = std::result::Result<T, E>;

/// A model that cannot be read. Its text names the file, the place in it and the cause.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: Cause,
}

impl ReadError {
    pub(crate) fn new(path: &Path, cause: Cause) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file is empty")]
    Empty,
    #[error("its extension names no known format; those are {}", super::formats::usual_extensions())]
    UnknownFormat,
    #[error("it lies outside the model's folder; allow it with --allow-folder {}", .0.display())]
    Outside(PathBuf),
    #[error("the file is truncated: {0}")]
    Truncated(String),
    #[error("too many {what}: {count}, and the limit is {most}")]
    Limit { what: &'static str, count: u64, most: u64 },
    #[error("too many {what} for a model of {bytes} bytes: {count}, and the limit at that size is {most}")]
    OutOfProportion { what: &'static str, count: u64, most: u64, bytes: u64 },
    #[error("there is not enough memory for {0} bytes")]
    Memory(u64),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}: {1}")]
    At(String, Box<Cause>),
}

impl Cause {
    /// Says where it happened: a line, an element, a side file.
    #[cold]
    pub fn at(self, place: impl Display) -> Self {
        Self::At(place.to_string(), Box::new(self))
    }

    /// Whether more bytes might have helped.
    pub fn is_truncation(&self) -> bool {
        match self {
            Self::At(_, cause) => cause.is_truncation(),
            cause => matches!(cause, Self::Truncated(_)),
        }
    }
}

/// A [`Cause::Invalid`] from the arguments of `format!`.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::read::error::Cause::Invalid(format!($($message)+)) };
}
pub(super) use invalid;
