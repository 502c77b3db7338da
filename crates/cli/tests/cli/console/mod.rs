//! The console, over real sockets and in a real browser.

mod browser;
mod cluster;
mod guards;
mod http;
mod page;
mod shows;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};

use base64::Engine;
use image::RgbImage;
use serde_json::{Value, json};

use self::http::{Reply, exchange};
use crate::support::{PROGRAM, Room, Running, until};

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

    #[track_caller]
    fn show(&self, model: Option<&str>) -> Value {
        let before = self.poll()["show"].clone();
        self.ask("start", json!({"model": model}));
        self.state(|state| state["show"] != before && state["phase"] == "running")
    }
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

fn frames(state: &Value) -> u64 {
    state["status"]["pace"]["frames"].as_u64().unwrap_or(0)
}

/// The latest line of the log that has these words.
fn log_line<'a>(state: &'a Value, words: &str) -> Option<&'a Value> {
    state["lines"].as_array().unwrap().iter().rfind(|line| line["text"].as_str().unwrap().contains(words))
}
