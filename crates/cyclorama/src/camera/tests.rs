use std::io::Write;
use std::time::{Duration, Instant};

use glam::Vec2;

use super::options::Gait;
use super::*;
use crate::Button;

const MIDDLE: DVec3 = DVec3::splat(12.0);

fn camera(options: &CameraOptions, path: Option<CameraPath>) -> Camera {
    let subject = Subject { bounds: [MIDDLE - 2.0, MIDDLE + 2.0], bulk: None, placing: Placing::Stage };
    Camera::new(&Site::small_wall(), path, subject, options).unwrap()
}

/// Where the point that far along Z from the scene's middle is.
fn place(camera: &Camera, z: f64) -> DVec3 {
    camera.room_from_scene().transform_point3(MIDDLE + DVec3::Z * z)
}

fn press(camera: &mut Camera, keys: &str) {
    keys.split(' ')
        .for_each(|key| [Input::Key, Input::Release].iter().for_each(|input| camera.steer(&input(key.into()))));
}

/// For a second.
fn hold(camera: &mut Camera, key: &str) {
    camera.steer(&Input::Key(key.into()));
    for _ in 0..10 {
        camera.advance(camera.frame + 1, camera.seconds + 0.1).unwrap();
    }
    camera.steer(&Input::Release(key.into()));
}

#[test]
fn the_scene_follows_the_pointer_and_comes_back() {
    let mut camera = camera(&CameraOptions::default(), None);
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::NEG_Z, 1e-9));
    camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.5, 0.0)));
    assert!(place(&camera, 2.0).x > 0.2 && (place(&camera, 2.0).z + 1.0).abs() < 1e-6);
    camera.steer(&Input::Scroll(1.0));
    camera.steer(&Input::Drag(Button::Secondary, Vec2::new(0.0, 0.5)));
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::new(0.0, -0.45, -0.9), 1e-6));
    press(&mut camera, "r");
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::NEG_Z, 1e-9));
}

#[test]
fn at_true_scale_a_walker_keeps_to_the_level_and_a_flier_does_not() {
    let mut camera = camera(&CameraOptions { units: Some(0.5), navigate: Gait::Walk, ..Default::default() }, None);
    // The scene is 2 m high, and stands on a floor 1.6 m below the eyes.
    assert!(place(&camera, 2.0).abs_diff_eq(DVec3::new(0.0, -0.6, 0.0), 1e-9));
    hold(&mut camera, "s");
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::new(0.0, -0.6, -2.4), 1e-9));
    // A quarter turn to the right leaves the scene on the left.
    camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.5, 0.3)));
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::new(-2.4, -0.6, 0.0), 1e-6));

    press(&mut camera, "r m");
    camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.0, -0.5)));
    hold(&mut camera, "ArrowUp");
    press(&mut camera, "m m");
    assert!(place(&camera, 0.0).abs_diff_eq(DVec3::new(0.0, -3.6, -1.0), 1e-6), "{}", place(&camera, 0.0));
}

#[test]
fn a_viewpoint_is_kept_and_a_recording_shows_the_same_directions() {
    let folder = tempfile::tempdir().unwrap();
    let [viewpoints, record] = ["viewpoints.json", "path.txt"].map(|name| Some(folder.path().join(name)));
    let mut first =
        camera(&CameraOptions { viewpoints: viewpoints.clone(), record: record.clone(), ..Default::default() }, None);
    let mut seen = Vec::new();
    for frame in 0..5 {
        first.steer(&Input::Drag(Button::Primary, Vec2::new(0.2, 0.13)));
        first.steer(&Input::Drag(Button::Secondary, Vec2::new(0.1, 0.05)));
        seen.push(first.advance(frame, 0.0).unwrap());
    }
    press(&mut first, "v 3 r");
    assert!(!first.room_from_scene().abs_diff_eq(seen[4], 0.01));
    press(&mut first, "Tab");
    let later = camera(&CameraOptions { viewpoints, viewpoint: Some(3), ..Default::default() }, None);
    assert!([first, later].iter().all(|camera| camera.room_from_scene().abs_diff_eq(seen[4], 1e-9)));

    let mut replay = camera(&CameraOptions::default(), Some(CameraPath::load(&record.unwrap()).unwrap()));
    for (frame, seen) in (0..).zip(seen) {
        let replayed = replay.advance(frame, 0.0).unwrap();
        for point in DVec3::AXES.map(|axis| MIDDLE + axis) {
            assert!(replayed.transform_point3(point).angle_between(seen.transform_point3(point)) < 1e-6);
        }
    }
}

#[test]
fn a_gamepad_steers_until_it_is_unplugged() {
    let (device, mut plug) = std::io::pipe().unwrap();
    let gamepad = Some(format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&device)).into());
    let mut camera = camera(&CameraOptions { gamepad, units: Some(1.0), ..Default::default() }, None);
    let mut until_speed = |speed: f64| {
        let begun = Instant::now();
        loop {
            let before = place(&camera, 0.0);
            camera.advance(0, camera.seconds + 0.1).unwrap();
            if (place(&camera, 0.0) - before).abs_diff_eq(DVec3::Z * speed / 10.0, 1e-9) {
                break;
            }
            assert!(begun.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(2));
        }
    };
    // The button that changes to walking, a stick within its dead zone, and the other pushed forwards.
    for (value, kind, number) in [(1_i16, 1, 3), (2000, 2, 0), (-32767, 2, 1)] {
        plug.write_all(&[&[0; 4][..], &value.to_ne_bytes(), &[kind, number]].concat()).unwrap();
    }
    until_speed(1.4);
    drop(plug);
    until_speed(0.0);
}
