//! Every kind of content in one scene.

use std::path::Path;

use cyclorama::graph::{Client, Facing, Id, Item, Label, Node};
use cyclorama_testbed::wall;
use glam::{DMat4, DVec2, DVec3, UVec3, Vec3};
use image::{Rgb, RgbImage};
use serde_json::json;

use crate::graph::{name, start};
use crate::hosts::testbed;
use crate::support::{PROGRAM, Room, bytes_sent};

const SIDE_PX: u32 = 96;
/// From the front, from one side, from behind, and from inside the volume.
const PATH: &str = "0 0 0  1 0 0 -2.6 0 0 0  1 0.2 0.1 -2.4 0 20 5  1 0 0 2.6 180 0 0  1 0 0 -0.45 0 0 0";
const FRAMES: u64 = 4;
/// The volume fills the cube from -0.5 to 0.5, and its values rise along Z. Each 256th of its side has this opacity.
const FOG_OPACITY: f64 = 0.004;

/// A square in a plane of X and Y. Its colour is linear.
struct Sheet {
    middle: DVec3,
    half: f64,
    color: DVec3,
    alpha: f64,
}

const fn sheet([x, y, z]: [f64; 3], half: f64, color: [f64; 3], alpha: f64) -> Sheet {
    Sheet { middle: DVec3::new(x, y, z), half, color: DVec3::from_array(color), alpha }
}

const MODEL_INSIDE: Sheet = sheet([-0.15, 0.0, 0.0], 0.25, [0.0, 1.0, 0.0], 1.0);
const GLASS_IN_FRONT: Sheet = sheet([0.0, 0.0, 0.3], 0.4, [1.0, 1.0, 0.0], 0.3);
const GLASS_BEHIND: Sheet = sheet([0.0, 0.0, -0.7], 0.8, [0.0, 1.0, 1.0], 0.4);
const PICTURE: Sheet = sheet([0.6, 0.0, -1.2], 1.0, [1.0, 0.0, 1.0], 1.0);
const CLOUD: Sheet = sheet([-1.2, 0.0, 0.0], 0.4, [1.0, 0.0, 0.0], 1.0);
/// The board of a label, which is wider than this.
const BOARD: Sheet = sheet([0.0, 0.9, 0.0], 0.25, [1.0; 3], 1.0);
/// A lit model, which rays that are checked stay clear of.
const ROCK_MIDDLE: DVec3 = DVec3::new(0.3, -0.3, 0.0);
const ROCK_SCALE: f64 = 0.12;

fn write_files(room: &Room) {
    let header =
        "NRRD0004\ntype: short\nendian: little\nencoding: raw\ndimension: 3\nsizes: 41 41 41\nspacings: 25 25 25\n\n";
    let voxels =
        cyclorama_assets::volume::lattice(UVec3::splat(41)).flat_map(|at| (at.z as i16 * 50 - 1000).to_le_bytes());
    room.write("ct.nrrd", Vec::from_iter(header.bytes().chain(voxels)));
    room.write("ct.txt", format!("-1000 0 0 1 {FOG_OPACITY}\n1000 1 0 0 {FOG_OPACITY}\n"));

    let corners = [[-1., -1., 0.], [1., -1., 0.], [1., 1., 0.], [-1., -1., 0.], [1., 1., 0.], [-1., 1., 0_f32]];
    room.write("square.bin", bytemuck::cast_slice(&corners));
    for (file, Sheet { color, alpha, .. }) in [("inside.gltf", MODEL_INSIDE), ("glass.gltf", GLASS_IN_FRONT)] {
        let material = json!({
            "pbrMetallicRoughness": { "baseColorFactor": color.extend(alpha).to_array() },
            "alphaMode": if alpha < 1.0 { "BLEND" } else { "OPAQUE" },
            "doubleSided": true,
            "extensions": { "KHR_materials_unlit": {} },
        });
        let model = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
            "materials": [material],
            "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3" }],
            "bufferViews": [{ "buffer": 0, "byteLength": 72 }],
            "buffers": [{ "uri": "square.bin", "byteLength": 72 }],
        });
        room.write(file, model.to_string());
    }

    let point =
        |at: u32| format!("{} {} 0 255 0 0\n", f64::from(at % 101) / 50.0 - 1.0, f64::from(at / 101) / 50.0 - 1.0);
    room.write("cloud.xyz", (0..101 * 101).map(point).collect::<String>());
    RgbImage::from_pixel(30, 30, Rgb([255, 0, 255])).save(room.path("photo.png")).unwrap();
    room.run("generate rock.ply --triangles 20000");
    room.write("path.txt", PATH);
    room.write("wall.toml", wall([2, 1], [SIDE_PX; 2], &[0, 0]));
}

