//! The units in GeoTIFF's keys (OGC 19-008r4), by which LAS before 1.4 names its coordinate reference system.

use super::{Crs, FOOT_M, Plane, US_SURVEY_FOOT_M, plausible};

const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC_MODEL: u16 = 2;
const GEOGRAPHIC_CRS: u16 = 2048;
const PROJECTED_CRS: u16 = 3072;
const PROJECTED_UNITS: u16 = 3076;
const PROJECTED_UNIT_SIZE: u16 = 3077;
const VERTICAL_CRS: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

/// The EPSG codes of the projected and vertical systems that have each unit, as numbers and ranges of numbers.
const SYSTEMS: [(f64, &str); 2] =
    [(FOOT_M, include_str!("feet.txt")), (US_SURVEY_FOOT_M, include_str!("us_survey_feet.txt"))];

/// Reads the record of the keys. `doubles` is that of the numbers that they refer to.
pub fn parse(directory: &[u8], doubles: &[u8]) -> Crs {
    // After a header of the same size, each key has its number, where its value lies, a count, and the value or its index.
    let keys = directory.as_chunks::<8>().0.iter().skip(1);
    let value = |wanted: u16| {
        let key = keys.clone().find(|key| key.starts_with(&wanted.to_le_bytes()))?;
        Some(u16::from_le_bytes([key[6], key[7]]))
    };
    let double = |index: u16| doubles.as_chunks().0.get(usize::from(index)).copied().map(f64::from_le_bytes);

    let is_projected = value(PROJECTED_CRS).is_some_and(|code| code != 0);
    let is_geographic = value(MODEL_TYPE).map_or(value(GEOGRAPHIC_CRS).is_some(), |model| model == GEOGRAPHIC_MODEL);
    let plane_units = value(PROJECTED_UNITS)
        .and_then(unit)
        .or_else(|| value(PROJECTED_UNIT_SIZE).and_then(double).and_then(plausible))
        .or_else(|| value(PROJECTED_CRS).filter(|code| (1024..32767).contains(code)).map(unit_of_projected_system));
    // Many files name a vertical system in metres only for its datum, and have their heights in the plane's units.
    let height_units = value(VERTICAL_UNITS).and_then(unit).or_else(|| value(VERTICAL_CRS).and_then(feet_of_system));
    let plane = if is_geographic && !is_projected { Some(Plane::Degrees) } else { plane_units.map(Plane::Lengths) };
    Crs { plane, height_units }
}

/// The metres in the unit that has this EPSG code.
fn unit(code: u16) -> Option<f64> {
    match code {
        9001 => Some(1.0),
        9002 => Some(FOOT_M),
        9003 => Some(US_SURVEY_FOOT_M),
        _ => None,
    }
}

fn unit_of_projected_system(code: u16) -> f64 {
    feet_of_system(code).unwrap_or(1.0)
}

/// The metres in a system's unit, if that is a foot.
fn feet_of_system(code: u16) -> Option<f64> {
    let has_code = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse().is_ok_and(|first: u16| first <= code) && last.parse().is_ok_and(|last: u16| code <= last)
    };
    SYSTEMS.iter().find(|(_, codes)| codes.split_ascii_whitespace().any(has_code)).map(|&(metres, _)| metres)
}
