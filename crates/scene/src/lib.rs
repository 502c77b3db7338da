//! The retained scene (Schaeffer 2002, section 5): a tree of nodes, and the edits that keep copies of it alike. No GPU,
//! no network.
//!
//! [`Tree::apply`] checks every edit, so whoever reads a tree may trust its indices and its ancestors.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod array;
mod check;
mod chunks;
mod color_map;
mod coloring;
mod edit;
mod error;
mod item;
mod label;
mod mesh;
mod node;
mod parts;
mod playback;
mod scenery;
mod section;
#[cfg(test)]
mod tests;
mod tree;
mod volume_look;
mod walk;

pub use self::array::{Array, Element, Number};
pub use self::chunks::{Aabb, Chunks};
pub use self::color_map::ColorMap;
pub use self::coloring::Coloring;
pub use self::edit::{Edit, Undo, Values, bytes_of};
pub use self::error::EditError;
pub use self::item::{Anchor, AnimationChoice, Axis, Item, Loaded, Reading, Shading, Source, Voxels};
pub use self::label::{Align, Facing, Label, VerticalAlign};
pub use self::mesh::{Mesh, MeshField, MeshPart, MeshTexture};
pub use self::node::{Color, Field, Id, Node};
pub use self::parts::{PartLooks, PartState, PartStates};
pub use self::playback::Playback;
pub use self::scenery::{Background, Scenery};
pub use self::section::Section;
pub use self::tree::{Entry, Sources, Tree};
pub use self::volume_look::{Isosurface, Preset, Slice, VolumeLook};
pub use self::walk::{Anchors, AsShown, Placement};

/// The widest line or point, in pixels.
pub const MAX_WIDTH_PX: f32 = 64.0;
/// The most that a graph may hold. A snapshot must fit in one message.
pub const MAX_GRAPH_BYTES: usize = 512 << 20;
/// What every GPU can bind at once.
const MAX_ARRAY_BYTES: usize = 128 << 20;
const MAX_TEXTURE_SIDE: u32 = 8192;
const MAX_TEXT_SIDE: usize = 1000;
const MAX_NODES: usize = 100_000;
