//! Sections and named parts, as the command has them.

use crate::pictures::ODD_SITE;
use crate::support::{ROCK, Room};

/// A cube as an object of an OBJ file.
fn cube(name: &str, [x, y, z]: [f32; 3], half: f32) -> String {
    let mut text = format!("o {name}\n");
    for corner in 0..8 {
        let step = |bit: u32| if corner & bit == 0 { -half } else { half };
        text += &format!("v {} {} {}\n", x + step(1), y + step(2), z + step(4));
    }
    for face in [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]] {
        text += &format!("f {}\n", face.map(|corner: i32| (corner - 8).to_string()).join(" "));
    }
    text
}

#[test]
fn a_cut_scene_is_one_nodes_picture_in_every_split() {
    let room = Room::with_rock();
    room.write("site.toml", ODD_SITE);
    room.write("cubes.obj", cube("core", [0.0; 3], 0.3) + &cube("pin", [0.3, 0.1, 0.0], 0.15));
    room.write("glass.mtl", "newmtl glass\nKd 0 1 0\nd 0.5\n");
    room.write("glass.obj", format!("mtllib glass.mtl\nusemtl glass\n{}", cube("glass", [-0.6, 0.0, 0.2], 0.3)));
    let show = format!("cubes.obj {ROCK} --site site.toml --frames 4 --exact");
    room.render("whole", &show);
    // With the glass, a split by data cuts space into cells.
    for (name, more) in [("opaque", ""), ("blended", "glass.obj")] {
        let show = format!("{more} {show} --section z=0.1 --section -y=-0.4");
        room.render(name, &show);
        assert!(room.difference(name, "whole").0 > 0.01);
        room.render("screen", &format!("{show} --local 3 --balance feedback"));
        assert_eq!(room.difference(name, "screen"), (0.0, 0), "{name}");
        room.render("data", &format!("{show} --local 3 --split data"));
        let (differing, worst) = room.difference(name, "data");
        assert!(if more.is_empty() { differing <= 1e-4 } else { worst <= 2 }, "{name}: {differing}, {worst}");
    }
}

#[test]
fn the_options_cut_in_the_scenes_coordinates() {
    let room = Room::new();
    room.write("cubes.obj", cube("low", [0.0, 0.0, -1.0], 0.5) + &cube("high", [0.0, 0.0, 1.0], 0.5));
    room.write("path.txt", "0 0 0\n1 0 0 -4 0 0 0\n");
    // Whether the upper and the lower half of a picture show anything.
    let halves = |options: &str| {
        room.render(
            "out",
            &format!("cubes.obj --up z --path path.txt --frames 1 --scale 0.2 --shading mask {options}"),
        );
        let picture = room.picture("out/left/00000.png");
        let (upper, lower) = picture.as_raw().split_at(picture.len() / 2);
        [upper, lower].map(|half| half.contains(&255))
    };
    assert_eq!(halves("--section y=0"), [false, true]);
    assert_eq!(halves("--section -y=0"), [true, false]);
    assert_eq!(halves("--section-box -0.2,0.9,-0.2,0.2,1.1,0.2"), [true, false]);

    let refused = [
        ("--section w=1", "as in x=0"),
        ("--section x=nan", "as in x=0"),
        ("--section-box 1,2,3", "six coordinates"),
        ("--section-box 0,0,0,1,0,1", "must differ"),
        ("--section-box 0,0,0,1,1,1 --section x=0 --section y=0 --section z=0", "at most 8"),
    ];
    for (options, cause) in refused {
        let output = room.output(&format!("render cubes.obj {options}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{options}: {said}");
    }
}

#[test]
fn inspect_prints_the_tree_of_parts() {
    let room = Room::new();
    let tree = |name: &str, contents: &str| {
        room.write(name, contents);
        room.run(&format!("inspect {name} --parts"))[0].clone()
    };
    let vertices = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 1\n";
    let faces = "f 1 2 3\no pump\nf 1 2 4\ng lid\nf 2 3 4\no empty\no rod\nf 1 3 4\n";
    assert_eq!(
        tree("flat.obj", &format!("{vertices}s off\n{faces}")),
        "0  pump\n1    pump\n2    lid\n3  rod\n4  unnamed\n"
    );
    // These groups are patches of one smooth surface.
    assert_eq!(tree("smooth.obj", &format!("{vertices}{faces}")), "it has no named parts\n");

    let facet = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n";
    let solid = |name: &str| format!("solid {name}\n{facet}endsolid\n");
    assert_eq!(tree("two.stl", &(solid("the inlet") + &solid(""))), "0  the inlet\n1  solid 2\n");
    assert_eq!(tree("one.stl", &solid("all")), "it has no named parts\n");

    let mesh = r#"{"name": "bolt", "primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}"#;
    let gltf = format!(
        r#"{{"asset": {{"version": "2.0"}}, "meshes": [{mesh}], "bufferViews": [{{"buffer": 0, "byteLength": 12}}],
        "buffers": [{{"byteLength": 12, "uri": "data:application/octet-stream;base64,AAAAAAAAAAAAAAAA"}}],
        "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 1, "type": "VEC3"}}],
        "nodes": [{{"name": "frame", "children": [1, 2]}}, {{"name": "camera"}}, {{"mesh": 0}}]}}"#
    );
    assert_eq!(tree("a.gltf", &gltf), "0  frame\n1    bolt\n");
    let json = r#"[{"name":"frame","parent":null},{"name":"bolt","parent":0}]"#;
    assert_eq!(room.run("inspect a.gltf --parts --json")[0].trim(), json);
}
