//! From an item's colouring and its field to the colour of each value.

use cyclorama_assets::{Class, Field, ValueRange};
use cyclorama_scene::{ColorMap, Coloring};
use serde::{Deserialize, Serialize};

/// The choice of a field that gives a model its own colours.
pub(crate) const NO_FIELD: &str = "none";
/// A value that is missing or has no class is this grey, in sRGB.
pub(crate) const MISSING_COLOR: [u8; 3] = [128; 3];
/// A logarithmic scale that the user has given no range spans at most this factor, since values near zero are often noise.
const MAX_LOGARITHMIC_RATIO: f64 = 1e12;

/// The values that an asset is coloured by.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ShownField {
    /// What a legend calls them. It is empty if the file gives them no name.
    pub name: String,
    /// The values at the ends of the colour map, unless the item gives others.
    pub range: [f64; 2],
    /// The same with nothing made up: `None` if there are no values, and one value twice if there is only that.
    pub values: Option<[f64; 2]>,
    /// Where a logarithmic scale begins, unless the item says.
    pub least_positive: Option<f64>,
    /// What the values stand for, if they are classes.
    pub classes: Vec<Class>,
}

impl ShownField {
    pub(crate) fn new(name: String, field: &Field, range: Option<ValueRange>) -> Self {
        let ends = field.usual_range.or(range.map(|range| [range.least, range.greatest]));
        let values = ends.map(|ends| ends.map(f64::from));
        Self {
            name,
            range: values.unwrap_or([0.0, 1.0]),
            values,
            least_positive: range.and_then(|range| range.least_positive).map(f64::from),
            classes: field.classes.clone(),
        }
    }

    /// Takes in the range and the classes of the same field in other data.
    pub fn widen(&mut self, other: &Self) {
        let had_values = self.values.is_some();
        self.values =
            self.values.into_iter().chain(other.values).reduce(|[low, high], own| [low.min(own[0]), high.max(own[1])]);
        self.range = self.values.filter(|[low, high]| low < high || !had_values).unwrap_or(self.range);
        self.classes.extend_from_slice(&other.classes);
        self.classes.sort_by_key(|class| class.value);
        self.classes.dedup_by_key(|class| class.value);
        self.least_positive = self.least_positive.into_iter().chain(other.least_positive).reduce(f64::min);
    }

    /// Whether its values are shown in their classes' own colours.
    pub fn shows_classes(&self, coloring: &Coloring) -> bool {
        !self.classes.is_empty() && coloring.map.is_none() && coloring.range.is_none() && !coloring.log
    }

    /// The values at the ends of the colour map. They rise, and on a logarithmic scale they are above zero.
    pub fn range_for(&self, coloring: &Coloring) -> [f64; 2] {
        let [least, greatest] = self.range;
        match (coloring.range, coloring.log, self.least_positive) {
            (Some(given), ..) => given,
            (None, true, None) => [1.0, 10.0],
            (None, true, Some(least)) if least < greatest => {
                [least.max(self.range[0]).max(greatest / MAX_LOGARITHMIC_RATIO), greatest]
            }
            (None, true, Some(only)) => [only / 2.0, only * 2.0],
            (None, false, _) if least < greatest => self.range,
            // A field with one value has the colour in the middle.
            (None, false, _) if least == 0.0 => [-1.0, 1.0],
            (None, false, _) => [least - least.abs() / 2.0, least + least.abs() / 2.0],
        }
    }
}

/// Colours that divide a range of values equally. Values beyond it have the colours of its ends.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ColorScale {
    /// In sRGB.
    pub colors: Vec<[u8; 3]>,
    pub range: [f64; 2],
    pub is_logarithmic: bool,
}

impl ColorScale {
    pub fn of(field: &ShownField, coloring: &Coloring) -> Self {
        if field.shows_classes(coloring) {
            let mut colors = vec![MISSING_COLOR; ColorMap::ENTRIES];
            field.classes.iter().for_each(|class| colors[usize::from(class.value)] = class.color);
            return Self { colors, range: [-0.5, ColorMap::ENTRIES as f64 - 0.5], is_logarithmic: false };
        }
        let colors = coloring.map.clone().unwrap_or_default().colors();
        Self { colors, range: field.range_for(coloring), is_logarithmic: coloring.log }
    }

    /// Where a value lies along the map, from 0 to 1.
    pub fn place_of(&self, value: f64) -> f64 {
        let [low, high] = self.range.map(|end| self.measure(end));
        (self.measure(value) - low) / (high - low)
    }

    /// What is even along the map: a value itself, or its logarithm to the base of two.
    pub fn measure(&self, value: f64) -> f64 {
        if self.is_logarithmic { value.log2() } else { value }
    }
}
