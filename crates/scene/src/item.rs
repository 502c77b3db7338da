//! Items: files and arrays, each with its own place and look.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cyclorama_assets::{AnimationChoice, Axis, Shading};
use cyclorama_assets::{PictureKind, StereoLayout};
use glam::DMat4;
use serde::{Deserialize, Serialize};

use crate::{Array, Color, Coloring, Mesh, Node, PartLooks, Playback, VolumeLook};

/// A model, a volume, a picture or a film. Its place, units, up axis, visibility and opacity hold for the nodes below it
/// too, so an item without a source gives those to shapes and labels.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Item {
    /// What it shows.
    pub source: Option<Source>,
    /// How that is read.
    pub reading: Reading,
    /// What it is fixed to. Without this it follows its parent, but a panorama goes to the sky, and a dome master to the
    /// dome.
    pub fixed_to: Option<Anchor>,
    /// Places it, once it is upright and has its parent's units. It must be affine.
    pub matrix: DMat4,
    /// The metres in one of its units, or in a pixel of a picture. Without this it has its file's units, or else its
    /// parent's, and a flat picture is as large as fits between -1 and 1, or on the wall that it is fixed to.
    pub units: Option<f64>,
    /// The axis that points up in it. Without this it is the one that its file names, or else Y.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub up: Option<Axis>,
    /// Whether it is shown. A hidden item stays loaded.
    pub visible: bool,
    /// From 0 to 1.
    pub opacity: f32,
    /// How fine it is drawn, where 1 is usual. At 2, a model shows half of the error, and a volume has twice the samples.
    /// Infinity draws all of a model.
    pub quality: f32,
    /// How the values of its field become colours.
    #[serde(skip_serializing_if = "Coloring::is_default")]
    pub coloring: Coloring,
    /// What is drawn of a volume. Other kinds of content ignore it.
    #[serde(skip_serializing_if = "VolumeLook::is_default")]
    pub volume: VolumeLook,
    /// How a film or a series of time steps plays. Other content ignores it.
    #[serde(skip_serializing_if = "Playback::is_default")]
    pub playback: Playback,
    /// Which of a model's animations play. Changing it prepares nothing again. Other content ignores it.
    #[serde(skip_serializing_if = "AnimationChoice::is_default")]
    pub animation: AnimationChoice,
    /// Which named parts of a model are hidden, ghosted or highlighted. Other content ignores it.
    #[serde(skip_serializing_if = "PartLooks::is_default")]
    pub parts: PartLooks,
}

impl Default for Item {
    fn default() -> Self {
        Self {
            source: None,
            reading: Reading::default(),
            fixed_to: None,
            matrix: DMat4::IDENTITY,
            units: None,
            up: None,
            visible: true,
            opacity: 1.0,
            quality: 1.0,
            coloring: Coloring::default(),
            volume: VolumeLook::default(),
            playback: Playback::default(),
            animation: AnimationChoice::default(),
            parts: PartLooks::default(),
        }
    }
}

impl Item {
    /// An item that shows a source as it is.
    pub fn of(source: Source) -> Self {
        Self { source: Some(source), ..Self::default() }
    }

    /// An item that shows a file of any kind as it is.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::of(Source::File(path.into()))
    }

    /// The same item with another source. Unlike a clone, this copies no array.
    #[must_use]
    pub fn with_source(&self, source: Option<Source>) -> Self {
        Self {
            source,
            reading: self.reading.clone(),
            coloring: self.coloring.clone(),
            volume: self.volume.clone(),
            animation: self.animation.clone(),
            parts: self.parts.clone(),
            ..*self
        }
    }

    /// The file that it shows, if its source is one.
    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Some(Source::File(path)) => Some(path),
            _ => None,
        }
    }
}

impl From<Item> for Node {
    fn from(item: Item) -> Self {
        Self::Item(Box::new(item))
    }
}

/// The data of an item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// A file on the coordinator's machine. Other hosts are sent what they need of it.
    File(PathBuf),
    /// The address of live pictures: `srt://…`, `rtsp://…`, a capture device such as `/dev/video0`, or an X screen such as
    /// `x11::0`. The coordinator's machine receives them. A client of the generic renderer may not give one.
    Live(String),
    /// A model.
    Mesh(Box<Mesh>),
    /// A volume, whose first voxel lies at the origin.
    Volume {
        /// The voxels along X, Y and Z.
        size: [u32; 3],
        /// X runs fastest, and then Y.
        voxels: Voxels,
    },
    /// A picture.
    Picture {
        /// In pixels.
        width: u32,
        /// In pixels.
        height: u32,
        /// Row by row, from the top left.
        pixels: Array<Color>,
    },
    /// In an edit that sets an item: the source that the item has, so that an array need not be sent again.
    Unchanged {},
    /// Data that was loaded ahead of the edit that shows it.
    #[serde(skip)]
    Loaded(Loaded),
}

