//! From site, costs and membership to a plan. No GPU, no network, no clock. Times are in milliseconds.
//!
//! The same [`Planner`] serves the running cluster, the simulations and the property tests.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod auto;
mod bands;
mod cost;
mod density;
mod effects;
mod estimate;
mod eyes;
mod feedback;
mod fit;
mod governor;
mod helpers;
mod ids;
mod link;
mod pacing;
mod piece_costs;
mod plan;
mod planner;
mod ranges;
mod region;
mod schedule;
mod screen;
mod strategy;
#[cfg(test)]
mod tests;
mod timeline;
mod turns;
mod wall;

pub use cost::{Factors, Loads, Terms};
pub use effects::{Effect, affordable_in_software};
pub use fit::Fit;
pub use governor::{Governor, Quality};
pub use ids::{NodeId, StepId, TaskId, TileId, ViewId};
pub use link::{Link, Network, Traffic};
pub use pacing::Pacing;
pub use piece_costs::{PieceCosts, PixelCosts};
pub use plan::{Exchange, Interval, Measured, Plan, SortLast, Task, Tile};
pub use planner::Planner;
pub use region::Cut;
pub use schedule::{Step, Work};
pub use strategy::{Balance, Split, Strategy};
pub use wall::{Wall, WallNode, WallView};
