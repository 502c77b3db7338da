//! What the generic renderer and its clients say. A client has one request open at a time, and each has one answer.
//!
//! Readers ignore fields that they do not know. A change that they could not ignore needs a new version.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ciborium::Value;
use glam::{DMat4, Vec2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use super::Edit;
use crate::{Frame, Input};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Message<T> {
    version: u32,
    body: T,
}

impl<T> Message<T> {
    pub fn new(body: T) -> Self {
        Self { version: VERSION, body }
    }
}

/// The version is read first, so that a newer message is refused for that, and not for what it holds.
pub(super) fn read<T: DeserializeOwned>(message: &Value) -> Result<T, String> {
    let unreadable = |ciborium::value::Error::Custom(cause)| {
        format!("a message cannot be read: {}", cyclorama_files::with_plain_quotes(cause))
    };
    match message.deserialized::<Message<serde::de::IgnoredAny>>().map_err(unreadable)?.version {
        VERSION => message.deserialized().map(|message: Message<T>| message.body).map_err(unreadable),
        other => Err(format!("a message has version {other}, and this release of Cyclorama reads {VERSION}")),
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Request<'a> {
    /// Edits for one frame. If the first clears the graph, the sender takes the wall over. The answer comes when a
    /// frame has taken them or, without `wait`, when they are queued.
    Commit { edits: Cow<'a, [Edit]>, wait: bool },
    /// A group of a host's parameters, by default of the renderer's host.
    Parameters { host: Option<String>, group: String },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "nearly every answer is the large one")]
pub(super) enum Answer {
    Accepted {
        frame: FrameInfo,
    },
    Parameters {
        values: BTreeMap<String, String>,
    },
    Refused {
        message: String,
    },
    /// Another client has taken the wall over.
    Displaced {},
}

/// What a client is told of the renderer's latest frame.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameInfo {
    /// From 0, since the renderer started.
    pub number: u64,
    /// Since its first frame. In `render`, the frame's number over 60.
    pub seconds: f64,
    /// Where the user has moved the graph's root.
    pub room_from_scene: DMat4,
    /// Where each viewer's head is. X is right and -Z ahead.
    pub room_from_heads: Vec<DMat4>,
    /// Where the site's wand is, once its tracker has been heard. It points along its -Z.
    pub room_from_wand: Option<DMat4>,
    /// Bit N is set if the wand's button N is down, or has been since the last commit.
    pub buttons: u32,
    /// The wand's stick, right and forwards, from -1 to 1.
    pub stick: Vec2,
    /// From all windows, since the last commit: at most the latest thousand.
    #[serde(deserialize_with = "known_inputs")]
    pub inputs: Vec<Input>,
}

impl FrameInfo {
    const MOST_INPUTS: usize = 1000;

    /// Moves on to `frame`, and keeps the input that has not been told.
    pub(super) fn advance(&mut self, frame: &Frame<'_>) {
        (self.number, self.seconds, self.room_from_scene) = (frame.number, frame.seconds, frame.room_from_scene.into());
        self.room_from_heads = frame.room_from_heads.iter().map(|&head| head.into()).collect();
        self.room_from_wand = frame.wand.map(|wand| wand.room_from_wand.into());
        self.buttons |= frame.wand.map_or(0, |wand| wand.buttons);
        self.stick = frame.wand.map_or(Vec2::ZERO, |wand| wand.stick);
        self.inputs.extend_from_slice(frame.inputs);
        self.inputs.drain(..self.inputs.len().saturating_sub(Self::MOST_INPUTS));
    }
}

/// A later release may have further kinds.
fn known_inputs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Input>, D::Error> {
    Ok(Vec::<Value>::deserialize(deserializer)?.iter().filter_map(|input| input.deserialized().ok()).collect())
}
