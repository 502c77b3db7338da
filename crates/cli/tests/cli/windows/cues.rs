//! Shows that play in windows, and all the ways to step through them.

use std::net::UdpSocket;
use std::process::Command;

use rosc::{OscMessage, OscPacket, OscType};
use rustix::process::Signal;
use serde_json::Value;

use super::{Desktop, screenshot};
use crate::cues::{BLACK, BLUE, GREEN, RED, cue, room_with_slides, write_show};
use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, Running, signal, until};

const VIEW: &str = "view day.show.toml --scale 0.3";
const UNIT: &str = include_str!("../../../../../packaging/systemd/cyclorama-show.service");

#[track_caller]
fn await_color(room: &Room, color: [u8; 3]) {
    let found = || screenshot(room)[(96, 100)].0;
    until(|| found() == color, || format!("{:?} is not {color:?}\n{}", found(), room.read("log")));
}

pub(super) fn status(room: &Room) -> Value {
    serde_json::from_str(&room.run("show status --json")[0]).unwrap()
}

fn restart(room: &Room, command: Command) -> Running {
    std::fs::remove_file(room.path("live.jsonl")).ok();
    room.start(command)
}

fn three_slides(room: &Room, keys: &str) {
    let cues =
        [cue("red.png", ""), cue("green.png", "name = \"Middle\"\nseconds = 5000"), cue("blue.png", "fade = 0.1")];
    write_show(room, keys, &cues);
}

pub(super) fn free_port() -> u16 {
    UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(super) fn send_osc(port: u16, address: &str, args: Vec<OscType>) {
    let packet = rosc::encoder::encode(&OscPacket::Message(OscMessage { addr: address.into(), args })).unwrap();
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&packet, ("127.0.0.1", port)).unwrap();
}

#[test]
fn keys_the_command_line_and_osc_step_through_the_cues() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    let port = free_port();
    three_slides(&room, &format!("osc = {port}"));
    let _view = room.start(desktop.command(PROGRAM, VIEW));
    await_color(&room, RED);

    desktop.act("search --name Cyclorama:.right windowfocus --sync");
    for (keys, color) in [
        ("space", GREEN),
        ("Next", BLUE),
        ("Left", GREEN),
        ("Home", RED),
        ("g 3 Return", BLUE),
        ("b", BLACK),
        ("b", BLUE),
    ] {
        desktop.act(&format!("key {keys}"));
        await_color(&room, color);
    }
    desktop.act("key k");
    until(|| status(&room)["paused"] == true, || room.read("log"));

    let refusal = room.output("show next");
    assert!(refusal.status.code() == Some(1) && String::from_utf8_lossy(&refusal.stderr).contains("the last cue"));
    for (verb, color) in [
        ("go 1", RED),
        ("next", GREEN),
        ("back", RED),
        ("blackout", BLACK),
        ("go Middle", BLACK),
        ("blackout off", GREEN),
    ] {
        room.run(&format!("show {verb}"));
        await_color(&room, color);
    }
    assert_eq!(status(&room)["seconds_left"], 5000.0);
    assert!(room.run("show status")[0].contains(">  2  Middle  (5000 s left)\n   3  blue.png  (next)\nIt is paused."));
    room.run("show resume");
    until(|| status(&room)["seconds_left"].as_f64().unwrap() < 5000.0, || "the clock stands still".into());

    // A button's release is no second press.
    send_osc(port, "/cyclorama/back", vec![OscType::Float(1.0)]);
    send_osc(port, "/cyclorama/next", vec![OscType::Float(0.0)]);
    send_osc(port, "/cyclorama/pause", vec![]);
    until(|| status(&room)["paused"] == true, || room.read("log"));
    await_color(&room, RED);
    for (address, argument, color) in
        [("go", 3, BLUE), ("blackout", 1, BLACK), ("blackout", 0, BLUE), ("go/Middle", 1, GREEN)]
    {
        send_osc(port, &format!("/cyclorama/{address}"), vec![OscType::Int(argument)]);
        await_color(&room, color);
    }
}

