//! Stopping a walker at walls, and sliding along them. The walker is an upright cylinder, which feels ahead with rays. All
//! lengths are the room's metres.

use cyclorama_assets::ray::RayHit;
use glam::DVec3;

use super::floors::{BODY_HEIGHT, PROBE_RADII, is_level};
use super::obstacles::Obstacles;

/// It fits through any door.
pub(super) const BODY_RADIUS: f64 = 0.25;
/// The heights of the level rays above the feet. The lowest passes over the next steps of a stair.
const RAY_HEIGHTS: [f64; 3] = [0.5, 1.0, BODY_HEIGHT];
/// The angles from straight ahead to the points of the body's front that the level rays aim at.
const LEVEL_RAY_DEGREES: [f64; 5] = [0.0, -30.0, 30.0, -60.0, 60.0];
/// Upright rays find rails, tables and sloping ceilings. Two stand at these angles on the body's front.
const UPRIGHT_RAY_DEGREES: [f64; 2] = [-45.0, 45.0];
/// The others stand in a row straight ahead, from within the body to its front at the end of the sweep.
const UPRIGHT_ROW_START: f64 = 0.15;
const UPRIGHT_ROW_RAYS: u32 = 6;
/// A wall is met head-on if the cosine of the angle between the way and its normal is greater than this.
const HEAD_ON_COSINE: f64 = 0.9;
/// A way that approaches a wall by less than this share of its length runs along it.
const PARALLEL: f64 = 1e-6;
/// The walls of a point cloud are rough, so a step may be turned aside several times.
const MAX_SLIDES: usize = 4;

/// What a step runs into.
#[derive(Clone, Copy)]
struct Contact {
    /// How far the walker gets.
    free_distance: f64,
    /// It is level, has unit length, and points to the walker.
    normal: DVec3,
}

/// One straight part of a step.
struct Sweep<'a> {
    obstacles: &'a dyn Obstacles,
    feet: DVec3,
    direction: DVec3,
    length: f64,
}

/// What is left of a level step once walls have stopped it or turned it aside.
pub(super) fn slide(obstacles: &dyn Obstacles, feet: DVec3, wanted: DVec3) -> DVec3 {
    let mut done = DVec3::ZERO;
    let mut rest = wanted;
    for _ in 0..MAX_SLIDES {
        if rest.dot(wanted) <= PARALLEL * wanted.length_squared() {
            break;
        }
        let (direction, length) = rest.normalize_and_length();
        let sweep = Sweep { obstacles, feet: feet + done, direction, length };
        let Some(Contact { free_distance, normal }) = sweep.first_contact() else { return done + rest };
        done += direction * free_distance;
        rest = (direction * (length - free_distance)).reject_from_normalized(normal);
    }
    done
}

impl Sweep<'_> {
    fn first_contact(&self) -> Option<Contact> {
        // A walker who is already under something low, as on a stair that passes a beam, ducks.
        let overhead = self.upright_hit(DVec3::ZERO);
        let is_free = |height: &f64| overhead.is_none_or(|hit| self.feet.y + height < hit.position.y);
        let heights = RAY_HEIGHTS.into_iter().filter(is_free);
        let mut contacts = Vec::from_iter(heights.flat_map(|height| self.level_contacts(height)));
        if overhead.is_none() {
            contacts.extend(self.upright_contacts());
        }
        contacts.into_iter().min_by(|one, other| one.free_distance.total_cmp(&other.free_distance))
    }

    /// From the feet to a point of the body's front, at the end of the sweep.
    fn to_front(&self, degrees: f64) -> DVec3 {
        self.direction * self.length + self.direction.rotate_y(degrees.to_radians()) * BODY_RADIUS
    }

    fn level_contacts(&self, height: f64) -> impl Iterator<Item = Contact> {
        let hits = LEVEL_RAY_DEGREES.map(|degrees| {
            let (direction, length) = self.to_front(degrees).normalize_and_length();
            let hit = self.obstacles.probe(self.feet + DVec3::Y * height, direction, length, PROBE_RADII[0]);
            hit.filter(|hit| !is_level(hit) && !hit.is_exit)
        });
        let is_clear_ahead = hits[0].is_none();
        hits.into_iter().flatten().filter_map(move |hit| {
            // A shoulder that catches the side of a doorway slips around it.
            let is_corner = is_clear_ahead && hit.normal.dot(self.direction) < -HEAD_ON_COSINE;
            self.contact(hit.position, if is_corner { self.feet - hit.position } else { hit.normal })
        })
    }

    fn upright_hit(&self, offset: DVec3) -> Option<RayHit> {
        let [lowest, ..] = RAY_HEIGHTS;
        self.obstacles.probe(self.feet + offset + DVec3::Y * lowest, DVec3::Y, BODY_HEIGHT - lowest, PROBE_RADII[0])
    }

    fn upright_contacts(&self) -> impl Iterator<Item = Contact> {
        let spacing = (BODY_RADIUS + self.length - UPRIGHT_ROW_START) / f64::from(UPRIGHT_ROW_RAYS - 1);
        let row =
            (0..UPRIGHT_ROW_RAYS).map(move |index| self.direction * (UPRIGHT_ROW_START + spacing * f64::from(index)));
        row.chain(UPRIGHT_RAY_DEGREES.map(|degrees| self.to_front(degrees))).filter_map(|offset| {
            let hit = self.upright_hit(offset).filter(|hit| !hit.is_exit)?;
            let away = (self.feet - hit.position).with_y(0.0);
            if hit.normal.y.abs() <= HEAD_ON_COSINE {
                // A wall's points may be hit from either side.
                return self.contact(hit.position, hit.normal * hit.normal.dot(away).signum());
            }
            // A flat underside says nothing of where its edge runs.
            let normal = away.try_normalize().filter(|normal| normal.dot(self.direction) < -PARALLEL)?;
            Some(Contact { free_distance: 0.0, normal })
        })
    }

    /// The contact with an upright plane, unless the sweep ends before that.
    fn contact(&self, point: DVec3, normal: DVec3) -> Option<Contact> {
        let normal = normal.with_y(0.0).try_normalize()?;
        let approach = -self.direction.dot(normal);
        let free_distance = ((self.feet - point).dot(normal) - BODY_RADIUS).max(0.0) / approach;
        (approach > PARALLEL && free_distance < self.length).then_some(Contact { free_distance, normal })
    }
}
