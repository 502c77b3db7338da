//! The pictures of other systems' sites, against what those systems draw.

use image::{GrayImage, Luma, Rgb, RgbImage, imageops};
use serde_json::{Value, json};

use crate::support::Room;

/// Renders an SGCT node of those windows, which has a viewer with eyes far apart, and gives their pictures by name.
fn render<'a>(room: &'a Room, model: &str, windows: Vec<Value>) -> impl Fn(&str) -> RgbImage + use<'a> {
    let site = json!({ "nodes": [{ "windows": windows }], "users": [{ "eyeseparation": 0.5 }] });
    room.write("site.json", site.to_string());
    room.render("out", &format!("{model} --site site.json --local 1"));
    |name| room.picture(&format!("out/{name}/00000.png"))
}

/// `base` with the members of `more`.
fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn window(name: &str, [x, y]: [u32; 2], viewports: &[Value], more: Value) -> Value {
    with(json!({ "name": name, "size": { "x": x, "y": y }, "viewports": viewports }), more)
}

fn planar(yaw: i32, more: Value) -> Value {
    let orientation = json!({ "yaw": yaw, "pitch": 0, "roll": 0 });
    let projection =
        json!({ "type": "PlanarProjection", "fov": { "hfov": 40, "vfov": 30 }, "orientation": orientation });
    with(json!({ "projection": projection }), more)
}

/// With a panorama that has another colour in every direction.
fn room_with_panorama() -> Room {
    let room = Room::new();
    RgbImage::from_fn(256, 128, |x, y| Rgb([x as u8, 2 * y as u8, 200])).save(room.path("all.png")).unwrap();
    room
}

const PANORAMA: &str = "all.png --picture panorama";

#[track_caller]
fn assert_close(found: &RgbImage, expected: &RgbImage, most: u8) {
    assert_eq!(found.dimensions(), expected.dimensions());
    let worst = found.iter().zip(expected.iter()).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(worst <= Some(most), "a value is off by {worst:?}");
}

#[test]
fn sgcts_woven_stereo_counts_rows_from_the_bottom() {
    let room = Room::with_rock();
    let modes = ["vertical_interlaced", "checkerboard_inverted"];
    let mut windows = Vec::new();
    for height in [30, 31] {
        for eye in ["left", "right"] {
            windows.push(window(
                &format!("{eye}{height}"),
                [40, height],
                &[planar(0, json!({ "eye": eye }))],
                json!({}),
            ));
        }
        for mode in modes {
            let stereo = json!({ "stereo": mode });
            windows.push(window(&format!("{mode}{height}"), [40, height], &[planar(0, json!({}))], stereo));
        }
    }
    let picture = render(&room, "rock.ply", windows);
    for height in [30, 31] {
        let eyes = ["left", "right"].map(|eye| picture(&format!("{eye}{height}")));
        assert_ne!(eyes[0], eyes[1]);
        let rows = RgbImage::from_fn(40, height, |x, y| eyes[(height - 1 - y) as usize % 2][(x, y)]);
        let inverted_board = RgbImage::from_fn(40, height, |x, y| eyes[(x + height - y) as usize % 2][(x, y)]);
        assert!(modes.map(|mode| picture(&format!("{mode}{height}"))) == [rows, inverted_board], "{height}");
    }
}

