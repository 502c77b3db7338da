//! Models: reading them, and preparing them into meshlets with levels of detail. No GPU, no network.
//!
//! [`read`] checks a file and makes a [`model::Model`]. Preparing trusts that model and writes a flat file, which a
//! [`Cache`] keeps and a [`Prepared`] opens. A [`Scene`] of those says what each task draws and what that costs.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod animation;
mod array;
mod bounds;
mod bulk;
mod cache;
mod error;
mod format;
pub mod generate;
pub mod graph;
mod loads;
mod mix;
pub mod model;
mod prepare;
mod prepared;
mod range;
mod ranges;
pub mod read;
mod rest;
mod scene;
mod select;
mod srgb;
#[cfg(test)]
mod tests;
pub mod volume;

pub use array::{Array, Element, Number};
pub use bounds::{Bounds, Extent};
pub use cache::Cache;
pub use error::Error;
pub use format::{Group, Image, Layout, Meshlet, Part};
pub use loads::Load;
pub use prepare::Progress;
pub use prepared::Prepared;
pub use range::DataRange;
pub use scene::{DEFAULT_ERROR_PX, Pose, Scene, Tolerance};
pub use select::{MarkSize, Pick, Placement, Query, Selection};
