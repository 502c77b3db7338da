//! Solids, both as meshes and as the parts of a ray that lie in them.

use std::f64::consts::TAU;

use cyclorama_assets::model::Mesh;
use glam::{DVec3, Vec3};

/// Round shapes have this many sides, which keeps their meshes within a tenth of a pixel of them.
const SIDES: u32 = 96;

pub enum Shape {
    Box {
        min: DVec3,
        max: DVec3,
    },
    Ball {
        center: DVec3,
        radius: f64,
    },
    /// It lies along Z, around the origin.
    Tube {
        radii: [f64; 2],
        half_length: f64,
    },
    /// The first with the second as its cavity.
    Hollow(Box<Shape>, Box<Shape>),
}

/// The multiples of a ray's direction between which it is in something.
pub type Span = [f64; 2];

pub fn cube(center: DVec3, half: f64) -> Shape {
    Shape::Box { min: center - half, max: center + half }
}

fn common([a, b]: Span, [c, d]: Span) -> Option<Span> {
    Some([a.max(c), b.min(d)]).filter(|[start, end]| start < end)
}

fn in_box(origin: DVec3, direction: DVec3, min: DVec3, max: DVec3) -> Option<Span> {
    let one = (min - origin) / direction;
    let other = (max - origin) / direction;
    common([one.min(other).max_element(), f64::MAX], [0.0, one.max(other).min_element()])
}

fn in_ball(origin: DVec3, direction: DVec3, radius: f64) -> Option<Span> {
    let nearest = -origin.dot(direction) / direction.length_squared();
    let half =
        ((radius * radius - (origin + nearest * direction).length_squared()) / direction.length_squared()).sqrt();
    (half > 0.0).then_some([nearest - half, nearest + half])
}

fn without(whole: Option<Span>, hole: Option<Span>) -> Vec<Span> {
    let Some(whole) = whole else { return Vec::new() };
    let Some([start, end]) = hole else { return vec![whole] };
    [[f64::MIN, start], [end, f64::MAX]].into_iter().filter_map(|side| common(whole, side)).collect()
}

impl Shape {
    /// From near to far.
    pub fn spans(&self, origin: DVec3, direction: DVec3) -> Vec<Span> {
        match *self {
            Self::Box { min, max } => Vec::from_iter(in_box(origin, direction, min, max)),
            Self::Ball { center, radius } => Vec::from_iter(in_ball(origin - center, direction, radius)),
            Self::Tube { radii, half_length } => {
                let half = DVec3::new(9.0, 9.0, half_length);
                let [inner, outer] = radii.map(|radius| in_ball(origin.with_z(0.0), direction.with_z(0.0), radius));
                without(outer.zip(in_box(origin, direction, -half, half)).and_then(|(a, b)| common(a, b)), inner)
            }
            Self::Hollow(ref outer, ref inner) => {
                without(outer.spans(origin, direction).pop(), inner.spans(origin, direction).pop())
            }
        }
    }

    /// Its faces are wound outwards.
    pub fn mesh(&self) -> Mesh {
        match *self {
            Self::Box { min, max } => {
                let corners = cyclorama_assets::Bounds { min, max }.corners();
                let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
                let triangles = faces.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
                Mesh { positions: corners.map(|corner| corner.as_vec3()).into(), triangles, ..Mesh::default() }
            }
            Self::Ball { center, radius } => {
                let on_meridian = |step: u32| {
                    let (sin, cos) = (TAU * f64::from(step) / f64::from(SIDES)).sin_cos();
                    [if step < SIDES / 2 { sin } else { 0.0 } * radius, -cos * radius]
                };
                Mesh { origin: center, ..turned(&Vec::from_iter((0..=SIDES / 2).map(on_meridian))) }
            }
            Self::Tube { radii: [inner, outer], half_length: half } => {
                turned(&[[inner, -half], [outer, -half], [outer, half], [inner, half], [inner, -half]])
            }
            Self::Hollow(ref outer, ref inner) => {
                let mut mesh = outer.mesh();
                let cavity = inner.mesh();
                let first = mesh.positions.len() as u32;
                let offset = (cavity.origin - mesh.origin).as_vec3();
                mesh.positions.extend(cavity.positions.iter().map(|position| position + offset));
                mesh.triangles.extend(cavity.triangles.iter().map(|&[a, b, c]| [a, c, b].map(|corner| first + corner)));
                mesh
            }
        }
    }
}

/// Turns a line of radii and heights around Z.
fn turned(profile: &[[f64; 2]]) -> Mesh {
    let mut mesh = Mesh::default();
    for &[radius, z] in profile {
        let around = (0..SIDES).map(|side| (TAU * f64::from(side) / f64::from(SIDES)).sin_cos());
        // Adding zero turns a negative zero into the positive one.
        mesh.positions
            .extend(around.map(|(sin, cos)| DVec3::new(radius * cos, radius * sin, z).as_vec3() + Vec3::ZERO));
    }
    for corner in 0..SIDES * (profile.len() as u32 - 1) {
        let next = corner - corner % SIDES + (corner + 1) % SIDES;
        mesh.triangles.extend([[corner, next, next + SIDES], [corner, next + SIDES, corner + SIDES]]);
    }
    mesh
}
