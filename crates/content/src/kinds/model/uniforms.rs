//! What the shaders read of an instance and of a material. instance.wesl describes the fields.

use bytemuck::{Pod, Zeroable};
use cyclorama_assets::Placement;
use cyclorama_assets::model::{Alpha, Material};
use encase::ShaderType;
use glam::{Affine2, Mat4, Vec3, Vec4};

/// The colour of a model that has none of its own: a warm grey that shows shape well.
const CLAY: Vec4 = Vec4::new(0.60, 0.52, 0.42, 1.0);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Instance {
    rows: [[f32; 4]; 3],
    stretch: f32,
    opacity: f32,
}

impl Instance {
    pub fn of(placement: &Placement, opacity: f32) -> Self {
        let room_from_mesh = Mat4::from(placement.room_from_mesh);
        Self {
            rows: [0, 1, 2].map(|row| room_from_mesh.row(row).into()),
            stretch: if placement.mirrored { -placement.stretch } else { placement.stretch },
            opacity,
        }
    }
}

#[derive(ShaderType)]
pub(super) struct Factors {
    base_color: Vec4,
    emissive: Vec3,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    image_from_uv: [[Vec4; 2]; 5],
}

impl Factors {
    /// `colored` says whether vertices or a texture give the surface a colour.
    pub fn of(material: &Material, colored: bool) -> Self {
        let rows =
            |Affine2 { matrix2, translation }| [0, 1].map(|row| matrix2.row(row).extend(translation[row]).extend(0.0));
        Self {
            base_color: material.base_color.unwrap_or(if colored { Vec4::ONE } else { CLAY }),
            emissive: material.emissive,
            alpha_cutoff: if let Alpha::Mask(cutoff) = material.alpha { cutoff } else { 0.0 },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            image_from_uv: material
                .textures()
                .map(|slot| rows(slot.map(|texture| texture.image_from_uv).unwrap_or_default())),
        }
    }
}
