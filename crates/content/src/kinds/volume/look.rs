//! How one item shows a volume: its transfer function, as the item's colouring and look have changed that.

use cyclorama_assets::volume::{Levels, Preset, Shape, TABLE_ENTRIES, Transfer, Visibility};
use cyclorama_scene::{Coloring, VolumeLook};
use serde::{Deserialize, Serialize};

use super::march::{reference_thickness, step};
use super::surfaces::Surfaces;
use crate::{Description, ShownField};

/// How a volume looks unless its item says otherwise.
#[derive(Serialize, Deserialize)]
pub(super) struct Details {
    pub transfer: Transfer,
    /// The preset that the function was made from, unless it was read from a file.
    pub preset: Option<Preset>,
    /// The values that the function was fitted to.
    pub window: [f64; 2],
    /// Whether those were given, and so hold for every preset.
    pub is_window_given: bool,
    /// Whether its file says that its values are Hounsfield units.
    pub is_hounsfield: bool,
    /// Whether a pixel shows the greatest value along its ray instead, in grey across the function's window.
    pub maximum: bool,
    pub levels: Levels,
    /// What the description says of its values. Nodes are sent that apart from the details.
    #[serde(skip)]
    pub field: ShownField,
}

/// How values lie along the window.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Linear,
    Logarithmic,
}

/// All of an item's look that does not depend on its place, its opacity or its quality.
pub(super) struct Look {
    pub scale: Scale,
    /// The values at the ends of the colour map.
    pub window: [f64; 2],
    /// The values of its points are scaled.
    pub transfer: Transfer,
    /// The scaled values that the table spans.
    pub span: [f64; 2],
    /// Whether the item has given the colours. If not, slices are grey.
    pub has_own_colors: bool,
    pub shows_cloud: bool,
    pub shows_maximum: bool,
    pub surfaces: Surfaces,
}

impl Details {
    /// The window follows the description's field, which all time steps of a volume share.
    pub fn of(description: &Description) -> Self {
        let mut details: Self = description.details();
        details.field = description.field.clone().expect("a volume has a field");
        let window = details.field.range;
        if details.levels.window == details.window {
            details.levels.window = window;
        }
        Self { transfer: details.transfer_across(window, None), window, ..details }
    }

    /// A preset has a window of its own, except on a logarithmic scale, and under a colour map, whose legend shows the
    /// asset's.
    fn window_for(&self, coloring: &Coloring, preset: Option<Preset>) -> [f64; 2] {
        match preset {
            Some(preset) if !self.is_window_given && coloring.map.is_none() && !coloring.log => {
                coloring.range.unwrap_or_else(|| preset.window(&self.levels, self.is_hounsfield))
            }
            _ => self.field.range_for(coloring),
        }
    }

    fn transfer_across(&self, window: [f64; 2], preset: Option<Preset>) -> Transfer {
        match preset.or(self.preset) {
            _ if preset.is_none() && window == self.window => self.transfer.clone(),
            Some(Preset::Ct) => Preset::Ct.transfer(window).across(window),
            Some(preset) => preset.transfer(window),
            None => self.transfer.clone().stretched(self.window, window),
        }
    }
}

impl Scale {
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic => value.max(f64::MIN_POSITIVE).log2(),
        }
    }

    fn invert(self, scaled: f64) -> f64 {
        match self {
            Self::Linear => scaled,
            Self::Logarithmic => scaled.exp2(),
        }
    }
}

impl Look {
    pub fn new(details: &Details, coloring: &Coloring, given: &VolumeLook) -> Self {
        let plain = VolumeLook::default();
        let given = if details.maximum { &plain } else { given };
        let map = coloring.map.as_ref().filter(|_| !details.maximum);

        let window = details.window_for(coloring, given.preset);
        let scale = if coloring.log { Scale::Logarithmic } else { Scale::Linear };
        let [low, high] = window.map(|value| scale.apply(value));
        let at = |share: f64| low + (high - low) * share;

        let mut transfer = details.transfer_across([low, high], given.preset);
        let colors = map.map_or_else(|| given.colors.clone(), |map| steps_of(&map.colors()));
        if !colors.is_empty() {
            let point = |&(share, color): &(f64, [u8; 3])| (at(share), color.map(|byte| f32::from(byte) / 255.0));
            transfer.colors = colors.iter().map(point).collect();
        }
        if !given.opacities.is_empty() {
            transfer.opacities = given.opacities.iter().map(|&(share, opacity)| (at(share), [opacity])).collect();
        }

        // Points that are given may all lie at one value.
        let mut span = transfer.window();
        if !colors.is_empty() || !given.opacities.is_empty() {
            span = [span[0].min(low), span[1].max(high)];
        }
        let has_own_colors = !colors.is_empty();
        let color_of = |value: f64| has_own_colors.then(|| transfer.color(scale.apply(value)));
        Self {
            surfaces: Surfaces::new(given, color_of),
            scale,
            window,
            transfer,
            span,
            has_own_colors,
            shows_cloud: given.cloud.unwrap_or(!given.has_surfaces()),
            shows_maximum: details.maximum,
        }
    }

    /// Whether the shader that knows of neither surfaces nor logarithms can draw it.
    pub fn is_plain(&self) -> bool {
        self.scale == Scale::Linear && self.surfaces.is_empty()
    }

    /// The window's ends, scaled.
    pub fn scaled_window(&self) -> [f64; 2] {
        self.window.map(|value| self.scale.apply(value))
    }

    /// Linear light and the opacity of one sample, across the span.
    pub fn table(&self, shape: &Shape, mask: bool, opacity: f32, quality: f32) -> Vec<[f32; 4]> {
        if self.shows_maximum {
            // For a mask, the tiny exponent makes every entry but the first white.
            let exponent = if mask { 1e-9 } else { 2.2 };
            let grey = |entry: usize| opacity * (entry as f32 / (TABLE_ENTRIES - 1) as f32).powf(exponent);
            return (0..TABLE_ENTRIES).map(|entry| [grey(entry); 4]).collect();
        }
        let mut transfer = self.transfer.clone();
        for (_, [own]) in &mut transfer.opacities {
            *own *= if self.shows_cloud { opacity } else { 0.0 };
        }
        transfer.table_across(self.span, (step(shape, quality) / reference_thickness(shape)) as f32)
    }

    /// What decides which of the volume's bricks it needs.
    pub fn visibility(&self, shape: &Shape, mask: bool) -> Visibility {
        let table = self.table(shape, mask, 1.0, 1.0);
        let [first, last] = self.span;
        let value_at = |share: f64| self.scale.invert(first + (last - first) * share);
        Visibility {
            isovalues: self.surfaces.stored_isovalues(shape),
            planes: self.surfaces.planes(shape),
            ..Visibility::of_table(|entry| table[entry][3] > 0.0, value_at)
        }
    }
}

/// The points of a function in which each colour has an equal part of the window.
fn steps_of(colors: &[[u8; 3]]) -> Vec<(f64, [u8; 3])> {
    let edge = |index: usize| index as f64 / colors.len() as f64;
    colors.iter().enumerate().flat_map(|(index, &color)| [(edge(index), color), (edge(index + 1), color)]).collect()
}
