//! `--transparent`, against alphas that are known.

use std::collections::BTreeSet;

use image::RgbaImage;

use super::SQUARE;
use crate::support::Room;

impl Room {
    fn cut_out(&self, arguments: &str) -> RgbaImage {
        self.run(&format!("render {arguments} --transparent --out cut.png"));
        image::open(self.path("cut.png")).unwrap().as_rgba8().expect("it has alpha").clone()
    }
}

fn light(byte: u8) -> f64 {
    let value = f64::from(byte) / 255.0;
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

#[test]
fn a_multisampled_edge_has_its_share_of_alpha_and_the_colour_of_its_surface() {
    let room = Room::new();
    room.write("square.obj", SQUARE);
    room.write("turned.txt", "0 0 5  1 0 0 -4 0 0 0");
    let scene = "square.obj --path turned.txt --frames 1 --size 80x80 --samples 4";
    let opaque = room.still("opaque.png", scene);
    let cut = room.cut_out(scene);
    assert_eq!(cut[(0, 0)].0, [0; 4]);
    assert_eq!(cut[(40, 40)].0, [opaque[(40, 40)][0], opaque[(40, 40)][1], opaque[(40, 40)][2], 255]);

    let mut sample_counts = BTreeSet::new();
    for (x, y, pixel) in cut.enumerate_pixels().filter(|(_, _, pixel)| pixel[3] > 0) {
        let samples = f64::from(pixel[3]) / 255.0 * 4.0;
        assert!((samples - samples.round()).abs() < 0.04, "{pixel:?} at {x}, {y}");
        sample_counts.insert(samples.round() as u8);
        // The light varies slowly across the square, so a pixel further inside has nearly the same colour.
        let inside = opaque[((x * 7 + 40) / 8, (y * 7 + 40) / 8)];
        assert!((0..3).all(|channel| pixel[channel].abs_diff(inside[channel]) <= 6), "{pixel:?} beside {inside:?}");
    }
    assert_eq!(Vec::from_iter(sample_counts), [1, 2, 3, 4]);
}

#[test]
fn glass_a_label_and_a_volume_have_their_own_alpha_in_every_split() {
    let room = Room::new();
    room.write("square.obj", SQUARE);
    let header = "NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: 16 16 16\n\n";
    room.write("fog.nrrd", header.bytes().chain([100; 4096]).collect::<Vec<_>>());
    // An opacity is that of a 256th of the volume's side, so a ray through all of it keeps 0.997 to the power of 256.
    let fog_alpha = 1.0 - 0.997_f64.powi(256);
    let show = "version = 1\n[[cue]]\n\
        [[cue.item]]\nfile = 'square.obj'\nopacity = 0.4\nposition = [-24, 0, 0]\nscale = 8\n\
        [[cue.item]]\nfile = 'fog.nrrd'\nposition = [-7.5, -7.5, -7.5]\nrange = [0, 200]\nopacities = [[0, 0.003], [1, 0.003]]\n\
        [[cue.label]]\ntext = '_____'\nposition = [24, 0, 0]\nheight = 8\nbackground = '#ff000080'\n\
        [[cue.item]]\nfile = 'square.obj'\nposition = [31, 7, 0]\n";
    room.write("all.show.toml", show);

    let scene = "all.show.toml --size 160x160";
    let over_black = room.still("opaque.png", scene);
    let cut = room.cut_out(scene);
    for (what, at, alpha) in [("glass", (29, 80), 0.4), ("fog", (80, 80), fog_alpha), ("board", (131, 78), 0.5)] {
        assert!((f64::from(cut[at][3]) - alpha * 255.0).abs() <= 3.0, "the {what} is {:?}", cut[at]);
    }
    for (cut, opaque) in cut.pixels().zip(over_black.pixels()) {
        let shown = |channel: usize| light(cut[channel]) * f64::from(cut[3]) / 255.0;
        assert!((0..3).all(|channel| (shown(channel) - light(opaque[channel])).abs() < 0.006), "{cut:?}, {opaque:?}");
    }

    for split in ["screen --balance estimate", "time"] {
        assert!(room.cut_out(&format!("{scene} --local 3 --split {split}")) == cut, "{split}");
    }
    for other in ["--local 3 --split data", "--max-tile 64x48"] {
        let found = room.cut_out(&format!("{scene} {other}"));
        let worst = found.pixels().zip(cut.pixels()).map(|(a, b)| a[3].abs_diff(b[3])).max().unwrap();
        assert!(worst <= 3, "{other} changes an alpha by {worst}");
    }
}

#[test]
fn the_full_look_has_no_sky_behind_a_transparent_picture_and_no_seam_between_tiles() {
    let room = Room::with_rock();
    let scene = "rock.ply --size 96x64 --look full --samples 1";
    let whole = room.still("whole.png", scene);
    let cut = room.cut_out(&format!("{scene} --max-tile 48x32"));
    assert!(whole[(0, 0)].0 != [0; 3] && cut[(0, 0)].0 == [0; 4]);
    // All four tiles meet in the middle of the rock.
    for (x, y) in (42..54).flat_map(|x| (26..38).map(move |y| (x, y))) {
        let is_alike = (0..3).all(|channel| cut[(x, y)][channel].abs_diff(whole[(x, y)][channel]) <= 2);
        assert!(is_alike && cut[(x, y)][3] == 255, "{:?} in place of {:?}", cut[(x, y)], whole[(x, y)]);
    }
}

#[test]
fn a_fade_between_cues_is_that_of_the_whole_picture_in_every_tile() {
    let room = Room::new();
    room.write("square.obj", SQUARE);
    let show = "version = 1\n[[cue]]\nseconds = 0.03\n[[cue.item]]\nfile = 'square.obj'\n[[cue]]\nfade = 0.1\n";
    room.write("fade.show.toml", show);
    room.render("cut", "fade.show.toml --size 64x64 --frames 6 --transparent --max-tile 32x32");
    room.render("opaque", "fade.show.toml --size 64x64 --frames 6");
    let cut = image::open(room.path("cut/main/00005.png")).unwrap().into_rgba8();
    let [first, last] = [0, 5].map(|frame| room.picture(&format!("opaque/main/0000{frame}.png")));
    let share = light(last[(32, 32)][0]) / light(first[(32, 32)][0]);
    assert!((0.2..0.8).contains(&share), "{share}");
    for (x, y, pixel) in cut.enumerate_pixels() {
        let expected = if first[(x, y)].0 == [0; 3] { 0.0 } else { share * 255.0 };
        assert!((f64::from(pixel[3]) - expected).abs() <= 4.0, "{pixel:?} at {x}, {y}");
    }
}

#[test]
fn each_display_gets_each_frame_with_alpha_and_one_line_of_stats() {
    let room = Room::with_rock();
    let scene = "rock.ply --path path.txt --scale 0.1 --frames 4";
    room.render("opaque", scene);
    for split in ["screen", "data"] {
        let frames = room.render("cut", &format!("{scene} --transparent --split {split}"));
        assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.frame)), [0, 1, 2, 3]);
        for name in ["left/00000.png", "left/00003.png", "right/00003.png"] {
            let cut = image::open(room.path(&format!("cut/{name}"))).unwrap();
            assert!(cut.to_rgb8() == room.picture(&format!("opaque/{name}")), "{name} by {split}");
            let is_right = |pixel: &image::Rgba<u8>| pixel[3] == if pixel.0[..3] == [0; 3] { 0 } else { 255 };
            assert!(cut.as_rgba8().unwrap().pixels().all(is_right), "{name} by {split}");
        }
    }
}
