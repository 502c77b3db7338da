//! `site new`, `site import`, `site draw`, and other systems' files behind `--site`.

use serde_json::{Value, json};

use crate::rooms::{SCREEN, site};
use crate::support::{ROCK, Room};

const EQC: &str = r#"server { config {
    node { host "nowhere.invalid" attributes { launch_command "touch launched" }
        pipe { window { name "wall" viewport [ 0 0 400 300 ] channel { name "c" } } } }
    compound { channel "c" projection { distance 2 fov [ 90 90 ] hpr [ 45 0 0 ] } }
} }"#;

fn show(room: &Room, site: &str) -> Value {
    serde_json::from_str(&room.run(&format!("site show {site} --json"))[0]).unwrap()
}

fn corners(site: &Value, display: usize) -> Value {
    let screen = &site["displays"][display]["viewports"][0]["screen"];
    json!([screen["lower_left"], screen["lower_right"], screen["upper_left"]])
}

fn refusal(room: &Room, arguments: &str, code: i32) -> String {
    let output = room.output(arguments);
    assert_eq!(output.status.code(), Some(code), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_foreign_file_draws_what_its_import_draws_and_launches_nothing() {
    let room = Room::with_rock();
    room.write("lab.eqc", EQC);
    let [toml, log] = room.run("site import lab.eqc");
    assert!(
        toml.contains("#   \"attributes\" (line 2)") && log.contains("not carried over: \"attributes\""),
        "{toml}{log}"
    );
    room.write("lab.toml", toml);
    assert_eq!(show(&room, "lab.eqc"), show(&room, "lab.toml"));
    for name in ["eqc", "toml"] {
        room.render(name, &format!("{ROCK} --site lab.{name} --local 1 --frames 2"));
    }
    room.assert_same_pictures("eqc", "toml", 2);
    assert!(!room.path("launched").exists());
    assert!(refusal(&room, "site import lab.eqc --out lab.toml", 1).contains("--force"));
}

#[test]
fn calibration_moves_with_an_imported_file_and_is_checked_by_show() {
    let room = Room::new();
    let viewport = r#"<Viewport mesh="D:\old\one.data" mask="gone.png"><FisheyeProjection/></Viewport>"#;
    room.write(
        "dome.xml",
        format!(r#"<Cluster><Node><Window><Stereo type="top_bottom"/>{viewport}</Window></Node></Cluster>"#),
    );
    room.write("one.data", "2\n2 2\nbroken");
    let [_, log] = room.run("site import dome.xml --out dome.toml");
    assert!(log.contains("gone.png is missing") && room.read("dome.toml").contains("warp = \"one.data\""), "{log}");
    let site = show(&room, "dome.toml");
    assert_eq!(site, show(&room, "dome.xml"));
    let listed = site["displays"][0]["viewports"].as_array().unwrap().iter();
    let listed: Value = listed.map(|viewport| json!([viewport["eye"], viewport["rect"], viewport["screen"]])).collect();
    assert_eq!(listed, json!([["left", [0, 0, 640, 240], null], ["right", [0, 240, 640, 240], null]]));
    room.write("gone.png", "");
    assert!(room.run("site show dome.toml")[1].contains("one.data: line 3: expected x y u v intensity"));
}

#[test]
fn a_new_wall_has_its_bezels_or_its_overlap() {
    let room = Room::new();
    let wall = "site new wall --rows 2 --columns 3 --size 1000x500 --width 1 --distance 2";
    room.run(&format!("{wall} --bezel 0.02,0.04 --per-node 2 --helpers 1 --hosts a,b --out bezels.toml"));
    let site = show(&room, "bezels.toml");
    assert_eq!(corners(&site, 0), json!([[-1.52, 0.02, -2.0], [-0.52, 0.02, -2.0], [-1.52, 0.52, -2.0]]));
    assert_eq!(corners(&site, 5), json!([[0.52, -0.52, -2.0], [1.52, -0.52, -2.0], [0.52, -0.02, -2.0]]));
    let hosts: Value = site["nodes"].as_array().unwrap().iter().map(|node| node["host"].clone()).collect();
    assert_eq!((hosts, &site["displays"][5]["node"]), (json!(["a", "a", "b", "b"]), &json!("node3")));

    room.run(&format!("{wall} --overlap 100 --out overlap.toml"));
    let site = show(&room, "overlap.toml");
    assert_eq!(corners(&site, 0), json!([[-1.4, -0.05, -2.0], [-0.4, -0.05, -2.0], [-1.4, 0.45, -2.0]]));
    assert_eq!(site["displays"][0]["blend_overlaps"], true);
    assert!(refusal(&room, &format!("{wall} --overlap 300"), 1).contains("half"));
    refusal(&room, &format!("{wall} --overlap 10 --bezel 0.1"), 2);
}

#[test]
fn a_new_cave_and_a_new_dome_resolve_and_are_drawn() {
    let room = Room::new();
    room.run(
        "site new cave --sides right,floor,ceiling --width 4 --height 3 --depth 2 --stereo passive --out cave.toml",
    );
    let site = show(&room, "cave.toml");
    assert_eq!(corners(&site, 0), json!([[2.0, 0.0, -1.0], [2.0, 0.0, 1.0], [2.0, 3.0, -1.0]]));
    assert_eq!(corners(&site, 3), json!([[-2.0, 0.0, 1.0], [2.0, 0.0, 1.0], [-2.0, 0.0, -1.0]]));
    assert_eq!(corners(&site, 4), json!([[-2.0, 3.0, -1.0], [2.0, 3.0, -1.0], [-2.0, 3.0, 1.0]]));
    assert_eq!(site["displays"][3]["viewports"][0]["eye"], "right");
    let [picture, _] = room.run("site draw cave.toml");
    assert_eq!(picture.matches("<polygon").count(), 3 * 6);
    assert!(picture.contains(">floor-left-eye</text>") && !picture.contains("NaN"), "{picture}");

    room.run("site new dome --aperture 165 --tilt 27 --out dome.toml");
    let dome = &show(&room, "dome.toml")["displays"][0]["viewports"][0]["dome"];
    assert_eq!([&dome["aperture"], &dome["tilt"]], [165.0, 27.0]);
    room.run("site draw dome.toml --out dome.svg");
    assert!(room.read("dome.svg").matches("<polyline").count() > 50 && !room.read("dome.svg").contains("NaN"));
    assert!(refusal(&room, "site draw dome.toml --out dome.png", 2).contains("SVG"));
}

#[test]
fn a_new_caves_pictures_have_the_shapes_of_its_walls() {
    let room = Room::new();
    let sizes = |options: &str| {
        let [toml, log] = room.run(&format!("site new cave --width 4 --height 2.5 --depth 3 {options}"));
        room.write("cave.toml", toml);
        let site = show(&room, "cave.toml");
        let sizes: Value = site["displays"].as_array().unwrap().iter().map(|display| display["size"].clone()).collect();
        (sizes, log.contains("not square"))
    };
    assert_eq!(sizes(""), (json!([[900, 750], [1200, 750], [900, 750], [1200, 900]]), false));
    assert_eq!(sizes("--sides back,ceiling --size 1600"), (json!([[1600, 1000], [1600, 1200]]), false));
    assert_eq!(sizes("--sides front --size 1920x1200"), (json!([[1920, 1200]]), false));
    assert_eq!(sizes("--sides floor --size 1920x1200"), (json!([[1920, 1200]]), true));
}

#[test]
fn a_pipe_or_a_folder_is_refused_by_name_wherever_a_site_needs_a_file() {
    let room = Room::new();
    for kind in ["pipe", "folder"] {
        let names = ["site.toml", "more.txt", "warp", "warp.mpcdi", "mask.png", "frustum.csv"];
        let paths = names.map(|name| format!("{kind}-{name}")).join(" ");
        assert!(room.command(if kind == "pipe" { "mkfifo" } else { "mkdir" }, &paths).status().unwrap().success());
        let refused = |arguments: &str, name: &str| {
            let log = refusal(&room, arguments, 1);
            assert!(log.contains(&format!("{kind}-{name}: it is a {kind}")), "{log}");
        };
        refused(&format!("site show {kind}-site.toml"), "site.toml");
        room.write("syzygy.txt", format!("<szg_config><include>{kind}-more.txt</include></szg_config>"));
        refused("site show syzygy.txt", "more.txt");
        room.write("sgct.xml", format!("<Cluster><Node><Window mpcdi='{kind}-warp.mpcdi'/></Node></Cluster>"));
        refused("site show sgct.xml", "warp.mpcdi");

        room.write(&format!("{kind}-mesh.csv"), "0;0;0;0;0;0\n1;0;1;0;1;0\n0;1;0;1;0;1\n1;1;1;1;1;1\n");
        room.write("dot.xyz", "0 0 0\n1 1 1\n");
        for (key, named, at_fault) in
            [("warp", "warp", "warp"), ("blend", "mask.png", "mask.png"), ("warp", "mesh.csv", "frustum.csv")]
        {
            room.write("site.toml", site("", [8, 6], &[("a", format!("{SCREEN}\n{key} = '{kind}-{named}'"))]));
            refused("render dot.xyz --site site.toml", at_fault);
        }
    }
}
