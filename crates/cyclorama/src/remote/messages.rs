//! The messages between a remote control and a show, and their encoding.

use std::io::{Read, Write};
use std::time::SystemTime;

use glam::Vec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::log::LogRecord;
use crate::error::Error;
use crate::options::{Balancer, NavigationMode};
use crate::pattern::Pattern;
use crate::stats::{DisplayStats, ScreenStats, TaskStats};

/// The option of `view` and `render` that connects a show to the console. The show ends when the console disconnects.
pub const OPTION: &str = "--remote";

/// A request, with the number that its answer repeats. A call with the number 0 gets no answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: u64,
    pub request: Request,
}

/// The answer to a request, or why it was not carried out, in words for the operator.
pub type Outcome = Result<serde_json::Value, String>;

/// What a remote control asks of a show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Send the status, the thumbnails and the log from now on, as to a console that has started the show. This gets no
    /// answer.
    Watch,
    /// Answer with a [`Summary`].
    Status,
    /// Answer with the camera's present [`Viewpoint`](crate::Viewpoint).
    Viewpoint,
    /// Answer with the [`SavedViewpoint`]s.
    Viewpoints,
    /// Make thumbnails of the next frame.
    Look,
    /// Move the camera. `turn` and `pan` are a window's two drags, and `zoom` counts wheel notches towards the scene.
    Move {
        turn: Vec2,
        pan: Vec2,
        zoom: f32,
    },
    /// Put the camera back where it began.
    Reset,
    Navigate(NavigationMode),
    /// Go to the viewpoint with this digit.
    Visit(u8),
    /// Go to this viewpoint.
    SetViewpoint(crate::Viewpoint),
    /// Save the camera's place as the viewpoint with this digit. This and the next two are answered once the viewpoints'
    /// file has been written.
    Save(u8),
    /// Name a viewpoint. An empty name takes its name away.
    Rename {
        digit: u8,
        name: String,
    },
    /// Remove the viewpoint with this digit.
    Forget(u8),
    /// Show a test pattern, or the scene again.
    Pattern(Option<Pattern>),
    /// Begin or end a blackout, which hides a test pattern too.
    Blackout(bool),
    Tint(bool),
    Balance(Balancer),
    /// A command of the application's own.
    Application(serde_json::Value),
}

/// What a script is told of a show.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub blackout: bool,
    /// What the application says of itself, or null.
    pub application: serde_json::Value,
}

/// What a show sends to a remote control.
#[derive(Serialize, Deserialize)]
pub enum FromShow {
    Status(Box<Status>),
    /// A display's picture, made small. A thumbnail that has not changed is not sent again.
    Thumbnail {
        display: String,
        jpeg: ByteBuf,
    },
    Log(LogRecord),
    Answer {
        id: u64,
        outcome: Outcome,
    },
    /// The last message to the console that started the show. A show that panics or is killed does not send it.
    Ended(Ending),
}

/// How a show ended.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// The show drew all its frames, or it had no last frame and was asked to quit.
    Finished,
    /// The show was asked to quit before its last frame.
    Interrupted { frames: u64 },
    /// The show could not start or go on. The message is for the operator.
    Failed { message: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Status {
    pub displays: Vec<DisplayStats>,
    pub nodes: Vec<NodeStatus>,
    pub pace: Pace,
    pub controls: Controls,
    pub navigation: Navigation,
    /// What the application says of itself, or null.
    pub application: serde_json::Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NodeStatus {
    pub name: String,
    pub host: Option<String>,
    /// The names of the displays that the node owns.
    pub displays: Vec<String>,
    pub health: Health,
    /// The latest reason why the node is not drawing.
    pub trouble: String,
    pub gpu: Option<String>,
    /// The node's tint, in linear RGB.
    pub color: [u8; 3],
    pub crashes: Option<Crashes>,
}

/// How often a process has been lost, and the last of those times.
#[derive(Clone, Serialize, Deserialize)]
pub struct Crashes {
    pub count: u32,
    /// Milliseconds since 1970.
    pub time: u64,
    pub cause: String,
}

impl Crashes {
    /// Adds a crash that has just happened to a record.
    pub fn add(earlier: Option<&Self>, cause: String) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64);
        Self { count: earlier.map_or(0, |earlier| earlier.count) + 1, time, cause }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Drawing,
    Joining,
    Away,
    /// An operator stopped the node.
    Stopped,
}

/// A summary of the frames since the previous status.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pace {
    /// The number of frames since the show began.
    pub frames: u64,
    /// The mean frame time.
    pub frame_ms: f64,
    pub slowest_ms: f64,
    /// The worst skew and latency, and all missed refreshes, if frames wait for the refresh.
    pub screen: Option<ScreenStats>,
    /// Each node's load, in the site's order.
    pub loads: Vec<Load>,
    /// The tasks of the latest frame.
    pub tasks: Vec<TaskStats>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Load {
    /// The mean time spent drawing a frame.
    pub draw_ms: f64,
    pub triangles: u64,
    pub resident_bytes: u64,
    /// The node's range, in a split by data.
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Controls {
    pub pattern: Option<Pattern>,
    pub blackout: bool,
    pub tint: bool,
    pub balance: Balancer,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Navigation {
    /// The way of moving. A picture has none to choose.
    pub gait: Option<NavigationMode>,
    /// The saved viewpoints, in the order of their digits.
    pub viewpoints: Vec<SavedViewpoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedViewpoint {
    pub digit: u8,
    pub name: Option<String>,
}

/// Writes one message.
pub fn send(mut to: impl Write, message: &impl Serialize) -> Result<(), Error> {
    Ok(to.write_all(&crate::cbor::encode(message)?)?)
}

/// Waits for one message. Returns `None` when the other end has closed.
pub fn receive<T: DeserializeOwned>(from: impl Read) -> Option<T> {
    ciborium::from_reader(from).ok()
}
