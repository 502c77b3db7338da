//! The geometry of sections: their planes, their outlines, their handles, and the ways in which they move.

use cyclorama_assets::Bounds;
use cyclorama_scene::{Axis, Section};
use cyclorama_site::Angles;
use glam::{DAffine3, DQuat, DVec2, DVec3, DVec4};

use super::markup::Cut;

pub(super) const AXES: [Axis; 6] = [Axis::X, Axis::Y, Axis::Z, Axis::NegativeX, Axis::NegativeY, Axis::NegativeZ];
/// A face that is slid stops where it has left this share of the box's longest side.
const MIN_SIDE: f64 = 1e-3;
/// A plane's outline is this many times as large as the scene.
const OUTLINE_SCALE: f64 = 1.05;

/// A point by which a section is dragged.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    /// The face of a box that it moves. `None` moves the whole section.
    pub face: Option<Axis>,
    pub position: DVec3,
}

/// The unit vector along an axis.
pub(super) fn direction(axis: Axis) -> DVec3 {
    // Adding zero takes the sign off a negative zero, which would otherwise be written to show files.
    axis.to_upright().row(1) + DVec3::ZERO
}

impl Cut {
    /// A point stays if it is on the positive side of all of these.
    pub(super) fn planes(&self) -> Vec<DVec4> {
        let plane = |point, normal| Section::plane(point, normal).planes;
        match *self {
            Self::Plane { point, normal } => plane(point, normal.normalize()),
            Self::Box { .. } => {
                AXES.iter().flat_map(|&face| plane(self.face_center(face), self.outwards(Some(face)))).collect()
            }
        }
    }

    /// A plane's point, or a box's centre.
    pub(super) fn pivot(&self) -> DVec3 {
        match *self {
            Self::Plane { point, .. } => point,
            Self::Box { center, .. } => center,
        }
    }

    /// The unit vector from a plane, or from a box's face, towards what is hidden.
    pub(super) fn outwards(&self, face: Option<Axis>) -> DVec3 {
        match *self {
            Self::Plane { normal, .. } => normal.normalize(),
            Self::Box { orientation, .. } => orientation.rotation() * direction(face.unwrap_or(Axis::Z)),
        }
    }

    fn face_center(&self, face: Axis) -> DVec3 {
        match *self {
            Self::Plane { point, .. } => point,
            Self::Box { center, size, orientation } => center + orientation.rotation() * (direction(face) * size / 2.0),
        }
    }

    pub(super) fn handles(&self) -> Vec<Handle> {
        let mut handles = vec![Handle { face: None, position: self.pivot() }];
        if matches!(self, Self::Box { .. }) {
            handles.extend(AXES.map(|face| Handle { face: Some(face), position: self.face_center(face) }));
        }
        handles
    }

    /// Moves a plane or a face outwards. Without a face, all faces of a box move.
    pub(super) fn slid(self, face: Option<Axis>, by: f64) -> Self {
        match self {
            Self::Plane { point, normal } => Self::Plane { point: point + normal.normalize() * by, normal },
            Self::Box { center, size, orientation } => {
                let least = size.min(DVec3::splat(MIN_SIDE * size.max_element()));
                let towards_face = face.map_or(DVec3::ZERO, direction);
                let growth = if face.is_some() { towards_face.abs() * by } else { DVec3::splat(2.0 * by) };
                let new_size = (size + growth).max(least);
                let shift = orientation.rotation() * (towards_face * (new_size - size) / 2.0);
                Self::Box { center: center + shift, size: new_size, orientation }
            }
        }
    }

    /// Turns it about its pivot, and puts that at another point.
    pub(super) fn placed(self, pivot: DVec3, turn: DQuat) -> Self {
        match self {
            Self::Plane { normal, .. } => Self::Plane { point: pivot, normal: turn * normal },
            Self::Box { size, orientation, .. } if turn == DQuat::IDENTITY => {
                Self::Box { center: pivot, size, orientation }
            }
            Self::Box { size, orientation, .. } => {
                Self::Box { center: pivot, size, orientation: Angles::of(turn * orientation.rotation()) }
            }
        }
    }

    /// The ends of the lines that outline it. A plane's outline goes around the scene's bounds.
    pub(super) fn outline(&self, scene: Bounds) -> Vec<[DVec3; 2]> {
        match *self {
            Self::Plane { point, normal } => {
                let normal = normal.normalize();
                let right = DVec3::Y.cross(normal).normalize_or(DVec3::X);
                let up = normal.cross(right);
                let middle = scene.center() - normal * normal.dot(scene.center() - point);
                let half = DVec2::new(right.abs().dot(scene.size()), up.abs().dot(scene.size())) * OUTLINE_SCALE / 2.0;
                let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
                    .map(|[x, y]| middle + right * x * half.x + up * y * half.y);
                (0..4).map(|index| [corners[index], corners[(index + 1) % 4]]).collect()
            }
            Self::Box { center, size, orientation } => {
                let scene_from_box = DAffine3::from_scale_rotation_translation(size, orientation.rotation(), center);
                box_edges(&scene_from_box)
            }
        }
    }
}

/// The twelve edges of a cube whose sides are 1 long and whose middle is the origin, in other coordinates.
fn box_edges(scene_from_box: &DAffine3) -> Vec<[DVec3; 2]> {
    let mut edges = Vec::new();
    for axis in 0..3 {
        let [along, second, third] = [0, 1, 2].map(|step| DVec3::AXES[(axis + step) % 3]);
        for [across, up] in [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]] {
            let middle = second * across + third * up;
            edges.push([-0.5, 0.5].map(|end| scene_from_box.transform_point3(middle + along * end)));
        }
    }
    edges
}
