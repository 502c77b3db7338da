//! How far a vertex strays from the triangles that it stands for: Garland and Heckbert 1997 for its position, and
//! Hoppe 1999 for its attributes. The terms are weighted as meshoptimizer weighs them, so that both give like errors.

use std::ops::AddAssign;

use glam::{Mat3A, Mat4, Vec3A, Vec4};

/// What a step along a surface costs, beside one away from it. It keeps the triangles of a flat surface even.
const STIFFNESS: f32 = 1e-4;

/// A vertex with `N` vectors of weighted attributes.
#[derive(Clone, Copy)]
pub(super) struct Point<const N: usize> {
    /// W is one.
    pub position: Vec4,
    pub attributes: [Vec4; N],
}

impl<const N: usize> Point<N> {
    #[inline]
    pub fn xyz(&self) -> Vec3A {
        Vec3A::from_vec4(self.position)
    }
}

/// Sums over triangles. Planes are weighted by the square root of their area, and all else by the area.
#[derive(Clone, Copy)]
pub(super) struct Quadric<const N: usize> {
    /// The quadratic form of the squared distance from the triangles' planes.
    distances: Mat4,
    /// From a position to the attributes that the triangles would have there.
    predictions: [Mat4; N],
    /// The quadratic form of the squares of those attributes.
    squares: Mat4,
    /// The mean plane. A vertex on it keeps the volume.
    plane: Vec4,
    distance_weight: f32,
    pub area: f32,
}

#[inline]
fn outer(column: Vec4, row: Vec4) -> Mat4 {
    Mat4::from_cols(column * row.x, column * row.y, column * row.z, column * row.w)
}

impl<const N: usize> Quadric<N> {
    pub const ZERO: Self = Self {
        distances: Mat4::ZERO,
        predictions: [Mat4::ZERO; N],
        squares: Mat4::ZERO,
        plane: Vec4::ZERO,
        distance_weight: 0.0,
        area: 0.0,
    };

    /// `None` for a triangle without area.
    #[inline]
    pub fn of_triangle(a: &Point<N>, b: &Point<N>, c: &Point<N>) -> Option<Self> {
        let to_b = b.xyz() - a.xyz();
        let to_c = c.xyz() - a.xyz();
        let normal = to_b.cross(to_c);
        let length_squared = Some(normal.length_squared()).filter(|square| square.is_normal())?;
        let length = length_squared.sqrt();
        let area = length / 2.0;
        let distance_weight = length.sqrt();

        // Linear functions that are zero at `a`: the height above the plane, and the barycentric weights of `b` and `c`.
        let zero_at_a = |gradient: Vec3A| gradient.extend(-gradient.dot(a.xyz()));
        let plane = zero_at_a(normal / length);
        let scaled_normal = normal / length_squared;
        let weight_of_b = zero_at_a(to_c.cross(scaled_normal));
        let weight_of_c = zero_at_a(scaled_normal.cross(to_b));

        let distances = outer(plane * distance_weight, plane);
        let mut quadric = Self { distances, plane: plane * area, distance_weight, area, ..Self::ZERO };
        for index in 0..N {
            let at_a = a.attributes[index];
            let mut prediction =
                outer(b.attributes[index] - at_a, weight_of_b) + outer(c.attributes[index] - at_a, weight_of_c);
            prediction.w_axis += at_a;
            quadric.predictions[index] = prediction * area;
            quadric.squares += prediction.transpose() * quadric.predictions[index];
        }
        Some(quadric)
    }

    /// Makes any step away from a position cost a little.
    pub fn anchor(&mut self, position: Vec4) {
        for axis in [Vec4::X, Vec4::Y, Vec4::Z] {
            let plane = axis.with_w(-axis.dot(position));
            self.distances += outer(plane * STIFFNESS * self.distance_weight, plane);
        }
    }

    /// The mean square of a position's distances from the planes.
    #[inline]
    pub fn distance_error(&self, position: Vec4) -> f32 {
        (self.distances * position).dot(position).abs() / self.distance_weight.max(f32::MIN_POSITIVE)
    }

    /// The square of the error of putting `point` in the place of the triangles' vertices. A wrong attribute cannot
    /// spoil more than their area.
    #[inline]
    pub fn error(&self, point: &Point<N>) -> f32 {
        let position = point.position;
        let mut terms = self.squares * position * position;
        for (prediction, &value) in std::iter::zip(&self.predictions, &point.attributes) {
            terms += value * (value * self.area - *prediction * position * 2.0);
        }
        self.distance_error(position) + terms.element_sum().abs().min(self.area)
    }

    /// The position on the mean plane with the least error, given the best attributes there. `near` is one nearby.
    pub fn best_position(&self, near: Vec4) -> Option<Vec4> {
        let mut form = self.distances * self.distance_weight.recip() + self.squares;
        for prediction in &self.predictions {
            form -= prediction.transpose() * (*prediction * self.area.recip());
        }

        // One step of Newton's method, with a Lagrange multiplier for the plane.
        let inverse = Mat3A::from_mat4(form).try_inverse()?;
        let normal = Vec3A::from_vec4(self.plane);
        let free_step = -(inverse * Vec3A::from_vec4(form * near));
        let correction = inverse * normal;
        let multiplier = (self.plane.dot(near) + normal.dot(free_step)) / normal.dot(correction);
        Some(near + (free_step - correction * multiplier).extend(0.0)).filter(|position| position.is_finite())
    }

    /// The attributes with the least error at a position. The triangles must have an area.
    pub fn best_attributes(&self, position: Vec4) -> [Vec4; N] {
        std::array::from_fn(|index| self.predictions[index] * position / self.area)
    }
}

impl<const N: usize> AddAssign<&Self> for Quadric<N> {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        self.distances += other.distances;
        for (own, other) in std::iter::zip(&mut self.predictions, &other.predictions) {
            *own += *other;
        }
        self.squares += other.squares;
        self.plane += other.plane;
        self.distance_weight += other.distance_weight;
        self.area += other.area;
    }
}
