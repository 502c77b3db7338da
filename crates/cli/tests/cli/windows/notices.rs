//! Notices, the list of keys and screenshots. Only the operator's window shows the first two.

use std::path::PathBuf;

use image::{GenericImage, RgbImage};

use super::{Desktop, SIZE, screenshot, worst_difference};
use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, until};

const BOARD: [u8; 3] = [28, 32, 40];

/// The pixels of the desktop that have the colour of a panel's board.
fn board_pixels(room: &Room) -> Vec<[u32; 2]> {
    screenshot(room).enumerate_pixels().filter(|(_, _, pixel)| pixel.0 == BOARD).map(|(x, y, _)| [x, y]).collect()
}

fn saved_screenshots(room: &Room) -> Vec<PathBuf> {
    let paths = room.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with("cyclorama-2")).collect()
}

#[test]
fn the_keys_follow_the_operator_and_are_in_no_picture_that_is_saved() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let show = "rock.ply --scale 0.3 --balance off";
    room.run(&format!("render {show} --unfold --out expected.png"));
    let expected = room.picture("expected.png");
    let mut wall = RgbImage::new(SIZE[0], SIZE[1]);
    wall.copy_from(&expected, 0, 0).unwrap();
    let shows_only_the_scene = |what: &str| until(|| worst_difference(&screenshot(&room), &wall) <= 1, || what.into());
    let has_board_only_in = |columns: std::ops::Range<u32>, least_pixels: usize| {
        let pixels = board_pixels(&room);
        pixels.len() > least_pixels && pixels.iter().all(|[x, _]| columns.contains(x))
    };

    let mut view = room.start(desktop.command(PROGRAM, &format!("view {show} --out out")));
    shows_only_the_scene("there is a notice at the start");
    desktop.act("search --name Cyclorama:.right windowfocus --sync key F1");
    until(|| has_board_only_in(192..384, 5000), || "F1 lists no keys on the right".into());
    desktop.act("mousemove 20 200 click 1");
    until(|| has_board_only_in(0..192, 5000), || "the list does not follow a click".into());

    desktop.act("key F12");
    until(|| saved_screenshots(&room).len() == 1, || room.read("log"));
    desktop.act("key F12");
    until(|| saved_screenshots(&room).len() == 2, || room.read("log"));
    for path in saved_screenshots(&room) {
        assert!(image::open(&path).unwrap().to_rgb8() == expected, "{}", path.display());
        until(|| room.read("log").contains(path.file_name().unwrap().to_str().unwrap()), || room.read("log"));
    }
    let last_frame = room.stats("live.jsonl").len() - 1;
    for name in ["left", "right"] {
        let [first, last] = [0, last_frame].map(|frame| room.picture(&format!("out/{name}/{frame:05}.png")));
        assert!(first == last, "--out shows the list of keys");
    }
    desktop.act("key question");
    shows_only_the_scene("? does not hide the list, or the notice stays");
    desktop.act("key q");
    assert_eq!(view.exit_code(), Some(0), "{}", room.read("log"));
}

#[test]
fn panels_lie_within_a_dome_master_and_reach_both_eyes() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let start = |size: [u32; 2], keys: &str| {
        room.write("site.toml", site("", size, &[("only", keys)]));
        std::fs::remove_file(room.path("live.jsonl")).ok();
        let view = room.start(desktop.command(PROGRAM, "view rock.ply --site site.toml --pattern black"));
        desktop.act("search --name Cyclorama:.only windowfocus --sync key F1");
        until(|| board_pixels(&room).len() > 5000, || room.read("log"));
        view
    };

    let dome = start([300, 300], "dome = { aperture = 180.0, tilt = 0.0 }");
    let is_in_circle = |&[x, y]: &[u32; 2]| (f64::from(x) - 149.5).hypot(f64::from(y) - 149.5) < 150.0;
    assert!(board_pixels(&room).iter().all(is_in_circle));
    drop(dome);

    let _stereo = start(SIZE, &format!("{SCREEN}\nstereo = 'side_by_side'"));
    let eyes_agree = || {
        let picture = screenshot(&room);
        let [left, right] = [0, 200].map(|x| image::imageops::crop_imm(&picture, x, 0, 200, 300).to_image());
        worst_difference(&left, &right) <= 2 && left.pixels().any(|pixel| pixel[0] > 128)
    };
    until(eyes_agree, || "the eyes see different lists".into());
}

#[test]
fn a_size_opens_one_window_in_which_a_notice_comes_and_goes() {
    let room = Room::with_rock();
    let Some(desktop) = Desktop::start(&room) else { return };
    let _view = room.start(desktop.command(PROGRAM, "view rock.ply --size 320x200"));
    let geometry = desktop.command("xdotool", "search --name Cyclorama: getwindowgeometry %@").output().unwrap().stdout;
    let geometry = String::from_utf8(geometry).unwrap();
    assert!(geometry.matches("Geometry").count() == 1 && geometry.contains("320x200"), "{geometry}");

    // A notice is short, so on a busy machine it may have gone before it is seen. The key is then pressed again.
    let has_notice = || {
        desktop.act("search --name Cyclorama: windowfocus --sync key b sleep 0.3");
        board_pixels(&room).iter().filter(|[_, y]| *y < 30).count() > 500
    };
    until(has_notice, || "B gives no notice".into());
    until(|| board_pixels(&room).is_empty(), || "the notice stays".into());
}
