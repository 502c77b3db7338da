//! Show files and slide shows, as `render` draws them.

mod files;

use image::{Rgb, RgbImage};

use crate::slides::pdf;
use crate::support::Room;

pub const RED: [u8; 3] = [200, 0, 0];
pub const GREEN: [u8; 3] = [0, 180, 0];
pub const BLUE: [u8; 3] = [0, 0, 220];
pub const BLACK: [u8; 3] = [0; 3];

/// A room with a plain picture of each colour, which fills the default wall, and with `damaged.png`.
pub fn room_with_slides() -> Room {
    let room = Room::new();
    for (name, color) in [("red", RED), ("green", GREEN), ("blue", BLUE)] {
        RgbImage::from_pixel(32, 18, Rgb(color)).save(room.path(&format!("{name}.png"))).unwrap();
    }
    let whole = std::fs::read(room.path("red.png")).unwrap();
    room.write("damaged.png", &whole[..whole.len() / 2]);
    room
}

/// A cue with these keys, which shows one file.
pub fn cue(file: &str, keys: &str) -> String {
    format!("[[cue]]\n{keys}\n[[cue.item]]\nfile = \"{file}\"\n")
}

/// Writes `day.show.toml`.
pub fn write_show(room: &Room, keys: &str, cues: &[String]) {
    room.write("day.show.toml", format!("version = 1\n{keys}\n{}", cues.concat()));
}

/// The colour in the middle of both displays, which must agree.
#[track_caller]
fn color(room: &Room, out: &str, frame: usize) -> [u8; 3] {
    let [left, right] = ["left", "right"].map(|display| {
        let picture = room.picture(&format!("{out}/{display}/{frame:05}.png"));
        picture.get_pixel(picture.width() / 2, picture.height() / 2).0
    });
    assert_eq!(left, right, "frame {frame}");
    left
}

/// Both displays side by side.
fn wall(room: &Room, out: &str, frame: usize) -> RgbImage {
    let [left, right] = ["left", "right"].map(|display| room.picture(&format!("{out}/{display}/{frame:05}.png")));
    let width = left.width();
    RgbImage::from_fn(2 * width, left.height(), |x, y| if x < width { left[(x, y)] } else { right[(x - width, y)] })
}

/// The least and the greatest corner of the pixels for which this is true, as shares of the picture.
fn extent(picture: &RgbImage, is_so: impl Fn([u8; 3]) -> bool) -> [f64; 4] {
    let places: Vec<_> = picture.enumerate_pixels().filter(|(_, _, pixel)| is_so(pixel.0)).collect();
    let xs = || places.iter().map(|&(x, _, _)| f64::from(x) / f64::from(picture.width()));
    let ys = || places.iter().map(|&(_, y, _)| f64::from(y) / f64::from(picture.height()));
    [xs().fold(1.0, f64::min), ys().fold(1.0, f64::min), xs().fold(0.0, f64::max), ys().fold(0.0, f64::max)]
}

/// `share` of the first colour's light, and the rest of the second's.
fn mix(from: [u8; 3], to: [u8; 3], share: f64) -> [u8; 3] {
    let light = |value: u8| if value == 0 { 0.0 } else { ((f64::from(value) / 255.0 + 0.055) / 1.055).powf(2.4) };
    let encode = |light: f64| (255.0 * (1.055 * light.powf(1.0 / 2.4) - 0.055)).round() as u8;
    std::array::from_fn(|channel| encode(share * light(from[channel]) + (1.0 - share) * light(to[channel])))
}

