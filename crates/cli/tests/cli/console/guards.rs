//! What the console refuses.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::http::{exchange, request};
use super::{Console, frames, thumbnails};
use crate::support::{Room, signal, until};

/// Each with a body that it would take.
const ROUTES: [(&str, &str); 13] = [
    ("/api/poll", r#"{"run": 0, "serial": 0}"#),
    ("/api/models", "null"),
    ("/api/start", r#"{"model": null}"#),
    ("/api/retry", "null"),
    ("/api/steer", r#"{"blackout": true}"#),
    ("/api/cue", r#""pause""#),
    ("/api/viewpoints", r#"{"save": ""}"#),
    ("/api/document", r#"{"new": {"discard": true}}"#),
    ("/api/previews", "[]"),
    ("/api/option", r#"{"of": "show", "name": "samples", "value": "4"}"#),
    ("/api/look", r#"{"file": "none", "keys": {}}"#),
    ("/api/cluster", r#""overview""#),
    ("/api/stop", "null"),
];
const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

#[test]
fn without_the_token_or_from_another_origin_nothing_is_changed_or_revealed() {
    let room = Room::new();
    let empty = Room::new();
    let console = Console::start(&room, "-- --scale 0.1");
    let other = Console::start(&empty, "");
    console.show(None);
    let host = &console.host;
    let token = &console.token;
    let send = |to: &Console<'_>, call: &str, headers: &str, body| exchange(to.connect(), call, headers, body).unwrap();
    let stranger = send(&other, "GET /nothing", &format!("Host: {}\r\n", other.host), "");
    assert_eq!(stranger.status, 401);
    let forgeries = [
        String::new(),
        "Authorization: Bearer \r\n".into(),
        format!("Authorization: Bearer {}\r\n", other.token),
        format!("Authorization: Bearer {}\r\n", &token[..31]),
        format!("Authorization: Bearer {token}0\r\n"),
        format!("Cookie: token={token}\r\n"),
    ];
    for (path, body) in ROUTES {
        for (method, forged) in
            ["POST", "GET", "PUT", "OPTIONS"].iter().flat_map(|m| forgeries.iter().map(move |f| (m, f)))
        {
            let call = format!("{method} {path}?token={token}");
            assert_eq!(send(&console, &call, &format!("Host: {host}\r\n{forged}"), body), stranger, "{call} {forged}");
        }
        let name = host.split(':').next().unwrap();
        for foreign in [
            format!("Host: {host}\r\nOrigin: http://example.invalid\r\n"),
            format!("Host: {host}\r\nOrigin: http://{name}:1\r\n"),
            format!("Host: {host}\r\nOrigin: https://{host}\r\n"),
            format!("Host: {host}\r\nOrigin: null\r\n"),
            "Host: example.invalid:7439\r\nOrigin: http://example.invalid:7439\r\n".into(),
            format!("Host: {name}.example.invalid\r\n"),
            String::new(),
        ] {
            let reply =
                send(&console, &format!("POST {path}"), &format!("{foreign}Authorization: Bearer {token}\r\n"), body);
            assert!(reply.status == 403 && !reply.headers.contains("access-control"), "{path} {foreign} {reply:?}");
        }
    }
    // The page is the same whatever the console holds.
    let [page, blank] = [&console, &other].map(|to| send(to, "GET /", &format!("Host: {}\r\n", to.host), ""));
    assert!(page == blank && page.status == 200 && page.headers.contains("default-src 'none'"), "{page:?}");

    let seen = frames(&console.poll());
    let state = console.state(|state| frames(state) > seen);
    assert_eq!((&state["show"], &state["phase"]), (&json!(1), &json!("running")));
    assert!(state["is_blacked_out"] == false && state["player"]["is_paused"] == false);
    assert!(!room.read("console.log").contains(token) && !state.to_string().contains(token));
    // The same requests do work from the page.
    let own = format!("{}Origin: http://{host}\r\n", console.headers());
    let statuses = ROUTES.map(|(path, body)| send(&console, &format!("POST {path}"), &own, body).status);
    // This console has no folder for a new show, no file to give a look, and no cluster.
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 409, 200, 200, 409, 409, 200]);
}

#[test]
fn only_files_in_the_named_folders_are_opened() {
    let room = Room::new();
    ["models/hall", "models-old", "private"].iter().for_each(|name| fs::create_dir_all(room.path(name)).unwrap());
    for name in ["models/hall/a.obj", "models/--out=b.obj", "models/.hidden.obj", "models-old/c.obj", "private/d.obj"] {
        room.write(name, TRIANGLE);
    }
    room.write("private/voxels", [7; 8]);
    let header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: ../private/voxels\n";
    room.write("models/thief.nhdr", header);
    for (target, link) in [
        ("hall/a.obj", "alias.obj"),
        ("../private/d.obj", "out.obj"),
        ("../models-old/c.obj", "old.obj"),
        ("../private", "door"),
    ] {
        symlink(target, room.path("models").join(link)).unwrap();
    }
    let console = Console::start(&room, "--models models -- --scale 0.1 --local 1 --samples 1");
    let listed = console.ask("models", json!(null));
    let names: Vec<_> = listed["listing"]["files"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["models/--out=b.obj", "models/alias.obj", "models/hall/a.obj", "models/thief.nhdr"]);

    let absolute = room.path("private/d.obj");
    for name in
        ["models/../private/d.obj", "models/out.obj", "models/door/d.obj", absolute.to_str().unwrap(), "", "models"]
    {
        assert_eq!(console.post("start", &json!({"model": name})).status, 409, "{name}");
    }
    let model = json!({"file": "models/hall/a.obj"});
    for (owner, name, value) in [
        (json!("show"), "stats", "written"),
        (json!("show"), "samples", "4"),
        (model.clone(), "up", "z --out=written"),
        (model, "split", "data"),
        (json!({"file": "models/thief.nhdr"}), "transfer", "../private/voxels"),
        (json!({"file": "../private/d.obj"}), "up", "z"),
    ] {
        console.refusal("option", json!({"of": owner, "name": name, "value": value}));
    }
    for path in ["/../console.log", "/%2e%2e/console.log", "/models/hall/a.obj", "//index.html"] {
        assert_eq!(exchange(console.connect(), &format!("GET {path}"), &console.headers(), "").unwrap().status, 404);
    }
    assert_eq!(console.poll()["show"], 0);

    console.ask("start", json!({"model": "models/thief.nhdr"}));
    let failure = console.state(|state| !state["rejected"].is_null())["rejected"]["cause"].to_string();
    assert!(failure.contains("thief.nhdr") && failure.contains("--allow-folder"), "{failure}");
    console.show(Some("models/--out=b.obj"));
    // The player would take a list of any files from the console, so a browser cannot send it commands.
    assert!(console.refusal("steer", json!({"application": "next"})).contains("cannot ask"));
}

#[test]
fn a_show_can_name_only_files_in_the_named_folders() {
    let room = Room::new();
    ["models/hall", "more", "private"].iter().for_each(|name| fs::create_dir_all(room.path(name)).unwrap());
    ["models/a.obj", "more/b.obj", "private/d.obj"].iter().for_each(|name| room.write(name, TRIANGLE));
    for (target, link) in [
        ("../private/d.obj", "models/out.obj"),
        ("../private/new.json", "models/dangling.json"),
        ("../private", "models/door"),
        ("../models/a.obj", "private/back.obj"),
    ] {
        symlink(target, room.path(link)).unwrap();
    }
    let console = Console::start(&room, "--models models --models more -- --scale 0.1 --local 1");
    let name = "models/hall/day.show.toml";
    let write = |cue: &str, item: &str| {
        let good = "[[cue]]\n[[cue.item]]\nfile = '../a.obj'";
        room.write(name, format!("version = 1\n{good}\n[[cue]]\n{cue}\n[[cue.item]]\n{item}\n"));
    };
    let absolute = format!("file = '{}'", room.path("private/d.obj").display());
    for (cue, item) in [
        ("", "file = '../../private/d.obj'"),
        ("", "file = '../../private/missing.obj'"),
        ("", r#"file = "..\..\PRIVATE\d.obj""#),
        ("", "file = 'missing/../../../private/d.obj'"),
        ("", &absolute),
        ("", "file = '../out.obj'"),
        ("", "file = '../door/d.obj'"),
        // This leads to a file inside, which could then refer to those beside the link.
        ("", "file = '../door/back.obj'"),
        ("", "file = '../a.obj'\ntransfer = '../../private/d.obj'"),
        ("", "file = '../a.obj'\nallow_folder = '../..'"),
        ("", "file = '../a.obj'\nallow_folder = '../door'"),
        ("viewpoints = '../../private/views.json'", "file = '../a.obj'"),
        ("viewpoints = '../dangling.json'", "file = '../a.obj'"),
    ] {
        write(cue, item);
        for (route, body) in
            [("start", json!({"model": name})), ("document", json!({"open": {"name": name, "discard": true}}))]
        {
            let refusal = console.refusal(route, body);
            assert!(refusal.starts_with("cue 2 names ") && refusal.contains("outside"), "{cue} {item}: {refusal}");
        }
    }
    let state = console.poll();
    assert!(state["show"] == 0 && state["document"].is_null(), "{state}");

    write("viewpoints = 'views.json'", "file = '../../more/b.obj'\nallow_folder = '..'\ntransfer = 'bone'");
    console.show(Some(name));
    for file in ["models/out.obj", "models/../private/d.obj", "private/d.obj", name] {
        console.refusal("document", json!({"edit": {"add_cue": {"file": file}}}));
    }
    for (folder, title) in
        [("models", "../private/day"), ("models", ".day"), ("models", " "), ("private", "day"), ("models/door", "day")]
    {
        console.refusal("document", json!({"save_as": {"folder": folder, "name": title}}));
    }
    assert_eq!(room.path("private").read_dir().unwrap().count(), 2);
}

#[test]
fn wrong_and_oversized_requests_are_refused_and_idle_connections_shut_nobody_out() {
    let room = Room::new();
    let console = Console::start(&room, "");
    let status =
        |headers: &str, body: &str| exchange(console.connect(), "POST /api/start", headers, body).map(|it| it.status);
    assert_eq!(status(&console.headers(), "{").unwrap(), 400);
    assert_eq!(status(&console.headers(), r#"{"model": 3}"#).unwrap(), 422);
    // A refusal that comes before the request's end may be lost to a reset.
    let padding = " ".repeat(40_000);
    assert_eq!(status(&console.headers(), &format!(r#"{{"model": null}}{padding}"#)).unwrap_or(413), 413);
    assert_eq!(status(&format!("{}Pad: a{padding}a\r\n", console.headers()), r#"{"model": null}"#).unwrap_or(431), 431);

    // Each has begun a request, which no deadline would end.
    let begun = request("POST /api/start", &console.headers(), "{}");
    let idle: Vec<_> = (0..200)
        .map(|_| console.connect())
        .inspect(|mut it| it.write_all(&begun.as_bytes()[..begun.len() - 1]).unwrap())
        .collect();
    assert_eq!(console.poll()["show"], 0);
    let end = (&idle[0]).read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(end, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
}

#[test]
fn neither_a_browser_that_stops_reading_nor_a_frozen_console_holds_up_the_wall() {
    let room = Room::new();
    let console = Console::start(&room, "-- --scale 0.2 --pattern sweep --stats live.jsonl");
    console.show(None);
    console.state(|state| thumbnails(state).len() == 2);
    // It asks until the answers have filled every buffer, and the console takes no more.
    let mut deaf = console.connect();
    let poll = request("POST /api/poll", &console.headers(), ROUTES[0].1);
    deaf.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    until(|| deaf.write_all(poll.repeat(1000).as_bytes()).is_err(), || "its answers are queued without end".into());
    let before = console.poll();
    console.state(|state| frames(state) > frames(&before) + 20 && state["thumbnails"] != before["thumbnails"]);

    signal(console.process.0.id(), Signal::STOP);
    let drawn = || fs::read(room.path("live.jsonl")).unwrap().iter().filter(|&&byte| byte == b'\n').count();
    let seen = drawn();
    let went_on = std::panic::catch_unwind(|| until(|| drawn() > seen + 100, || "the wall stands still".into()));
    signal(console.process.0.id(), Signal::CONT);
    went_on.unwrap();
}

#[test]
fn it_starts_only_where_it_is_safe_and_keeps_its_token_private() {
    let room = Room::new();
    let refusal = |options: &str| {
        let output = room.output(&format!("console {options}"));
        assert!(output.stdout.is_empty());
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    // An address of no machine. It is refused before it is bound.
    for (options, code, words) in [
        ("--listen 192.0.2.1", 1, "needs TLS"),
        ("--listen 0.0.0.0", 2, "not 0.0.0.0"),
        ("--models nowhere", 1, "nowhere"),
        ("-- --no-such-option", 2, "--no-such-option"),
    ] {
        let refused = refusal(options);
        assert!(refused.0 == code && refused.1.contains(words), "{options}: {refused:?}");
    }
    let [first, second, fresh] = ["--keep kept", "--keep kept", ""].map(|options| Console::start(&room, options).token);
    assert!(first == second && first != fresh && first.len() == 32);
    assert_eq!(room.path("kept/token").metadata().unwrap().permissions().mode() & 0o077, 0);
    room.write("kept/token", "");
    assert!(refusal(&format!("--keep kept --listen {}", super::loopback())).1.contains("holds no token"));
}
