//! Where a scene starts in a room.

use cyclorama_scene::Anchors;
use cyclorama_site::{Projection, Screen, Shape, Site};
use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::shot::Placing;

/// A surrounding scene is this far away, which is too far for two eyes or a moving head to tell.
const SURROUND_METRES: f64 = 1000.0;
/// In a site whose origin is at the eyes, the floor is this far below.
const EYE_HEIGHT_METRES: f64 = 1.6;

/// Places a scene of `size` whose middle is at its origin. With `metres_per_unit`, it has its true size.
pub(super) fn room_from_centred(site: &Site, placing: Placing, size: DVec3, metres_per_unit: Option<f64>) -> DAffine3 {
    let stage = site.stage();
    let head = site.viewers[0].position;
    let radius = (size / 2.0).length();
    let surround_scale = 2.0 * SURROUND_METRES / size.max_element();
    let place = |scale: f64, rotation: DQuat, middle: DVec3| {
        DAffine3::from_scale_rotation_translation(DVec3::splat(scale), rotation, middle)
    };
    match (placing, metres_per_unit) {
        (Placing::Stage, None) => place(stage.radius / radius, DQuat::IDENTITY, stage.center),
        (Placing::Stage, Some(scale)) => {
            let is_large = stands_on_floor(site, size, metres_per_unit);
            let height = if is_large { floor_height(head) + size.y * scale / 2.0 } else { stage.center.y };
            place(scale, DQuat::IDENTITY, stage.center.with_y(height))
        }
        (Placing::Wall, _) => {
            let across = stage.wall.across();
            let up = stage.wall.up();
            let fitting_scale = (across.length() / size.x).min(up.length() / size.y);
            place(metres_per_unit.unwrap_or(fitting_scale), rotation_of(&stage.wall), stage.center)
        }
        (Placing::Around, _) => place(surround_scale, DQuat::IDENTITY, head),
        (Placing::Dome, _) => place(surround_scale, dome_rotation(site).unwrap_or_default(), head),
    }
}

/// Whether a scene has its true size, and is then too large to float on the stage.
pub(super) fn stands_on_floor(site: &Site, size: DVec3, metres_per_unit: Option<f64>) -> bool {
    metres_per_unit.is_some_and(|scale| (size / 2.0).length() * scale > site.stage().radius)
}

/// What turns X and Y to run across and up a screen.
fn rotation_of(screen: &Screen) -> DQuat {
    DQuat::from_mat3(&DMat3::from_cols(screen.across().normalize(), screen.up().normalize(), screen.normal()))
}

/// What turns straight ahead towards the stage, if that is on a dome.
pub(super) fn dome_gaze(site: &Site) -> Option<DQuat> {
    let mut viewports = site.displays.iter().flat_map(|display| &display.viewports);
    let is_on_dome = viewports.next().is_some_and(|first| is_dome(&first.projection))
        && viewports.all(|other| matches!(other.projection, Projection::Curved(_)));
    is_on_dome.then(|| rotation_of(&site.stage().wall))
}

fn is_dome(projection: &Projection) -> bool {
    matches!(projection, Projection::Curved(surface) if matches!(surface.shape, Shape::Dome { .. } | Shape::Mirror(_)))
}

/// The height of the room's floor, for a viewer whose head rests there.
pub(super) fn floor_height(resting_head: DVec3) -> f64 {
    if resting_head.y > 1.0 { 0.0 } else { resting_head.y - EYE_HEIGHT_METRES }
}

/// The places that things can be fixed to, before the scene has been placed.
pub(super) fn anchors(site: &Site, metres_per_unit: Option<f64>) -> Anchors {
    let wall_aspect = wall_aspect(site);
    let place = |placing, size| room_from_centred(site, placing, size, None);
    Anchors {
        room_from_scene: DAffine3::IDENTITY,
        room_from_wall: place(Placing::Wall, DVec3::new(2.0 * wall_aspect, 2.0, 0.0)),
        room_from_sky: place(Placing::Around, DVec3::splat(2.0)),
        room_from_dome: place(Placing::Dome, DVec3::splat(2.0)),
        wall_aspect,
        metres_per_scene_unit: metres_per_unit.unwrap_or(1.0),
    }
}

/// The front wall's width over its height.
pub(crate) fn wall_aspect(site: &Site) -> f64 {
    let wall = site.stage().wall;
    wall.across().length() / wall.up().length()
}

/// The rotation of the site's first dome, if it has one.
fn dome_rotation(site: &Site) -> Option<DQuat> {
    for viewport in site.displays.iter().flat_map(|display| &display.viewports) {
        if let Projection::Curved(surface) = site.at_rest(viewport)
            && is_dome(&viewport.projection)
        {
            return Some(surface.rotation());
        }
    }
    None
}
