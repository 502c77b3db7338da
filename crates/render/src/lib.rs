//! Everything that touches the GPU: drawing tasks, reading their pixels back, composing and presenting.
//! Nothing here touches the network.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod acquire;
mod adapters;
mod blit;
mod canvas;
mod correct;
mod device;
mod gpu;
mod graph;
mod memory;
mod models;
mod output;
mod painter;
mod picture;
mod resources;
mod staging;
mod timer;
mod transfer;
mod upload;
mod volumes;

pub use acquire::Readback;
pub use blit::{Blitter, Overlay};
pub use canvas::{COLOR_FORMAT, Canvas, DEPTH_FORMAT, TRANSLUCENT_FORMAT};
pub use correct::{Content, Corrected, Corrector, Showing};
pub use cyclorama_scene::DataRange;
pub use gpu::{Gpu, GpuError, adapters, choose_gpu, choose_gpu_for, on_fault};
pub use graph::TreeRenderer;
pub use models::{ModelError, ModelOptions, ModelRenderer};
pub use output::{
    CALIBRATION_FRAMES, Output, OutputError, OutputOptions, PendingPresent, Refresh, SwapchainError, Trouble, Window,
};
pub use painter::{Commands, Destination, Drawing, Drawn, Finished, Painter, Recording, TaskView, draw_picture};
pub use picture::Picture;
pub use transfer::{Compressed, Format, Image, Layout, PeerRings, Place, Plane, SharedImage, Transfers};
pub use volumes::{VolumeError, VolumeOptions, VolumeRenderer};
