//! Coordinate reference systems, as far as a survey's shape and size depend on them.

pub(super) mod geotiff;
mod utm;
pub(super) mod wkt;

use rayon::prelude::*;

use self::utm::Zone;
use super::meshes::median;
use super::point::Point;

const FOOT_M: f64 = 0.3048;
const US_SURVEY_FOOT_M: f64 = 1200.0 / 3937.0;
/// Units that differ by less than this share count as one, as the foot and the US survey foot do.
const SAME_UNITS: f64 = 1e-5;
/// Most points of a survey lie within this many degrees of its middle. Programs label other coordinates as degrees too.
const MAX_REACH_DEGREES: f64 = 10.0;

/// What a file says of its coordinates.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Crs {
    pub plane: Option<Plane>,
    /// The metres in one unit of Z.
    pub height_units: Option<f64>,
}

/// What X and Y are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Plane {
    /// Lengths, with the metres in one unit.
    Lengths(f64),
    /// Longitude and latitude.
    Degrees,
}

impl Crs {
    /// Takes from `other` what this one does not say.
    pub fn or(self, other: Self) -> Self {
        Self { plane: self.plane.or(other.plane), height_units: self.height_units.or(other.height_units) }
    }
}

/// Passes on the metres in a unit, if anything could be surveyed in it.
fn plausible(metres: f64) -> Option<f64> {
    (1e-3..=1e3).contains(&metres).then_some(metres)
}

/// How a file's coordinates become lengths that have one unit on all axes.
pub(super) struct Conversion {
    /// The metres in that unit.
    pub units: f64,
    /// What heights are multiplied by.
    pub height_scale: f64,
    /// Where degrees are projected to.
    zone: Option<Zone>,
    /// Tells the user of coordinates that are not drawn as the file describes them.
    pub warning: Option<String>,
}

impl Conversion {
    /// `points` are the file's first, and there is at least one.
    pub fn choose(crs: Crs, points: &[Point]) -> Self {
        let units = match crs.plane {
            Some(Plane::Lengths(units)) => units,
            Some(Plane::Degrees) => return Self::from_degrees(crs, points),
            None => crs.height_units.unwrap_or(1.0),
        };
        let height_scale = crs.height_units.map_or(1.0, |height_units| height_units / units);
        if (height_scale - 1.0).abs() < SAME_UNITS {
            return Self::none(units);
        }
        let warning = format!("its heights are in other units than X and Y, and are multiplied by {height_scale:.4}");
        Self { height_scale, warning: Some(warning), ..Self::none(units) }
    }

    fn none(units: f64) -> Self {
        Self { units, height_scale: 1.0, zone: None, warning: None }
    }

    fn from_degrees(crs: Crs, points: &[Point]) -> Self {
        let middle = median(points).truncate();
        let near = points.iter().filter(|point| { point.position }.truncate().distance(middle) <= MAX_REACH_DEGREES);
        let is_compact = 2 * near.count() >= points.len();
        let Some(zone) = Zone::around(middle).filter(|_| is_compact) else {
            let warning =
                "it claims to be in degrees, but no survey has such coordinates, so they are taken as lengths";
            return Self { warning: Some(warning.into()), ..Self::none(crs.height_units.unwrap_or(1.0)) };
        };
        let warning = format!("it is in degrees of longitude and latitude, and is drawn in metres of UTM zone {zone}");
        Self { units: 1.0, height_scale: crs.height_units.unwrap_or(1.0), zone: Some(zone), warning: Some(warning) }
    }

    pub fn apply(&self, points: &mut [Point]) {
        if self.zone.is_none() && self.height_scale == 1.0 {
            return;
        }
        points.par_iter_mut().for_each(|point| {
            let position = point.position;
            let plane = self.zone.map_or(position.truncate(), |zone| zone.project(position.truncate()));
            point.position = plane.extend(position.z * self.height_scale);
        });
    }
}
