//! The extensions that add layers to a material. A value of the wrong type is refused, and one out of range is clamped.

use std::ops::RangeInclusive;

use glam::{DVec3, Vec3};
use gltf::json::texture::Info;
use serde::Deserialize;

use super::document::{Extensions, extension};
use crate::bounds::Bounds;
use crate::model::{Layers, Model, TextureRole};
use crate::read::error::{Result, invalid};
use crate::read::limits;

/// Beyond this, numbers without an upper limit make no difference.
const HUGE: f32 = 1e6;
const FRACTION: RangeInclusive<f32> = 0.0..=1.0;
const LENGTH: RangeInclusive<f32> = 0.0..=limits::COORDINATE;
/// A volume that lets none of a colour through would have an infinite coefficient.
const LEAST_ATTENUATION_COLOR: f32 = 1e-6;

/// The layers of a material, and the textures that it names for them.
#[derive(Default)]
pub(super) struct Written {
    pub layers: Layers,
    /// The most telling come first.
    pub textures: Vec<(TextureRole, Info)>,
}

/// A layer that is switched off keeps its defaults, and its textures are not named.
pub(super) fn read(extensions: Option<&Extensions>) -> Result<Written> {
    let mut written = Written::default();
    let of = |name| Extension::of(extensions, name);
    written.read_transmission(&of("KHR_materials_transmission")?)?;
    written.read_clearcoat(&of("KHR_materials_clearcoat")?)?;
    written.read_sheen(&of("KHR_materials_sheen")?)?;
    written.read_iridescence(&of("KHR_materials_iridescence")?)?;
    written.read_anisotropy(&of("KHR_materials_anisotropy")?)?;
    written.read_diffuse_transmission(&of("KHR_materials_diffuse_transmission")?)?;
    written.read_volume(&of("KHR_materials_volume")?, &of("KHR_materials_dispersion")?)?;
    written.read_specular(&of("KHR_materials_specular")?, &of("KHR_materials_ior")?)?;
    Ok(written)
}

impl Written {
    fn name_texture(&mut self, extension: &Extension, key: &str, role: TextureRole) -> Result<()> {
        self.textures.extend(extension.get(key)?.map(|info| (role, info)));
        Ok(())
    }

    fn read_transmission(&mut self, glass: &Extension) -> Result<()> {
        self.layers.transmission = glass.number("transmissionFactor", 0.0, FRACTION)?;
        if self.layers.transmission == 0.0 {
            return Ok(());
        }
        self.name_texture(glass, "transmissionTexture", TextureRole::Transmission)
    }

    fn read_clearcoat(&mut self, coat: &Extension) -> Result<()> {
        #[derive(Deserialize)]
        struct NormalInfo {
            scale: Option<f32>,
        }
        self.layers.clearcoat = coat.number("clearcoatFactor", 0.0, FRACTION)?;
        if self.layers.clearcoat == 0.0 {
            return Ok(());
        }
        self.layers.clearcoat_roughness = coat.number("clearcoatRoughnessFactor", 0.0, FRACTION)?;
        let scale = coat.get::<NormalInfo>("clearcoatNormalTexture")?.and_then(|info| info.scale);
        self.layers.clearcoat_normal_scale = scale.unwrap_or(1.0).clamp(-HUGE, HUGE);
        self.name_texture(coat, "clearcoatTexture", TextureRole::Clearcoat)?;
        self.name_texture(coat, "clearcoatRoughnessTexture", TextureRole::ClearcoatRoughness)?;
        self.name_texture(coat, "clearcoatNormalTexture", TextureRole::ClearcoatNormal)
    }

    fn read_sheen(&mut self, sheen: &Extension) -> Result<()> {
        self.layers.sheen_color = sheen.color("sheenColorFactor", 0.0, FRACTION)?;
        if self.layers.sheen_color == Vec3::ZERO {
            return Ok(());
        }
        self.layers.sheen_roughness = sheen.number("sheenRoughnessFactor", 0.0, FRACTION)?;
        self.name_texture(sheen, "sheenColorTexture", TextureRole::SheenColor)?;
        self.name_texture(sheen, "sheenRoughnessTexture", TextureRole::SheenRoughness)
    }

    fn read_iridescence(&mut self, film: &Extension) -> Result<()> {
        self.layers.iridescence = film.number("iridescenceFactor", 0.0, FRACTION)?;
        if self.layers.iridescence == 0.0 {
            return Ok(());
        }
        let [minimum, maximum] = self.layers.film_thickness_nm;
        self.layers.film_thickness_nm = [
            film.number("iridescenceThicknessMinimum", minimum, 0.0..=HUGE)?,
            film.number("iridescenceThicknessMaximum", maximum, 0.0..=HUGE)?,
        ];
        self.layers.film_ior = film.number("iridescenceIor", self.layers.film_ior, 1.0..=HUGE)?;
        self.name_texture(film, "iridescenceTexture", TextureRole::Iridescence)?;
        self.name_texture(film, "iridescenceThicknessTexture", TextureRole::FilmThickness)
    }