#[test]
fn sgct_mirrors_a_whole_window_with_its_masks_and_before_its_mesh() {
    let room = room_with_panorama();
    GrayImage::from_fn(8, 8, |x, y| Luma([(100 + 15 * x + 5 * y) as u8])).save(room.path("ramp.png")).unwrap();
    // The mesh puts the whole picture in the left half.
    room.write("left.obj", "v -1 -1\nv 0 -1\nv 0 1\nv -1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1 2 3 4\n");
    let two = [
        planar(-20, json!({ "size": { "x": 0.3, "y": 1 }, "blendmask": "ramp.png" })),
        planar(20, json!({ "pos": { "x": 0.5, "y": 0 }, "size": { "x": 0.5, "y": 0.6 } })),
    ];
    let warped = [planar(0, json!({ "mesh": "left.obj" }))];
    let meshes = json!({ "bottom": "left.obj", "left": "left.obj", "right": "left.obj", "top": "left.obj" });
    let ball = [json!({ "projection": { "type": "SphericalMirrorProjection", "quality": "64", "geometry": meshes } })];
    let windows = vec![
        window("plain", [61, 31], &two, json!({})),
        window("x", [61, 31], &two, json!({ "mirrorx": true })),
        window("y", [61, 31], &two, json!({ "mirrory": true })),
        window("both", [61, 31], &two, json!({ "mirrorx": true, "mirrory": true })),
        window("warped", [60, 30], &warped, json!({})),
        window("warped-x", [60, 30], &warped, json!({ "mirrorx": true })),
        window("ball", [60, 30], &ball, json!({})),
        window("ball-x", [60, 30], &ball, json!({ "mirrorx": true })),
    ];
    let picture = render(&room, PANORAMA, windows);
    let plain = picture("plain");
    assert!(plain[(0, 0)][2] + 50 < plain[(17, 30)][2], "the mask is not seen");
    assert_close(&picture("x"), &imageops::flip_horizontal(&plain), 1);
    assert_close(&picture("y"), &imageops::flip_vertical(&plain), 1);
    assert_close(&picture("both"), &imageops::rotate180(&plain), 1);
    let left_half = |name: &str| imageops::crop_imm(&picture(name), 0, 0, 30, 30).to_image();
    assert_close(&left_half("warped-x"), &imageops::flip_horizontal(&left_half("warped")), 1);
    assert_close(&picture("ball-x"), &imageops::flip_horizontal(&picture("ball")), 1);
}

#[test]
fn sgcts_fisheye_is_round_unless_it_is_told_otherwise_or_has_a_bourke_mesh() {
    let room = room_with_panorama();
    room.write("same.obj", "v -1 -1\nv 1 -1\nv 1 1\nv -1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1 2 3 4\n");
    room.write("same.data", "2\n2 2\n-2 -1 0 0 1\n2 -1 1 0 1\n-2 1 0 1 1\n2 1 1 1 1\n");
    // The disc's width and height in a window of 80x40 pixels.
    let cases = [
        ("plain", json!({}), json!({}), json!({}), [40, 40]),
        ("mesh", json!({}), json!({ "mesh": "same.obj" }), json!({}), [40, 40]),
        ("bourke", json!({}), json!({ "mesh": "same.data" }), json!({}), [80, 40]),
        ("stretched", json!({ "keepaspectratio": false }), json!({}), json!({}), [80, 40]),
        ("stretched-mesh", json!({ "keepaspectratio": false }), json!({ "mesh": "same.obj" }), json!({}), [80, 40]),
        ("drawn-square", json!({}), json!({}), json!({ "res": { "x": 64, "y": 64 } }), [80, 40]),
    ];
    let windows = cases.iter().cloned().map(|(name, fisheye, viewport, more, _)| {
        let projection = with(json!({ "type": "FisheyeProjection", "quality": "64" }), fisheye);
        window(name, [80, 40], &[with(json!({ "projection": projection }), viewport)], more)
    });
    let picture = render(&room, PANORAMA, windows.collect());
    for (name, .., expected) in &cases {
        let picture = picture(name);
        let width = (0..80).filter(|&x| picture[(x, 20)][2] > 0).count();
        let height = (0..40).filter(|&y| picture[(40, y)][2] > 0).count();
        assert_eq!(&[width, height], expected, "{name}");
        assert_eq!(picture[(0, 0)], Rgb([0; 3]), "{name}");
    }
    assert_close(&picture("mesh"), &picture("plain"), 2);
    assert_close(&picture("stretched"), &picture("bourke"), 2);
}
