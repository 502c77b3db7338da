//! What proves that a machine belongs to a cluster: an authority, its certificates, and the folders that hold them.

mod browser;
mod certificate;
mod cluster;
mod key_file;
#[cfg(test)]
mod tests;
mod tls;

pub use self::certificate::Certificate;
pub use self::cluster::{Cluster, DEFAULT_DAYS};
pub(crate) use self::cluster::{HUB_PORT, Identity};
pub(crate) use self::tls::TlsError;
