//! Testing a mesh's boxes against what a task sees.

use glam::{DAffine3, DVec4, Vec4};

use crate::bounds::Extent;

#[derive(PartialEq)]
pub(super) enum Side {
    Outside,
    Across,
    Inside,
}

/// Planes that face inwards.
pub(super) struct Frustum([Vec4; 5]);

impl Frustum {
    /// Moves planes from the room into a mesh, and outwards by what single precision can misplace a vertex.
    pub fn in_mesh(planes: &[Vec4; 5], room_from_mesh: &DAffine3, extent: &Extent) -> Self {
        let reach = (extent.center.abs() + extent.half).as_dvec3();
        let magnitude = room_from_mesh.matrix3.abs() * reach + room_from_mesh.translation.abs();
        let transposed = room_from_mesh.matrix3.transpose();
        Self(planes.map(|plane| {
            let (normal, offset) = (plane.truncate().as_dvec3(), f64::from(plane.w));
            let slack = 1e-6 * (normal.abs().dot(magnitude) + offset.abs());
            DVec4::from((transposed * normal, normal.dot(room_from_mesh.translation) + offset + slack)).as_vec4()
        }))
    }

    pub fn side(&self, extent: &Extent) -> Side {
        let (center, half) = (extent.center.extend(1.0), extent.half.extend(0.0));
        let mut side = Side::Inside;
        for plane in &self.0 {
            let (distance, reach) = (plane.dot(center), plane.abs().dot(half));
            if distance < -reach {
                return Side::Outside;
            } else if distance < reach {
                side = Side::Across;
            }
        }
        side
    }
}
