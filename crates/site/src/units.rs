//! The lengths that a scene's unit can stand for.

use std::ops::RangeInclusive;

/// In metres.
pub const UNITS_METRES: RangeInclusive<f64> = 1e-15..=1e15;

/// Returns the metres in a unit that is given by its symbol or as a number.
pub fn parse_unit(text: &str) -> Result<f64, &'static str> {
    match text {
        "mm" => Ok(1e-3),
        "cm" => Ok(1e-2),
        "m" => Ok(1.0),
        "km" => Ok(1e3),
        "in" => Ok(0.0254),
        "ft" => Ok(0.3048),
        _ => match text.parse() {
            Ok(metres) if UNITS_METRES.contains(&metres) => Ok(metres),
            _ => Err("expected mm, cm, m, km, in, ft, or a number of metres"),
        },
    }
}
