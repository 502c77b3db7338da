//! Measuring, and writing lengths and coordinates as people read them.

use cyclorama_site::parse_unit;
use glam::DVec3;

use super::command::{Point, ToolError};
use super::scene::Scene;
use super::status::Ruler;

const SYMBOLS: [&str; 6] = ["mm", "cm", "m", "km", "in", "ft"];
const SIGNIFICANT_DIGITS: i32 = 4;

impl Ruler {
    /// Measures in the coordinates of the first point's file, so it does not matter how large the item is shown.
    pub(super) fn between(scene: &Scene<'_>, id: u32, from: Point, to: Point) -> Result<Self, ToolError> {
        let end = if from.item == to.item {
            to.position
        } else {
            let first = scene.placement(from.item).ok_or(ToolError::Hidden(from.item))?;
            let end_in_room = scene.in_room(to).ok_or(ToolError::Hidden(to.item))?;
            first.room_from_node.inverse().transform_point3(end_in_room)
        };
        let length = from.position.distance(end);
        if !length.is_finite() {
            return Err(ToolError::BadNumber("the first point's item has no size, so nothing can be measured from it"));
        }
        let metres_per_unit = scene.graph.units(from.item, scene.frame.scene_units);
        let metres = metres_per_unit.map(|metres| length * metres);
        Ok(Self { id, from, to, length, metres, text: length_text(length, metres_per_unit) })
    }
}

/// A unit that has no symbol is given in metres.
pub(super) fn length_text(length: f64, metres_per_unit: Option<f64>) -> String {
    let Some(metres_per_unit) = metres_per_unit else { return rounded(length, length) };
    let is_unit = |symbol: &&str| parse_unit(symbol).is_ok_and(|metres| (metres / metres_per_unit - 1.0).abs() < 1e-6);
    match SYMBOLS.into_iter().find(is_unit) {
        Some(symbol) => format!("{} {symbol}", rounded(length, length)),
        None => format!("{} m", rounded(length * metres_per_unit, length * metres_per_unit)),
    }
}

/// The coordinates of a point on an item of that size.
pub(super) fn position_text(position: DVec3, size: f64) -> String {
    position.to_array().map(|coordinate| rounded(coordinate, size / 10.0)).join(", ")
}

/// Writes a number with as many decimals as give `scale` its significant digits.
fn rounded(number: f64, scale: f64) -> String {
    // The margin keeps a rounding error from giving 0.99999 one more decimal than 1.
    let magnitude = if scale > 0.0 { (scale * 1.000_05).log10().floor() as i32 } else { 0 };
    let decimals = (SIGNIFICANT_DIGITS - 1 - magnitude).clamp(0, 18) as usize;
    let text = format!("{number:.decimals$}");
    match text.strip_prefix('-') {
        Some(digits) if digits.bytes().all(|digit| matches!(digit, b'0' | b'.')) => digits.into(),
        _ => text,
    }
}
