//! Where a listener is.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::settings::quic_locator;
use crate::address::Address;

/// A socket on which a listener takes calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Endpoint {
    /// The path of a Unix socket.
    Unix(String),
    Quic(Address),
}

impl Endpoint {
    /// Zenoh's name for the endpoint.
    pub(super) fn locator(&self) -> String {
        match self {
            Self::Unix(path) => format!("unixsock-stream/{path}"),
            Self::Quic(address) => quic_locator(address),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(_) => out.write_str("its socket"),
            Self::Quic(address) => write!(out, "{address} (UDP)"),
        }
    }
}

/// All that a caller must know of a listener. The serialized names are frozen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ListenerAddress {
    pub endpoint: Endpoint,
    /// What the listener announces, so that a caller can tell it from the cluster's other listeners.
    #[serde(rename = "word")]
    pub token: String,
}
