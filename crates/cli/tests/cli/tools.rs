//! The commands beside `view` and `render`.

use serde_json::{Value, json};

use crate::support::{ROCK, Room};

#[test]
fn site_show_and_inspect_print_their_json() {
    let room = Room::new();
    let screen = "{ lower_left = [-1, 1, -2], lower_right = [0, 1, -2], upper_left = [-1, 2, -2] }";
    let viewports =
        format!("[{{ rect = [0, 0, 4, 6], eye = 'left', screen = {screen} }}, {{ rect = [4, 0, 4, 6], dome = {{}} }}]");
    let nodes = "node = [{ name = 'a', host = 'h' }, { name = 'b' }]";
    room.write(
        "site.toml",
        format!("version = 1\n{nodes}\n[[display]]\nname = 'd'\nnode = 'b'\nsize = [8, 6]\nviewport = {viewports}"),
    );
    let site: Value = serde_json::from_str(&room.run("site show site.toml --json")[0]).unwrap();
    assert_eq!([&site["nodes"][0]["host"], &site["nodes"][1]["host"]], [&json!("h"), &Value::Null]);
    let display = &site["displays"][0];
    assert_eq!([&display["name"], &display["node"], &display["size"]], [&json!("d"), &json!("b"), &json!([8, 6])]);
    let corners =
        json!({ "lower_left": [-1.0, 1.0, -2.0], "lower_right": [0.0, 1.0, -2.0], "upper_left": [-1.0, 2.0, -2.0] });
    assert_eq!(display["viewports"][0], json!({ "rect": [0, 0, 4, 6], "eye": "left", "screen": corners }));
    assert_eq!(display["viewports"][1]["screen"], Value::Null);
    assert!(room.run("site show site.toml")[0].contains("node a on h: a helper"));

    room.write("quad.obj", "v 0 0 5\nv 1 0 5\nv 1 2 5\nv 0 2 5\nf 1 2 3 4\n");
    let model: Value = serde_json::from_str(&room.run("inspect quad.obj --json")[0]).unwrap();
    assert_eq!(model, json!({ "triangles": 2, "points": 4, "min": [0.0, 0.0, 5.0], "max": [1.0, 2.0, 5.0] }));
}

#[test]
fn prepare_fills_the_cache_and_a_cache_that_cannot_be_written_fails_only_prepare() {
    let room = Room::with_rock();
    room.run("prepare rock.ply");
    assert_eq!(room.path("cache/cyclorama/models").read_dir().unwrap().count(), 1);
    std::fs::remove_dir_all(room.path("cache")).unwrap();
    room.write("cache", "a file where the folder should be");
    assert_eq!(room.output("prepare rock.ply").status.code(), Some(1));
    assert!(room.run(&format!("render {ROCK}"))[1].contains("cannot keep it"));
}

#[test]
fn calibration_is_stored_and_steers_the_estimate() {
    let room = Room::with_rock();
    assert!(room.run("calibrate --gpu 0")[0].contains("ns textured"));
    let file = room.path("cache/cyclorama/calibration").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let plans = |options: &str| {
        let frames = room.render("out", &format!("{ROCK} --balance estimate {options}"));
        frames.into_iter().map(|frame| frame.tasks).collect::<Vec<_>>()
    };
    let by_pixels = plans("--only-cost pixel");
    stored["factors"] = json!({ "task": 1.0, "constant": 1.0, "relative": 1.0, "pixel": [1e-15, 1e-15, 1e-15] });
    std::fs::write(&file, stored.to_string()).unwrap();
    let by_triangles = plans("");
    stored["factors"] = json!({ "task": 1.0, "constant": 1e-15, "relative": 1e-15, "pixel": [1.0, 1.0, 1.0] });
    std::fs::write(&file, stored.to_string()).unwrap();
    assert!(plans("") != by_triangles && by_pixels != by_triangles);
}

