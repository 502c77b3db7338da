//! What an open console costs the wall.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cyclorama_testbed::Process;
use serde_json::{Value, json};

use super::lab::{Lab, median, nodes, number, ratio, table};
use crate::packages;

const SHOW: &str = "model.ply --path tour";
const FRAMES: usize = 248;
const BROWSER: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                       --disable-component-update --disable-sync --window-size=1180,820 --remote-debugging-port=0";

#[derive(Clone, Copy, PartialEq)]
enum Client {
    /// It asks what the page asks, as often, and draws nothing: a tablet has cores of its own.
    Watching,
    /// The same while a finger moves. Its moves are of no length, so the frames stay the same.
    Steering,
    Chromium,
}

pub fn console(lab: &Lab) -> Result<()> {
    packages::provide(&packages::TO_TEST)?;
    let cases = [None, Some(Client::Watching), Some(Client::Steering), Some(Client::Chromium)];
    let times = lab.in_turns(cases, |client| match *client {
        None => Ok(lab.render(&format!("{SHOW} --site 2x1 --frames {FRAMES}"))?.frame_ms(8)),
        Some(client) => watched(lab, client),
    })?;
    table("Two nodes on the 2x1 wall, `tour`", "Client | ms | Frame rate, against no console");
    println!("| No console | {:.1} | |", median(&times[0]));
    let names = ["The page's requests", "The same while a finger steers", "Chromium, on the nodes' own cores"];
    for (name, ms) in names.iter().zip(&times[1..]) {
        println!("| {name} | {:.1} | {} |", median(ms), ratio(&times[0], ms));
    }
    Ok(())
}

fn watched(lab: &Lab, client: Client) -> Result<f64> {
    let mut command = lab.command(&format!("console --no-windows --site 2x1 -- {SHOW} --stats console.jsonl"));
    let (mut console, mut link) =
        (Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?), String::new());
    BufReader::new(console.0.stdout.take().context("no pipe")?).read_line(&mut link)?;
    let (host, token) =
        link.trim().trim_start_matches("http://").split_once("/#").context("the console gave no link")?;
    let ask = |route: &str, body: Value| -> Result<Value> {
        let (mut stream, mut reply, body) = (TcpStream::connect(host)?, String::new(), body.to_string());
        let head = format!(
            "Host: {host}\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\nConnection: close"
        );
        stream.write_all(
            format!("POST /api/{route} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
        stream.read_to_string(&mut reply)?;
        Ok(serde_json::from_str(reply.split_once("\r\n\r\n").context("no reply")?.1).unwrap_or_default())
    };
    let _browser = (client == Client::Chromium).then(|| browser(lab, link.trim())).transpose()?;
    ask("start", json!({"model": null}))?;
    // A poll every 500 ms; or every 160 ms, with 30 moves a second between.
    let (pause_ms, moves) = if client == Client::Steering { (32, 5) } else { (500, 1) };
    let (mut seen, mut thumbnails, begun) = (json!({"run": 0, "serial": 0}), 0, Instant::now());
    // The show's frames when the model was first seen on the wall.
    let mut shown_at = None;
    loop {
        for _ in 0..moves {
            std::thread::sleep(Duration::from_millis(pause_ms));
            if client == Client::Steering {
                ask("steer", json!({"move": {"turn": [0, 0], "pan": [0, 0], "zoom": 0}}))?;
            }
        }
        let state = ask("poll", seen)?;
        let phase = state["phase"].as_str().context("the console refused a poll")?;
        thumbnails += state["thumbnails"].as_array().map_or(0, Vec::len);
        ensure!(phase != "failed" && begun.elapsed().as_secs() < 600, "the show failed: {}", state["failure"]);
        ensure!(state["rejected"].is_null(), "the model was not shown: {}", state["rejected"]);
        let frames = number(&state["status"]["pace"]["frames"]);
        if !state["shown"].is_null() && frames > *shown_at.get_or_insert(frames) + FRAMES as f64 {
            break;
        }
        seen = state["seen"].clone();
    }
    ensure!(thumbnails > 2, "the console sent no thumbnails");
    // The console's show draws empty frames while its model loads.
    let mut frames = lab.frames("console.jsonl");
    let has_model = |frame: &Value| nodes(frame).iter().any(|node| number(&node["triangles"]) > 0.0);
    let first = frames.0.iter().position(has_model).context("no frame has the model")?;
    frames.0.drain(..first);
    frames.0.truncate(FRAMES);
    Ok(frames.frame_ms(8))
}

/// Returns once it has had time to start, which is not what is measured.
fn browser(lab: &Lab, link: &str) -> Result<Process> {
    let (mut command, profile) = (Command::new("chromium"), lab.folder.join("chromium"));
    std::fs::remove_dir_all(&profile).ok();
    command.args(BROWSER.split_whitespace()).args(packages::is_root()?.then_some("--no-sandbox"));
    command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    command.arg(format!("--user-data-dir={}", profile.display())).arg(link);
    let browser = Process(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    std::thread::sleep(Duration::from_secs(5));
    Ok(browser)
}
