//! The distributed scene graph (Schaeffer 2002, section 5): build a tree of [`Node`]s, and change it from frame to
//! frame. Only the changes travel, and no drawing code is needed.
//!
//! A program can be a show of its own: an [`Application`](crate::Application) that keeps a [`Graph`] and names
//! [`GraphRenderer`] as its renderer, as `examples/time_tunnel.rs` does. Or it can be a [`Client`] of the generic
//! renderer, `cyclorama graph view`, which outlives it and serves the next.
//!
//! ```no_run
//! use cyclorama::glam::Vec3;
//! use cyclorama::graph::{Client, Id, Node, Values};
//!
//! let mut wall = Client::new("graph", None)?;
//! let points = wall.graph().add(Id::ROOT, "ends", Node::Points { positions: [Vec3::ZERO, Vec3::X].into() })?;
//! let line = Node::ColoredLines { ends: [[0, 1]].into(), colors: [[255, 200, 0, 255]].into(), width: 3.0 };
//! wall.graph().add(points, "hand", line)?;
//! loop {
//!     let (sin, cos) = (wall.commit()?.seconds as f32).sin_cos();
//!     wall.graph().change(points, [1], Values::Positions([Vec3::new(sin, cos, 0.0)].into()))?;
//! }
//! # Ok::<(), cyclorama::Error>(())
//! ```

mod batch;
mod client;
mod commit_queue;
mod editor;
mod for_tools;
mod generic;
mod items;
mod labels;
mod loading;
mod messages;
mod obstacles;
mod picking;
mod renderer;
mod replica;
mod shown;
#[cfg(test)]
mod tests;

pub use cyclorama_assets::model::Animation;
pub use cyclorama_assets::ray::Ray;
pub use cyclorama_assets::{AnimationChoice, Camera, NamedPart, PictureKind, Shading, StereoLayout};
pub use cyclorama_scene::{
    Align, Anchor, Axis, Color, ColorMap, Coloring, Edit, EditError, Facing, Id, Item, Label, Loaded, Mesh, MeshField,
    MeshPart, MeshTexture, Node, Playback, Reading, Source, Values, VerticalAlign, VolumeLook, Voxels,
};
pub use cyclorama_scene::{Background, Scenery};
pub use cyclorama_scene::{Isosurface, PartLooks, PartState, PartStates, Preset, Section, Slice};

pub use self::client::{Client, ClientError};
pub use self::editor::Graph;
#[doc(hidden)]
pub use self::generic::Generic;
pub use self::loading::{LoadError, LoadStatus, LoadedItem, Loading};
pub use self::messages::FrameInfo;
pub(crate) use self::picking::GHOST_OPACITY;
pub use self::picking::Hit;
pub use self::renderer::GraphRenderer;
pub use self::replica::{Changes, Replica};
pub use crate::films::FilmTime;
