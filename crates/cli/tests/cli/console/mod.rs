//! The console, over real sockets and in a real browser.

mod browser;
mod cluster;
mod crashes;
mod documents;
mod films;
mod guards;
mod http;
mod kept;
mod looks;
mod page;
mod shows;
mod tools;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};

use base64::Engine;
use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use self::http::{Reply, exchange};
use crate::support::{PROGRAM, Room, Running, until};

/// The options for a [`gallery`].
const GALLERY: &str = "--site wall.toml --models models";
const RED: [u8; 3] = [200, 30, 30];
const GREEN: [u8; 3] = [30, 200, 30];
const BLUE: [u8; 3] = [30, 30, 200];
const WHITE: [u8; 3] = [255; 3];
/// What is said of a node that was killed. On a busy machine its silence may be noticed before its end.
const NODE_CAUSES: [&str; 2] = ["SIGKILL", "stopped answering"];

/// It logs to the room's `console.log`.
struct Console<'a> {
    room: &'a Room,
    process: Running,
    link: String,
    /// With its port.
    host: String,
    token: String,
}

/// One that no other test has, so that none is answered by another's console.
fn loopback() -> String {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [low, high, ..] = std::process::id().to_le_bytes();
    format!("127.{}.{low}.{}", high % 250 + 1, NEXT.fetch_add(1, Ordering::Relaxed))
}

impl<'a> Console<'a> {
    /// Without windows. `options` may end with `--` and those for shows.
    fn start(room: &'a Room, options: &str) -> Self {
        Self::of(room, room.command(PROGRAM, &format!("console --no-windows --listen {} {options}", loopback())))
    }

    fn of(room: &'a Room, mut command: Command) -> Self {
        command.stdout(Stdio::piped()).stderr(File::create(room.path("console.log")).unwrap());
        let mut process = Running(command.spawn().unwrap());
        let mut link = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut link).unwrap();
        let parts = link.trim().split_once("://").and_then(|(_, rest)| rest.split_once("/#"));
        let (host, token) = parts.unwrap_or_else(|| panic!("no link: {}", room.read("console.log")));
        Self { room, process, host: host.into(), token: token.into(), link: link.trim().into() }
    }

    fn connect(&self) -> TcpStream {
        http::connect(&self.host)
    }

    /// Those of the page's own requests.
    fn headers(&self) -> String {
        format!("Host: {}\r\nAuthorization: Bearer {}\r\n", self.host, self.token)
    }

    fn post(&self, route: &str, body: &Value) -> Reply {
        exchange(self.connect(), &format!("POST /api/{route}"), &self.headers(), &body.to_string()).unwrap()
    }

    #[track_caller]
    fn ask(&self, route: &str, body: Value) -> Value {
        self.post(route, &body).json()
    }

    /// As a page that has just been opened.
    fn poll(&self) -> Value {
        self.ask("poll", json!({"run": 0, "serial": 0}))
    }

    /// Polls until the state is as wanted.
    #[track_caller]
    fn state(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        watch(self.room, || self.poll(), is_so)
    }

    /// Returns the text with which a request is refused.
    #[track_caller]
    fn refusal(&self, route: &str, body: Value) -> String {
        let reply = self.post(route, &body);
        assert_eq!(reply.status, 409, "{body} was answered with {}", reply.body);
        reply.body
    }

    /// Plays a file, or the demo scene, and waits until it is on the wall.
    #[track_caller]
    fn show(&self, file: Option<&str>) -> Value {
        self.ask("start", json!({"model": file}));
        self.state(|state| is_settled(state) && state["shown"]["file"] == json!(file))
    }

    /// Waits until the two displays' thumbnails are as wanted.
    #[track_caller]
    fn pictures(&self, is_so: impl Fn(&[RgbImage]) -> bool) -> Vec<RgbImage> {
        thumbnails(&self.state(|state| thumbnails(state).len() == 2 && is_so(&thumbnails(state))))
    }

    /// The thumbnails of a frame that began after every request so far.
    #[track_caller]
    fn fresh_pictures(&self) -> Vec<RgbImage> {
        self.ask("steer", json!({"pattern": "white"}));
        self.pictures(|pictures| has_color(pictures, WHITE));
        self.ask("steer", json!({"pattern": null}));
        self.pictures(|pictures| !pictures.iter().any(|picture| has_color(std::slice::from_ref(picture), WHITE)))
    }

    /// The process of its show.
    fn show_pid(&self) -> u32 {
        let is_show = |pid: &u32| {
            let read = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            read("status").contains(&format!("\nPPid:\t{}\n", self.process.0.id()))
                && read("cmdline").contains("--remote")
        };
        let pids =
            std::fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let shows: Vec<u32> = pids.filter(is_show).collect();
        assert_eq!(shows.len(), 1);
        shows[0]
    }
}

/// Whether the show runs, and has on the wall what it was last asked for.
fn is_settled(state: &Value) -> bool {
    state["phase"] == "running" && state["requested"].is_null() && !state["player"]["current"].is_null()
}

/// A room with a small wall in `wall.toml`, and a folder `models` with a rock and three plain pictures as wide as that wall.
fn gallery() -> Room {
    let room = Room::new();
    std::fs::create_dir(room.path("models")).unwrap();
    room.run("generate models/rock.ply --triangles 2000");
    for (name, color) in [("red", RED), ("green", GREEN), ("blue", BLUE)] {
        RgbImage::from_pixel(80, 30, Rgb(color)).save(room.path(&format!("models/{name}.png"))).unwrap();
    }
    room.write("wall.toml", cyclorama_testbed::wall([2, 1], [64, 48], &[0, 0]));
    room
}

#[track_caller]
fn watch(room: &Room, poll: impl Fn() -> Value, is_so: impl Fn(&Value) -> bool) -> Value {
    let mut state = Value::Null;
    let is_reached = || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        state = poll();
        is_so(&state)
    };
    until(is_reached, || room.read("console.log"));
    state
}

fn decode(text: &str) -> RgbImage {
    image::load_from_memory(&base64::prelude::BASE64_STANDARD.decode(text).unwrap()).unwrap().into_rgb8()
}

/// In the order of their displays' names.
fn thumbnails(state: &Value) -> Vec<RgbImage> {
    state["thumbnails"]
        .as_array()
        .unwrap()
        .iter()
        .map(|thumbnail| decode(thumbnail["jpeg"].as_str().unwrap()))
        .collect()
}

fn is_black(picture: &RgbImage) -> bool {
    picture.iter().all(|&channel| channel < 3)
}

/// JPEG changes colours a little.
fn is_near(pixel: &Rgb<u8>, color: [u8; 3]) -> bool {
    pixel.0.iter().zip(color).all(|(found, expected)| found.abs_diff(expected) < 16)
}

fn has_color(pictures: &[RgbImage], color: [u8; 3]) -> bool {
    pictures.iter().flat_map(RgbImage::pixels).all(|pixel| is_near(pixel, color))
}

fn frames(state: &Value) -> u64 {
    state["status"]["pace"]["frames"].as_u64().unwrap_or(0)
}

/// The latest line of the log that has these words.
fn log_line<'a>(state: &'a Value, words: &str) -> Option<&'a Value> {
    state["lines"].as_array().unwrap().iter().rfind(|line| line["text"].as_str().unwrap().contains(words))
}
