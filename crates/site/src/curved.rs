//! Surfaces around the viewer: where each point of their picture lies.

use std::f64::consts::{PI, TAU};

use glam::{DMat3, DQuat, DVec2, DVec3};
use serde::{Deserialize, Serialize};

use crate::{Angles, Tile};

/// Right, up and ahead of each face of a cube, seen from inside: +X, -X, +Y, -Y, +Z, -Z.
pub const FACES: [[DVec3; 3]; 6] = [
    [DVec3::Z, DVec3::Y, DVec3::X],
    [DVec3::NEG_Z, DVec3::Y, DVec3::NEG_X],
    [DVec3::X, DVec3::Z, DVec3::Y],
    [DVec3::X, DVec3::NEG_Z, DVec3::NEG_Y],
    [DVec3::NEG_X, DVec3::Y, DVec3::Z],
    [DVec3::X, DVec3::Y, DVec3::NEG_Z],
];

/// A surface around the viewer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Curved {
    /// How its picture is laid out.
    pub shape: Shape,
    /// How it is turned in the room, after any tilt.
    pub orientation: Angles,
    /// In metres. Pictures are then right for an eye anywhere inside, and the eyes agree on the surface. With `None`,
    /// every point of the picture is a direction from the eye.
    pub radius: Option<f64>,
    /// Where its middle is, if it has a radius. `None` is the viewer's place at rest.
    pub center: Option<DVec3>,
    /// The part of its picture that is shown.
    pub tile: Tile,
    /// Whether a dome master is stretched to the shape of its viewport, in place of staying round.
    pub stretch: bool,
}

/// How a picture covers the directions around a centre.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// An equidistant dome master: the largest circle that fits, with straight ahead at the bottom.
    Dome {
        /// The full angle that it spans, in degrees.
        aperture: f64,
        /// Degrees from the zenith towards straight ahead.
        tilt: f64,
    },
    /// An upright cylinder, with straight ahead in the middle.
    Cylinder {
        /// The degrees that it spans from left to right.
        arc: f64,
        /// The degrees from the horizon up to its bottom edge: usually negative.
        bottom: f64,
        /// The degrees from the horizon up to its top edge.
        top: f64,
    },
    /// All longitudes and latitudes, with straight ahead in the middle.
    Equirectangular,
    /// [`FACES`] in two rows of three: right, left, up; down, back, front.
    CubeMap,
    /// A hemisphere that a projector lights by way of a spherical mirror.
    Mirror(Mirror),
}

/// A projector and a spherical mirror under a dome. Places are from the dome's centre, in its radii and its own axes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    /// The centre of the mirror's sphere.
    pub ball: DVec3,
    /// The radius of that sphere.
    pub ball_radius: f64,
    /// The projector's lens. It stands upright.
    pub projector: DVec3,
    /// A point on the ray through the middle of the projector's picture.
    pub aim: DVec3,
    /// The projector's distance over its picture's width.
    pub throw: f64,
    /// The dome's: degrees from the zenith towards straight ahead.
    pub tilt: f64,
}

impl Default for Mirror {
    /// A mirror of 60 cm at the back of a dome of 5 m, filled by a picture of 16:9.
    fn default() -> Self {
        let (projector, aim) = (DVec3::new(0.0, 0.0, 0.5), DVec3::new(0.0, 0.065, 0.95));
        Self { ball: DVec3::new(0.0, 0.0, 0.95), ball_radius: 0.12, projector, aim, throw: 1.8, tilt: 0.0 }
    }
}

impl Mirror {
    /// Takes a point of the projector's picture, as (right, up, 1) with right from -1 to 1, to its ray.
    pub fn beam(&self) -> DMat3 {
        let ahead = (self.aim - self.projector).normalize();
        let right = ahead.cross(DVec3::Y).normalize_or(DVec3::X);
        DMat3::from_cols(right * 0.5 / self.throw, right.cross(ahead) * 0.5 / self.throw, ahead)
    }

    fn lit(&self, right_and_up: DVec2) -> Option<DVec3> {
        let (ray, from) = ((self.beam() * right_and_up.extend(1.0)).normalize(), self.projector - self.ball);
        let square = ray.dot(from).powi(2) - from.length_squared() + self.ball_radius.powi(2);
        let normal = (from - ray * (ray.dot(from) + square.sqrt())) / self.ball_radius;
        let (hit, onward) = (self.ball + normal * self.ball_radius, ray.reflect(normal));
        let far = (onward.dot(hit).powi(2) - hit.length_squared() + 1.0).sqrt() - onward.dot(hit);
        // A ray that misses gives no number.
        Some(hit + onward * far).filter(|point| point.y >= 0.0 && ray.dot(from) < 0.0)
    }
}

impl Curved {
    /// All of it, unturned and without a radius.
    pub fn new(shape: Shape) -> Self {
        Self { shape, orientation: Angles::default(), radius: None, center: None, tile: Tile::WHOLE, stretch: false }
    }

    /// From its own axes, in which a dome's middle is up, to the room's.
    pub fn rotation(&self) -> DQuat {
        let tilt = match self.shape {
            Shape::Dome { tilt, .. } | Shape::Mirror(Mirror { tilt, .. }) => tilt,
            _ => 0.0,
        };
        self.orientation.rotation() * DQuat::from_rotation_x(-tilt.to_radians())
    }
}

impl Shape {
    /// Where a point of the whole picture lies, in the shape's own axes and radii; `None` where the picture is black.
    /// `aspect` is the picture's width over its height. `correct.wgsl` does the same on the GPU.
    pub fn point(&self, at: DVec2, aspect: f64) -> Option<DVec3> {
        if at.min_element() < 0.0 || at.max_element() > 1.0 {
            return None;
        }
        let (centred, around) = (at * 2.0 - 1.0, |angle: f64| DVec3::new(angle.sin(), 0.0, -angle.cos()));
        match *self {
            Self::Dome { aperture, .. } => {
                let disc = centred * DVec2::new(aspect, 1.0) / aspect.min(1.0);
                let (angle, way) = (disc.length() * aperture.to_radians() / 2.0, disc.normalize_or_zero());
                (disc.length() <= 1.0).then(|| DVec3::new(way.x * angle.sin(), angle.cos(), -way.y * angle.sin()))
            }
            Self::Cylinder { arc, bottom, top } => {
                let [bottom, top] = [bottom, top].map(|angle| angle.to_radians().tan());
                Some(around((at.x - 0.5) * arc.to_radians()).with_y(top + (bottom - top) * at.y))
            }
            Self::Equirectangular => {
                let latitude = (0.5 - at.y) * PI;
                Some((around((at.x - 0.5) * TAU) * latitude.cos()).with_y(latitude.sin()))
            }
            Self::CubeMap => {
                let cells = at * DVec2::new(3.0, 2.0);
                let cell = cells.floor().min(DVec2::new(2.0, 1.0));
                let ([right, up, ahead], within) =
                    (FACES[(cell.y * 3.0 + cell.x) as usize], (cells - cell) * 2.0 - 1.0);
                Some((ahead + right * within.x - up * within.y).normalize())
            }
            Self::Mirror(mirror) => mirror.lit(centred * DVec2::new(1.0, -1.0 / aspect)),
        }
    }
}
