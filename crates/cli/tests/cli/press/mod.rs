//! Pictures for print: `--size`, tiles, `--unfold`, and single files.

mod films;
mod transparency;

use image::{GenericImage, RgbImage, imageops};

use crate::rooms::site;
use crate::support::{ROCK, Room};

/// A square in the plane Z = 0, from -1 to 1.
const SQUARE: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4\n";

impl Room {
    /// Renders one picture to the file `name`, and returns it.
    fn still(&self, name: &str, arguments: &str) -> RgbImage {
        self.run(&format!("render {arguments} --out {name}"));
        self.picture(name)
    }

    #[track_caller]
    fn assert_refuses(&self, arguments: &str, code: i32, words: &[&str]) {
        let output = self.output(arguments);
        let log = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {log}");
        assert!(words.iter().all(|word| log.contains(word)), "{arguments}: {log}");
    }
}

/// The first and the last of the columns, and of the rows, that are not black.
fn lit_box(picture: &RgbImage) -> [[u32; 2]; 2] {
    let lit = || picture.enumerate_pixels().filter(|(_, _, pixel)| pixel.0 != [0; 3]).map(|(x, y, _)| [x, y]);
    [0, 1].map(|axis| [lit().map(|at| at[axis]).min().unwrap(), lit().map(|at| at[axis]).max().unwrap()])
}

#[test]
fn a_picture_of_any_shape_frames_the_scene_undistorted_in_a_folder_or_in_one_file() {
    let room = Room::new();
    room.write("square.obj", SQUARE);
    for [width, height] in [[161, 90], [90, 161], [600, 61], [20_000, 40]] {
        let picture = room.still("one.png", &format!("square.obj --size {width}x{height} --shading mask"));
        assert_eq!(picture.dimensions(), (width, height));
        let [[left, right], [top, bottom]] = lit_box(&picture);
        assert!(
            (left + right + 1).abs_diff(width) <= 1 && (top + bottom + 1).abs_diff(height) <= 1,
            "{width}x{height}"
        );
        assert!((right - left).abs_diff(bottom - top) <= 1, "{width}x{height} stretches the square");
        let share = f64::from(right - left) / f64::from(width.min(height));
        assert!((0.55..0.9).contains(&share), "the square takes {share} of {width}x{height}");
    }

    room.render("folder", "square.obj --size 320x180 --scale 0.5");
    assert!(room.picture("folder/main/00000.png") == room.still("one.png", "square.obj --size 160x90"));
}

#[test]
fn tiles_give_the_whole_picture_and_every_node_draws_some() {
    let room = Room::with_rock();
    let spiral = |turn: f32| (0..400).map(move |step| (step as f32 * turn).sin_cos()).enumerate();
    let point =
        |(step, (sine, cosine)): (usize, (f32, f32))| format!("{sine} {cosine} {}\n", step as f32 / 200.0 - 1.0);
    room.write("points.xyz", spiral(2.4).map(point).collect::<String>());
    let line = (1..=400).map(|index| format!(" {index}")).collect::<String>();
    room.write("line.obj", spiral(0.1).map(|at| format!("v {}", point(at))).collect::<String>() + "l" + &line + "\n");
    let items = ["rock.ply", "points.xyz", "line.obj"].map(|file| format!("[[cue.item]]\nfile = '{file}'\n")).concat();
    room.write("all.show.toml", format!("version = 1\n[[cue]]\ncaption = 'A caption that crosses tiles'\n{items}"));

    let scene = "all.show.toml --size 301x203";
    let whole = room.still("whole.png", scene);
    let tiled = room.still("tiled.png", &format!("{scene} --max-tile 64x48"));
    assert!(whole.pixels().filter(|pixel| pixel.0 != [0; 3]).count() > 5000);
    // Each tile has a projection of its own, whose rounding may move an edge past the centre of a rare pixel.
    let differs =
        |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 1);
    let different = whole.pixels().zip(tiled.pixels()).filter(differs).count();
    assert!(tiled.dimensions() == whole.dimensions() && different <= 10, "{different} pixels differ");

    let frames = room.render("three", &format!("{scene} --max-tile 64x48 --local 3 --frames 2"));
    assert!(["00000", "00001"].iter().all(|frame| room.picture(&format!("three/main/{frame}.png")) == tiled));
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.frame)), [0, 1]);
    assert!(frames[0].nodes.len() == 3 && frames[0].nodes.iter().all(|node| node.triangles > 0), "{:?}", frames[0]);
}

