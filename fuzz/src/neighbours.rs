//! Stand-ins for what the included parsers take from the rest of their crates.

pub use cyclorama_site::{Angles, PixelRect};

pub use self::viewpoints::Viewpoint;

pub type Error = Box<dyn std::error::Error + Send + Sync>;

#[allow(dead_code, unused_imports, reason = "no cue is played")]
#[path = "../../crates/cli/src/cues/mod.rs"]
pub mod cues;
#[path = "../../crates/cli/src/output.rs"]
pub mod output;
#[path = "../../crates/cyclorama/src/stats.rs"]
pub mod stats;
#[path = "../../crates/cluster/src/stream/framing.rs"]
pub mod stream;
#[path = "tools.rs"]
pub mod tools;
#[allow(dead_code, reason = "no viewpoint is saved")]
#[path = "../../crates/cyclorama/src/viewpoints.rs"]
mod viewpoints;

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NavigationMode {
    Orbit,
}

pub mod graph {
    pub use cyclorama_assets::{PictureKind, StereoLayout};
    pub use cyclorama_scene::*;
}

pub mod hub {
    pub struct Parameter {
        pub host: String,
        pub group: String,
        pub key: String,
        pub value: Option<String>,
    }
}

pub mod remote {
    pub type ItemLook = serde_json::Value;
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
