//! What the camera and an application's update tell each other in one frame.
//!
//! The camera moves before the update, so it walks among the obstacles of the frame before. Only a walker who has just
//! arrived cannot wait for that, and is put on the floor as the update hands the obstacles over.

use cyclorama_assets::MarkSize;
use cyclorama_assets::ray::Reach;
use glam::{DAffine3, DVec3};

use super::floors::first_floor;
use super::obstacles::Obstacles;
use super::walker::Stance;

/// The camera makes this before an update, and reads it afterwards.
#[derive(Debug, Default)]
pub(crate) struct CameraLink {
    /// What a pixel of the site subtends, in radians.
    pub(super) pixel_angle: f64,
    pub(super) wants_obstacles: bool,
    /// Where a walker is who has yet to find a floor.
    pub(super) newcomer: Option<Stance>,
    /// The scene as the update has left it, if that was wanted and holds anything.
    pub(super) obstacles: Option<Box<dyn Obstacles>>,
    /// How far the newcomer must rise in order to stand on a floor, if there is one.
    pub(super) rise: Option<f64>,
    /// The point of the scene that the application teleports the viewer to.
    pub destination: Option<DVec3>,
}

impl CameraLink {
    /// The reach with which a ray hits points and lines as they are drawn.
    pub fn pick_reach(&self) -> Reach {
        let greatest_angle = self.pixel_angle * f64::from(MarkSize::MAX_POINT_RADIUS_PX);
        Reach { least_radius: 0.0, least_angle: self.pixel_angle, greatest_angle }
    }

    /// Whether the update should [offer](Self::offer) the scene's obstacles.
    pub fn wants_obstacles(&self) -> bool {
        self.wants_obstacles
    }

    /// Hands over the obstacles, as they stand with the frame's own place of the scene.
    pub fn offer(&mut self, obstacles: Box<dyn Obstacles>) {
        self.rise = self.newcomer.and_then(|stance| Some(first_floor(&*obstacles, stance.head)? - stance.feet.y));
        self.obstacles = Some(obstacles);
    }

    /// Where the scene is drawn, if the frame began with it there.
    pub fn settled(&self, room_from_scene: DAffine3) -> DAffine3 {
        self.rise.map_or(room_from_scene, |rise| DAffine3::from_translation(DVec3::NEG_Y * rise) * room_from_scene)
    }
}
