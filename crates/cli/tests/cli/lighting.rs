//! The full look across displays and nodes, and skies from files.

use std::f32::consts::PI;

use glam::Vec3;
use image::{Rgb, Rgb32FImage, RgbImage};

use crate::rooms::site;
use crate::support::{Room, bytes_sent};

/// Two walls of a CAVE, seen from off its middle.
fn cave() -> String {
    let front = "screen = { lower_left = [-1, -1, -1], lower_right = [1, -1, -1], upper_left = [-1, 1, -1] }";
    let left = "screen = { lower_left = [-1, -1, 1], lower_right = [-1, -1, -1], upper_left = [-1, 1, 1] }";
    site("[viewer]\nposition = [-0.3, 0.2, 0.4]", [256, 256], &[("front", front), ("left", left)])
}

/// The demo scene on its ground lies across the CAVE's corner, and turns.
fn room_with_cave() -> Room {
    let room = Room::new();
    room.write("cave.toml", cave());
    room.write("path.txt", "0 0 0\n1 -1 -0.3 -1.2 0 0 0\n6 -0.8 -0.3 -1.2 0 20 0\n");
    room
}

fn difference(a: &Rgb<u8>, b: &Rgb<u8>) -> u8 {
    std::iter::zip(a.0, b.0).map(|(a, b)| a.abs_diff(b)).max().unwrap()
}

/// A sky that is red to the right of straight ahead and blue to the left, with a sun behind the viewer.
fn write_sky(room: &Room, name: &str) {
    let light = |x: u32, y: u32| match (x, y) {
        (2..4, 20..22) => [150.0; 3],
        (64.., _) => [0.6, 0.1, 0.1],
        _ => [0.1, 0.1, 0.6],
    };
    Rgb32FImage::from_fn(128, 64, |x, y| light(x, y).into()).save(room.path(name)).unwrap();
}

/// A white ball, with its normals.
fn write_ball(room: &Room) {
    const STEPS: u32 = 48;
    let mut text = String::from("mtllib ball.mtl\nusemtl white\n");
    for (row, column) in (0..=STEPS).flat_map(|row| (0..STEPS).map(move |column| (row, column))) {
        let (ring, y) = (PI * row as f32 / STEPS as f32).sin_cos();
        let (x, z) = (2.0 * PI * column as f32 / STEPS as f32).sin_cos();
        let Vec3 { x, y, z } = Vec3::new(x * ring, y, z * ring);
        text += &format!("v {x} {y} {z}\nvn {x} {y} {z}\n");
        if row > 0 {
            let next = (column + 1) % STEPS;
            let corners = [(row - 1, column), (row, column), (row, next), (row - 1, next)];
            let corners = corners.map(|(row, column)| format!("{0}//{0}", row * STEPS + column + 1));
            text += &format!("f {}\n", corners.join(" "));
        }
    }
    room.write("ball.obj", text);
    room.write("ball.mtl", "newmtl white\nKd 0.8 0.8 0.8\n");
}

#[test]
fn six_balanced_nodes_give_the_bytes_of_one_in_a_cave_and_on_a_dome() {
    let room = room_with_cave();
    write_sky(&room, "sky.hdr");
    room.write("dome.toml", site("", [256, 256], &[("dome", "dome = { tilt = 60 }")]));
    for (name, options, display_count) in [("cave", "", 2), ("dome", "--background sky.hdr", 1)] {
        let show = format!("--site {name}.toml --path path.txt --frames 4 --look full --ground --samples 4 {options}");
        room.render(&format!("{name}-one"), &format!("{show} --local 1"));
        let frames = room.render(name, &format!("{show} --local 6 --balance estimate --deadline 120"));
        assert!(bytes_sent(&frames) > 0);
        room.assert_same_pictures(&format!("{name}-one"), name, 4 * display_count);
    }
}

