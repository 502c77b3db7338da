//! Models made from nothing: a demo scene, and test models of any size.

mod demo;
mod noise;
mod ply;
mod rock;

pub use demo::demo;
pub use ply::{is_written_ply, write_ply};
pub use rock::rock;
