//! Casting rays at prepared models on the processor, at their finest level of detail.
//!
//! All geometry is brought into *ray space*, in which the ray starts at the origin and runs along Z, and lengths are the
//! room's. No transform is inverted, so flattened and stretched instances need no care. All arithmetic has double precision.

mod cluster_tree;
mod intersect;
mod meshlet;
mod pages;
mod search;
#[cfg(test)]
mod tests;

use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3};

use self::cluster_tree::ClusterTree;
pub use self::pages::PageCache;
use self::search::Search;
use crate::{AnimationChoice, Bounds, Error, Extent, Prepared};

/// Half of a straight line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ray {
    /// Where it starts.
    pub origin: DVec3,
    /// Which way it runs. The length does not matter.
    pub direction: DVec3,
}

impl Ray {
    /// The point that lies that many times its direction from its origin.
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction * distance
    }

    /// The same ray in other coordinates. A point keeps the number for which [`Self::at`] gives it.
    #[must_use]
    pub fn transformed(&self, transform: &DAffine3) -> Self {
        Self { origin: transform.transform_point3(self.origin), direction: transform.transform_vector3(self.direction) }
    }

    /// The same ray with a direction of unit length, unless it has no direction or is not finite.
    pub fn normalized(&self) -> Option<Self> {
        Some(Self { direction: self.direction.try_normalize()?, ..*self }).filter(|ray| ray.origin.is_finite())
    }

    /// Its direction must have unit length.
    fn room_from_ray(&self) -> DAffine3 {
        let x = self.direction.any_orthonormal_vector();
        DAffine3::from_mat3_translation(DMat3::from_cols(x, self.direction.cross(x), self.direction), self.origin)
    }
}

/// How near a ray must pass to a point or a line in order to hit it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reach {
    /// This distance is always near enough.
    pub least_radius: f64,
    /// So is this angle, as seen from the ray's origin.
    pub least_angle: f64,
    /// So is a point's own radius, as far as this angle.
    pub greatest_angle: f64,
}

impl Reach {
    /// The reach at a distance along the ray, for a point with that radius of its own.
    fn at(&self, distance: f64, own_radius: f64) -> f64 {
        own_radius.min(self.greatest_angle * distance).max(self.least_angle * distance).max(self.least_radius)
    }
}

/// One question to a model.
#[derive(Clone)]
pub struct Cast<'a> {
    /// In the room, with a direction of unit length.
    pub ray: Ray,
    /// The distances along the ray at which a hit counts.
    pub span: Range<f64>,
    /// How points and lines are hit.
    pub reach: Reach,
    /// Where the model stands.
    pub room_from_model: DAffine3,
    /// The animation clock.
    pub seconds: f64,
    /// Which of the model's animations play.
    pub animation: &'a AnimationChoice,
    /// Whether back faces are hit even where their material says that they are not drawn.
    pub both_sides: bool,
    /// Whether the ray passes through meshes that deform. It would otherwise test all triangles of each whose box it meets.
    pub passes_deformed: bool,
    /// Says of a named part whether the ray passes through it.
    pub passes: &'a dyn Fn(u32) -> bool,
}

impl Cast<'_> {
    /// Whether anything within that box of the model could be hit.
    pub fn comes_near(&self, bounds: Bounds) -> bool {
        let ray_from_model = self.ray.room_from_ray().inverse() * self.room_from_model;
        let ray_from_box = ray_from_model * DAffine3::from_translation(bounds.center());
        let extent = Extent { half: (bounds.size() / 2.0).as_vec3(), ..Extent::default() };
        intersect::box_span(&extent, &ray_from_box, Some(&self.reach))
            .is_some_and(|[near, far]| near <= self.span.end && far >= self.span.start)
    }
}

/// Where a ray meets something, in the room.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RayHit {
    /// How far along the ray that is.
    pub distance: f64,
    /// A place on the surface, the point or the line. Only on a surface does it lie exactly on the ray.
    pub position: DVec3,
    /// It has unit length, and is on the side that the ray comes from.
    pub normal: DVec3,
    /// The named part that is hit.
    pub part: Option<u32>,
    /// Whether the ray leaves a closed solid there.
    pub is_exit: bool,
}

impl RayHit {
    /// A hit that lies on the ray, and in no named part.
    pub fn on(ray: &Ray, distance: f64, normal: DVec3) -> Self {
        Self { distance, position: ray.at(distance), normal, part: None, is_exit: false }
    }
}

/// A model that rays can be cast at.
#[derive(Debug)]
pub struct RayCaster {
    model: Prepared,
    /// One for each body.
    trees: Vec<ClusterTree>,
}

impl RayCaster {
    /// This takes time in proportion to the model's clusters, and reads no page.
    pub fn new(model: Prepared) -> Self {
        Self { trees: model.bodies().iter().map(|body| ClusterTree::new(&model, body)).collect(), model }
    }

    /// The nearest hit.
    pub fn cast(&self, cast: &Cast<'_>, pages: &mut PageCache) -> Result<Option<RayHit>, Error> {
        Search::new(self, cast, pages).nearest_hit()
    }

    /// The hit on the smallest solid that the start of the span lies in, if there is one. A section that cuts the solid there
    /// gives it a cap with that normal.
    pub fn cast_at_cap(&self, cast: &Cast<'_>, normal: DVec3, pages: &mut PageCache) -> Result<Option<RayHit>, Error> {
        let solid = Search::new(self, cast, pages).solid_around_start()?;
        Ok(solid.map(|solid| RayHit { part: solid.named_part(), ..RayHit::on(&cast.ray, cast.span.start, normal) }))
    }
}
