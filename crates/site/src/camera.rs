//! Roth's camera decorators (2006, section 3). Each takes a camera and gives one, so they compose in any order.

use glam::{DAffine3, DVec2, DVec3, UVec2};
use serde::{Deserialize, Serialize};

use crate::{Angles, Eye, PixelRect, Screen, View};

/// A tracked eye that comes nearer to a screen's plane than this, or passes it, is held at this distance.
const NEAREST_METRES: f64 = 1e-3;

/// A rectangle of a picture, in fractions of it from the top left. It may reach beyond the picture.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    /// Its top left.
    pub min: DVec2,
    /// Its width and height.
    pub size: DVec2,
}

impl Tile {
    /// All of the picture.
    pub const WHOLE: Self = Self { min: DVec2::ZERO, size: DVec2::ONE };

    /// Where `part` lies in `whole`.
    pub fn of(part: PixelRect, whole: PixelRect) -> Self {
        let size = whole.size().as_dvec2();
        Self { min: (part.min().as_dvec2() - whole.min().as_dvec2()) / size, size: part.size().as_dvec2() / size }
    }

    /// A point of this tile, as a point of the picture.
    pub fn at(self, point: DVec2) -> DVec2 {
        self.min + point * self.size
    }

    /// A tile of this tile, as a tile of the picture.
    pub fn tile(self, inner: Self) -> Self {
        Self { min: self.at(inner.min), size: inner.size * self.size }
    }
}

/// A projector's beam, by its direction and its four angles in degrees. `left` and `down` are usually negative.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Frustum {
    /// From straight ahead.
    pub orientation: Angles,
    /// To the picture's left edge.
    pub left: f64,
    /// To its right edge.
    pub right: f64,
    /// To its bottom edge.
    pub down: f64,
    /// To its top edge.
    pub up: f64,
}

impl Frustum {
    /// Itself, if it has a cross-section.
    #[cfg(feature = "files")]
    pub(crate) fn checked(self) -> Result<Self, String> {
        let Self { left, right, down, up, .. } = self;
        if left < right && down < up && -90.0 < left.min(down) && right.max(up) < 90.0 {
            return Ok(self);
        }
        let found = format!("{left} to {right} degrees across and {down} to {up} upwards");
        Err(format!("a view from {found} is empty, or reaches 90 degrees from its axis"))
    }

    /// Its cross-section at `distance` from `apex`.
    pub fn screen(&self, apex: DVec3, distance: f64) -> Screen {
        let corner = |x: f64, y: f64| {
            apex + self.orientation.rotation() * DVec3::new(x.to_radians().tan(), y.to_radians().tan(), -1.0) * distance
        };
        Screen {
            lower_left: corner(self.left, self.down),
            lower_right: corner(self.right, self.down),
            upper_left: corner(self.left, self.up),
        }
    }
}

/// What a screen moves with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    /// Nothing: it is in the room's coordinates.
    Room,
    /// The head: it is in the head's coordinates.
    Head,
    /// The eye's place: it is around the eye, in the room's axes.
    Eye,
    /// The eye's place and the head's turn: it is around the eye, in the head's axes.
    EyeAndHead,
}

/// An eye of a head that may be anywhere, and the screen that it looks through.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Camera {
    eye: Eye,
    eye_in_head: DVec3,
    screen: Screen,
    anchor: Anchor,
    tile: Tile,
}

impl Default for Camera {
    /// From between the eyes, straight ahead, 90 degrees wide and high.
    fn default() -> Self {
        let ahead = Frustum { orientation: Angles::default(), left: -45.0, right: 45.0, down: -45.0, up: 45.0 };
        Self {
            eye: Eye::Center,
            eye_in_head: DVec3::ZERO,
            screen: ahead.screen(DVec3::ZERO, 1.0),
            anchor: Anchor::Head,
            tile: Tile::WHOLE,
        }
    }
}

impl Camera {
    /// The tile decorator: only this part of the picture.
    pub fn tile(self, tile: Tile) -> Self {
        Self { tile: self.tile.tile(tile), ..self }
    }

    /// The stereo decorator: from that eye.
    pub fn stereo(self, eye: Eye, separation: f64) -> Self {
        Self { eye, eye_in_head: eye.in_head(separation), ..self }
    }

    /// The projection decorator: through this screen.
    pub fn projection(self, screen: Screen, anchor: Anchor) -> Self {
        Self { screen, anchor, ..self }
    }

    /// Its image of `size` pixels, for a head in that place.
    pub fn view(&self, room_from_head: DAffine3, size: UVec2) -> View {
        let eye = room_from_head.transform_point3(self.eye_in_head);
        let screen = self.screen.tile(self.tile).moved(match self.anchor {
            Anchor::Room => DAffine3::IDENTITY,
            Anchor::Head => room_from_head,
            Anchor::Eye => DAffine3::from_translation(eye),
            Anchor::EyeAndHead => DAffine3 { translation: eye, ..room_from_head },
        });
        let view = screen.view(eye + screen.normal() * (NEAREST_METRES - screen.distance(eye)).max(0.0), size);
        View { stereo_eye: self.eye, ..view }
    }
}

#[cfg(test)]
mod tests {
    use glam::{DQuat, Vec3};

    use super::*;

    const WALL: Screen = Screen {
        lower_left: DVec3::new(-1.0, 0.0, -2.0),
        lower_right: DVec3::new(1.0, 0.0, -2.0),
        upper_left: DVec3::new(-1.0, 2.0, -2.0),
    };

    #[test]
    fn decorators_compose_in_any_order() {
        let right = Tile { min: DVec2::new(0.5, 0.0), size: DVec2::new(0.5, 1.0) };
        let top = Tile { min: DVec2::ZERO, size: DVec2::new(1.0, 0.5) };
        let camera = Camera::default().projection(WALL, Anchor::Room).stereo(Eye::Left, 0.2).tile(right).tile(top);
        assert_eq!(
            camera,
            Camera::default().tile(top).stereo(Eye::Left, 0.2).tile(right).projection(WALL, Anchor::Room)
        );
        // The head looks to the left, so its left eye is behind it.
        let head = DAffine3::from_rotation_translation(DQuat::from_rotation_y(90_f64.to_radians()), DVec3::Y);
        let view = camera.view(head, UVec2::ONE);
        assert!(view.eye.abs_diff_eq(Vec3::new(0.0, 1.0, 0.1), 1e-6));
        assert!(view.clip_from_room.project_point3(Vec3::new(0.5, 1.5, -2.0)).truncate().length() < 1e-6);
    }

    #[test]
    fn a_mounted_screen_follows_the_head_and_a_head_never_passes_a_fixed_one() {
        let head = DAffine3::from_rotation_translation(Angles { yaw: 90.0, ..Angles::default() }.rotation(), DVec3::X);
        let mounted = Camera::default().projection(WALL, Anchor::Head).view(head, UVec2::ONE);
        assert!(mounted.clip_from_room.project_point3(Vec3::new(3.0, 1.0, 0.0)).truncate().length() < 1e-6);
        let fixed = Camera::default().projection(WALL, Anchor::Room);
        for z in [-2.0, -5.0] {
            let view = fixed.view(DAffine3::from_translation(DVec3::Z * z), UVec2::ONE);
            assert!(view.clip_from_room.is_finite() && view.eye.z > -2.0);
        }
    }
}
