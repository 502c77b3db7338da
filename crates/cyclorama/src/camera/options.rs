//! The options for moving through a scene.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Navigation")]
pub(crate) struct CameraOptions {
    /// Show the scene at its true size; its unit is mm, cm, m, km, in, ft, or a number of metres
    #[arg(long, value_name = "UNIT", value_parser = metres)]
    pub units: Option<f64>,
    /// What the mouse, the keys and the sticks do; in a window, M changes it
    #[arg(long, value_enum, value_name = "MODE", default_value_t = Gait::Orbit)]
    pub navigate: Gait,
    /// Keep viewpoints in this file: V and then a digit saves one, and the digit alone goes there
    #[arg(long, value_name = "FILE")]
    pub viewpoints: Option<PathBuf>,
    /// Start at that saved viewpoint
    #[arg(long, value_name = "DIGIT", requires = "viewpoints", value_parser = value_parser!(u8).range(0..=9))]
    pub viewpoint: Option<u8>,
    /// Record every frame's camera, as a file for --path
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Steer with a gamepad on this machine [default: the first that is found]
    #[arg(long, value_name = "DEVICE", num_args = 0..=1, require_equals = true)]
    pub gamepad: Option<Option<PathBuf>>,
    /// Follow the site's trackers in "render" too, as "view" does
    #[arg(long)]
    pub track: bool,
    /// Leave every head at rest
    #[arg(long, conflicts_with = "track")]
    pub no_track: bool,
}

/// How the viewer moves through a scene.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gait {
    /// Turn the scene about its middle
    #[default]
    Orbit,
    /// Move on the level
    Walk,
    /// Move the way that you point
    Fly,
}

fn metres(text: &str) -> Result<f64, &'static str> {
    let known = [("mm", 1e-3), ("cm", 1e-2), ("m", 1.0), ("km", 1e3), ("in", 0.0254), ("ft", 0.3048)];
    let metres = known.into_iter().find(|unit| unit.0 == text).map(|unit| unit.1).or(text.parse().ok());
    metres
        .filter(|metres| (1e-15..=1e15).contains(metres))
        .ok_or("expected mm, cm, m, km, in, ft, or a number of metres")
}
