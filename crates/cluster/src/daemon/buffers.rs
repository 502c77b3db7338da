//! The kernel's limits on the buffers of a TCP socket, which must have room for a stream's window.

use serde::{Deserialize, Serialize};

use crate::stream::MAX_WINDOW_BYTES;

/// TCP sizes its buffers by itself, up to the last of each setting's three values.
const SETTINGS: [&str; 2] = ["net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"];

/// One of the kernel's settings for the size of a socket's buffer. The serialized names are frozen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BufferSetting {
    /// The name by which `sysctl` knows the setting.
    pub name: String,
    /// The least size, the first size and the greatest size.
    pub bytes: [u64; 3],
}

impl BufferSetting {
    /// Returns those of this machine's settings that can be read.
    pub fn read_all() -> Vec<Self> {
        SETTINGS.into_iter().filter_map(Self::read).collect()
    }

    fn read(name: &str) -> Option<Self> {
        let text = std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok()?;
        let values: Vec<u64> = text.split_whitespace().map(|value| value.parse().ok()).collect::<Option<_>>()?;
        Some(Self { name: name.to_owned(), bytes: values.try_into().ok()? })
    }

    /// Returns the value to set, if the present one can keep a stream from filling a fast network.
    pub fn needed_value(&self) -> Option<String> {
        let [least, first, greatest] = self.bytes;
        (greatest < MAX_WINDOW_BYTES).then(|| format!("{least} {first} {MAX_WINDOW_BYTES}"))
    }
}
