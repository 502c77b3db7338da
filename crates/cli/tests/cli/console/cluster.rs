//! The console on a cluster of network namespaces, over TLS.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, crypto};

use super::browser::{Browser, DEVICES, TABLET};
use super::http::exchange;
use super::{BLUE, Console, GALLERY, RED, gallery, has_color, is_black, is_settled, thumbnails, watch};
use crate::support::Room;

const CONSOLE_ADDRESS: &str = "10.77.0.1";

/// Moves this thread, and the processes that it starts, onto that process's network.
fn enter_network_of(pid: u32) {
    let namespace = File::open(format!("/proc/{pid}/ns/net")).unwrap();
    // SAFETY: the call takes an open descriptor, and touches no memory.
    assert_eq!(unsafe { libc::setns(namespace.as_raw_fd(), libc::CLONE_NEWNET) }, 0);
}

#[test]
fn on_a_cluster_it_serves_over_tls_alone_and_manages_hosts_and_parameters() {
    let room = gallery();
    let Some(mut bed) = crate::hosts::testbed(&room, 2, "") else { return };
    bed.start_all("");
    room.write("wall.toml", cyclorama_testbed::wall([2, 1], [64, 48], &[1, 2]));
    let console = Console::of(
        &room,
        bed.command(0, &format!("console --no-windows --site wall.toml --listen {CONSOLE_ADDRESS}")),
    );
    assert!(console.link.starts_with(&format!("https://{CONSOLE_ADDRESS}:7439/#")));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The tablet is on another host.
            enter_network_of(bed.pid(1));
            assert!(exchange(console.connect(), "GET /", &console.headers(), "").is_err());
            operate(&room, &console, &mut bed);
        });
    });
}

