//! The generic renderer with the Rust client. The Python package's tests cover more of it.

use std::fs::File;
use std::process::Command;

use cyclorama::glam::Vec3;
use cyclorama::graph::{Client, ClientError, Id, Item, Node, Source, Values};
use cyclorama::stats::FrameStats;
use cyclorama_testbed::{Testbed, wall};
use rustix::fs::{CWD, FileType, Mode, mknodat};
use rustix::process::Signal;

use crate::applications::example_path;
use crate::support::{PROGRAM, Room, Running, signal, skip, until};

/// Tests share a process, and so the folder of its sockets.
pub fn name(test: &str) -> String {
    format!("{test}-{}", std::process::id())
}

pub fn start(mut command: Command, name: &str) -> Running {
    let sockets = std::env::var_os("XDG_RUNTIME_DIR").filter(|path| !path.is_empty());
    let command = command.env("XDG_RUNTIME_DIR", sockets.unwrap_or(std::env::temp_dir().into()));
    Running(command.args(["--name", name]).spawn().unwrap())
}

#[test]
fn a_client_is_told_of_refusals_and_sends_its_graph_again_to_a_new_renderer() {
    let room = Room::new();
    let name = name("again");
    let render = |options| start(room.command(PROGRAM, &format!("graph render --scale 0.1 {options}")), &name);
    let mut first = render("--out first --frames 4 --parameter plot.tone=2");
    let mut client = Client::new(&name, None).unwrap();
    let mut other = Client::new(&name, None).unwrap();
    let points = client.graph().add(Id::ROOT, "dot", Node::Points { positions: [Vec3::X].into() }).unwrap();
    client.graph().add(points, "", Node::ColoredPoints { colors: [[255; 4]].into(), width: 9.0 }).unwrap();
    assert_eq!(client.commit().unwrap().number, 0);
    assert_eq!(client.parameters(None, "plot").unwrap()["tone"], "2");
    assert_eq!(render("").exit_code(), Some(1), "the name is taken");

    client.graph().remove(points).unwrap();
    room.write("head.nrrd", "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n\n0123");
    room.write("title.png", "");
    for (file, cause) in [("absent.ply", "absent.ply"), ("head.nrrd", "truncated"), ("title.png", "empty")] {
        client.graph().add(Id::ROOT, "", Node::Model { path: file.into() }).unwrap();
        let Err(ClientError::Refused(refusal)) = client.commit() else { panic!("{file} is not refused") };
        assert!(refusal.contains(file) && refusal.contains(cause) && !refusal.contains("os error"), "{refusal}");
    }
    let live = Item::of(Source::Live("srt://127.0.0.1:9000?mode=listener".into()));
    client.graph().add(Id::ROOT, "", Node::Item(live.into())).unwrap();
    assert!(matches!(client.commit(), Err(ClientError::Refused(refusal)) if refusal.contains("may not name a live")));
    client.graph().change(points, [0], Values::Positions([Vec3::NEG_X].into())).unwrap();
    assert_eq!(client.commit().unwrap().number, 1);
    other.commit().unwrap();
    assert!(matches!(client.commit(), Err(ClientError::Displaced)));
    assert_eq!(client.commit().unwrap().number, 3);
    assert_eq!(first.exit_code(), Some(0));

    let mut second = render("--out second --local 3 --simulate 1");
    assert_eq!(client.commit().unwrap().number, 0);
    assert_eq!(second.exit_code(), Some(0));
    let left = [0, 1, 2, 3].map(|frame| room.picture(&format!("first/left/0000{frame}.png")));
    assert!(left[0] == left[2] && left[0] != left[1] && left[1] == left[3]);
    assert!(room.picture("second/left/00000.png") == left[1]);
}

#[test]
fn a_model_that_is_added_during_a_show_reaches_other_hosts() {
    let room = Room::with_rock();
    let name = name("hosts");
    let Some(mut bed) = Testbed::new(PROGRAM.as_ref(), &room.path(""), 1, "") else {
        return skip("the right to make network namespaces");
    };
    bed.start_all("");
    room.write("wall.toml", wall([2, 1], [96, 96], &[0, 1]));
    for options in ["--out two", "--out one --local 1"] {
        let mut renderer = start(bed.command(0, &format!("graph render --site wall.toml --frames 2 {options}")), &name);
        let mut client = Client::new(&name, None).unwrap();
        client.commit().unwrap();
        client.graph().add(Id::ROOT, "", Node::Model { path: "rock.ply".into() }).unwrap();
        client.commit().unwrap();
        assert_eq!(renderer.exit_code(), Some(0), "{}", bed.logs());
    }
    room.assert_same_pictures("one", "two", 4);
}

#[test]
fn an_application_that_adds_a_model_renders_it_in_the_same_frame_on_other_hosts() {
    let room = Room::with_rock();
    let Some(mut bed) = Testbed::new(PROGRAM.as_ref(), &room.path(""), 1, "") else {
        return skip("the right to make network namespaces");
    };
    let program = example_path("embedded");
    bed.start_all(&format!("--allow {}", program.display()));
    room.write("wall.toml", wall([2, 1], [96, 96], &[0, 1]));
    for options in ["--out two", "--out one --local 1"] {
        let arguments = format!("render --site wall.toml --frames 3 --path rock.ply {options}");
        assert!(bed.command_with(&program, 0, &arguments).status().unwrap().success(), "{}", bed.logs());
    }
    room.assert_same_pictures("one", "two", 6);
}

