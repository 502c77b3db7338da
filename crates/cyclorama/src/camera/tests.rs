use std::fs;

use glam::Vec2;

use super::*;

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
    for key in keys.split(' ') {
        camera.steer(&Input::Key(key.into()));
        camera.steer(&Input::Release(key.into()));
    }
}

/// Saves a viewpoint, and waits for the file.
fn save(camera: &mut Camera, digit: u8) {
    camera.save(digit);
    camera.viewpoints.finish_saving();
}

/// Holds the key down for a second.
fn hold(camera: &mut Camera, key: &str) {
    camera.steer(&Input::Key(key.into()));
    for _ in 0..10 {
        camera.advance(camera.frame + 1, camera.seconds + 0.1);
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
    let mut camera =
        camera(&CameraOptions { units: Some(0.5), navigate: NavigationMode::Walk, ..Default::default() }, None);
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

/// The small wall, for a viewer who stands on the floor of a room.
fn standing_site() -> Site {
    let mut site = Site::small_wall();
    site.viewers[0].position = DVec3::new(0.1, 1.7, 0.4);
    site
}

/// The scene of [`camera`], with a stray that makes its whole box far larger.
fn with_stray(far: f64) -> Subject {
    let bulk = [MIDDLE - 2.0, MIDDLE + 2.0];
    Subject { bounds: [bulk[0], bulk[1] + DVec3::X * far], bulk: Some(bulk), placing: Placing::Stage }
}

fn path(text: &str) -> Option<CameraPath> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Some(CameraPath::load(file.path()).unwrap())
}

/// Turns and pans the scene, and returns where it then is.
fn drag(camera: &mut Camera, frame: u64) -> DAffine3 {
    camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.2, 0.13)));
    camera.steer(&Input::Drag(Button::Secondary, Vec2::new(0.1, 0.05)));
    camera.advance(frame, 0.0)
}

#[test]
fn the_start_view_and_orbiting_go_by_the_bulk_and_a_path_by_the_whole_box() {
    let options = CameraOptions::default();
    let mut clean = camera(&options, None);
    let mut strayed = Camera::new(&Site::small_wall(), None, with_stray(96.0), &options).unwrap();
    assert_eq!(strayed.room_from_scene(), clean.room_from_scene());
    assert_eq!(drag(&mut strayed, 0), drag(&mut clean, 0));

    // An eqPly path is in the room's coordinates, wherever the viewer stands.
    let on_path = Camera::new(&standing_site(), path("0 0 0  1 0 0 -3 0 0 0"), with_stray(96.0), &options).unwrap();
    assert!(place(&on_path, 0.0).abs_diff_eq(DVec3::new(-0.96, 0.0, -3.0), 1e-9));
}

#[test]
fn a_recording_shows_the_same_directions_from_the_head_on_any_site_whatever_strays_there_are() {
    let recording = CameraOptions { record: Some("unused".into()), ..Default::default() };
    for subject in [with_stray(0.0), with_stray(1e30)] {
        let mut first = Camera::new(&standing_site(), None, subject, &recording).unwrap();
        let seen: Vec<DAffine3> = (0..5).map(|frame| drag(&mut first, frame)).collect();
        let text = first.take_recording();
        for site in [standing_site(), Site::small_wall()] {
            let mut replay = Camera::new(&site, path(&text), subject, &CameraOptions::default()).unwrap();
            for (frame, seen) in (0..).zip(&seen) {
                let replayed = replay.advance(frame, 0.0);
                for point in DVec3::AXES.map(|axis| MIDDLE + axis) {
                    let direction = replayed.transform_point3(point) - replay.resting_head;
                    assert!(
                        direction.angle_between(seen.transform_point3(point) - first.resting_head) < 1e-6,
                        "{text}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_viewpoint_is_kept_and_holds_once_the_scene_has_strays() {
    let folder = tempfile::tempdir().unwrap();
    let options = CameraOptions { viewpoints: Some(folder.path().join("viewpoints.json")), ..Default::default() };
    let mut first = camera(&options, None);
    let seen = drag(&mut first, 0);
    press(&mut first, "v 3 r");
    assert!(!first.room_from_scene().abs_diff_eq(seen, 0.01));
    press(&mut first, "Tab");
    first.viewpoints.finish_saving();
    let options = CameraOptions { viewpoint: Some(3), ..options };
    let later = Camera::new(&Site::small_wall(), None, with_stray(96.0), &options).unwrap();
    assert!([first, later].iter().all(|camera| camera.room_from_scene().abs_diff_eq(seen, 1e-9)));
}

#[test]
fn saving_a_viewpoint_keeps_what_others_have_put_in_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("viewpoints.json");
    let options = CameraOptions { viewpoints: Some(file.clone()), ..Default::default() };
    let stored = || serde_json::from_slice::<serde_json::Value>(&fs::read(&file).unwrap()).unwrap();
    let digits = || stored()["viewpoints"].as_object().unwrap().keys().cloned().collect::<String>();
    fs::write(&file, "").unwrap();
    let mut one = camera(&options, None);
    let mut other = camera(&options, None);
    save(&mut one, 1);
    save(&mut other, 2);
    save(&mut one, 3);
    assert_eq!(digits(), "123");
    assert_eq!(one.navigation().viewpoints, [1, 2, 3]);

    let edited = r#"{"version": 1, "note": "mine", "viewpoints": {"1": {"position": [7, 8, 9]}}"#;
    fs::write(&file, edited).unwrap();
    save(&mut one, 4);
    assert_eq!(fs::read_to_string(&file).unwrap(), edited);
    assert!(one.visit(4));

    fs::write(&file, format!("{edited}}}")).unwrap();
    save(&mut one, 5);
    assert_eq!(digits(), "145");
    assert_eq!(stored()["viewpoints"]["1"]["position"][0], 7.0);
    assert_eq!(stored()["note"], "mine");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn saving_a_viewpoint_does_not_wait_for_its_file_but_the_shows_end_does() {
    let folder = tempfile::tempdir().unwrap();
    let options = CameraOptions { viewpoints: Some(folder.path().join("viewpoints.json")), ..Default::default() };
    let mut first = camera(&options, None);
    let other_shows_lock = fs::File::open(folder.path()).unwrap();
    other_shows_lock.lock().unwrap();
    first.save(1);
    first.save(2);
    assert!(first.visit(2) && folder.path().read_dir().unwrap().count() == 0);

    drop(other_shows_lock);
    drop(first);
    assert_eq!(camera(&options, None).navigation().viewpoints, [1, 2]);
}
