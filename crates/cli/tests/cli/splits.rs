//! Dividing by data, by time and by eye, for models and for volumes.

use std::collections::BTreeSet;
use std::fs;

use cyclorama::stats::FrameStats;
use glam::Vec3;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::pictures::ODD_SITE;
use crate::rooms::SCREEN;
use crate::support::{PROGRAM, ROCK, Room, bytes_sent, signal, until};

/// From outside, from inside, and from behind.
const AROUND: &str = "20 30 0  1 -0.3 0.1 -2.4 0 0 0  2 -0.1 0.1 -0.2 40 10 0  2 0 0 2 180 0 10";

impl Room {
    /// With `waves.nrrd`: shells of signed 16-bit voxels, unevenly spaced, with empty space around them.
    fn with_volume() -> Self {
        let (room, size) = (Self::new(), [70, 61, 40]);
        let voxel = |index: u32| {
            let at = Vec3::new(
                (index % size[0]) as f32,
                (index / size[0] % size[1]) as f32,
                (index / size[0] / size[1]) as f32,
            );
            let away = (at * Vec3::new(1.0, 1.0, 1.7)).distance(Vec3::splat(30.0));
            let value = (1.0 - away / 36.0).max(0.0).sqrt() * (0.35 + 0.3 * (away * 0.6).sin() * (at.x * 0.2).cos());
            ((if index == 0 { 1.0 } else { value } * 3000.0) as i16 - 1000).to_le_bytes()
        };
        let header = "NRRD0004\ntype: short\nendian: little\nencoding: raw\ndimension: 3\nsizes: 70 61 40\nspacings: 1 1 1.7\n\n";
        room.write("waves.nrrd", header.bytes().chain((0..size.iter().product()).flat_map(voxel)).collect::<Vec<_>>());
        room.write("path.txt", AROUND);
        room
    }

    /// Over all pictures of two runs: the largest part of a picture's pixels that differ, and the worst difference.
    #[track_caller]
    pub fn difference(&self, reference: &str, other: &str) -> (f64, u8) {
        let (mut most, mut worst, mut lit) = (0.0_f64, 0, 0);
        for file in
            self.path(reference).read_dir().unwrap().flat_map(|display| display.unwrap().path().read_dir().unwrap())
        {
            let name = file.unwrap().path().strip_prefix(self.path(reference)).unwrap().display().to_string();
            let [a, b] = [reference, other].map(|run| self.picture(&format!("{run}/{name}")));
            let differing = a.pixels().zip(b.pixels()).filter(|(a, b)| a != b).count();
            most = most.max(differing as f64 / a.pixels().len() as f64);
            worst = a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b)).fold(worst, u8::max);
            lit += a.iter().filter(|&&level| level > 40).count();
        }
        assert!(lit > 3000, "{reference} shows nothing");
        (most, worst)
    }
}

fn most_resident(frames: &[FrameStats]) -> f64 {
    frames.iter().flat_map(|frame| &frame.nodes).map(|node| node.resident_bytes).max().unwrap() as f64
}

#[test]
fn a_mesh_split_by_data_is_one_nodes_picture_under_every_schedule() {
    let room = Room::with_rock();
    room.write("site.toml", ODD_SITE);
    let show = format!("{ROCK} --site site.toml --exact");
    room.render("one", &format!("{show} --local 1"));
    let ways = [
        "--local 1",
        "--local 2 --blocking-readback",
        "--local 3 --schedule binary-swap --no-shared-memory",
        "--local 5 --schedule radix-3",
        "--local 7 --schedule direct-send",
        "--local 12 --simulate 10 --schedule radix-4",
    ];
    for (index, way) in ways.into_iter().enumerate() {
        let frames = room.render(&index.to_string(), &format!("{show} --split data {way}"));
        let (differing, _) = room.difference("one", &index.to_string());
        assert!(differing <= 1e-4 && (index == 0) == (bytes_sent(&frames) == 0), "{way}: {differing}");
        for frame in &frames {
            let ranges: Vec<_> = frame.nodes.iter().map(|node| node.range.unwrap()).collect();
            assert!(ranges.windows(2).all(|pair| pair[0][1] == pair[1][0]) && ranges[ranges.len() - 1][1] == 1.0);
            // Each node draws its range of each of the four views.
            for node in &frame.nodes {
                let tasks = frame.tasks.iter().filter(|task| task.node == node.name);
                assert_eq!(tasks.map(|task| Some(task.range)).collect::<Vec<_>>(), [node.range; 4]);
            }
            assert!(frame.nodes.iter().any(|node| node.stall_ms > 0.0 && node.latency_ms > 0.0), "{way}: {frame:?}");
        }
    }
}

