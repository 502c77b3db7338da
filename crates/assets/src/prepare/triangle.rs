//! The geometry of one triangle.

use glam::Vec3;

use crate::format::Vertex;

/// A triangle that is this many times as long as its shortest edge is a spike.
pub(crate) const SPIKE_ASPECT: f32 = 16.0;

/// Three corners, counter-clockwise as seen from the front.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Triangle(pub [Vec3; 3]);

impl Triangle {
    #[inline]
    pub(super) fn of(vertices: &[Vertex], &[a, b, c]: &[u32; 3]) -> Self {
        Self([vertices[a as usize].position, vertices[b as usize].position, vertices[c as usize].position])
    }

    #[inline]
    pub fn at(positions: &[Vec3], &[a, b, c]: &[u32; 3]) -> Self {
        Self([positions[a as usize], positions[b as usize], positions[c as usize]])
    }

    /// The middle of the box around it, which is the same in any order of its corners.
    #[inline]
    pub fn middle(self) -> Vec3 {
        let [a, b, c] = self.0;
        a.min(b).min(c).midpoint(a.max(b).max(c))
    }

    #[inline]
    pub fn centroid(self) -> Vec3 {
        self.0.iter().sum::<Vec3>() / 3.0
    }

    /// Its normal, as long as its area is large.
    #[inline]
    pub fn vector_area(self) -> Vec3 {
        let [a, b, c] = self.0;
        (b - a).cross(c - a) / 2.0
    }

    /// The same triangle, starting with its shortest edge.
    pub fn base_first(self) -> Self {
        let [a, b, c] = self.0;
        let base = |[from, to, _]: [Vec3; 3]| from.distance_squared(to);
        Self(
            [[b, c, a], [c, a, b]]
                .into_iter()
                .fold(self.0, |best, next| if base(next) < base(best) { next } else { best }),
        )
    }

    /// Whether it is far longer than its base, as the triangles around one corrupt vertex are.
    #[inline]
    pub fn is_spike(self) -> bool {
        let [a, b, c] = self.0;
        let squared_edges = Vec3::new(a.distance_squared(b), b.distance_squared(c), c.distance_squared(a));
        squared_edges.max_element() > SPIKE_ASPECT * SPIKE_ASPECT * squared_edges.min_element()
    }

    /// How many steps of `direction` from `origin`, forwards or backwards, a line crosses it (Möller and Trumbore 1997).
    pub fn crossing(self, origin: Vec3, direction: Vec3) -> Option<f32> {
        let [a, b, c] = self.0;
        let across = direction.cross(c - a);
        let inverse_determinant = (b - a).dot(across).recip();
        let u = (origin - a).dot(across) * inverse_determinant;
        if !(0.0..=1.0).contains(&u) {
            return None;
        }
        let along = (origin - a).cross(b - a);
        let v = direction.dot(along) * inverse_determinant;
        (v >= 0.0 && u + v <= 1.0).then(|| (c - a).dot(along) * inverse_determinant)
    }
}
