//! What the console does when its show's process, or a node, ends.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Console, GALLERY, GREEN, frames, gallery, has_color, is_black, is_settled, log_line};
use crate::support::{Room, signal, until};

const SHOW: &str = "version = 1
cue = [{ item = [{ file = 'red.png' }] }, { seconds = 900, item = [{ file = 'green.png' }] }]
";

/// Kills the show's process, and removes the pictures that it wrote before the console can start another.
fn kill_show(console: &Console<'_>) {
    let show = console.show_pid();
    signal(console.process.0.id(), Signal::STOP);
    signal(show, Signal::KILL);
    let is_removed = || fs::remove_dir_all(console.room.path("frames")).is_ok();
    let removed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| until(is_removed, || "no frames".into())));
    signal(console.process.0.id(), Signal::CONT);
    removed.unwrap();
}

/// Every frame that the present process has written, from its first.
#[track_caller]
fn assert_no_frame_lit(room: &Room) {
    until(|| room.path("frames/d0/00010.png").exists(), || room.read("console.log"));
    for frame in 0..10 {
        assert!(is_black(&room.picture(&format!("frames/d0/{frame:05}.png"))), "frame {frame} is lit");
    }
}

#[test]
fn after_a_crash_or_a_failure_the_show_comes_back_at_its_cue_paused_and_dark_from_its_first_frame() {
    let room = gallery();
    room.write("models/day.show.toml", SHOW);
    let site = room.read("wall.toml");
    // A test pattern would light the room even before any cue.
    let console = Console::start(&room, &format!("{GALLERY} -- --pattern white --out frames"));
    console.show(Some("models/day.show.toml"));
    console.ask("cue", json!("next"));
    console.ask("cue", json!("pause"));
    console.ask("steer", json!({"balance": "off"}));
    console.ask("steer", json!({"blackout": true}));
    let is_in_place = |state: &Value| {
        let controls = json!({"pattern": "white", "blackout": true, "tint": false, "balance": "off"});
        let player = &state["player"];
        is_settled(state)
            && player["current"]["cue"] == 1
            && player["is_paused"] == true
            && state["status"]["controls"] == controls
    };
    console.state(is_in_place);

    kill_show(&console);
    let state = console.state(|state| state["show"] == 2 && is_in_place(state));
    assert_no_frame_lit(&room);
    assert!(state["crashes"]["count"] == 1 && state["crashes"]["cause"].to_string().contains("SIGKILL"), "{state}");

    // A show that cannot start again is given up, with the cause, until the operator tries again.
    room.write("wall.toml", "version = 1\nnonsense = 2\n");
    kill_show(&console);
    let state = console.state(|state| state["phase"] == "failed");
    let failure = state["failure"].as_str().unwrap();
    assert!(failure.contains("given up after 5 crashes") && failure.contains("wall.toml, line 2: "), "{failure}");
    assert!(state["is_blacked_out"] == true && state["crashes"]["count"] == 5, "{state}");
    room.write("wall.toml", site);
    console.ask("retry", json!(null));
    console.state(is_in_place);
    assert_no_frame_lit(&room);

    // An option of the whole show starts another process in the same way.
    let pid = console.show_pid();
    let number = console.poll()["show"].clone();
    console.ask("option", json!({"of": "show", "name": "samples", "value": "4"}));
    console.state(|state| state["show"] != number && is_in_place(state));
    assert_ne!(console.show_pid(), pid);
    assert!(fs::read_to_string(format!("/proc/{}/cmdline", console.show_pid())).unwrap().contains("--samples=4"));
    console.ask("steer", json!({"pattern": null}));
    console.ask("steer", json!({"blackout": false}));
    console.pictures(|pictures| has_color(pictures, GREEN));
}

#[test]
fn a_blackout_can_be_set_before_the_show_starts_and_lasts_through_a_stop() {
    let room = gallery();
    let console = Console::start(&room, &format!("{GALLERY} -- --out frames"));
    console.ask("steer", json!({"blackout": true}));
    for _ in 0..2 {
        console.show(Some("models/red.png"));
        assert_no_frame_lit(&room);
        console.ask("stop", json!(null));
        let state = console.state(|state| state["phase"] == "stopped");
        assert!(state["is_blacked_out"] == true && state["shown"].is_null(), "{state}");
        // A show that the operator stops leaves no error in the log.
        assert_eq!(log_line(&state, "interrupted"), None);
        fs::remove_dir_all(room.path("frames")).unwrap();
    }
    console.refusal("retry", json!(null));
}

#[test]
fn a_show_that_never_started_or_was_told_to_end_is_not_started_again() {
    let room = gallery();
    let site = room.read("wall.toml");
    let console = Console::start(&room, GALLERY);
    room.write("wall.toml", "version = 1\nnonsense = 2\n");
    console.ask("start", json!({"model": null}));
    let state = console.state(|state| state["phase"] == "failed");
    let failure = state["failure"].as_str().unwrap();
    assert!(failure.starts_with("wall.toml, line 2: ") && failure.contains("nonsense"), "{failure}");
    assert!(state["show"] == 1 && state["crashes"].is_null(), "{state}");

    room.write("wall.toml", site);
    console.show(None);
    signal(console.show_pid(), Signal::TERM);
    let state = console.state(|state| state["phase"] != "running");
    assert_eq!(state["phase"], "stopped");
    assert_eq!(log_line(&state, "the show was interrupted after").unwrap()["level"], "warning");
}

#[test]
fn a_nodes_crashes_are_counted_with_the_time_and_cause_of_the_last_and_outlast_the_shows_process() {
    let room = gallery();
    let console = Console::start(&room, &format!("{GALLERY} -- --stats live.jsonl"));
    console.show(Some("models/rock.ply"));
    let crash_node = || {
        let count = console.poll()["node_crashes"]["n1"]["count"].as_u64();
        let has_both = || room.stats("live.jsonl").last().is_some_and(|frame| frame.nodes.len() == 2);
        until(has_both, || room.read("console.log"));
        signal(room.stats("live.jsonl").last().unwrap().nodes[1].pid, Signal::KILL);
        let crashed = console.state(|state| state["node_crashes"]["n1"]["count"].as_u64() > count);
        // The record stays when the node is well again.
        console.state(|state| {
            let node = &state["status"]["nodes"][1];
            frames(state) > frames(&crashed) && node["health"] == "drawing" && node["trouble"] == ""
        })["node_crashes"]["n1"]
            .take()
    };
    let first = crash_node();
    assert!(super::NODE_CAUSES.iter().any(|cause| first["cause"].to_string().contains(cause)), "{first}");

    signal(console.show_pid(), Signal::KILL);
    let state = console.state(|state| state["show"] == 2 && is_settled(state));
    assert!(state["node_crashes"]["n1"]["count"].as_u64() >= first["count"].as_u64(), "{state}");
    let second = crash_node();
    for key in ["count", "time"] {
        assert!(second[key].as_u64() > first[key].as_u64(), "{first} {second}");
    }
}
