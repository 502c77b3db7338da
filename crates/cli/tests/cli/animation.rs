//! A model's animations and cameras, from the command line to the picture.

use glam::{DQuat, Vec3};
use serde_json::{Value, json};

use crate::support::Room;

const FLOAT: u32 = 5126;
const UNSIGNED_SHORT: u32 = 5123;
const STRIP_ROWS: usize = 300;
const ARM: &str = "arm.gltf --scale 0.15 --frames 4";

impl Room {
    /// With `arm.gltf`: an upright strip, two units high. In 4 frames "Wave" bends it, and "Grow" widens it.
    pub fn with_arm() -> Self {
        let mut buffer = Vec::new();
        let mut views = Vec::new();
        let mut accessors = Vec::new();
        let mut add = |bytes: &[u8], component: u32, kind: &str, count: usize| {
            views.push(json!({"buffer": 0, "byteOffset": buffer.len(), "byteLength": bytes.len()}));
            buffer.extend_from_slice(bytes);
            accessors
                .push(json!({"bufferView": views.len() - 1, "componentType": component, "type": kind, "count": count}));
            accessors.len() - 1
        };
        let count = 2 * (STRIP_ROWS + 1);
        let height = |vertex: usize| (vertex / 2) as f32 / STRIP_ROWS as f32;
        let side = |vertex: usize| Vec3::X * ((vertex % 2) as f32 - 0.5) * 0.4;
        let positions =
            Vec::from_iter((0..count).map(|vertex| (side(vertex) + Vec3::Y * 2.0 * height(vertex)).to_array()));
        let widening = Vec::from_iter((0..count).map(|vertex| (side(vertex) * 3.0).to_array()));
        let weights = Vec::from_iter((0..count).map(|vertex| [1.0 - height(vertex), height(vertex), 0.0, 0.0]));
        let attributes = json!({
            "POSITION": add(bytemuck::cast_slice(&positions), FLOAT, "VEC3", count),
            "JOINTS_0": add(bytemuck::cast_slice(&vec![[0_u16, 1, 0, 0]; count]), UNSIGNED_SHORT, "VEC4", count),
            "WEIGHTS_0": add(bytemuck::cast_slice(&weights), FLOAT, "VEC4", count),
        });
        let targets = json!([{"POSITION": add(bytemuck::cast_slice(&widening), FLOAT, "VEC3", count)}]);
        let times = add(bytemuck::cast_slice(&[0.0_f32, 0.07]), FLOAT, "SCALAR", 2);
        let turns = add(bytemuck::cast_slice(&[0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.6, 0.8]), FLOAT, "VEC4", 2);
        let growth = add(bytemuck::cast_slice(&[0.0_f32, 1.0]), FLOAT, "SCALAR", 2);
        let animation = |name: &str, node: u32, path: &str, output: usize| {
            let channels = json!([{"sampler": 0, "target": {"node": node, "path": path}}]);
            json!({"name": name, "channels": channels, "samplers": [{"input": times, "output": output}]})
        };
        let gltf = json!({
            "asset": {"version": "2.0"},
            "nodes": [
                {"mesh": 0, "skin": 0}, {}, {},
                {"name": "Behind", "camera": 0, "translation": [0.5, 1, -4], "rotation": DQuat::from_rotation_y(3.0)},
            ],
            "meshes": [{"primitives": [{"attributes": attributes, "targets": targets, "mode": 5}]}],
            "skins": [{"joints": [1, 2]}],
            "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
            "animations": [animation("Wave", 2, "rotation", turns), animation("Grow", 0, "weights", growth)],
            "buffers": [{"uri": "arm.bin", "byteLength": buffer.len()}],
            "bufferViews": views,
            "accessors": accessors,
        });
        let room = Self::new();
        room.write("arm.gltf", gltf.to_string());
        room.write("arm.bin", buffer);
        room
    }

    /// The pictures of one frame of a run, from all displays.
    fn frame_of(&self, run: &str, frame: usize) -> Vec<Vec<u8>> {
        let mut displays = Vec::from_iter(self.path(run).read_dir().unwrap().map(|display| display.unwrap().path()));
        displays.sort();
        displays.iter().map(|display| std::fs::read(display.join(format!("{frame:05}.png"))).unwrap()).collect()
    }

