//! What shaders are told of the sky, the sun and the maps of the scene. shader/setting.wesl describes the fields.

use encase::ShaderType;
use glam::{DAffine3, DMat4, Mat3, Mat4, Vec3};

use super::regions::MAX_NEAR_REGIONS;

/// The space that one shadow map or one grid covers, in the scene's coordinates and units.
pub(super) struct Region {
    pub map_from_scene: DMat4,
    pub texel: f64,
    pub reach: f64,
}

#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct RegionUniforms {
    map_from_room: Mat4,
    texel_metres: f32,
    reach_metres: f32,
}

#[derive(Default, ShaderType)]
pub(crate) struct SettingUniforms {
    pub(super) sky_from_room: Mat3,
    pub(super) sun_direction: Vec3,
    pub(super) exposure: f32,
    pub(super) sun_color: Vec3,
    pub(super) error_angle: f32,
    pub(super) head: Vec3,
    pub(super) shadow_count: u32,
    pub(super) ground_center: Vec3,
    pub(super) grid_count: u32,
    pub(super) ground_normal: Vec3,
    pub(super) ground_radius: f32,
    pub(super) ground_opacity: f32,
    pub(super) indoors: f32,
    pub(super) sky_share: f32,
    pub(super) pixel_angle: f32,
    pub(super) shadows: [RegionUniforms; 1 + MAX_NEAR_REGIONS],
    pub(super) grids: [RegionUniforms; 1 + MAX_NEAR_REGIONS],
    pub(super) harmonics: [Vec3; 9],
}

pub(super) fn in_room(
    mut regions: impl Iterator<Item = Region>,
    room_from_scene: &DAffine3,
) -> [RegionUniforms; 1 + MAX_NEAR_REGIONS] {
    let scene_from_room = DMat4::from(room_from_scene.inverse());
    let metres_per_unit = room_from_scene.matrix3.y_axis.length();
    std::array::from_fn(|_| {
        regions.next().map_or_else(RegionUniforms::default, |region| RegionUniforms {
            map_from_room: (region.map_from_scene * scene_from_room).as_mat4(),
            texel_metres: (region.texel * metres_per_unit) as f32,
            reach_metres: (region.reach * metres_per_unit) as f32,
        })
    })
}
