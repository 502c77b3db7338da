//! The keys that choose a cue's background, ground and sun.

use cyclorama::graph::{Background, Scenery};
use serde::{Deserialize, Serialize};

use super::{Checker, parse_color, syntax};

/// What a cue says of its scenery. The options hold for the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CueScenery {
    pub background: Option<Background>,
    pub ground: Option<bool>,
    pub sun: Option<[f64; 2]>,
    pub exposure: Option<f64>,
}

impl Checker<'_> {
    pub(super) fn scenery(&mut self, cue: &syntax::Cue) -> CueScenery {
        let sun = cue.sun.as_ref().zip(self.numbers(&cue.sun, "[right, up] in degrees"));
        CueScenery {
            background: cue.background.as_ref().and_then(|key| self.check(key, parse_background(key.get_ref()))),
            ground: cue.ground,
            sun: sun.and_then(|(key, angles)| self.check(key, check_sun(angles))),
            exposure: self.number(&cue.exposure, Scenery::EXPOSURES),
        }
    }
}

pub fn parse_background(text: &str) -> Result<Background, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "sky" => Ok(Background::Sky),
        "black" => Ok(Background::Color([0, 0, 0, 255])),
        "grey" | "gray" => Ok(Background::Color([128, 128, 128, 255])),
        "white" => Ok(Background::Color([255; 4])),
        other => parse_color(other)
            .map(Background::Color)
            .ok_or("expected sky, black, grey, white, or a colour such as \"#203040\""),
    }
}

pub fn check_sun(sun: [f64; 2]) -> Result<[f64; 2], &'static str> {
    let mut scenery = Scenery::default();
    scenery.sun = Some(sun);
    scenery.check().map(|()| sun)
}
