//! Testing boxes against the planes of a section. compute/sight.wesl of the content crate has the same tests.

use cyclorama_site::View;
use glam::{Vec3, Vec3A, Vec4};

use super::pose::Place;
use crate::Extent;

/// Shaders keep what lies a fraction of a pixel beyond a plane, and draw a line two pixels nearer than it is.
const PADDING_PX: f32 = 4.0;
/// This share of a box's distance covers rounding.
const ROUNDING: f32 = 1e-3;

/// The planes that cut a model, as one eye sees them.
#[derive(Debug, Clone, Copy)]
pub struct SectionTest<'a> {
    /// In the room, with normals of unit length that point to what stays.
    planes: &'a [Vec4],
    eye: Vec3A,
    padding_per_metre: f32,
    /// Whether it hides only what lies between the eye and what stays.
    keeps_far_side: bool,
}

/// How far the nearest and the farthest point of a box may lie on the side of a plane that stays.
struct Heights {
    least: f32,
    greatest: f32,
    /// Whether the eye is on the other side, so that it sees the cut.
    is_cut_in_sight: bool,
}

impl<'a> SectionTest<'a> {
    /// `reach_px` is how far beyond its vertices the geometry is drawn.
    pub(super) fn new(planes: &'a [Vec4], view: &View, reach_px: f32) -> Self {
        let padding_per_metre = Self::padding_per_metre(view, reach_px);
        Self { planes, eye: view.eye.into(), padding_per_metre, keeps_far_side: false }
    }

    /// How much larger a box is taken to be, for each metre of its distance.
    pub fn padding_per_metre(view: &View, reach_px: f32) -> f32 {
        (PADDING_PX + reach_px) / view.focal_px().min_element() + ROUNDING
    }

    /// The test for counting a solid's faces, which needs all of those behind the cut.
    pub(super) fn keeping_far_side(self) -> Self {
        Self { keeps_far_side: true, ..self }
    }

    /// Whether there is any plane.
    pub fn cuts(&self) -> bool {
        !self.planes.is_empty()
    }

    /// Whether all of a box is cut away.
    #[inline]
    pub(crate) fn hides(&self, extent: &Extent, place: &Place) -> bool {
        let hides = |heights: Heights| heights.greatest < 0.0 && (heights.is_cut_in_sight || !self.keeps_far_side);
        self.cuts() && self.heights_of(extent, place).any(hides)
    }

    /// Whether nothing is cut away of the box of the room that has this centre and these half sides.
    pub fn keeps(&self, center: Vec3, half: Vec3) -> bool {
        self.heights(center.into(), half.into()).all(|heights| heights.least >= 0.0)
    }

    /// Whether the eye may see a cut through a box.
    pub(super) fn shows_cut_through(&self, extent: &Extent, place: &Place) -> bool {
        self.heights_of(extent, place).all(|heights| heights.greatest >= 0.0)
            && self.heights_of(extent, place).any(|heights| heights.is_cut_in_sight && heights.least < 0.0)
    }

    fn heights_of(&self, extent: &Extent, place: &Place) -> impl Iterator<Item = Heights> {
        let (center, half) = extent.transformed(&place.room_from_mesh);
        self.heights(center, half)
    }

    fn heights(&self, center: Vec3A, half: Vec3A) -> impl Iterator<Item = Heights> {
        let padding = (center.distance(self.eye) + half.length()) * self.padding_per_metre;
        self.planes.iter().map(move |&plane| {
            let middle = plane.dot(center.extend(1.0));
            let reach = Vec3A::from_vec4(plane).abs().dot(half) + padding;
            let is_cut_in_sight = plane.dot(self.eye.extend(1.0)) < 0.0;
            Heights { least: middle - reach, greatest: middle + reach, is_cut_in_sight }
        })
    }
}
