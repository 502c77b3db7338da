//! The least and the greatest value of each channel of a model's fields.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::field::{Channel, Field};
use crate::model::Mesh;

/// The finite values of one channel.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ValueRange {
    /// The least.
    pub least: f32,
    /// The greatest.
    pub greatest: f32,
    /// The least that is above zero, where a logarithmic scale can begin.
    pub least_positive: Option<f32>,
}

impl ValueRange {
    fn of(value: f32) -> Option<Self> {
        let least_positive = (value > 0.0).then_some(value);
        value.is_finite().then_some(Self { least: value, greatest: value, least_positive })
    }

    /// The range of the values of both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
            least_positive: self.least_positive.into_iter().chain(other.least_positive).reduce(f32::min),
        }
    }
}

/// For each field, the range of its scalars or of its vectors' lengths, and then that of each component.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldRanges(Vec<Vec<Option<ValueRange>>>);

impl FieldRanges {
    /// Those of some meshes.
    pub fn of(fields: &[Field], meshes: &[Mesh]) -> Self {
        let mut ranges = Self::default();
        ranges.widen(fields, meshes);
        ranges
    }

    /// Takes in the values of more meshes.
    pub fn widen(&mut self, fields: &[Field], meshes: &[Mesh]) {
        self.0.resize(fields.len(), Vec::new());
        self.0.par_iter_mut().enumerate().for_each(|(field, ranges)| {
            let components = fields[field].components as usize;
            ranges.resize(if components == 1 { 1 } else { 1 + components }, None);
            for (place, range) in ranges.iter_mut().enumerate() {
                let channel = Channel { field, component: place.checked_sub(1) };
                let lists = meshes.iter().filter_map(|mesh| mesh.values.get(field));
                let values = lists.flat_map(|list| list.chunks_exact(components)).map(|value| channel.of(value));
                *range = values.filter_map(ValueRange::of).chain(*range).reduce(ValueRange::union);
            }
        });
    }

    /// `None` if the channel has no finite value.
    pub fn get(&self, channel: Channel) -> Option<ValueRange> {
        let ranges = &self.0[channel.field];
        *channel.component.and_then(|component| ranges.get(component + 1)).unwrap_or(&ranges[0])
    }
}