fn placed(file: &str, middle: DVec3, scale: f64) -> Item {
    let mut item = Item::file(file);
    item.matrix = DMat4::from_translation(middle) * DMat4::from_scale(DVec3::splat(scale));
    item
}

/// What lies behind is added last.
fn build_scene(client: &mut Client) {
    let graph = client.graph();
    let Sheet { middle, half, color, alpha } = GLASS_BEHIND;
    let corner = |[x, y]: [f64; 2]| (middle + DVec3::new(x, y, 0.0) * half).as_vec3();
    let positions = [[-1., -1.], [1., -1.], [1., 1.], [-1., 1.]].map(corner).into();
    let colors = [(color.extend(alpha) * 255.0).round().as_u8vec4().to_array()].into();
    let points = graph.add(Id::ROOT, "", Node::Points { positions }).unwrap();
    let triangles = graph.add(points, "", Node::Triangles { corners: [[0, 1, 2], [0, 2, 3]].into() }).unwrap();
    graph.add(triangles, "", Node::ColoredTriangles { triangles: None, colors, lit: false }).unwrap();

    let mut volume = placed("ct.nrrd", DVec3::splat(-0.5), 1.0);
    volume.units = Some(0.001);
    volume.reading.transfer = Some("ct.txt".into());
    let sheets =
        [("glass.gltf", GLASS_IN_FRONT), ("inside.gltf", MODEL_INSIDE), ("cloud.xyz", CLOUD), ("photo.png", PICTURE)];
    let items = sheets.map(|(file, sheet)| placed(file, sheet.middle, sheet.half));
    for item in [volume, placed("rock.ply", ROCK_MIDDLE, ROCK_SCALE)].into_iter().chain(items) {
        graph.add(Id::ROOT, "", item.into()).unwrap();
    }

    let mut blank = Label::new("\u{2003}");
    blank.position = BOARD.middle.as_vec3();
    blank.height = 2.0 * BOARD.half as f32;
    blank.facing = Facing::Flat;
    blank.background = [255; 4];
    let mut caption = Label::new("Größe: 1 m³");
    caption.position = Vec3::new(0.0, -0.9, 0.0);
    caption.height = 0.2;
    caption.facing = Facing::Wall;
    for label in [blank, caption] {
        graph.add(Id::ROOT, "", label.into()).unwrap();
    }
}

/// Renders the scene to the folder `out`, and returns where the scene is in each frame.
fn render(room: &Room, out: &str, options: &str) -> Vec<DMat4> {
    let name = name(out);
    let show = format!("graph render --site wall.toml --path path.txt --out {out} --stats {out}.jsonl {options}");
    let mut renderer = start(room.command(PROGRAM, &show), &name);
    let mut client = Client::new(&name, None).unwrap();
    build_scene(&mut client);
    let places = (0..FRAMES).map(|_| client.commit().unwrap().room_from_scene).collect();
    assert_eq!(renderer.exit_code(), Some(0));
    places
}

