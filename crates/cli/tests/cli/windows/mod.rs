//! `view` in real windows, on an X server of the test's own.

mod animation;
mod cues;
mod desktops;
mod films;
mod notices;
mod swapchains;
mod tools;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use image::{GenericImage, RgbImage};
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::Signal;

use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, Running, signal, skip, until};

const SIZE: [u32; 2] = [400, 300];

/// The server keeps its screen in an XWD file, which ends with the pixels.
fn screenshot(room: &Room) -> RgbImage {
    let file = std::fs::read(room.path("Xvfb_screen0")).unwrap();
    let pixels = file[file.len() - (SIZE[0] * SIZE[1] * 4) as usize..].as_chunks::<4>().0;
    RgbImage::from_vec(SIZE[0], SIZE[1], pixels.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]).collect())
        .unwrap()
}

fn worst_difference(a: &RgbImage, b: &RgbImage) -> u8 {
    a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

pub struct Desktop<'a> {
    room: &'a Room,
    name: String,
    server: Running,
}

impl<'a> Desktop<'a> {
    pub fn start(room: &'a Room) -> Option<Self> {
        Self::with_depth(room, 24)
    }

    fn with_depth(room: &'a Room, depth: u32) -> Option<Self> {
        Self::with_options(room, &format!("-screen 0 400x300x{depth}"))
    }

    /// A server takes the lowest display number that is free. If another test's server took the number of one that has
    /// died, a restarted node would rightly open its windows there. So this one has a number that no other takes.
    fn to_be_killed(room: &'a Room) -> Option<Self> {
        Self::with_options(room, &format!(":{} -screen 0 400x300x24", 1000 + std::process::id() % 50_000))
    }

    fn with_options(room: &'a Room, options: &str) -> Option<Self> {
        let options = format!("{options} -displayfd 1 -nolisten tcp -nocursor -noreset -fbdir .");
        let mut server = room.command("Xvfb", &options);
        let (Ok(mut server), Ok(_)) =
            (server.stdout(Stdio::piped()).spawn().map(Running), room.command("xdotool", "version").output())
        else {
            skip("Xvfb or xdotool");
            return None;
        };
        let mut number = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Some(Self { room, name: format!(":{}", number.trim()), server })
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = self.room.command(program, arguments);
        command.env("DISPLAY", &self.name);
        command
    }

    fn act(&self, actions: &str) {
        assert!(self.command("xdotool", actions).status().unwrap().success(), "{actions}");
    }
}

#[test]
fn windows_show_the_wall_and_any_of_them_steers_it() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let command = |program: &str, arguments: &str| desktop.command(program, arguments);
    let act = |actions: &str| desktop.act(actions);

    let wall = |name: &str, options: &str| {
        room.render(name, &format!("rock.ply --scale 0.3 --balance off {options}"));
        let mut wall = RgbImage::new(SIZE[0], SIZE[1]);
        wall.copy_from(&room.picture(&format!("{name}/left/00000.png")), 0, 0).unwrap();
        wall.copy_from(&room.picture(&format!("{name}/right/00000.png")), 192, 0).unwrap();
        wall
    };
    let (plain, tinted) = (wall("plain", ""), wall("tinted", "--tint"));
    assert!(worst_difference(&plain, &tinted) > 100);
    let shows =
        |wall: &RgbImage, what: &str| until(|| worst_difference(&screenshot(&room), wall) <= 1, || what.to_owned());

    let mut view = room.start(command(PROGRAM, "view rock.ply --scale 0.3 --balance off"));
    shows(&plain, "the windows do not show what \"render\" draws");
    // No window manager gives the focus.
    act("search --name Cyclorama:.right windowfocus --sync key t");
    shows(&tinted, "T does not tint");
    act("key t");
    let orbit = "mousemove 50 100 mousedown 1 mousemove 70 100 mousemove 120 110 mouseup 1";
    let pan = "mousemove 300 100 mousedown 3 mousemove 290 100 mousemove 260 80 mouseup 3";
    for actions in [orbit, pan, "mousemove 300 100 click 4 click 4"] {
        shows(&plain, "R does not reset the view");
        act(actions);
        let has_moved = |x: u32| {
            let [now, before] =
                [&screenshot(&room), &plain].map(|wall| image::imageops::crop_imm(wall, x, 0, 192, 216).to_image());
            worst_difference(&now, &before) > 50
        };
        until(|| has_moved(0) && has_moved(192), || format!("{actions} does not move both displays"));
        let frames = room.stats("live.jsonl").len();
        until(|| room.stats("live.jsonl").len() > frames + 10, || room.read("log"));
        act("key r");
    }
    act("keydown Escape");
    assert_eq!(view.exit_code(), Some(0), "{}", room.read("log"));
    let log = room.read("log");
    assert!(log.matches("drawing in software").count() <= 1 && log.contains("frames/s"), "{log}");
}

