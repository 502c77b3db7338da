//! What the shaders read of an instance and of a material. instance.wesl describes the fields.

use bytemuck::{Pod, Zeroable};
use cyclorama_assets::model::{Alpha, Layers, Material, Texture};
use cyclorama_assets::{Part, Place, Prepared};
use encase::ShaderType;
use glam::{Mat4, Vec3, Vec4};

use super::layers::LayerFactors;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Instance {
    rows: [[f32; 4]; 3],
    stretch: f32,
    opacity: f32,
    metallic: f32,
    roughness: f32,
    pub color: [f32; 4],
}

impl Instance {
    pub const BUFFER_LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![4 => Float32x4, 5 => Float32x4, 6 => Float32x4, 7 => Float32x4, 8 => Float32x4],
    };

    pub fn new(model: &Prepared, part: &Part, place: &Place, is_mirrored: bool, opacity: f32) -> Self {
        let room_from_mesh = Mat4::from(place.room_from_mesh);
        let material = &model.materials()[part.material as usize];
        Self {
            rows: [0, 1, 2].map(|row| room_from_mesh.row(row).into()),
            stretch: if is_mirrored { -place.stretch } else { place.stretch },
            opacity,
            metallic: material.metallic,
            roughness: material.roughness,
            color: base_color(part, material).into(),
        }
    }
}

pub(super) fn base_color(part: &Part, material: &Material) -> Vec4 {
    material.color(part.colored || part.layout.has_uvs() && material.base_color_texture.is_some())
}

#[derive(ShaderType)]
pub(super) struct Factors {
    emissive: Vec3,
    alpha_cutoff: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    image_from_uv: [[Vec4; 2]; Material::MAX_TEXTURES],
    layers: LayerFactors,
}

impl Factors {
    pub fn of(material: &Material) -> Self {
        let rows = |Texture { image_from_uv: uv, uv_set, .. }| {
            [0, 1].map(|row| uv.matrix2.row(row).extend(uv.translation[row]).extend(uv_set.into()))
        };
        Self {
            emissive: material.emissive,
            alpha_cutoff: if let Alpha::Mask(cutoff) = material.color_alpha() { cutoff } else { 0.0 },
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            image_from_uv: material.textures().map(|slot| slot.map(rows).unwrap_or_default()),
            layers: LayerFactors::of(material.layers.as_deref().unwrap_or(&Layers::default())),
        }
    }
}
