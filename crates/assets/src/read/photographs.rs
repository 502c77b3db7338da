//! Telling a scan from a model that somebody has painted, in formats that do not say which they hold. A scan's colours
//! are photographed, and have their light in them already.

use std::collections::HashSet;

use glam::Vec2;

use crate::model::{Material, Mesh, Model};

/// A photograph has more colours than this, which is what the table of a colour map holds.
const MAX_PAINTED_COLORS: usize = 256;
/// The greatest and the least channel of its colours are no further apart than this on average. False colours are more vivid.
const MAX_MEAN_CHROMA: usize = 128;
/// The colours of no more than about this many vertices of a mesh are looked at.
const SAMPLED_VERTICES: usize = 1 << 16;
/// An atlas covers each point of the surface once, so its coordinates span at most one image and a margin.
const MAX_ATLAS_SPAN: f32 = 1.02;
/// A scan has a texture on at least this share of its triangles. The rest are those that no camera saw.
const MIN_TEXTURED_SHARE: f64 = 0.9;

/// The material of a file that names none. [`confirm`] decides whether it is photographed.
pub(super) fn bare_material() -> Material {
    Material { is_photographed: true, ..Material::default() }
}

/// Decides which materials are photographed. The reader has marked those that have nothing but a colour or a colour texture.
pub(super) fn confirm(model: &mut Model) {
    let Model { meshes, materials, .. } = model;
    let is_textured = |mesh: &&Mesh| materials[mesh.material as usize].base_color_texture.is_some();
    let is_in_atlas = |mesh: &Mesh| materials[mesh.material as usize].is_photographed && spans_one_image(&mesh.uvs);
    let textured = || meshes.iter().filter(is_textured).filter(|mesh| !mesh.triangles.is_empty());
    let textured_count: usize = textured().map(|mesh| mesh.triangles.len()).sum();
    let all_count: usize = meshes.iter().map(|mesh| mesh.triangles.len()).sum();
    let is_textured_scan =
        textured_count as f64 >= MIN_TEXTURED_SHARE * all_count as f64 && textured().all(is_in_atlas);

    let mut are_photographed = vec![false; materials.len()];
    for mesh in meshes.iter() {
        are_photographed[mesh.material as usize] |= match mesh.triangles.is_empty() {
            true => all_count == 0 && mesh.colors.iter().any(|&color| color != mesh.colors[0]),
            false if is_textured(&mesh) => is_textured_scan,
            false => has_natural_colors(&mesh.colors),
        };
    }
    for (material, is_photographed) in materials.iter_mut().zip(are_photographed) {
        material.is_photographed &= is_photographed;
    }
}

fn spans_one_image(uvs: &[Vec2]) -> bool {
    let least = uvs.iter().copied().reduce(Vec2::min);
    let greatest = uvs.iter().copied().reduce(Vec2::max);
    least.zip(greatest).is_some_and(|(least, greatest)| (greatest - least).max_element() <= MAX_ATLAS_SPAN)
}

fn has_natural_colors(colors: &[[u8; 4]]) -> bool {
    let sampled = colors.iter().step_by(colors.len().div_ceil(SAMPLED_VERTICES).max(1));
    let sampled = Vec::from_iter(sampled.map(|&[red, green, blue, _]| [red, green, blue]));
    let chroma = |&[red, green, blue]: &[u8; 3]| usize::from(red.max(green).max(blue) - red.min(green).min(blue));
    let is_muted = sampled.iter().map(chroma).sum::<usize>() <= MAX_MEAN_CHROMA * sampled.len();
    is_muted && HashSet::<[u8; 3]>::from_iter(sampled).len() > MAX_PAINTED_COLORS
}
