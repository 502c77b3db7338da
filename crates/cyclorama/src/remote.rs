//! What the console and a show that it started say to each other, over the show's standard input. They are always the
//! same program.

use std::io::{Read, Write};

use glam::Vec2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::Error;
pub use crate::camera::Gait;
pub use crate::options::Balancer;
pub use crate::pattern::Pattern;
use crate::stats::{DisplayStats, TaskStats};

/// The option of `view` and `render` that makes a show listen. It ends when the console hangs up.
pub const OPTION: &str = "--remote";

/// To the show.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Make thumbnails of the next frame.
    Look,
    /// As the two drags of a window, and notches towards the scene.
    Move {
        turn: Vec2,
        pan: Vec2,
        zoom: f32,
    },
    Reset,
    Navigate(Gait),
    /// A viewpoint, by its digit.
    Visit(u8),
    Save(u8),
    Pattern(Option<Pattern>),
    Tint(bool),
    Balance(Balancer),
}

/// From the show.
#[derive(Serialize, Deserialize)]
pub enum News {
    Status(Box<Status>),
    /// A display's name, and a JPEG file. One that has not changed is not sent again.
    Thumbnail(String, ByteBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Status {
    pub displays: Vec<DisplayStats>,
    pub nodes: Vec<NodeStatus>,
    pub pace: Pace,
    pub controls: Controls,
    pub navigation: Navigation,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NodeStatus {
    pub name: String,
    pub host: Option<String>,
    /// Those that it owns.
    pub displays: Vec<String>,
    pub health: Health,
    /// The last that was said of what keeps it away.
    pub trouble: String,
    pub gpu: Option<String>,
    /// Its tint, in linear RGB.
    pub color: [u8; 3],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Drawing,
    Joining,
    Away,
    /// By an order.
    Stopped,
}

/// The latest frames.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pace {
    /// Since the show began.
    pub frames: u64,
    /// Their mean.
    pub frame_ms: f64,
    pub slowest_ms: f64,
    /// By node.
    pub loads: Vec<Load>,
    /// Of the last one.
    pub tasks: Vec<TaskStats>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Load {
    /// The mean.
    pub draw_ms: f64,
    pub triangles: u64,
    pub resident_bytes: u64,
    /// If the data is split.
    pub range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Controls {
    pub pattern: Option<Pattern>,
    pub tint: bool,
    pub balance: Balancer,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Navigation {
    /// `None` for a picture, which moves in one way only.
    pub gait: Option<Gait>,
    pub viewpoints: Vec<u8>,
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> Result<(), Error> {
    Ok(to.write_all(&crate::cbor::encode(message)?)?)
}

/// `None` when the other end has gone.
pub fn receive<T: DeserializeOwned>(from: impl Read) -> Option<T> {
    ciborium::from_reader(from).ok()
}
