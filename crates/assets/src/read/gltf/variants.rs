//! KHR_materials_variants: named sets of materials, of which the user chooses one.

use gltf::json::Index;
use serde::Deserialize;

use super::document::{Document, List, extension};
use crate::model::Model;
use crate::read::cad::part_name;
use crate::read::error::{Result, invalid};

const EXTENSION: &str = "KHR_materials_variants";
/// An error names no more variants than this.
const MAX_LISTED: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variants {
    variants: List<Variant>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variant {
    name: String,
}

#[derive(Deserialize)]
struct Mappings {
    mappings: List<Mapping>,
}

/// The material that a primitive has in some variants.
#[derive(Deserialize)]
struct Mapping {
    material: u32,
    variants: List<usize>,
}

/// Lists the file's variants in `model`, and gives the document's primitives the materials of the `chosen` one.
pub(super) fn choose(document: &mut Document, chosen: Option<&str>, model: &mut Model) -> Result<()> {
    let Variants { variants } = extension(Some(&document.extensions), EXTENSION)?.unwrap_or_default();
    model.variants = variants.iter().map(|variant| part_name(&variant.name)).collect();
    let Some(chosen) = chosen else { return Ok(()) };
    if model.variants.is_empty() {
        // Files without variants are often shown beside one that has some.
        model.warnings.push(format!("it has no variants, so it is not shown as {chosen:?}"));
        return Ok(());
    }

    let variant = find(&model.variants, chosen)?;
    for primitive in document.meshes.0.iter_mut().flat_map(|mesh| &mut mesh.primitives.0) {
        let extensions = primitive.extensions.as_ref().map(|all| &all.others);
        let Some(Mappings { mappings }) = extension(extensions, EXTENSION)? else { continue };
        if let Some(mapping) = mappings.iter().find(|mapping| mapping.variants.contains(&variant)) {
            primitive.material = Some(Index::new(mapping.material));
        }
    }
    Ok(())
}

fn find(names: &[String], chosen: &str) -> Result<usize> {
    let exact = names.iter().position(|name| name == chosen);
    exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(chosen))).ok_or_else(|| {
        let listed = Vec::from_iter(names.iter().take(MAX_LISTED).map(|name| format!("{name:?}"))).join(", ");
        let more = if names.len() > MAX_LISTED { " and more, which \"cyclorama inspect\" lists" } else { "" };
        invalid!("it has no variant {chosen:?}; it has {listed}{more}")
    })
}
