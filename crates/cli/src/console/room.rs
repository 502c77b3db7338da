//! The site, as the page lays it out and as the thumbnails of cues show it.

use std::path::PathBuf;

use cyclorama_site::{Display, Projection, Screen, Site, SiteError};
use serde_json::{Value, json};

/// The longer side of a cue's thumbnail.
const PREVIEW_SIDE_PX: f64 = 256.0;
/// A screen is part of the front wall if its corners are within this share of the wall's width from the wall's plane.
const MAX_DISTANCE_FROM_WALL: f64 = 0.02;

/// The file of `--site`, or `None` for the default wall.
#[derive(Clone)]
pub struct SiteFile(pub Option<PathBuf>);

impl SiteFile {
    pub fn load(&self) -> Result<Site, SiteError> {
        self.0.as_deref().map_or_else(|| Ok(Site::small_wall()), Site::load)
    }
}

/// The page's `room`: all displays unfolded, and those of the front wall in shares of it.
pub fn describe(site: &Site) -> Value {
    let wall = site.stage().wall;
    let unfolded = site.displays.iter().zip(site.layout());
    let on_wall = site.displays.iter().filter_map(|display| Some((display, rect_on(&wall, display)?)));
    json!({
        "displays": unfolded.map(|(display, rect)| json!({"name": display.name, "rect": rect})).collect::<Value>(),
        "wall": on_wall.map(|(display, rect)| json!({"name": display.name, "rect": rect})).collect::<Value>(),
        "wall_aspect": aspect(&wall),
    })
}

fn aspect(wall: &Screen) -> f64 {
    wall.across().length() / wall.up().length()
}

/// Where a display lies in the wall, from the top left. `None` unless its picture is one upright part of that wall.
fn rect_on(wall: &Screen, display: &Display) -> Option<[f64; 4]> {
    let [viewport] = &display.viewports[..] else { return None };
    let Projection::Flat(screen) = viewport.projection else { return None };
    let tolerance = MAX_DISTANCE_FROM_WALL * wall.across().length();
    if viewport.head_mounted || screen.corners().iter().any(|&corner| wall.distance(corner).abs() > tolerance) {
        return None;
    }
    let right = wall.across() / wall.across().length_squared();
    let down = -wall.up() / wall.up().length_squared();
    let corner = screen.upper_left - wall.upper_left;
    let rect = [corner.dot(right), corner.dot(down), screen.across().dot(right), -screen.up().dot(down)];
    (rect[2] > 0.0 && rect[3] > 0.0).then_some(rect)
}

/// The text of a site whose one small display, named `preview`, is the front wall of `site`.
pub fn preview_site(site: &Site) -> String {
    let wall = site.stage().wall;
    let width = (PREVIEW_SIDE_PX * aspect(&wall).min(1.0)).ceil();
    let height = (PREVIEW_SIDE_PX / aspect(&wall).max(1.0)).ceil();
    let head = site.viewers[0].position.to_array();
    let [lower_left, lower_right, upper_left] =
        [wall.lower_left, wall.lower_right, wall.upper_left].map(<[f64; 3]>::from);
    format!(
        "version = 1\n\
         viewer.position = {head:?}\n\
         [[node]]\n\
         name = 'preview'\n\
         [[display]]\n\
         name = 'preview'\n\
         node = 'preview'\n\
         size = [{width}, {height}]\n\
         screen = {{ lower_left = {lower_left:?}, lower_right = {lower_right:?}, upper_left = {upper_left:?} }}\n"
    )
}
