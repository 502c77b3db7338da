//! What a remote control is told of an item whose look it can edit.

use cyclorama_assets::Field;
use cyclorama_content::{ShownField, VolumeSummary};
use cyclorama_scene::{Coloring, Item};
use serde::{Deserialize, Serialize};

use crate::delivery::Asset;

/// The look of a volume, or of a model that has fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ItemLook {
    /// All the fields of its file.
    pub fields: Vec<Field>,
    /// The field that the item names.
    pub field: Option<String>,
    /// The values that it is coloured by, if any.
    pub shown: Option<ShownField>,
    pub coloring: Coloring,
    pub volume: Option<VolumeSummary>,
}

impl ItemLook {
    /// `None` unless the item is loaded, and has something to colour by.
    pub fn of(item: &Item) -> Option<Self> {
        let asset = Asset::of_loaded(item)?;
        let description = &asset.prepared.description;
        (description.field.is_some() || !description.fields.is_empty()).then(|| Self {
            fields: description.fields.clone(),
            field: item.reading.field.clone(),
            shown: description.field.clone(),
            coloring: item.coloring.clone(),
            volume: VolumeSummary::of(description, item),
        })
    }
}
