//! What the GPU is told of a material's layers. instance.wesl describes the factors, and layers.wesl the overrides.

use cyclorama_assets::model::{Alpha, Layers, Material};
use encase::ShaderType;
use glam::{Vec2, Vec3};

/// The number of a texture's role takes this many bits.
const ROLE_BITS: usize = 4;
/// A volume lets nothing through long before its optical depth is this.
const MAX_OPTICAL_DEPTH: f32 = 1e6;

/// The part of a pipeline that draws a material's layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LayerStyle {
    /// A bit for each layer, as shader/layers/values.wesl has them.
    layers: u8,
    /// The role of each texture that is sampled, or zero.
    texture_roles: u32,
    has_tangents: bool,
    is_cut_out: bool,
    is_blended_by_color: bool,
}

impl LayerStyle {
    /// `None` for a material without layers.
    pub fn of(material: &Material, has_uvs: bool) -> Option<Self> {
        let layers = material.layers.as_deref()?;
        let are_present = [
            layers.clearcoat > 0.0,
            layers.sheen_color != Vec3::ZERO,
            layers.iridescence > 0.0,
            layers.anisotropy > 0.0 && has_uvs,
            layers.transmission > 0.0,
            layers.thickness > 0.0,
            layers.dispersion > 0.0,
            layers.diffuse_transmission > 0.0,
        ];
        let role_in = |slot: usize| layers.textures[slot].and(layers.texture_roles[slot]).filter(|_| has_uvs);
        let shifted_role = |slot| role_in(slot).map_or(0, |role| (role as u32) << (ROLE_BITS * slot));
        Some(Self {
            layers: are_present.iter().rev().fold(0, |bits, &is_present| bits << 1 | u8::from(is_present)),
            texture_roles: (0..layers.textures.len()).map(shifted_role).sum(),
            has_tangents: layers.has_tangents,
            is_cut_out: matches!(material.color_alpha(), Alpha::Mask(_)),
            is_blended_by_color: material.color_alpha() == Alpha::Blend,
        })
    }

    pub fn has_textures(self) -> bool {
        self.texture_roles != 0
    }

    /// The values of the overrides.
    pub fn constants(self) -> [(&'static str, f64); 5] {
        [
            ("LAYERS", self.layers.into()),
            ("TEXTURE_ROLES", self.texture_roles.into()),
            ("HAS_TANGENTS", self.has_tangents.into()),
            ("IS_CUT_OUT", self.is_cut_out.into()),
            ("IS_BLENDED_BY_COLOR", self.is_blended_by_color.into()),
        ]
    }
}

#[derive(ShaderType)]
pub(super) struct LayerFactors {
    head_on: Vec3,
    specular: f32,
    sheen_color: Vec3,
    sheen_roughness: f32,
    optical_depth: Vec3,
    relative_thickness: f32,
    diffuse_transmission_color: Vec3,
    diffuse_transmission: f32,
    film_thickness_nm: Vec2,
    film_ior: f32,
    iridescence: f32,
    anisotropy_rotation: Vec2,
    anisotropy: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    transmission: f32,
    ior: f32,
    dispersion: f32,
}

impl LayerFactors {
    pub fn of(layers: &Layers) -> Self {
        let optical_depth = layers.absorption * (layers.thickness * layers.mesh_scale);
        Self {
            head_on: ((layers.ior - 1.0) / (layers.ior + 1.0)).powi(2) * layers.specular_color,
            specular: layers.specular,
            sheen_color: layers.sheen_color,
            sheen_roughness: layers.sheen_roughness,
            optical_depth: optical_depth.min(Vec3::splat(MAX_OPTICAL_DEPTH)),
            relative_thickness: (layers.thickness / layers.mesh_diagonal).min(1.0),
            diffuse_transmission_color: layers.diffuse_transmission_color,
            diffuse_transmission: layers.diffuse_transmission,
            film_thickness_nm: layers.film_thickness_nm.into(),
            film_ior: layers.film_ior,
            iridescence: layers.iridescence,
            anisotropy_rotation: Vec2::from_angle(layers.anisotropy_rotation),
            anisotropy: layers.anisotropy,
            clearcoat: layers.clearcoat,
            clearcoat_roughness: layers.clearcoat_roughness,
            clearcoat_normal_scale: layers.clearcoat_normal_scale,
            transmission: layers.transmission,
            ior: layers.ior,
            dispersion: layers.dispersion,
        }
    }
}
