//! What the camera knows of a scene's surfaces: only where rays meet them.

use std::fmt::Debug;

use cyclorama_assets::ray::{Ray, RayHit, Reach};
use glam::{DAffine3, DVec3};

/// A ray with which a walker feels for floors and walls.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Probe {
    /// Its direction has unit length.
    pub ray: Ray,
    pub length: f64,
    /// It meets the points that are this near to it.
    pub radius: f64,
}

/// What is fixed to the scene, in the room's coordinates.
pub(crate) trait Obstacles: Debug {
    /// The first thing along a probe that a walker cannot pass.
    fn first_contact(&self, probe: Probe) -> Option<RayHit>;

    /// The first thing that is seen along a ray.
    fn first_seen(&self, ray: Ray, reach: Reach) -> Option<RayHit>;
}

impl dyn Obstacles + '_ {
    /// The first contact on the way from `origin` in a direction of unit length.
    pub(super) fn probe(&self, origin: DVec3, direction: DVec3, length: f64, radius: f64) -> Option<RayHit> {
        self.first_contact(Probe { ray: Ray { origin, direction }, length, radius })
    }
}

/// The obstacles of one frame.
#[derive(Debug)]
pub(super) struct FrameObstacles {
    pub obstacles: Box<dyn Obstacles>,
    pub room_from_scene: DAffine3,
}

/// The obstacles of an earlier frame, after the scene has been moved, turned or scaled.
#[derive(Debug)]
pub(super) struct MovedObstacles<'a> {
    obstacles: &'a dyn Obstacles,
    earlier_from_now: DAffine3,
}

impl FrameObstacles {
    /// Where they are once the scene is there.
    pub fn moved_to(&self, room_from_scene: DAffine3) -> MovedObstacles<'_> {
        let earlier_from_now = self.room_from_scene * room_from_scene.inverse();
        MovedObstacles { obstacles: &*self.obstacles, earlier_from_now }
    }
}

impl MovedObstacles<'_> {
    /// How much larger the scene was.
    fn scale(&self) -> f64 {
        self.earlier_from_now.matrix3.x_axis.length()
    }

    fn moved(&self, earlier: RayHit) -> RayHit {
        let now_from_earlier = self.earlier_from_now.inverse();
        RayHit {
            distance: earlier.distance / self.scale(),
            position: now_from_earlier.transform_point3(earlier.position),
            normal: now_from_earlier.transform_vector3(earlier.normal) * self.scale(),
            ..earlier
        }
    }
}

impl Obstacles for MovedObstacles<'_> {
    fn first_contact(&self, probe: Probe) -> Option<RayHit> {
        let ray = probe.ray.transformed(&self.earlier_from_now).normalized()?;
        let earlier = Probe { ray, length: probe.length * self.scale(), radius: probe.radius * self.scale() };
        Some(self.moved(self.obstacles.first_contact(earlier)?))
    }

    fn first_seen(&self, ray: Ray, reach: Reach) -> Option<RayHit> {
        Some(self.moved(self.obstacles.first_seen(ray.transformed(&self.earlier_from_now), reach)?))
    }
}
