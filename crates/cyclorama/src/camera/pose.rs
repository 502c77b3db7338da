//! The camera as desktop programs know it: a position, a focal point and an up direction in the scene.
//!
//! The people in the room do not move, so the scene does. The camera stands for a point straight before the middle of the
//! front wall, as far from it as the first viewer's head is at rest. The focal point comes to lie in the middle of that wall.

use cyclorama_site::Angles;
use glam::{DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::Camera;
use crate::shot::{Placing, Shot};
use crate::viewpoints::Viewpoint;

/// Beyond these lengths, the scene's matrices would lose all precision on a GPU.
const MIN_DISTANCE: f64 = 1e-20;
const MAX_LENGTH: f64 = 1e20;

/// Where a camera is, in the scene's coordinates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CameraPose {
    pub position: DVec3,
    /// What it looks at, and what the user then orbits.
    pub focal_point: DVec3,
    /// A direction that points up in its picture.
    pub up: DVec3,
}

/// What an application can do to the camera before a frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CameraChange {
    /// The pose must have passed [`CameraPose::check`].
    MoveTo(CameraPose),
    /// The cube from -1 to 1 returns to full view.
    Restore,
}

/// The camera in one frame, with what the site decides of it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct CameraInfo {
    pub pose: CameraPose,
    /// The degrees from the bottom of the front wall to its top.
    pub view_angle: f64,
    /// That wall's width over its height.
    pub aspect: f64,
    /// The metres in one unit of the scene, if the scene is shown at its true size.
    pub units: Option<f64>,
}

/// The camera's place in the room.
struct RoomPose {
    position: DVec3,
    rotation: DQuat,
    /// How far it is from the front wall, in metres.
    distance: f64,
}

impl CameraPose {
    /// Says what is wrong with it, if anything is.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let is_usable = |vector: DVec3| vector.length() < MAX_LENGTH;
        if ![self.position, self.focal_point, self.up].into_iter().all(is_usable) {
            return Err("a camera's position, focal point and up direction must be finite, and shorter than 1e20");
        }
        if self.position.distance(self.focal_point) < MIN_DISTANCE {
            return Err("a camera's position and focal point must differ");
        }
        if self.up.normalize_or_zero().cross(self.backward()).length() < 1e-9 {
            return Err("a camera's up direction must not lie along its line of sight");
        }
        Ok(())
    }

    fn backward(&self) -> DVec3 {
        (self.position - self.focal_point).normalize()
    }

    /// A camera looks along its -Z, with its Y up.
    fn scene_from_camera(&self) -> DQuat {
        let backward = self.backward();
        let right = self.up.normalize().cross(backward).normalize();
        DQuat::from_mat3(&DMat3::from_cols(right, backward.cross(right), backward))
    }
}

impl Camera {
    pub fn change(&mut self, change: CameraChange) {
        match change {
            CameraChange::MoveTo(pose) => self.move_to(pose),
            CameraChange::Restore => self.cut_to(Shot::new([DVec3::NEG_ONE, DVec3::ONE], Placing::Stage)),
        }
    }

    /// Begins a shot whose middle is the focal point, and whose first view is the pose.
    fn move_to(&mut self, pose: CameraPose) {
        let in_room = self.room_pose();
        // A shot's box is scaled to fill the stage, so its size decides how far from the head the focal point lies.
        let radius = self.site.stage().radius * pose.position.distance(pose.focal_point) / in_room.distance;
        let half_side = DVec3::splat(radius / 3f64.sqrt());
        self.cut_to(Shot::new([pose.focal_point - half_side, pose.focal_point + half_side], Placing::Stage));

        let metres_per_unit = self.placed().matrix3.x_axis.length();
        let scene_from_room = pose.scene_from_camera() * in_room.rotation.inverse();
        let position = pose.position + scene_from_room * (self.resting_head - in_room.position) / metres_per_unit;
        self.shot.view = Some(Viewpoint { name: None, position, orientation: Angles::of(scene_from_room), up: None });
        self.go_to_first_view();
    }

