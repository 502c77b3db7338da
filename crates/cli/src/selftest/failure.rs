//! Why a check fails.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the self-test was interrupted")]
    Interrupted,
    #[error("the show did not end within {} s{complaints}", deadline.as_secs())]
    Timeout { deadline: Duration, complaints: String },
    #[error("the show failed ({status}){complaints}")]
    Show { status: ExitStatus, complaints: String },
    #[error("a node was lost{complaints}")]
    NodeLost { complaints: String },
    #[error("the show ended after only {0} frames")]
    TooFewFrames(usize),
    #[error("no node sent pixels to another, so nothing was checked")]
    NothingSent,
    #[error("frame {0} shows nothing")]
    Blank(usize),
    #[error("a window does not show its pictures{complaints}")]
    BlankWindow { complaints: String },
    #[error("in frame {frame}, {pixels} pixels differ from one node's, by up to {levels}/255")]
    Different { frame: usize, pixels: usize, levels: u8 },
    #[error("a picture cannot be read: {0}")]
    Picture(#[from] image::ImageError),
    #[error("the stats cannot be read: {0}")]
    Stats(#[from] serde_json::Error),
    #[error("a show cannot be run in the temporary folder: {0}")]
    Io(#[from] io::Error),
}
