//! Short messages in a stream of bytes. The fuzzer includes this file, so it uses nothing of the crate.

use std::io::{self, ErrorKind, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_MESSAGE_BYTES: usize = 512;
/// No message is nested as deeply as this.
const MAX_DEPTH: usize = 16;

/// Returns a message's length in two bytes, followed by the message. Its type must bound its size.
pub(crate) fn frame(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(MAX_MESSAGE_BYTES);
    bytes.extend([0, 0]);
    ciborium::into_writer(message, &mut bytes).expect("a stream's messages are plain data");
    let len = u16::try_from(bytes.len() - 2).expect("a stream's messages are short");
    bytes[..2].copy_from_slice(&len.to_le_bytes());
    bytes
}

/// Reads what [`frame`] made, and nothing beyond it.
pub(crate) fn read_message<M: DeserializeOwned>(reader: &mut impl Read) -> io::Result<M> {
    let mut len = [0; 2];
    reader.read_exact(&mut len)?;
    let mut buffer = [0; MAX_MESSAGE_BYTES];
    let bytes = buffer.get_mut(..u16::from_le_bytes(len).into()).ok_or(ErrorKind::InvalidData)?;
    reader.read_exact(bytes)?;
    ciborium::de::from_reader_with_recursion_limit(&*bytes, MAX_DEPTH).map_err(|_| ErrorKind::InvalidData.into())
}
