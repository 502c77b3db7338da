//! From a node's views to its screens: composing, warping and blending a display's picture, and presenting it.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod blit;
mod correct;
mod present;

pub use blit::{Blitter, Inset, Overlay};
pub use correct::{Content, Corrected, Corrector, Showing};
pub use present::{
    CALIBRATION_FRAMES, Output, OutputError, OutputOptions, PendingPresent, Refresh, SwapchainError, Trouble, Window,
    choose_gpu_for,
};
