//! What every device and every remote control asks of the tools, and why a request may be refused.

use cyclorama_scene::{Axis, EditError, Id, Section};
use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use super::markup::{Cut, MAX_MARKS, MAX_TEXT_LETTERS};

/// What a click or the wand's trigger does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    /// Picks a part, which is then highlighted and named.
    Pick,
    /// Picks an item, and moves it while the button is held.
    Move,
    /// Puts a section through a point, or drags one of its handles.
    Section,
    /// Sets the two ends of a ruler.
    Ruler,
    /// Puts a label at a point.
    Label,
    /// Takes the viewer to a point.
    Teleport,
}

/// An item, or a part of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub item: Id,
    /// An index into the item's tree of parts. `None` is the whole item.
    pub part: Option<u32>,
}

/// A point that moves with an item.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Point {
    pub item: Id,
    /// In the coordinates of the item's file.
    pub position: DVec3,
}

/// A ray, in the terms of whoever points.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Aim {
    /// Through a point of a display's picture, in shares of its width and its height from the top left. An empty name
    /// stands for the site's first display.
    Display { name: String, at: DVec2 },
    /// In the room's coordinates.
    Room { origin: DVec3, direction: DVec3 },
    /// In the scene's coordinates.
    Scene { origin: DVec3, direction: DVec3 },
}

/// One request to the tools.
///
/// Where a part, a point or an item is `None`, the pick is meant. Where a section is `None`, the selected one is meant, and
/// where a ruler or a label is, the latest. Lengths and directions are in the scene's coordinates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// Changes nothing. Like every command, it is answered with the [`Status`](super::Status).
    Status,
    /// The same, with each item's tree of parts in the answer.
    ListParts,
    /// Takes a tool in hand. `None` puts it away, and forgets the pick.
    Take(Option<Tool>),
    /// Opens or closes the menu in the room.
    ToggleMenu,
    /// Does what a click does with the tool in hand.
    Click(Aim),

    /// Picks what a ray hits first.
    Pick(Aim),
    /// Makes a part of the tree the pick.
    Select(Part),
    /// Makes the part above the picked one the pick. Above all parts is the item.
    SelectParent,
    /// Forgets the pick.
    Unpick,

    /// Hides a part, with all that is below it.
    Hide(Option<Part>),
    /// Hides all else in the scene.
    Isolate(Option<Part>),
    /// Makes a part translucent.
    Ghost(Option<Part>),
    /// Makes a part neither hidden nor ghosted.
    Show(Option<Part>),
    /// Makes no part hidden or ghosted.
    ShowAll,

    /// Moves an item from where it is.
    Move { item: Option<Id>, by: DVec3 },
    /// Puts an item back where it was. Without an item and without a pick, it puts all back.
    PutBack(Option<Id>),

    /// Adds a section, and selects it.
    AddSection(Cut),
    /// Adds a plane through the pick, or else through the scene's middle. It hides the side that the axis points to. Without
    /// an axis, it is the one that points most nearly to the viewer.
    AddPlane(Option<Axis>),
    /// Adds a box of half the scene's size around the pick, or else around the scene's middle.
    AddBox,
    /// Selects a section.
    SelectSection(u32),
    /// Gives a section another shape.
    SetSection { section: Option<u32>, cut: Cut },
    /// Moves a plane, or the face of a box that lies towards one of the box's own axes, or else all faces. A positive length
    /// leaves more of the scene.
    SlideSection { section: Option<u32>, face: Option<Axis>, by: f64 },
    /// Turns a section about an axis through its point or its centre, counterclockwise as seen from the axis's tip.
    TurnSection { section: Option<u32>, axis: DVec3, degrees: f64 },
    /// Has a plane hide its other side.
    FlipSection(Option<u32>),
    /// Has a section follow the wand, until the trigger is pressed.
    HoldSection(Option<u32>),
    /// Removes a section.
    RemoveSection(Option<u32>),

    /// Begins a ruler at a point, or ends the one that was begun.
    Measure(Option<Point>),
    /// Adds a ruler.
    AddRuler { from: Point, to: Point },
    /// Removes a ruler. `None` first gives up one that was begun.
    RemoveRuler(Option<u32>),

    /// Adds a label. Without a text, it has the name of the picked part, or that of the given point's item.
    AddLabel { at: Option<Point>, text: Option<String> },
    /// Gives a label another text.
    SetLabel { label: Option<u32>, text: String },
    /// Removes a label.
    RemoveLabel(Option<u32>),

    /// Takes the viewer to the pick.
    Teleport,
    /// Takes the viewer to a point.
    TeleportTo(Point),
    /// Undoes all that the tools have done, and puts them away.
    Clear,
    /// Writes the labels, the sections and the hidden and ghosted parts to the show file.
    Save,
}

/// Why a command cannot be carried out.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ToolError {
    #[error("no tool is in hand; take one first")]
    NoTool,
    #[error("the ray hits nothing")]
    NoHit,
    #[error("nothing is picked; pick a part first")]
    NoPick,
    #[error("the pick was chosen from the tree, so it has no point; pick by pointing")]
    NoPoint,
    #[error("the whole item is picked, and nothing is above it")]
    NoParent,
    #[error("the site has no display \"{0}\"")]
    UnknownDisplay(String),
    #[error("display \"{0}\" shows nothing at that point; points go from 0 to 1, right and down")]
    OutsidePicture(String),
    #[error("the scene has no item {0}")]
    UnknownItem(Id),
    #[error("item {item} has {count} parts, so it has no part {part}")]
    UnknownPart { item: Id, part: u32, count: usize },
    #[error("node {0} is a model node, which cannot be moved or have parts hidden; add its file as an item")]
    NotEditable(Id),
    #[error("item {0} is hidden; show it first")]
    Hidden(Id),
    #[error("there is no {kind} {id}")]
    Unknown { kind: &'static str, id: u32 },
    #[error("there is no {0}; add one first")]
    NoneYet(&'static str),
    #[error("there may be {MAX_MARKS} {0}s at most; remove one first")]
    TooMany(&'static str),
    #[error("sections may have {} planes in all, and a box has 6; remove one first", Section::MAX_PLANES)]
    TooManyPlanes,
    #[error("a box always keeps its inside, so only a plane can be flipped")]
    FlippedBox,
    #[error("a plane has no faces; leave the face out")]
    FaceOfPlane,
    #[error("no wand is tracked")]
    NoWand,
    #[error("a label's text has from 1 to {MAX_TEXT_LETTERS} letters")]
    BadText,
    #[error("{0}")]
    BadNumber(&'static str),
    #[error("this show has no show file to save to")]
    CannotSave,
    #[error("in a split by data, nothing can be drawn beside a volume's maximum; use --split screen")]
    CannotDraw,
    #[error(transparent)]
    Edit(#[from] EditError),
}