#[test]
fn the_wands_buttons_step_through_the_cues_once_for_each_press() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    let port = free_port();
    let wand = format!("[wand]\nosc = \"127.0.0.1:{port}\"\naddress = \"/wand\"");
    room.write("site.toml", site(&wand, [100, 100], &[("only", SCREEN)]));
    three_slides(&room, "");
    let _view = room.start(desktop.command(PROGRAM, "view day.show.toml --site site.toml"));

    let frames_pass = || {
        let frames = room.stats("live.jsonl").len();
        until(|| room.stats("live.jsonl").len() > frames + 5, || room.read("log"));
    };
    until(|| status(&room)["cue"] == 1, || room.read("log"));
    for (button, key, expected) in [
        (0, "cue", Value::from(2)),
        (0, "cue", 3.into()),
        (1, "cue", 2.into()),
        (4, "cue", 1.into()),
        (2, "paused", true.into()),
        (3, "blackout", true.into()),
    ] {
        for state in [1, 0] {
            send_osc(port, "/wand", vec![OscType::Float(0.0); 3]);
            send_osc(port, "/wand/button", vec![OscType::Int(button), OscType::Int(state)]);
            frames_pass();
        }
        until(|| status(&room)[key] == expected, || format!("button {button}: {}", status(&room)));
    }
}

/// The descriptors and the kilobytes of memory of the coordinator and of each node.
fn resources(room: &Room, view: &Running) -> Vec<[u64; 2]> {
    let nodes = room.stats("live.jsonl").swap_remove(3).nodes;
    let of = |pid: u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64;
        [descriptors, resident.trim_end_matches("kB").trim().parse().unwrap()]
    };
    nodes.iter().map(|node| node.pid).chain([view.0.id()]).map(of).collect()
}

#[test]
fn the_desktop_never_shows_between_cues_and_nothing_piles_up() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::with_options(&room, "-screen 0 400x300x24 -wr") else { return };
    room.run("generate rock.ply --triangles 2000");
    let cues = [
        cue("red.png", "seconds = 0.001"),
        cue("rock.ply", "seconds = 0.02\nfade = 0.02\nturntable = 1"),
        cue("damaged.png", "seconds = 0.001"),
        cue("green.png", "seconds = 0.001") + "picture = \"panorama\"\n",
        cue("blue.png", "seconds = 0.02\nfade = 0.01") + "rect = [0, 0, 0.5, 0.5]\n",
    ];
    write_show(&room, "loop = true", &cues);
    let view = room.start(desktop.command(PROGRAM, VIEW));
    assert_eq!(screenshot(&room)[(399, 299)].0, [255; 3]);

    let changes = || room.read("log").lines().filter(|line| line.starts_with("cue ")).count();
    let watch_until = |count: usize| {
        let has_ended = || {
            let screen = screenshot(&room);
            let white = screen.enumerate_pixels().find(|&(x, y, pixel)| x < 384 && y < 216 && pixel.0 == [255; 3]);
            assert_eq!(white, None);
            changes() >= count
        };
        until(has_ended, || room.read("log"));
    };
    watch_until(60);
    let before = resources(&room, &view);
    watch_until(160);
    for ([descriptors, kilobytes], after) in before.iter().zip(resources(&room, &view)) {
        assert!(after[0] <= descriptors + 6 && after[1] < kilobytes + 20_000, "{before:?}, then {after:?}");
    }
}

#[test]
fn the_unit_brings_a_crashed_show_back_at_its_cue_and_blacked_out() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    three_slides(&room, "");
    std::fs::create_dir_all(room.path("config/cyclorama")).unwrap();
    std::os::unix::fs::symlink("../../day.show.toml", room.path("config/cyclorama/day.show.toml")).unwrap();
    room.write("config/cyclorama/site.toml", site("", [192, 200], &[("only", SCREEN)]));
    assert!(["Restart=always", "WantedBy=default.target"].iter().all(|line| UNIT.lines().any(|found| found == *line)));
    let line = UNIT.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/bin/env cyclorama ")).unwrap();
    let start = |options: &str| {
        restart(&room, desktop.command(PROGRAM, &line.replace("%E", "config").replace("$OPTIONS", options)))
    };

    let mut view = start("");
    room.run("show go 2");
    await_color(&room, GREEN);
    room.run("show blackout");
    await_color(&room, BLACK);
    signal(view.0.id(), Signal::KILL);
    view.exit_code();

    let mut view = start("--out out");
    assert_eq!((&status(&room)["cue"], &status(&room)["blackout"]), (&2.into(), &true.into()));
    assert!(room.picture("out/only/00000.png").iter().all(|&value| value == 0));
    room.run("show blackout off");
    await_color(&room, GREEN);

    // A show that was ended on purpose begins anew.
    signal(view.0.id(), Signal::TERM);
    assert_eq!(view.exit_code(), Some(0));
    let _view = start("");
    await_color(&room, RED);
}

