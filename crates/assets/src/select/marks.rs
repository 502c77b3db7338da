//! How large points and lines are drawn. Drawing and culling must agree on that.

use cyclorama_site::{Detail, PixelRect, View};
use glam::Vec4;

/// The sizes of one view's points and lines.
///
/// A point is a disc that faces the eye, and its size is an angle. So it looks the same in any view that shows it, be
/// that a cube face of a dome or a wall of a CAVE.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MarkSize {
    /// The largest radius of a point, per metre of its distance from the eye.
    pub max_point_angle: f32,
    /// How far outside the pixels that it touches a point or a line can lie.
    pub reach_px: f32,
}

impl MarkSize {
    /// The least radius of a point, and half the width of a line. It covers the centre of a pixel wherever it lies.
    pub const MIN_RADIUS_PX: f32 = 0.75;
    /// The largest radius of a point, in the site's nominal pixels.
    pub const MAX_POINT_RADIUS_PX: f32 = 12.0;

    /// The sizes in `view`.
    pub fn new(view: &View, detail: &Detail) -> Self {
        let max_point_angle = Self::MAX_POINT_RADIUS_PX * detail.nominal_pixel_angle;
        Self { max_point_angle, reach_px: span_px(view, max_point_angle).max(2.0 * Self::MIN_RADIUS_PX) }
    }
}

/// The most pixels that lie between a point of the view and a direction that is `angle` radians from it.
fn span_px(view: &View, angle: f32) -> f32 {
    /// Directions that are further from straight ahead all but miss the view's plane.
    const MAX_RADIANS: f32 = 1.569;
    let [left, right, bottom, top, near] = view.planes(PixelRect::whole(view.size), 0.0).map(Vec4::truncate);
    let edges = [left.cross(bottom), left.cross(top), right.cross(bottom), right.cross(top)];
    let least_cosine = edges.map(|edge| edge.normalize().dot(near).abs()).into_iter().fold(1.0, f32::min);
    let widest = (least_cosine.acos() + angle).min(MAX_RADIANS);
    view.focal_px().max_element() * angle / widest.cos().powi(2)
}
