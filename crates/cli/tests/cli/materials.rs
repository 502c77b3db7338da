//! Choosing variants and shading, and glTF's materials and lights across nodes.

use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use crate::support::Room;

const PICTURE: &str = "--size 96x64 --frames 1";

/// Writes a file with a square for each material, one behind the other.
fn write_squares(room: &Room, materials: Value, edit: impl FnOnce(&mut Value)) {
    let corners = [[-1.0_f32, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
    room.write("a.bin", Vec::from_iter(corners.iter().flat_map(|&[x, y]| [x, y, 0.3 * x]).flat_map(f32::to_le_bytes)));
    let numbers = 0..materials.as_array().unwrap().len();
    let mesh = |material| json!({"primitives": [{"attributes": {"POSITION": 0}, "mode": 5, "material": material}]});
    let node = |mesh| json!({"mesh": mesh, "translation": [0, 0, -(mesh as f64)]});
    let mut gltf = json!({
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "a.bin", "byteLength": 48}],
        "bufferViews": [{"buffer": 0, "byteLength": 48}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}],
        "meshes": Vec::from_iter(numbers.clone().map(mesh)),
        "nodes": Vec::from_iter(numbers.map(node)),
        "materials": materials,
    });
    edit(&mut gltf);
    room.write("a.gltf", gltf.to_string());
}

fn picture(room: &Room, arguments: &str) -> RgbImage {
    let _ = std::fs::remove_dir_all(room.path("out"));
    room.run(&format!("render {arguments} {PICTURE} --out out"));
    let display = room.path("out").read_dir().unwrap().next().unwrap().unwrap().file_name();
    room.picture(&format!("out/{}/00000.png", display.display()))
}

fn middle(room: &Room, arguments: &str) -> [u8; 3] {
    picture(room, arguments)[(48, 32)].0
}

#[test]
fn a_variant_is_listed_and_chosen_by_an_option_or_a_key() {
    let room = Room::new();
    let unlit =
        |color| json!({"pbrMetallicRoughness": {"baseColorFactor": color}, "extensions": {"KHR_materials_unlit": {}}});
    write_squares(&room, json!([unlit([1, 0, 0, 1]), unlit([0, 0, 1, 1])]), |gltf| {
        gltf["extensions"]["KHR_materials_variants"]["variants"] = json!([{"name": "Fire"}, {"name": "Sea"}]);
        let mappings = json!({"mappings": [{"material": 1, "variants": [1]}]});
        gltf["meshes"][0]["primitives"][0]["extensions"]["KHR_materials_variants"] = mappings;
    });
    assert!(room.run("inspect a.gltf --json")[0].contains(r#""variants":["Fire","Sea"]"#));
    assert_eq!(middle(&room, "a.gltf"), [255, 0, 0]);
    assert_eq!(middle(&room, "a.gltf --variant Sea"), [0, 0, 255]);
    room.write("a.show.toml", "version = 1\n[[cue]]\n[[cue.item]]\nfile = \"a.gltf\"\nvariant = \"Sea\"\n");
    assert_eq!(middle(&room, "a.show.toml --variant Fire"), [0, 0, 255]);

    let refused = room.output(&format!("render a.gltf --variant Moss {PICTURE}"));
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains(r#"it has "Fire", "Sea""#));
}

#[test]
fn a_scan_shows_its_very_colours_in_the_full_look_unless_the_user_has_it_lit() {
    const COLOR: [u8; 3] = [250, 120, 10];
    let room = Room::new();
    RgbImage::from_pixel(2, 2, Rgb(COLOR)).save(room.path("a.png")).unwrap();
    room.write("a.mtl", "newmtl skin\nKs 0 0 0\nmap_Kd a.png\n");
    let corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 1";
    room.write("a.obj", format!("mtllib a.mtl\n{corners}\nusemtl skin\nf 1/1 2/1 3/2 4/2\n"));
    room.write("a.show.toml", "version = 1\n[[cue]]\n[[cue.item]]\nfile = \"a.obj\"\nshading = \"unlit\"\n");
    for arguments in ["a.obj --look full", "a.obj --shading unlit", "a.show.toml --shading lit"] {
        assert_eq!(middle(&room, arguments), COLOR, "{arguments}");
    }
    for arguments in ["a.obj --look full --shading lit", "a.obj"] {
        assert_ne!(middle(&room, arguments), COLOR, "{arguments}");
    }
}

#[test]
fn glass_layers_and_lights_are_the_same_in_every_split() {
    let room = Room::new();
    let dielectric = |color, extensions| json!({"pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0, "roughnessFactor": 0.2}, "extensions": extensions});
    let glass = json!({"KHR_materials_transmission": {"transmissionFactor": 1}, "KHR_materials_volume": {"thicknessFactor": 1}});
    let varnish = json!({"KHR_materials_clearcoat": {"clearcoatFactor": 1}});
    let materials = json!([dielectric([1.0, 0.8, 0.5, 1.0], glass), dielectric([0.1, 0.2, 0.8, 1.0], varnish)]);
    write_squares(&room, materials, |gltf| {
        gltf["extensions"]["KHR_lights_punctual"]["lights"] = json!([{"type": "point", "intensity": 3}]);
        let lamp = json!({"translation": [-0.3, 0.2, 1], "extensions": {"KHR_lights_punctual": {"light": 0}}});
        gltf["nodes"].as_array_mut().unwrap().push(lamp);
    });
    let options = "a.gltf --look full --no-shadows --no-occlusion --samples 1";
    let alone = picture(&room, options);
    assert!(picture(&room, &format!("{options} --local 3 --balance estimate")) == alone);
    let by_data = picture(&room, &format!("{options} --local 3 --split data"));
    let worst = std::iter::zip(alone.iter(), by_data.iter()).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(worst <= Some(2), "{worst:?}");
}
