//! Choosing the field that colours a model, and giving the GPU its colours.

use cyclorama_assets::{Channel, FieldChoice, FieldRanges, Prepared, Shading};
use cyclorama_scene::ColorMap;
use encase::ShaderType;
use glam::UVec4;
use serde::{Deserialize, Serialize};

use super::KIND;
use crate::color_scale::{ColorScale, MISSING_COLOR, NO_FIELD};
use crate::{Error, PreparedAsset, ShownField};

/// What a model's asset knows of its fields and its shading.
#[derive(Serialize, Deserialize)]
pub(super) struct Details {
    /// What colours it.
    pub channel: Option<Channel>,
    /// Whether the user has it lit.
    pub shading: Option<Shading>,
    default_field: Option<usize>,
    ranges: FieldRanges,
}

impl Details {
    /// Those of a model that has its own colours.
    pub fn of(model: &Prepared) -> Self {
        Self {
            channel: None,
            shading: None,
            default_field: model.default_field(),
            ranges: model.field_ranges().clone(),
        }
    }
}

impl PreparedAsset {
    /// Whether [`Self::with_field`] can change its field.
    pub fn holds_all_fields(&self) -> bool {
        self.description.kind == KIND.name
    }

    /// The same model, coloured as [`Reading::field`](cyclorama_scene::Reading::field) says. This reads nothing.
    pub fn with_field(&self, choice: Option<&str>) -> Result<Self, Error> {
        let fields = &self.description.fields;
        let mut asset = self.clone();
        let mut details: Details = self.description.details();
        details.channel = match choice.map(|choice| (choice, FieldChoice(choice.into()).among(fields))) {
            None => details.default_field.map(|field| Channel { field, component: None }),
            Some((_, Ok(channel))) => Some(channel),
            Some((choice, Err(_))) if choice.eq_ignore_ascii_case(NO_FIELD) => None,
            // Files without fields are often shown beside those that have some.
            Some((_, Err(cause))) if fields.is_empty() => {
                asset.warnings.push(cause);
                None
            }
            Some((_, Err(cause))) => return Err(Error::Unsuitable(cause)),
        };

        asset.description.field = details
            .channel
            .map(|channel| ShownField::new(channel.name(fields), &fields[channel.field], details.ranges.get(channel)));
        asset.description.set_details(&details);
        Ok(asset)
    }
}

/// field.wesl describes the fields.
#[derive(ShaderType)]
pub(super) struct ScaleUniforms {
    low: f32,
    entries_per_unit: f32,
    last_entry: f32,
    is_logarithmic: u32,
    missing_color: u32,
    colors: [UVec4; ColorMap::ENTRIES / 4],
}

impl ScaleUniforms {
    pub fn of(scale: &ColorScale) -> Self {
        let pack = |[red, green, blue]: [u8; 3]| u32::from_le_bytes([red, green, blue, u8::MAX]);
        let mut colors = [UVec4::ZERO; _];
        for (entry, &color) in scale.colors.iter().enumerate() {
            colors[entry / 4][entry % 4] = pack(color);
        }
        let [low, high] = scale.range.map(|end| scale.measure(end));
        let entry_count = scale.colors.len() as f64;
        Self {
            low: low as f32,
            entries_per_unit: ((entry_count / (high - low)) as f32).min(f32::MAX),
            last_entry: (entry_count - 1.0) as f32,
            is_logarithmic: scale.is_logarithmic.into(),
            missing_color: pack(MISSING_COLOR),
            colors,
        }
    }
}
