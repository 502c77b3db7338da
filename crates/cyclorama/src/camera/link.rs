//! What the camera and an application's update tell each other in one frame.

use cyclorama_assets::MarkSize;
use cyclorama_assets::ray::Reach;
use glam::DVec3;

use super::{Camera, placing};
use crate::options::NavigationMode;
use crate::shot::Placing;

/// The camera makes this before an update, and reads it afterwards.
#[derive(Debug, Default)]
pub(crate) struct CameraLink {
    /// What a pixel of the site subtends, in radians.
    pixel_angle: f64,
    /// The point of the scene that the application teleports the viewer to.
    pub destination: Option<DVec3>,
}

impl CameraLink {
    /// The reach with which a ray hits points and lines as they are drawn.
    pub fn pick_reach(&self) -> Reach {
        let greatest_angle = self.pixel_angle * f64::from(MarkSize::MAX_POINT_RADIUS_PX);
        Reach { least_radius: 0.0, least_angle: self.pixel_angle, greatest_angle }
    }
}

impl Camera {
    /// The link for the latest frame.
    pub fn link(&self) -> CameraLink {
        CameraLink { pixel_angle: self.pixel_angle, destination: None }
    }

    /// Acts on what the latest frame's update has put in its link.
    pub fn follow(&mut self, link: CameraLink) {
        if let Some(destination) = link.destination.filter(|_| self.shot.placing == Placing::Stage) {
            self.teleport(self.room_from_scene().transform_point3(destination));
        }
    }

    fn teleport(&mut self, room_point: DVec3) {
        self.take_over();
        let transform = &mut self.navigator.transform;
        if self.navigator.mode == NavigationMode::Orbit {
            transform.set_pivot(room_point);
        } else {
            transform.move_viewer(room_point - transform.head.with_y(placing::floor_height(self.resting_head)));
        }
    }
}
