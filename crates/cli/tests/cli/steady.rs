//! A steady frame creates no GPU memory, buffer, image or pipeline, whatever it shows.

use std::process::Command;

use cyclorama::glam::{Vec2, Vec3};
use cyclorama::graph::{Client, Id, Node, Values};
use cyclorama_testbed::gpu::{Counts, MockGpu, Settings};

use crate::applications::example_path;
use crate::graph;
use crate::support::{PROGRAM, Room, until};

const SITE: &str = "version = 1\n[[node]]\nname = 'a'\n[[display]]\nname = 'd'\nnode = 'a'\nsize = [64, 64]\n\
                    screen = { lower_left = [-1, -1, -2], lower_right = [1, -1, -2], upper_left = [-1, 1, -2] }\n";
/// The scene starts far away, turns as it nears, and ends around the eye. Then the path starts again.
const PATH: &str = "0 0 0\n1 0.5 0 -6 0 0 0\n11 0 0 -2 0 90 0\n21 0 0 0 0 180 0\n";
/// A run of frames that is longer than the path.
const RUN_FRAMES: usize = 40;
/// Data is loaded in the first run. A pool of buffers may grow later too, when more frames than ever before overlap.
const MAX_RUNS: usize = 8;

fn fast_gpu() -> MockGpu {
    MockGpu::new(Settings { drops_draws: true, ..Settings::default() })
}

fn pipelines(counts: &Counts) -> u64 {
    counts.graphics_pipelines + counts.compute_pipelines
}

/// Fails unless one of the runs of frames that `run_frames` waits for creates nothing.
#[track_caller]
fn assert_settles(gpu: &MockGpu, what: &str, mut run_frames: impl FnMut()) {
    let mut runs = Vec::new();
    for _ in 0..MAX_RUNS {
        let before = gpu.total_counts();
        run_frames();
        let created = gpu.total_counts().since(&before);
        assert!(created.submissions > 0, "{what} does not use the mock GPU");
        if created.allocations + created.buffers + created.images + pipelines(&created) == 0 {
            return;
        }
        runs.push(created);
    }
    panic!("{what} creates something in every run of {RUN_FRAMES} frames: {runs:#?}");
}

impl Room {
    fn with_one_display(self) -> Self {
        self.write("site.toml", SITE);
        self.write("inwards.txt", PATH);
        self
    }

    fn show_on(&self, gpu: &MockGpu, program: &str, arguments: &str) -> Command {
        let mut command = self.command(program, &format!("{arguments} --site site.toml --path inwards.txt"));
        gpu.apply(&mut command);
        command
    }

