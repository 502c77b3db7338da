//! Testing a mesh's boxes against what a task sees.

use glam::{Affine3A, Vec3A, Vec4};

use crate::bounds::Extent;

/// Single precision can misplace a vertex by this share of the numbers that place it.
const ROUNDING: f32 = 2e-6;

#[derive(PartialEq)]
pub(crate) enum Side {
    Outside,
    Across,
    Inside,
}

/// Planes that face inwards.
pub(crate) struct Frustum([Vec4; 5]);

impl Frustum {
    /// Moves planes from the room into a mesh, and outwards by what rounding can misplace a vertex within `extent`.
    pub fn in_mesh(planes: &[Vec4; 5], room_from_mesh: &Affine3A, extent: &Extent) -> Self {
        let reach = Vec3A::from(extent.center.abs() + extent.half);
        let magnitude = room_from_mesh.matrix3.abs() * reach + room_from_mesh.translation.abs();
        let transposed = room_from_mesh.matrix3.transpose();
        Self(planes.map(|plane| {
            let normal = Vec3A::from_vec4(plane);
            let slack = ROUNDING * (normal.abs().dot(magnitude) + plane.w.abs());
            (transposed * normal).extend(normal.dot(room_from_mesh.translation) + plane.w + slack)
        }))
    }

    pub fn side(&self, extent: &Extent) -> Side {
        let center = extent.center.extend(1.0);
        let half = extent.half.extend(0.0);
        let mut side = Side::Inside;
        for plane in &self.0 {
            let distance = plane.dot(center);
            let reach = plane.abs().dot(half);
            if distance < -reach {
                return Side::Outside;
            } else if distance < reach {
                side = Side::Across;
            }
        }
        side
    }

    pub fn meets(&self, extent: &Extent) -> bool {
        self.side(extent) != Side::Outside
    }
}
