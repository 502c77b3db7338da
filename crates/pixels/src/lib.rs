//! Pieces as they travel between nodes, and compositing them. No GPU, no network.
//!
//! A sort-first piece is opaque, and is [`pack`]ed. A sort-last piece is a [`Layer`], and [`combine`] and [`finish`]
//! composite layers by an [`Operator`].

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod compositor;
mod layer;
mod operator;
mod piece;
mod pixel;
#[cfg(target_arch = "x86_64")]
mod vector;

pub use compositor::{Strips, combine, finish};
pub use layer::{Layer, OpaqueLayer};
pub use operator::{Blend, Compositing, Nearest, Operator};
pub use piece::{DamagedPiece, Packed, Rows, pack, unpack};
pub use pixel::{Pixel, Solid, Translucent};
