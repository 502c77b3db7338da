//! Legends: what the colours of a field stand for. The coordinator lays them out, and nodes draw them as they draw labels.
//!
//! All lengths are in heights of a line. X runs to the right, and Y down.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclorama_assets::Class;
use cyclorama_assets::text::{Layout, Outline, OutlineId, shape};
use cyclorama_scene::Coloring;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use crate::color_scale::ColorScale;
use crate::{Description, Partition, ShownField};

const BAR_SIZE: Vec2 = Vec2::new(1.0, 10.0);
const GAP: f32 = 0.4;
const TICK_SIZE: Vec2 = Vec2::new(0.25, 0.06);
/// About how many round values are marked along a bar.
const TICK_COUNT: f64 = 5.0;
/// Each colour of a bar reaches this far under the next, so that rounding leaves no gap.
const OVERLAP: f32 = 0.01;
const MAX_TITLE_LETTERS: usize = 32;
const MAX_CLASSES: usize = 24;
const WHITE: [u8; 3] = [255; 3];

/// A title, over a bar of colours with its values or over a list of classes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    /// All of its text. The size is that of the whole legend.
    pub(crate) text: Layout,
    /// In the order of drawing.
    pub(crate) swatches: Vec<Swatch>,
}

/// A rectangle of one colour.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Swatch {
    /// The least and the greatest.
    pub corners: [Vec2; 2],
    /// In sRGB.
    pub color: [u8; 3],
    /// Whether it covers whole pixels only. Between smooth edges, the board would show through a bar.
    pub is_sharp: bool,
}

/// A legend that has just been laid out.
#[derive(Default)]
pub struct ShapedLegend {
    /// What a scene keeps.
    pub legend: Legend,
    /// The outlines of its glyphs.
    pub outlines: BTreeMap<OutlineId, Arc<Outline>>,
}

impl ShapedLegend {
    /// The legend of an item that shows that field of that asset, if it has one.
    pub fn of(asset: &Description, field: &ShownField, coloring: &Coloring) -> Option<Self> {
        let is_wanted = coloring.legend.unwrap_or(asset.kind == "model" || coloring.map.is_some());
        // A split by data can show nothing beside the maximum of a volume.
        if !is_wanted || asset.partition == Partition::Brightest {
            return None;
        }

        let mut shaped = Self::default();
        let title = String::from_iter(field.name.chars().filter(|letter| !letter.is_control()).take(MAX_TITLE_LETTERS));
        shaped.add_text(&title, Vec2::ZERO);
        let top = shaped.legend.text.size.y;
        if field.shows_classes(coloring) {
            shaped.add_classes(&field.classes, top + GAP);
        } else {
            shaped.add_bar(&ColorScale::of(field, coloring), top + 2.0 * GAP);
        }
        Some(shaped)
    }

    fn add_classes(&mut self, classes: &[Class], top: f32) {
        for (row, class) in classes.iter().take(MAX_CLASSES).enumerate() {
            let corner = Vec2::new(0.0, top + row as f32);
            self.add_swatch([corner + Vec2::new(0.0, 0.1), corner + Vec2::new(BAR_SIZE.x, 0.9)], class.color);
            self.add_text(&class.name, corner.with_x(BAR_SIZE.x + GAP));
        }
    }

    fn add_bar(&mut self, scale: &ColorScale, top: f32) {
        let y_at = |place: f64| top + BAR_SIZE.y * (1.0 - place as f32);
        for (entry, &color) in scale.colors.iter().enumerate() {
            let [bottom, end] = [entry, entry + 1].map(|entry| y_at(entry as f64 / scale.colors.len() as f64));
            let corners = [Vec2::new(0.0, (end - OVERLAP).max(top)), Vec2::new(BAR_SIZE.x, bottom)];
            self.legend.swatches.push(Swatch { corners, color, is_sharp: true });
        }

        // Both ends are marked, and the round values between them that have room for their text.
        let mut marked: Vec<f32> = Vec::new();
        let digits = significant_digits(scale);
        for value in scale.range.into_iter().chain(round_values(scale)) {
            let y = y_at(scale.place_of(value));
            if marked.iter().all(|other| (other - y).abs() >= 1.0) {
                marked.push(y);
                let corner = Vec2::new(BAR_SIZE.x, y - TICK_SIZE.y / 2.0);
                self.add_swatch([corner, corner + TICK_SIZE], WHITE);
                self.add_text(&number(value, digits), Vec2::new(BAR_SIZE.x + GAP, y - 0.5));
            }
        }
    }

    fn add_swatch(&mut self, corners: [Vec2; 2], color: [u8; 3]) {
        self.legend.swatches.push(Swatch { corners, color, is_sharp: false });
    }

    fn add_text(&mut self, text: &str, top_left: Vec2) {
        let shaped = shape(text, 0.0);
        let all = &mut self.legend.text;
        all.glyphs.extend(shaped.layout.glyphs.iter().map(|&(outline, origin)| (outline, top_left + origin)));
        all.size = all.size.max(top_left + shaped.layout.size);
        self.outlines.extend(shaped.outlines);
    }
}

/// The round values within a scale's range: powers of ten if it spans some, and else multiples of 1, 2 or 5 times one.
fn round_values(scale: &ColorScale) -> Vec<f64> {
    let [low, high] = scale.range;
    if scale.is_logarithmic && high >= 100.0 * low {
        return (low.log10().ceil() as i32..=high.log10().floor() as i32).map(|power| 10_f64.powi(power)).collect();
    }
    let rough_step = (high - low) / TICK_COUNT;
    let power = 10_f64.powf(rough_step.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| 1.5 * step >= rough_step);
    let step = step.unwrap_or(10.0 * power);
    let multiples = (0..2 * TICK_COUNT as u32).map(|count| ((low / step).ceil() + f64::from(count)) * step);
    multiples.filter(|value| (low..=high).contains(value)).collect()
}

/// As many as tell the values along a bar apart.
fn significant_digits(scale: &ColorScale) -> usize {
    let [low, high] = scale.range;
    let shared = (low.abs().max(high.abs()) / (high - low)).log10().max(0.0);
    (3 + shared.round() as usize).min(12)
}

/// Writes a value with at most that many significant digits, and with an exponent if it would otherwise be long.
fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-3..1e6 => format!("{rounded}"),
        _ => format!("{rounded:e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(range: [f64; 2], is_logarithmic: bool) -> String {
        let scale = ColorScale { colors: Vec::new(), range, is_logarithmic };
        let values = range.into_iter().chain(round_values(&scale));
        Vec::from_iter(values.map(|value| number(value, significant_digits(&scale)))).join(" ")
    }

    #[test]
    fn a_bar_is_marked_with_round_values_that_can_be_told_apart() {
        assert_eq!(marks([-0.312_345, 0.7], false), "-0.312 0.7 -0.2 0 0.2 0.4 0.6");
        assert_eq!(
            marks([101_325.0, 101_326.0], false),
            "101325 101326 101325 101325.2 101325.4 101325.6 101325.8 101326"
        );
        assert_eq!(marks([2.5e-5, 30.0], true), "2.5e-5 30 1e-4 0.001 0.01 0.1 1 10");
        assert_eq!(marks([0.0, 8.123e6], false), "0 8.12e6 0 2e6 4e6 6e6 8e6");
    }
}
