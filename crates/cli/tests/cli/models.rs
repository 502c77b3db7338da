//! Model files that are easily misread, from the command line to the picture.

use serde_json::{Value, json};

use crate::support::{PROGRAM, Room};

/// The largest difference of a channel between the pictures of two files.
fn difference(room: &Room, files: [&str; 2]) -> u8 {
    let [first, second] = files.map(|file| {
        let out = file.replace('/', "-") + ".out";
        room.run(&format!("render shared/cases/{file} --site shared/sites/single.toml --scale 0.2 --out {out}"));
        let display = room.path(&out).read_dir().unwrap().next().unwrap().unwrap().path();
        room.picture(display.join("00000.png").to_str().unwrap())
    });
    assert!(first.pixels().any(|pixel| *pixel != first[(0, 0)]), "{} shows nothing", files[0]);
    std::iter::zip(first.as_raw(), second.as_raw()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

#[test]
fn files_that_mean_the_same_look_the_same() {
    let Some(room) = Room::with_shared() else { return };
    for (files, most) in [
        (["models/meshlab-red.stl", "models/magics-red.stl"], 0),
        (["models/specgloss-copper.gltf", "models/specgloss-copper-right.gltf"], 1),
        (["models/occlusion-001.gltf", "models/occlusion-0.gltf"], 2),
        (["tables/rgb-then-intensity.txt", "tables/rgb-right.txt"], 0),
    ] {
        assert!(difference(&room, files) <= most, "{files:?}");
    }
}

#[test]
fn awkward_files_have_their_true_bounds() {
    let Some(room) = Room::with_shared() else { return };
    for (file, corner, expected) in [
        ("tables/paraview-names.csv", "min", [100.0, 200.0, 3.0]),
        ("tables/units-row.csv", "min", [100.0, 200.0, 3.0]),
        ("tables/quoted-comma.csv", "min", [100.0, 200.0, 3.0]),
        ("models/node-hidden.gltf", "max", [1.0, 1.0, 0.0]),
        ("models/skin-node-transform.gltf", "max", [1.0, 1.0, 0.0]),
        ("models/morph-default-weight.gltf", "max", [1.0, 5.0, 0.0]),
        ("models/lines.gltf", "max", [1.0, 1.0, 0.0]),
        ("models/cr-header.ply", "max", [1.0, 2.0, 3.0]),
    ] {
        let [summary, _] = room.run(&format!("inspect shared/cases/{file} --json"));
        let found: [f64; 3] =
            serde_json::from_value(serde_json::from_str::<Value>(&summary).unwrap()[corner].take()).unwrap();
        assert!(glam::DVec3::from(found).abs_diff_eq(expected.into(), 1e-5), "{file}: {summary}");
    }
}

#[test]
fn a_dissolved_material_is_not_drawn() {
    let room = Room::new();
    room.write("a.obj", "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    for (opacity, is_seen) in [("d 0", false), ("Tr 1", true)] {
        room.write("a.mtl", format!("newmtl a\nKd 1 0 0\n{opacity}\n"));
        room.run(&format!("render a.obj --scale 0.2 --out {is_seen}"));
        let displays = room.path(&is_seen.to_string()).read_dir().unwrap();
        let mut pictures = displays.map(|it| room.picture(it.unwrap().path().join("00000.png").to_str().unwrap()));
        assert_eq!(pictures.any(|picture| picture.pixels().any(|pixel| pixel.0 != [0; 3])), is_seen, "{opacity}");
    }
}

#[test]
fn a_tiny_file_of_countless_instances_is_refused_within_little_memory() {
    let room = Room::new();
    let zeros = |count: u32| json!({"componentType": 5126, "count": count, "type": "VEC3"});
    let gltf = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [zeros(3), zeros(20_000_000)],
    });
    room.write("a.gltf", gltf.to_string());
    for verb in ["inspect", "render"] {
        let output = room.command("prlimit", "--as=2000000000").args([PROGRAM, verb, "a.gltf"]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains("a.gltf: too many instances"), "{verb}: {message}");
    }
}

#[test]
fn a_texture_that_does_not_fit_in_memory_is_an_error_and_is_not_cached_as_missing() {
    let room = Room::new();
    room.write("a.obj", "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    room.write("a.mtl", "newmtl a\nmap_Kd vast.png\n");
    image::GrayImage::new(13_000, 13_000).save(room.path("vast.png")).unwrap();
    let output = room.command("prlimit", "--as=2000000000").args([PROGRAM, "prepare", "a.obj"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("vast.png: there is not enough memory"), "{message}");
}
