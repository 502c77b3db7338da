//! What glTF's material extensions add to a metallic-roughness material.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::model::{Alpha, Texture};

/// The textures that the layers of one material may have. With more, a shader that also looks through volumes would
/// exceed the 37 textures that some drivers allow.
pub const MAX_LAYER_TEXTURES: usize = 7;

/// The factors of each extension. Colours are linear, and a layer whose first factor is zero is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layers {
    /// The dielectric's index of refraction, from 1.
    pub ior: f32,
    /// How much the dielectric reflects, from 0 to 1.
    pub specular: f32,
    /// Multiplies what it reflects head on.
    pub specular_color: Vec3,

    /// How much of a clear coat there is, from 0 to 1.
    pub clearcoat: f32,
    /// The coat's perceptual roughness.
    pub clearcoat_roughness: f32,
    /// Scales the X and Y of the coat's normal texture.
    pub clearcoat_normal_scale: f32,

    /// The colour of a cloth's fibres.
    pub sheen_color: Vec3,
    /// Their perceptual roughness.
    pub sheen_roughness: f32,

    /// How much of a thin film there is, from 0 to 1.
    pub iridescence: f32,
    /// The film's index of refraction, from 1.
    pub film_ior: f32,
    /// Its thickness where its texture is 0, and where that is 1 or absent.
    pub film_thickness_nm: [f32; 2],

    /// How far highlights are stretched, from 0 to 1.
    pub anisotropy: f32,
    /// The direction of that, in radians counter-clockwise from the tangent.
    pub anisotropy_rotation: f32,
    /// Whether its meshes may have tangents in place of their last two sets of texture coordinates: X and Y in one, and Z and
    /// the bitangent's sign in the other. So no other mesh pays for tangents.
    pub has_tangents: bool,

    /// The share of the dielectric's base that is glass, from 0 to 1.
    pub transmission: f32,
    /// What the base colour's alpha means. Glass is blended whatever this says.
    pub alpha: Alpha,
    /// 20 over the Abbe number of the glass.
    pub dispersion: f32,

    /// The depth of the volume below the surface, in its mesh's units.
    pub thickness: f32,
    /// The volume's attenuation coefficient for each colour, per unit of the model.
    pub absorption: Vec3,
    /// The model's units in one of the mesh's.
    pub mesh_scale: f32,
    /// The diagonal of the mesh's box, in its own units.
    pub mesh_diagonal: f32,

    /// The share of the base's scattered light that leaves on the other side, from 0 to 1.
    pub diffuse_transmission: f32,
    /// The colour of that light.
    pub diffuse_transmission_color: Vec3,

    /// The textures that multiply the factors.
    pub textures: [Option<Texture>; MAX_LAYER_TEXTURES],
    /// What each of those is for.
    pub texture_roles: [Option<TextureRole>; MAX_LAYER_TEXTURES],
}

/// Those of a material without any extension.
impl Default for Layers {
    fn default() -> Self {
        Self {
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            iridescence: 0.0,
            film_ior: 1.3,
            film_thickness_nm: [100.0, 400.0],
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            has_tangents: false,
            transmission: 0.0,
            alpha: Alpha::Opaque,
            dispersion: 0.0,
            thickness: 0.0,
            absorption: Vec3::ZERO,
            mesh_scale: 1.0,
            mesh_diagonal: 1.0,
            diffuse_transmission: 0.0,
            diffuse_transmission_color: Vec3::ONE,
            textures: [None; _],
            texture_roles: [None; _],
        }
    }
}

impl Layers {
    /// Gives a layer a texture, unless the layers have as many as they may.
    pub fn add_texture(&mut self, role: TextureRole, texture: Texture) {
        if let Some(slot) = self.textures.iter().position(Option::is_none) {
            self.textures[slot] = Some(texture);
            self.texture_roles[slot] = Some(role);
        }
    }

    /// The texture that has this role.
    pub fn texture(&self, role: TextureRole) -> Option<Texture> {
        self.textures[self.texture_roles.iter().position(|&known| known == Some(role))?]
    }

    /// Nothing but how much of it is glass, if any is.
    pub(crate) fn only_transmission(&self) -> Option<Self> {
        let mut glass = Self { transmission: self.transmission, alpha: self.alpha, ..Self::default() };
        if let Some(texture) = self.texture(TextureRole::Transmission) {
            glass.add_texture(TextureRole::Transmission, texture);
        }
        (self.transmission > 0.0).then_some(glass)
    }
}

/// What a layer's texture holds, and in which channels. Shaders know each by its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextureRole {
    /// Red.
    Transmission = 1,
    /// Red.
    Clearcoat,
    /// Green.
    ClearcoatRoughness,
    /// Tangent-space normals.
    ClearcoatNormal,
    /// sRGB.
    SheenColor,
    /// Alpha.
    SheenRoughness,
    /// Red.
    Iridescence,
    /// Green.
    FilmThickness,
    /// The direction in red and green, and the strength in blue.
    Anisotropy,
    /// Green.
    Thickness,
    /// Alpha.
    Specular,
    /// sRGB.
    SpecularColor,
    /// Alpha.
    DiffuseTransmission,
    /// sRGB.
    DiffuseTransmissionColor,
}

impl TextureRole {
    /// Whether its image is taken for sRGB. That changes no alpha, so a factor in the alpha of a colour needs no second image.
    pub(crate) fn is_srgb(self) -> bool {
        use TextureRole::*;
        matches!(
            self,
            SheenColor | SheenRoughness | Specular | SpecularColor | DiffuseTransmission | DiffuseTransmissionColor
        )
    }
}