#[test]
fn a_show_keeps_its_hours_by_the_local_clock() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    // The zone is six hours ahead, and these hours may reach past midnight.
    let time = |hours: i32, form: &str| {
        let mut date = Command::new("date");
        date.args(["-u", &format!("--date={} hours", 6 + hours), form]).env("LC_ALL", "C");
        String::from_utf8(date.output().unwrap().stdout).unwrap().trim().to_owned()
    };
    let start = |hours: String| {
        let cues = [cue("red.png", ""), cue("green.png", "seconds = 0.5")];
        write_show(&room, &format!("loop = true\nhours = {hours}"), &cues);
        let mut command = desktop.command(PROGRAM, VIEW);
        command.env("TZ", "EAST-6");
        restart(&room, command)
    };
    let now = format!("{}-{}", time(-2, "+%H:%M"), time(2, "+%H:%M"));
    let view = start(format!("\"{} {now}\"", time(-2, "+%a")));
    await_color(&room, RED);
    drop(view);

    let _view = start(format!(
        "[\"{}-{} {now}\", \"{}-{}\"]",
        time(22, "+%A"),
        time(118, "+%a"),
        time(3, "+%H:%M"),
        time(5, "+%H:%M")
    ));
    assert_eq!((&status(&room)["closed"], &status(&room)["cue"]), (&true.into(), &Value::Null));
    // An operator can still play it, to the end of its list.
    room.run("show next");
    await_color(&room, RED);
    room.run("show next");
    until(|| status(&room)["closed"] == true, || room.read("log"));
    await_color(&room, BLACK);
}

#[test]
fn a_closed_show_keeps_its_blackout_outlives_a_bad_last_cue_and_closes_after_a_rehearsal() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    let hour = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600;
    let hours = format!("hours = \"{}:00-{}:00\"", (hour + 6) % 24, (hour + 7) % 24);
    write_show(&room, &hours, &[cue("red.png", ""), cue("green.png", "seconds = 0.2"), cue("damaged.png", "")]);
    let start = || {
        let mut command = desktop.command(PROGRAM, VIEW);
        command.env("TZ", "UTC0");
        restart(&room, command)
    };
    let mut view = start();
    room.run("show blackout");
    until(|| status(&room)["blackout"] == true, || room.read("log"));
    let frames = room.stats("live.jsonl").len();
    until(|| room.stats("live.jsonl").len() > frames + 3, || room.read("log"));
    signal(view.0.id(), Signal::KILL);
    view.exit_code();

    let _view = start();
    assert_eq!((&status(&room)["closed"], &status(&room)["blackout"]), (&true.into(), &true.into()));
    room.run("show blackout off");
    room.run("show go 3");
    await_color(&room, RED);
    room.run("show next");
    until(|| status(&room)["closed"] == true, || room.read("log"));
}

#[test]
fn a_visitor_holds_the_cue_and_the_loop_takes_it_back() {
    let room = room_with_slides();
    let Some(desktop) = Desktop::start(&room) else { return };
    write_show(&room, "idle = 1.5", &[cue("red.png", "seconds = 5000"), cue("green.png", "")]);
    let _view = room.start(desktop.command(PROGRAM, VIEW));
    await_color(&room, RED);

    // Holding a key down keeps steering, and moves the picture off the wall.
    desktop.act("search --name Cyclorama:.right windowfocus --sync keydown a");
    await_color(&room, BLACK);
    let held = status(&room)["seconds_left"].clone();
    let frames = room.stats("live.jsonl").len();
    until(|| room.stats("live.jsonl").len() > frames + 10, || room.read("log"));
    assert_eq!(status(&room)["seconds_left"], held);
    desktop.act("keyup a");
    await_color(&room, RED);
    assert_ne!(status(&room)["seconds_left"], held);
}
