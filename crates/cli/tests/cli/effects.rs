//! The effects that read neighbouring pixels, and how each split and each driver chooses among the effects.

use std::fmt::Write;
use std::process::{Command, Output};

use cyclorama::Effects;
use cyclorama::stats::FrameStats;
use cyclorama_testbed::gpu::{MockGpu, Settings};
use image::RgbImage;
use rustix::process::Signal;

use crate::pictures::ODD_SITE;
use crate::rooms::site;
use crate::support::{PROGRAM, ROCK, Room, bytes_sent, signal};
use crate::windows::Desktop;

const SCAN: &str = "scan.ply --path path.txt --look full --exact";

impl Room {
    /// With `scan.ply`: terraces of grey points that have the field `heat`, and a path that looks down on them.
    fn with_scan() -> Self {
        const SIDE: u32 = 150;
        let room = Self::with_rock();
        let points = (0..SIDE * SIDE).map(|index| {
            let [x, z] = [index % SIDE, index / SIDE].map(|step| step as f32 / SIDE as f32);
            [x, ((x * 9.0).sin() * (z * 7.0).cos() * 2.0).round() * 0.06 + x * z * 0.01, z]
        });
        room.write_cloud("scan.ply", points.collect());
        room.write("path.txt", "35 20 0  1 -0.3 0.1 -1.9 0 0 0  1 0.2 0 -1.2 0 0 10");
        room
    }

    fn write_cloud(&self, name: &str, points: Vec<[f32; 3]>) {
        let mut text = format!("ply\nformat ascii 1.0\nelement vertex {}\n", points.len());
        text += "property float x\nproperty float y\nproperty float z\nproperty float heat\n";
        text += "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n";
        for [x, y, z] in points {
            writeln!(text, "{x} {y} {z} {x} 200 200 200").unwrap();
        }
        self.write(name, text);
    }

    /// Renders to the folder `name`, on the software driver or on a mock GPU, and returns the log.
    fn render_with(&self, gpu: Option<&MockGpu>, name: &str, arguments: &str) -> String {
        let mut command = self.command(PROGRAM, &format!("render {arguments} --out {name}"));
        let output = match gpu {
            Some(gpu) => gpu.apply(&mut command).output().unwrap(),
            None => in_software(command),
        };
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {log}");
        log
    }
}

/// Runs a command on the bare software driver, even if the tests themselves run on a mock GPU.
fn in_software(mut command: Command) -> Output {
    command.env_remove("VK_INSTANCE_LAYERS").env_remove("CYCLORAMA_GPU_PATHS").output().unwrap()
}

fn lines_about(log: &str, words: &str) -> Vec<String> {
    log.lines().filter(|line| line.contains(words)).map(str::to_owned).collect()
}

#[test]
fn several_nodes_shade_a_cloud_with_the_bytes_of_one() {
    let room = Room::with_scan();
    room.write("site.toml", ODD_SITE);
    let show = format!("{SCAN} --site site.toml --scale 0.3 --samples 4");
    room.render("one", &format!("{show} --local 1"));
    assert!(bytes_sent(&room.render("many", &format!("{show} --local 5 --balance estimate"))) > 0);
    room.assert_same_pictures("one", "many", 3 * 2);

    room.render("flat", &format!("{show} --local 1 --no-eye-dome"));
    let (differing, worst) = room.difference("flat", "one");
    assert!(differing > 0.02 && worst > 80, "{differing} {worst}");
}

