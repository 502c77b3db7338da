//! Nodes, hosts and hubs that fail and return during a show.

use std::fs;
use std::os::unix::fs::FileExt;

use cyclorama_testbed::{signal, wall};

use super::{LOOP, ROCK, Show, assert_no_wrong_picture, assert_says, testbed};
use crate::support::Room;

#[test]
fn the_rest_go_on_and_say_what_happened_and_each_display_comes_back() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 4, "") else { return };
    room.write("wall.toml", wall([4, 2], [48, 48], &[1, 2, 3, 4, 1, 2, 3, 4]));
    room.render("one", &format!("{ROCK} --local 1"));
    bed.start_all("");
    let mut show = Show::start(&bed, &room, &format!("{ROCK} --balance estimate --out out"));
    let mut frame = show.with_nodes(&bed, 8, &[]);
    let pids = |frame: &cyclorama::stats::FrameStats, nodes: &[usize]| -> Vec<u32> {
        nodes.iter().map(|&node| frame.nodes[node].pid).collect()
    };
    let cases: [(&str, &[usize], &[&str]); 3] = [
        (
            "KILL",
            &[1],
            &[
                "node \"n1\" on host \"h2\" ended",
                "SIGKILL",
                "without its displays: d1",
                "\"n1\" on host \"h2\" has joined",
            ],
        ),
        (
            "KILL",
            &[0, 2, 5, 7],
            &["\"n0\" on host \"h1\" ended", "\"n2\" on host \"h3\" ended", "\"n5\" on", "\"n7\" on"],
        ),
        ("STOP", &[3], &["node \"n3\" on host \"h4\" stopped answering"]),
    ];
    for (blow, nodes, words) in cases {
        let struck = pids(&frame, nodes);
        signal(blow, &struck);
        frame = show.with_nodes(&bed, 8, &struck);
        assert_says(&room.read("show.log"), words);
    }

    let unplugged = pids(&frame, &[2, 6]);
    bed.network.plug(3, false);
    show.with_nodes(&bed, 6, &unplugged);
    bed.until(|| room.read("show.log").contains("cannot reach host \"h3\""));
    bed.network.plug(3, true);
    frame = show.with_nodes(&bed, 8, &unplugged);

    // Without the hub, and with a daemon that has to be found again.
    bed.kill(0);
    bed.start(1, "");
    frame = show.with_nodes(&bed, 8, &pids(&frame, &[0, 4]));
    bed.start(0, "");
    bed.await_listing(|listing| listing.lines().count() == 1 + 4 + 1 + 8);
    let listing = bed.run(0, "ps");
    assert!(frame.nodes.iter().all(|node| listing.contains(&format!(" {}\n", node.pid))), "{listing}");

    let last = show.frame(&bed, |later| later.frame > frame.frame + 24 && later.nodes.len() == 8).frame;
    signal("INT", &[show.process.0.id()]);
    assert_eq!(show.exit_code(&bed), Some(1));
    assert_eq!(bed.others(), [0; 0]);
    assert!(assert_no_wrong_picture(&room, "one", "out") > 8 * 24);
    assert!((0..8).all(|display| room.path(&format!("out/d{display}/{last:05}.png")).exists()));
}

#[test]
fn a_show_begins_without_a_late_host_and_waits_when_all_are_gone() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 2, "") else { return };
    room.write("wall.toml", wall([2, 1], [32, 32], &[1, 2]));
    bed.start(0, "");
    bed.start(1, "");
    let mut show = Show::start(&bed, &room, ROCK);
    let alone = show.with_nodes(&bed, 1, &[]);
    assert_says(&room.read("show.log"), &["no daemon on host \"h2\"", "begins without n1"]);
    bed.kill(1);
    bed.until(|| room.read("show.log").contains("node \"n0\""));
    bed.start(2, "");
    assert_eq!(show.with_nodes(&bed, 1, &[alone.nodes[0].pid]).nodes[0].name, "n1");
    bed.start(1, "");
    let both = show.with_nodes(&bed, 2, &[]);
    assert_eq!(both.nodes[0].state_hash, both.nodes[1].state_hash);
}

#[test]
fn a_host_whose_files_are_deleted_or_cut_short_is_sent_them_again() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    room.write("wall.toml", wall([1, 1], [48, 48], &[1]));
    room.render("one", &format!("{ROCK} --local 1"));
    bed.start_all("");
    let folder = room.path("h1/cache/cyclorama-files");
    let delete = || fs::remove_dir_all(room.path("h1/cache")).unwrap();
    let cut_short = || folder.read_dir().unwrap().for_each(|file| fs::write(file.unwrap().path(), "").unwrap());

    delete();
    let mut show = Show::start(&bed, &room, &format!("{ROCK} --out out"));
    let mut pid = show.with_nodes(&bed, 1, &[]).nodes[0].pid;
    for harm in [&delete as &dyn Fn(), &cut_short] {
        harm();
        signal("KILL", &[pid]);
        let frame = show.with_nodes(&bed, 1, &[pid]);
        // Every page has then been read, so the next harm cannot end this process by itself.
        pid = show.frame(&bed, |later| later.frame > frame.frame + 2 * LOOP).nodes[0].pid;
    }
    signal("INT", &[show.process.0.id()]);
    show.exit_code(&bed);
    assert!(assert_no_wrong_picture(&room, "one", "out") > 4 * LOOP as usize);
    assert_says(&bed.run(0, "logs h1 daemon"), &["were deleted or changed"]);
}

#[test]
fn a_file_that_changes_on_the_coordinator_before_it_is_sent_is_named_as_the_cause() {
    let room = Room::with_rock();
    let Some(mut bed) = testbed(&room, 1, "") else { return };
    room.write("wall.toml", wall([1, 1], [48, 48], &[1]));
    bed.start(0, "");
    let show = Show::start(&bed, &room, ROCK);
    let has_logged = |text: &str| fs::read_to_string(room.path("show.log")).unwrap().contains(text);
    bed.until(|| has_logged("knows no daemon"));

    // A small model is shared as a nameless file. It keeps its length here, so that only its hash shows the change.
    for entry in fs::read_dir(format!("/proc/{}/fd", show.process.0.id())).unwrap() {
        let descriptor = entry.unwrap().path();
        if descriptor.read_link().is_ok_and(|target| target.starts_with(room.path("cache/cyclorama/models"))) {
            let file = fs::File::options().write(true).open(descriptor).unwrap();
            file.write_all_at(b"changed", file.metadata().unwrap().len() / 2).unwrap();
        }
    }
    bed.start(1, "");
    bed.until(|| has_logged("has changed since the show began"));
}