#[test]
fn frames_go_on_while_a_model_travels_and_it_appears_on_all_displays_at_once() {
    let room = Room::with_rock();
    let name = name("transit");
    let Some(mut bed) = Testbed::new(PROGRAM.as_ref(), &room.path(""), 1, "") else {
        return skip("the right to make network namespaces");
    };
    bed.start_all("");
    bed.network.shape(1, "8mbit");
    room.write("wall.toml", wall([2, 1], [16, 16], &[0, 1]));
    let arguments = "graph render --site wall.toml --free-running --frames 1000000 --balance off --stats s.jsonl";
    let mut command = bed.command(0, arguments);
    command.stderr(File::create(room.path("show.log")).unwrap());
    let _renderer = start(command, &name);
    let mut client = Client::new(&name, None).unwrap();
    client.commit().unwrap();

    client.graph().add(Id::ROOT, "", Node::Model { path: "rock.ply".into() }).unwrap();
    let adding = std::thread::spawn(move || client.commit().unwrap().number as usize);
    bed.until(|| room.read("show.log").contains("sending host"));
    let frames_before = room.stats("s.jsonl").len();
    let shown = adding.join().unwrap();
    bed.until(|| room.stats("s.jsonl").len() > shown);

    let frames = room.stats("s.jsonl");
    let has_model = |frame: &FrameStats| frame.nodes.iter().any(|node| node.triangles > 0);
    assert_eq!(frames.iter().position(has_model), Some(shown));
    assert!(frames[shown].nodes.iter().all(|node| node.triangles > 0 && node.resident_bytes > 0));
    assert!(shown > frames_before + 5, "frames {frames_before} to {shown} were drawn while the model travelled");
    assert!(frames[shown].nodes.len() == 2, "{}", bed.logs());
}

#[test]
fn a_model_is_closed_once_it_is_no_longer_shown() {
    let room = Room::new();
    let name = name("slides");
    room.run("generate rock.ply --triangles 300");
    let renderer = start(room.command(PROGRAM, "graph render --scale 0.05 --frames 1000 --stats s.jsonl"), &name);
    let mut client = Client::new(&name, None).unwrap();
    let slide = client.graph().add(Id::ROOT, "", Node::Model { path: "rock.ply".into() }).unwrap();
    let open_files = || std::fs::read_dir(format!("/proc/{}/fd", renderer.0.id())).unwrap().count();
    let counts = [0, 1].map(|round| {
        for number in 0..20 {
            let path = format!("{round}-{number}.ply");
            std::fs::copy(room.path("rock.ply"), room.path(&path)).unwrap();
            client.graph().set(slide, Node::Model { path }).unwrap();
            client.commit().unwrap();
        }
        open_files()
    });
    assert!(counts[1] < counts[0] + 10, "{counts:?}");
    assert!(room.stats("s.jsonl").iter().all(|frame| frame.nodes.len() == 2));
}

#[test]
fn the_show_waits_for_a_joining_node_that_falls_far_behind() {
    let room = Room::new();
    let name = name("behind");
    let mut command = room.command(PROGRAM, "graph render --scale 0.05 --frames 1000 --deadline 100 --stats s.jsonl");
    command.env("VK_ADD_DRIVER_FILES", room.path("driver.json")).stderr(File::create(room.path("log")).unwrap());
    let _renderer = start(command, &name);
    let mut client = Client::new(&name, None).unwrap();
    let hidden = client.graph().add(Id::ROOT, "", Node::Visibility { visible: false }).unwrap();
    let texture = || Node::Texture { width: 2048, height: 2048, pixels: vec![[0; 4]; 2048 * 2048].into() };
    let large = client.graph().add(hidden, "", texture()).unwrap();
    client.commit().unwrap();
    until(|| !room.stats("s.jsonl").is_empty(), || room.read("log"));

    // The node's next process hangs as the Vulkan loader opens this.
    mknodat(CWD, room.path("driver.json"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    signal(room.stats("s.jsonl")[0].nodes[1].pid, Signal::KILL);
    let (stop, stopped) = std::sync::mpsc::channel::<()>();
    let sender = std::thread::spawn(move || {
        while stopped.try_recv().is_err() {
            client.graph().set(large, texture()).unwrap();
            client.commit().unwrap();
        }
        client
    });
    until(|| room.read("log").contains("128 MiB behind while it joins"), || room.read("log"));
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(room.read("log").matches("128 MiB behind").count(), 1, "each further frame would say so again");

    stop.send(()).unwrap();
    let pipe = File::options().read(true).write(true).open(room.path("driver.json")).unwrap();
    std::fs::remove_file(room.path("driver.json")).unwrap();
    drop(pipe);
    sender.join().unwrap().commit().unwrap();
    until(|| room.stats("s.jsonl").last().unwrap().nodes.len() == 2, || room.read("log"));
    assert!(!room.read("log").contains("diverged"));
}
