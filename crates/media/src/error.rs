//! Why a film or a live source cannot be played.

use std::io;
use std::time::Duration;

/// Why a film or a live source cannot be played. The message does not name it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// FFmpeg is not installed.
    #[error(
        "the program \"{0}\" is missing, which decodes films and live pictures; install FFmpeg (apt install ffmpeg)"
    )]
    NoProgram(&'static str),
    /// FFmpeg has given up, in these words.
    #[error("FFmpeg says: {0}")]
    Ffmpeg(String),
    /// FFmpeg has neither ended nor gone on.
    #[error("FFmpeg has given nothing for {0:?}")]
    Silent(Duration),
    /// What was given cannot be used, for this reason.
    #[error("{0}")]
    Unsuitable(String),
    /// A file or a pipe has failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}