#[test]
fn cues_change_on_their_frames_and_a_fade_mixes_their_light() {
    let room = room_with_slides();
    let cues = [
        cue("red.png", "seconds = 0.1\nfade = 0.05"),
        cue("damaged.png", "seconds = 5"),
        cue("green.png", "seconds = 0.2\nfade = 0.1"),
        // This ends a quarter of a frame after frame 19 has begun, and the next makes up for that.
        cue("blue.png", "seconds = 0.020833333"),
        cue("green.png", "seconds = 0.029166667"),
    ];
    write_show(&room, "loop = true", &cues);
    let [_, log] = room.run("render day.show.toml --scale 0.1 --frames 46 --out out");
    assert_eq!(log.matches("cue 2 of 5 (damaged.png) is skipped").count(), 1, "{log}");

    for frame in 0..46 {
        let expected = match frame % 21 {
            step @ 0..3 if frame >= 21 => mix(GREEN, RED, 1.0 - step as f64 / 3.0),
            0..6 => RED,
            step @ 6..12 => mix(RED, GREEN, 1.0 - (step - 6) as f64 / 6.0),
            18 | 19 => BLUE,
            _ => GREEN,
        };
        let found = color(&room, "out", frame);
        assert!(
            found.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 1),
            "{frame}: {found:?}"
        );
    }
}

#[test]
fn every_split_gives_one_nodes_bytes_through_fades_in_the_same_processes() {
    let room = room_with_slides();
    room.run("generate rock.ply --triangles 20000");
    let cues = [
        cue("rock.ply", "seconds = 0.1\nturntable = 1"),
        cue("red.png", "seconds = 0.05\nfade = 0.2"),
        cue("rock.ply", "seconds = 0.1\nfade = 0.07\nturntable = -0.5"),
    ];
    write_show(&room, "loop = true", &cues);
    let show = "day.show.toml --scale 0.2 --frames 18 --exact";
    room.render("one", &format!("{show} --local 1"));
    for (name, options) in [
        ("screen", "--local 4 --balance estimate"),
        ("time", "--local 3 --split time"),
        ("data", "--local 2 --split data"),
        ("simulated", "--local 3 --simulate 10"),
    ] {
        let frames = room.render(name, &format!("{show} {options}"));
        room.assert_same_pictures("one", name, 36);
        let pids = |frame: usize| Vec::from_iter(frames[frame].nodes.iter().map(|node| node.pid));
        assert_eq!(pids(0), pids(17));
    }
    // The second fade begins in the middle of the first, and so still holds some of all three scenes.
    assert!(wall(&room, "one", 9) == wall(&room, "one", 8) && wall(&room, "one", 10) != wall(&room, "one", 9));
}

#[test]
fn a_show_that_does_not_loop_rests_on_its_last_cue_and_one_with_nothing_to_show_fails() {
    let room = room_with_slides();
    let last = "seconds = 0.02\nname = \"Last\"";
    write_show(
        &room,
        "",
        &[cue("absent.png", ""), cue("red.png", "seconds = 0.05"), cue("blue.png", last), cue("damaged.png", "")],
    );
    room.run("render day.show.toml --scale 0.1 --frames 9 --out out");
    assert_eq!([0, 2, 3, 8].map(|frame| color(&room, "out", frame)), [RED, RED, BLUE, BLUE]);
    room.run("render day.show.toml --scale 0.1 --cue last --out out");
    assert_eq!(color(&room, "out", 0), BLUE);

    write_show(&room, "loop = true", &[cue("absent.png", "seconds = 1"), cue("damaged.png", "seconds = 1")]);
    let output = room.output("render day.show.toml");
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && log.contains("absent.png") && log.contains("none of the cues"), "{log}");
}

#[test]
fn a_folder_is_a_slide_show_in_the_order_of_its_numbers() {
    let room = room_with_slides();
    std::fs::create_dir(room.path("slides")).unwrap();
    for (from, to) in [("red", "Slide 2"), ("green", "slide 10"), ("blue", "slide 1"), ("blue", ".hidden")] {
        std::fs::copy(room.path(&format!("{from}.png")), room.path(&format!("slides/{to}.png"))).unwrap();
    }
    room.write("slides/notes.txt", "Bring the keys");
    room.run("render slides --seconds 0.1 --scale 0.1 --frames 24 --out out");
    assert_eq!([5, 11, 17, 23].map(|frame| color(&room, "out", frame)), [BLUE, RED, GREEN, BLUE]);
}

