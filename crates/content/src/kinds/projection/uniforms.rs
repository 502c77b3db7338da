//! What the shader knows of one draw of a picture. projection.wesl describes the fields.

use cyclorama_assets::{PictureKind, TileGrid};
use cyclorama_site::View;
use encase::ShaderType;
use glam::{DMat3, DMat4, DVec2, DVec3, IVec2, Mat3, Mat4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::Sight;
use crate::draws::Phase;
use crate::view::room_from_pixel;

/// A blended picture is brought this share of its distance nearer, so that it shows on one that it is faded over.
const LIFT: f64 = 1e-4;

#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct PictureUniforms {
    clip_from_corner: Mat4,
    picture_from_pixel: Mat3,
    eye: Vec3,
    side: f32,
    texel_from_chart: Vec4,
    texel_offset: Vec2,
    origin: IVec2,
    texel_min: IVec2,
    texel_end: IVec2,
    wraps: IVec2,
    crop_corner: Vec2,
    crop_size: Vec2,
    depth_offset: f32,
    depth_scale: f32,
    opacity: f32,
    tile_side: i32,
    tile_rows: i32,
    last_level: i32,
}

/// One of the two points at which a ray meets a sphere.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Far,
    Near,
}

impl PictureUniforms {
    /// `None` for a picture that has no area in the view. Only a pyramid has a `grid`, and only what is blended an `opacity`.
    pub fn of(sight: &Sight, grid: Option<TileGrid>, view: &View, phase: Phase, opacity: Option<f32>) -> Option<Self> {
        let mapping = &sight.mapping;
        let lift = if opacity.is_some() { 1.0 + LIFT } else { 1.0 };
        let [least_depth, most_depth] = phase.depth_range();
        let common = Self {
            texel_min: mapping.texel_min.as_ivec2(),
            texel_end: mapping.texel_end.as_ivec2(),
            wraps: mapping.wraps().as_ivec2(),
            opacity: opacity.unwrap_or(1.0),
            tile_side: grid.map_or(0, |grid| grid.tile_side as i32),
            tile_rows: grid.map_or(0, |grid| grid.tile_counts(0).y as i32),
            last_level: grid.map_or(0, |grid| grid.level_count() as i32 - 1),
            ..Self::default()
        };
        let uniforms = if mapping.kind == PictureKind::Flat {
            let picture_from_corner = DMat4::from_scale(mapping.bounds().max);
            let lifting = DMat4::from_scale(DVec3::ONE.with_z(lift));
            let (origin, texel_from_pixel) = homography(sight, view);
            Self {
                clip_from_corner: (lifting * sight.clip_from_picture * picture_from_corner).as_mat4(),
                picture_from_pixel: texel_from_pixel.as_mat3(),
                origin: origin.as_ivec2(),
                ..common
            }
        } else {
            let picture_from_room = sight.room_from_picture.inverse();
            Self {
                picture_from_pixel: (picture_from_room.matrix3 * room_from_pixel(view)).as_mat3(),
                eye: picture_from_room.transform_point3(view.eye.as_dvec3()).as_vec3(),
                side: 1.0,
                texel_from_chart: mapping.texel_from_chart.matrix2.as_mat2().to_cols_array().into(),
                texel_offset: mapping.texel_from_chart.translation.as_vec2(),
                crop_corner: mapping.crop.corner,
                crop_size: mapping.crop.size,
                depth_offset: least_depth,
                depth_scale: (most_depth - least_depth) * lift as f32,
                ..common
            }
        };
        (uniforms.picture_from_pixel.is_finite() && uniforms.eye.is_finite()).then_some(uniforms)
    }

    /// The sides of a sphere that the eye may see, the far one first. A flat picture has only that.
    pub fn sides(&self) -> &'static [Side] {
        if self.eye.length() > 1.0 { &[Side::Far, Side::Near] } else { &[Side::Far] }
    }

    pub fn of_side(self, side: Side) -> Self {
        Self { side: if side == Side::Far { 1.0 } else { -1.0 }, ..self }
    }
}

/// From the view's pixels to a flat picture's texels. Those count from the one that is returned too, which lies near the
/// view's middle. So 32 bits are enough to place a pixel in a picture of any size.
fn homography(sight: &Sight, view: &View) -> (DVec2, DMat3) {
    let mapping = &sight.mapping;
    let [x, y, w] = sight.pixel_rows.map(|row| row.xyw() * DVec3::new(1.0, -1.0, 1.0));
    let pixel_from_chart = DMat3::from_cols(x, y, w).transpose();
    let texel_from_pixel = DMat3::from(mapping.texel_from_chart) * pixel_from_chart.inverse();

    let middle = texel_from_pixel * (view.size.as_dvec2() / 2.0).extend(1.0);
    let in_middle = Some(middle.truncate() / middle.z).filter(|texel| texel.is_finite()).unwrap_or_default();
    let origin = in_middle.clamp(mapping.texel_min.as_dvec2(), mapping.texel_end.as_dvec2()).round();
    (origin, DMat3::from_translation(-origin) * texel_from_pixel)
}
