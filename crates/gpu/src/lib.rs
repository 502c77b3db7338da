//! One GPU, as every part of a node uses it: the device, the memory budget, the targets that tasks draw on, and the moving
//! of their pixels. Nothing here knows what is drawn, or touches the network.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod acquire;
mod adapters;
mod canvas;
mod choice;
mod device;
mod gpu;
pub mod memory;
mod painter;
mod picture;
pub mod queue_lock;
pub mod resources;
mod staging;
mod tally;
mod timer;
mod transfer;
mod upload;

pub use acquire::Readback;
pub use canvas::{COLOR_FORMAT, Canvas, CanvasInternals, DEPTH_FORMAT, TRANSLUCENT_FORMAT, covered_rect};
pub use choice::{Candidates, adapters, choose_gpu, name_and_address};
pub use device::{DeviceNeeds, Extensions};
pub use gpu::{Gpu, GpuError, GpuInternals, on_fault};
pub use painter::{
    Commands, Destination, Drawing, Drawn, Finished, Painter, Recording, TaskView, draw_picture, padded_view,
};
pub use picture::{DEEP_FORMAT, Picture};
pub use transfer::{Compressed, Format, Image, Layout, PeerRings, Place, Plane, SharedImage, SolidPicture, Transfers};
pub use upload::{MAX_STAGED_BYTES, Uploader};
