//! The keys of the site file, as they are written.

use serde::Deserialize;
use toml::Spanned;

use crate::{Eye, Latency};

/// Read first and alone, so that a newer file is refused for its version and not for its new keys.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "version", default)]
    pub _version: i64,
    #[serde(default)]
    pub latency: Latency,
    pub viewer: Option<Spanned<Viewer>>,
    #[serde(default)]
    pub node: Vec<Node>,
    #[serde(default)]
    pub display: Vec<Display>,
}

/// Lists are read at any length: serde would drop a fourth coordinate in silence.
pub type List<T> = Spanned<Vec<T>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Viewer {
    pub position: Option<List<f64>>,
    pub eye_separation: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    pub name: Spanned<String>,
    pub host: Option<Spanned<String>>,
    pub gpu: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Display {
    pub name: Spanned<String>,
    pub node: Spanned<String>,
    pub size: List<u32>,
    pub position: Option<List<i32>>,
    pub monitor: Option<u32>,
    pub screen: Option<Spanned<Screen>>,
    pub dome: Option<Spanned<Dome>>,
    pub eye: Option<Eye>,
    #[serde(default)]
    pub viewport: Vec<Viewport>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Viewport {
    pub rect: List<u32>,
    pub screen: Option<Spanned<Screen>>,
    pub dome: Option<Spanned<Dome>>,
    pub eye: Option<Eye>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screen {
    pub lower_left: List<f64>,
    pub lower_right: List<f64>,
    pub upper_left: List<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dome {
    pub aperture: Option<f64>,
    pub tilt: Option<f64>,
}