#[test]
fn windows_open_at_once_and_show_progress_until_a_slow_file_is_ready() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    room.run("generate rock.ply --triangles 1000000");
    let show = "rock.ply --scale 0.3 --balance off";
    let mut view = room.start(desktop.command(PROGRAM, &format!("view {show}")));
    let has_model = |frame: &cyclorama::stats::FrameStats| frame.nodes.iter().any(|node| node.triangles > 1000);
    until(|| room.stats("live.jsonl").iter().any(has_model), || room.read("log"));
    let frames = room.stats("live.jsonl");
    let first = frames.iter().position(has_model).unwrap();
    assert!(first > 3 && frames[first - 1].nodes.iter().all(|node| node.triangles > 0), "no text before frame {first}");

    room.render("out", show);
    let mut wall = RgbImage::new(SIZE[0], SIZE[1]);
    wall.copy_from(&room.picture("out/left/00000.png"), 0, 0).unwrap();
    wall.copy_from(&room.picture("out/right/00000.png"), 192, 0).unwrap();
    until(|| worst_difference(&screenshot(&room), &wall) <= 1, || "the model is placed otherwise".into());
    signal(view.0.id(), Signal::INT);
    assert_eq!(view.exit_code(), Some(0), "{}", room.read("log"));
}

#[test]
fn a_display_fills_the_monitor_that_it_names_and_a_covered_one_holds_nothing_up() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let displays = [
        ("under", format!("{SCREEN}\nposition = [0, 0]\nrotate = 180")),
        ("over", format!("{SCREEN}\nmonitor = 'screen'")),
    ];
    let text = site("vsync = false", SIZE, &displays);
    room.write("site.toml", text.replace("'screen'", "'DP-9'"));
    let log =
        String::from_utf8(desktop.command(PROGRAM, "view rock.ply --site site.toml").output().unwrap().stderr).unwrap();
    assert!(["names monitor", "DP-9", "has: screen"].iter().all(|words| log.contains(words)), "{log}");

    room.write("site.toml", text);
    room.render("out", "rock.ply --site site.toml");
    let [under, over] = ["under", "over"].map(|name| room.picture(&format!("out/{name}/00000.png")));
    let shows =
        |wall: &RgbImage, what: &str| until(|| worst_difference(&screenshot(&room), wall) <= 1, || what.to_owned());
    let _view = room.start(desktop.command(PROGRAM, "view rock.ply --site site.toml --navigate fly"));
    shows(&over, "the monitor is not filled");
    desktop.act("search --name Cyclorama:.over windowunmap");
    shows(&under, "a window that is uncovered does not come back");
    desktop.act("search --name Cyclorama:.under windowfocus --sync key b");
    shows(&RgbImage::new(SIZE[0], SIZE[1]), "B does not black out");
    desktop.act("key b keydown s");
    until(
        || worst_difference(&screenshot(&room), &under) > 50 && screenshot(&room).iter().any(|&value| value > 50),
        || "S does not move".into(),
    );
    desktop.act("keyup s key r");
    shows(&under, "the viewer does not stop");
}

#[test]
fn an_x_server_that_has_died_is_named() {
    let room = Room::new();
    for blow in [Signal::TERM, Signal::KILL] {
        let Some(desktop) = Desktop::to_be_killed(&room) else { return };
        std::fs::remove_file(room.path("live.jsonl")).ok();
        let mut view = room.start(desktop.command(PROGRAM, "view --scale 0.1"));
        signal(desktop.server.0.id(), blow);
        assert_eq!(view.exit_code(), Some(1));
        let log = room.read("log");
        let cause = format!("the X server at DISPLAY={} has ended", desktop.name);
        assert!(log.lines().last().unwrap().contains(&cause), "{log}");
        assert!(["memory", "panicked", ".rs"].iter().all(|word| !log.contains(word)), "{log}");
    }
}

