//! The background, the ground and the sun, as the options and a show file's cues choose them.

use std::path::PathBuf;

use clap::Args;
use cyclorama::graph::{Background, Item, PictureKind, Scenery};
use cyclorama_assets::read::{self, Kind};

use crate::cues::{CueScenery, check_sun, parse_background};

#[derive(Args)]
#[command(next_help_heading = "Scenery")]
pub struct SceneryOptions {
    /// What shows behind the scene: sky, a colour such as white or #203040, or the file of a panorama or of an HDR sky [default: the sky
    /// behind surfaces, and otherwise black]
    #[arg(long, value_name = "WHAT", value_parser = parse_backdrop)]
    background: Option<Backdrop>,
    /// Lay a ground under the scene, which takes its shadows
    #[arg(long)]
    ground: bool,
    /// Where the sun stands, in degrees: to the right of the scene's front, and above the horizon [default: -40,42]
    #[arg(long, value_name = "RIGHT,UP", value_parser = parse_sun, allow_hyphen_values = true)]
    sun: Option<[f64; 2]>,
    /// Make the sky and all lit surfaces brighter by this many stops, or darker if it is negative
    #[arg(long, value_name = "STOPS", value_parser = parse_exposure, allow_hyphen_values = true)]
    exposure: Option<f64>,
}

#[derive(Clone)]
enum Backdrop {
    Background(Background),
    Panorama(PathBuf),
}

impl SceneryOptions {
    /// A cue's scenery, unless that is the usual one.
    pub fn of_cue(&self, cue: &CueScenery) -> Option<Scenery> {
        let mut scenery = Scenery::default();
        if let Some(Backdrop::Background(background)) = self.background {
            scenery.background = Some(background);
        }
        scenery.background = cue.background.or(scenery.background);
        scenery.ground = cue.ground.unwrap_or(self.ground);
        scenery.sun = cue.sun.or(self.sun);
        scenery.exposure = cue.exposure.or(self.exposure).unwrap_or_default();
        (scenery != Scenery::default()).then_some(scenery)
    }

    /// The item that `--background` adds, if it names a file.
    pub fn panorama(&self) -> Option<Item> {
        let Some(Backdrop::Panorama(path)) = &self.background else { return None };
        let mut item = Item::file(path);
        if matches!(read::kind_of(path), Some(Kind::Picture | Kind::Film)) {
            item.reading.picture = Some(PictureKind::Panorama);
        }
        Some(item)
    }
}

fn parse_backdrop(text: &str) -> Result<Backdrop, String> {
    match read::kind_of(text.as_ref()) {
        Some(Kind::Model | Kind::Volume) | None => {
            parse_background(text).map(Backdrop::Background).map_err(|cause| format!("{cause}, or a panorama's file"))
        }
        Some(_) => Ok(Backdrop::Panorama(text.into())),
    }
}

fn parse_sun(text: &str) -> Result<[f64; 2], &'static str> {
    let angles =
        text.split_once(',').and_then(|(right, up)| Some([right.trim().parse().ok()?, up.trim().parse().ok()?]));
    check_sun(angles.ok_or("expected two angles in degrees, as in -40,42")?)
}

fn parse_exposure(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|stops| Scenery::EXPOSURES.contains(stops)).ok_or("expected a number from -20 to 20")
}
