//! What every shader knows of its task's view. shader/view.wesl describes the fields.

use cyclorama_assets::MarkSize;
use cyclorama_scene::Section;
use cyclorama_site::View;
use encase::ShaderType;
use glam::{DMat3, DVec3, Mat3, Mat4, Vec2, Vec3, Vec4};

use crate::section::{plane_array, plane_in_pixels};
use crate::task::{DataPart, Task};

/// The outer cells end this many metres away, which is beyond the background.
const FARTHEST_METRES: f64 = 1e18;

#[derive(ShaderType)]
pub(crate) struct ViewUniforms {
    clip_from_room: Mat4,
    room_from_pixel: Mat3,
    eye: Vec3,
    focal_px: f32,
    ndc_per_px: Vec2,
    min_radius_px: f32,
    max_point_angle: f32,
    cell_from_pixel: Mat3,
    cell_min: Vec3,
    near: f32,
    cell_max: Vec3,
    pixel_angle: f32,
    section_count: u32,
    section_planes: [Vec4; Section::MAX_PLANES],
    section_normals: [Vec4; Section::MAX_PLANES],
    eye_dome_angle: f32,
}

/// From a pixel's coordinates to the point of its ray that lies at a depth of one, as seen from the eye.
pub(crate) fn room_from_pixel(view: &View) -> DMat3 {
    // A direction's clip coordinates do not depend on the eye.
    let [x, y, w] = [0, 1, 3].map(|row| view.clip_from_room.row(row).truncate().as_dvec3());
    let half = view.size.as_dvec2() / 2.0;
    DMat3::from_cols((x + w) * half.x, (w - y) * half.y, w).transpose().inverse()
}

impl ViewUniforms {
    pub fn of(task: &Task<'_>) -> Self {
        let view = &task.view;
        let room_from_pixel = room_from_pixel(view);
        let mut cell_from_pixel = room_from_pixel;
        let mut corners = [DVec3::NEG_INFINITY, DVec3::INFINITY];
        if let DataPart::Cell(cell) = &task.part {
            let metres_per_unit = cell.scene_from_room.matrix3.x_axis.length().recip();
            let eye = cell.scene_from_room.transform_point3(view.eye.as_dvec3());
            cell_from_pixel = cell.scene_from_room.matrix3 * metres_per_unit * room_from_pixel;
            corners = [cell.bounds.min, cell.bounds.max].map(|corner| (corner - eye) * metres_per_unit);
        }
        let [cell_min, cell_max] =
            corners.map(|corner| corner.map(|metres| metres.clamp(-FARTHEST_METRES, FARTHEST_METRES)).as_vec3());
        Self {
            clip_from_room: view.clip_from_room,
            room_from_pixel: room_from_pixel.as_mat3(),
            eye: view.eye,
            focal_px: view.focal_px().min_element(),
            ndc_per_px: 2.0 / view.size.as_vec2(),
            min_radius_px: MarkSize::MIN_RADIUS_PX,
            max_point_angle: MarkSize::new(view, &task.detail).max_point_angle,
            cell_from_pixel: cell_from_pixel.as_mat3(),
            cell_min,
            near: view.clip_from_room.w_axis.z,
            cell_max,
            pixel_angle: task.detail.nominal_pixel_angle,
            section_count: task.section.len() as u32,
            section_planes: plane_array(task.section.iter().map(|&plane| plane_in_pixels(plane, task))),
            section_normals: plane_array(task.section.iter().map(|plane| -plane.as_vec4())),
            eye_dome_angle: crate::eye_dome::angle(&task.detail),
        }
    }
}
