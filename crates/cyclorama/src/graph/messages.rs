//! What the generic renderer and its clients say. A client has one request open at a time, and each has one answer.
//!
//! Readers ignore fields that they do not know. A change that they could not ignore needs a new version.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ciborium::Value;
use cyclorama_assets::{Field, Location, PictureKind};
use cyclorama_scene::{Anchor, Axis, Edit, Id};
use glam::{DMat4, DVec3, Vec2};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

use super::batch::Batch;
use crate::application::Frame;
use crate::camera::{CameraInfo, CameraPose};
use crate::delivery::Asset;
use crate::input::Input;
use crate::screenshot::DisplayPicture;
use crate::tools;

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
    Commit {
        edits: Cow<'a, [Edit]>,
        wait: bool,
        /// Where the camera is from that frame on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        camera: Option<CameraPose>,
    },
    /// A group of a host's parameters, by default of the renderer's host.
    Parameters { host: Option<String>, group: String },
    /// The camera in the latest frame.
    Camera {},
    /// The pictures of a frame that follows all commits so far.
    Screenshot {},
    /// A command to the tools, which a frame carries out after all commits so far.
    Tools { command: tools::Command },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "nearly every answer is the large one")]
pub(super) enum Answer {
    Accepted {
        frame: FrameInfo,
        /// The items with a source that the commit has added or set.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        items: Vec<ItemInfo>,
    },
    Camera {
        /// `None` before the first frame.
        camera: Option<CameraInfo>,
    },
    Screenshot {
        displays: Vec<DisplayPicture>,
    },
    Tools {
        status: tools::Status,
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

/// What a client is told of an item's data. None of it depends on the item's place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ItemInfo {
    pub id: Id,
    /// `model`, `volume`, `picture` or `film`.
    pub kind: String,
    /// The least and the greatest corner of the data without a few strays. Those of a flat picture are pixels.
    pub bounds: [DVec3; 2],
    /// What it is of, if it is a picture or a film.
    pub picture: Option<PictureKind>,
    /// What it is fixed to, unless the item says.
    pub fixed_to: Option<Anchor>,
    /// The metres in one of its units, if its file says.
    pub units: Option<f64>,
    /// The axis that points up in it, if its file says.
    pub up: Option<Axis>,
    /// The seconds that it lasts, if it is a film or has time steps.
    pub duration: Option<f64>,
    /// How many time steps it has, or else 0.
    pub steps: usize,
    pub fields: Vec<FieldInfo>,
    /// What a legend calls the values that it is coloured by.
    pub field: Option<String>,
    /// The values at the ends of its colour map, unless the item gives others.
    pub range: Option<[f64; 2]>,
    pub warnings: Vec<String>,
}

/// One of the fields of an item's data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FieldInfo {
    pub name: String,
    /// Whether each cell has a value, and not each point.
    pub by_cell: bool,
    pub components: u32,
}

impl FieldInfo {
    fn new(field: &Field) -> Self {
        Self { name: field.name.clone(), by_cell: field.location == Location::Cells, components: field.components }
    }
}

impl ItemInfo {
    /// The items whose assets a batch names.
    pub fn all_in(batch: &Batch) -> Vec<Self> {
        let assets = BTreeMap::from_iter(batch.assets.iter().map(|asset| (asset.id, asset)));
        let bindings = batch.update.bindings.iter();
        bindings.filter_map(|(id, binding)| Some(Self::new(*id, assets.get(&binding.as_ref()?.asset)?))).collect()
    }

    fn new(id: Id, asset: &Asset) -> Self {
        let description = &asset.prepared.description;
        Self {
            id,
            kind: description.kind.clone(),
            bounds: [description.bulk.min, description.bulk.max],
            picture: description.picture,
            fixed_to: description.anchor,
            units: description.metadata.units,
            up: description.metadata.up,
            duration: asset.duration(),
            steps: asset.prepared.steps.as_ref().map_or(0, |steps| steps.count),
            fields: description.fields.iter().map(FieldInfo::new).collect(),
            field: description.field.as_ref().map(|field| field.name.clone()),
            range: description.field.as_ref().map(|field| field.range),
            warnings: asset.prepared.warnings.clone(),
        }
    }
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
        // The mouse's moves would crowd the keys out.
        self.inputs.extend(frame.inputs.iter().filter(|input| !matches!(input, Input::Pointer(_))).cloned());
        self.inputs.drain(..self.inputs.len().saturating_sub(Self::MAX_INPUTS));
    }
}

/// Leaves out the kinds of input that only a later release has.
fn known_inputs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Input>, D::Error> {
    Ok(Vec::<Value>::deserialize(deserializer)?.iter().filter_map(|input| input.deserialized().ok()).collect())
}