/// A line as version 1 writes it. Files like it must go on opening.
fn line(frame: u32, draw_ms: [f64; 2], transfer_ms: f64) -> String {
    let node = |name: &str, draw_ms: f64| {
        // Two pieces are on their way at once.
        let transfers = [1.0, 0.9].map(|part| json!(["transfer", draw_ms, transfer_ms * part]));
        let spans = json!([["draw", 0.0, draw_ms], transfers[0], transfers[1]]);
        json!({ "name": name, "pid": 7, "draw_ms": draw_ms, "stall_ms": 0.1, "triangles": 9, "state_hash": "0f", "spans": spans })
    };
    let frame = json!({
        "frame": frame, "frame_ms": 42.0, "plan_ms": 0.1, "barrier_ms": 0.4, "bytes_sent": 5, "simulated": false,
        "nodes": [node("<b>", draw_ms[0]), node("c", draw_ms[1])], "version": 1, "released_ms": 42.0 * f64::from(frame + 1),
        "coarseness": 1.0, "resolution": 1.0, "tasks": [{ "node": "c", "display": "d", "rect": [0, 0, 8, 6] }],
        "displays": [{ "name": "d", "rect": [0, 0, 8, 6] }],
    });
    format!("{frame}\r\n")
}

#[test]
fn the_report_names_the_bottleneck_and_keeps_names_as_text() {
    let room = Room::with_rock();
    let cases = [
        ([40.0, 38.0], 1.0, "drawing, which is well shared"),
        ([24.0, 23.0], 18.0, "drawing, which is well shared"),
        ([40.0, 2.0], 0.0, "uneven drawing: &lt;b&gt; draws the most"),
        ([5.0, 5.0], 35.0, "transfer of pieces"),
        ([3.0, 3.0], 0.0, "waiting"),
    ];
    for (draw_ms, transfer_ms, verdict) in cases {
        let lines: String = (0..3).map(|frame| line(frame, draw_ms, transfer_ms)).collect();
        room.write("run.jsonl", format!("\u{feff}{lines}{{\"frame\": 3, \"fra"));
        room.run("report run.jsonl");
        let page = room.read("run.html");
        assert!(page.contains(&format!("The bottleneck is {verdict}")) && !page.contains("<b> draws"), "{page}");
        assert!(transfer_ms == 0.0 || page.contains("<rect class=\"transfer\""), "{page}");
    }
    room.render("real", &format!("{ROCK} --balance estimate"));
    room.run("report real.jsonl --out page.html");
    let page = room.read("page.html");
    for phase in ["estimate", "draw", "readback", "compose", "wait", "task"] {
        assert!(page.contains(&format!("<rect class=\"{phase}\"")), "{phase}");
    }
    assert!(!page.contains("NaN") && !page.contains("http"));
    assert_eq!(room.output("report real.jsonl --out real.jsonl").status.code(), Some(1));
}

#[test]
fn bash_completes_options_and_each_command_has_a_man_page() {
    let room = Room::new();
    room.write("script", &room.run("completions bash")[0]);
    let typing = ". ./script; COMP_WORDS=(cyclorama view --bal); COMP_CWORD=2; _cyclorama cyclorama --bal view";
    let mut bash = room.command("bash", "-c");
    assert_eq!(bash.arg(format!("{typing}; echo $COMPREPLY")).output().unwrap().stdout, b"--balance\n");

    room.run("man pages/man1");
    assert!(room.read("pages/man1/cyclorama.1").contains("cyclorama\\-render(1)"));
    assert!(room.read("pages/man1/cyclorama-cluster-init.1").contains("\\-\\-hub"));
    assert!(!room.path("pages/man1/cyclorama-node.1").exists());
    // The pages hold all that --help says, and neither is read as Markdown.
    for page in room.path("pages/man1").read_dir().unwrap() {
        let text = std::fs::read_to_string(page.unwrap().path()).unwrap();
        assert!(!text.contains('`') && !text.contains("\\(ga"), "{text}");
    }
}
