//! Assets: the prepared data of items.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use cyclorama_assets::model::Animation;
use cyclorama_assets::{Bounds, Camera, Field, Metadata, NamedPart, Packable, PictureKind, Span};
use cyclorama_media::{Film, Key, LiveSource};
use cyclorama_scene::Anchor;
use cyclorama_site::Effects;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{ShownField, Steps};

/// A hash of an asset, so that items which show the same data share it on the GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AssetId(u64);

/// An asset that a node has opened. Its type is the kind's own.
pub type Opened = dyn Any + Send;

/// How something can be divided in a split by data. Each way asks more than the one before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Partition {
    /// It is opaque. Any part of it may fall to any range, and the nearest pixel shows.
    #[default]
    Anyhow,
    /// It is blended. Each range is a box of space, and the boxes are blended in order.
    InOrder,
    /// Each range is a box of space, and the brightest pixel shows. Nothing else can be shown with it.
    Brightest,
}

/// The triangles that an asset has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Faces {
    /// It has none.
    #[default]
    None,
    /// All show their own colours, whatever the light.
    Unlit,
    /// Some are lit.
    Lit,
}

/// What every process knows of an asset without opening it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The name of its kind.
    pub kind: String,
    /// The box around it, in its own coordinates.
    pub bounds: Bounds,
    /// The part of that box that a start view should frame.
    pub bulk: Bounds,
    /// Its triangles, which cast shadows.
    pub faces: Faces,
    /// Whether it has a point cloud.
    pub has_points: bool,
    /// Whether it changes with time.
    pub is_animated: bool,
    /// The animations of a model.
    pub animations: Vec<Animation>,
    /// The cameras of a model's file.
    pub cameras: Vec<Camera>,
    /// How it can be divided while it has its full opacity.
    pub partition: Partition,
    /// What it is fixed to, unless its item says otherwise.
    pub anchor: Option<Anchor>,
    /// What it is of, if it is a picture or a film.
    pub picture: Option<PictureKind>,
    /// How many pages its file has.
    pub pages: u32,
    /// What its file says of units, of the up axis and of time.
    pub metadata: Metadata,
    /// All the fields of its file.
    pub fields: Vec<Field>,
    /// The values that it is coloured by. A volume always has some, and their range is the window that it has by default.
    pub field: Option<ShownField>,
    /// What only its kind understands, as CBOR.
    details: ByteBuf,
}

/// An item's data as the coordinator has prepared it.
#[derive(Debug, Clone)]
pub struct PreparedAsset {
    /// What nodes are told of it.
    pub description: Description,
    /// Where its bulk data lies, if it has any.
    pub span: Option<Span>,
    /// What the user should hear.
    pub warnings: Vec<String>,
    /// Where its frames come from, if it has any.
    pub frames: Option<FrameSource>,
    /// Where its later time steps come from, if it has any.
    pub steps: Option<Steps>,
    /// The named parts of a model.
    pub part_tree: Arc<[NamedPart]>,
}

/// Moving pictures, as the coordinator has them.
#[derive(Debug, Clone)]
pub enum FrameSource {
    /// A film, and the name by which nodes find its frames. That is new whenever the film is loaded, and so is its clock.
    Film(Arc<Film>, Key),
    /// A source that is being received.
    Live(Arc<LiveSource>),
}

impl PreparedAsset {
    /// An asset that is opaque and still. `details` are for its kind, when a node opens it.
    pub fn new(kind: &str, bounds: Bounds, span: Option<Span>, details: &impl Serialize) -> Self {
        let mut description =
            Description { kind: kind.to_owned(), bounds, bulk: bounds, pages: 1, ..Description::default() };
        description.set_details(details);
        Self { description, span, warnings: Vec::new(), frames: None, steps: None, part_tree: Arc::default() }
    }

    /// The same for all assets that hold the same.
    pub fn id(&self) -> AssetId {
        let mut hasher = DefaultHasher::new();
        (&self.description.kind, &self.description.details, self.span.as_ref().map(Span::checksum)).hash(&mut hasher);
        // The same data has other colours when it is one of several time steps.
        self.description.field.as_ref().map(|field| field.range.map(f64::to_bits)).hash(&mut hasher);
        AssetId(hasher.finish())
    }
}

impl Description {
    /// The effects that would change its picture.
    pub fn effects(&self) -> Effects {
        let mut effects = if self.faces == Faces::Lit && self.field.is_none() { Effects::ALL } else { Effects::NONE };
        effects.eye_dome = self.has_points;
        effects
    }

    pub(crate) fn set_details(&mut self, details: &impl Serialize) {
        self.details.clear();
        ciborium::into_writer(details, &mut *self.details).expect("details are plain data");
    }

    /// What its kind gave to [`PreparedAsset::new`].
    pub(crate) fn details<T: DeserializeOwned>(&self) -> T {
        ciborium::from_reader(&self.details[..]).expect("a show's processes are one build")
    }
}

impl Packable for PreparedAsset {
    fn span_mut(&mut self) -> Option<&mut Span> {
        self.span.as_mut()
    }
}
