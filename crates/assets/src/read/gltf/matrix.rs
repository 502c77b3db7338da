//! Any 3x3 matrix as a rotation, a scale and another rotation.

use glam::{DMat3, DQuat, DVec3};

/// Columns count as perpendicular below this cosine, which is what rounding to 32 bits leaves.
const PERPENDICULAR: f64 = 1e-6;

/// `matrix = outer * scale * inner`, where `inner` is exactly the identity unless the matrix shears. glTF forbids
/// shear, but CAD converters write it. A singular value decomposition by one-sided Jacobi rotations.
pub(in crate::read) fn decompose(mut matrix: DMat3) -> (DQuat, DVec3, DQuat) {
    let others = |axis: usize| ((axis + 1) % 3, (axis + 2) % 3);
    let mut turned = DQuat::IDENTITY;
    // Convergence is quadratic, so eight sweeps are plenty.
    for axis in (0..3).cycle().take(24) {
        let (p, q) = (matrix.col(others(axis).0), matrix.col(others(axis).1));
        if p.dot(q).abs() > PERPENDICULAR * p.length() * q.length() {
            // The smaller of the two angles that serve: the other swaps the columns, and need not converge.
            let angle = 0.5 * (2.0 * p.dot(q) / (p.length_squared() - q.length_squared())).atan();
            let turn = DQuat::from_axis_angle(DVec3::AXES[axis], angle);
            (matrix, turned) = (matrix * DMat3::from_quat(turn), turned * turn);
        }
    }

    // The basis starts from the longest columns, since a flattening matrix leaves the others without a direction.
    let lengths = DVec3::from([0, 1, 2].map(|axis| matrix.col(axis).length()));
    let first = lengths.max_position();
    let (second, third) = others(first);
    let mut basis = [matrix.col(first).normalize_or(DVec3::X); 3];
    let normal = if lengths[second] >= lengths[third] {
        matrix.col(second).reject_from_normalized(basis[first])
    } else {
        matrix.col(third).cross(basis[first])
    };
    let has_direction = normal.length() > 1e-12 * lengths[first];
    basis[second] = normal.try_normalize().filter(|_| has_direction).unwrap_or(basis[first].any_orthonormal_vector());
    basis[third] = basis[first].cross(basis[second]);

    let scale = DVec3::from([0, 1, 2].map(|axis| basis[axis].dot(matrix.col(axis))));
    let outer = DQuat::from_mat3(&DMat3::from_cols(basis[0], basis[1], basis[2]));
    (outer.normalize(), scale, turned.conjugate().normalize())
}
