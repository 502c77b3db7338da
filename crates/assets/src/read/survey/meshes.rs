//! Points in double precision as meshes, which keep single precision around an origin.

use glam::DVec3;

use super::{Attributes, Point};
use crate::Bounds;
use crate::model::Mesh;

/// Within this distance of an origin, single precision is right to half a thousandth of a unit.
const MAX_SIDE: f64 = 16_384.0;
/// Points that are spread wider are halved at most this often. Beyond that they are too sparse for rounding to show.
const MAX_HALVINGS: u32 = 4;
/// About how many points an origin is chosen from.
const ORIGIN_SAMPLES: usize = 1024;

/// One mesh, or a few if the points lie far apart.
pub(crate) fn of(points: Vec<Point>, attributes: &Attributes) -> Vec<Mesh> {
    let mut meshes = Vec::new();
    add(points, attributes, MAX_HALVINGS, &mut meshes);
    meshes
}

fn add(points: Vec<Point>, attributes: &Attributes, halvings: u32, meshes: &mut Vec<Mesh>) {
    let Some(bounds) = Bounds::around(points.iter().map(|point| point.position)) else { return };
    if halvings > 0 && bounds.size().max_element() > MAX_SIDE {
        let axis = bounds.size().max_position();
        let (low, high) = points.into_iter().partition(|point| { point.position }[axis] < bounds.center()[axis]);
        add(low, attributes, halvings - 1, meshes);
        add(high, attributes, halvings - 1, meshes);
        return;
    }
    let origin = median(&points);
    meshes.push(Mesh {
        origin,
        positions: points.iter().map(|point| (point.position - origin).as_vec3()).collect(),
        colors: attributes.colors(&points),
        values: attributes.quantities.iter().map(|&quantity| attributes.values(quantity, &points)).collect(),
        ..Mesh::default()
    });
}

/// A place amid most of the points, whatever strays there are. There must be a point.
pub(super) fn median(points: &[Point]) -> DVec3 {
    let sample = points.iter().step_by(points.len() / ORIGIN_SAMPLES + 1).map(|point| point.position);
    DVec3::from_array([0, 1, 2].map(|axis| {
        let mut values = Vec::from_iter(sample.clone().map(|position| position[axis]));
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    }))
}
