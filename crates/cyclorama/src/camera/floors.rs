//! Finding the floor that a walker stands on. All lengths are the room's metres.

use std::ops::RangeInclusive;

use cyclorama_assets::ray::RayHit;
use glam::DVec3;

use super::obstacles::Obstacles;

/// The highest step that a walker takes. It is higher than a stair's, and lower than a seat.
const MAX_STEP: f64 = 0.35;
/// A walker needs this much room above the floor.
pub(super) const BODY_HEIGHT: f64 = 1.5;
/// A surface whose normal is less upright than this is steeper than 45 degrees, and counts as a wall.
const MIN_FLOOR_NORMAL_Y: f64 = 0.7;
/// A walker stands on the highest of five points, which are this far apart. So no gap between treads is a hole.
const FOOT_RADIUS: f64 = 0.12;
/// Where those find nothing, eight points this far out may. So a walker steps across a gap of twice this width.
const STRIDE_RADIUS: f64 = 0.25;
/// The radii of probes in a point cloud. The wider ones bridge sparse points, and the hole beneath a scanner.
pub(super) const PROBE_RADII: [f64; 3] = [0.1, 0.5, 1.5];
/// The search for a first floor goes on beyond each surface that is none. It skips little at first, since one point of a
/// scan may have a wrong normal, and then twice as much each time. It gives up after this many.
const SKIPPED_METRES: RangeInclusive<f64> = 0.0005..=0.05;
const MAX_SKIPPED: i32 = 64;
/// Furniture is told from the floor by the heights this far around it.
const FURNITURE_RADIUS: f64 = 1.0;

/// Whether a surface is level enough to walk on, from either side.
pub(super) fn is_level(hit: &RayHit) -> bool {
    hit.normal.y.abs() >= MIN_FLOOR_NORMAL_Y
}

/// Eight level directions.
fn ring() -> impl Iterator<Item = DVec3> {
    (0..8).map(|index| DVec3::X.rotate_y(f64::from(index) * std::f64::consts::FRAC_PI_4))
}

/// The height of the floor for feet that have just gone `distance` along the level. It may lie a step higher than they are,
/// or any way below them.
pub(super) fn floor_under(obstacles: &dyn Obstacles, feet: DVec3, distance: f64) -> Option<f64> {
    let climb = MAX_STEP.max(distance);
    let floor_at = |offset: DVec3, drop: f64, radius: f64| {
        let hit = obstacles.probe(feet + offset + DVec3::Y * climb, DVec3::NEG_Y, climb + drop, radius)?;
        (!hit.is_exit && (is_level(&hit) || hit.position.y < feet.y)).then_some(hit.position.y)
    };
    let [thin, thick, _] = PROBE_RADII;
    let foot = [DVec3::ZERO, DVec3::X, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Z].into_iter();
    let near = foot.filter_map(|direction| floor_at(direction * FOOT_RADIUS, climb, thin)).reduce(f64::max);
    near.or_else(|| ring().filter_map(|direction| floor_at(direction * STRIDE_RADIUS, climb, thin)).reduce(f64::max))
        .or_else(|| floor_at(DVec3::ZERO, climb, thick))
        .or_else(|| floor_at(DVec3::ZERO, f64::INFINITY, thin))
        .or_else(|| floor_at(DVec3::ZERO, f64::INFINITY, thick))
}

/// The height of the floor for a walker who appears with the head there. That is not the top of a table.
pub(super) fn first_floor(obstacles: &dyn Obstacles, head: DVec3) -> Option<f64> {
    let own = nearest_floor(obstacles, head)?;
    let around = ring().filter_map(|direction| nearest_floor(obstacles, head + direction * FURNITURE_RADIUS));
    let mut heights = Vec::from_iter(around.chain([own]));
    heights.sort_by(f64::total_cmp);
    let median = heights[heights.len() / 2];
    let is_furniture = (MAX_STEP..BODY_HEIGHT).contains(&(own - median));
    Some(if is_furniture { median } else { own })
}

/// The first floor below a point that has room to stand. If there is none, as in a hill, it is the first above.
pub(super) fn nearest_floor(obstacles: &dyn Obstacles, point: DVec3) -> Option<f64> {
    let along = |direction| PROBE_RADII.into_iter().find_map(|radius| floor_along(obstacles, point, direction, radius));
    along(DVec3::NEG_Y).or_else(|| along(DVec3::Y))
}

fn floor_along(obstacles: &dyn Obstacles, mut from: DVec3, direction: DVec3, radius: f64) -> Option<f64> {
    for skipped_count in 0..MAX_SKIPPED {
        let hit = obstacles.probe(from, direction, f64::INFINITY, radius)?;
        from.y = hit.position.y;
        if is_level(&hit) {
            // What was hit may be the underside of a slab.
            let top = obstacles.probe(from + DVec3::Y * MAX_STEP, DVec3::NEG_Y, MAX_STEP, PROBE_RADII[0]);
            let height = top.filter(is_level).map_or(from.y, |top| top.position.y);
            if has_room(obstacles, from.with_y(height)) {
                return Some(height);
            }
        }
        from += direction * (SKIPPED_METRES.start() * 2f64.powi(skipped_count)).min(*SKIPPED_METRES.end());
    }
    None
}

/// Whether a walker could stand there, neither within a solid nor under something low.
fn has_room(obstacles: &dyn Obstacles, feet: DVec3) -> bool {
    let above = obstacles.probe(feet + DVec3::Y * MAX_STEP, DVec3::Y, f64::INFINITY, PROBE_RADII[0]);
    above.is_none_or(|hit| !hit.is_exit && hit.position.y - feet.y >= BODY_HEIGHT)
}