impl Source {
    /// Whether it is a program's own data, which is not kept once it has been prepared.
    pub fn is_array(&self) -> bool {
        matches!(self, Self::Mesh(_) | Self::Volume { .. } | Self::Picture { .. })
    }

    /// What it counts against the limit on the size of a graph.
    pub fn bytes(&self) -> usize {
        match self {
            Self::File(path) => path.as_os_str().len(),
            Self::Live(address) => address.len(),
            Self::Volume { voxels: Voxels::U8(values), .. } => values.as_bytes().len(),
            Self::Volume { voxels: Voxels::U16(values), .. } => values.as_bytes().len(),
            Self::Volume { voxels: Voxels::I16(values), .. } => values.as_bytes().len(),
            Self::Volume { voxels: Voxels::F32(values), .. } => values.as_bytes().len(),
            Self::Picture { pixels, .. } => pixels.as_bytes().len(),
            Self::Mesh(mesh) => mesh.bytes(),
            Self::Unchanged {} => 0,
            Self::Loaded(loaded) => loaded.source_bytes,
        }
    }
}

/// The values of a volume.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Voxels {
    /// Whole numbers of 8 bits.
    U8(Array<u8>),
    /// Whole numbers of 16 bits.
    U16(Array<u16>),
    /// Whole numbers of 16 bits with a sign, as a CT scanner gives.
    I16(Array<i16>),
    /// Floats. One that is not finite is empty space.
    F32(Array<f32>),
}

/// Data that stays loaded for as long as there is a clone of this.
#[derive(Clone)]
pub struct Loaded {
    #[doc(hidden)]
    pub asset: Arc<dyn Any + Send + Sync>,
    /// The [bytes](Source::bytes) of the source that it was loaded from.
    #[doc(hidden)]
    pub source_bytes: usize,
}

impl PartialEq for Loaded {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.asset, &other.asset)
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Loaded")
    }
}

/// How an item's source is read. Each field is the option of `view` that has its name, and other kinds of content than
/// its own ignore it. An item is loaded again when this or its source changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reading {
    /// Folders beyond a file's own, in or below which it may refer to other files.
    pub allowed_folders: Vec<PathBuf>,
    /// What a picture or a film is of. Giving this has any file but a film read as a picture, whatever its name.
    pub picture: Option<PictureKind>,
    /// How a picture or a film holds both eyes' pictures. A viewport that is not for the right eye shows the left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stereo: Option<StereoLayout>,
    /// The page of a PDF file, from 1. Without this it is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The frames in a second of a film that is given as numbered pictures, as in `dome_%05d.png`. Without this it is 30.
    /// For a series of time steps it is the steps in a second, which without this are 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fps: Option<f64>,
    /// A file whose sound a film has in place of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sound: Option<PathBuf>,
    /// The field that colours a model, or that a volume shows: its name, with `:x`, `:y`, `:z` or a number from 0 added for
    /// one component of a vector in place of its length. `none` gives a model its own colours. Without this the file
    /// chooses. A model is not prepared again when this changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The name of the set of materials that a glTF file is shown with. Without this it has its default materials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// Whether a model is lit. Without this it is, unless the look is the full one and its colours seem to be photographed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shading: Option<Shading>,
    /// The number of the series that is shown of a DICOM folder. Without this it is the largest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<u32>,
    /// The size and type of a file of bare voxels, as in `256x256x128_uint16`.
    pub raw: Option<String>,
    /// The distances between a volume's voxels, in place of its own.
    pub spacing: Option<[f64; 3]>,
    /// A volume's transfer function: the name of a preset, or a file.
    pub transfer: Option<PathBuf>,
    /// The values that the transfer function spans.
    pub window: Option<[f64; 2]>,
    /// Whether a volume shows the greatest value along each ray, in grey.
    pub maximum: bool,
}

/// What an item can be fixed to. X is right, Y up and Z towards the viewer.
///
/// A volume is always drawn at its true depth, even where it is fixed to the wall or the sky.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Anchor {
    /// The scene, which the user moves.
    Scene,
    /// The room, in the site's metres.
    Room,
    /// The front wall, with the origin in its middle, and Y from -1 at its bottom to 1 at its top. What is fixed to it is
    /// drawn in front of all else.
    Wall,
    /// The sky around the viewer, at a distance of 1. It turns with the scene, and is drawn behind all else.
    Sky,
    /// A sky that stands still, with its Y towards the middle of the site's dome, or else overhead.
    Dome,
}
