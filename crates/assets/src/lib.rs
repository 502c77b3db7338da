//! Users' files, made ready to draw: models, volumes, pictures and text. No GPU, no network.
//!
//! [`read`] checks a file. Preparing trusts what was read and writes a flat file, which a [`Cache`] keeps. A [`Prepared`]
//! opens that of a model, a [`Pyramid`] that of a picture, and a [`Bricked`](volume::Bricked) that of a volume. A
//! [`Selection`] says what a task draws of some models, and [`loads`] what that costs.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod animation;
mod bounds;
mod bulk;
mod cache;
mod camera;
mod deformation;
mod error;
mod field;
mod field_ranges;
mod file;
mod format;
pub mod generate;
mod instances;
mod layers;
mod light;
mod listing;
mod loads;
mod metadata;
mod mix;
pub mod model;
mod page;
mod part_tree;
mod picture;
mod placed;
mod prepare;
mod prepared;
mod ranges;
pub mod ray;
pub mod read;
mod rest;
mod select;
mod shading;
mod sky;
mod solid;
mod srgb;
#[cfg(test)]
mod tests;
mod texels;
pub mod text;
pub mod volume;

pub use animation::{AnimationChoice, Posture, RigPose};
pub use bounds::{Bounds, Deviation, Extent, largest_stretch};
pub use cache::{Cache, Packable, Record};
pub use camera::Camera;
pub use error::Error;
pub use field::{Channel, Class, Field, FieldChoice, Location};
pub use field_ranges::{FieldRanges, ValueRange};
pub use file::{AssetFile, RemoteFile, Span};
pub use format::{Group, Layout, Meshlet, Part};
pub use instances::{Batch, Body, Cluster, Instance};
pub use loads::{Load, loads};
pub use metadata::{Axis, Metadata};
pub use mix::mix;
pub use part_tree::NamedPart;
pub use picture::{Orientation, PictureKind, Pyramid, StereoLayout, TileGrid, TileId};
pub use placed::{DEFAULT_ERROR_PX, PlacedModel, Tolerance};
pub use prepare::Progress;
pub use prepared::{Level, Prepared};
pub use ranges::ModelRange;
pub use select::{InstanceLook, InstanceLooks, SectionTest};
pub use select::{Lod, MarkSize, Pick, Place, PlacedBody, Placement, Pose, Query, SeenBatch, Selection};
pub use shading::Shading;
pub use sky::{Sky, SkyImage, SkyLight};
pub use solid::Solid;
pub use texels::{Encoding, Image};
