//! Where a listener for streams is.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::address::Address;

/// A socket on which a listener takes calls. Daemons of any release pass it on, so the serialized names are frozen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum StreamEndpoint {
    /// The path of a Unix socket.
    Unix(String),
    /// TCP with mutual TLS.
    #[serde(rename = "Quic")]
    Tls(Address),
    /// Plain TCP, for pieces only.
    Clear(Address),
}

impl fmt::Display for StreamEndpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(_) => out.write_str("its socket"),
            Self::Tls(address) | Self::Clear(address) => write!(out, "{address} (TCP)"),
        }
    }
}

/// All that a caller must know of a listener. The serialized names are frozen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StreamAddress {
    pub endpoint: StreamEndpoint,
    /// What a caller must say, so that the listener takes no call that was meant for another.
    #[serde(rename = "word")]
    pub token: String,
}
