//! Displays and their viewports.

use glam::{DVec3, IVec2, UVec2};
use serde::{Deserialize, Serialize};

use crate::{Choice, Correction, Curved, Eye, PixelRect, Screen, Tile};

/// One window or output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Display {
    /// Unique in the site, and fit to name a folder.
    pub name: String,
    /// Its owner: an index into [`Site::nodes`](crate::Site::nodes).
    pub node: usize,
    /// In pixels.
    pub size: UVec2,
    /// Where its window goes.
    pub window: Window,
    /// At least one. Later ones cover earlier ones.
    pub viewports: Vec<Viewport>,
    /// How it carries two eyes. A viewport for the centre then shows both, and any other only its own eye.
    pub stereo: Stereo,
    /// Whether left and right change places.
    pub swap_eyes: bool,
    /// Multiplies red, green and blue, in linear light.
    pub gain: DVec3,
    /// The power that turns its pixels' values into light. `None` is the sRGB curve.
    pub gamma: Option<f64>,
    /// Whether it fades out where it overlaps other displays that do so too.
    pub blend_overlaps: bool,
    /// The light of its black, as a share of its white. Outside the overlaps, black is raised to match theirs.
    pub black: f64,
}

impl Display {
    /// Mono, uncorrected, in an ordinary window.
    pub fn new(name: impl Into<String>, node: usize, size: UVec2, viewports: Vec<Viewport>) -> Self {
        Self {
            name: name.into(),
            node,
            size,
            window: Window::Preview,
            viewports,
            stereo: Stereo::Off,
            swap_eyes: false,
            gain: DVec3::ONE,
            gamma: None,
            blend_overlaps: false,
            black: 0.0,
        }
    }

    /// Whether its correction may scale light, which gives values between those of 8 bits.
    pub fn scales_light(&self) -> bool {
        let has_files = |Viewport { correction, .. }: &Viewport| {
            correction.warp.is_some() || correction.blend.is_some() || correction.black_level.is_some()
        };
        self.gain != DVec3::ONE || self.blend_overlaps || self.viewports.iter().any(has_files)
    }
}

/// Where a display's window goes on its host's desktop.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Window {
    /// An ordinary window, laid out with the others like the wall, and shrunk with them to fit.
    #[default]
    Preview,
    /// A borderless window of the display's size, with its top left at that pixel.
    At(IVec2),
    /// The whole of that monitor: by number, or by connector, such as `DP-1`.
    Monitor(Choice),
}

/// How one display carries both eyes. The left eye is named first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stereo {
    /// It does not. Passive stereo has a display per eye.
    #[default]
    Off,
    /// The whole display is squeezed into its left and right halves.
    SideBySide,
    /// The whole display is squeezed into its top and bottom halves.
    TopBottom,
    /// Even and odd rows.
    Rows,
    /// Even and odd columns.
    Columns,
    /// Pixels whose row and column add up to an even and to an odd number.
    Checkerboard,
    /// Red and cyan.
    Anaglyph,
    /// Amber and blue.
    AmberBlue,
    /// Even and odd frames. Experimental: without quad buffers, a missed refresh swaps the eyes.
    Sequential,
    /// The left and right buffers of a quad-buffer window. Where there are none, even and odd frames.
    QuadBuffer,
}

/// A rectangle of a display that shows one projection to one viewer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    /// Within the display, and not empty.
    pub rect: PixelRect,
    /// An index into [`Site::viewers`](crate::Site::viewers).
    pub viewer: usize,
    /// Whose picture it is.
    pub eye: Eye,
    /// The surface that it lights.
    pub projection: Projection,
    /// Whether that surface is given in the head's coordinates, and moves with it.
    pub head_mounted: bool,
    /// The pixels that are drawn: of a flat screen, or of each cube face. `None` matches the display's.
    pub resolution: Option<UVec2>,
    /// What is done to its picture.
    pub correction: Correction,
    /// The part of its picture that its warp looks at. No site file holds this: it is set when the warp is read.
    pub sampled: Tile,
}

impl Viewport {
    /// For the centre of the first viewer's head, fixed in the room and uncorrected.
    pub fn new(rect: PixelRect, projection: Projection) -> Self {
        let (viewer, eye, head_mounted, resolution, correction) = Default::default();
        Self { rect, viewer, eye, projection, head_mounted, resolution, correction, sampled: Tile::WHOLE }
    }
}

/// The surface that a viewport lights.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Projection {
    /// A flat screen, which needs one view.
    Flat(Screen),
    /// A surface around the viewer, which needs some faces of a cube.
    Curved(Curved),
}

impl Projection {
    /// The part that shows `tile` of its picture.
    pub fn tile(self, tile: Tile) -> Self {
        match self {
            Self::Flat(screen) => Self::Flat(screen.tile(tile)),
            Self::Curved(curved) => Self::Curved(Curved { tile: curved.tile.tile(tile), ..curved }),
        }
    }
}
