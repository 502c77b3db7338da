//! A walker in a house of boxes, and in a scan of a room.

use cyclorama_assets::model::{Material, Mesh, Model};
use cyclorama_site::Angles;
use glam::{DVec3, Vec2, Vec3};

use super::show::{Block, Show, assert_near, loaded, model_of};
use crate::camera::CameraPath;
use crate::graph::*;
use crate::input::{Button, Input};
use crate::options::{CameraOptions, NavigationMode};
use crate::shot::{Placing, Shot};
use crate::viewpoints::Viewpoint;

/// Its floor is a metre above its lowest point. A stair of ten steps leads north, along -Z, to a gallery with a handrail.
fn house() -> Model {
    let mut blocks: Vec<Block> = vec![
        ("terrain", [-10.0, -1.0, -10.0], [10.0, -0.2, 10.0]),
        ("slab", [-5.0, -0.2, -5.0], [5.0, 0.0, 5.0]),
        ("roof", [-5.0, 5.0, -5.0], [5.0, 5.2, 5.0]),
        ("north wall", [-5.0, 0.0, -5.0], [1.0, 5.0, -4.8]),
        ("Front door", [1.0, 0.0, -4.95], [1.8, 2.0, -4.9]),
        ("north wall", [1.8, 0.0, -5.0], [5.0, 5.0, -4.8]),
        ("east wall", [4.8, 0.0, -5.0], [5.0, 5.0, 5.0]),
        ("gallery", [-5.0, 1.7, -2.0], [-3.0, 1.8, 1.4]),
        ("handrail", [-3.04, 2.66, -2.0], [-3.0, 2.7, 1.4]),
        ("table", [2.0, 0.72, 2.0], [3.0, 0.75, 3.0]),
    ];
    blocks.extend(
        (1..=10).map(f64::from).map(|step| {
            ("tread", [-5.0, step * 0.18 - 0.04, 4.0 - step * 0.26], [-3.0, step * 0.18, 4.24 - step * 0.26])
        }),
    );
    model_of(&blocks)
}

fn walking() -> CameraOptions {
    CameraOptions { navigate: NavigationMode::Walk, ..CameraOptions::default() }
}

fn show_of(model: Model, options: &CameraOptions) -> Show {
    let loaded = loaded(model);
    let mut graph = Graph::default();
    graph.add(Id::ROOT, "model", loaded.item.into()).unwrap();
    let mut show = Show::new(graph, Shot { is_in_metres: true, ..Shot::new(loaded.bounds, Placing::Stage) }, options);
    show.rest(1);
    show
}

impl Show {
    /// Where the eyes were in the scene, in the latest frame.
    pub(super) fn eye(&self) -> DVec3 {
        self.room_from_scene.inverse().translation
    }

    /// Returns the eyes' place in each frame.
    pub(super) fn rest(&mut self, frames: usize) -> Vec<DVec3> {
        let mut next = || {
            self.frame(|_, _| ());
            self.eye()
        };
        (0..frames).map(|_| next()).collect()
    }

    pub(super) fn hold(&mut self, key: &str, seconds: f64) -> Vec<DVec3> {
        self.camera.steer(&Input::Key(key.into()));
        let places = self.rest((seconds * 60.0).round() as usize);
        self.camera.steer(&Input::Release(key.into()));
        places
    }

    /// At a yaw of 0 the viewer faces north, and at 90 east.
    pub(super) fn go_to(&mut self, eye: [f64; 3], yaw: f64) {
        let orientation = Angles { yaw, ..Angles::default() };
        self.camera.go_to(&Viewpoint { position: eye.into(), orientation, ..Viewpoint::default() });
    }

    /// Walks straight ahead from a viewpoint, and returns where the eyes come to rest.
    fn walk(&mut self, eye: [f64; 3], yaw: f64, seconds: f64) -> DVec3 {
        self.go_to(eye, yaw);
        self.hold("w", seconds);
        self.rest(100);
        self.eye()
    }
}

#[test]
fn a_walker_stands_on_the_floor_in_the_first_frame_of_a_show_and_of_a_cut_and_stays_still() {
    let mut show = show_of(house(), &walking());
    assert_near(show.eye(), [0.0, 1.6, 1.0], 1e-6);
    let first = show.room_from_scene;
    assert!((first.x_axis.length() - 1.0).abs() < 1e-12);
    show.rest(5);
    assert!(show.room_from_scene.abs_diff_eq(first, 1e-12));

    // This viewer would start within a hill.
    let hill = loaded(model_of(&[("hill", [-9.0, 0.0, -9.0], [9.0, 7.0, 9.0])]));
    show.camera.cut_to(Shot { is_in_metres: true, ..Shot::new(hill.bounds, Placing::Stage) });
    show.frame(|graph, _| graph.set(graph.find("model").unwrap(), hill.item.into()).unwrap());
    assert_near(show.eye(), [0.0, 8.6, 1.0], 1e-6);

    let furnished = [("floor", [-3.0, -0.1, -3.0], [3.0, 0.0, 3.0]), ("table", [-0.4, 0.7, 0.6], [0.4, 0.75, 1.4])];
    assert_near(show_of(model_of(&furnished), &walking()).eye(), [0.0, 1.6, 1.0], 1e-6);
}

