//! Wavefront OBJ with its material libraries.

mod attributes;
mod groups;
mod materials;
mod mtl;
mod statements;

use std::collections::BTreeSet;

use self::attributes::Attributes;
use self::groups::{ABSENT, Groups, Triangles};
use super::error::Result;
use super::faces::{Seams, place_once};
use super::files::SideFiles;
use super::limits::collect;
use super::{Contents, text};
use crate::model::{Material, Mesh, Model};

pub(super) fn read(file: &[u8], files: &mut SideFiles) -> Result<Contents> {
    let file = text::plain(file)?;
    let blocks = statements::blocks(file);
    let attributes = Attributes::read(file, &blocks)?;
    let Groups { by_style, libraries, left_out } = Groups::read(file, &blocks, &attributes)?;
    let listed_vertices = attributes.shared.positions.len();

    let mut model = Model { materials: vec![Material::default()], ..Model::default() };
    if by_style.is_empty() {
        model.warnings.push("it has no faces, so its vertices are shown as points".into());
        let Attributes { shared, normals, .. } = attributes;
        let normals = if normals.len() == listed_vertices { normals } else { Vec::new() };
        return place_once(model, vec![Mesh { normals, ..shared }], listed_vertices);
    }
    if left_out > 0 {
        model.warnings.push(format!("lines, points and curved surfaces are left out (statements: {left_out})"));
    }

    let names: BTreeSet<_> = by_style.keys().filter_map(|style| style.material.clone()).collect();
    let materials = materials::read(&libraries, names, files, &mut model)?;
    let (styles, groups): (Vec<_>, Vec<_>) = by_style.into_iter().unzip();
    let mut meshes = meshes(attributes, groups)?;
    for (mesh, style) in meshes.iter_mut().zip(styles) {
        mesh.material = style.material.and_then(|name| materials.get(&name).copied()).unwrap_or(0);
        // By the standard smoothing starts off, but scanners never turn it on.
        mesh.faceted = style.is_smooth == Some(false);
        // A texture already holds the colours of a scan.
        if model.materials[mesh.material as usize].base_color_texture.is_some() {
            mesh.colors = Vec::new();
        }
    }
    place_once(model, meshes, listed_vertices)
}

/// One for each group.
fn meshes(attributes: Attributes, mut groups: Vec<Triangles>) -> Result<Vec<Mesh>> {
    let counts = attributes.counts();
    let Attributes { shared, uvs, normals, .. } = attributes;

    // A scan is one group whose three lists run in step, and needs no copying.
    if let [Triangles(lists)] = &mut groups[..]
        && (1..3).all(|list| lists[list].is_empty() || counts[list] == counts[0] && lists[list] == lists[0])
    {
        let uvs = if lists[1].is_empty() { Vec::new() } else { uvs };
        let normals = if lists[2].is_empty() { Vec::new() } else { normals };
        return Ok(vec![Mesh { triangles: std::mem::take(&mut lists[0]), uvs, normals, ..shared }]);
    }

    let mut seams = Seams::new(&shared);
    let mesh = |Triangles(lists): Triangles| {
        let corners = |triangle: usize| {
            let [position, uv, normal] = [0, 1, 2].map(|list| *lists[list].get(triangle).unwrap_or(&[ABSENT; 3]));
            [0, 1, 2].map(|corner| (position[corner], [uv[corner], normal[corner]]))
        };
        let (mut mesh, keys) = seams.split((0..lists[0].len()).map(corners))?;
        if !lists[1].is_empty() {
            mesh.uvs = collect(keys.iter().map(|&[uv, _]| uvs.get(uv as usize).copied().unwrap_or_default()))?;
        }
        if !lists[2].is_empty() {
            mesh.normals =
                collect(keys.iter().map(|&[_, normal]| normals.get(normal as usize).copied().unwrap_or_default()))?;
        }
        Ok(mesh)
    };
    groups.into_iter().map(mesh).collect()
}