#[test]
fn a_split_by_data_shades_a_cloud_after_compositing_and_under_its_legend() {
    let room = Room::with_scan();
    room.write("site.toml", ODD_SITE);
    let show = format!("{SCAN} --site site.toml --scale 0.3 --field heat --samples 1");
    room.render("one", &format!("{show} --local 1"));
    let gpu = MockGpu::new(Settings::default());
    let ways = [
        (None, "data --local 1"),
        (None, "data --local 3 --schedule binary-swap"),
        (None, "data --local 3 --schedule direct-send --no-shared-memory"),
        (None, "data+screen --local 4 --simulate 10 --balance estimate"),
        (Some(&gpu), "data --local 4 --schedule radix-2"),
        (Some(&gpu), "data --local 2 --no-shared-memory"),
    ];
    for (index, (gpu, way)) in ways.into_iter().enumerate() {
        let log = room.render_with(gpu, &index.to_string(), &format!("{show} --split {way}"));
        let (differing, _) = room.difference("one", &index.to_string());
        assert!(differing <= 1e-4 && !log.contains("leaves out"), "{way}: {differing}\n{log}");
    }

    // The stats know nothing of the guard band.
    let [shaded, flat] = ["", "--no-eye-dome"].map(|way| room.render("stats", &format!("{show} --split data {way}")));
    let rects = |frames: &[FrameStats]| Vec::from_iter(frames[0].tasks.iter().map(|task| task.rect));
    assert_eq!(rects(&shaded), rects(&flat));
}

#[test]
fn a_scene_that_gains_points_and_loses_them_is_shaded_only_meanwhile_in_every_split() {
    let room = Room::with_scan();
    RgbImage::from_pixel(8, 8, [90, 140, 200].into()).save(room.path("card.png")).unwrap();
    let rock = "[[cue]]\nseconds = 0.03\n[[cue.item]]\nfile = 'rock.ply'\n";
    let card = "[[cue.item]]\nfile = 'card.png'\nrect = [0.4, 0.4, 0.15, 0.3]\n";
    let scan = rock.replace("rock", "scan") + "orientation = { pitch = 40 }\n" + card;
    room.write("day.show.toml", format!("version = 1\n{rock}{scan}{rock}"));
    let show = "day.show.toml --frames 6 --scale 0.2 --exact --look full --no-shadows --no-occlusion --samples 1";
    let frames = room.render("one", &format!("{show} --local 1"));
    let are_shaded = Vec::from_iter(frames.iter().map(|frame| frame.effects.eye_dome));
    assert_eq!(are_shaded, [false, false, true, true, false, false]);
    for (split, bound) in [("time", 0.0), ("data", 1e-4)] {
        room.render(split, &format!("{show} --local 3 --split {split}"));
        let (differing, _) = room.difference("one", split);
        assert!(differing <= bound, "{split}: {differing}");
    }
}

#[test]
fn an_owner_shades_a_view_alone_when_a_node_of_a_split_by_data_is_lost() {
    let room = Room::with_scan();
    let show = format!("{SCAN} --frames 30 --scale 0.15 --samples 1");
    room.render("one", &format!("{show} --local 1"));
    let mut running = room.start(room.command(PROGRAM, &format!("render {show} --local 3 --split data --out many")));
    signal(room.stats("live.jsonl")[0].nodes[2].pid, Signal::KILL);
    assert_eq!(running.exit_code(), Some(0), "{}", room.read("log"));
    let (differing, _) = room.difference("one", "many");
    assert!(differing <= 1e-4, "{differing}");
}

#[test]
fn a_frame_rate_out_of_reach_costs_effects_before_resolution_but_never_the_skys_light() {
    let room = Room::with_scan();
    let show = "rock.ply scan.ply --path path.txt --scale 0.1 --local 1 --look full --frames 28 --target-fps 1000000";
    let frames = room.render("out", show);
    assert_eq!(frames[0].effects, Effects::ALL);
    let mut lighting_alone = Effects::NONE;
    lighting_alone.lighting = true;
    let mut coarse = frames.iter().filter(|frame| frame.resolution < 1.0).peekable();
    assert!(coarse.peek().is_some() && coarse.all(|frame| frame.effects == lighting_alone), "{frames:?}");
}

#[test]
fn a_split_by_data_says_once_what_it_leaves_out_of_the_scene() {
    let room = Room::with_scan();
    room.write("mist.nrrd", "NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: 2 2 2\n\nAZAZAZAZ");
    let show = "--path path.txt --scale 0.1 --look full --split data";
    let said = |files: &str| lines_about(&room.render_with(None, "out", &format!("{files} {show}")), "leaves out");
    for (files, names) in [
        ("rock.ply", "leaves out shadows and ambient occlusion"),
        ("rock.ply scan.ply mist.nrrd", "leaves out shadows, ambient occlusion and eye-dome lighting"),
    ] {
        let lines = said(files);
        assert!(lines.len() == 1 && lines[0].contains(names), "{files}: {lines:?}");
    }
    assert_eq!(said("rock.ply scan.ply --no-shadows --no-occlusion"), [""; 0]);
}