#[test]
fn a_cave_unfolds_as_a_cross_with_a_turned_projector_upright() {
    let room = Room::with_rock();
    let screens = [
        ("front", "lower_left = [-1, -1, -1], lower_right = [1, -1, -1], upper_left = [-1, 1, -1]"),
        ("left", "lower_left = [-1, -1, 1], lower_right = [-1, -1, -1], upper_left = [-1, 1, 1]"),
        ("right", "lower_left = [1, -1, -1], lower_right = [1, -1, 1], upper_left = [1, 1, -1]"),
        ("floor", "lower_left = [-1, -1, 1], lower_right = [1, -1, 1], upper_left = [-1, -1, -1]"),
    ];
    let displays = screens.map(|(name, corners)| (name, format!("screen = {{ {corners} }}")));
    room.write("cave.toml", site("", [64, 64], &displays));
    let turned = displays.map(|(name, keys)| (name, keys + if name == "front" { "\nrotate = 90" } else { "" }));
    room.write("turned.toml", site("", [64, 64], &turned));
    room.write("near.txt", "0 0 0  1 0 -0.6 -1.1 0 0 0");

    let scene = "rock.ply --path near.txt --frames 1";
    room.render("each", &format!("{scene} --site cave.toml"));
    let mut expected = RgbImage::new(192, 128);
    for (name, x, y) in [("left", 0, 0), ("front", 64, 0), ("right", 128, 0), ("floor", 64, 64)] {
        let picture = room.picture(&format!("each/{name}/00000.png"));
        assert!(picture != imageops::rotate90(&picture), "{name} shows nothing");
        expected.copy_from(&picture, x, y).unwrap();
    }
    assert!(room.still("cross.png", &format!("{scene} --site cave.toml --local 3 --unfold")) == expected);
    room.render("all", &format!("{scene} --site turned.toml --unfold"));
    let upright = room.picture("all/room/00000.png");
    assert!(upright.iter().zip(expected.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn what_cannot_be_written_is_refused_before_any_file_changes() {
    let room = Room::with_rock();
    for size in ["0x10", "10", "1000000x10", "100000x100000", "99999999999x1"] {
        room.assert_refuses(&format!("render --size {size} --out a.png"), 2, &["--size", "expected"]);
    }
    room.assert_refuses("render --size 8x8 --site wall.toml", 2, &["--size", "--site"]);
    room.assert_refuses("render --transparent", 2, &["--out"]);
    room.assert_refuses("render --size 4000x4000 --scale 100 --out a.png", 1, &["400000x400000"]);
    room.assert_refuses("view --size 20000x100", 1, &["window"]);
    room.assert_refuses("view --size 8x8 --out a.png", 1, &["render"]);
    room.assert_refuses("render --size 8x8 --out a.jpg", 1, &[".png"]);
    room.assert_refuses("render --out a.png", 1, &["a.png", "--unfold", "--size"]);
    room.assert_refuses(&format!("render {ROCK} --size 8x8 --out a.png"), 1, &["--frames 1"]);
    room.assert_refuses("render --size 8x8 --out nowhere/a.png", 1, &["folder does not exist"]);
    room.assert_refuses("render --size 8x8 --out a.png --stats a.png", 1, &["would both write"]);
    assert!(!room.path("a.png").exists() && !room.path("a.jpg").exists());

    RgbImage::new(3, 3).save(room.path("photo.png")).unwrap();
    room.assert_refuses("render rock.ply --size 8x8 --out photo.png", 1, &["photo.png", "--force"]);
    room.assert_refuses("render photo.png --size 8x8 --out photo.png --force", 1, &["also reads it"]);
    assert_eq!(room.picture("photo.png").width(), 3);
    assert_eq!(room.still("photo.png", "rock.ply --size 8x8 --force").width(), 8);
}
