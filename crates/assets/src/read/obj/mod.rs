//! Wavefront OBJ with its material libraries.

mod attributes;
mod groups;
mod materials;
mod mtl;
mod parts;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use self::attributes::Attributes;
use self::groups::{ABSENT, Group, Groups, Style, Triangles};
use super::error::Result;
use super::faces::{Seams, place_in_parts, place_once};
use super::files::SideFiles;
use super::limits::collect;
use super::{Contents, lines, photographs, text};
use crate::model::{Mesh, Model};

pub(super) fn read(file: &[u8], files: &mut SideFiles) -> Result<Contents> {
    let decoded = cyclorama_files::text(file);
    let file = text::plain(decoded.as_bytes())?;
    let blocks = statements::blocks(file);
    let attributes = Attributes::read(file, &blocks)?;
    let listed_vertices = attributes.shared.positions.len();
    let mut groups = Groups::read(file, &blocks, &attributes, true)?;
    if !parts::can_divide(&groups.by_style, listed_vertices)? {
        groups.by_style.clear();
        groups = Groups::read(file, &blocks, &attributes, false)?;
    }
    let Groups { mut by_style, libraries, left_out, bad_indices } = groups;

    let mut model = Model { materials: vec![photographs::bare_material()], ..Model::default() };
    model.warnings.extend(lines::bad_index_warning(bad_indices));
    if by_style.is_empty() {
        model.warnings.push("it has no faces, so its vertices are shown as points".into());
        let Attributes { shared, normals, .. } = attributes;
        let normals = if normals.len() == listed_vertices { normals } else { Vec::new() };
        return place_once(model, vec![Mesh { normals, ..shared }], listed_vertices);
    }
    if left_out > 0 {
        model
            .warnings
            .push(format!("curves, curved surfaces and incomplete faces are left out (statements: {left_out})"));
    }

    let names: BTreeSet<_> = by_style.keys().filter_map(|style| style.material.clone()).collect();
    let materials = materials::read(&libraries, names, files, &mut model)?;
    let material_of = |style: &Style| style.material.as_ref().and_then(|name| materials.get(name)).map_or(0, |&at| at);
    let mut loose = lines_and_points(&attributes.shared, &mut by_style, material_of)?;

    let faces = by_style.into_iter().map(|(style, group)| (style, group.triangles));
    let (styles, groups): (Vec<_>, Vec<_>) = faces.filter(|(_, Triangles(lists))| !lists[0].is_empty()).unzip();
    let mut meshes = meshes(attributes, groups)?;
    let joints = parts::add(&styles, &mut model)?;
    for (mesh, style) in meshes.iter_mut().zip(styles) {
        mesh.material = material_of(&style);
        // By the standard smoothing starts off, but scanners never turn it on.
        mesh.faceted = style.is_smooth == Some(false);
        // A texture already holds the colours of a scan.
        if model.materials[mesh.material as usize].base_color_texture.is_some() {
            mesh.colors = Vec::new();
        }
    }
    meshes.append(&mut loose);
    place_in_parts(model, meshes, &joints, listed_vertices)
}

/// A mesh for the lines of each group, and one for its points. Some of them may be empty.
fn lines_and_points(
    shared: &Mesh,
    groups: &mut BTreeMap<Style, Group>,
    material_of: impl Fn(&Style) -> u32,
) -> Result<Vec<Mesh>> {
    if groups.values().all(|group| group.lines.is_empty() && group.points.is_empty()) {
        return Ok(Vec::new());
    }
    // An outline in a material of its own is meant to be seen. One in the faces' material only repeats their edges.
    let mut by_material = BTreeMap::<u32, (Vec<_>, Vec<_>)>::new();
    for (style, group) in groups.iter_mut() {
        let (lines, triangles) = by_material.entry(material_of(style)).or_default();
        lines.append(&mut group.lines);
        triangles.push(&group.triangles.0[0]);
    }
    let mut all_lines = Vec::new();
    for (material, (mut lines, triangles)) in by_material {
        lines::drop_face_edges(&mut lines, triangles.into_iter().flatten())?;
        all_lines.push((material, lines));
    }

    let mut seams = Seams::new(shared);
    let mut meshes = Vec::new();
    for (material, lines) in &all_lines {
        meshes.push(Mesh { material: *material, ..lines::lines_mesh(&mut seams, lines)? });
    }
    for (style, group) in groups.iter() {
        let points = lines::points_mesh(&mut seams, group.points.iter().copied())?;
        meshes.push(Mesh { material: material_of(style), ..points });
    }
    // With nothing but lines, the vertices that they do not use are still a point cloud.
    if groups.values().all(|group| group.triangles.0[0].is_empty() && group.points.is_empty()) {
        let unused = lines::unused(shared.positions.len(), all_lines.iter().flat_map(|(_, lines)| lines));
        meshes.push(lines::points_mesh(&mut seams, unused)?);
    }
    Ok(meshes)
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
        let (mut mesh, triangles, keys) = seams.split((0..lists[0].len()).map(corners))?;
        if !lists[1].is_empty() {
            mesh.uvs = collect(keys.iter().map(|&[uv, _]| uvs.get(uv as usize).copied().unwrap_or_default()))?;
        }
        if !lists[2].is_empty() {
            mesh.normals =
                collect(keys.iter().map(|&[_, normal]| normals.get(normal as usize).copied().unwrap_or_default()))?;
        }
        Ok(Mesh { triangles, ..mesh })
    };
    groups.into_iter().map(mesh).collect()
}