fn to_light(encoded: f64) -> f64 {
    if encoded <= 0.040_45 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// The light along a ray in the scene, by the optics of docs/volumes.md, and how many things it meets. `None` if it passes
/// near an edge or the rock.
fn trace(eye: DVec3, direction: DVec3) -> Option<(DVec3, usize)> {
    const STEP: f64 = 1e-3;
    let to_rock = ROCK_MIDDLE - eye;
    if to_rock.reject_from(direction).length() < 2.0 * ROCK_SCALE {
        return None;
    }
    let mut hits = Vec::new();
    for sheet in [MODEL_INSIDE, GLASS_IN_FRONT, GLASS_BEHIND, PICTURE, CLOUD, BOARD] {
        let distance = (sheet.middle.z - eye.z) / direction.z;
        let beyond = (eye + direction * distance - sheet.middle).abs().max_element() - sheet.half;
        if distance > 0.0 && beyond.abs() < 0.1 {
            return None;
        }
        hits.extend((distance > 0.0 && beyond < 0.0).then_some((distance, sheet)));
    }

    // From one of the renderer's samples to the next, values change by a 256th of the window.
    let headlight = 0.7 + (0.15 + 0.85 * direction.z.abs() - 0.7) * 60.0 / 256.0;
    let mut light = DVec3::ZERO;
    let mut clear = 1.0;
    let mut add = |color: DVec3, alpha: f64| {
        light += color * alpha * clear;
        clear *= 1.0 - alpha;
    };
    let mut fog_steps = 0;
    for distance in (0..6000).map(|step| f64::from(step) * STEP) {
        for (_, sheet) in hits.iter().filter(|(at, _)| (distance..distance + STEP).contains(at)) {
            add(sheet.color, sheet.alpha);
        }
        let point = eye + direction * distance;
        if point.abs().max_element() < 0.5 {
            let color = DVec3::new(0.5 + point.z, 0.0, 0.5 - point.z).map(to_light);
            add(color * headlight, 1.0 - (1.0 - FOG_OPACITY).powf(256.0 * STEP));
            fog_steps += 1;
        }
    }
    // A ray that grazes the volume has too few samples to be exact.
    (!(1..200).contains(&fog_steps)).then_some((light, hits.len() + usize::from(fog_steps > 0)))
}

#[test]
fn a_mixed_scene_is_what_its_rays_say_and_the_same_in_every_split() {
    let room = Room::new();
    write_files(&room);
    let mut rays_by_layers = [0; 6];
    for (frame, room_from_scene) in render(&room, "one", "--local 1").into_iter().enumerate() {
        let scene_from_room = room_from_scene.inverse();
        for display in 0..2 {
            let picture = room.picture(&format!("one/d{display}/{frame:05}.png"));
            // The caption is in the lowest rows.
            for (x, y) in (0..SIDE_PX).step_by(3).flat_map(|x| (0..SIDE_PX * 7 / 8).step_by(3).map(move |y| (x, y))) {
                let on_screen = (DVec2::new(x.into(), y.into()) + 0.5) / f64::from(SIDE_PX);
                let in_room = DVec3::new(f64::from(display) - 1.0 + on_screen.x, 0.5 - on_screen.y, -1.0);
                let direction = scene_from_room.transform_vector3(in_room).normalize();
                let Some((light, layers)) = trace(scene_from_room.w_axis.truncate(), direction) else { continue };
                let pixel = picture.get_pixel(x, y).0;
                let [least, most] = [-2.0, 2.0]
                    .map(|error| DVec3::from(pixel.map(|level| to_light((f64::from(level) + error) / 255.0))));
                assert!(light.clamp(least, most) == light, "frame {frame}, d{display}, {x} {y}: {pixel:?} for {light}");
                rays_by_layers[layers] += 1;
            }
        }
    }
    assert!(rays_by_layers[..5].iter().all(|&count| count >= 20), "{rays_by_layers:?}");

    render(&room, "six", "--local 6 --balance estimate");
    assert!(bytes_sent(&room.stats("six.jsonl")) > 0);
    room.assert_same_pictures("one", "six", 2 * FRAMES as usize);
    for (out, options) in [("halves", "--local 2"), ("fifths", "--local 5 --schedule radix-3")] {
        render(&room, out, &format!("--split data {options}"));
        let (_, worst) = room.difference("one", out);
        assert!(worst <= 2, "{options}: {worst}");
    }
}

#[test]
fn the_viewer_shows_files_of_all_kinds_together_and_caches_each() {
    let room = Room::new();
    write_files(&room);
    room.write("ct.nrrd", std::fs::read(room.path("ct.nrrd")).map(|file| with_spacing(&file, "1e-2")).unwrap());
    room.run("prepare ct.nrrd photo.png cloud.xyz rock.ply --transfer ct.txt");
    let entries = || {
        let entries = room.path("cache/cyclorama/models").read_dir().unwrap().flatten();
        let mut inodes = Vec::from_iter(entries.map(|entry| std::os::unix::fs::DirEntryExt::ino(&entry)));
        inodes.sort();
        inodes
    };
    let prepared = entries();

    // Leaving any one out changes the picture, although the others are framed alike.
    let files = ["ct.nrrd --transfer ct.txt", "cloud.xyz", "rock.ply", "photo.png"];
    let show = |out: &str, files: &[&str], options: &str| {
        room.render(out, &format!("{} --site wall.toml {options}", files.join(" ")));
        room.picture(&format!("{out}/d1/00000.png"))
    };
    let all = show("all", &files, "--local 1");
    for left_out in [1, 2, 3] {
        let others = [&files[..left_out], &files[left_out + 1..]].concat();
        assert!(show("fewer", &others, "--local 1") != all, "{}", files[left_out]);
    }
    assert!(all.pixels().any(|pixel| pixel.0 == [255, 0, 255]) && all.pixels().any(|pixel| pixel.0 == [255, 0, 0]));
    assert!(prepared.len() == 4 && entries() == prepared);
    show("many", &files, "--local 4 --balance estimate");
    room.assert_same_pictures("all", "many", 2);
}

/// The volume of [`write_files`] with another spacing.
fn with_spacing(file: &[u8], spacing: &str) -> Vec<u8> {
    let old = b"25 25 25";
    let at = file.windows(old.len()).position(|window| window == old).unwrap();
    [&file[..at], [spacing; 3].join(" ").as_bytes(), &file[at + old.len()..]].concat()
}

#[test]
fn a_split_by_data_follows_a_scene_that_becomes_transparent_and_opaque_again() {
    let room = Room::new();
    write_files(&room);
    for (out, options) in [("one", "--local 1"), ("three", "--local 3 --split data")] {
        let name = name(&format!("fading-{out}"));
        let show = format!("graph render --site wall.toml --frames 4 --exact --out {out} {options}");
        let mut renderer = start(room.command(PROGRAM, &show), &name);
        let mut client = Client::new(&name, None).unwrap();
        client.graph().add(Id::ROOT, "", placed("rock.ply", DVec3::ZERO, 1.0).into()).unwrap();
        let mut cover = placed("inside.gltf", DVec3::Z * 1.3, 0.3);
        let id = client.graph().add(Id::ROOT, "", cover.clone().into()).unwrap();
        for opacity in [1.0, 0.5, 0.2, 1.0] {
            cover.opacity = opacity;
            client.graph().set(id, cover.clone().into()).unwrap();
            client.commit().unwrap();
        }
        assert_eq!(renderer.exit_code(), Some(0));
    }
    let (_, worst) = room.difference("one", "three");
    assert!(worst <= 2, "{worst}");
}

#[test]
fn an_item_that_is_set_keeps_its_data_and_one_that_is_added_again_reads_its_file_again() {
    let room = Room::new();
    let save = |color: [u8; 3]| image::RgbImage::from_pixel(4, 4, color.into()).save(room.path("a.png")).unwrap();
    room.write("wall.toml", wall([2, 1], [SIDE_PX; 2], &[0, 0]));
    let name = name("reread");
    let mut renderer = start(room.command(PROGRAM, "graph render --site wall.toml --frames 3 --out out"), &name);
    let mut client = Client::new(&name, None).unwrap();
    save([255, 0, 0]);
    let id = client.graph().add(Id::ROOT, "", Item::file("a.png").into()).unwrap();
    client.commit().unwrap();
    save([0, 255, 0]);
    client.graph().set(id, Item::file("a.png").into()).unwrap();
    client.commit().unwrap();
    *client.graph() = Default::default();
    assert_eq!(client.graph().add(Id::ROOT, "", Item::file("a.png").into()).unwrap(), id);
    client.commit().unwrap();
    assert_eq!(renderer.exit_code(), Some(0));

    let brightest = |frame| room.picture(&format!("out/d0/{frame:05}.png")).pixels().map(|pixel| pixel.0).max();
    assert_eq!([0, 1, 2].map(brightest), [[255, 0, 0], [255, 0, 0], [0, 255, 0]].map(Some));
}

#[test]
fn a_volume_that_the_nodes_have_no_room_for_is_shown_within_their_budget() {
    let room = Room::new();
    write_files(&room);
    room.write("large_200x200x200_uint8.raw", Vec::from_iter((0..8_000_000_u32).map(|at| (at % 251) as u8)));
    let name = name("no-room");
    let show = "graph render --site wall.toml --free-running --frames 100000000 --memory-budget 4 --stats s.jsonl";
    let _renderer = start(room.command(PROGRAM, show), &name);
    let mut client = Client::new(&name, None).unwrap();
    client.graph().add(Id::ROOT, "", Item::file("rock.ply").into()).unwrap();
    let before = client.commit().unwrap().number as usize;
    client.graph().add(Id::ROOT, "", Item::file("large_200x200x200_uint8.raw").into()).unwrap();
    let after = client.commit().unwrap().number as usize;

    crate::support::until(|| room.stats("s.jsonl").len() > after, || "the show has stopped".into());
    let frames = room.stats("s.jsonl");
    for frame in &frames[before..] {
        assert!(frame.nodes.len() == 2 && frame.nodes.iter().all(|node| node.resident_bytes <= 4_000_000));
    }
    assert!(frames[after].nodes.iter().all(|node| node.resident_bytes > 2_000_000));
}

fn folder_bytes(folder: &Path) -> u64 {
    folder.read_dir().unwrap().flatten().filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

#[test]
fn in_a_split_by_data_a_host_is_sent_only_the_chunks_that_it_draws_and_only_once() {
    let room = Room::new();
    let Some(mut bed) = testbed(&room, 3, "") else { return };
    room.write(
        "block_1025x129x129_uint8.raw",
        Vec::from_iter((0..1025_u32 * 129 * 129).map(|at| (at % 1025 / 6 + at / 9000 % 60) as u8)),
    );
    room.write("wall.toml", wall([1, 1], [200, 200], &[1, 2, 3, 0]));
    let show = "block_1025x129x129_uint8.raw --transfer grey --window=-50,900 --site wall.toml";
    room.render("one", &format!("{show} --local 1"));
    let whole_bytes = folder_bytes(&room.path("cache/cyclorama/models"));

    bed.start_all("");
    let held =
        || [1, 2, 3].map(|host| room.path(&format!("h{host}/cache/cyclorama-files"))).map(|files| folder_bytes(&files));
    bed.run(0, &format!("render {show} --split data --balance off --out first"));
    assert!(
        held().iter().all(|bytes| (whole_bytes / 5..whole_bytes / 2).contains(bytes)),
        "{:?} of {whole_bytes}",
        held()
    );

    // A damaged chunk is fetched again, and no other is.
    let mut chunks =
        Vec::from_iter(room.path("h2/cache/cyclorama-files").read_dir().unwrap().flatten().map(|entry| entry.path()));
    chunks.sort_by_key(|path| path.metadata().unwrap().len());
    std::fs::write(chunks.pop().unwrap(), "damaged").unwrap();
    let times = || Vec::from_iter(chunks.iter().map(|path| path.metadata().unwrap().modified().unwrap()));
    let before = times();
    bed.run(0, &format!("render {show} --split data --balance off --out second"));
    assert_eq!(times(), before);
    for out in ["first", "second"] {
        let (_, worst) = room.difference("one", out);
        assert!(worst <= 2, "{out}: {worst}");
    }
}
