//! The keys of the show file, as they are written.

use std::collections::BTreeMap;
use std::fmt;

use cyclorama::graph::{Align, Anchor, Axis, Facing, Shading, StereoLayout, VerticalAlign};
use cyclorama::{Angles, NavigationMode, Viewpoint};
use serde::Deserialize;
use toml::Spanned;

/// A key that may be left out, with its place in the file.
pub type Key<T> = Option<Spanned<T>>;

/// This much is read first, so that a newer file is refused for its version, and not for its keys.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: Key<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Show {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default, rename = "loop")]
    pub loops: bool,
    pub idle: Key<f64>,
    pub hours: Key<Texts>,
    pub osc: Key<Word>,
    pub wand: Option<BTreeMap<String, Spanned<String>>>,
    #[serde(default)]
    pub cue: Vec<Spanned<Cue>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cue {
    pub name: Key<String>,
    pub seconds: Key<Word>,
    pub fade: Key<f64>,
    pub title: Key<String>,
    pub caption: Key<String>,
    pub units: Key<Word>,
    pub navigate: Option<NavigationMode>,
    pub viewpoints: Key<String>,
    pub view: Key<Word>,
    pub camera: Key<Word>,
    pub turntable: Key<f64>,
    pub background: Key<String>,
    pub ground: Option<bool>,
    pub sun: Key<Vec<f64>>,
    pub exposure: Key<f64>,
    #[serde(default)]
    pub flight: Vec<Leg>,
    #[serde(default)]
    pub viewpoint: Vec<Spanned<Viewpoint>>,
    #[serde(default)]
    pub item: Vec<Spanned<Item>>,
    #[serde(default)]
    pub label: Vec<Label>,
    #[serde(default)]
    pub sections: Vec<Spanned<Section>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    pub point: Key<Vec<f64>>,
    pub normal: Key<Vec<f64>>,
    pub center: Key<Vec<f64>>,
    pub size: Key<Vec<f64>>,
    pub orientation: Option<Angles>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PointLabel {
    pub text: Spanned<String>,
    pub point: Spanned<Vec<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Leg {
    pub to: Spanned<Word>,
    pub seconds: Key<f64>,
    pub hold: Key<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub file: Key<String>,
    pub live: Key<String>,
    pub allow_folder: Key<String>,

    pub picture: Option<Picture>,
    pub stereo: Option<StereoLayout>,
    pub page: Key<u32>,

    pub fps: Key<f64>,
    pub sound: Key<String>,
    pub subtitles: Key<String>,
    pub volume: Key<f64>,
    pub speed: Key<f64>,
    #[serde(rename = "loop")]
    pub loops: Option<bool>,

    pub raw: Key<String>,
    pub spacing: Key<Vec<f64>>,
    pub transfer: Key<String>,
    pub window: Key<Vec<f64>>,
    #[serde(default)]
    pub maximum: bool,
    pub series: Option<u32>,
    pub opacities: Key<Vec<Vec<f64>>>,
    #[serde(default)]
    pub slices: Vec<Spanned<Slice>>,
    #[serde(default)]
    pub isosurfaces: Vec<Spanned<Isosurface>>,
    pub cloud: Option<bool>,

    pub variant: Key<String>,
    pub shading: Option<Shading>,

    pub field: Key<String>,
    pub colormap: Key<String>,
    pub range: Key<Vec<f64>>,
    #[serde(default)]
    pub log: bool,
    pub legend: Option<bool>,

    pub animation: Key<Word>,

    pub up: Option<Axis>,
    pub units: Key<Word>,
    pub position: Key<Vec<f64>>,
    pub orientation: Key<Angles>,
    pub scale: Key<f64>,
    pub fixed_to: Option<Anchor>,
    pub rect: Key<Vec<f64>>,

    pub visible: Option<bool>,
    pub opacity: Key<f64>,
    pub error: Key<f64>,

    #[serde(default)]
    pub hidden: Vec<String>,
    #[serde(default)]
    pub ghosted: Vec<String>,
    #[serde(default)]
    pub labels: Vec<PointLabel>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slice {
    pub x: Option<Word>,
    pub y: Option<Word>,
    pub z: Option<Word>,
    pub normal: Key<Vec<f64>>,
    pub point: Key<Vec<f64>>,
    pub share: Key<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Isosurface {
    pub value: f64,
    pub color: Key<String>,
    pub opacity: Key<f64>,
}

/// The values of `--picture`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Picture {
    #[serde(alias = "flat")]
    Wall,
    Panorama,
    Dome,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub text: Spanned<String>,
    pub position: Key<Vec<f64>>,
    pub height: Key<f64>,
    pub color: Key<String>,
    pub background: Key<String>,
    pub facing: Option<Facing>,
    pub align: Option<Align>,
    pub vertical_align: Option<VerticalAlign>,
}

/// A value that people write with quotes or without.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a text in quotes")]
pub enum Word {
    Number(f64),
    Text(String),
}

impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.trim().fmt(out),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text in quotes, or a list of those")]
pub enum Texts {
    One(String),
    Several(Vec<String>),
}
