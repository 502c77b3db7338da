//! Pictures of small made-up scenes, compared with each other and with what the optics say.

mod fixture;
mod items;
mod labels;
mod lighting;
mod materials;
mod models;
pub(crate) mod pane;
mod pictures;
mod sections;
mod shaders;
mod shapes;
mod volumes;
