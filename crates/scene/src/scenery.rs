//! What surrounds a scene: its background, its ground and its sun.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Color, Node};

/// What surrounds a scene. Of several that are shown, the last counts. The plain look has only a background's colour.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Scenery {
    /// What shows behind everything. Without this it is the root's colour, but if that is black, the sky shows behind
    /// surfaces that have no field.
    pub background: Option<Background>,
    /// Whether a ground lies under the items, and takes their shadows.
    pub ground: bool,
    /// Where the sun of the built-in sky stands, in degrees: to the right of the scene's front, and above the horizon.
    pub sun: Option<[f64; 2]>,
    /// How many stops brighter than usual the sky and all lit surfaces are.
    pub exposure: f64,
}

/// What shows behind everything.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Background {
    /// The sky that lights the scene.
    Sky,
    /// One colour. Its alpha is ignored.
    Color(Color),
}

impl Scenery {
    /// The values that [`Self::exposure`] may have.
    pub const EXPOSURES: RangeInclusive<f64> = -20.0..=20.0;

    /// Says what is wrong with its numbers, if anything.
    pub fn check(&self) -> Result<(), &'static str> {
        if !Self::EXPOSURES.contains(&self.exposure) {
            return Err("the exposure must be from -20 to 20 stops");
        }
        match self.sun {
            Some([azimuth, elevation]) if !(azimuth.abs() <= 360.0 && (0.0..=90.0).contains(&elevation)) => {
                Err("the sun must be from -360 to 360 degrees to the right, and from 0 to 90 degrees high")
            }
            _ => Ok(()),
        }
    }
}

impl From<Scenery> for Node {
    fn from(scenery: Scenery) -> Self {
        Self::Scenery(scenery)
    }
}
