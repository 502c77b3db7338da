//! Why an output cannot be written.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The option that messages name for replacing a file of another kind.
pub(super) const FORCE_OPTION: &str = "--force";

#[derive(Debug, thiserror::Error)]
pub(crate) enum OutputError {
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{first_option} and {second_option} would both write {}; name another", path.display())]
    SameFile { first_option: &'static str, second_option: &'static str, path: PathBuf },
    #[error("cannot write {}: it took no line for {timeout:?}; see that it is read, or raise --deadline", path.display())]
    Stalled { path: PathBuf, timeout: Duration },
    #[error("interrupted before {} was read to its end", .0.display())]
    Interrupted(PathBuf),
    #[error("cannot write to {}: it took no picture for {timeout:?}; check its disk", folder.display())]
    PictureStalled { folder: PathBuf, timeout: Duration },
    #[error("cannot write {}: it took no picture for {timeout:?}; check its disk, or raise --deadline", path.display())]
    AssemblyStalled { path: PathBuf, timeout: Duration },
    #[error("interrupted before {} was finished", .0.display())]
    Unfinished(PathBuf),
}

pub(super) fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> OutputError {
    |cause| OutputError::Unwritable { path: path.to_owned(), cause }
}