/// Waits for ten more frames in which all of `count` nodes take part, and returns their processes.
fn await_nodes(room: &Room, count: usize) -> Vec<u32> {
    let before = room.stats("live.jsonl").len();
    let whole = || room.stats("live.jsonl").into_iter().skip(before + 3).filter(|frame| frame.nodes.len() == count);
    until(|| whole().count() >= 10, || room.read("log"));
    whole().next_back().unwrap().nodes.iter().map(|node| node.pid).collect()
}

#[test]
fn view_comes_back_from_pauses_and_from_a_crash_of_its_only_node() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    let view = room.start(desktop.command(PROGRAM, "view --scale 0.1 --local 1"));
    let pause = |pids: &[u32]| {
        pids.iter().for_each(|&pid| signal(pid, Signal::STOP));
        std::thread::sleep(std::time::Duration::from_millis(2500));
        pids.iter().for_each(|&pid| signal(pid, Signal::CONT));
    };
    let node = await_nodes(&room, 1)[0];
    pause(&[view.0.id()]);
    assert_eq!(await_nodes(&room, 1), [node], "the node has not kept its windows");
    pause(&[view.0.id(), node]);
    let node = await_nodes(&room, 1)[0];
    signal(node, Signal::KILL);
    assert_ne!(await_nodes(&room, 1), [node]);
    assert!(room.read("log").contains("SIGKILL") && !room.read("log").contains("no progress"), "{}", room.read("log"));
}

#[test]
fn a_live_wall_does_not_wait_for_the_deadline_when_a_node_hangs() {
    let room = Room::new();
    let Some(desktop) = Desktop::start(&room) else { return };
    // Writing to a pipe that nobody reads never ends.
    std::fs::create_dir_all(room.path("out/right")).unwrap();
    mknodat(CWD, room.path("out/right/00040.png"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let _view = room.start(desktop.command(PROGRAM, "view --scale 0.05 --out out --deadline 1000"));
    until(|| room.stats("live.jsonl").len() > 50, || room.read("log"));
    let log = room.read("log");
    assert!(log.contains("node \"right\" made no progress") && log.contains("while writing frame 40"), "{log}");
    assert!(log.contains("its disk has probably hung"), "{log}");
}

#[test]
fn nodes_keep_their_windows_dark_when_the_coordinator_dies_and_the_next_takes_them_over() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let Some(mut bed) = crate::hosts::testbed(&room, 2, "") else { return };
    let wall = cyclorama_testbed::wall([2, 1], [100, 100], &[1, 2, 2]);
    room.write("wall.toml", wall.replace("host =", &format!("desktop = '{}'\nhost =", desktop.name)));
    bed.start_all("");
    let view = |options: &str| {
        std::fs::remove_file(room.path("live.jsonl")).ok();
        room.start(bed.command(0, &format!("view rock.ply --site wall.toml {options}")))
    };
    let is_lit = || screenshot(&room).iter().any(|&value| value > 0);
    let windows = || {
        let found = desktop.command("xdotool", "search --name Cyclorama:").output().unwrap().stdout;
        String::from_utf8(found).unwrap().lines().map(String::from).collect::<BTreeSet<_>>()
    };

    let mut first = view("");
    let owners = await_nodes(&room, 3)[..2].to_vec();
    until(is_lit, || "the windows stay dark".into());
    let first_windows = windows();
    signal(first.0.id(), Signal::KILL);
    first.exit_code();
    until(|| !is_lit() && bed.others().len() == 2, || "the windows do not go dark, or the helper does not end".into());

    let mut second = view("--tint");
    assert_eq!(await_nodes(&room, 3)[..2], owners);
    until(is_lit, || "the windows stay dark".into());
    assert!(first_windows.len() == 2 && windows() == first_windows);

    // A show that needs other windows gets new ones, and one that ends in order leaves none.
    signal(second.0.id(), Signal::KILL);
    second.exit_code();
    until(|| !is_lit(), || "the windows do not go dark".into());
    let third = view("--scale 0.5");
    assert!(await_nodes(&room, 3).iter().all(|pid| !owners.contains(pid)));
    drop(third);
    assert_eq!(bed.others(), [0; 0]);
}
