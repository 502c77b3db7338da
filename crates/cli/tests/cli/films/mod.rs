//! Films, as `render` draws them.

mod looks;

use cyclorama_testbed::film::{CELL_PX, counter, ffmpeg, number};
use cyclorama_testbed::wall;
use image::RgbImage;

use crate::cues::{RED, cue, room_with_slides, write_show};
use crate::support::{PROGRAM, Room};

/// Each display of the tests' walls shows one cell of a counter.
pub const DISPLAY: [u32; 2] = [CELL_PX, 48];

impl Room {
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        ffmpeg(&self.path(""), arguments)
    }

    /// Makes a counter that fills a wall of that many displays.
    pub fn counter(&self, name: &str, [columns, rows]: [u32; 2], rate: &str, frames: u64) {
        self.ffmpeg(&format!("{} -g 12 {name}", counter([columns * DISPLAY[0], rows * DISPLAY[1]], rate, frames)));
    }

    /// The number that a display shows in a frame, which must have been written.
    pub fn burnt_in(&self, out: &str, display: usize, frame: u64) -> Option<u64> {
        burnt_in(&self.picture(&format!("{out}/d{display}/{frame:05}.png")))
    }
}

pub fn burnt_in(picture: &RgbImage) -> Option<u64> {
    number(|share| picture[((share * f64::from(picture.width())) as u32, picture.height() / 4)][1])
}

fn room_with_wall(room: Room) -> Room {
    room.write("wall.toml", wall([2, 1], DISPLAY, &[0, 0]));
    room
}

#[test]
fn a_cue_lasts_as_long_as_its_film_at_its_speed_and_a_film_begins_with_its_cue() {
    let room = room_with_wall(room_with_slides());
    room.counter("a.mp4", [2, 1], "24", 12);
    room.ffmpeg("-i a.mp4 -start_number 1001 frame.%04d.png");
    let numbered = cue("frame.####.png", "seconds = \"film\"") + "fps = 20\nspeed = 3\n";
    let held = cue("a.mp4", "") + "loop = false\n";
    write_show(&room, "", &[cue("a.mp4", "seconds = \"film\""), cue("red.png", "seconds = 0.1"), numbered, held]);
    room.run("show check day.show.toml");
    room.render("out", "day.show.toml --site wall.toml --frames 90");

    let first = (0..30).map(|frame| Some(frame * 24 / 60));
    let expected =
        first.chain([None; 6]).chain((0..12).map(Some)).chain((0..42).map(|frame| Some((frame * 24 / 60).min(11))));
    for (frame, expected) in (0..).zip(expected) {
        assert_eq!([0, 1].map(|display| room.burnt_in("out", display, frame)), [expected; 2], "{frame}");
    }
    assert_eq!(room.picture("out/d0/00030.png")[(127, 24)].0, RED);
}

#[test]
fn a_folder_plays_its_films_among_its_pictures() {
    let room = room_with_wall(Room::new());
    std::fs::create_dir(room.path("day")).unwrap();
    room.counter("day/1.mkv", [2, 1], "60", 5);
    RgbImage::new(8, 8).save(room.path("day/2.png")).unwrap();
    room.render("out", "day --seconds 0.002 --site wall.toml --frames 8");
    let shown = Vec::from_iter((1..8).map(|frame| room.burnt_in("out", 1, frame)));
    assert_eq!(shown[..4], [Some(1), Some(2), Some(3), Some(4)]);
    assert_eq!(shown[6], Some(1), "{shown:?}");
}

#[test]
fn subtitles_come_and_go_with_their_frames() {
    let room = room_with_wall(Room::new());
    room.ffmpeg("-f lavfi -i color=gray:size=256x48:rate=30:d=1 a.mp4");
    room.write("a.srt", "1\n00:00:00,100 --> 00:00:00,200\nHello, dome\n");
    room.render("out", "a.mp4 --subtitles a.srt --site wall.toml --scale 3 --frames 70");
    let has_text = |frame: &u64| room.picture(&format!("out/d0/{frame:05}.png")).pixels().any(|pixel| pixel[0] > 200);
    assert_eq!(Vec::from_iter((0..70).filter(has_text)), [6, 7, 8, 9, 10, 11, 66, 67, 68, 69]);
}

#[test]
fn what_cannot_be_played_is_named_with_its_cause() {
    let room = room_with_wall(room_with_slides());
    room.counter("a.mp4", [2, 1], "25", 50);
    let whole = std::fs::read(room.path("a.mp4")).unwrap();
    room.write("cut.mp4", &whole[..whole.len() / 2]);
    room.write("empty.mov", "");
    room.write("a.srt", "1\n00:00:01 --> later\n");
    room.ffmpeg("-f lavfi -i sine=d=1 sound.mp4");
    for (arguments, words) in [
        ("cut.mp4", ["cut.mp4", "cut short"]),
        ("empty.mov", ["empty.mov", "empty"]),
        ("sound.mp4", ["sound.mp4", "no pictures"]),
        ("none.mkv", ["none.mkv", "No such file"]),
        ("none_%04d.png", ["none_%04d.png", "no files with such names"]),
        ("a.mp4 --sound red.png", ["red.png", "format"]),
        ("a.mp4 --subtitles a.srt", ["a.srt", "line 2"]),
        ("a.mp4 --fps 25", ["--fps", "numbered pictures"]),
        ("http://localhost/a.m3u8", ["a live address is", "srt://"]),
    ] {
        let output = room.output(&format!("render {arguments}"));
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && words.iter().all(|word| log.contains(word)), "{arguments}: {log}");
    }

    // The second time, the cache knows the film, and it is a node that lacks the program.
    for _ in 0..2 {
        let output = room.command(PROGRAM, "render a.mp4").env("PATH", room.path("")).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && log.contains("apt install ffmpeg") && log.contains("a.mp4"),
            "{log}"
        );
        room.run("inspect a.mp4");
    }

    write_show(
        &room,
        "",
        &[cue("cut.mp4", "seconds = \"film\""), cue("red.png", "seconds = \"film\""), cue("a.mp4", "")],
    );
    let [_, log] = room.run("render day.show.toml --site wall.toml --frames 6 --out out");
    assert!(log.contains("cut.mp4") && log.contains("and no film"), "{log}");
    assert_eq!(room.burnt_in("out", 0, 5), Some(2));
}

#[test]
fn a_source_that_fails_gives_no_password_away() {
    let room = room_with_wall(Room::new());
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address =
        format!("srt://{}?connect_timeout=100&passphrase=correct horse battery", silent.local_addr().unwrap());
    for (command, expected) in [("render --site wall.toml", "has no signal"), ("inspect", "only files")] {
        let log = String::from_utf8(room.command(PROGRAM, command).arg(&address).output().unwrap().stderr).unwrap();
        assert!(log.contains(expected) && !log.contains("horse"), "{log}");
    }
}
