//! Show files as people write them, and their mistakes.

use std::fs;

use super::{BLUE, GREEN, RED, color, cue, room_with_slides, write_show};
use crate::support::Room;

#[test]
fn a_show_file_from_windows_or_a_mac_reads_as_a_clean_one() {
    let room = room_with_slides();
    fs::create_dir_all(room.path("show/Bilder")).unwrap();
    for (from, to) in [("red", "title"), ("green", "Cafe\u{301}"), ("blue", "scan")] {
        fs::copy(room.path(&format!("{from}.png")), room.path(&format!("show/Bilder/{to}.png"))).unwrap();
    }
    let show = |paths: [&str; 3]| {
        let cue = |path| {
            format!(
                "[[cue]] # A comment\nseconds = 0.0166\ncaption = \"\"\"Café\nzwei\"\"\"\n[[cue.item]]\nfile = {path}\n"
            )
        };
        format!("version = 1\n{}", paths.map(cue).concat())
    };
    room.write(
        "show/clean.show.toml",
        show(["\"Bilder/title.png\"", "\"Bilder/Cafe\u{301}.png\"", "\"Bilder/scan.png\""]),
    );
    room.run("render show/clean.show.toml --scale 0.2 --frames 3 --out clean");
    assert_eq!([0, 1, 2].map(|frame| color(&room, "clean", frame)), [RED, GREEN, BLUE]);

    let windows = show([r#""Bilder\title.png""#, r#""bilder\\Caf\u00e9.PNG""#, r#"".\Bilder\scan.png""#]);
    let windows = format!("\u{feff}{}", windows.replace('\n', "\r\n"));
    room.write("show/Windows.SHOW.toml", &windows);
    room.write("show/wide.show.toml", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    room.write(
        "show/literal.show.toml",
        show([r"'C:\Users\Public\Bilder\title.png'", r"'Bilder\Café.png'", r"'..\blue.png'"]),
    );
    std::os::unix::fs::symlink("show/clean.show.toml", room.path("link.show.toml")).unwrap();
    for file in ["show/Windows.SHOW.toml", "show/wide.show.toml", "show/literal.show.toml", "link.show.toml"] {
        room.run(&format!("render {file} --scale 0.2 --frames 3 --out other"));
        room.assert_same_pictures("clean", "other", 6);
    }
}

/// Each line of the complaint about `day.show.toml` that names a line of the file.
#[track_caller]
fn complaints(room: &Room, command: &str) -> Vec<String> {
    let output = room.output(&format!("{command} day.show.toml"));
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{log}");
    log.lines().filter_map(|line| Some(line.split_once("day.show.toml, line ")?.1.to_owned())).collect()
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let room = room_with_slides();
    let in_cue = |keys: &str| format!("version = 1\n[[cue]]\n{keys}\n").into_bytes();
    let in_item = |keys: &str| in_cue(&format!("[[cue.item]]\nfile = \"red.png\"\n{keys}"));
    let at_top = |keys: &str| format!("version = 1\n{keys}\n[[cue]]\n").into_bytes();
    for (text, expected) in [
        (b"".to_vec(), "1: the file must begin with version = 1"),
        (b"version = 2\nnew = 1".to_vec(), "1: this release reads show files of version 1, not 2"),
        (b"version = 1".to_vec(), "1: it has no [[cue]]"),
        (
            b"version = 1\n[[cue]]\ntitle = \"Caf\xe9\"".to_vec(),
            "3: a letter here cannot be read; save the show file as UTF-8",
        ),
        (in_cue("secnds = 1"), "3: unknown key \"secnds\"; did you mean \"seconds\"?"),
        (in_cue("seconds = 0"), "3: expected a number from 0.001"),
        (in_cue("fade = nan"), "3: expected a number from 0"),
        (in_cue("name = \"a\"\n[[cue]]\nname = \"a\""), "5: two cues are named \"a\""),
        (in_cue("turntable = 5\nflight = [{ to = 1 }]"), "3: a cue has a turntable or a flight"),
        (in_cue("[[cue.label]]\ntext = \"a\"\ncolor = \"red\""), "5: expected a colour"),
        (in_cue("[[cue.item]]\nup = \"z\""), "3: an item needs the key \"file\""),
        (in_cue("[[cue.item]]\nfile = \"C:\\shows\\a.png\""), "4: this path names a drive"),
        (in_item("up = \"w\""), "5: unknown value \"w\""),
        (in_item("position = [1, 2]"), "5: expected 3 numbers"),
        (in_item("rect = [0, 0, 1920, 1080]"), "5: a rect is in shares of the wall"),
        (in_item("window = [5, 1]"), "5: expected two rising numbers"),
        (in_item("units = \"yards\""), "5: expected mm, cm"),
        (at_top("hours = \"9-5\""), "2: expected hours such as"),
        (at_top("hours = [\"Mo-Fr 9:00-17:00\", \"Feiertag 10:00-12:00\"]"), "2: expected hours such as"),
        (at_top("osc = \"desk\""), "2: expected a port"),
        (at_top("wand = { 0 = \"skip -10\", 1 = \"seek soon\" }"), "2: expected \"next\""),
        (in_cue("seconds = \"flim\""), "3: expected a number without quotes, or \"film\""),
        (in_item("live = \"x11::0\""), "5: an item has a file or a live address"),
        (at_top("wand = { 1 = \"go 7\" }"), "2: no cue has the name or the number \"7\""),
    ] {
        room.write("day.show.toml", text);
        for command in ["show check", "render", "prepare"] {
            let found = complaints(&room, command);
            assert!(found.len() == 1 && found[0].starts_with(expected), "{command}: {found:?} is not {expected}");
        }
    }
}

#[test]
fn checking_reads_every_file_and_finds_every_viewpoint() {
    let room = room_with_slides();
    let own_view = "view = \"door\"\nviewpoint = [{ name = \"hall\", position = [0, 0, 3] }]";
    write_show(&room, "", &[cue("absent.png", ""), cue("damaged.png", ""), cue("red.png", own_view)]);
    let found = complaints(&room, "show check");
    let starts = ["6: cannot read absent.png", "10: ", "12: the cue has no viewpoint \"door\"; it has hall"];
    assert!(found.len() == 3 && found.iter().zip(starts).all(|(found, start)| found.starts_with(start)), "{found:?}");
    assert_eq!(complaints(&room, "show check --quick").len(), 2);

    write_show(&room, "", &[cue("red.png", &own_view.replace("door", "hall"))]);
    assert_eq!(room.run("show check day.show.toml")[0], "day.show.toml has 1 cue, and no mistakes\n");
}
