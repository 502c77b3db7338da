//! Draw one scene across a display wall or a CAVE, with every GPU in the room.
//!
//! Write an [`Application`], which runs once, on the coordinator, and a [`Renderer`], which runs on every node and
//! draws with plain wgpu. [`main`] gives the program the subcommands `view` and `render`, and with them site files,
//! node processes, load balancing, navigation and failover. `examples/triangle.rs` is a whole program.
//!
//! A program with a `main` and a command line of its own calls [`run_show`] instead, as `examples/embedded.rs` does.
//!
//! The feature `gamepad` makes the option `--gamepad` work. It links to libudev.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod application;
mod arguments;
mod calibration;
mod camera;
mod cbor;
mod clock;
mod command;
mod coordinator;
mod corrections;
mod delivery;
mod digest;
mod erased;
mod error;
mod experiments;
#[cfg(test)]
mod fault_simulation;
mod films;
pub mod graph;
mod input;
mod line_writer;
mod logging;
mod look;
mod node;
mod notices;
mod options;
mod outputs;
mod pattern;
mod progress;
mod protocol;
mod raster;
#[doc(hidden)]
pub mod remote;
mod report;
mod screenshot;
mod shared;
mod shot;
mod show;
pub mod stats;
mod stderr;
mod subframes;
mod tint;
pub mod tools;
mod tracking;
mod viewpoints;

pub use application::{Application, Estimate, Frame, Renderer, Settings, Startup};
pub use calibration::{Calibration, calibrate};
pub use command::{Command, main, run_program};
pub use cyclorama_gpu::{COLOR_FORMAT, Canvas, DEPTH_FORMAT, Gpu, GpuError};
pub use cyclorama_pixels::{Blend, Compositing, Nearest, Operator, Pixel, Solid, Translucent};
pub use cyclorama_scene::{Array, Element, Number};
pub use cyclorama_site::{Angles, DataRange, Detail, Effects, PixelRect, Surface, View};
pub use delivery::LoadReport;
#[doc(hidden)]
pub use delivery::files_of_film;
pub use digest::digest;
pub use error::Error;
pub use input::{Button, Input, PadButton, Place, Wand};
pub use look::Look;
pub use options::{Balancer, CameraOptions, Decomposition, Mode, NavigationMode, OptionsError, Schedule, ShowOptions};
pub use pattern::Pattern;
pub use progress::Progress;
pub use shared::SharedFile;
pub use shot::{Leg, Motion, Placing, Shot};
pub use show::{NodeProcess, StopHandle, run_show};
pub use viewpoints::{Viewpoint, Viewpoints, ViewpointsError};
pub use {clap, glam, wgpu};
