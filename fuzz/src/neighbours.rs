//! Stand-ins for what the included parsers take from the rest of their crates.

pub use cyclorama_site::PixelRect;

pub type Error = Box<dyn std::error::Error + Send + Sync>;

#[path = "../../crates/cli/src/output.rs"]
pub mod output;
#[path = "../../crates/cyclorama/src/stats.rs"]
pub mod stats;
#[path = "../../crates/cluster/src/stream/framing.rs"]
pub mod stream;

pub mod hub {
    pub struct Parameter {
        pub host: String,
        pub group: String,
        pub key: String,
        pub value: Option<String>,
    }
}

pub mod rustls {
    pub use rustls_pki_types as pki_types;
}

pub mod print {
    pub fn print(_: impl std::fmt::Display) -> Result<(), crate::Error> {
        Ok(())
    }
}

pub mod util {
    pub fn random() -> u64 {
        u64::MAX
    }
}
