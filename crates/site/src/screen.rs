//! Flat screens, and the off-axis projection onto them.

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, DVec4, UVec2};
use serde::{Deserialize, Serialize};

use crate::{Tile, View};

/// Nothing nearer to the eye than this is drawn. Reversed floating-point depth needs no far plane.
const NEAR_METRES: f64 = 0.01;

/// A flat rectangle in the room, by three corners as the viewer sees them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    /// Where the bottom left of the picture is.
    pub lower_left: DVec3,
    /// Where the bottom right of the picture is.
    pub lower_right: DVec3,
    /// Where the top left of the picture is.
    pub upper_left: DVec3,
}

impl Screen {
    /// The bottom edge, from left to right.
    pub fn across(&self) -> DVec3 {
        self.lower_right - self.lower_left
    }

    /// The left edge, from bottom to top.
    pub fn up(&self) -> DVec3 {
        self.upper_left - self.lower_left
    }

    pub(crate) fn longest_side(&self) -> f64 {
        self.across().length().max(self.up().length())
    }

    /// Whether it is neither a line nor so small that its projection would overflow.
    pub(crate) fn has_area(&self) -> bool {
        self.across().cross(self.up()).length() > (1e-6 * self.longest_side().powi(2)).max(1e-12)
    }

    /// The unit vector from the screen towards the side that it is seen from.
    pub fn normal(&self) -> DVec3 {
        self.across().cross(self.up()).normalize()
    }

    /// How far `point` is in front of the screen's plane.
    pub fn distance(&self, point: DVec3) -> f64 {
        self.normal().dot(point - self.lower_left)
    }

    /// All four corners.
    pub fn corners(&self) -> [DVec3; 4] {
        [self.lower_left, self.lower_right, self.upper_left, self.upper_left + self.across()]
    }

    /// The point that lies these fractions from the picture's top left.
    pub fn at(&self, point: DVec2) -> DVec3 {
        self.lower_left + self.across() * point.x + self.up() * (1.0 - point.y)
    }

    /// The part that shows `tile` of its picture.
    pub fn tile(self, tile: Tile) -> Self {
        if tile == Tile::WHOLE {
            return self;
        }
        let [lower_left, lower_right, upper_left] = [DVec2::Y, DVec2::ONE, DVec2::ZERO].map(|at| self.at(tile.at(at)));
        Self { lower_left, lower_right, upper_left }
    }

    /// In other coordinates.
    pub fn moved(self, by: DAffine3) -> Self {
        let [lower_left, lower_right, upper_left, _] = self.corners().map(|corner| by.transform_point3(corner));
        Self { lower_left, lower_right, upper_left }
    }

    /// What `eye`, which must be in front of it, sees through it in `size` pixels.
    pub fn view(&self, eye: DVec3, size: UVec2) -> View {
        View {
            id: 0,
            clip_from_room: self.clip_from_room(eye).as_mat4(),
            eye: eye.as_vec3(),
            size,
            is_cube_face: false,
            stereo_eye: crate::Eye::Center,
        }
    }

    /// The projection through `eye`, which must be in front of the screen.
    ///
    /// A point is written in the basis of the two edges and the ray to the lower left corner. Dividing by the third
    /// coordinate then gives its place on the screen, even if the measured corners are not quite square.
    pub fn clip_from_room(&self, eye: DVec3) -> DMat4 {
        let basis = DMat3::from_cols(self.across(), self.up(), self.lower_left - eye);
        let rows = (basis.inverse() * self.distance(eye)).transpose();
        let [across, up, depth] = [rows.x_axis, rows.y_axis, rows.z_axis].map(|row| row.extend(-row.dot(eye)));
        DMat4::from_cols(2.0 * across - depth, 2.0 * up - depth, DVec4::W * NEAR_METRES, depth).transpose()
    }

    /// The least angle that one of `size` pixels subtends at `eye`, in radians. It is found at a corner.
    pub(crate) fn finest_pixel_angle(&self, eye: DVec3, size: UVec2) -> f64 {
        let steps = [self.across() / f64::from(size.x), self.up() / f64::from(size.y)];
        let angle = |ray: DVec3, step: DVec3| ray.cross(step).length() / ray.length_squared();
        self.corners().iter().flat_map(|&corner| steps.map(|step| angle(corner - eye, step))).fold(f64::MAX, f64::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TILTED: Screen = Screen {
        lower_left: DVec3::new(-1.0, 0.0, -2.0),
        lower_right: DVec3::new(0.6, 0.0, -3.2),
        upper_left: DVec3::new(-0.82, 1.0, -1.76),
    };

    #[test]
    fn points_on_the_rays_through_the_corners_land_on_the_corners() {
        let eye = DVec3::new(0.3, 1.6, 0.4);
        let clip_from_room = TILTED.clip_from_room(eye);
        for (corner, expected) in TILTED.corners().into_iter().zip([[-1., -1.], [1., -1.], [-1., 1.], [1., 1.]]) {
            let [near, far] = [0.5, 7.0].map(|t| clip_from_room.project_point3(eye.lerp(corner, t)));
            assert!(near.truncate().abs_diff_eq(expected.into(), 1e-12), "{near}");
            assert!(far.truncate().abs_diff_eq(expected.into(), 1e-12), "{far}");
            assert!(0.0 < far.z && far.z < near.z && near.z < 1.0);
        }
    }

    #[test]
    fn the_finest_pixel_is_the_most_oblique() {
        let screen = Screen {
            lower_left: DVec3::new(0.0, 0.0, -1.0),
            lower_right: DVec3::new(1.0, 0.0, -1.0),
            upper_left: DVec3::new(0.0, 1e-3, -1.0),
        };
        // At 45 degrees, d(atan x)/dx is a half.
        assert!((screen.finest_pixel_angle(DVec3::ZERO, UVec2::new(1000, 1)) - 0.5e-3).abs() < 1e-9);
    }
}
