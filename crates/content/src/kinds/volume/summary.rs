//! What an editor must know of a volume, and of the look that an item gives it.

use cyclorama_assets::Bounds;
use cyclorama_assets::volume::{Histogram, Preset};
use cyclorama_scene::{Item, VolumeLook};
use serde::{Deserialize, Serialize};

use super::KIND;
use super::look::{Details, Look};
use crate::Description;

/// The colours of the window are given at so many shares of it.
const COLOR_STOPS: usize = 65;

/// A volume as an item shows it, with all that the item leaves to the defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VolumeSummary {
    /// How often its values occur.
    pub histogram: Histogram,
    /// The box around it, in its own coordinates.
    pub bounds: Bounds,
    /// The values at the ends of its window.
    pub window: [f64; 2],
    /// Whether it shows its maximum, so that only the window matters.
    pub maximum: bool,
    /// Its transfer function, unless that is from a file.
    pub preset: Option<Preset>,
    /// The transfer function that it has if none is chosen.
    pub usual_preset: Preset,
    /// The function's sRGB, at even steps from one end of the window to the other.
    pub colors: Vec<[u8; 3]>,
    /// The function's opacities, at shares of the window.
    pub opacities: Vec<(f64, f32)>,
    /// What the item gives. Its `cloud` is filled in.
    pub look: VolumeLook,
}

impl VolumeSummary {
    /// `None` unless the item's asset is a volume.
    pub fn of(description: &Description, item: &Item) -> Option<Self> {
        let details = (description.kind == KIND.name).then(|| Details::of(description))?;
        let look = Look::new(&details, &item.coloring, &item.volume);
        let [low, high] = look.scaled_window();
        let color = |stop: usize| {
            let color = look.transfer.color(low + (high - low) * stop as f64 / (COLOR_STOPS - 1) as f64);
            color.map(|part| (part * 255.0).round() as u8)
        };
        let opacity = |&(value, [opacity]): &(f64, [f32; 1])| ((value - low) / (high - low), opacity);
        let mut given = item.volume.clone();
        given.cloud = Some(look.shows_cloud);
        Some(Self {
            bounds: description.bounds,
            window: look.window,
            maximum: details.maximum,
            preset: item.volume.preset.or(details.preset),
            usual_preset: Preset::usual(details.is_hounsfield),
            colors: (0..COLOR_STOPS).map(color).collect(),
            opacities: thinned(look.transfer.opacities.iter().map(opacity).collect()),
            look: given,
            histogram: details.levels.histogram,
        })
    }
}

/// A file can have more points than an item may give.
fn thinned(points: Vec<(f64, f32)>) -> Vec<(f64, f32)> {
    let count = points.len().min(VolumeLook::MAX_POINTS);
    (0..count).map(|index| points[index * (points.len() - 1) / (count - 1).max(1)]).collect()
}
