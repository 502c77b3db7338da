//! The pass that casts rays through all volumes, and what its shader reads of each.

use cyclorama_assets::volume::{Shape, Stored, TABLE_ENTRIES};
use cyclorama_assets::{Bounds, largest_stretch};
use cyclorama_gpu::resources::group_layout;
use cyclorama_scene::Placement;
use encase::ShaderType;
use glam::{Mat3, Vec2, Vec3};

use super::atlas::Atlas;
use super::look::{Look, Scale};
use super::surfaces::SurfaceUniforms;
use crate::context::Context;
use crate::pipelines::{Output, Recipe, Style, shader};
use crate::task::Task;
use crate::view::room_from_pixel;

/// The qualities that make a difference to a volume.
const QUALITIES: [f32; 2] = [0.125, 4.0];

fn longest_side(shape: &Shape) -> f64 {
    (shape.spacing() * shape.cells().as_dvec3()).max_element()
}

/// The thickness of material that a transfer function's opacities are given for, in the volume's units.
pub(super) fn reference_thickness(shape: &Shape) -> f64 {
    longest_side(shape) / 256.0
}

/// The distance from sample to sample, in the volume's units. At a quality of 1 it is within the finest spacing, and finer
/// still in a coarse volume, whose samples would show as rings. A lower bound keeps very flat voxels from making a ray
/// endless.
pub(super) fn step(shape: &Shape, quality: f32) -> f64 {
    let max_steps = 4.0 * f64::from(shape.cells().max_element()).max(256.0);
    let usual =
        (0.8 * shape.spacing().min_element()).clamp(longest_side(shape) / max_steps, reference_thickness(shape));
    usual / f64::from(quality.clamp(QUALITIES[0], QUALITIES[1]))
}

/// shader/voxels.wesl describes the fields.
#[derive(Clone, Copy, Default, ShaderType)]
pub(super) struct VolumeUniforms {
    grid_from_pixel: Mat3,
    room_from_gradient: Mat3,
    eye: Vec3,
    step: f32,
    box_min: Vec3,
    table_scale: f32,
    box_max: Vec3,
    table_offset: f32,
    last_point: Vec3,
    stored_per_texel: f32,
    atlas_per_texel: Vec3,
    stored_offset: f32,
    grey_from_entry: Vec2,
    is_grey: u32,
    is_logarithmic: u32,
    is_cut: u32,
    surfaces: SurfaceUniforms,
}

impl VolumeUniforms {
    /// A volume of which no ray takes a sample.
    pub fn hidden() -> Self {
        Self { step: 1.0, ..Self::default() }
    }

    pub fn of(task: &Task<'_>, placement: &Placement, quality: f32, shape: &Shape, look: &Look, atlas: &Atlas) -> Self {
        let view = &task.view;
        let room_from_volume = &placement.room_from_node;
        let grid_from_room = (*room_from_volume * shape.scene_from_grid).inverse();
        let step = step(shape, quality) * f64::from(largest_stretch(room_from_volume.matrix3));
        let stored_per_texel = match shape.stored {
            Stored::U8 => 255.0,
            Stored::U16 => 65_535.0,
            Stored::F32 => 1.0,
        };
        let [first, last] = look.span;
        let entries_per_value = (TABLE_ENTRIES - 1) as f64 / (last - first);
        // The shader takes the logarithm of the file's value, and otherwise goes straight from the texel to the entry.
        let (table_scale, table_offset) = match look.scale {
            Scale::Linear => (stored_per_texel * entries_per_value, (shape.offset - first) * entries_per_value),
            Scale::Logarithmic => (entries_per_value, -first * entries_per_value),
        };
        let [low, high] = look.scaled_window();
        let grey_from_entry = [entries_per_value.recip(), first - low].map(|part| (part / (high - low)) as f32);
        let Bounds { min, max } = atlas.bounds.filter(|_| look.shows_cloud).unwrap_or_default();
        let eye = grid_from_room.transform_point3(view.eye.as_dvec3());
        Self {
            grid_from_pixel: (grid_from_room.matrix3 * room_from_pixel(view)).as_mat3(),
            room_from_gradient: (grid_from_room.matrix3.transpose() * step).as_mat3(),
            eye: eye.as_vec3(),
            step: step as f32,
            box_min: min.as_vec3(),
            table_scale: table_scale as f32,
            box_max: max.as_vec3(),
            table_offset: table_offset as f32,
            last_point: (shape.cells().as_dvec3() - 1.0 / 256.0).as_vec3(),
            stored_per_texel: stored_per_texel as f32,
            atlas_per_texel: atlas.texels().as_dvec3().recip().as_vec3(),
            stored_offset: shape.offset as f32,
            grey_from_entry: grey_from_entry.into(),
            is_grey: (!look.has_own_colors).into(),
            is_logarithmic: (look.scale == Scale::Logarithmic).into(),
            is_cut: task.cuts(placement).into(),
            surfaces: look.surfaces.uniforms(shape, eye, placement.opacity),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MarchStyle {
    is_multisampled: bool,
}

impl MarchStyle {
    pub fn new(context: &Context) -> Self {
        Self { is_multisampled: context.options.samples > 1 }
    }

    pub fn depth_layout(self, device: &wgpu::Device) -> wgpu::BindGroupLayout {
        let depth = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: self.is_multisampled,
        };
        group_layout(device, wgpu::ShaderStages::FRAGMENT, [depth])
    }
}

impl Style for MarchStyle {
    fn output(self) -> Output {
        Output::Volume
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let fragment = if self.is_multisampled { "multisampled_volume_fragment" } else { "volume_fragment" };
        let recipe = Recipe::new(shader!("kinds/volume/march"), "volume_vertex", fragment);
        Recipe { groups: vec![self.depth_layout(device)], ..recipe }
    }
}
