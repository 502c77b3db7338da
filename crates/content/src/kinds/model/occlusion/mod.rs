//! Occlusion culling. The occluders are drawn first, as depth alone, and everything is then tested against that depth.
//!
//! Any of a task's opaque triangles may be among the occluders. They are drawn again with the rest, in the usual order, so
//! the choice of them changes no byte. Large triangles pay best.

mod occluders;
mod pyramid;
mod readback;

pub(super) use self::occluders::occluders;
pub(super) use self::pyramid::{Pyramid, Reduction, unfiltered_texture};
pub(super) use self::readback::Readback;
