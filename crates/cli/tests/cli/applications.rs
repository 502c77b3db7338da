//! The examples: programs on the public library.

use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use crate::support::{PROGRAM, Room, Running, signal, until};

const SMALL: &str = "--scale 0.15";

pub fn example_path(name: &str) -> PathBuf {
    let program = Path::new(PROGRAM).with_file_name("examples").join(name);
    assert!(program.exists(), "run `cargo build --release --examples` first, as `cargo xtask test` does");
    program
}

fn example(room: &Room, name: &str, arguments: &str) -> Command {
    room.command(example_path(name).to_str().unwrap(), &format!("render {SMALL} {arguments}"))
}

/// Renders to the folder `out`, with stats beside it. Returns the log.
fn render(room: &Room, name: &str, out: &str, arguments: &str) -> String {
    let output = example(room, name, &format!("{arguments} --out {out} --stats {out}.jsonl")).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");
    log
}

/// Runs the example on 6 balanced nodes, before and after one is killed and rejoins.
fn gives_the_bytes_of_one_node(name: &str) {
    let room = Room::new();
    let mut running = room.start(example(&room, name, "--local 6 --balance estimate --frames 1000000 --out six"));
    let killed = room.stats("live.jsonl")[0].nodes[3].pid;
    signal(killed, Signal::KILL);
    let helps_again = |frame: &&cyclorama::stats::FrameStats| {
        frame.nodes.len() == 6 && frame.nodes[3].pid != killed && frame.tasks.iter().any(|task| task.node == "node3")
    };
    let has_helped = || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        room.stats("live.jsonl").iter().filter(helps_again).count() >= 3
    };
    until(has_helped, || room.read("log"));
    signal(running.0.id(), Signal::INT);
    running.exit_code();

    let frames = room.stats("live.jsonl");
    // The frames that were in flight at the end may be on one display only.
    for display in ["left", "right"] {
        for frame in frames.len()..frames.len() + 4 {
            std::fs::remove_file(room.path(&format!("six/{display}/{frame:05}.png"))).ok();
        }
    }
    render(&room, name, "one", &format!("--local 1 --frames {}", frames.len()));
    room.assert_same_pictures("one", "six", 2 * frames.len());
    for (frame, alone) in frames.iter().zip(room.stats("one.jsonl")) {
        assert!(frame.nodes.iter().all(|node| node.state_hash == alone.nodes[0].state_hash), "frame {}", frame.frame);
    }
    assert!(frames[0].nodes[0].state_hash != frames[1].nodes[0].state_hash && !room.read("log").contains("diverged"));
}

#[test]
fn triangle_gives_the_bytes_of_one_node_in_under_80_lines() {
    gives_the_bytes_of_one_node("triangle");
    assert!(include_str!("../../../cyclorama/examples/triangle.rs").lines().count() < 80);
}

#[test]
fn flock_gives_the_bytes_of_one_node() {
    gives_the_bytes_of_one_node("flock");
}

#[test]
fn shadows_gives_the_bytes_of_one_node() {
    gives_the_bytes_of_one_node("shadows");
}

#[test]
fn life_gives_the_bytes_of_one_node() {
    gives_the_bytes_of_one_node("life");
}

#[test]
fn time_tunnel_gives_the_bytes_of_one_node() {
    gives_the_bytes_of_one_node("time_tunnel");
}

#[test]
fn orrery_gives_the_bytes_of_one_node() {
    gives_the_bytes_of_one_node("orrery");
}

#[test]
fn a_renderer_of_ones_own_draws_inside_a_graphs_volume_which_render_waits_for() {
    let room = Room::new();
    room.write(
        "fog_8x8x8_uint8.raw",
        Vec::from_iter((0..512_u32).map(|at| if at == 0 { 255 } else { (at % 8 * 7) as u8 })),
    );
    render(&room, "orrery", "alone", "");
    render(&room, "orrery", "inside", "fog_8x8x8_uint8.raw");
    let [alone, inside] = ["alone", "inside"].map(|out| room.picture(&format!("{out}/right/00000.png")));
    let is_planet = |[red, _, blue]: [u8; 3]| blue > red.saturating_add(80);
    let planet = Vec::from_iter(alone.pixels().zip(inside.pixels()).filter(|(pixel, _)| is_planet(pixel.0)));
    assert!(planet.len() > 20 && planet.iter().all(|(before, after)| before != after && after[2] > 60), "{planet:?}");
}

#[test]
fn time_tunnel_is_in_sight_and_the_same_when_divided_on_any_site() {
    let Some(room) = Room::with_shared() else { return };
    for (site, display, count) in [("dome", "dome", 1), ("cave", "front", 4)] {
        let show = format!("--site shared/sites/{site}.toml --frames 3");
        let one = format!("{site}-one");
        render(&room, "time_tunnel", &one, &format!("{show} --local 1"));
        render(&room, "time_tunnel", site, &format!("{show} --local 5 --balance estimate"));
        room.assert_same_pictures(&one, site, 3 * count);
        let picture = room.picture(&format!("{site}/{display}/00000.png"));
        assert!(picture.pixels().filter(|pixel| pixel.0 != [0; 3]).count() * 50 > picture.pixels().len(), "{site}");
    }
}