#[test]
fn a_walker_climbs_a_stair_smoothly_stops_at_a_handrail_and_comes_down_again() {
    let mut show = show_of(house(), &walking());
    show.go_to([-4.0, 1.6, 4.8], 0.0);
    let places = show.hold("w", 3.0);
    let rises = Vec::from_iter(places.windows(2).map(|pair| pair[1].y - pair[0].y));
    assert!(rises.iter().all(|rise| (0.0..0.03).contains(rise)), "{rises:?}");
    show.rest(100);
    assert_near(show.eye(), [-4.0, 3.4, 0.6], 1e-6);

    show.hold("d", 2.0);
    assert!(show.eye().x < -3.15 && (show.eye().y - 3.4).abs() < 1e-6, "{}", show.eye());
    assert_near(show.walk([-4.0, 3.4, 0.6], 180.0, 3.0), [-4.0, 1.6, 4.8], 1e-6);
    // The gallery's north edge has no rail.
    assert_near(show.walk([-4.0, 3.4, -1.0], 0.0, 1.5), [-4.0, 1.6, -3.1], 1e-6);
}

#[test]
fn a_walker_steps_across_a_narrow_gap() {
    let blocks = [
        ("floor", [-3.0, -0.1, -3.0], [3.0, 0.0, 3.0]),
        ("last tread", [-3.0, 2.0, 0.4], [3.0, 2.1, 3.0]),
        ("landing", [-3.0, 2.0, -3.0], [3.0, 2.1, 0.0]),
    ];
    assert_near(show_of(model_of(&blocks), &walking()).walk([0.0, 3.7, 1.0], 0.0, 2.0), [0.0, 3.7, -1.8], 1e-6);
}

#[test]
fn a_walker_ducks_under_a_beam_above_a_stair() {
    let blocks = [
        ("floor", [-3.0, -0.1, -3.0], [3.0, 0.0, 3.0]),
        ("step", [-3.0, 0.0, -3.0], [3.0, 0.3, 0.0]),
        ("beam", [-3.0, 1.7, -1.0], [3.0, 1.9, 0.5]),
    ];
    assert_near(show_of(model_of(&blocks), &walking()).walk([0.0, 1.6, 1.0], 0.0, 2.0), [0.0, 1.9, -1.8], 1e-6);
}

#[test]
fn a_walker_stops_at_a_wall_slides_along_it_and_gets_through_at_no_speed() {
    let mut show = show_of(house(), &walking());
    assert_near(show.walk([0.0, 1.6, -3.0], 0.0, 2.0), [0.0, 1.6, -4.55], 1e-6);
    let slid = show.walk([-1.0, 1.6, -4.0], -30.0, 2.0);
    assert_near(slid, [-2.4, 1.6, -4.55], 0.04);
    assert_near(show.walk([3.0, 1.6, -3.5], 45.0, 3.0), [4.55, 1.6, -4.55], 0.04);
    assert!(show.walk([2.5, 1.6, 4.0], 0.0, 2.0).z > 3.1);

    show.camera.steer(&Input::Scroll(30.0));
    assert_near(show.walk([0.0, 1.6, 3.0], 0.0, 0.2), [0.0, 1.6, -4.55], 1e-6);
}

#[test]
fn a_walker_passes_through_a_door_steps_down_and_keeps_the_height_beyond_the_edge() {
    let mut show = show_of(house(), &walking());
    // This way leads a shoulder into the door's frame.
    let outside = show.walk([1.1, 1.6, -4.0], 0.0, 6.0);
    assert!(outside.z < -11.0 && (outside.y - 1.4).abs() < 1e-6, "{outside}");
    assert_near(show.walk([1.4, 1.4, -6.0], 180.0, 2.0), [1.4, 1.6, -3.2], 1e-6);

    show.camera.steer(&Input::Key("Control".into()));
    assert_near(show.walk([0.0, 1.6, -4.0], 0.0, 2.0), [0.0, 1.4, -6.8], 1e-6);
}

#[test]
fn a_viewpoint_is_kept_until_the_walker_moves_and_page_up_leads_to_another_floor() {
    let mut show = show_of(house(), &walking());
    show.go_to([0.0, 3.0, 0.0], 0.0);
    assert_near(show.rest(20)[19], [0.0, 3.0, 0.0], 1e-9);
    assert_near(show.walk([0.0, 3.0, 0.0], 0.0, 0.5), [0.0, 1.6, -0.7], 1e-6);
    show.hold("PageUp", 3.0);
    assert_near(show.rest(120)[119], [0.0, 6.8, -0.7], 1e-6);
}

