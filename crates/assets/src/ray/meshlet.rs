//! The nearest triangle, point or line of one meshlet that a ray hits.

use std::ops::Range;

use glam::{DAffine3, DVec3, Vec3Swizzles};

use super::Reach;
use super::intersect::{fitted_normal, nearest_on_segment, triangle};
use super::pages::Page;
use crate::largest_stretch;

/// A hit, in ray space.
pub(super) struct Found {
    pub position: DVec3,
    /// It has unit length, and is on either side.
    pub normal: DVec3,
    pub is_back_face: bool,
}

/// A meshlet of one instance.
pub(super) struct PlacedMeshlet<'a> {
    pub page: Page<'a>,
    /// Its triangles, its points or the ends of its lines, in the page.
    pub elements: Range<usize>,
    pub ray_from_mesh: DAffine3,
    /// The distances at which a hit counts.
    pub span: Range<f64>,
}

impl PlacedMeshlet<'_> {
    pub fn nearest_triangle(&self, passes_back_faces: bool) -> Option<Found> {
        let is_mirrored = self.ray_from_mesh.matrix3.determinant() < 0.0;
        let hits = self.elements.clone().filter_map(|index| {
            let [a, b, c] = self.page.corners(index).map(|vertex| self.position(vertex));
            let crossing = triangle([a, b, c]).filter(|crossing| self.span.contains(&crossing.distance))?;
            let is_back_face = crossing.is_counter_clockwise == is_mirrored;
            let normal = (b - a).cross(c - a).normalize_or(DVec3::Z);
            let found = Found { position: DVec3::Z * crossing.distance, normal, is_back_face };
            (!(is_back_face && passes_back_faces)).then_some(found)
        });
        hits.min_by(|one, other| one.position.z.total_cmp(&other.position.z))
    }

    /// A point is a disc that faces the ray. One without a normal gets that of the plane which fits its meshlet.
    pub fn nearest_point(&self, reach: &Reach) -> Option<Found> {
        let stretch = f64::from(largest_stretch(self.ray_from_mesh.matrix3));
        let points = self.elements.clone().map(|vertex| (vertex, self.position(vertex)));
        let hits =
            points.filter(|&(vertex, position)| self.is_hit(position, self.page.radius(vertex) * stretch, reach));
        let (vertex, position) = hits.min_by(|(_, one), (_, other)| one.z.total_cmp(&other.z))?;

        let own_normal = self.ray_from_mesh.matrix3.inverse().transpose() * self.page.normal(vertex);
        let fit = || fitted_normal(&Vec::from_iter(self.elements.clone().map(|vertex| self.position(vertex))));
        let normal = own_normal.try_normalize().or_else(fit).unwrap_or(DVec3::Z);
        Some(Found { position, normal, is_back_face: false })
    }

    /// A line faces the ray.
    pub fn nearest_line(&self, reach: &Reach) -> Option<Found> {
        let nearest = |first: usize| nearest_on_segment([self.position(first), self.position(first + 1)]);
        let hits = self.elements.clone().step_by(2).map(nearest).filter(|&position| self.is_hit(position, 0.0, reach));
        let position = hits.min_by(|one, other| one.z.total_cmp(&other.z))?;
        Some(Found { position, normal: DVec3::Z, is_back_face: false })
    }

    fn position(&self, vertex: usize) -> DVec3 {
        self.ray_from_mesh.transform_point3(self.page.position(vertex))
    }

    fn is_hit(&self, position: DVec3, own_radius: f64, reach: &Reach) -> bool {
        self.span.contains(&position.z) && position.xy().length_squared() <= reach.at(position.z, own_radius).powi(2)
    }
}
