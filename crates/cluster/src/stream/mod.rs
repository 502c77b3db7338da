//! Streams: the way for bulk bytes between two processes. Pieces and files take it, because a [link](crate::link) costs
//! several times as much processor time for each byte.
//!
//! Between hosts a stream is TCP with mutual TLS 1.3, or plain TCP where a site allows that for pieces. Within a host
//! it is a Unix socket. One process opens a [`StreamListener`], and the other [`dial`]s it with the listener's token
//! and a request. After that a stream carries short CBOR messages, each after its length in two bytes, and raw bytes.
//!
//! Bulk bytes are sent only as their receiver grants them. TCP alone would fill the network's queues, and the barrier's
//! messages would wait there.

mod caller;
mod download;
mod endpoint;
mod framing;
mod grants;
mod halves;
mod listener;
mod tcp;
#[cfg(test)]
mod tests;
mod window;

pub(crate) use self::caller::dial;
pub(crate) use self::download::{Download, upload};
pub(crate) use self::endpoint::{StreamAddress, StreamEndpoint};
pub(crate) use self::framing::{frame, read_message};
pub(crate) use self::grants::{Grant, GrantScheduler};
pub(crate) use self::halves::{Socket, Stream, StreamReader, StreamWriter};
pub(crate) use self::listener::StreamListener;
pub(crate) use self::window::MAX_WINDOW_BYTES;

use serde::{Deserialize, Serialize};

/// The name of this protocol in the TLS handshake.
const PROTOCOL: &[u8] = b"cyclorama-stream-1";

/// A caller's first message. A daemon may be of another release than its caller, so the serialized names are frozen.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hello<R> {
    token: String,
    request: R,
}

/// A listener's first message, by which it takes a call.
#[derive(Serialize, Deserialize)]
pub(crate) struct Welcome;
