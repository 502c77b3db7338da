//! Nodes and coordinators that die, stop or hang.

use std::fs;

use rustix::fs::{CWD, FileType, Mode};
use rustix::process::Signal;

use crate::support::{PROGRAM, ROCK, Room, signal, until};

const FRAMES: usize = 150;

fn is_running(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|status| !status.contains("zombie"))
}

fn pids(room: &Room) -> Vec<u32> {
    room.stats("live.jsonl")[0].nodes.iter().map(|node| node.pid).collect()
}

#[test]
fn a_killed_or_stopped_helper_is_named_and_no_picture_is_wrong_or_missing() {
    let room = Room::with_rock();
    let show = format!("{ROCK} --frames {FRAMES}");
    room.render("one", &format!("{show} --local 1"));
    let cases = [(Signal::KILL, "SIGKILL", ""), (Signal::STOP, "stopped answering", "--no-shared-memory")];
    for (out, (blow, cause, way)) in cases.into_iter().enumerate() {
        fs::remove_file(room.path("live.jsonl")).ok();
        let mut running =
            room.start(room.command(PROGRAM, &format!("render {show} --local 3 --balance estimate {way} --out {out}")));
        let helper = pids(&room)[2];
        signal(helper, blow);
        assert_eq!(running.exit_code(), Some(0));
        room.assert_same_pictures("one", &out.to_string(), 2 * FRAMES);
        let (log, frames) = (room.read("log"), room.stats("live.jsonl"));
        assert!(
            log.contains("node \"node2\"") && log.contains(cause) && log.matches("warning: node \"").count() == 1,
            "{log}"
        );
        let without = frames.iter().find(|frame| frame.nodes.len() == 2).expect("the helper is dropped");
        assert!(without.tasks.iter().any(|task| task.node == "node2"), "no work had to be redrawn");
        assert!(frames.len() == FRAMES && !is_running(helper));
    }
}

#[test]
fn pausing_a_helper_for_about_a_heartbeat_never_costs_an_owner() {
    let room = Room::with_rock();
    let show = format!("render {ROCK} --local 3 --balance estimate --frames 1000000 --deadline 5");
    let _running = room.start(room.command(PROGRAM, &show));
    let helper = pids(&room)[2];
    for pause_ms in [800, 850, 900, 950] {
        signal(helper, Signal::STOP);
        std::thread::sleep(std::time::Duration::from_millis(pause_ms));
        if room.read("log").contains("node2") {
            break;
        }
        signal(helper, Signal::CONT);
        let frames = room.stats("live.jsonl").len();
        until(|| room.stats("live.jsonl").len() > frames + 10, || room.read("log"));
        assert!(!room.read("log").contains("no progress"), "{}", room.read("log"));
        if !is_running(helper) {
            break;
        }
    }
}

#[test]
fn the_others_carry_on_without_an_owner_and_its_missing_pictures_are_an_error() {
    let room = Room::with_rock();
    let mut running =
        room.start(room.command(PROGRAM, &format!("render {ROCK} --frames {FRAMES} --balance feedback --out out")));
    signal(pids(&room)[0], Signal::KILL);
    assert_eq!(running.exit_code(), Some(1));
    assert_eq!(room.path("out/right").read_dir().unwrap().count(), FRAMES);
    assert!(room.read("log").contains("error: display \"left\" lacks its pictures from frame"), "{}", room.read("log"));
}

#[test]
fn a_node_that_hangs_is_named_with_what_it_was_doing() {
    let room = Room::with_rock();
    // Writing to a pipe that nobody reads never ends.
    fs::create_dir_all(room.path("out/right")).unwrap();
    rustix::fs::mknodat(CWD, room.path("out/right/00003.png"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let output = room.output(&format!("render {ROCK} --deadline 4 --out out"));
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(log.contains("node \"right\" made no progress for 4s while writing frame 3"), "{log}");
    assert_eq!((output.status.code(), room.path("out/left").read_dir().unwrap().count()), (Some(1), 12));
}

#[test]
fn a_show_opens_no_network_port_and_leaves_nothing_behind_however_it_ends() {
    for (blow, code) in [(Signal::KILL, None), (Signal::INT, Some(1))] {
        let room = Room::new();
        let mut running = room.start(room.command(PROGRAM, "render --scale 0.1 --local 3 --frames 1000000"));
        let (coordinator, nodes) = (running.0.id(), pids(&room));
        let unix_sockets = fs::read_to_string("/proc/net/unix").unwrap();
        for pid in nodes.iter().chain([&coordinator]) {
            let files =
                fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|fd| fd.ok()?.path().read_link().ok());
            let sockets: Vec<String> =
                files.filter_map(|file| Some(file.to_str()?.strip_prefix("socket:[")?.replace(']', ""))).collect();
            assert!(
                !sockets.is_empty()
                    && sockets.iter().all(|inode| unix_sockets.split_whitespace().any(|word| word == inode))
            );
        }
        // A stopped node cannot notice anything by itself.
        signal(nodes[2], Signal::STOP);
        signal(coordinator, blow);
        assert_eq!(running.exit_code(), code);
        until(|| !nodes.iter().any(|&pid| is_running(pid)), || format!("a node of {nodes:?} outlives its coordinator"));
        assert_eq!(room.path("temporary files").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_cache_entry_that_is_cut_short_under_a_show_is_named_and_ends_no_process_by_a_signal() {
    let room = Room::new();
    // Too large to be copied out of the cache, and for the budget, so its pages are read again and again.
    room.run("generate rock.ply --triangles 300000");
    let show = "render rock.ply --exact --memory-budget 4 --scale 0.1 --local 1 --frames 1000000";
    let mut running = room.start(room.command(PROGRAM, show));
    let entry = room.path("cache/cyclorama/models").read_dir().unwrap().next().unwrap().unwrap();
    fs::write(entry.path(), "").unwrap();
    assert_eq!(running.exit_code(), Some(1));
    let log = room.read("log");
    let words = [entry.file_name().into_string().unwrap(), "rock.ply".into(), "cut short".into()];
    assert!(words.iter().all(|word| log.contains(word)) && !log.contains("SIGBUS"), "{log}");
}

#[test]
fn more_files_than_descriptors_are_shown_as_one_file_of_their_triangles_is() {
    let room = Room::new();
    let facet = |index: usize| {
        let (x, y) = (index % 20, index / 20);
        format!("v {x} {y} 0\nv {x}.9 {y} 0\nv {x} {y}.9 0\nf -3 -2 -1\n")
    };
    let names: Vec<String> = (0..300).map(|index| format!("{index}.obj")).collect();
    names.iter().enumerate().for_each(|(index, name)| room.write(name, facet(index)));
    room.write("all.obj", (0..names.len()).map(facet).collect::<String>());
    let options = "--scale 0.3 --shading mask --frames 1";
    room.render("one", &format!("all.obj {options}"));
    for out in ["cold", "warm"] {
        let mut command = room.command("prlimit", "--nofile=200 --as=2000000000");
        // The threads and arenas of a machine with 16 cores.
        command.envs([("LP_NUM_THREADS", "16"), ("RAYON_NUM_THREADS", "16"), ("MALLOC_ARENA_MAX", "128")]);
        command.args([PROGRAM, "render", "--out", out]).args(options.split(' ')).args(&names);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        room.assert_same_pictures("one", out, 2);
    }
}
