//! The planar images that a site needs, and what their detail and their cost depend on.

use glam::{DAffine3, DMat4, Mat4, UVec2, Vec2, Vec3, Vec4};

use crate::{Angles, Curved, Effects, Eye, PixelRect, Projection, Site, Viewer, Viewport};

/// One planar perspective image.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// The same in every frame and on every node, and unlike that of the site's other views. So it can key what a
    /// renderer keeps for each view. It outlasts a reload that keeps the view's display, viewport and eye.
    pub id: u64,
    /// The whole view's projection. Depth is reversed: 1 at the near plane, 0 at infinity.
    pub clip_from_room: Mat4,
    /// The centre of the projection, in the room.
    pub eye: Vec3,
    /// In pixels.
    pub size: UVec2,
    /// Whether it is part of a cube face, from which a curved surface's picture is made. Nobody sees its pixels as they
    /// are, so what has a size in pixels should keep its angle instead.
    pub is_cube_face: bool,
    /// The eye that it is for, in this frame.
    pub stereo_eye: Eye,
}

impl View {
    /// The view matrix. It only turns and moves: the eye is at its origin, and looks along -Z, square to the screen.
    pub fn eye_from_room(&self) -> Mat4 {
        self.room_from_eye().inverse().as_mat4()
    }

    /// The projection matrix, whose product with [`Self::eye_from_room`] is [`Self::clip_from_room`].
    pub fn clip_from_eye(&self) -> Mat4 {
        (self.clip_from_room.as_dmat4() * self.room_from_eye()).as_mat4()
    }

    fn room_from_eye(&self) -> DMat4 {
        let [upwards, ahead] = [1, 3].map(|row| self.clip_from_room.row(row).truncate().as_dvec3());
        let back = -ahead.normalize();
        let up = upwards.reject_from(back).normalize();
        DAffine3::from_cols(up.cross(back), up, back, self.eye.as_dvec3()).into()
    }

    /// The left, right, bottom, top and near planes of what shows in `rect`, widened by `padding_px`. For a point `p`
    /// of the room, `plane.dot(p.extend(1.0))` is its distance inside.
    pub fn planes(&self, rect: PixelRect, padding_px: f32) -> [Vec4; 5] {
        let ndc = |pixel: Vec2| (pixel / self.size.as_vec2() * 2.0 - 1.0) * Vec2::new(1.0, -1.0);
        let (top_left, bottom_right) = (ndc(rect.min().as_vec2() - padding_px), ndc(rect.end().as_vec2() + padding_px));
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| self.clip_from_room.row(row));
        [x - top_left.x * w, bottom_right.x * w - x, y - bottom_right.y * w, top_left.y * w - y, w - z]
            .map(|plane| plane / plane.truncate().length())
    }

    /// What a length of one measures at a depth of one, in pixels across and up.
    pub fn focal_px(&self) -> Vec2 {
        let [across, up, ahead] = [0, 1, 3].map(|row| self.clip_from_room.row(row).truncate());
        Vec2::new(across.cross(ahead).length(), up.cross(ahead).length()) / ahead.length_squared() * self.size.as_vec2()
            / 2.0
    }

    /// The least and greatest pixel coordinates of a box in the room, not clipped to the view's edges. `None` if it
    /// lies behind the eye.
    pub fn project_box(&self, min: Vec3, max: Vec3) -> Option<[Vec2; 2]> {
        let (m, size) = (&self.clip_from_room, max - min);
        let (first, edges) = (*m * min.extend(1.0), [m.x_axis * size.x, m.y_axis * size.y, m.z_axis * size.z]);
        let (mut low, mut high, mut in_front) = (Vec2::MAX, Vec2::MIN, false);
        for corner in 0..8 {
            let clip = (0..3).filter(|axis| corner >> axis & 1 == 1).fold(first, |sum, axis| sum + edges[axis]);
            in_front |= clip.w >= clip.z;
            // A corner behind the near plane is moved onto it, which keeps it on its own side of the picture.
            let ndc = Vec2::new(clip.x, -clip.y) / clip.w.max(clip.z);
            (low, high) = (low.min(ndc), high.max(ndc));
        }
        in_front.then(|| [low, high].map(|ndc| (ndc + 1.0) * 0.5 * self.size.as_vec2()))
    }
}

/// All that the level of detail may depend on. It is the same for every task of a frame, so their pictures agree.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Detail {
    /// Between the viewer's eyes, in the room.
    pub head: Vec3,
    /// What the site's finest pixel subtends at the head, in radians. Wider while detail is traded for frame rate.
    pub pixel_angle: f32,
    /// What a pixel subtends where a screen is nearest to its viewer at rest, for the screen on which that is least.
    /// It turns a size in pixels into an angle that all views share.
    pub nominal_pixel_angle: f32,
    /// The effects of this frame. They are fewer than the show's while they are traded for frame rate.
    pub effects: Effects,
    /// A colour in linear light that takes the place of every background and sky. `--transparent` draws each
    /// picture over two of them, and finds the alpha from the difference.
    pub backdrop: Option<Vec3>,
}