/// The mean level of some rows in one column.
fn mean_level(picture: &RgbImage, column: u32, rows: std::ops::Range<u32>) -> f64 {
    let count = rows.len() as f64;
    rows.map(|row| f64::from(picture.get_pixel(column, row)[0])).sum::<f64>() / count
}

#[test]
fn a_slanted_cloud_has_the_same_shade_on_both_sides_of_a_caves_corner() {
    const SIDE: u32 = 160;
    let room = Room::new();
    // The eye is nearer to the left wall, so the two have unlike pixels where they meet.
    let front = "screen = { lower_left = [-1, -1, -2], lower_right = [1, -1, -2], upper_left = [-1, 1, -2] }";
    let left = "screen = { lower_left = [-1, -1, 0], lower_right = [-1, -1, -2], upper_left = [-1, 1, 0] }";
    room.write("site.toml", site("", [SIDE; 2], &[("front", front), ("left", left)]));
    // A floor runs towards the corner, and is seen at a more grazing angle in each higher row.
    let floor = (0..400 * 400).map(|index| [index % 400, 0, index / 400].map(|step| step as f32));
    room.write_cloud("floor.ply", floor.collect());
    room.write("path.txt", "0 0 0  1 -0.8 -0.4 -1.6 0 0 0");
    room.render("out", "floor.ply --site site.toml --path path.txt --look full --exact");

    let [front, left] = ["front", "left"].map(|display| room.picture(&format!("out/{display}/00000.png")));
    let mut darkest = f64::MAX;
    for first in (116..152).step_by(6) {
        let [here, there] = [mean_level(&front, 0, first..first + 6), mean_level(&left, SIDE - 1, first..first + 6)];
        assert!((here - there).abs() <= 3.0 && here > 0.0, "{here} and {there} from row {first}");
        darkest = darkest.min(here);
    }
    assert!(darkest < 185.0, "{darkest}");
}

#[test]
fn the_full_look_has_smooth_edges_on_a_gpu_unless_the_user_or_the_split_rules_them_out() {
    let room = Room::with_rock();
    let gpu = MockGpu::new(Settings::default());
    let show = format!("{ROCK} --frames 1 --local 1 --no-shadows --no-occlusion");
    let picture = |gpu, options: &str| {
        room.render_with(gpu, "out", &format!("{show} {options}"));
        room.picture("out/left/00000.png")
    };
    let [rough, smooth] = [1, 4].map(|count| picture(Some(&gpu), &format!("--look full --samples {count}")));
    assert!(rough != smooth);
    assert!(picture(Some(&gpu), "--look full") == smooth);
    assert!(picture(Some(&gpu), "--look full --split data") == rough);
    assert!(picture(Some(&gpu), "") == picture(Some(&gpu), "--samples 1"));
    assert!(picture(None, "--look full") == picture(None, "--look full --samples 1"));
}

#[test]
fn only_view_leaves_effects_out_in_software_and_says_so_once() {
    let room = Room::with_scan();
    let Some(desktop) = Desktop::start(&room) else { return };
    let show = "rock.ply scan.ply --path path.txt --scale 0.1 --frames 2 --local 1";
    let run = |name: &str, arguments: &str| {
        let output = in_software(desktop.command(PROGRAM, &format!("{arguments} {show} --out {name}")));
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {log}");
        lines_about(&log, "--look full")
    };
    assert_eq!([run("full", "view --look full"), run("rendered", "render --look auto")], [[""; 0]; 2]);
    room.assert_same_pictures("full", "rendered", 2 * 2);

    let lines = run("auto", "view --look auto");
    assert!(lines.len() == 1 && room.difference("full", "auto").0 > 0.0, "{lines:?}");
}