    #[track_caller]
    fn assert_refusal(&self, arguments: &str, cause: &str) {
        let output = self.output(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn several_nodes_give_one_nodes_bytes_while_a_model_deforms() {
    let room = Room::with_arm();
    let show = format!("{ARM} --animation all");
    room.render("one", &format!("{show} --local 1"));
    assert_ne!(room.frame_of("one", 0), room.frame_of("one", 3));
    let ways = [
        ("screen", "--local 3 --balance estimate"),
        ("time", "--local 2 --split time"),
        ("data", "--local 2 --split data"),
    ];
    for (name, way) in ways {
        room.render(name, &format!("{show} {way}"));
        room.assert_same_pictures("one", name, 8);
    }
    room.render("lit", &format!("{show} --look full --local 1"));
    room.render("lit-by-three", &format!("{show} --look full --local 3"));
    room.assert_same_pictures("lit", "lit-by-three", 8);
}

#[test]
fn an_animation_is_chosen_by_an_option_or_a_key_and_prepares_nothing_again() {
    let room = Room::with_arm();
    let cached = || {
        let files = room.path("cache/cyclorama").read_dir().unwrap().map(|file| file.unwrap());
        std::collections::BTreeSet::from_iter(files.map(|file| std::os::unix::fs::DirEntryExt::ino(&file)))
    };
    room.render("default", ARM);
    let first_cached = cached();
    for choice in ["Wave", "2", "none", "all"] {
        room.render(choice, &format!("{ARM} --animation {choice}"));
    }
    assert_eq!(cached(), first_cached);
    room.assert_same_pictures("default", "Wave", 8);
    let last_frames = ["Wave", "2", "none", "all"].map(|run| room.frame_of(run, 3));
    assert_eq!(std::collections::BTreeSet::from(last_frames).len(), 4);
    assert_eq!(room.frame_of("none", 3), room.frame_of("none", 0));

    room.write("a.show.toml", "version = 1\n[[cue]]\n[[cue.item]]\nfile = 'arm.gltf'\nanimation = 'Grow'\n");
    room.render("show", "a.show.toml --scale 0.15 --frames 4 --animation none");
    room.assert_same_pictures("2", "show", 8);
    room.assert_refusal(
        "render arm.gltf --animation Run",
        r#"arm.gltf: it has no animation "Run"; it has 1 "Wave", 2 "Grow""#,
    );
}

#[test]
fn a_camera_is_the_viewpoint_at_its_place_wherever_its_item_stands() {
    let room = Room::with_arm();
    let cue =
        |keys: &str, place: &str| format!("version = 1\n[[cue]]\n{keys}\n[[cue.item]]\nfile = 'arm.gltf'\n{place}\n");
    let viewpoint = "view = 'v'\n[[cue.viewpoint]]\nname = 'v'\nposition = [0.5, 1, -4]\norientation = { yaw = -171.88733853924697 }";
    room.write("view.show.toml", cue(viewpoint, ""));
    room.write("moved.show.toml", cue("camera = 'Behind'", "position = [7, 0, 1]\norientation = { yaw = 90 }"));
    let options = "--scale 0.3 --shading mask";
    room.render("view", &format!("view.show.toml {options} --frames 1"));
    for (name, show) in [("option", "arm.gltf --camera 1"), ("key", "moved.show.toml")] {
        room.render(name, &format!("{show} {options} --frames 1"));
        assert!(room.difference("view", name).0 < 1e-4, "{name}");
    }
    room.assert_refusal("render arm.gltf --camera 2", r#"it has no camera "2"; it has 1 "Behind""#);
}

#[test]
fn inspect_lists_animations_and_cameras() {
    let room = Room::with_arm();
    let [text, _] = room.run("inspect arm.gltf");
    for line in [r#"1 "Wave": 0.07 s"#, r#"2 "Grow": 0.07 s"#, r#"1 "Behind": at 0.500000 1.000000 -4.000000"#] {
        assert!(text.contains(line), "{text}");
    }
    let summary: Value = serde_json::from_str(&room.run("inspect arm.gltf --json")[0]).unwrap();
    assert_eq!(summary["animations"][1]["name"], "Grow");
    assert_eq!(summary["cameras"][0]["position"], json!([0.5, 1.0, -4.0]));
}
