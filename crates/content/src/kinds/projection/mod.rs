//! What pictures and films share: where their texels lie in space, as a rectangle or on a sphere, and the draws that put them
//! there. A pixel finds its texels from its own ray, so no task can change it.

mod draws;
mod mapping;
mod sight;
mod uniforms;

use cyclorama_assets::PictureKind;
use cyclorama_scene::Anchor;

pub(super) use self::draws::{Draw, Draws, Placed, Projected, Way};
pub(super) use self::mapping::{Mapping, Patch, Stored};
pub(super) use self::sight::Sight;

/// What a picture of that kind is fixed to, unless its item says otherwise.
pub(super) fn anchor_of(kind: PictureKind) -> Option<Anchor> {
    match kind {
        PictureKind::Panorama => Some(Anchor::Sky),
        PictureKind::Dome => Some(Anchor::Dome),
        _ => None,
    }
}
