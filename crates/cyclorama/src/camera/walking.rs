//! The camera's part in walking and teleporting: when the scene has its true size, and when rays are cast at it.

use cyclorama_assets::ray::{Ray, Reach};
use glam::DVec3;

use super::floors::nearest_floor;
use super::obstacles::{FrameObstacles, Obstacles};
use super::walker::{Footing, Stance, Walker, landing};
use super::{Camera, CameraLink, placing};
use crate::options::NavigationMode;
use crate::shot::Placing;

/// The floor that a walker teleports to is looked for from this far above the point, which clears a scan's noise.
const LANDING_CLEARANCE: f64 = 0.1;

/// What the camera keeps for walking and teleporting.
#[derive(Debug, Default)]
pub(super) struct Walking {
    walker: Walker,
    /// Those of the latest frame, if it wanted any.
    obstacles: Option<FrameObstacles>,
    /// Why the walker is waiting to be put on a floor.
    arrival: Option<Arrival>,
    /// Whether the user has asked to teleport to what is straight ahead.
    jumps_ahead: bool,
    /// Whether a scene whose unit is known to be the metre has its true size, since it has been walked in.
    pub has_true_size: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Arrival {
    /// The view is the one that the placing gives.
    AtStart,
    /// The user has begun to walk from another view.
    FromView,
}

impl Walking {
    /// Notes that the view has been set. Without an arrival, it stays as it is until the user walks on.
    pub fn begin(&mut self, arrival: Option<Arrival>) {
        self.arrival = arrival;
        self.walker.footing = Footing::Placed;
    }
}

impl Camera {
    /// Whether the viewer stands on floors and stops at walls.
    pub(super) fn is_on_foot(&self) -> bool {
        self.is_walking() && self.path.is_none() && self.metres_per_unit().is_some()
    }

    pub(super) fn is_walking(&self) -> bool {
        self.navigator.mode == NavigationMode::Walk && self.shot.placing == Placing::Stage
    }

    /// Gives a scene whose unit is known its true size for a walker, and fits it to the stage again for orbiting. The scene
    /// must be placed afterwards.
    pub(super) fn choose_size(&mut self) {
        if self.navigator.mode != NavigationMode::Fly {
            self.walking.has_true_size = self.is_walking() && self.shot.is_in_metres && self.path.is_none();
        }
        self.navigator.is_true_scale = self.metres_per_unit().is_some();
        self.place();
    }

    /// Goes on from the present view on foot. A scene that takes its true size grows about the head.
    pub(super) fn begin_walking(&mut self) {
        let had_true_size = self.metres_per_unit().is_some();
        let pose = self.pose();
        self.choose_size();
        if had_true_size != self.metres_per_unit().is_some() {
            self.set_pose(pose);
        }
        self.walking.begin(Some(Arrival::FromView));
    }

    fn stance(&self) -> Stance {
        let head = self.navigator.transform.head;
        Stance { head, feet: head.with_y(placing::floor_height(self.resting_head)) }
    }

    /// Takes the stride that the user has asked for, as far as the scene lets the walker go.
    pub(super) fn walk(&mut self, seconds: f64) {
        let mut stride = std::mem::take(&mut self.navigator.stride);
        if self.trajectory.is_some() {
            self.walking.walker.footing = Footing::Placed;
        } else if self.is_on_foot() && self.walking.obstacles.is_some() {
            if self.walking.walker.footing == Footing::Placed && stride != DVec3::ZERO {
                // A viewpoint may look up or down.
                self.navigator.transform.level();
            }
            let stance = self.stance();
            let room_from_scene = self.room_from_scene();
            if let Walking { walker, obstacles: Some(obstacles), .. } = &mut self.walking {
                walker.passes_walls = self.navigator.passes_walls();
                stride = walker.advance(&obstacles.moved_to(room_from_scene), stance, stride, seconds);
            }
        }
        self.navigator.transform.move_viewer(stride);
    }

    /// Teleports to what is straight ahead, once the next update has said what that is.
    pub(super) fn jump_ahead(&mut self) {
        self.walking.jumps_ahead = self.shot.placing == Placing::Stage;
    }

    /// The link for the latest frame's update.
    pub fn link(&self) -> CameraLink {
        CameraLink {
            pixel_angle: self.pixel_angle,
            wants_obstacles: self.is_on_foot() || self.walking.jumps_ahead,
            newcomer: (self.is_on_foot() && self.walking.arrival.is_some()).then(|| self.stance()),
            ..CameraLink::default()
        }
    }

    /// Acts on what the latest frame's update has put in its link.
    pub fn follow(&mut self, link: CameraLink) {
        let room_from_scene = self.room_from_scene();
        let reach = link.pick_reach();
        self.walking.obstacles = link.obstacles.map(|obstacles| FrameObstacles { obstacles, room_from_scene });
        if link.newcomer.is_some() && self.walking.obstacles.is_some() {
            self.arrive(link.rise);
        }

        let mut destination = link.destination.map(|point| self.room_from_scene().transform_point3(point));
        if std::mem::take(&mut self.walking.jumps_ahead) {
            destination = destination.or_else(|| self.straight_ahead(reach));
            if destination.is_none() {
                self.notifier.notify("nothing ahead to teleport to");
            }
        }
        if let Some(point) = destination.filter(|_| self.shot.placing == Placing::Stage) {
            self.teleport(point, reach);
        }
    }

    /// Puts a walker on the floor that lies that much higher than the room's, if one was found.
    fn arrive(&mut self, rise: Option<f64>) {
        if self.walking.arrival.take() == Some(Arrival::FromView) && rise.is_none() {
            // An orbit's view is mostly far outside the model.
            self.take_over();
            return self.go_to_placed_view();
        }
        self.navigator.transform.move_viewer(DVec3::Y * rise.unwrap_or(0.0));
        self.walking.walker.footing = Footing::Standing { rise: 0.0 };
        if self.trajectory.is_some() {
            self.trajectory = self.plan_motion();
        }
        self.record_again();
    }

    /// The point of the room that is seen in the middle of the front wall.
    fn straight_ahead(&self, reach: Reach) -> Option<DVec3> {
        let obstacles = self.walking.obstacles.as_ref()?.moved_to(self.room_from_scene());
        let origin = self.stance().head;
        let hit = obstacles.first_seen(Ray { origin, direction: self.site.stage().center - origin }, reach)?;
        Some(hit.position)
    }

    fn teleport(&mut self, point: DVec3, reach: Reach) {
        self.take_over();
        if self.navigator.mode == NavigationMode::Orbit {
            self.navigator.transform.set_pivot(point);
            return self.notifier.notify("centre of turning moved");
        }
        let stance = self.stance();
        let mut feet = point;
        if let Some(obstacles) = self.walking.obstacles.as_ref().filter(|_| self.metres_per_unit().is_some()) {
            let obstacles = obstacles.moved_to(self.room_from_scene());
            feet = landing(&obstacles, stance.head, point, reach);
            if self.is_on_foot() {
                feet.y = nearest_floor(&obstacles, feet + DVec3::Y * LANDING_CLEARANCE).unwrap_or(feet.y);
            }
        }
        self.navigator.transform.move_viewer(feet - stance.feet);
        self.walking.arrival = None;
        self.walking.walker.footing = Footing::Standing { rise: 0.0 };
    }
}
