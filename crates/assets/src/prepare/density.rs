//! How densely a mesh is textured, which decides the mipmaps that it needs at a distance.

use glam::{Vec2, Vec3};

/// This share of the surface may be textured more sparsely than is found, and be blurred from afar.
const IGNORED_SHARE: f64 = 0.002;
/// The bits of a float that are not its exponent or its sign.
const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// The least change of the texture coordinates along one unit of the surface, rounded down to a power of two. It is zero
/// if some of the surface takes its colour from one point of the texture.
pub(super) fn least(positions: &[Vec3], uvs: &[Vec2], triangles: &[[u32; 3]]) -> f32 {
    let mut area_by_exponent = [0.0; 256];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| positions[corner as usize].as_dvec3());
        let [uv_a, uv_b, uv_c] = triangle.map(|corner| uvs[corner as usize].as_dvec2());
        let normal = (b - a).cross(c - a);
        let area = normal.length();

        // The least singular value of a 2 by 2 matrix is at least its determinant over its Frobenius norm.
        let steps = [uv_b - uv_a, uv_c - uv_a];
        let gradient = |axis: usize| steps[0][axis] * (c - a).cross(normal) + steps[1][axis] * normal.cross(b - a);
        let norm = gradient(0).length().hypot(gradient(1).length()) / (area * area);
        let density = (steps[0].perp_dot(steps[1]).abs() / area / norm) as f32;
        area_by_exponent[if density.is_finite() { (density.to_bits() >> MANTISSA_BITS) as usize } else { 0 }] += area;
    }

    let mut ignored = IGNORED_SHARE * area_by_exponent.iter().sum::<f64>();
    let exponent = area_by_exponent.iter().position(|area| {
        ignored -= area;
        ignored < 0.0
    });
    f32::from_bits((exponent.unwrap_or(0) as u32) << MANTISSA_BITS)
}
