//! No command loses a file.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Rgb, RgbImage};
use rustix::fs::{CWD, FileType, Mode};
use rustix::process::Signal;

use crate::rooms::{SCREEN, site};
use crate::support::{PROGRAM, Room, signal};

const SCAN: &str = "ply\nformat ascii 1.0\ncomment Cyclorama\nelement vertex 3\nproperty float x\nproperty float y\n\
                    property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
                    0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";
const PATH: &str = "0 0 0\n1 0 0 -4 0 0 0\n";
const SHOW: &str = "render scan.ply --site site.toml";

/// With a scan, a path written by hand, and a site whose one display is `d`.
fn room() -> Room {
    let room = Room::new();
    room.write("scan.ply", SCAN);
    room.write("path.txt", PATH);
    room.write("site.toml", site("", [64, 48], &[("d", SCREEN)]));
    room
}

fn bytes(room: &Room, name: &str) -> Vec<u8> {
    fs::read(room.path(name)).unwrap()
}

fn names(room: &Room, folder: &str) -> Vec<String> {
    let entries = room.path(folder).read_dir().unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The command fails with those words, and leaves the file `kept` as it was.
#[track_caller]
fn assert_refused(room: &Room, arguments: &str, kept: &str, words: &str) {
    let before = fs::read(room.path(kept)).ok();
    let output = room.output(arguments);
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && log.contains(words), "{arguments}: {log}");
    assert!(fs::read(room.path(kept)).ok() == before, "{arguments} changed {kept}");
}

#[test]
fn each_command_replaces_an_empty_file_and_its_own_output_and_another_file_only_if_asked() {
    let room = room();
    room.run(&format!("{SHOW} --stats run.jsonl"));
    fs::create_dir_all(room.path("out/d")).unwrap();
    let commands = [
        ("generate made.ply --triangles 20", "made.ply", "--force"),
        ("report run.jsonl", "run.html", "--force"),
        ("site draw site.toml --out room.svg", "room.svg", "--force"),
        ("man .", "cyclorama-render.1", "--force"),
        (&format!("{SHOW} --stats stats"), "stats", "--force"),
        (&format!("{SHOW} --record record"), "record", "--force"),
        (&format!("{SHOW} --out out"), "out/d/00000.png", "--force"),
    ];
    for (command, file, force) in commands {
        room.write(file, SCAN);
        assert_refused(&room, command, file, &format!("add {force} to replace it"));
        room.run(&format!("{command} {force}"));
        assert_ne!(bytes(&room, file), SCAN.as_bytes(), "{command}");
        room.run(command);
        room.write(file, "");
        room.run(command);
        assert_ne!(bytes(&room, file), b"", "{command}");
    }

    room.write("wall.toml", "");
    room.run("site new wall --out wall.toml");
    assert_refused(&room, "site new dome --out wall.toml", "wall.toml", "add --force");
}

#[test]
fn an_output_that_somebody_has_changed_is_no_longer_an_earlier_output() {
    let room = room();
    room.run("generate made.ply --triangles 20");
    room.run(&format!("{SHOW} --stats stats --record record"));
    for (command, file, added) in [
        ("generate made.ply --triangles 20", "made.ply", "more data"),
        (&format!("{SHOW} --stats stats"), "stats", "This run was the fast one.\n"),
        (&format!("{SHOW} --record record"), "record", "60 0 0 -2 0 0 90\n"),
    ] {
        room.write(file, [bytes(&room, file), added.into()].concat());
        assert_refused(&room, command, file, "it exists");
    }
    assert_refused(&room, &format!("{SHOW} --record path.txt"), "path.txt", "it exists");
}

