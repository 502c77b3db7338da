//! What a scene shows, and how a GPU draws it.
//!
//! Each kind of content is a module of `kinds`. On the coordinator, it [`prepare`]s the items that it reads. On a node, it
//! implements the trait `Content`, which a [`SceneRenderer`] asks for its draws and then calls in each phase.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod asset;
mod cells;
mod color_scale;
mod content;
mod context;
mod draws;
mod error;
mod eye_dome;
mod kinds;
mod legend;
mod lighting;
mod open_assets;
mod picking;
mod pipelines;
mod preparing;
mod readers;
mod renderer;
mod scene;
mod section;
mod steps;
mod target;
mod task;
#[cfg(test)]
mod tests;
mod view;
mod view_group;

pub use asset::{AssetId, Description, Faces, FrameSource, Partition, PreparedAsset};
pub use color_scale::ShownField;
pub use context::{Options, Selector};
pub use error::Error;
pub use kinds::model::asset_of_model;
pub use kinds::volume::VolumeSummary;
pub use legend::{Legend, ShapedLegend};
pub use open_assets::{FrameRoute, OpenRequest, Unopened};
pub use picking::Pickable;
pub use preparing::{PrepareFailure, check_counts, kind_name, prepare, prepare_for_wall};
pub use renderer::SceneRenderer;
pub use scene::{Binding, Scene, Update};
pub use steps::{Steps, numbered_steps};
pub use task::Moment;
