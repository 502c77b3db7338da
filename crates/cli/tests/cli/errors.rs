//! Bad input ends with a message that names the file and the cause.

use rustix::fs::{CWD, FileType, Mode};

use crate::support::{PROGRAM, Room};

const HEADER: &str = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n\
                      element face 1\nproperty list uchar int vertex_indices\nend_header\n";
const SITE: &str = "version = 1\n[[node]]\nname = 'a'\n[[display]]\nname = 'd'\nnode = 'a'\nsize = [64, 64]\n\
                    screen = { lower_left = [-1, -1, -1], lower_right = [1, -1, -1], upper_left = [-1, 1, -1] }\n";

#[test]
fn bad_input_is_refused_within_two_gigabytes() {
    let room = Room::with_rock();
    room.write("cut.ply", &std::fs::read(room.path("rock.ply")).unwrap()[..500_000]);
    room.write("empty.ply", "");
    room.write("index.ply", format!("{HEADER}0 0 0\n1 0 0\n0 1 0\n3 0 1 77\n"));
    room.write("huge.ply", HEADER.replace("vertex 3", "vertex 4000000000") + "0 0 0\n");
    room.write("misspelt.toml", SITE.replace("size", "szie"));
    room.write("flat.toml", SITE.replace("[-1, 1, -1]", "[0, -1, -1]"));
    room.write("far.toml", SITE.replace("name = 'a'", "name = 'a'\nhost = 'render1'"));
    room.write("gpu.toml", SITE.replace("name = 'a'", "name = 'a'\ngpu = 99"));
    room.write("bad.txt", "0 0 0\n1 0 0 x");
    std::fs::create_dir_all(room.path("taken/left/00000.png")).unwrap();
    room.write("views.json", "{}");
    rustix::fs::mknodat(CWD, room.path("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let cases: &[(&str, &[&str])] = &[
        ("render --path pipe", &["pipe: it is a pipe"]),
        ("render --path taken", &["taken: it is a folder"]),
        ("render rock.ply --viewpoints pipe", &["pipe: it is a pipe"]),
        ("render rock.ply --viewpoints taken", &["taken: it is a folder"]),
        ("render rock.ply --viewpoints views.json", &["views.json", "missing field \"version\""]),
        ("render --stats taken", &["taken: it is a folder"]),
        ("report pipe", &["pipe: it is a pipe"]),
        ("report taken", &["taken: it is a folder"]),
        ("report views.json", &["views.json", "missing field \"frame\""]),
        ("render rock.ply --local 1 --out taken", &["cannot write taken/left/00000.png"]),
        ("render cut.ply", &["cut.ply", "truncated"]),
        ("render empty.ply", &["empty.ply", "is empty"]),
        ("inspect index.ply", &["index.ply", "77"]),
        ("render huge.ply", &["huge.ply", "4000000000"]),
        ("prepare absent.ply", &["absent.ply", "No such file"]),
        ("site show misspelt.toml", &["misspelt.toml, line 7", "did you mean \"size\""]),
        ("render --site flat.toml", &["flat.toml, line 8", "no area"]),
        ("render --site far.toml", &["render1", "--local"]),
        ("render rock.ply --site gpu.toml", &["node \"a\"", "no GPU 99"]),
        ("render --path bad.txt", &["bad.txt", "line 2"]),
        ("render --out rock.ply", &["cannot write rock.ply"]),
        ("render --scale 100", &["\"left\"", "16384"]),
        ("view rock.ply", &["DISPLAY", "\"render\""]),
        ("report bad.txt", &["bad.txt", "line 1"]),
    ];
    room.write("old.jsonl", "kept");
    assert!(!room.output("render absent.ply --stats old.jsonl").status.success() && room.read("old.jsonl") == "kept");
    for (arguments, words) in cases {
        let output =
            room.command("prlimit", "--as=2000000000").arg(PROGRAM).args(arguments.split(' ')).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && words.iter().all(|word| log.contains(word)), "{arguments}: {log}");
        assert!(!log.contains("os error"), "{arguments}: {log}");
    }
}

#[test]
fn a_wrong_call_exits_with_2() {
    let room = Room::new();
    for arguments in ["", "render --local 0", "render --scale nan", "render --balance best", "view --simulate 1", "ps"]
    {
        assert_eq!(room.output(arguments).status.code(), Some(2), "{arguments}");
    }
}
