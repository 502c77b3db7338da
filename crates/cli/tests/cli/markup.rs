//! What the tools leave in a scene, as show files hold it, and the tools of the generic renderer.

use cyclorama::glam::{DVec3, Vec3};
use cyclorama::graph::{Client, ClientError, Edit, Graph, Id, Item, Node, Section};
use cyclorama::tools::{self, Aim, Command};
use image::RgbImage;
use serde_json::json;

use crate::graph::{name, start};
use crate::support::{PROGRAM, Room};

/// A room with `cubes.gltf`: two cubes named Bolt and one named Lid, whose sides are 1 long, at X = -2, 0 and 2.
pub fn room_with_cubes() -> Room {
    let room = Room::new();
    let corners = (0..8).flat_map(|corner| [0, 1, 2].map(|axis| (corner >> axis & 1) as f32 - 0.5));
    let faces: [[u8; 4]; 6] = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let indices = faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]);
    let bytes = Vec::from_iter(corners.flat_map(f32::to_le_bytes).chain(indices));
    let cube = |name: &str, x: i32| json!({ "name": name, "mesh": 0, "translation": [x, 0, 0] });
    let gltf = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1, 2] }],
        "nodes": [cube("Bolt", -2), cube("Bolt", 0), cube("Lid", 2)],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorFactor": [0.1, 0.3, 0.1, 1], "metallicFactor": 0 } }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3", "min": ([-0.5; 3]), "max": ([0.5; 3]) },
            { "bufferView": 0, "byteOffset": 96, "componentType": 5121, "count": 36, "type": "SCALAR" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": "cube.bin", "byteLength": bytes.len() }],
    });
    room.write("cubes.gltf", gltf.to_string());
    room.write("cube.bin", bytes);
    room
}

/// Only labels are white.
pub fn white_pixels(picture: &RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel.0.iter().all(|&value| value > 220)).count()
}

fn green_pixels(picture: &RgbImage) -> usize {
    picture.pixels().filter(|pixel| pixel[1] > pixel[0].saturating_add(15)).count()
}

#[test]
fn a_cues_markup_is_drawn_in_every_split_and_ends_with_the_cue() {
    let room = room_with_cubes();
    let item = "[[cue.item]]\nfile = 'cubes.gltf'";
    let markup = "hidden = ['Bolt#1']\nlabels = [{ text = 'Lid', point = [2, 0, -0.5] }]";
    let section = "sections = [{ point = [0, 0, 0], normal = [0, 1, 0] }]";
    room.write(
        "day.show.toml",
        format!("version = 1\n[[cue]]\nseconds = 0.03\n{section}\n{item}\n{markup}\n[[cue]]\n{item}"),
    );
    let options = "--scale 0.4 --frames 3";
    room.render("plain", &format!("cubes.gltf {options} --local 1"));
    room.render("one", &format!("day.show.toml {options} --local 1"));
    room.render("data", &format!("day.show.toml {options} --local 2 --split data"));

    for out in ["one", "data"] {
        let picture = |display: &str, frame: u32| room.picture(&format!("{out}/{display}/0000{frame}.png"));
        let share_left = |display: &str| {
            let whole = room.picture(&format!("plain/{display}/00000.png"));
            green_pixels(&picture(display, 0)) as f64 / green_pixels(&whole) as f64
        };
        assert!((0.1..0.2).contains(&share_left("left")), "{out}: {}", share_left("left"));
        assert!((0.45..0.55).contains(&share_left("right")), "{out}: {}", share_left("right"));
        assert!(white_pixels(&picture("right", 0)) > 40, "{out} has no label");
        assert!(picture("right", 2) == room.picture("plain/right/00002.png"), "{out}");
    }
}

#[test]
fn mistakes_in_markup_are_named_with_their_lines() {
    let room = room_with_cubes();
    let boxes = "{ center = [0, 0, 0], size = [1, 1, 1] },".repeat(2);
    let lines = [
        "version = 1\n[[cue]]\nsections = [",
        "{ point = [0, 0, 0] },",
        "{ point = [0, 0, 0], normal = [0, 0, 0] },",
        "{ center = [0, 0, 0], size = [1, 0, 1] },",
        &boxes,
        "]\n[[cue.item]]\nfile = 'cubes.gltf'\nlabels = [{ text = 'A', point = [1, 2] }]",
    ];
    room.write("day.show.toml", lines.join("\n"));
    let log = String::from_utf8(room.output("show check day.show.toml").stderr).unwrap();
    for mistake in
        ["4: expected a plane", "5: a plane's normal", "6: each side", "7: a cue's sections", "11: expected 3"]
    {
        assert!(log.contains(&format!("line {mistake}")), "{log}");
    }
}

#[test]
fn the_generic_renderers_tools_work_on_a_clients_items_and_give_way_to_it() {
    let room = room_with_cubes();
    let name = name("tools");
    let mut renderer = start(room.command(PROGRAM, "graph render --scale 0.4 --out out --frames 11"), &name);
    let mut client = Client::new(&name, None).unwrap();
    let points = client.graph().add(Id::ROOT, "", Node::Points { positions: [Vec3::ZERO].into() }).unwrap();
    let scale = Node::Transform { matrix: glam::DMat4::from_scale(DVec3::splat(0.5)) };
    let smaller = client.graph().add(points, "", scale).unwrap();
    let cubes = client.graph().add(smaller, "", Item::file("cubes.gltf").into()).unwrap();
    client.commit().unwrap();

    let aim = Aim::Scene { origin: DVec3::new(1.0, 0.0, 3.0), direction: DVec3::NEG_Z };
    let pick = client.tools(Command::Pick(aim)).unwrap().pick.unwrap();
    assert_eq!((pick.item, &*pick.name), (cubes, "Lid"));
    assert!(pick.position.unwrap().abs_diff_eq(DVec3::new(2.0, 0.0, 0.5), 1e-3));
    client.tools(Command::AddLabel { at: None, text: None }).unwrap();
    client.tools(Command::Hide(None)).unwrap();
    client.graph().set(cubes, Item::file("cubes.gltf").into()).unwrap();
    client.commit().unwrap();
    assert!(matches!(client.tools(Command::Save), Err(ClientError::Refused(cause)) if cause.contains("no show file")));

    // Two boxes have more planes than can be drawn.
    client.tools(Command::AddBox).unwrap();
    client.graph().add(Id::ROOT, "", Section::of_box(DVec3::splat(-9.0), DVec3::splat(9.0)).into()).unwrap();
    client.commit().unwrap();
    client.tools(Command::AddPlane(None)).unwrap();
    let reserved = Edit::Add { id: tools::FIRST_ID, parent: Id::ROOT, name: String::new(), node: Node::Room {} };
    client.graph().edit(vec![reserved]).unwrap();
    assert!(matches!(client.commit(), Err(ClientError::Refused(cause)) if cause.contains("those of the tools")));
    *client.graph() = Graph::default();
    client.commit().unwrap();
    assert_eq!(client.tools(Command::Status).unwrap(), tools::Status::default());
    assert_eq!(renderer.exit_code(), Some(0));

    let picture = |frame: u32| room.picture(&format!("out/right/0000{frame}.png"));
    assert!(white_pixels(&picture(3)) > 40 && green_pixels(&picture(3)) < green_pixels(&picture(0)) / 2);
    assert!(picture(4) == picture(3) && picture(7) == picture(0));
}