#[test]
fn four_nodes_each_hold_less_than_two_fifths_and_bands_join_without_a_seam() {
    let Some(room) = Room::with_shared() else { return };
    let models = [("scans/dragon_vrip.ply --exact --scale 0.8", u8::MAX), ("volumes/bonsai.nhdr --scale 0.12", 2)];
    room.write("path.txt", "0 0 0  1 0 0 -3 0 0 0  9 0 0.4 -2.2 0 0 0");
    for (model, bound) in models {
        let show = format!("shared/models/{model} --site shared/sites/single.toml --path path.txt");
        let whole = most_resident(&room.render("one", &format!("{show} --split data")));
        // Balanced ranges follow the timings, and can be a fifth larger than these even ones.
        let even = most_resident(&room.render("even", &format!("{show} --split data --local 4 --balance off")));
        assert!(even > 0.2 * whole && even < 0.4 * whole, "{model}: {even} of {whole}");
        let balanced = most_resident(&room.render("four", &format!("{show} --split data --local 4")));
        assert!(balanced < 1.2 * 0.4 * whole, "{model}: {balanced} of {whole}");
        room.render("plain", &show);
        let (differing, worst) = room.difference("plain", "four");
        assert!(worst <= bound && (bound == 2 || differing <= 1e-4), "{model}: {differing}, {worst}");
    }
}

#[test]
fn time_and_eye_give_the_bytes_of_one_node() {
    let room = Room::with_rock();
    room.write("site.toml", ODD_SITE);
    let show = format!("{ROCK} --site site.toml --samples 4");
    room.render("one", &format!("{show} --local 1"));
    for (index, way) in ["time", "time --local 2 --blocking-readback", "time --simulate 10", "eye"].iter().enumerate() {
        let frames = room.render(&index.to_string(), &format!("{show} --split {way}"));
        room.assert_same_pictures("one", &index.to_string(), 3 * 12);
        for (number, frame) in frames.iter().enumerate() {
            let turn = &frame.nodes[number % frame.nodes.len()].name;
            let by = |name: &str| frame.tasks.iter().filter(|task| task.node == name).count();
            assert!(
                if *way == "eye" { by("helper") == 1 } else { by(turn) == frame.tasks.len() && by(turn) >= 4 },
                "{way}: {frame:?}"
            );
            assert_eq!(frame.frame, number as u64);
        }
        let verdict = &room.run(&format!("report {index}.jsonl"))[1];
        assert!(!way.contains("simulate") || !verdict.contains("uneven"), "{verdict}");
    }
}

#[test]
fn each_eye_is_shared_by_screen_among_its_own_nodes_with_the_bytes_of_one_node() {
    let room = Room::with_rock();
    room.write(
        "site.toml",
        crate::rooms::site("", [800, 400], &[("both", format!("{SCREEN}\nstereo = 'side_by_side'"))]),
    );
    let show = format!("{ROCK} --site site.toml");
    room.render("one", &format!("{show} --local 1"));
    let frames = room.render("four", &format!("{show} --local 4 --split eye+screen --balance feedback"));
    room.assert_same_pictures("one", "four", 12);
    // Whether a helper is needed in a given frame depends on measured times, except in the first.
    let tasks: Vec<_> = frames.iter().flat_map(|frame| &frame.tasks).collect();
    let nodes_of = |is_left: bool| -> BTreeSet<&str> {
        tasks.iter().filter(|task| (task.rect.x < 120) == is_left).map(|task| task.node.as_str()).collect()
    };
    assert_eq!([true, false].map(nodes_of), [["node0", "node2"].into(), ["node1", "node3"].into()], "{tasks:?}");
}