#[test]
fn no_input_is_replaced_by_any_name_even_if_asked() {
    let room = room();
    room.run(&format!("{SHOW} --record record --stats stats --out out"));
    symlink("record", room.path("link")).unwrap();
    fs::hard_link(room.path("record"), room.path("hard")).unwrap();
    room.write("empty.json", "");
    room.write("quad.obj", "mtllib quad.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    room.write("quad.mtl", "newmtl a\nmap_Kd out/d/00000.png\n");
    for (arguments, kept) in [
        // The second time, the model and its texture come from the cache.
        ("render quad.obj --site site.toml --out out", "out/d/00000.png"),
        ("render quad.obj --site site.toml --out out", "out/d/00000.png"),
        (&format!("{SHOW} --path record --record record"), "record"),
        (&format!("{SHOW} --path record --record out/../link"), "record"),
        (&format!("{SHOW} --path hard --record record --force"), "record"),
        (&format!("{SHOW} --stats scan.ply --force"), "scan.ply"),
        (&format!("{SHOW} --stats site.toml --force"), "site.toml"),
        ("render out/d/00000.png --site site.toml --out out", "out/d/00000.png"),
        ("report stats --out stats --force", "stats"),
        ("site import site.toml --out site.toml --force", "site.toml"),
    ] {
        assert_refused(&room, arguments, kept, "this command also reads it");
    }

    symlink("new", room.path("to-new")).unwrap();
    for (options, kept) in [
        ("--stats new --record ./to-new", "new"),
        ("--stats empty.json --viewpoints empty.json", "empty.json"),
        ("--record new --viewpoints new", "new"),
        ("--out new --stats new", "new"),
        ("--out new --stats new/d/00000.png", "new/d/00000.png"),
    ] {
        assert_refused(&room, &format!("{SHOW} {options}"), kept, "would both write");
    }
}

#[test]
fn a_show_that_cannot_start_touches_no_output() {
    let room = room();
    let outputs = "--record record --stats stats --out out";
    room.run(&format!("{SHOW} {outputs} --frames 2"));
    room.write("gpu.toml", room.read("site.toml").replace("name = 'a'", "name = 'a'\ngpu = 99"));
    let contents = || ["record", "stats", "out/d/00000.png", "out/d/00001.png"].map(|name| bytes(&room, name));
    let before = contents();
    for show in
        ["render absent.ply --site site.toml", "render scan.ply --site gpu.toml", "view scan.ply --site site.toml"]
    {
        for outputs in [outputs, "--record new --stats new.jsonl --out new-out"] {
            assert_eq!(room.output(&format!("{show} {outputs}")).status.code(), Some(1), "{show}");
        }
        assert!(contents() == before, "{show}");
        assert!(!names(&room, "").iter().any(|name| name.starts_with("new")), "{show}");
    }
    assert_refused(&room, &format!("{SHOW} --stats stats --out out --record absent/record"), "stats", "its folder");
    assert!(contents() == before);
}

#[test]
fn out_removes_an_earlier_shows_pictures_and_no_other_file() {
    let room = room();
    room.run(&format!("{SHOW} --out out --frames 4"));
    fs::create_dir(room.path("out/kept")).unwrap();
    for copy in ["out/kept/00003.png", "out/d/best.png", "out/d/000003.png"] {
        fs::copy(room.path("out/d/00003.png"), room.path(copy)).unwrap();
    }
    symlink("best.png", room.path("out/d/00006.png")).unwrap();
    let photo = RgbImage::from_fn(64, 48, |x, y| Rgb([x as u8, y as u8, 9]));
    photo.save(room.path("out/d/00007.png")).unwrap();
    room.write("out/d/00008.png", "");
    // As version 0.1 wrote its pictures.
    let unmarked = File::create(room.path("out/d/00009.png")).unwrap();
    photo.write_with_encoder(PngEncoder::new_with_quality(unmarked, CompressionType::Fast, FilterType::Up)).unwrap();

    room.run(&format!("{SHOW} --out out --frames 2 --force"));
    assert_eq!(names(&room, "out/d"), ["00000.png", "000003.png", "00001.png", "00006.png", "00007.png", "best.png"]);
    assert_eq!(names(&room, "out/kept"), ["00003.png"]);
    assert_refused(&room, &format!("{SHOW} --out out --frames 8"), "out/d/00007.png", "00007.png: it exists");
    assert!(room.path("out/d/00001.png").exists());
}

#[test]
fn a_write_that_is_cut_off_leaves_no_part_of_a_file() {
    let room = room();
    room.run("generate made.ply --triangles 20");
    let before = bytes(&room, "made.ply");
    let listed = names(&room, "");
    let mut limited = room.command("prlimit", "--fsize=1000 --core=0");
    assert!(!limited.arg(PROGRAM).args(["generate", "made.ply", "--triangles", "9000"]).status().unwrap().success());
    assert!(bytes(&room, "made.ply") == before);
    assert_eq!(names(&room, ""), listed);

    // From now on the node is killed as it writes its next picture.
    let mut show = room.start(room.command(PROGRAM, &format!("{SHOW} --out out --frames 1000000")));
    let node = room.stats("live.jsonl")[0].nodes[0].pid;
    signal(node, Signal::STOP);
    assert!(room.command("prlimit", &format!("--fsize=50 --core=0 --pid {node}")).status().unwrap().success());
    signal(node, Signal::CONT);
    assert_eq!(show.exit_code(), Some(1));
    for name in names(&room, "out/d") {
        assert_eq!(room.picture(&format!("out/d/{name}")).dimensions(), (64, 48));
    }
}

#[test]
fn stats_go_in_place_to_an_empty_file_to_a_pipe_to_the_standard_output_and_beside_the_pictures() {
    let room = room();
    let show = format!("{SHOW} --frames 2 --stats");
    room.write("empty", "");
    let inode = room.path("empty").metadata().unwrap().ino();
    room.run(&format!("{show} empty"));
    assert_eq!((room.stats("empty").len(), room.path("empty").metadata().unwrap().ino()), (2, inode));

    for _ in 0..2 {
        room.run(&format!("{show} new/out/stats --out new/out"));
        assert_eq!(room.stats("new/out/stats").len(), 2);
    }

    rustix::fs::mknodat(CWD, room.path("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let pipe = room.path("pipe");
    let reader = std::thread::spawn(move || fs::read_to_string(pipe).unwrap());
    room.run(&format!("{show} pipe"));
    assert_eq!(reader.join().unwrap().lines().count(), 2);

    assert_eq!(room.run(&format!("{show} /dev/stdout"))[0].lines().count(), 2);
    room.write("log", "An earlier line\n");
    let log = File::options().append(true).open(room.path("log")).unwrap();
    assert!(room.command(PROGRAM, &format!("{show} /dev/stdout")).stdout(log).status().unwrap().success());
    assert!(room.read("log").starts_with("An earlier line\n{") && room.read("log").lines().count() == 3);
    assert!(room.run("report empty --out /dev/stdout")[0].ends_with("</html>"));
}

#[test]
fn a_path_recorded_in_a_cave_shows_the_same_from_the_head_on_a_wall() {
    let room = room();
    // The screen of site.toml and its viewer, both 1.7 m higher.
    let screen = "screen = { lower_left = [-2, 0.7, -2], lower_right = [2, 0.7, -2], upper_left = [-2, 3.7, -2] }";
    room.write("cave.toml", site("viewer.position = [0, 1.7, 0]", [64, 48], &[("d", screen)]));
    room.run("render scan.ply --shading mask --site cave.toml --record record --out seen");
    let seen = room.picture("seen/d/00000.png");
    assert!(seen.pixels().filter(|pixel| pixel[0] == 255).count() > 100);
    for site in ["cave.toml", "site.toml"] {
        room.run(&format!("render scan.ply --shading mask --site {site} --path record --out replayed"));
        let replayed = room.picture("replayed/d/00000.png");
        // Rounding decides the pixels whose centres are on the triangle's diagonal.
        assert!(
            seen.pixels().zip(replayed.pixels()).filter(|(seen, replayed)| seen != replayed).count() < 30,
            "{site}"
        );
    }
}