#[test]
fn items_lie_in_their_rectangles_and_long_titles_stay_on_the_wall() {
    let room = room_with_slides();
    let arranged = "[[cue]]\nseconds = 0.01\nitem = [\n\
        { file = \"red.png\", rect = [0.0, 0.0, 0.5, 1.0] },\n\
        { file = \"blue.png\", rect = [0.25, 0.5, 0.5, 0.5] },\n]\n";
    let words = "Welcome to the open day of the laboratory. ".repeat(12);
    let titled = format!("[[cue]]\nseconds = 0.02\ntitle = \"{words}\"\n");
    write_show(&room, "", &[arranged.into(), titled, cue("green.png", &format!("caption = \"{words}\""))]);
    room.run("render day.show.toml --scale 0.5 --frames 3 --out out");

    let is_near = |found: [f64; 4], expected: [f64; 4]| found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01);
    let red = extent(&wall(&room, "out", 0), |pixel| pixel == RED);
    let blue = extent(&wall(&room, "out", 0), |pixel| pixel == BLUE);
    assert!(is_near(red, [0.0, 0.25, 0.5, 0.75]) && is_near(blue, [0.25, 0.5, 0.75, 1.0]), "{red:?} {blue:?}");
    assert_eq!(wall(&room, "out", 0)[(240, 220)].0, BLUE);

    let is_text = |pixel: [u8; 3]| pixel[2] > 150;
    let [left, top, right, bottom] = extent(&wall(&room, "out", 1), is_text);
    assert!((0.01..0.1).contains(&left) && (0.9..0.99).contains(&right) && top > 0.2 && bottom < 0.8);
    let [left, top, right, bottom] = extent(&wall(&room, "out", 2), is_text);
    assert!(left > 0.01 && right < 0.99 && top > 0.75 && (0.9..0.99).contains(&bottom));
    assert_eq!(color(&room, "out", 2), GREEN);
}

#[test]
fn a_cue_starts_at_its_view_and_flies_to_the_next_with_its_items_own_options() {
    let room = Room::with_rock();
    let side = r#"{"position": [4, 0.5, 0], "orientation": {"yaw": -90}, "name": "side"}"#;
    let back = r#"{"position": [0, 0, -5], "orientation": {"yaw": 180}}"#;
    room.write("views.json", format!(r#"{{"version": 1, "viewpoints": {{"1": {side}, "2": {back}}}}}"#));
    let keys = "viewpoints = \"views.json\"\nview = \"side\"\nflight = [{ to = 2, seconds = 0.1 }]";
    write_show(&room, "", &[cue("rock.ply", keys) + "up = \"z\"\nerror = 8\n"]);
    room.run("render day.show.toml --scale 0.2 --frames 8 --out flight");

    let worst = |frame: usize, digit: u8| {
        room.run(&format!(
            "render rock.ply --up z --error 8 --scale 0.2 --viewpoints views.json --viewpoint {digit} --out still"
        ));
        let [flown, still] = [wall(&room, "flight", frame), wall(&room, "still", 0)];
        flown.iter().zip(still.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
    };
    assert_eq!([worst(0, 1), worst(7, 2)], [0, 0]);
    assert!(worst(3, 2) > 50);
}

#[test]
fn a_cue_steps_through_the_pages_of_its_pdf_file() {
    let room = room_with_slides();
    let pages = ["1 0 0", "0 1 0", "0 0 1"].map(|color| format!("{color} rg 0 0 640 360 re f"));
    room.write("talk.pdf", pdf(&pages.each_ref().map(|page| (640, page.as_str()))));
    write_show(
        &room,
        "loop = true",
        &[cue("talk.pdf", "seconds = 0.05"), cue("talk.pdf", "seconds = 0.05") + "page = 2\n"],
    );
    room.run("prepare day.show.toml");
    room.run("render day.show.toml --scale 0.1 --frames 13 --out out");
    let [red, green, blue] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];
    assert_eq!([2, 3, 6, 9, 11, 12].map(|frame| color(&room, "out", frame)), [red, green, blue, green, green, red]);
}
