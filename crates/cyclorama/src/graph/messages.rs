//! What the generic renderer and its clients say. A client has one request open at a time, and each has one answer.
//!
//! Readers ignore fields that they do not know. A change that they could not ignore needs a new version.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ciborium::Value;
use cyclorama_scene::Edit;
use glam::{DMat4, Vec2};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

use crate::application::Frame;
use crate::input::Input;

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

#[derive(Debug, thiserror::Error)]
pub(super) enum MessageError {
    #[error("a message cannot be read: {cause}")]
    Malformed { cause: String },
    #[error("a message has version {0}, and this release of Cyclorama reads {VERSION}")]
    OtherVersion(u32),
}

impl From<ciborium::value::Error> for MessageError {
    fn from(ciborium::value::Error::Custom(cause): ciborium::value::Error) -> Self {
        Self::Malformed { cause: cyclorama_files::with_plain_quotes(cause) }
    }
}

/// The version is read first, so that a newer message is refused for its version, and not for what it holds.
pub(super) fn read<T: DeserializeOwned>(message: &Value) -> Result<T, MessageError> {
    match message.deserialized::<Message<IgnoredAny>>()?.version {
        VERSION => Ok(message.deserialized::<Message<T>>()?.body),
        other => Err(MessageError::OtherVersion(other)),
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
    /// The frame's number, from 0 when the renderer started.
    pub number: u64,
    /// The time since the renderer's first frame. In `render`, the frame's number over 60.
    pub seconds: f64,
    /// Where the user has moved the graph's root.
    pub room_from_scene: DMat4,
    /// Where each viewer's head is. X is right and -Z ahead.
    pub room_from_heads: Vec<DMat4>,
    /// Where the site's wand is, once its tracker has reported. It points along its -Z.
    pub room_from_wand: Option<DMat4>,
    /// Bit N is set if the wand's button N is down, or has been since the last commit.
    pub buttons: u32,
    /// The wand's stick, right and forwards, from -1 to 1.
    pub stick: Vec2,
    /// The input from all windows since the last commit: at most the latest thousand.
    #[serde(deserialize_with = "known_inputs")]
    pub inputs: Vec<Input>,
}

impl FrameInfo {
    const MAX_INPUTS: usize = 1000;

    /// Moves on to `frame`, and keeps the input that no client has been sent.
    pub(super) fn advance(&mut self, frame: &Frame<'_>) {
        self.number = frame.number;
        self.seconds = frame.seconds;
        self.room_from_scene = frame.room_from_scene.into();
        self.room_from_heads = frame.room_from_heads.iter().map(|&head| head.into()).collect();
        self.room_from_wand = frame.wand.map(|wand| wand.room_from_wand.into());
        self.buttons |= frame.wand.map_or(0, |wand| wand.buttons);
        self.stick = frame.wand.map_or(Vec2::ZERO, |wand| wand.stick);
        self.inputs.extend_from_slice(frame.inputs);
        self.inputs.drain(..self.inputs.len().saturating_sub(Self::MAX_INPUTS));
    }
}

/// Leaves out the kinds of input that only a later release has.
fn known_inputs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Input>, D::Error> {
    Ok(Vec::<Value>::deserialize(deserializer)?.iter().filter_map(|input| input.deserialized().ok()).collect())
}
