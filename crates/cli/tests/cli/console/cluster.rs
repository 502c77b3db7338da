//! The console on a cluster of network namespaces, over TLS.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, crypto};

use super::browser::Browser;
use super::http::exchange;
use super::{Console, thumbnails, watch};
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
    let room = Room::new();
    let Some(mut bed) = crate::hosts::testbed(&room, 2, "") else { return };
    bed.start_all("");
    room.write("wall.toml", cyclorama_testbed::wall([2, 1], [96, 64], &[1, 2]));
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
    let set =
        |key, value| post("cluster", json!({"set": {"host": "h1", "group": "display.d0", "key": key, "value": value}}));
    assert_eq!(send("cluster", &format!("Host: {}\r\n", console.host), json!("overview")).status, 401);

    // A show from a terminal holds the displays, until the console stops it.
    let mut other = bed.spawn(0, "render --site wall.toml --frames 100000000", "show.log");
    bed.await_listing(|listing| listing.contains(" n0 ") && listing.contains(" n1 "));
    let found = watch(room, overview, |overview| overview["shows"][0]["pid"] == other.0.id());
    post("cluster", json!({"stop": found["shows"][0]["id"]})).json();
    bed.until(|| other.0.try_wait().unwrap().is_some());

    post("start", json!({"model": null})).json();
    watch(room, poll, |state| thumbnails(state).len() == 2);
    assert_eq!(overview()["shows"], json!([]));
    for key in ["warp", "blend", "black_level", "viewport"] {
        assert_eq!(set(key, "/nowhere.png").status, 409);
    }
    set("size", "[48, 32]").json();
    assert_eq!(bed.run(0, "get h1 display.d0 size").trim(), "[48, 32]");
    post("cluster", json!("reload")).json();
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
    browser.keep_screenshot("parameters");
    browser.tap("#stored button");
    browser.tap("#unset");
    watch(room, overview, |overview| overview["parameters"] == json!([]));
    browser.tap("[data-panel=nodes]");
    browser.until_text("#hosts", "Away");
    browser.keep_screenshot("node-away");
}