    /// Checks that a show compiles all its pipelines by its first frame, and soon creates nothing else either.
    #[track_caller]
    fn assert_steady(&self, program: &str, content: &str) {
        let first_frame = fast_gpu();
        let output = self.show_on(&first_frame, program, &format!("render {content} --frames 1")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let gpu = fast_gpu();
        std::fs::remove_file(self.path("live.jsonl")).ok();
        let _show = self.start(self.show_on(&gpu, program, &format!("render {content} --frames 100000000")));
        let frames = || self.read("live.jsonl").lines().count();
        assert_settles(&gpu, content, || {
            let end = frames() + RUN_FRAMES;
            until(|| frames() >= end, || self.read("log"));
        });
        assert_eq!(pipelines(&gpu.total_counts()), pipelines(&first_frame.total_counts()), "{content}");
    }
}

#[test]
fn meshes_points_and_lines() {
    let room = Room::new().with_one_display();
    room.run("generate rock.ply --triangles 5000");
    room.write("points.xyz", "0 0 0\n1 0 0\n0 1 0\n0 0 1\n");
    room.write("lines.obj", "v 0 0 0\nv 1 0 0\nv 1 1 1\nl 1 2 3\n");
    for content in ["rock.ply", "rock.ply --samples 4", "points.xyz lines.obj", "points.xyz --look full"] {
        room.assert_steady(PROGRAM, content);
    }
}

#[test]
fn textured_and_transparent_models() {
    let Some(room) = Room::with_shared() else { return };
    room.with_one_display().assert_steady(PROGRAM, "shared/models/gltf/AlphaBlendModeTest.glb");
}

#[test]
fn volumes_and_pictures() {
    let room = Room::new().with_one_display();
    room.write("ramp.raw", Vec::from_iter((0..32 * 32 * 32).map(|index| (index / 128) as u8)));
    image::RgbImage::from_fn(64, 32, |x, y| [x as u8, y as u8, 200].into()).save(room.path("sky.png")).unwrap();
    for content in ["ramp.raw --raw 32x32x32_uint8", "sky.png --picture panorama"] {
        room.assert_steady(PROGRAM, content);
    }
}

#[test]
fn the_examples() {
    let room = Room::new().with_one_display();
    for name in ["triangle", "flock", "life", "shadows", "time_tunnel"] {
        room.assert_steady(example_path(name).to_str().unwrap(), "");
    }
}

#[test]
fn a_scene_graph_whose_arrays_text_and_texture_are_edited_in_every_frame() {
    let positions = |count: usize, frame: usize| {
        (0..count).map(move |index| Vec2::from_angle((index + frame) as f32).extend(0.0) * 0.5)
    };
    let points = |count, frame| Node::Points { positions: positions(count, frame).collect() };
    let texture = |frame| Node::Texture { width: 30, height: 20, pixels: vec![[frame as u8, 0, 0, 255]; 600].into() };
    let label = |frame: usize| {
        let text = "x".repeat(1 + frame % 7);
        Node::Billboard { text, position: Vec3::Y, height: 0.1, color: [255; 4], background: [0; 4] }
    };

    let room = Room::new().with_one_display();
    room.run("generate rock.ply --triangles 500");
    room.run("generate other.ply --triangles 500 --seed 2");
    let gpu = fast_gpu();
    let name = graph::name("steady");
    let _show = graph::start(room.show_on(&gpu, PROGRAM, "graph render --frames 100000 --stats s.jsonl"), &name);
    let mut client = Client::new(&name, None).unwrap();
    let show = |client: &mut Client| {
        let frame = client.commit().unwrap().number as usize;
        until(|| room.stats("s.jsonl").len() > frame, || format!("frame {frame} is not drawn"));
    };
    client.graph().add(Id::ROOT, "", Node::Model { path: "rock.ply".into() }).unwrap();
    show(&mut client);
    let compiled = pipelines(&gpu.total_counts());

    let tree = client.graph();
    tree.add(Id::ROOT, "", Node::Model { path: "other.ply".into() }).unwrap();
    let text = tree.add(Id::ROOT, "", label(0)).unwrap();
    let cloud = tree.add(Id::ROOT, "", points(8_000, 0)).unwrap();
    tree.add(cloud, "", Node::ColoredPoints { colors: [[255; 4]].into(), width: 3.0 }).unwrap();
    let corners = tree.add(Id::ROOT, "", points(100, 0)).unwrap();
    tree.add(corners, "", Node::ColoredLines { ends: [[0, 1]].into(), colors: [[255; 4]].into(), width: 2.0 }).unwrap();
    let triangles = tree.add(corners, "", Node::Triangles { corners: [[0, 1, 2]].into() }).unwrap();
    let picture = tree.add(triangles, "", texture(0)).unwrap();
    let coordinates = [Vec2::ZERO, Vec2::X, Vec2::Y].into();
    tree.add(picture, "", Node::TexturedTriangles { triangles: None, coordinates, lit: true }).unwrap();
    assert_settles(&gpu, "the graph", || {
        for frame in 0..RUN_FRAMES {
            let tree = client.graph();
            tree.set(text, label(frame)).unwrap();
            tree.set(picture, texture(frame)).unwrap();
            tree.set(cloud, points(8_000 + 10 * frame, frame)).unwrap();
            tree.change(corners, [0, 1, 2], Values::Positions(positions(3, frame).collect())).unwrap();
            client.commit().unwrap();
        }
        show(&mut client);
    });
    assert_eq!(pipelines(&gpu.total_counts()), compiled, "new nodes and a like model need no new pipeline");
}
