//! What remote controls are told of the tools.

use cyclorama_assets::NamedPart;
use cyclorama_scene::Id;
use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::command::{Point, Tool};
use super::markup::Cut;

/// The state of the tools. Each section, ruler and label keeps its id for as long as it is there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The tool in hand.
    pub tool: Option<Tool>,
    pub is_menu_open: bool,
    pub pick: Option<Pick>,
    /// The items that show a file or an array, in the order of their ids.
    pub items: Vec<ItemStatus>,
    pub sections: Vec<SectionStatus>,
    pub selected_section: Option<u32>,
    pub rulers: Vec<Ruler>,
    /// The first end of a ruler that has been begun.
    pub ruler_start: Option<Point>,
    pub labels: Vec<PointLabel>,
    /// The least and the greatest corner of the box around the shown items, in the scene's coordinates. Only the answer to a
    /// command has it, and only if there are items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[DVec3; 2]>,
}

/// What was picked last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub item: Id,
    /// An index into the item's tree of parts. `None` is the whole item.
    pub part: Option<u32>,
    /// The part's name, or else that of the nearest part above it that has one, or else the item's.
    pub name: String,
    /// In the coordinates of the item's file. A part that was chosen from the tree has none.
    pub position: Option<DVec3>,
}

/// An item of the scene.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ItemStatus {
    pub id: Id,
    /// Its node's name, or else its file's.
    pub name: String,
    /// Whether all of it is hidden.
    pub is_hidden: bool,
    /// Whether the tools have ghosted all of it.
    pub is_ghosted: bool,
    /// Whether the tools have moved it.
    pub is_moved: bool,
    /// Indices into its tree of parts. Each holds for all parts below it too.
    pub hidden: Vec<u32>,
    pub ghosted: Vec<u32>,
    pub part_count: usize,
    /// Its tree of parts, in which a parent comes first. Only [`ListParts`](super::Command::ListParts) is answered with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<Vec<NamedPart>>,
}

/// A section plane or box.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SectionStatus {
    pub id: u32,
    pub cut: Cut,
}

/// The distance between two points.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ruler {
    pub id: u32,
    pub from: Point,
    pub to: Point,
    /// In the coordinates of the first point's file.
    pub length: f64,
    /// The same in metres, if the units are known.
    pub metres: Option<f64>,
    /// As it is shown, such as `12.50 mm`.
    pub text: String,
}

/// A text with a leader line to a point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PointLabel {
    pub id: u32,
    pub at: Point,
    pub text: String,
}