    fn read_anisotropy(&mut self, grooves: &Extension) -> Result<()> {
        self.layers.anisotropy = grooves.number("anisotropyStrength", 0.0, FRACTION)?;
        if self.layers.anisotropy == 0.0 {
            return Ok(());
        }
        self.layers.anisotropy_rotation = grooves.number("anisotropyRotation", 0.0, -HUGE..=HUGE)?;
        self.name_texture(grooves, "anisotropyTexture", TextureRole::Anisotropy)
    }

    fn read_diffuse_transmission(&mut self, leaf: &Extension) -> Result<()> {
        self.layers.diffuse_transmission = leaf.number("diffuseTransmissionFactor", 0.0, FRACTION)?;
        if self.layers.diffuse_transmission == 0.0 {
            return Ok(());
        }
        self.layers.diffuse_transmission_color = leaf.color("diffuseTransmissionColorFactor", 1.0, FRACTION)?;
        self.name_texture(leaf, "diffuseTransmissionTexture", TextureRole::DiffuseTransmission)?;
        self.name_texture(leaf, "diffuseTransmissionColorTexture", TextureRole::DiffuseTransmissionColor)
    }

    /// A volume counts only if light gets into it, so both kinds of transmission have been read.
    fn read_volume(&mut self, volume: &Extension, dispersion: &Extension) -> Result<()> {
        let thickness = volume.number("thicknessFactor", 0.0, LENGTH)?;
        if thickness == 0.0 || self.layers.transmission + self.layers.diffuse_transmission == 0.0 {
            return Ok(());
        }
        self.layers.thickness = thickness;
        self.layers.dispersion = dispersion.number("dispersion", 0.0, 0.0..=HUGE)?;
        let color = volume.color("attenuationColor", 1.0, LEAST_ATTENUATION_COLOR..=1.0)?;
        // The distance must be above zero. Without one, the volume absorbs nothing.
        let distance = volume.number("attenuationDistance", 0.0, LENGTH)?;
        if distance > 0.0 {
            self.layers.absorption = color.map(|share| (-share.ln() / distance).min(limits::COORDINATE));
        }
        self.name_texture(volume, "thicknessTexture", TextureRole::Thickness)
    }

    fn read_specular(&mut self, specular: &Extension, ior: &Extension) -> Result<()> {
        // An index of zero stands for infinity.
        let ior = ior.number("ior", self.layers.ior, -1.0..=HUGE)?;
        self.layers.ior = if ior == 0.0 { HUGE } else { ior.max(1.0) };
        self.layers.specular = specular.number("specularFactor", 1.0, FRACTION)?;
        self.layers.specular_color = specular.color("specularColorFactor", 1.0, 0.0..=HUGE)?;
        self.name_texture(specular, "specularTexture", TextureRole::Specular)?;
        self.name_texture(specular, "specularColorTexture", TextureRole::SpecularColor)
    }
}

/// One extension of a material. It has no fields if the material lacks it.
struct Extension {
    name: &'static str,
    fields: Extensions,
}

impl Extension {
    fn of(extensions: Option<&Extensions>, name: &'static str) -> Result<Self> {
        Ok(Self { name, fields: extension(extensions, name)?.unwrap_or_default() })
    }

    fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        let value = self.fields.get(key).map_or(Ok(None), Option::deserialize);
        value.map_err(|error| invalid!("{}: {key}: {error}", self.name))
    }

    fn number(&self, key: &str, default: f32, range: RangeInclusive<f32>) -> Result<f32> {
        Ok(self.get(key)?.unwrap_or(default).clamp(*range.start(), *range.end()))
    }

    fn color(&self, key: &str, default: f32, range: RangeInclusive<f32>) -> Result<Vec3> {
        let color = self.get(key)?.unwrap_or(Vec3::splat(default));
        Ok(color.map(|value| value.clamp(*range.start(), *range.end())))
    }
}

/// Gives each mesh that has a volume a material of its own, which knows the mesh's size and the mean scale of its instances.
pub(super) fn fit_volumes(model: &mut Model) -> Result<()> {
    if model.materials.iter().flat_map(|material| &material.layers).all(|layers| layers.thickness == 0.0) {
        return Ok(());
    }
    let mut scale_sums = vec![0.0; model.meshes.len()];
    let mut instance_counts = vec![0_u32; model.meshes.len()];
    for (instance, model_from_mesh) in model.placements() {
        let lengths = DVec3::from([0, 1, 2].map(|axis| model_from_mesh.matrix3.col(axis).length()));
        scale_sums[instance.mesh as usize] += lengths.element_sum() / 3.0;
        instance_counts[instance.mesh as usize] += 1;
    }

    for (index, mesh) in model.meshes.iter_mut().enumerate() {
        let mut material = model.materials[mesh.material as usize].clone();
        let Some(layers) = material.layers.as_mut().filter(|layers| layers.thickness > 0.0) else { continue };
        let bounds = Bounds::around(mesh.positions.iter().map(|position| position.as_dvec3())).unwrap_or_default();
        let scale = scale_sums[index] / f64::from(instance_counts[index].max(1));
        layers.mesh_scale = (scale as f32).min(limits::COORDINATE);
        layers.mesh_diagonal = bounds.size().length() as f32;
        limits::MATERIALS.check(model.materials.len() as u64 + 1)?;
        mesh.material = model.materials.len() as u32;
        model.materials.push(material);
    }
    Ok(())
}
