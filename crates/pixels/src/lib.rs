//! The processor's work on pieces, for users' own operators and for the software driver. No GPU, no network.
//!
//! A sort-first piece is opaque, and is [`pack`]ed. A sort-last piece is a [`Layer`], and [`combine`] and [`finish`]
//! composite layers by an [`Operator`].

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod compositor;
mod layer;
mod nearest;
mod operator;
mod piece;
mod pixel;
mod rows;
#[cfg(target_arch = "x86_64")]
mod vector;

pub use compositor::{Strips, background_of, combine, finish};
pub use layer::{Layer, OpaqueLayer};
pub use nearest::{Planes, finish_nearest};
pub use operator::{Blend, BuiltIn, Compositing, Nearest, Operator};
pub use piece::{DamagedPiece, Packed, pack, unpack};
pub use pixel::{Pixel, Solid, Translucent, opaque};
pub use rows::{Rows, RowsMut};
