//! The key that plays the next animation.

use image::RgbImage;

use super::{Desktop, screenshot};
use crate::support::{PROGRAM, Room, until};

/// How many pixels of the wall show the model.
fn covered(picture: &RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel.0 == [255; 3]).count()
}

#[test]
fn n_plays_the_next_animation() {
    let room = Room::with_arm();
    let Some(desktop) = Desktop::start(&room) else { return };
    // With one key each, the animations hold their poses. "Grow" then makes the strip four times as wide.
    let mut gltf: serde_json::Value = serde_json::from_str(&room.read("arm.gltf")).unwrap();
    let animation = gltf["animations"][1].take();
    for (name, offset) in [("input", 0), ("output", 4)] {
        let accessor = &mut gltf["accessors"][animation["samplers"][0][name].as_u64().unwrap() as usize];
        accessor["count"] = 1.into();
        accessor["byteOffset"] = offset.into();
    }
    gltf["animations"] = serde_json::json!([animation]);
    room.write("arm.gltf", gltf.to_string());

    let _view = room.start(desktop.command(PROGRAM, "view arm.gltf --scale 0.2 --shading mask"));
    until(|| covered(&screenshot(&room)) > 2000, || room.read("log"));
    let wide = covered(&screenshot(&room));
    desktop.act("search --name Cyclorama:.right windowfocus --sync key n");
    until(|| (wide / 8..wide / 2).contains(&covered(&screenshot(&room))), || room.read("log"));
    desktop.act("key n");
    until(|| covered(&screenshot(&room)) > wide * 3 / 4, || room.read("log"));
}
