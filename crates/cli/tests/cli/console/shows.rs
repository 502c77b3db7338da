//! Starting, changing, watching and stopping shows.

use std::path::Path;

use image::imageops::{FilterType, resize};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Console, frames, is_black, log_line, thumbnails};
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
    for (frame, display) in (0..120).flat_map(|frame| [(frame, "left"), (frame, "right")]) {
        let found = room.picture(&format!("watched/{display}/{frame:05}.png"));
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
fn viewpoints_are_kept_by_model_and_a_blackout_lasts_through_a_change() {
    let room = Room::new();
    std::fs::create_dir(room.path("models")).unwrap();
    room.run("generate models/rock.ply --triangles 2000");
    room.write("models/broken.ply", "ply");
    let console = Console::start(&room, "--models models --keep kept -- --scale 0.2");
    let steer = |request| console.ask("steer", request);
    assert_eq!(console.post("steer", &json!("reset")).status, 409);
    console.show(Some("models/rock.ply"));
    let first = thumbnails(&console.state(|state| thumbnails(state).len() == 2));
    steer(json!({"move": {"turn": [0.3, 0.1], "pan": [0, 0], "zoom": 1}}));
    steer(json!({"save": 3}));
    let is_moved = |state: &Value| thumbnails(state).iter().zip(&first).all(|(now, before)| now != before);
    console.state(|state| is_moved(state) && state["status"]["navigation"]["viewpoints"] == json!([3]));
    steer(json!({"move": {"turn": [1e300, -1e300], "pan": [1e300, 0], "zoom": -1e300}}));
    steer(json!("reset"));
    console.state(|state| thumbnails(state) == first);

    steer(json!({"pattern": "black"}));
    steer(json!({"balance": "off"}));
    console.state(|state| state["status"]["controls"]["balance"] == "off");
    assert_eq!(console.show(None)["status"]["navigation"]["viewpoints"], json!([]));
    console.ask("start", json!({"model": "models/broken.ply"}));
    console.state(|state| state["phase"] == "failed");
    let status = &console.show(Some("models/rock.ply"))["status"];
    assert_eq!(status["controls"], json!({"pattern": "black", "tint": false, "balance": "off"}));
    assert!(thumbnails(&console.state(|state| thumbnails(state).len() == 2)).iter().all(is_black));
    steer(json!({"visit": 3}));
    steer(json!({"pattern": null}));
    console.state(|state| is_moved(state) && !thumbnails(state).iter().any(is_black));

    let before = console.poll()["show"].clone();
    console.ask("start", json!({"model": "models/rock.ply", "options": {"up": "z"}}));
    console.state(|state| state["show"] != before && thumbnails(state).len() == 2 && is_moved(state));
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
fn how_a_show_ended_comes_from_its_message_and_its_exit_status_whatever_its_log_says() {
    let room = Room::new();
    std::fs::create_dir(room.path("models")).unwrap();
    // The error that names this file has a second line, which reads like that of an interruption.
    let misleading = "models/a\nerror: interrupted after 3 frames.ply";
    room.write(misleading, "not a model");
    let site = cyclorama_testbed::wall([1, 1], [32, 24], &[0]);
    room.write("wall.toml", &site);
    let console = Console::start(&room, "--site wall.toml --models models");
    let failure_of = |model: Option<&str>| {
        let before = console.poll()["show"].clone();
        console.ask("start", json!({"model": model}));
        let state = console.state(|state| state["show"] != before && state["phase"] == "failed");
        state["failure"].as_str().unwrap().to_owned()
    };

    let failure = failure_of(Some(misleading));
    assert!(failure.contains("interrupted after 3 frames.ply"), "{failure}");

    room.write("wall.toml", "version = 1\nnonsense = 2\n");
    let failure = failure_of(None);
    assert!(failure.starts_with("wall.toml, line 2: ") && failure.contains("nonsense"), "{failure}");
    room.write("wall.toml", &site);

    let end_with = |end| {
        console.show(None);
        signal(only_child(console.process.0.id()), end);
        console.state(|state| state["phase"] != "running")
    };
    let state = end_with(Signal::TERM);
    assert_eq!(state["phase"], "stopped");
    assert_eq!(log_line(&state, "the show was interrupted after").unwrap()["level"], "warning");
    let state = end_with(Signal::KILL);
    assert!(state["failure"].as_str().unwrap().contains("SIGKILL"), "{}", state["failure"]);

    // A show that the operator stops leaves no error in the log.
    let console = Console::start(&room, "--site wall.toml");
    console.show(None);
    console.ask("stop", json!(null));
    let state = console.state(|state| state["phase"] == "stopped");
    assert_eq!(log_line(&state, "interrupted"), None);
}

fn only_child(parent: u32) -> u32 {
    let is_child = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        status.contains(&format!("\nPPid:\t{parent}\n"))
    };
    let pids = std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let children: Vec<u32> = pids.filter(is_child).collect();
    assert_eq!(children.len(), 1);
    children[0]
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
