//! The materials that an FBX file draws with. ufbx maps each program's shaders to one set of terms.

use std::collections::BTreeMap;
use std::path::Path;

use glam::Vec3;
use image::RgbaImage;
use ufbx::{Exporter, MaterialMap, Node, Scene};

use super::textures::{Textures, file_texture};
use crate::model::{Alpha, Material, Model, Texture};
use crate::read::cad::part_name;
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::maps::{holds_normals, is_cutout};
use crate::read::{images, limits};
use crate::srgb;

/// Glass that lets all light through is drawn this opaque, so that it can be seen.
const LEAST_GLASS_OPACITY: f32 = 0.2;

/// A material as a mesh uses it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    /// Index into [`Model::materials`]. The first is for faces without a material.
    pub material: u32,
    /// The name of the texture coordinates that its colour uses.
    pub uv_set: String,
}

/// By ufbx's number for each material.
pub(super) struct Materials(BTreeMap<u32, Binding>);

impl Materials {
    /// Adds those of the `drawn` nodes to `model`.
    pub fn read(scene: &Scene, drawn: &[&Node], path: &Path, files: &mut SideFiles, model: &mut Model) -> Result<Self> {
        let used = drawn.iter().flat_map(|node| &node.materials).map(|source| (source.element.typed_id, source));
        let used: BTreeMap<u32, &ufbx::Material> = used.collect();
        limits::MATERIALS.check(used.len() as u64)?;
        let maps = used.values().flat_map(|source| {
            let pbr = &source.pbr;
            [&pbr.base_color, &pbr.emission_color, &pbr.normal_map].into_iter().chain(opacity_maps(source))
        });
        let mut textures = Textures::load(scene, maps, path, files, model)?;

        model.materials.push(Material::default());
        let mut bindings = BTreeMap::new();
        for (id, source) in used {
            let uv_set = file_texture(&source.pbr.base_color).map(|texture| part_name(&texture.uv_set));
            bindings.insert(id, Binding { material: model.materials.len() as u32, uv_set: uv_set.unwrap_or_default() });
            let material = translate(scene, source, &mut textures, &mut model.images)?;
            model.materials.push(material);
        }
        images::drop_unused(model);
        Ok(Self(bindings))
    }

    /// Those of a node, in the order by which its mesh refers to them. There is at least one.
    pub fn of(&self, node: &Node) -> Vec<Binding> {
        if node.materials.is_empty() {
            return vec![Binding::default()];
        }
        node.materials.iter().map(|source| self.0[&source.element.typed_id].clone()).collect()
    }
}

fn translate(
    scene: &Scene,
    source: &ufbx::Material,
    textures: &mut Textures,
    images: &mut Vec<RgbaImage>,
) -> Result<Material> {
    let pbr = &source.pbr;
    // The format does not say how colours are encoded. Blender, Maya and physical shaders work in linear light.
    let is_linear = source.features.pbr.enabled
        || matches!(scene.metadata.exporter, Exporter::BlenderBinary | Exporter::BlenderAscii)
        || scene.metadata.original_application.name.contains("Maya");
    // A texture replaces its colour, beside which Maya writes black and 3ds Max grey.
    let tint = |texture: Option<Texture>, map: &MaterialMap, factor: &MaterialMap| match texture {
        Some(_) => Some(Vec3::ONE),
        None => color(map).map(|own| if is_linear { own } else { srgb::decode(own) } * share(factor).unwrap_or(1.0)),
    };

    let mut base_color_texture = textures.of(&pbr.base_color);
    let emissive_texture = textures.of(&pbr.emission_color);
    let mut opacity = opacity(source);
    let mut alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Opaque };
    let mask = opacity_maps(source).into_iter().find_map(|map| textures.of(map));
    if let (Some(color), Some(mask)) = (&mut base_color_texture, mask) {
        color.image = textures.masked.get(color.image, mask.image, images)?;
        opacity = 1.0;
        alpha = if is_cutout(&images[color.image as usize]) { Alpha::Mask(0.5) } else { Alpha::Blend };
    }
    let base_color = tint(base_color_texture, &pbr.base_color, &pbr.base_factor);
    let default = Material::default();
    Ok(Material {
        base_color: base_color.or((opacity < 1.0).then_some(Vec3::ONE)).map(|color| color.extend(opacity)),
        metallic: share(&pbr.metalness).filter(|_| pbr.metalness.texture.is_none()).unwrap_or(default.metallic),
        roughness: share(&pbr.roughness).filter(|_| pbr.roughness.texture.is_none()).unwrap_or(default.roughness),
        emissive: tint(emissive_texture, &pbr.emission_color, &pbr.emission_factor).unwrap_or_default(),
        normal_texture: textures.of(&pbr.normal_map).filter(|map| holds_normals(&images[map.image as usize])),
        base_color_texture,
        emissive_texture,
        alpha,
        ..default
    })
}

fn opacity(source: &ufbx::Material) -> f32 {
    if source.features.pbr.enabled {
        let transmission = share(&source.pbr.transmission_factor).unwrap_or(0.0);
        return share(&source.pbr.opacity).unwrap_or(1.0) * (1.0 - transmission).max(LEAST_GLASS_OPACITY);
    }
    // Programs disagree on the factor and the colour of transparency, but most also write this.
    let stated = source.element.props.find_prop("Opacity").map(|property| property.value_vec4.x as f32);
    let factor = share(&source.fbx.transparency_factor).unwrap_or(0.0);
    let transparency = factor * color(&source.fbx.transparency_color).map_or(1.0, |own| own.element_sum() / 3.0);
    let opacity = stated.or(share(&source.pbr.opacity)).unwrap_or(1.0 - transparency);
    // Some write full transparency for an opaque material.
    if opacity > 0.0 { opacity.min(1.0) } else { 1.0 }
}

fn opacity_maps(source: &ufbx::Material) -> [&MaterialMap; 3] {
    [&source.pbr.opacity, &source.fbx.transparency_color, &source.fbx.transparency_factor]
}

/// A number from 0 to 1.
fn share(map: &MaterialMap) -> Option<f32> {
    (map.has_value && map.value_vec4.x.is_finite()).then(|| map.value_vec4.x.clamp(0.0, 1.0) as f32)
}

fn color(map: &MaterialMap) -> Option<Vec3> {
    let color = Vec3::from([map.value_vec4.x, map.value_vec4.y, map.value_vec4.z].map(|channel| channel as f32));
    (map.has_value && color.is_finite()).then(|| color.clamp(Vec3::ZERO, Vec3::ONE))
}
