//! How the values of an item's field become colours.

use serde::{Deserialize, Serialize};

use crate::ColorMap;

/// The colours of the field that [`Reading::field`](crate::Reading::field) chooses. A change shows in the next frame.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Coloring {
    /// Without this a model has viridis or its classes' own colours, and a volume has its transfer function's.
    pub map: Option<ColorMap>,
    /// The values at the two ends of the map. Without this they are the field's least and greatest.
    pub range: Option<[f64; 2]>,
    /// Whether the scale is logarithmic. Values that are not above zero then have the map's first colour.
    pub log: bool,
    /// Whether the wall shows a legend. Without this it does for a model's field, and for a volume that is given a map.
    pub legend: Option<bool>,
}

impl Coloring {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        match self.range {
            Some([low, high]) if !(low < high && low.abs().max(high.abs()) < 1e30) => {
                Err(format!("the range of colours is {low} to {high}, and must be two rising numbers"))
            }
            Some([low, _]) if self.log && low <= 0.0 => {
                Err(format!("a logarithmic scale must begin above zero, not at {low}"))
            }
            _ => self.map.as_ref().map_or(Ok(()), ColorMap::check),
        }
    }
}
