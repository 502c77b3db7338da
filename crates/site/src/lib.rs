//! The installation: its site file, and the views that its displays need. No GPU, no network.
//!
//! Metres and degrees; X right, Y up, -Z ahead; pixels from the top left.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

#[cfg(feature = "files")]
pub mod calibration;
mod camera;
mod correction;
mod cube;
mod curved;
mod display;
mod effects;
mod error;
mod file;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "files")]
mod import;
mod layout;
mod overlap;
mod range;
mod rect;
mod screen;
mod sheet;
mod site;
mod sound;
mod stage;
mod units;
mod view;
mod viewer;
mod wording;

pub use camera::{Frustum, Tile};
pub use correction::{
    Correction, Flip, Mask, MaskFile, WarpAndBlend, WarpFile, WarpFormat, WarpMesh, WarpValues, WarpVertex,
};
pub use curved::{Curved, FACES, Mirror, Shape};
pub use display::{Display, Projection, Stereo, Viewport, Window};
pub use effects::{EYE_DOME_REACH_PX, Effects, guard_px};
pub use error::SiteError;
#[cfg(feature = "files")]
pub use import::Reading;
pub use overlap::{MAX_NEIGHBOURS, Overlaps};
pub use range::DataRange;
pub use rect::PixelRect;
pub use screen::Screen;
pub use sheet::{Sheet, SightLine, SiteView};
pub use site::{Choice, Latency, MAX_NODES, MAX_SIDE, Node, Site};
pub use sound::Sound;
pub use stage::Stage;
pub use units::{UNITS_METRES, parse_unit};
pub use view::{Detail, Surface, View};
pub use viewer::{Angles, Eye, Tracker, TrackerSource, Viewer};
pub use wording::in_users_words;