#[test]
fn a_smooth_surface_shows_no_step_at_the_corner_of_a_cave() {
    let room = room_with_cave();
    write_ball(&room);
    room.write("path.txt", "0 0 0\n1 -1.5 0 -2 0 0 0\n");
    room.render("out", "ball.obj --site cave.toml --path path.txt --look full --ground --sun 60,50");
    let [left, front] = ["left", "front"].map(|display| room.picture(&format!("out/{display}/00000.png")));
    // Outlines and the edges of shadows are steps on one display too.
    let is_smooth = |picture: &RgbImage, [outer, inner]: [u32; 2], y: u32| {
        (y - 1..=y + 1).all(|row| difference(picture.get_pixel(outer, y), picture.get_pixel(inner, row)) <= 6)
    };
    let rows = Vec::from_iter((1..255).filter(|&y| is_smooth(&left, [255, 254], y) && is_smooth(&front, [0, 1], y)));
    assert!(rows.len() > 220, "{}", rows.len());
    assert_eq!(rows.iter().find(|&&y| difference(left.get_pixel(255, y), front.get_pixel(0, y)) > 3), None);
}

#[test]
fn a_sky_from_a_file_is_seen_lights_the_scene_and_turns_with_its_item() {
    let room = Room::new();
    write_ball(&room);
    write_sky(&room, "sky.exr");
    let items = "[[cue.item]]\nfile = 'ball.obj'\n[[cue.item]]\nfile = 'sky.exr'\norientation = { yaw = 180 }";
    room.write("turned.show.toml", format!("version = 1\n[[cue]]\nbackground = '#00ff00'\n{items}\n"));
    let redness = |files: &str| {
        room.render("out", &format!("{files} --size 128x128 --look full --force"));
        let picture = room.picture("out/main/00000.png");
        [2, 36, 92, 125].map(|x| picture.get_pixel(x, 64).0).map(|[red, _, blue]| i32::from(red) - i32::from(blue))
    };
    let [left_sky, left_side, right_side, right_sky] = redness("ball.obj sky.exr");
    assert!(left_sky < -80 && left_side < -15 && right_side > 15 && right_sky > 80, "{left_side} and {right_side}");
    let [left_sky, left_side, right_side, right_sky] = redness("turned.show.toml");
    assert!(left_sky == 0 && left_side > 15 && right_side < -15 && right_sky == 0, "{left_side} and {right_side}");
    assert_eq!(room.run("inspect sky.exr --json")[0].trim(), r#"{"size":[128,64]}"#);
}

#[test]
fn a_split_by_data_has_the_sky_and_its_light() {
    let room = room_with_cave();
    write_ball(&room);
    let items = "[[cue.item]]\nfile = 'ball.obj'\n[[cue.item]]\nfile = 'ball.obj'\nposition = [1, 0, 1]\nopacity";
    for (opacity, background) in [("1.0", "sky"), ("0.5", "sky"), ("1.0", "white")] {
        room.write(
            "a.show.toml",
            format!("version = 1\n[[cue]]\nground = true\nbackground = '{background}'\n{items} = {opacity}\n"),
        );
        let show = "a.show.toml --site cave.toml --look full --samples 1 --force";
        room.render("one", &format!("{show} --local 1 --no-shadows --no-occlusion"));
        room.render("split", &format!("{show} --local 3 --split data"));
        let [one, split] = ["one", "split"].map(|name| room.picture(&format!("{name}/front/00000.png")));
        let worst = std::iter::zip(one.pixels(), split.pixels()).map(|(a, b)| difference(a, b)).max();
        assert!(worst <= Some(2), "{worst:?} at an opacity of {opacity} on {background}");
    }
}

#[test]
fn a_mask_is_black_behind_whatever_the_scenery() {
    let room = Room::new();
    room.render("out", "--size 64x64 --look full --shading mask --background white --ground");
    let picture = room.picture("out/main/00000.png");
    assert_eq!([picture.get_pixel(0, 0).0, picture.get_pixel(32, 63).0], [[0; 3]; 2]);
}
