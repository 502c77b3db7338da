//! What is done to a viewport's picture on its way to the display, and the calibration data that says how.
//!
//! The picture is mirrored, then turned, then warped. Masks lie over the result. Coordinates are fractions from the
//! top left.

use std::path::PathBuf;

use glam::{DAffine2, DVec2, UVec2, Vec2};
use serde::{Deserialize, Serialize};

use crate::Frustum;

/// The powers that a file may give for turning values into light.
pub(crate) const GAMMAS: std::ops::RangeInclusive<f64> = 0.1..=10.0;

/// What a site says of a viewport's correction.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    /// Whether left and right change places, as for rear projection.
    pub mirror_x: bool,
    /// Whether top and bottom change places.
    pub mirror_y: bool,
    /// Quarter turns of the picture, clockwise: 0 to 3.
    pub quarter_turns: u8,
    /// The warp mesh. An MPCDI file may bring masks too, which those below override.
    pub warp: Option<WarpFile>,
    /// The mask that multiplies the light.
    pub blend: Option<MaskFile>,
    /// The mask that black is raised to: light · blend · (1 - black) + black.
    pub black_level: Option<MaskFile>,
}

impl Correction {
    /// Every file that it names.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let masks = self.blend.iter_mut().chain(&mut self.black_level).map(|mask| &mut mask.path);
        self.warp.iter_mut().map(|warp| &mut warp.path).chain(masks)
    }

    /// Whether it names any file.
    pub fn has_files(&self) -> bool {
        self.warp.is_some() || self.blend.is_some() || self.black_level.is_some()
    }

    /// The size of the upright picture that fills `shown` pixels.
    pub fn upright(&self, shown: UVec2) -> UVec2 {
        if self.quarter_turns % 2 == 1 { UVec2::new(shown.y, shown.x) } else { shown }
    }

    /// Undoes the turn and the mirroring.
    pub fn upright_from_shown(&self) -> DAffine2 {
        let back = DAffine2::from_cols(DVec2::NEG_Y, DVec2::X, DVec2::Y);
        let flip = DVec2::new(f64::from(u8::from(self.mirror_x)), f64::from(u8::from(self.mirror_y)));
        let mirror = DAffine2::from_scale_angle_translation(1.0 - 2.0 * flip, 0.0, flip);
        (0..self.quarter_turns).fold(mirror, |so_far, _| so_far * back)
    }
}

/// The axes along which something is mirrored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flip {
    /// Neither.
    #[default]
    None,
    /// Left and right change places.
    X,
    /// Top and bottom change places.
    Y,
    /// Both.
    Both,
}

impl Flip {
    /// Along X, along Y, both or neither.
    pub fn new(x: bool, y: bool) -> Self {
        match (x, y) {
            (false, false) => Self::None,
            (true, false) => Self::X,
            (false, true) => Self::Y,
            (true, true) => Self::Both,
        }
    }

    /// Whether left and right change places.
    pub fn x(self) -> bool {
        matches!(self, Self::X | Self::Both)
    }

    /// Whether top and bottom change places.
    pub fn y(self) -> bool {
        matches!(self, Self::Y | Self::Both)
    }
}

/// A file that holds a warp mesh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WarpFile {
    /// On the coordinator's machine.
    pub path: PathBuf,
    /// `None` goes by the file's extension.
    pub format: Option<WarpFormat>,
    /// Which region of an MPCDI file. `None` if it has only one.
    pub region: Option<String>,
    /// What a PFM's samples mean, in an MPCDI file too. `None` is the format's usual meaning.
    pub values: Option<WarpValues>,
    /// Whether a PFM's rows are in the opposite of the format's usual order.
    pub flip_rows: bool,
    /// Whether a frustum that the file carries replaces the viewport's flat screen.
    pub use_frustum: bool,
    /// How the warped picture is mirrored in the viewport, with any masks that the file holds.
    pub mirror: Flip,
}

impl WarpFile {
    /// To be read in the usual way.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            format: None,
            region: None,
            values: None,
            flip_rows: false,
            use_frustum: true,
            mirror: Flip::None,
        }
    }
}

/// The formats of warp meshes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarpFormat {
    /// VESA's archive, or its bare XML.
    Mpcdi,
    /// Paul Bourke's `.data`.
    Bourke,
    /// Wavefront OBJ with texture coordinates.
    Obj,
    /// The same, with x from minus to plus the viewport's aspect ratio: a mesh of SGCT's spherical mirror.
    MirrorObj,
    /// SimCAD's XML.
    Simcad,
    /// SCISS `.sgc`.
    Sciss,
    /// Domeprojection's CSV.
    Domeprojection,
    /// A PFM for one eye.
    Pfm,
    /// A PFM with the left and the right eye side by side.
    PfmPair,
}

/// What the samples of a PFM warp mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarpValues {
    /// Where in the picture each point of a regular grid over the output looks.
    Sources,
    /// Where in the output each point of a regular grid over the picture goes.
    Positions,
    /// How far each point of a regular grid over the picture moves.
    Offsets,
}

/// A PNG or PFM file that holds a mask.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskFile {
    /// On the coordinator's machine.
    pub path: PathBuf,
    /// The power that turns its values into light. `None` is 1 for a PFM, and the display's own curve for a PNG.
    pub gamma: Option<f64>,
    /// How it is mirrored in the viewport.
    pub mirror: Flip,
}

impl MaskFile {
    /// To be read in the usual way.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), gamma: None, mirror: Flip::None }
    }
}

/// What a viewport's files hold, for one eye.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WarpAndBlend {
    /// `None` leaves the picture where it is.
    pub warp: Option<WarpMesh>,
    /// `None` is white.
    pub blend: Option<Mask>,
    /// `None` is black.
    pub black_level: Option<Mask>,
    /// The view that the warp was measured for, from the viewer at rest.
    pub frustum: Option<Frustum>,
}

/// Triangles that carry a picture onto a viewport. What they leave out is not drawn.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WarpMesh {
    /// All finite.
    pub vertices: Vec<WarpVertex>,
    /// Indices into `vertices`, in either winding.
    pub triangles: Vec<[u32; 3]>,
}

/// A node of a warp mesh.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WarpVertex {
    /// In the viewport. It may lie outside.
    pub position: Vec2,
    /// In the picture. Outside it there is black.
    pub source: Vec2,
    /// Multiplies the pixels' values, as the formats that have it expect: not their light.
    pub intensity: f32,
}

/// An image that is stretched over a viewport.
#[derive(Debug, Clone, PartialEq)]
pub struct Mask {
    /// From 1 to [`MAX_SIDE`](crate::MAX_SIDE) each way.
    pub size: UVec2,
    /// Red, green and blue, row by row from the top. 65,535 is 1.
    pub texels: Vec<[u16; 3]>,
    /// The power that turns its values into light. `None` is the display's own curve.
    pub gamma: Option<f32>,
}
