//! What the tools leave in a scene, in a form that outlasts the show: labels, sections, and hidden and ghosted parts.

use cyclorama_scene::Section;
use cyclorama_site::Angles;
use glam::DVec3;
use serde::{Deserialize, Serialize};

/// The most labels that a scene may have, and the most rulers.
pub const MAX_MARKS: usize = 200;
/// The longest text of a label.
pub const MAX_TEXT_LETTERS: usize = 1000;
/// Among the names of parts, this stands for the whole item.
pub const WHOLE_ITEM: &str = "*";
/// The greatest coordinate.
const MAX_COORDINATE: f64 = 1e15;

/// The markup of one scene.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Markup {
    pub sections: Vec<Cut>,
    /// One for each of the scene's items, in their order.
    pub items: Vec<ItemMarkup>,
}

/// The markup of one item.
///
/// A name stands for all parts that have it. With `#2` added, it stands for the second of those.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ItemMarkup {
    pub hidden: Vec<String>,
    pub ghosted: Vec<String>,
    pub labels: Vec<SavedLabel>,
}

/// A label on an item.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedLabel {
    pub text: String,
    /// In the coordinates of the item's file.
    pub point: DVec3,
}

/// The shape of a section, in the scene's coordinates.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Cut {
    /// Hides the side that the normal points to.
    Plane { point: DVec3, normal: DVec3 },
    /// Hides all outside.
    Box {
        center: DVec3,
        size: DVec3,
        #[serde(default)]
        orientation: Angles,
    },
}

impl Cut {
    /// Says what is wrong with its numbers.
    pub fn check(&self) -> Result<(), &'static str> {
        match *self {
            Self::Plane { point, normal } => {
                check_coordinates(point)?;
                normal.try_normalize().map(drop).ok_or("a plane's normal must be finite, and not zero")
            }
            Self::Box { center, size, orientation } => {
                check_coordinates(center)?;
                check_coordinates(size)?;
                if size.min_element() <= 0.0 {
                    return Err("each side of a box must be longer than 0");
                }
                orientation.rotation().is_finite().then_some(()).ok_or("a box's angles must be finite")
            }
        }
    }

    /// Whether these sections together have few enough planes to be drawn.
    pub fn fit_together<'a>(cuts: impl IntoIterator<Item = &'a Self>) -> bool {
        let plane_count = |cut: &Self| if matches!(cut, Self::Plane { .. }) { 1 } else { 6 };
        cuts.into_iter().map(plane_count).sum::<usize>() <= Section::MAX_PLANES
    }
}

pub(super) fn check_coordinates(point: DVec3) -> Result<(), &'static str> {
    let is_within = point.abs().cmple(DVec3::splat(MAX_COORDINATE)).all();
    is_within.then_some(()).ok_or("coordinates must lie between -1e15 and 1e15")
}
