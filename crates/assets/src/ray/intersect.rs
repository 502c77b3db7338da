//! Where a ray meets a box, a triangle or a line. All coordinates are those of ray space, so Z is the distance along the ray.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3Swizzles};

use super::Reach;
use crate::Extent;

/// A box has single precision, so it is widened by this share of its coordinates.
const BOX_ROUNDING: f64 = 4e-6;

/// The distances between which a box lies, unless the ray passes it by. A box of points or lines needs their `reach`.
pub(super) fn box_span(extent: &Extent, ray_from_box: &DAffine3, reach: Option<&Reach>) -> Option<[f64; 2]> {
    let center = extent.center.as_dvec3();
    let half = extent.half.as_dvec3();
    let half = half + (center.abs() + half).max_element() * BOX_ROUNDING;
    let center = ray_from_box.transform_point3(center);
    let axes = [0, 1, 2].map(|axis| ray_from_box.matrix3.col(axis) * half[axis]);
    let around = axes[0].abs() + axes[1].abs() + axes[2].abs();
    let span = [center.z - around.z, center.z + around.z];

    // A point's own radius is less than the distance to its neighbours, which lie in the same box.
    let margin = reach.map_or(0.0, |reach| reach.at(span[1], 2.0 * around.length()));
    if center.x.abs() > around.x + margin || center.y.abs() > around.y + margin {
        return None;
    }
    // Seen along the ray, the box is a hexagon whose sides run along its axes.
    let [a, b, c] = axes.map(|axis| axis.xy());
    let separates = |side: DVec2, one: DVec2, other: DVec2| {
        let width = side.perp_dot(one).abs() + side.perp_dot(other).abs();
        side.perp_dot(center.xy()).abs() > width + margin * side.abs().element_sum()
    };
    (!separates(a, b, c) && !separates(b, c, a) && !separates(c, a, b)).then_some(span)
}

/// Where the ray crosses a triangle.
pub(super) struct Crossing {
    pub distance: f64,
    /// Whether the corners run counter-clockwise as the ray's origin sees them.
    pub is_counter_clockwise: bool,
}

/// Woop, Benthin and Wald 2013. Two triangles work out the very same number for the edge that they share, and zero counts
/// as inside for both. So no ray slips between them.
pub(super) fn triangle([a, b, c]: [DVec3; 3]) -> Option<Crossing> {
    let weights = DVec3::new(b.xy().perp_dot(c.xy()), c.xy().perp_dot(a.xy()), a.xy().perp_dot(b.xy()));
    let area = weights.element_sum();
    let is_inside = weights.min_element() >= 0.0 || weights.max_element() <= 0.0;
    (is_inside && area != 0.0)
        .then(|| Crossing { distance: weights.dot(DVec3::new(a.z, b.z, c.z)) / area, is_counter_clockwise: area < 0.0 })
}

/// The point of a line segment that is nearest to the ray's line.
pub(super) fn nearest_on_segment([from, to]: [DVec3; 2]) -> DVec3 {
    let along = (to - from).xy();
    if along == DVec2::ZERO {
        return if from.z <= to.z { from } else { to };
    }
    from.lerp(to, (-from.xy().dot(along) / along.length_squared()).clamp(0.0, 1.0))
}

/// The normal of the plane that fits some points best, unless they lie on one line.
pub(super) fn fitted_normal(points: &[DVec3]) -> Option<DVec3> {
    let mean = points.iter().sum::<DVec3>() / points.len() as f64;
    let outer_product = |offset: DVec3| DMat3::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
    let covariance: DMat3 = points.iter().map(|&point| outer_product(point - mean)).sum();

    // The adjugate has the same eigenvectors, and its greatest eigenvalue belongs to the direction of the least spread.
    let [x, y, z] = [0, 1, 2].map(|axis| covariance.col(axis));
    let adjugate = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let first_guess = adjugate.col(adjugate.diagonal().max_position());
    (0..4).try_fold(first_guess.try_normalize()?, |guess, _| (adjugate * guess).try_normalize())
}