#[test]
fn the_floor_is_that_beneath_the_tracked_head() {
    let mut show = show_of(house(), &walking());
    show.camera.tracking.heads[0].translation = DVec3::new(0.0, -0.5, 4.5);
    assert_near(show.rest(100)[99], [0.0, 1.4, 1.0], 1e-6);
}

#[test]
fn a_fitted_scene_takes_its_true_size_once_the_user_walks_and_a_recording_plays_as_it_was_seen() {
    let options = CameraOptions { record: Some("unused".into()), ..CameraOptions::default() };
    let mut show = show_of(house(), &options);
    let mut seen = vec![show.room_from_scene];
    assert!(seen[0].x_axis.length() < 0.1);
    show.camera.steer(&Input::Key("m".into()));
    for _ in 0..3 {
        show.rest(1);
        seen.push(show.room_from_scene);
    }
    // There is no floor beneath the orbit's first view.
    assert_near(show.eye(), [0.0, 1.6, 1.0], 1e-6);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, show.camera.take_recording()).unwrap();
    let shot = Shot { is_in_metres: true, ..Shot::new(loaded(house()).bounds, Placing::Stage) };
    let path = Some(CameraPath::load(file.path()).unwrap());
    let mut replay = crate::camera::Camera::new(&cyclorama_site::Site::small_wall(), path, shot, &walking()).unwrap();
    for (frame, seen) in (0..).zip(seen) {
        assert_near(replay.advance(frame, 0.0).inverse().translation, seen.inverse().translation.into(), 1e-6);
    }

    for key in ["m", "m", "r"] {
        show.hold(key, 0.02);
    }
    assert!(show.room_from_scene.x_axis.length() < 0.1);
}

#[test]
fn teleporting_puts_the_feet_on_a_floor_and_a_step_before_a_wall() {
    let mut show = show_of(house(), &walking());
    show.hold("j", 0.05);
    assert_near(show.eye(), [0.0, 1.6, -4.3], 1e-6);
    show.frame(|_, frame| frame.teleport(frame.room_from_scene.transform_point3(DVec3::new(-4.0, 1.8, 0.0))));
    assert_near(show.rest(1)[0], [-4.0, 3.4, 0.0], 1e-6);

    show.go_to([0.0, 1.6, 0.0], 180.0);
    show.hold("j", 0.05);
    assert_near(show.eye(), [0.0, 1.6, 0.0], 1e-9);
    assert_eq!(show.camera.notifier.take().unwrap(), "nothing ahead to teleport to");
}

#[test]
fn in_orbit_teleporting_moves_only_the_centre_of_turning() {
    let mut show = show_of(house(), &CameraOptions::default());
    let corner = DVec3::new(5.0, 5.2, 5.0);
    let first = show.room_from_scene;
    show.frame(|_, frame| frame.teleport(frame.room_from_scene.transform_point3(corner)));
    show.rest(1);
    assert_eq!(show.room_from_scene, first);
    show.camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.2, 0.1)));
    show.camera.steer(&Input::Scroll(1.0));
    show.rest(1);
    assert_near(show.room_from_scene.transform_point3(corner), (first.transform_point3(corner) * 0.9).into(), 1e-9);
}

/// The floor, the ceiling and the north wall of a room, with points 4 cm apart and a hole beneath the scanner.
fn scan() -> Model {
    let mut random = fastrand::Rng::with_seed(1);
    let mut positions = Vec::new();
    for [across, along] in (0..150 * 150).map(|index| [index % 150, index / 150].map(|at| at as f32 * 0.04 - 3.0)) {
        if across.hypot(along - 1.0) > 0.4 {
            positions.push(Vec3::new(across, 0.0, along));
        }
        positions.push(Vec3::new(across, 3.0, along));
        if along >= 0.0 {
            positions.push(Vec3::new(across, along, -3.0));
        }
    }
    // One point lies far below the floor.
    positions.push(Vec3::new(2.0, -1.0, 2.0));
    positions.iter_mut().for_each(|point| *point += Vec3::new(random.f32(), random.f32(), random.f32()) * 0.01 - 0.005);
    Model::from_meshes(vec![Mesh { positions, ..Mesh::default() }], vec![Material::default()])
}

#[test]
fn a_scan_has_a_floor_and_walls_too() {
    let mut show = show_of(scan(), &walking());
    assert_near(show.eye(), [0.0, 1.6, 1.0], 0.03);
    show.go_to([1.0, 1.6, -2.0], -45.0);
    let last = *show.hold("w", 2.5).last().unwrap();
    assert!((-2.8..-2.6).contains(&last.z) && last.x < -1.2 && (last.y - 1.6).abs() < 0.02, "{last}");
}
