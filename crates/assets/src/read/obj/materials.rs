//! The materials that an OBJ file uses, translated from Phong's model to ours.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use image::RgbaImage;

use super::mtl::{self, Definition, Map};
use crate::model::{Alpha, Material, Model, Texture};
use crate::read::error::Result;
use crate::read::files::SideFiles;
use crate::read::maps::{MaskedImages, holds_normals};
use crate::read::{images, text};
use crate::srgb;

/// Adds those of `names` that the libraries define to `model`, and returns their indices.
pub(super) fn read(
    libraries: &[String],
    names: BTreeSet<Vec<u8>>,
    files: &mut SideFiles,
    model: &mut Model,
) -> Result<BTreeMap<Vec<u8>, u32>> {
    let mut wanted: BTreeMap<_, Option<Definition>> = names.into_iter().map(|name| (name, None)).collect();
    let mut is_complete = !libraries.is_empty();
    let mut seen = BTreeSet::new();
    for library in libraries.iter().flat_map(|argument| file_names(argument)).filter(|&name| seen.insert(name)) {
        let folder = &library[..library.rfind(['/', '\\']).map_or(0, |separator| separator + 1)];
        if let Err(cause) = files.open_or_beside(library).and_then(|file| mtl::parse(&file, folder, &mut wanted)) {
            model.warnings.push(format!("material library {library}: {cause}"));
            is_complete = false;
        }
    }

    let mut textures = Textures::load(wanted.values().flatten(), files, model)?;
    let mut indices = BTreeMap::new();
    for (name, definition) in &wanted {
        if let Some(definition) = definition {
            indices.insert(name.clone(), model.materials.len() as u32);
            let material = translate(definition, &mut textures, &mut model.images)?;
            if material.base_color.is_some_and(|color| color.w == 0.0) {
                model.warnings.push(format!("material {} cannot be seen: it has d 0", text::quoted(name)));
            }
            model.materials.push(material);
        } else if is_complete && !matches!(&name[..], b"" | b"(null)" | b"None") {
            let remedy = if name.is_ascii() { "" } else { "; save the model as UTF-8, and its library too" };
            model.warnings.push(format!("material {} is in no material library{remedy}", text::quoted(name)));
        }
    }
    images::drop_unused(model);
    Ok(indices)
}

/// By the standard spaces separate libraries, but most exporters write one name that may hold spaces.
fn file_names(argument: &str) -> Vec<&str> {
    let words = || argument.split_ascii_whitespace();
    if words().all(|word| word.to_lowercase().ends_with(".mtl")) { words().collect() } else { vec![argument] }
}

fn translate(definition: &Definition, textures: &mut Textures, images: &mut Vec<RgbaImage>) -> Result<Material> {
    let mut base_color_texture = textures.of(&definition.diffuse_map);
    let emissive_texture = textures.of(&definition.emissive_map);
    let opacity = opacity(definition);
    let mut alpha = match opacity {
        // Cut out, so that not even a highlight is left.
        0.0 => Alpha::Mask(0.5),
        1.0 => Alpha::Opaque,
        _ => Alpha::Blend,
    };
    if let (Some(color), Some(mask)) = (&mut base_color_texture, textures.of(&definition.opacity_map)) {
        color.image = textures.masked.get(color.image, mask.image, images)?;
        alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Mask(0.5) };
    }
    // Exporters mean a map to replace its colour: beside one, Maya writes black and 3ds Max grey.
    let tint = |texture: Option<Texture>, color: Option<Vec3>| texture.map(|_| Vec3::ONE).or(color.map(srgb::decode));
    let diffuse = tint(base_color_texture, definition.diffuse).or((opacity < 1.0).then_some(Vec3::ONE));
    // The Beckmann lobe that matches a Phong exponent n has the width sqrt(2 / (n + 2)), which is roughness squared.
    let from_shininess = definition.shininess.map(|exponent| (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25));
    let default = Material::default();
    Ok(Material {
        base_color: diffuse.map(|color| color.extend(opacity)),
        metallic: definition.metallic.unwrap_or(default.metallic).clamp(0.0, 1.0),
        roughness: definition.roughness.or(from_shininess).unwrap_or(default.roughness).clamp(0.0, 1.0),
        emissive: tint(emissive_texture, definition.emissive).unwrap_or_default(),
        normal_texture: textures.of(&definition.bump_map).filter(|map| holds_normals(&images[map.image as usize])),
        normal_scale: definition.bump_map.as_ref().map_or(1.0, |map| map.bump_scale),
        base_color_texture,
        emissive_texture,
        alpha,
        is_photographed: opacity == 1.0 && has_only_color(definition),
        ..default
    })
}

/// Whether it has no highlight, no glow and no map but of its colour, as the programs for photogrammetry write it.
fn has_only_color(definition: &Definition) -> bool {
    let is_black = |color: Option<Vec3>| color.is_none_or(|color| color == Vec3::ZERO);
    let is_matt = is_black(definition.specular)
        || definition.shininess.is_none_or(|exponent| exponent <= 1.0)
        || definition.is_without_highlights;
    let has_maps = definition.has_other_maps
        || [&definition.emissive_map, &definition.opacity_map, &definition.bump_map].iter().any(|map| map.is_some());
    is_matt && !has_maps && is_black(definition.emissive) && definition.roughness.or(definition.metallic).is_none()
}

fn opacity(definition: &Definition) -> f32 {
    match (definition.opacity, definition.transparency) {
        // Blender writes "d 0" where a map alone decides the opacity.
        (Some(..=0.0), _) if definition.opacity_map.is_some() => 1.0,
        (Some(opacity), _) => opacity.clamp(0.0, 1.0),
        (None, Some(transparency @ 0.0..1.0)) => 1.0 - transparency,
        // MeshLab writes "Tr 1" for opaque.
        (None, _) => 1.0,
    }
}

struct Textures<'a> {
    /// By folder and name.
    loaded: BTreeMap<(&'a str, &'a str), Option<Texture>>,
    masked: MaskedImages,
}

impl<'a> Textures<'a> {
    fn load(
        definitions: impl Iterator<Item = &'a Definition>,
        files: &mut SideFiles,
        model: &mut Model,
    ) -> Result<Self> {
        let maps = definitions.flat_map(|all| [&all.diffuse_map, &all.emissive_map, &all.opacity_map, &all.bump_map]);
        let keys: BTreeSet<_> = maps.flatten().map(|map| (&*map.folder, &*map.name)).collect();
        // Exporters disagree on whether a name is relative to the library or to the model.
        let open = |&(folder, name): &(&str, &str)| {
            let beside_library = (!folder.is_empty()).then(|| files.open(&format!("{folder}{name}")).ok()).flatten();
            (name.to_owned(), beside_library.map_or_else(|| files.open_or_beside(name), Ok))
        };
        let loaded = images::load(model, keys.iter().map(open).collect())?;
        Ok(Self { loaded: keys.into_iter().zip(loaded).collect(), masked: MaskedImages::default() })
    }

    fn of(&self, map: &Option<Map>) -> Option<Texture> {
        let map = map.as_ref()?;
        let texture = self.loaded[&(&*map.folder, &*map.name)]?;
        Some(Texture { wrap: [map.wrap; 2], image_from_uv: map.image_from_uv, ..texture })
    }
}