/// Materials by the cost of their pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Surface {
    /// No texture.
    Plain,
    /// One texture.
    Textured,
    /// Several textures, or a long shader.
    Shaded,
}

impl Site {
    /// Each viewer's head, at rest.
    pub fn heads(&self) -> Vec<DAffine3> {
        self.viewers.iter().map(Viewer::room_from_head).collect()
    }

    /// The detail that this site can show, for its first viewer at rest.
    pub fn detail(&self) -> Detail {
        let mut pixel_angle: f64 = 1.0;
        let mut nominal_pixel_angle: f64 = 1.0;
        for viewport in self.viewports() {
            let (finest, nominal) = match self.at_rest(viewport) {
                Projection::Flat(screen) => {
                    let size = viewport.resolution.unwrap_or(viewport.correction.upright(viewport.rect.size()));
                    let eye = self.viewers[viewport.viewer].position;
                    let focal_px = screen.view(eye, size).focal_px().max_element();
                    (screen.finest_pixel_angle(eye, size), f64::from(focal_px.recip()))
                }
                Projection::Curved(curved) => {
                    let angle = 2.0 / viewport.face_side(&curved);
                    (angle, angle)
                }
            };
            pixel_angle = pixel_angle.min(finest);
            nominal_pixel_angle = nominal_pixel_angle.min(nominal);
        }
        Detail {
            head: self.viewers[0].position.as_vec3(),
            pixel_angle: pixel_angle as f32,
            nominal_pixel_angle: nominal_pixel_angle as f32,
            effects: Effects::NONE,
            backdrop: None,
        }
    }

    /// A viewport's surface in the room, while its viewer is at rest.
    pub fn at_rest(&self, viewport: &Viewport) -> Projection {
        let viewer = &self.viewers[viewport.viewer];
        match viewport.projection {
            Projection::Flat(screen) if viewport.head_mounted => {
                Projection::Flat(screen.moved(viewer.room_from_head()))
            }
            Projection::Curved(curved) if viewport.head_mounted => Projection::Curved(Curved {
                orientation: Angles::of(viewer.orientation.rotation() * curved.orientation.rotation()),
                center: curved.center.map(|center| viewer.room_from_head().transform_point3(center)),
                ..curved
            }),
            fixed => fixed,
        }
    }

    pub(crate) fn viewports(&self) -> impl Iterator<Item = &Viewport> {
        self.displays.iter().flat_map(|display| &display.viewports)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_view_matrix_is_rigid_and_with_the_projection_gives_the_whole() {
        let [lower_left, lower_right, upper_left] =
            [[-1.0, 0.0, -2.0], [0.6, 0.0, -3.2], [-0.82, 1.0, -1.76]].map(Into::into);
        let screen = crate::Screen { lower_left, lower_right, upper_left };
        let view = screen.view([0.3, 1.6, 0.4].into(), UVec2::splat(100));
        let eye_from_room = view.eye_from_room();
        assert!((view.clip_from_eye() * eye_from_room).abs_diff_eq(view.clip_from_room, 1e-5));
        assert!(eye_from_room.transform_point3(view.eye).abs_diff_eq(Vec3::ZERO, 1e-6));
        for (in_room, expected) in [(screen.across().normalize(), Vec3::X), (screen.normal(), Vec3::Z)] {
            assert!(eye_from_room.transform_vector3(in_room.as_vec3()).abs_diff_eq(expected, 1e-6));
        }
    }

    #[test]
    fn a_view_keeps_its_id_as_the_head_moves_and_as_other_displays_go() {
        let mut site = Site::small_wall();
        let [left, right] = [0, 1].map(|index| site.views()[index]);
        assert_ne!(left.view.id, right.view.id);
        assert_eq!(right.seen(&[DAffine3::from_translation([0.1; 3].into())], 7).id, right.view.id);
        site.displays.remove(0);
        assert_eq!(site.views()[0].view.id, right.view.id);
    }

    #[test]
    fn planes_bound_the_rectangle_that_a_box_projects_to() {
        let view = Site::small_wall().views()[0].view;
        let point = Vec3::new(-0.5, 0.3, -2.0);
        let [low, high] = view.project_box(point, point).unwrap();
        assert!(low.abs_diff_eq(Vec2::new(460.0, 252.0), 0.01) && low == high, "{low} {high}");
        let inside = |rect: [u32; 4]| view.planes(rect.into(), 0.0).iter().all(|p| p.dot(point.extend(1.0)) > 0.0);
        assert!(inside([459, 251, 2, 2]));
        for beside in [[461, 251, 2, 2], [457, 251, 2, 2], [459, 253, 2, 2], [459, 249, 2, 2]] {
            assert!(!inside(beside), "{beside:?}");
        }
        assert_eq!(view.project_box(Vec3::ONE, Vec3::ONE * 2.0), None);
    }
}
