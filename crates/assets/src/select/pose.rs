//! Placing instances in the room, and deciding which detail shows there.
//!
//! The compute shaders of the content crate repeat this arithmetic step by step, and must get the very same bits. So it
//! only adds and multiplies, which every GPU rounds as the processor does, and it does so in a fixed order.

use glam::{Affine3A, DAffine3, Mat3A, Vec3, Vec3A};

use crate::bounds::{Deviation, largest_stretch};
use crate::instances::Instance;

/// An error of at least this much shows from anywhere. Shaders cannot rely on infinity.
const ENDLESS_ERROR: f32 = 1e30;
/// No tolerance is a smaller angle than this, which keeps its reciprocal finite.
const MIN_TOLERANCE: f32 = 1e-9;

/// Where a body stands in the room.
///
/// Positions are taken relative to a pivot near the viewer. So single precision serves even in a survey of many
/// kilometres: only what is far away trembles, and only by a tiny angle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pose {
    /// Turns and scales the body.
    pub axes: Mat3A,
    /// A point in the body's coordinates.
    pub pivot: Vec3,
    /// The same point in the room.
    pub pivot_in_room: Vec3,
    /// The most that the axes lengthen anything.
    pub stretch: f32,
}

/// Where an instance stands in the room.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Place {
    /// For the vertices of its pages.
    pub room_from_mesh: Affine3A,
    /// The most that the transform lengthens anything.
    pub stretch: f32,
}

impl Pose {
    pub(crate) fn new(room_from_body: &DAffine3, head: Vec3) -> Self {
        let pivot = room_from_body.inverse().transform_point3(head.as_dvec3()).as_vec3();
        // A flattened body has no point at the head, or one so far out that nothing would be gained.
        let is_usable = pivot.is_finite() && pivot.length() * largest_stretch(room_from_body.matrix3) < 1e7;
        let pivot = if is_usable && is_well_shaped(room_from_body) { pivot } else { Vec3::ZERO };
        Self {
            axes: room_from_body.matrix3.as_mat3().into(),
            pivot,
            pivot_in_room: room_from_body.transform_point3(pivot.as_dvec3()).as_vec3(),
            stretch: largest_stretch(room_from_body.matrix3),
        }
    }

    /// Where one of the body's instances stands.
    pub fn place(&self, instance: &Instance) -> Place {
        let turn = |vector: Vec3| combine(&self.axes, vector);
        let offset = (instance.translation - self.pivot) + instance.remainder;
        let room_from_mesh = Affine3A::from_cols(
            turn(instance.x_axis),
            turn(instance.y_axis),
            turn(instance.z_axis),
            turn(offset) + Vec3A::from(self.pivot_in_room),
        );
        Place { room_from_mesh, stretch: self.stretch * instance.stretch }
    }

    /// Where the body's own coordinates stand, which are those of its clusters and its impostors.
    pub fn own_place(&self) -> Place {
        self.place(&Instance::new(0, 0, &DAffine3::IDENTITY))
    }
}

/// Whether a transform squeezes no direction to less than a hundredth of another.
fn is_well_shaped(transform: &DAffine3) -> bool {
    largest_stretch(transform.matrix3) * largest_stretch(transform.matrix3.inverse()) < 100.0
}

fn combine(axes: &Mat3A, weights: Vec3) -> Vec3A {
    (axes.x_axis * weights.x + axes.y_axis * weights.y) + axes.z_axis * weights.z
}

/// What the level of detail is chosen by. It is the same for all tasks of a frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lod {
    /// In the room.
    pub head: Vec3,
    /// An error shows from within this many times its own size. `None` draws the original.
    pub reach_per_error: Option<f32>,
}

impl Lod {
    /// `tolerance` is the angle that an error may span.
    pub(crate) fn new(head: Vec3, tolerance: Option<f32>) -> Self {
        Self { head, reach_per_error: tolerance.map(|angle| angle.clamp(MIN_TOLERANCE, 1.0).recip()) }
    }

    /// The same with errors that show `factor` times as far.
    pub(crate) fn finer_by(self, factor: f32) -> Self {
        Self { reach_per_error: self.reach_per_error.map(|reach| reach * factor), ..self }
    }

    /// Whether the head would notice the deviation of something that stands there.
    pub fn shows(&self, deviation: &Deviation, place: &Place) -> bool {
        let Some(reach_per_error) = self.reach_per_error else { return true };
        if deviation.error >= ENDLESS_ERROR {
            return true;
        }
        let center = combine(&place.room_from_mesh.matrix3, deviation.center) + place.room_from_mesh.translation;
        let sight = center - Vec3A::from(self.head);
        let squares = sight * sight;
        let reach = (deviation.error * reach_per_error + deviation.radius) * place.stretch;
        deviation.error > 0.0 && reach * reach > (squares.x + squares.y) + squares.z
    }
}
