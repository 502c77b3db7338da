//! What a host's nodes and their lender say to each other. They are always the same program.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Condition;
use crate::frame::FrameFormat;

#[derive(Serialize, Deserialize)]
pub(super) enum ToLender {
    /// The frames that the node lacks, the most urgent first. This replaces the last list.
    Want(Vec<u64>),
    /// The node is done with that loan.
    Return(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum FromLender {
    Lent { loan: u64, number: u64, format: FrameFormat, pid: u32, descriptor: i32, inode: u64 },
    Condition(Condition),
}

/// A failure closes the stream, which its reader then finds.
pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize) {
    let mut bytes = Vec::new();
    ciborium::into_writer(message, &mut bytes).expect("messages are plain data");
    if stream.write_all(&bytes).is_err() {
        stream.shutdown(std::net::Shutdown::Both).ok();
    }
}

/// The messages that come until a stream ends.
pub(super) fn receive<M: DeserializeOwned>(stream: impl Read) -> impl Iterator<Item = M> {
    let mut stream = io::BufReader::new(stream);
    std::iter::from_fn(move || ciborium::from_reader(&mut stream).ok())
}
