use std::fs;

use cyclorama_scene::Axis;
use glam::Vec2;

use super::*;
use crate::shot::Leg;

const MIDDLE: DVec3 = DVec3::splat(12.0);

fn camera(options: &CameraOptions, path: Option<CameraPath>) -> Camera {
    Camera::new(&Site::small_wall(), path, shot(), options).unwrap()
}

fn shot() -> Shot {
    Shot::new([MIDDLE - 2.0, MIDDLE + 2.0], Placing::Stage)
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
    camera.save(digit, drop);
    camera.viewpoints().finish_saving();
}

fn saved_digits(camera: &Camera) -> Vec<u8> {
    camera.navigation().viewpoints.iter().map(|saved| saved.digit).collect()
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
fn with_stray(far: f64) -> Shot {
    let bulk = [MIDDLE - 2.0, MIDDLE + 2.0];
    Shot { bulk: Some(bulk), ..Shot::new([bulk[0], bulk[1] + DVec3::X * far], Placing::Stage) }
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
    for shot in [with_stray(0.0), with_stray(1e30)] {
        let mut first = Camera::new(&standing_site(), None, shot.clone(), &recording).unwrap();
        let seen: Vec<DAffine3> = (0..5).map(|frame| drag(&mut first, frame)).collect();
        let text = first.take_recording();
        for site in [standing_site(), Site::small_wall()] {
            let mut replay = Camera::new(&site, path(&text), shot.clone(), &CameraOptions::default()).unwrap();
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
    first.viewpoints().finish_saving();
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
    assert_eq!(saved_digits(&one), [1, 2, 3]);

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
    first.save(1, drop);
    first.save(2, drop);
    assert!(first.visit(2) && folder.path().read_dir().unwrap().count() == 0);

    drop(other_shows_lock);
    drop(first);
    assert_eq!(saved_digits(&camera(&options, None)), [1, 2]);
}

#[test]
fn a_viewpoint_shows_the_same_after_another_axis_is_turned_up() {
    let viewpoints = Viewpoints::default();
    let with_up = |up: Axis| {
        let middle = up.to_upright() * MIDDLE;
        let shot = Shot::new([middle - 2.0, middle + 2.0], Placing::Stage);
        let shot = Shot { up, viewpoints: Some(viewpoints.clone()), ..shot };
        Camera::new(&Site::small_wall(), None, shot, &CameraOptions::default()).unwrap()
    };
    let room_from_file = |camera: &Camera| camera.room_from_scene() * DAffine3::from_mat3(camera.shot.up.to_upright());
    let mut first = with_up(Axis::Z);
    drag(&mut first, 0);
    save(&mut first, 4);
    for up in [Axis::Y, Axis::Z, Axis::NegativeX] {
        let mut later = with_up(up);
        assert!(later.visit(4));
        assert!(room_from_file(&later).abs_diff_eq(room_from_file(&first), 1e-9), "{up:?}");
    }
}

#[test]
fn viewpoints_are_named_and_removed_and_a_failed_write_is_told() {
    let folder = tempfile::tempdir().unwrap();
    let options = CameraOptions { viewpoints: Some(folder.path().join("in/views.json")), ..Default::default() };
    let first = camera(&options, None);
    let (sender, outcomes) = flume::unbounded();
    let tell = || {
        let sender = sender.clone();
        move |outcome| sender.send(outcome).unwrap()
    };
    first.save(1, tell());
    assert!(outcomes.recv().unwrap().unwrap_err().contains("cannot write"));

    fs::create_dir(folder.path().join("in")).unwrap();
    first.save(2, tell());
    first.save(3, tell());
    first.rename(2, " Café ", tell());
    first.save(2, tell());
    first.forget(1, tell());
    assert!(outcomes.iter().take(5).all(|outcome| outcome.is_ok()));
    first.rename(3, "Café", tell());
    assert!(outcomes.recv().unwrap().unwrap_err().contains("another viewpoint"));

    let expected = [SavedViewpoint { digit: 2, name: Some("Café".into()) }, SavedViewpoint { digit: 3, name: None }];
    assert_eq!(camera(&options, None).navigation().viewpoints, expected);
}

#[test]
fn a_flat_picture_stays_on_the_wall_and_zooms_about_the_middle_of_that() {
    let shot = Shot::new([DVec3::new(-1.0, -1.0, 0.0), DVec3::new(1.0, 1.0, 0.0)], Placing::Wall);
    let site = standing_site();
    let mut camera = Camera::new(&site, None, shot, &CameraOptions::default()).unwrap();
    let in_middle = |camera: &Camera| camera.room_from_scene().inverse().transform_point3(site.stage().center);
    camera.steer(&Input::Drag(Button::Primary, Vec2::new(0.25, 0.0)));
    assert!(in_middle(&camera).abs_diff_eq(DVec3::new(-0.5, 0.0, 0.0), 1e-9), "{}", in_middle(&camera));

    let first_scale = camera.room_from_scene().x_axis.length();
    camera.steer(&Input::Scroll(50.0));
    assert!(in_middle(&camera).abs_diff_eq(DVec3::new(-0.5, 0.0, 0.0), 1e-9), "{}", in_middle(&camera));
    assert!((camera.room_from_scene().x_axis.length() / first_scale - 0.9_f64.powi(-50)).abs() < 1e-6);

    let zoomed = camera.room_from_scene();
    press(&mut camera, "v 1 r 1");
    assert!(camera.room_from_scene().abs_diff_eq(zoomed, 1e-6));
}

#[test]
fn a_turntable_pauses_and_gives_way_to_the_user() {
    let mut camera = camera(&CameraOptions::default(), None);
    camera.advance(0, 7.0);
    camera.cut_to(Shot { motion: Motion::Turntable { seconds_per_turn: 8.0 }, ..shot() });
    camera.advance(1, 8.0);
    let front = place(&camera, 2.0) - place(&camera, 0.0);
    camera.advance(2, 10.0);
    assert!((place(&camera, 2.0) - DVec3::NEG_Z).abs_diff_eq(DVec3::X * front.z, 1e-9));

    camera.is_motion_paused = true;
    let paused = camera.advance(3, 11.0);
    assert!(camera.advance(4, 12.0).abs_diff_eq(paused, 1e-9) && !camera.take_is_steered());
    camera.is_motion_paused = false;
    camera.steer(&Input::Scroll(0.0));
    assert!(camera.advance(5, 13.0).abs_diff_eq(paused, 1e-9) && camera.take_is_steered());
}

#[test]
fn a_flight_meets_its_viewpoints_on_time_without_a_jolt_and_goes_around_an_object() {
    let at = |offset: DVec3, yaw: f64| Viewpoint {
        position: MIDDLE + offset,
        orientation: Angles { yaw, ..Angles::default() },
        ..Viewpoint::default()
    };
    let legs = vec![
        Leg { to: at(DVec3::X * 9.0, -90.0), seconds: 2.0, hold_seconds: 0.0 },
        Leg { to: at(DVec3::X * -9.0, 90.1), seconds: 3.0, hold_seconds: 1.0 },
        Leg { to: at(DVec3::Z * 9.0, 0.0), seconds: 1.0, hold_seconds: 0.0 },
    ];
    let mut camera = camera(&CameraOptions::default(), None);
    camera.cut_to(Shot { view: Some(at(DVec3::Z * 9.0, 0.0)), motion: Motion::Flight(legs.clone()), ..shot() });
    let mut places = Vec::new();
    for frame in 0..=800 {
        camera.advance(frame, frame as f64 / 100.0);
        places.push(camera.pose().position);
    }
    for (frame, leg) in [(200, 0), (500, 1), (550, 1), (600, 1), (700, 2), (800, 2)] {
        assert!(places[frame].abs_diff_eq(legs[leg].to.position, 1e-6), "{frame}: {}", places[frame]);
    }
    assert!(places.iter().all(|place| (place.distance(MIDDLE) - 9.0).abs() < 0.01));
    let worst_jolt = places.windows(3).map(|of| (of[0] - 2.0 * of[1] + of[2]).length()).fold(0.0, f64::max);
    assert!(worst_jolt < 0.01 && places[199].distance(places[200]) > 0.05, "{worst_jolt}");
}

fn dome(tilt: f64) -> Site {
    let display = format!("[[display]]\nname = 'd'\nnode = 'a'\nsize = [99, 99]\ndome = {{ tilt = {tilt:?} }}");
    Site::parse("dome.toml", &format!("version = 1\n[[node]]\nname = 'a'\n{display}")).unwrap()
}

#[test]
fn on_a_dome_a_scene_is_seen_upright_from_a_little_above_and_follows_the_pointer_as_on_a_wall() {
    for tilt in [0.0, 30.0, 90.0] {
        let site = dome(tilt);
        let mut on_dome = Camera::new(&site, None, shot(), &CameraOptions::default()).unwrap();
        let mut on_wall = camera(&CameraOptions::default(), None);
        on_wall.cut_to(Shot { tilt: DOME_TILT, ..shot() });
        let from_middle = (on_dome.pose().position - MIDDLE).normalize();
        assert!(from_middle.abs_diff_eq(DVec3::new(0.0, DOME_TILT.sin(), DOME_TILT.cos()), 1e-9), "{from_middle}");

        let gaze = DQuat::from_rotation_arc(DVec3::NEG_Z, site.stage().center.normalize());
        let [on_dome, on_wall] = [&mut on_dome, &mut on_wall].map(|camera| drag(camera, 1));
        let direction = |seen: DAffine3| seen.transform_point3(MIDDLE).normalize();
        let rotation = |seen: DAffine3| seen.to_scale_rotation_translation().1;
        assert!(direction(on_dome).abs_diff_eq(gaze * direction(on_wall), 1e-9), "{tilt}");
        assert!(rotation(on_dome).angle_between(gaze * rotation(on_wall)) < 1e-6, "{tilt}");
    }

    // A building at its true size stands on the dome's floor.
    let building = Camera::new(&dome(0.0), None, shot(), &CameraOptions { units: Some(3.0), ..Default::default() });
    assert!(building.unwrap().pose().rotation.is_near_identity());
}

#[test]
fn the_turntable_option_turns_every_still_shot_in_whole_frames() {
    let mut camera = camera(&CameraOptions { turntable: Some(-0.505), ..Default::default() }, None);
    assert_eq!(frames_per_turn(-0.505), 30);
    let seen = Vec::from_iter((0..=30).map(|frame| camera.advance(frame, frame as f64 / 60.0)));
    assert!(seen[30].abs_diff_eq(seen[0], 1e-9) && !seen[29].abs_diff_eq(seen[0], 0.01));
    assert!(seen[5].transform_point3(MIDDLE + DVec3::Z).x < 0.0);

    camera.cut_to(Shot::new([DVec3::NEG_ONE, DVec3::ONE], Placing::Wall));
    assert_eq!(camera.advance(31, 1.0), camera.advance(32, 1.1));
}

#[test]
fn the_operator_is_told_of_viewpoints_and_modes() {
    let mut camera = camera(&CameraOptions::default(), None);
    for (keys, notice) in [("3", "no view 3"), ("v 3", "view 3 saved"), ("3", "view 3"), ("m", "walk"), ("m", "fly")] {
        press(&mut camera, keys);
        assert_eq!(camera.notifier.take().unwrap(), notice);
    }
}