fn operate(room: &Room, console: &Console<'_>, bed: &mut cyclorama_testbed::Testbed) {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(room.path(&format!("credentials/console-{CONSOLE_ADDRESS}.pem"))).unwrap())
        .unwrap();
    #[allow(deprecated, reason = "ring is the provider that Zenoh uses")]
    let config = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
    let config = Arc::new(
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth(),
    );
    let send = |route: &str, headers: &str, body: Value| {
        let tls = ClientConnection::new(config.clone(), ServerName::try_from(CONSOLE_ADDRESS).unwrap()).unwrap();
        exchange(StreamOwned::new(tls, console.connect()), &format!("POST /api/{route}"), headers, &body.to_string())
            .unwrap()
    };
    let post = |route: &str, body| send(route, &console.headers(), body);
    let poll = || post("poll", json!({"run": 0, "serial": 0})).json();
    let overview = || serde_json::from_str(&post("cluster", json!("overview")).body).unwrap_or_default();
    let store = || post("cluster", json!("store")).json();
    let set = |host, group, key, value| {
        post("cluster", json!({"set": {"host": host, "group": group, "key": key, "value": value}}))
    };
    assert_eq!(send("cluster", &format!("Host: {}\r\n", console.host), json!("overview")).status, 401);

    // A show from a terminal is steered, and holds the displays until the console stops it.
    let cues = ["red", "blue"].map(|name| format!("[[cue]]\n[[cue.item]]\nfile = 'models/{name}.png'\n"));
    room.write("day.show.toml", format!("version = 1\n{}", cues.concat()));
    let attach_to = |pid: u32| {
        let is_attached = |overview: &Value| {
            let show = &overview["shows"][0];
            show["pid"] == pid && post("cluster", json!({"attach": show["id"]})).status == 200
        };
        let id = watch(room, overview, is_attached)["shows"][0]["id"].clone();
        watch(room, poll, |state| state["phase"] == "running" && state["attached"]["pid"] == pid);
        id
    };
    let until_pictures = |is_so: &dyn Fn(&[image::RgbImage]) -> bool| {
        watch(room, poll, |state| thumbnails(state).len() == 2 && is_so(&thumbnails(state)))
    };
    let mut other = bed.spawn(0, "render day.show.toml --site wall.toml --frames 100000000", "show.log");
    let id = attach_to(other.0.id());
    until_pictures(&|pictures| has_color(pictures, RED));
    post("cue", json!("next")).json();
    until_pictures(&|pictures| has_color(pictures, BLUE));
    post("steer", json!({"blackout": true})).json();
    until_pictures(&|pictures| pictures.iter().all(is_black));
    post("cluster", json!("detach")).json();
    let state = poll();
    assert!(state["phase"] == "stopped" && state["is_blacked_out"] == false, "{state}");
    attach_to(other.0.id());
    assert!(poll()["is_blacked_out"] == true && poll()["player"]["current"]["cue"] == 1);
    post("cluster", json!({"stop": id})).json();
    bed.until(|| other.0.try_wait().unwrap().is_some());
    watch(room, poll, |state| state["attached"].is_null());

    // So is a graph renderer, here on another host, which has no cues.
    let mut graph = bed.spawn(2, "graph render --scale 0.1 --frames 100000000", "show.log");
    let id = attach_to(graph.0.id());
    post("steer", json!({"pattern": "white"})).json();
    assert!(watch(room, poll, |state| state["status"]["controls"]["pattern"] == "white")["player"].is_null());
    assert_eq!(post("cue", json!("next")).status, 409);
    post("cluster", json!({"stop": id})).json();
    bed.until(|| graph.0.try_wait().unwrap().is_some());

    post("start", json!({"model": null})).json();
    watch(room, poll, |state| is_settled(state) && thumbnails(state).len() == 2);
    assert_eq!(overview()["shows"], json!([]));
    for key in ["warp", "blend", "black_level", "viewport"] {
        assert_eq!(set("h1", "display.d0", key, "/nowhere.png").status, 409);
    }
    for (host, group, key, value, words) in [
        ("h3", "display.d0", "eye", "left", "the hosts are \"h1\", \"h2\""),
        ("h2", "display.d0", "eye", "left", "is on host \"h1\""),
        ("h1", "display.d2", "eye", "left", "its displays are \"d0\", \"d1\""),
        ("h1", "dispaly.d0", "eye", "left", "did you mean \"display.d0\""),
        ("h1", "display.d0", "eyes", "left", "did you mean \"eye\""),
        ("h1", "display.d0", "eye", "lift", "lift"),
        ("h1", "display.d0", "size", "[0, 32]", "size"),
    ] {
        let reply = set(host, group, key, value);
        assert!(reply.status == 409 && reply.body.contains(words), "{reply:?}");
    }
    assert_eq!(store()["parameters"], json!([]));
    // Each key that the page offers is one that a display has.
    for key in store()["keys"].as_array().unwrap() {
        for value in key["values"].as_array().unwrap().iter().chain([&Value::Null]) {
            post("cluster", json!({"set": {"host": "h1", "group": "display.d0", "key": key["name"], "value": value}}))
                .json();
        }
    }
    assert_eq!(set("h1", "lights", "level", "3").json(), json!({"applies": false}));
    bed.run(0, "unset h1 lights level");

    // A change that only the show can refuse is taken back.
    bed.run(0, "set h2 display.d1 blend /nowhere.png");
    assert_eq!(set("h1", "display.d0", "eye", "left").json(), json!({"applies": true}));
    assert!(post("cluster", json!("reload")).body.contains("as they were before"));
    assert_eq!(bed.run(0, "get h1"), "");
    bed.run(0, "unset h2 display.d1 blend");

    bed.run(0, "set h1 display.d1 eye left");
    set("h1", "display.d0", "size", "[48, 32]").json();
    assert_eq!(bed.run(0, "get h1 display.d0 size").trim(), "[48, 32]");
    assert_eq!(post("cluster", json!("reload")).json(), json!({"applied": 1, "ignored": 1}));
    watch(room, poll, |state| thumbnails(state)[0].dimensions() == (48, 32));
    assert!(post("cluster", json!({"logs": "h2"})).json().to_string().contains("daemon"));

    bed.kill(2);
    let state = watch(room, poll, |state| state["status"]["nodes"][1]["health"] == "away");
    assert!(state["status"]["nodes"][1]["trouble"].as_str().unwrap().contains("\"h2\""), "{state}");
    watch(room, overview, |overview| {
        overview["hosts"].as_array().unwrap().contains(&json!({"name": "h2", "is_up": false}))
    });

    // Browsers take fewer kinds of certificate than rustls does.
    let Some(browser) = Browser::open(room) else { return };
    browser.go(&console.link);
    browser.until_text("#phase", "A node is away");
    browser.tap("[data-panel=parameters]");
    browser.until_text("#stored", "size = [48, 32]");
    browser.until_text("#stored .failure", "is on host \"h2\"");
    browser.choose("#display", "d1");
    browser.until("[...document.getElementById('known-keys').options].some((it) => it.value === 'gamma')");
    browser.tap("#key");
    browser.press("gamma");
    browser.enter("#value", "high");
    browser.until_text("#toast", "nothing was changed");
    browser.enter("#value", "2.2");
    browser.until_text("#stored", "h2 · display.d1");
    for device in DEVICES {
        browser.emulate(device);
        browser.middle("#reload");
        browser.inspect(device, "parameters");
    }
    browser.emulate(TABLET);
    for left in (0..3).rev() {
        browser.tap("#stored button");
        browser.tap("#unset");
        browser.until(&format!("all('#stored button').length === {left}"));
    }
    assert_eq!(store()["parameters"], json!([]));
    browser.tap("[data-panel=nodes]");
    browser.until_text("#hosts", "Away");
    browser.keep_screenshot("node-away");

    let other = bed.spawn(0, "render day.show.toml --scale 0.1 --frames 100000000", "show.log");
    bed.await_listing(|listing| listing.contains(" right "));
    browser.tap("[data-panel=files]");
    browser.until_text("#others", &format!("Process {}", other.0.id()));
    browser.keep_screenshot("elsewhere");
    browser.tap("#others .main");
    browser.tap("[data-panel=cues]");
    browser.until_text("#cue-list .on", "red.png");
    browser.tap("#cue-list li:nth-child(2) .main");
    browser.until_text("#now", "2. blue.png");
    browser.keep_screenshot("attached");
    browser.tap("#detach");
    browser.until_text("#phase", "A node is away");
    assert_eq!(browser.complaints(), Vec::<Value>::new());
}

#[test]
fn while_the_hub_is_down_a_show_that_waits_for_it_says_so() {
    let room = gallery();
    room.write("wall.toml", cyclorama_testbed::wall([2, 1], [64, 48], &[1, 1]));
    let address = super::loopback();
    room.run(&format!("cluster init credentials --hub {address}:7440"));
    let console = Console::start(&room, &format!("{GALLERY} --cluster credentials"));
    console.ask("start", json!({"model": "models/rock.ply"}));
    let state = console.state(|state| state["phase"] == "starting");
    let complaint = format!("the hub at {address}:7440 does not answer");
    assert!(state["obstacle"].as_str().unwrap().starts_with(&complaint), "{state}");
    assert!(console.refusal("cluster", json!("overview")).starts_with(&complaint));

    let Some(browser) = Browser::open(&room) else { return };
    browser.go(&console.link);
    browser.until_text("#overlay", &complaint[1..]);
    browser.keep_screenshot("hub-down");
}