#[test]
fn hosts_share_the_screen_and_their_nodes_the_data_for_meshes_and_volumes() {
    for (room, scene) in [(Room::with_rock(), "rock.ply --exact"), (Room::with_volume(), "waves.nrrd")] {
        let Some(mut bed) = crate::hosts::testbed(&room, 2, "") else { return };
        room.write("wall.toml", cyclorama_testbed::wall([1, 1], [160, 120], &[1, 1, 2, 2, 2]));
        let show = format!("{scene} --path path.txt --site wall.toml");
        room.render("one", &format!("{show} --local 1"));
        bed.start_all("");
        bed.run(0, &format!("render {show} --split data+screen --balance feedback --out many --stats many.jsonl"));
        let (differing, worst) = room.difference("one", "many");
        assert!(if scene == "waves.nrrd" { worst <= 2 } else { differing <= 1e-4 }, "{scene}: {differing}, {worst}");
        for frame in room.stats("many.jsonl") {
            let tiles = frame.tasks.chunk_by(|a, b| a.rect == b.rect);
            let mut teams: Vec<Vec<&str>> =
                tiles.map(|tile| tile.iter().map(|task| task.node.as_str()).collect()).collect();
            teams.sort();
            assert_eq!(teams, [vec!["n0", "n1"], vec!["n2", "n3", "n4"]]);
        }
    }
}

#[test]
fn tint_shows_who_drew_what_in_every_split() {
    let cases =
        [("rock.ply --exact", "data"), ("waves.nrrd", "data"), ("rock.ply", "time"), ("rock.ply", "eye+screen")];
    let room = Room::with_volume();
    room.run("generate rock.ply --triangles 20000");
    for (scene, split) in cases {
        let show = format!("{scene} --scale 0.1 --local 3 --frames 2 --split {split}");
        room.render("plain", &show);
        room.render("tinted", &format!("{show} --tint"));
        // The three nodes' tints are red, green and blue in the main.
        let mut leading_channels = BTreeSet::new();
        for name in ["left/00000.png", "left/00001.png", "right/00000.png"] {
            let [plain, tinted] = ["plain", "tinted"].map(|run| room.picture(&format!("{run}/{name}")));
            for (before, after) in plain.pixels().zip(tinted.pixels()) {
                let gain = |&channel: &usize| i32::from(after[channel]) - i32::from(before[channel]);
                leading_channels.extend((0..3).max_by_key(gain).filter(|channel| gain(channel) > 20));
            }
        }
        assert!(leading_channels.len() >= 2, "{scene} by {split}: {leading_channels:?}");
    }
}

#[test]
fn a_volume_is_within_two_levels_by_data_and_the_same_by_screen_from_outside_and_inside() {
    let room = Room::with_volume();
    room.write("site.toml", ODD_SITE);
    room.write("dark.txt", "10% 1 1 1 0\n30% 1 1 1 0.05\n35% 0 0 0 0.3\n100% 0 0 0 0.9\n");
    let ways = [
        ("", "--split data --local 7 --schedule binary-swap", 2),
        ("", "--split data --local 5 --schedule radix-3 --simulate 10", 2),
        ("", "--balance estimate --local 4", 0),
        ("--transfer dark.txt", "--split data --local 8 --simulate 10 --schedule direct-send", 2),
        ("--maximum", "--split data", 1),
    ];
    for (look, way, bound) in ways {
        let (show, one) =
            (format!("waves.nrrd --path path.txt --site site.toml --scale 0.12 {look}"), format!("one{}", look.len()));
        if !room.path(&one).exists() {
            room.render(&one, &format!("{show} --local 1"));
        }
        assert!(bytes_sent(&room.render("many", &format!("{show} {way}"))) > 0, "{way}");
        let (_, worst) = room.difference(&one, "many");
        assert!(worst <= bound, "{look} {way}: {worst}");
    }
    let summary: Value = serde_json::from_str(&room.run("inspect waves.nrrd --json")[0]).unwrap();
    assert_eq!([&summary["size"], &summary["range"]], [&json!([70, 61, 40]), &json!([-1000.0, 2000.0])]);
}

