//! An FBX mesh into one mesh for each of its materials.

use glam::{Vec2, Vec3, Vec4};
use ufbx::List;

use super::materials::Binding;
use super::skins::Skinning;
use super::vector;
use crate::model::{Mesh, Model};
use crate::read::error::{Result, invalid};
use crate::read::faces::Seams;
use crate::read::limits::{self, collect, reserve};
use crate::read::polygon::Triangulator;
use crate::read::vertices::{make_finite, origin_near};

/// What a face gives each of its corners.
#[derive(Clone, Copy, PartialEq)]
struct Corner {
    /// The file's own number of its vertex.
    vertex: u32,
    normal: Vec3,
    uv: Vec2,
    color: [u8; 4],
}

/// Adds the meshes to `model`, and returns their indices. `materials` is not empty.
pub(super) fn add(
    source: &ufbx::Mesh,
    materials: &[Binding],
    skinning: Option<&Skinning>,
    model: &mut Model,
) -> Result<Vec<u32>> {
    limits::VERTICES.check(source.num_indices as u64)?;
    // These are the plain positions where nothing deforms the mesh.
    let positions = collect(source.skinned_position.values.iter().copied().map(vector))?;
    let origin = origin_near(&positions[..positions.len().min(1024)]).unwrap_or_default();
    let positions = collect(positions.into_iter().map(|position| (position - origin).as_vec3()))?;
    let shared = Mesh { origin, positions, ..Mesh::default() };
    let vertices = &source.skinned_position.indices;
    if vertices.len() < source.num_indices || vertices.iter().any(|&vertex| vertex as usize >= shared.positions.len()) {
        return Err(invalid!("a face has a corner that is no vertex"));
    }

    let mut seams = Seams::new(&shared);
    let mut indices = Vec::new();
    for part in source.material_parts.iter().filter(|part| part.num_triangles > 0) {
        let binding = materials.get(part.index as usize).unwrap_or(&materials[0]);
        let uv_set = source.uv_sets.iter().find(|set| *set.name == *binding.uv_set);
        let uvs = uv_set.map_or(&source.vertex_uv, |set| &set.vertex_uv);
        let triangles = triangulate(source, part, &shared.positions)?;
        let corners = triangles.iter().map(|places| places.map(|place| (vertices[place], corner(source, uvs, place))));
        let (mut mesh, triangles, corners) = seams.split(corners)?;
        mesh.triangles = triangles;
        mesh.material = binding.material;
        if source.skinned_normal.exists {
            mesh.normals = collect(corners.iter().map(|corner| corner.normal))?;
        }
        if uvs.exists {
            mesh.uvs = collect(corners.iter().map(|corner| corner.uv))?;
        }
        if source.vertex_color.exists {
            mesh.colors = collect(corners.iter().map(|corner| corner.color))?;
        }
        make_finite(&mut mesh)?;
        if let Some(skinning) = skinning.filter(|_| mesh.positions.len() == corners.len()) {
            mesh.deformation = skinning.deformation(&mesh, corners.iter().map(|corner| corner.vertex))?.map(Box::new);
            if mesh.deformation.is_none() {
                model.warnings.push("a skin is not animated: its rest pose flattens its mesh".into());
            }
        }
        indices.push(model.meshes.len() as u32);
        reserve(&mut model.meshes, 1)?;
        model.meshes.push(mesh);
    }
    Ok(indices)
}

/// Returns the corners of each triangle, as places in the mesh's list of all corners.
fn triangulate(source: &ufbx::Mesh, part: &ufbx::MeshPart, positions: &[Vec3]) -> Result<Vec<[usize; 3]>> {
    let mut triangulator = Triangulator::default();
    let mut triangles = Vec::new();
    reserve(&mut triangles, part.num_triangles)?;
    for &face in &part.face_indices {
        let face = source.faces[face as usize];
        limits::CORNERS.check(face.num_indices.into())?;
        let first = face.index_begin as usize;
        let vertices = &(*source.skinned_position.indices)[first..][..face.num_indices as usize];
        let cut = triangulator.cut(vertices.iter().map(|&vertex| positions[vertex as usize]))?;
        triangles.extend(cut.iter().map(|corners| corners.map(|corner| first + corner)));
    }
    Ok(triangles)
}

fn corner(source: &ufbx::Mesh, uvs: &ufbx::VertexVec2, place: usize) -> Corner {
    let normal = value(&source.skinned_normal.values, &source.skinned_normal.indices, place);
    let uv = value(&uvs.values, &uvs.indices, place);
    let color = value(&source.vertex_color.values, &source.vertex_color.indices, place);
    let color = color.map_or(Vec4::ONE, |color| Vec4::from([color.x, color.y, color.z, color.w].map(|own| own as f32)));
    Corner {
        vertex: source.skinned_position.indices[place],
        normal: normal.map_or(Vec3::ZERO, |normal| vector(normal).as_vec3()),
        // In FBX, V points up.
        uv: uv.map_or(Vec2::ZERO, |uv| Vec2::new(uv.x as f32, 1.0 - uv.y as f32)),
        color: color.to_array().map(|channel| (255.0 * channel + 0.5) as u8),
    }
}

fn value<T: Copy>(values: &List<T>, indices: &List<u32>, place: usize) -> Option<T> {
    values.get(*indices.get(place)? as usize).copied()
}