    /// The camera as it is now. Its focal point is as far ahead as the point that the user orbits.
    pub fn info(&self) -> CameraInfo {
        let in_room = self.room_pose();
        let room_from_scene = self.room_from_scene();
        let (scale, rotation, _) = room_from_scene.to_scale_rotation_translation();
        let scene_from_camera = rotation.inverse() * in_room.rotation;
        let position = room_from_scene.inverse().transform_point3(in_room.position);
        let forward = scene_from_camera * DVec3::NEG_Z;
        let pivot = self.navigator.transform.head + self.navigator.transform.head_to_pivot();
        let depth = (room_from_scene.inverse().transform_point3(pivot) - position).dot(forward);
        let distance = if depth > 0.0 { depth } else { in_room.distance / scale.x };

        let height = self.site.stage().wall.up().length();
        CameraInfo {
            pose: CameraPose { position, focal_point: position + forward * distance, up: scene_from_camera * DVec3::Y },
            view_angle: 2.0 * (height / 2.0).atan2(in_room.distance).to_degrees(),
            aspect: self.anchors.wall_aspect,
            units: self.metres_per_unit(),
        }
    }

    fn room_pose(&self) -> RoomPose {
        let stage = self.site.stage();
        let normal = stage.wall.normal();
        let right = stage.wall.across().normalize();
        // Only the eye that a screen serves need be in front of it.
        let distance = stage.wall.distance(self.resting_head).max(stage.radius);
        RoomPose {
            position: stage.center + normal * distance,
            rotation: DQuat::from_mat3(&DMat3::from_cols(right, normal.cross(right), normal)),
            distance,
        }
    }
}

#[cfg(test)]
mod tests {
    use cyclorama_site::Site;

    use super::*;
    use crate::input::Input;
    use crate::options::CameraOptions;

    /// Its line of sight is Y, along which yaw and roll cannot be told apart.
    const POSE: CameraPose =
        CameraPose { position: DVec3::new(5e5, -30.0, 7.0), focal_point: DVec3::new(5e5, 10.0, 7.0), up: DVec3::Z };

    /// The viewer stands to the right of the wall's middle, and above it.
    fn moved_camera(units: Option<f64>) -> Camera {
        let mut site = Site::small_wall();
        site.viewers[0].position = DVec3::new(0.4, 0.3, 0.0);
        let shot = Shot::new([DVec3::NEG_ONE, DVec3::ONE], Placing::Stage);
        let mut camera = Camera::new(&site, None, shot, &CameraOptions { units, ..CameraOptions::default() }).unwrap();
        camera.change(CameraChange::MoveTo(POSE));
        camera
    }

    #[track_caller]
    fn assert_near(found: DVec3, expected: DVec3) {
        assert!(found.abs_diff_eq(expected, 1e-6), "{found} is not {expected}");
    }

    #[test]
    fn the_plane_of_the_focal_point_comes_to_lie_in_the_wall() {
        let room_from_scene = moved_camera(None).advance(0, 0.0);
        assert_near(room_from_scene.transform_point3(POSE.position), DVec3::ZERO);
        let up_and_right = POSE.focal_point + DVec3::new(4.0, 0.0, 8.0);
        assert_near(room_from_scene.transform_point3(up_and_right), DVec3::new(0.1, 0.2, -1.0));
    }

    #[test]
    fn a_pose_is_read_back_as_it_was_given_also_at_true_size_and_after_the_reset_key() {
        for units in [None, Some(0.5)] {
            let mut camera = moved_camera(units);
            camera.steer(&Input::Scroll(3.0));
            assert!(camera.info().pose.position.distance(POSE.position) > 1.0);
            camera.steer(&Input::Key("r".into()));
            let CameraInfo { pose, view_angle, .. } = camera.info();
            assert_near(pose.position, POSE.position);
            assert_near(pose.focal_point, POSE.focal_point);
            assert_near(pose.up, POSE.up);
            assert!((view_angle - 53.13).abs() < 0.01);
        }
    }

    #[test]
    fn a_pose_without_a_direction_is_refused() {
        assert_eq!(POSE.check(), Ok(()));
        assert!(CameraPose { position: POSE.focal_point, ..POSE }.check().is_err());
        assert!(CameraPose { position: DVec3::NAN, ..POSE }.check().is_err());
        assert!(CameraPose { up: DVec3::NEG_Y, ..POSE }.check().is_err());
        assert!(CameraPose { up: DVec3::ZERO, ..POSE }.check().is_err());
    }
}
