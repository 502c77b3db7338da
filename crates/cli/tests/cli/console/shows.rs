//! Starting, changing, watching and stopping shows.

use std::path::Path;

use image::imageops::{FilterType, resize};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{
    BLUE, Console, GALLERY, GREEN, RED, frames, gallery, has_color, is_black, is_settled, log_line, thumbnails,
};
use crate::support::{ROCK, Room, signal, until};

#[test]
fn thumbnails_are_the_displays_made_small_and_leave_the_pictures_alone() {
    let room = Room::with_rock();
    let alone = room.render("alone", &format!("{ROCK} --local 1"));
    let options = "--models . -- --path path.txt --scale 0.3 --frames 120 --out watched";
    let console = Console::start(&room, options);
    let name = format!("{}/rock.ply", room.path("").file_name().unwrap().display());
    console.ask("start", json!({"model": name}));
    let count = std::cell::Cell::new(0);
    console.state(|state| {
        count.set(count.get().max(thumbnails(state).len()));
        state["show"] == 1 && state["phase"] == "stopped"
    });
    assert_eq!(count.get(), 2);
    // The console's show begins with one frame in which it has no cue yet.
    for (frame, display) in (0..119).flat_map(|frame| [(frame, "left"), (frame, "right")]) {
        let found = room.picture(&format!("watched/{display}/{:05}.png", frame + 1));
        assert!(found == room.picture(&format!("alone/{display}/{:05}.png", frame % alone.len())), "{display} {frame}");
    }

    room.render("bars", "--pattern bars");
    let console = Console::start(&room, "-- --pattern bars");
    console.show(None);
    let small = thumbnails(&console.state(|state| thumbnails(state).len() == 2));
    for (found, display) in small.iter().zip(["left", "right"]) {
        assert_eq!(found.dimensions(), (333, 375));
        // Coarser still, since JPEG rings at the bands' edges.
        let whole = room.picture(&format!("bars/{display}/00000.png"));
        let [expected, found] = [&whole, found].map(|picture| resize(picture, 16, 18, FilterType::Triangle));
        let worst = expected.iter().zip(found.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(worst < 12, "{display} is off by {worst}");
    }
}

#[test]
fn one_process_plays_file_after_file_and_a_damaged_one_leaves_the_good_one_on_the_wall() {
    let room = gallery();
    room.write("models/broken.ply", "ply");
    let console = Console::start(&room, GALLERY);
    assert_eq!(console.refusal("steer", json!("reset")), "no show runs");
    console.show(Some("models/red.png"));
    console.pictures(|pictures| has_color(pictures, RED));
    let pid = console.show_pid();

    console.show(Some("models/rock.ply"));
    let first = console.fresh_pictures();
    console.ask("steer", json!({"move": {"turn": [1e300, -1e300], "pan": [1e300, 0], "zoom": -1e300}}));
    console.ask("steer", json!("reset"));
    assert!(console.fresh_pictures() == first);
    console.ask("steer", json!({"move": {"turn": [0.3, 0.1], "pan": [0, 0], "zoom": 1}}));
    let turned = console.fresh_pictures();
    assert!(turned != first);

    // Neither of these loads the rock again, which would reset the view.
    let edition = console.poll()["player"]["edition"].clone();
    assert_eq!(console.show(Some("models/rock.ply"))["player"]["edition"], edition);
    console.ask("start", json!({"model": "models/broken.ply"}));
    let state = console.state(|state| is_settled(state) && !state["rejected"].is_null());
    assert!(state["rejected"]["cause"].as_str().unwrap().contains("broken.ply"), "{}", state["rejected"]);
    assert_eq!(state["shown"]["file"], "models/rock.ply");
    assert!(console.fresh_pictures() == turned);

    // A blackout lasts through a change, and a file that has changed is read again.
    console.ask("steer", json!({"blackout": true}));
    assert!(console.show(Some("models/red.png"))["rejected"].is_null());
    console.pictures(|pictures| pictures.iter().all(is_black));
    console.ask("steer", json!({"blackout": false}));
    console.pictures(|pictures| has_color(pictures, RED));
    room.write("models/red.png", std::fs::read(room.path("models/blue.png")).unwrap());
    console.show(Some("models/red.png"));
    console.pictures(|pictures| has_color(pictures, BLUE));
    assert_eq!(console.show_pid(), pid);
}

#[test]
fn a_show_file_is_stepped_paused_and_previewed_and_goes_on_after_a_damaged_model() {
    let room = gallery();
    room.write("models/broken.ply", "ply");
    let cues = ["red.png", "broken.ply", "green.png", "blue.png"]
        .map(|file| format!("[[cue]]\nseconds = 900\n[[cue.item]]\nfile = '{file}'\n"));
    room.write("models/day.show.toml", format!("version = 1\n{}", cues.concat()));
    let console = Console::start(&room, &format!("{GALLERY} --keep kept"));
    console.ask("document", json!({"open": {"name": "models/day.show.toml", "discard": false}}));
    let state = console.poll();
    let cues = state["document"]["cues"].as_array().unwrap();
    let at_cue = |cue: usize| console.state(|state| is_settled(state) && state["player"]["current"]["cue"] == cue);

    // The thumbnails are of cues that have not been shown yet.
    let keys: Value = cues.iter().map(|cue| cue["preview"].clone()).collect();
    let is_complete = |previews: &Value| previews.as_object().unwrap().len() == 4;
    let previews = super::watch(&room, || console.ask("previews", keys.clone()), is_complete);
    for (cue, color) in cues.iter().zip([Some(RED), None, Some(GREEN), Some(BLUE)]) {
        let preview = previews[cue["preview"].as_str().unwrap()].as_str().map(super::decode);
        assert_eq!(preview.is_some(), color.is_some());
        assert!(preview.zip(color).is_none_or(|(preview, color)| has_color(&[preview], color)), "{cue}");
    }
    assert_eq!(console.ask("previews", json!(["../token"])), json!({}));

    console.show(Some("models/day.show.toml"));
    assert_eq!(console.refusal("cue", json!("back")), "this is the first cue");
    let player = &console.state(|state| state["player"]["next"] == 2)["player"];
    assert!(player["cues"][1]["failure"].as_str().unwrap().contains("broken.ply"), "{player}");
    console.ask("cue", json!("next"));
    at_cue(2);
    console.pictures(|pictures| has_color(pictures, GREEN));
    console.ask("document", json!({"play": {"cue": cues[3]["id"]}}));
    at_cue(3);
    console.ask("cue", json!("back"));
    at_cue(2);
    console.ask("cue", json!("pause"));
    let paused = console.state(|state| state["player"]["is_paused"] == true);

    // Neither a tap on the show nor one on a damaged model moves it from its place.
    console.show(Some("models/day.show.toml"));
    console.ask("start", json!({"model": "models/broken.ply"}));
    let is_back =
        |state: &Value| is_settled(state) && !state["rejected"].is_null() && state["player"]["is_paused"] == true;
    let later = console.state(is_back);
    assert_eq!(later["player"]["current"], paused["player"]["current"]);
    console.ask("cue", json!("resume"));
    console.state(|state| state["player"]["seconds_left"].as_f64() < later["player"]["seconds_left"].as_f64());

    // Another run has the thumbnails at once.
    drop(console);
    let console = Console::start(&room, &format!("{GALLERY} --keep kept"));
    console.ask("document", json!({"open": {"name": "models/day.show.toml", "discard": false}}));
    assert_eq!(console.ask("previews", keys).as_object().unwrap().len(), 3);
    assert_eq!(console.poll()["phase"], "stopped");
}

#[test]
fn the_catalogue_has_shows_but_no_textures_and_no_tiles() {
    let room = Room::new();
    for folder in ["models/maps", "models/map_files/0", "models/holiday_files"] {
        std::fs::create_dir_all(room.path(folder)).unwrap();
    }
    let gltf = |uri: &str| json!({"images": [{"uri": uri}, {"bufferView": 0}]}).to_string();
    let json = gltf("packed.png");
    room.write(
        "models/a.glb",
        [&b"glTF\x02\0\0\0\0\0\0\0"[..], &(json.len() as u32).to_le_bytes(), b"JSON", json.as_bytes(), b"BIN"].concat(),
    );
    room.write("models/b.gltf", gltf("maps/two%20words.png"));
    room.write("models/c.mtl", "newmtl wood\r\nmap_Kd -s 2 2 1 maps\\Old Oak.JPG\r\nbump C:\\Users\\me\\bumps.png\r\n");
    room.write("models/d.ply", "ply\nformat ascii 1.0\ncomment TextureFile scan.png\nend_header\n");
    let textures =
        ["packed.png", "maps/two words.png", "maps/old oak.jpg", "bumps.png", "scan.png", "map_files/0/0_0.jpg"];
    for name in textures.into_iter().chain([
        "map.dzi",
        "talk.pdf",
        "maps/scan.png",
        "holiday_files/beach.jpg",
        "day.show.toml",
        "site.toml",
    ]) {
        room.write(&format!("models/{name}"), "");
    }
    let console = Console::start(&room, "--models models");
    let names = || {
        let files = console.ask("models", json!(null))["listing"]["files"].take();
        Vec::from_iter(files.as_object().unwrap().keys().map(|name| name["models/".len()..].to_owned()))
    };
    assert_eq!(
        names(),
        [
            "a.glb",
            "b.gltf",
            "d.ply",
            "day.show.toml",
            "holiday_files/beach.jpg",
            "map.dzi",
            "maps/scan.png",
            "talk.pdf"
        ]
    );
    room.write("models/d.ply", "ply\n");
    assert!(names().contains(&"scan.png".into()));
}

#[test]
fn the_balancer_changes_while_the_show_runs_and_a_lost_node_is_reported() {
    let room = Room::with_rock();
    room.write("corner.txt", "0 0 0\n1 -1.5 0.6 -3 0 0 0\n");
    let console = Console::start(&room, "-- rock.ply --path corner.txt --scale 0.3 --exact --stats live.jsonl");
    console.show(None);
    let is_helped = |state: &Value| {
        state["status"]["pace"]["tasks"].as_array().unwrap().iter().any(|task| task["node"] != task["display"])
    };
    for (balance, helps) in [("estimate", true), ("off", false), ("feedback", true), ("off", false)] {
        console.ask("steer", json!({"balance": balance}));
        console.state(|state| state["status"]["controls"]["balance"] == balance && is_helped(state) == helps);
    }
    signal(room.stats("live.jsonl").last().unwrap().nodes[1].pid, Signal::KILL);
    let state = console.state(|state| log_line(state, "node \"right\" has joined").is_some());
    for (words, level) in [("node \"right\" ended", "warning"), ("node \"right\" has joined", "info")] {
        let line = log_line(&state, words).unwrap();
        assert!(line["level"] == level && line["node"] == "right", "{line}");
    }
    console.state(|later| frames(later) > frames(&state) && later["status"]["nodes"][1]["health"] == "drawing");
}

#[test]
fn it_says_why_a_show_failed_and_takes_its_show_along_when_it_dies() {
    let room = Room::new();
    let mut command = room.command(crate::support::PROGRAM, &format!("console --listen {}", super::loopback()));
    command.env_remove("XDG_RUNTIME_DIR");
    let console = Console::of(&room, command);
    console.ask("start", json!({"model": null}));
    let failure = console.state(|state| state["phase"] == "failed")["failure"].to_string();
    assert!(failure.starts_with(r#""node \""#) && failure.contains("there is no desktop"), "{failure}");

    for end in [Signal::TERM, Signal::KILL] {
        let mut console = Console::start(&room, "-- --scale 0.1 --stats live.jsonl");
        console.show(None);
        until(|| !room.stats("live.jsonl").is_empty(), || "the show writes no stats".into());
        let nodes = room.stats("live.jsonl").pop().unwrap().nodes;
        std::fs::remove_file(room.path("live.jsonl")).unwrap();
        signal(console.process.0.id(), end);
        assert_eq!(console.process.exit_code(), (end == Signal::TERM).then_some(0));
        let is_gone = || nodes.iter().all(|node| !Path::new(&format!("/proc/{}/exe", node.pid)).exists());
        until(is_gone, || "the nodes outlive the console".into());
    }
}