#[test]
fn a_dead_nodes_range_or_turn_goes_to_the_survivors_and_no_picture_is_wrong() {
    let cases = [
        (Room::with_rock(), ROCK, "data --schedule binary-swap", Signal::KILL),
        (
            Room::with_volume(),
            "waves.nrrd --path path.txt --scale 0.05",
            "data --schedule radix-3 --no-shared-memory",
            Signal::STOP,
        ),
        (Room::with_rock(), ROCK, "time", Signal::KILL),
    ];
    for (room, scene, way, blow) in cases {
        let show = format!("{scene} --frames 50");
        room.render("one", &format!("{show} --local 1"));
        let mut running =
            room.start(room.command(PROGRAM, &format!("render {show} --local 5 --split {way} --out many")));
        signal(room.stats("live.jsonl")[0].nodes[3].pid, blow);
        assert_eq!(running.exit_code(), Some(0), "{}", room.read("log"));
        let ((differing, worst), frames) = (room.difference("one", "many"), room.stats("live.jsonl"));
        assert!(if scene == ROCK { differing <= 1e-4 } else { worst <= 2 }, "{way}: {differing}, {worst}");
        let share = |frame: &FrameStats| {
            frame.nodes.iter().filter_map(|node| node.range).map(|[start, end]| end - start).sum::<f64>()
        };
        let is_without = |frame: &FrameStats| frame.nodes.len() == 4 && (way == "time" || share(frame) > 0.999);
        assert!(frames.iter().any(is_without), "{way}");
        let log = room.read("log");
        assert_eq!(log.matches("node \"").count(), log.matches("node \"node3\"").count(), "{log}");
    }
}

#[test]
fn an_owner_that_returns_loads_only_its_range_and_writes_no_wrong_picture() {
    let room = Room::with_rock();
    let show = format!("{ROCK} --exact");
    room.render("one", &format!("{show} --local 1"));
    let running =
        room.start(room.command(PROGRAM, &format!("render {show} --local 3 --split data --frames 1000000 --out many")));
    signal(room.stats("live.jsonl")[0].nodes[0].pid, Signal::KILL);
    let since_return = || {
        room.stats("live.jsonl")
            .into_iter()
            .skip_while(|frame| frame.nodes.len() == 3)
            .filter(|frame| frame.nodes.len() == 3)
    };
    until(|| since_return().count() > 3, || room.read("log"));
    let frames: Vec<_> = since_return().collect();
    drop(running);
    assert!(frames[0].nodes[0].resident_bytes < 2 * frames[0].nodes[1].resident_bytes);
    // The frames just before are those that it may have rehearsed.
    for frame in frames[0].frame.saturating_sub(60).max(6)..=frames[2].frame {
        let name = format!("many/left/{frame:05}.png");
        if room.path(&name).metadata().is_ok_and(|file| file.len() > 0) || frame >= frames[0].frame {
            let (found, expected) = (room.picture(&name), room.picture(&format!("one/left/{:05}.png", frame % 12)));
            assert!(found.pixels().zip(expected.pixels()).filter(|(a, b)| a != b).count() <= 4, "{name}");
        }
    }
}

#[test]
fn what_cannot_be_split_or_read_is_refused_with_the_reason() {
    let room = Room::with_volume();
    room.write("glass.mtl", "newmtl glass\nd 0.5\n");
    room.write("glass.obj", "mtllib glass.mtl\nusemtl glass\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    room.write("short.nrrd", &fs::read(room.path("waves.nrrd")).unwrap()[..9000]);
    let cases = [
        ("waves.nrrd glass.obj --maximum --split data", 1, "only if it is shown alone"),
        ("waves.nrrd --split data --samples 4", 1, "leave out --samples"),
        ("waves.nrrd --transfer bones", 1, "amber, grey, bone"),
        ("glass.obj --maximum", 1, "for volumes"),
        ("short.nrrd", 1, "short.nrrd: the file is truncated"),
        ("waves.nrrd --schedule radix-1", 2, "radix-K"),
    ];
    for (arguments, code, reason) in cases {
        let output = room.output(&format!("render {arguments}"));
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(code) && log.contains(reason), "{arguments}: {log}");
    }
    room.run("render glass.obj --split data --shading mask --scale 0.1");
}

#[test]
fn the_ranges_of_a_still_model_come_to_rest() {
    let room = Room::with_rock();
    room.write("still.txt", "0 0 0  1 -0.8 0 -2 0 0 0");
    room.run("render rock.ply --path still.txt --frames 300 --scale 0.1 --local 3 --split data --stats stats.jsonl");
    let frames = room.stats("stats.jsonl");
    let changes = frames.windows(2).filter(|pair| pair[0].tasks != pair[1].tasks).count();
    assert!(frames.len() == 300 && changes <= 6, "{changes}");
}
