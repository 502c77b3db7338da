//! A viewer who walks on a scene's floors and between its walls, at its true size.

use cyclorama_assets::ray::{Ray, Reach};
use glam::DVec3;

use super::floors::{floor_under, is_level, nearest_floor};
use super::obstacles::Obstacles;
use super::walls::{BODY_RADIUS, slide};

/// A frame's way is cut into steps of at most this many metres, unless that would make more than this many.
const STEP_METRES: f64 = 0.1;
const MAX_STEPS: f64 = 16.0;
/// In this time the view follows a change of the floor's height to within a third, which turns a stair into a ramp.
const SMOOTHING_SECONDS: f64 = 0.2;
/// The view is level with a floor that is this near, so that it comes to rest.
const SETTLED_METRES: f64 = 1e-3;
/// A floor that is this near differs only by rounding.
const ROUNDING_METRES: f64 = 1e-6;
/// A surface that is this near to the point that is teleported to is the one that it lies on.
const SAME_POINT_METRES: f64 = 0.2;
/// A viewer who teleports to a wall lands this far from it.
const LANDING_DISTANCE: f64 = 2.0 * BODY_RADIUS;

/// How a walker's height is decided.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Footing {
    /// The walker stays exactly at a viewpoint, until the next step.
    #[default]
    Placed,
    /// The user is moving the walker up or down. It then goes to the nearest floor.
    Lifted,
    /// The floor under the walker lies that far above the room's floor, and the view is on its way there.
    Standing { rise: f64 },
}

#[derive(Debug, Default)]
pub(super) struct Walker {
    pub footing: Footing,
    pub passes_walls: bool,
}

/// Where the viewer is in the room.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stance {
    /// As it is tracked.
    pub head: DVec3,
    /// The point of the room's floor beneath that.
    pub feet: DVec3,
}

impl Walker {
    /// How far the viewer moves in a frame of that many seconds, if the user asks for that `stride`.
    pub fn advance(&mut self, obstacles: &dyn Obstacles, stance: Stance, stride: DVec3, seconds: f64) -> DVec3 {
        if stride.y != 0.0 {
            self.footing = Footing::Lifted;
            return self.step(obstacles, stance.feet, stride.with_y(0.0)).with_y(stride.y);
        }
        let height = match self.footing {
            Footing::Placed if stride == DVec3::ZERO => return DVec3::ZERO,
            Footing::Placed | Footing::Lifted => nearest_floor(obstacles, stance.head).unwrap_or(stance.feet.y),
            Footing::Standing { rise } => stance.feet.y + rise,
        };

        let mut feet = stance.feet.with_y(height);
        let step_count = (stride.length() / STEP_METRES).ceil().clamp(1.0, MAX_STEPS);
        for _ in 0..step_count as usize {
            let step = self.step(obstacles, feet, stride / step_count);
            feet += step;
            // Beyond the edge of the model, the walker keeps the last height.
            feet.y = floor_under(obstacles, feet, step.length()).unwrap_or(feet.y);
        }

        let rise = feet.y - stance.feet.y;
        let lift = match rise.abs() {
            ..ROUNDING_METRES => 0.0,
            ..SETTLED_METRES => rise,
            _ => rise * (1.0 - (-seconds / SMOOTHING_SECONDS).exp()),
        };
        self.footing = Footing::Standing { rise: rise - lift };
        (feet - stance.feet).with_y(lift)
    }

    fn step(&self, obstacles: &dyn Obstacles, feet: DVec3, wanted: DVec3) -> DVec3 {
        if self.passes_walls { wanted } else { slide(obstacles, feet, wanted) }
    }
}

/// Where the feet of a viewer go who teleports to a point: there, or a step before it if it lies on a wall or a ceiling.
pub(super) fn landing(obstacles: &dyn Obstacles, head: DVec3, point: DVec3, reach: Reach) -> DVec3 {
    let Some(direction) = (point - head).try_normalize() else { return point };
    // The ray starts at the head, from which points are hit as they are drawn. Something else may be in its way.
    let seen = obstacles.first_seen(Ray { origin: head, direction }, reach);
    match seen.filter(|hit| hit.position.distance(point) < SAME_POINT_METRES) {
        Some(hit) if !is_level(&hit) || hit.normal.y < 0.0 => point + hit.normal * LANDING_DISTANCE,
        _ => point,
    }
}