#[test]
fn a_stepped_world_is_the_same_by_time_and_simulated_and_follows_the_seed() {
    let room = Room::new();
    render(&room, "life", "one", "--frames 12 --local 1");
    for (out, arguments) in [("time", "--split time"), ("simulated", "--simulate 10 --balance estimate")] {
        render(&room, "life", out, &format!("--frames 12 --local 3 {arguments}"));
        room.assert_same_pictures("one", out, 24);
    }
    render(&room, "life", "seeded", "--local 1 --seed 1");
    assert!(room.picture("seeded/left/00000.png") != room.picture("one/left/00000.png"));
}

#[test]
fn a_divergent_node_is_named_in_that_frame_and_shows_no_wrong_picture() {
    let room = Room::new();
    render(&room, "life", "one", "--frames 12 --local 1");
    let log = render(&room, "life", "three", "--frames 12 --local 3 --balance estimate --diverge-at 5");
    assert!(log.contains("node \"node1\" diverged in frame 5,") && log.matches("diverged").count() == 1, "{log}");
    room.assert_same_pictures("one", "three", 24);
}

#[test]
fn a_panic_in_draw_names_the_node() {
    let room = Room::new();
    let output = example(&room, "life", "--frames 6 --local 2 --balance off --panic-at 2").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    let line = log.lines().find(|line| line.contains("node \"node1\" failed: it panicked at"));
    assert!(line.is_some_and(|line| line.contains("life.rs") && line.contains("as it was told to")), "{log}");
}

#[test]
fn an_application_prints_no_error_without_a_login() {
    let room = Room::new();
    let output = example(&room, "triangle", "").env_remove("XDG_RUNTIME_DIR").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !log.contains("error"), "{log}");
}

#[test]
fn a_program_with_its_own_main_runs_and_stops_shows_in_turn_and_draws_what_the_command_line_does() {
    let room = Room::new();
    let output = room.command(example_path("embedded").to_str().unwrap(), "plain").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !log.contains("frames on"), "the program has set up no logs: {log}");
    assert!(String::from_utf8(output.stdout).unwrap().starts_with("the endless show was interrupted after"));

    render(&room, "embedded", "command", "--frames 4 --local 1");
    room.assert_same_pictures("command", "plain/first", 8);
    room.assert_same_pictures("command", "plain/again", 8);
}

#[test]
fn a_program_with_its_own_main_gets_no_signal_handlers() {
    let room = Room::new();
    // The first show cannot end, since it writes a picture to a pipe that nobody reads.
    std::fs::create_dir_all(room.path("plain/first/left")).unwrap();
    assert!(room.command("mkfifo", "plain/first/left/00003.png").status().unwrap().success());
    let mut program = Running(room.command(example_path("embedded").to_str().unwrap(), "plain").spawn().unwrap());
    until(|| room.path("plain/first/left/00002.png").exists(), || "the show does not start".into());
    signal(program.0.id(), Signal::TERM);
    assert_eq!(program.exit_code(), None, "the signal itself ends the process");
}

#[test]
fn an_applications_own_option_takes_the_place_of_the_librarys() {
    let room = Room::with_rock();
    render(&room, "embedded", "without", "--frames 2");
    render(&room, "embedded", "with", "--frames 2 --path rock.ply");
    assert!(room.picture("with/left/00000.png") == room.picture("without/left/00000.png"));
    assert!(room.picture("with/left/00001.png") != room.picture("without/left/00001.png"));

    let help = String::from_utf8(example(&room, "embedded", "--help").output().unwrap().stdout).unwrap();
    assert!(help.contains("A model to show") && help.contains("--frames") && !help.contains("eqPly"), "{help}");
}

/// The examples are compiled, so this keeps the tutorial's code compiling.
#[test]
fn the_tutorial_quotes_the_examples() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let read = |path: &str| std::fs::read_to_string(root.join(path)).unwrap();
    let lines = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let examples = ["triangle", "flock", "shadows", "life", "embedded", "orrery"]
        .map(|name| lines(&read(&format!("crates/cyclorama/examples/{name}.rs"))));
    let tutorial = read("docs/tutorial.md");
    let quotes: Vec<String> =
        tutorial.split("```rust\n").skip(1).map(|rest| lines(rest.split("```").next().unwrap())).collect();
    assert!(quotes.len() > 5);
    for quote in &quotes {
        assert!(examples.iter().any(|example| example.contains(quote)), "{quote}");
    }
}
