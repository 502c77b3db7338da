//! Where a scene is best placed in a site.

use glam::{DVec2, DVec3, UVec2};

use crate::{Angles, Curved, Frustum, Projection, Screen, Shape, Site};

/// No wall counts as wider or higher than this.
const MAX_WALL_PX: u32 = 1 << 20;

/// The place in a room where a scene is best seen: the middle of the wall that is most nearly ahead.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stage {
    /// A point on that wall.
    pub center: DVec3,
    /// A sphere of this radius at `center` is seen whole.
    pub radius: f64,
    /// The rectangle around all of that wall's screens. On a curved surface, a square that faces the viewer.
    pub wall: Screen,
}

impl Site {
    /// Where to put a scene that has no place of its own in the room.
    pub fn stage(&self) -> Stage {
        let first = &self.displays[0].viewports[0];
        let viewer = self.viewports().map(|viewport| viewport.viewer).min().unwrap_or_default();
        let head = self.viewers[viewer].position;
        let screens = || {
            self.viewports().filter(|viewport| viewport.viewer == viewer).filter_map(|of| match self.at_rest(of) {
                Projection::Flat(screen) => Some(screen),
                Projection::Curved(_) => None,
            })
        };
        let front = match (screens().max_by(|a, b| a.normal().z.total_cmp(&b.normal().z)), self.at_rest(first)) {
            (Some(front), _) | (None, Projection::Flat(front)) => front,
            (None, Projection::Curved(curved)) => return curved_stage(&curved, head),
        };
        let (x, y) = (front.across().normalize(), front.normal().cross(front.across()).normalize());
        // Only the eye that a screen serves need be in front of it.
        let distance = front.distance(head).max(1e-6 * front.longest_side());
        let in_plane = |screen: &Screen| screen.corners().iter().all(|&c| front.distance(c).abs() < 0.05 * distance);
        let (mut low, mut high) = (DVec2::MAX, DVec2::MIN);
        for corner in screens().filter(in_plane).chain([front]).flat_map(|screen| screen.corners()) {
            let at = DVec2::new(x.dot(corner - front.lower_left), y.dot(corner - front.lower_left));
            (low, high) = (low.min(at), high.max(at));
        }
        let (middle, half) = ((low + high) / 2.0, (high - low).min_element() / 2.0);
        let at = |across: f64, up: f64| front.lower_left + x * across + y * up;
        let wall =
            Screen { lower_left: at(low.x, low.y), lower_right: at(high.x, low.y), upper_left: at(low.x, high.y) };
        Stage { center: at(middle.x, middle.y), radius: half * distance / half.hypot(distance), wall }
    }

    /// The pixels across and up the [stage's wall](Stage::wall), with those that its bezels hide. Where its screens differ,
    /// the finest counts.
    pub fn wall_px(&self) -> UVec2 {
        let wall = self.stage().wall;
        let distance = wall.distance(self.viewers[0].position).abs();
        let density = |viewport: &crate::Viewport| {
            let Projection::Flat(screen) = self.at_rest(viewport) else { return None };
            let size = viewport.resolution.unwrap_or(viewport.correction.upright(viewport.rect.size())).as_dvec2();
            let is_in_wall = screen.corners().iter().all(|&corner| wall.distance(corner).abs() < 0.05 * distance);
            is_in_wall.then(|| (size / DVec2::new(screen.across().length(), screen.up().length())).max_element())
        };
        let on_curved_surface = || (distance * f64::from(self.detail().nominal_pixel_angle)).recip();
        let px_per_metre = self.viewports().filter_map(density).reduce(f64::max).unwrap_or_else(on_curved_surface);
        let metres = DVec2::new(wall.across().length(), wall.up().length());
        (metres * px_per_metre).round().as_uvec2().clamp(UVec2::ONE, UVec2::splat(MAX_WALL_PX))
    }
}

/// On a dome, half way from its middle to its front edge, unless that is below the horizon. Otherwise straight ahead.
fn curved_stage(curved: &Curved, head: DVec3) -> Stage {
    let (pitch, half_angle) = match curved.shape {
        Shape::Dome { aperture, tilt } => {
            let forward = (aperture / 4.0).min(45.0).min(90.0 - tilt).max(0.0);
            (90.0 - tilt - forward, aperture / 2.0 - forward)
        }
        Shape::Mirror(mirror) => (45.0 - mirror.tilt, 45.0),
        Shape::Cylinder { arc, bottom, top } => (bottom.midpoint(top), arc.min(top - bottom) / 2.0),
        Shape::Equirectangular | Shape::CubeMap => (0.0, 45.0),
    };
    let orientation = Angles::of(curved.orientation.rotation() * Angles { pitch, ..Angles::default() }.rotation());
    let (distance, half) = (curved.radius.unwrap_or(2.0), half_angle.min(35.0));
    let wall = Frustum { orientation, left: -half, right: half, down: -half, up: half }.screen(head, distance);
    Stage { center: wall.lower_right.midpoint(wall.upper_left), radius: distance * half.to_radians().sin(), wall }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stage_is_the_middle_of_the_whole_wall() {
        let stage = Site::small_wall().stage();
        assert!(stage.center.abs_diff_eq(DVec3::NEG_Z, 1e-9));
        assert!((stage.radius - 0.5_f64.atan().sin()).abs() < 1e-9);
    }
}
