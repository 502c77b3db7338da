//! The planes of the scene's sections, as shader/section.wesl reads them.

use cyclorama_scene::Section;
use glam::{DVec2, DVec4, Vec4};

use crate::task::{Purpose, Task};

/// A face that lies in a plane must stay whole. So each plane is moved outwards by this many pixels, which is more than the
/// rasteriser moves a vertex, and by this share of the numbers that make up a pixel's distance from it.
const SLACK_PX: f64 = 1.0 / 32.0;
const ROUNDING: f64 = 1e-5;
/// For shadows and voxels each plane is moved inwards by this share instead, so that nothing darkens a cap from before it.
const CASTER_ROUNDING: f64 = 1e-6;
/// Shaders divide by a plane's factor of depth, which would be zero if the eye lay in the plane.
const MIN_DEPTH_FACTOR: f64 = 1e-12;

/// Fills a uniform's array with a value for each plane.
pub(crate) fn plane_array(planes: impl IntoIterator<Item = Vec4>) -> [Vec4; Section::MAX_PLANES] {
    let mut planes = planes.into_iter();
    std::array::from_fn(|_| planes.next().unwrap_or_default())
}

/// A plane of the room in a task's pixels and depths. A point stays if its product with `(x, y, depth, 1)` is not negative.
pub(crate) fn plane_in_pixels(in_room: DVec4, Task { view, purpose, .. }: &Task<'_>) -> Vec4 {
    let in_clip = view.clip_from_room.as_dmat4().inverse().transpose() * in_room;
    let size = view.size.as_dvec2();
    let per_px = DVec2::new(in_clip.x, -in_clip.y) * 2.0 / size;
    let at_corner = in_clip.w - in_clip.x + in_clip.y;
    let magnitude = per_px.abs().dot(size) + at_corner.abs();
    let slack = match purpose {
        Purpose::Picture => SLACK_PX * per_px.abs().element_sum() + ROUNDING * magnitude,
        Purpose::Shadows | Purpose::Voxels => -CASTER_ROUNDING * magnitude,
    };
    let per_depth = if in_clip.z.abs() < MIN_DEPTH_FACTOR { MIN_DEPTH_FACTOR } else { in_clip.z };
    DVec4::new(per_px.x, per_px.y, per_depth, at_corner + slack).as_vec4()
}
