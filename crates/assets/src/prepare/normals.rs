//! Normals for vertices that have none.

use glam::Vec3;
use rayon::prelude::*;

use super::shells::Shells;
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::format::{Vertex, pack_normal, unpack_normal};

/// Faces that meet at more than this keep a hard edge.
pub(super) const HARD_EDGE_DEGREES: f32 = 40.0;
/// Joins only faces of one plane.
pub(super) const FLAT_DEGREES: f32 = 0.5;
/// Comparing every pair of faces at the hub of a larger fan would take too long; they keep their own normals.
const MAX_FAN: usize = 256;

/// Any normal does for a vertex whose faces have no area, but shading needs one.
fn pack_or_up(normal: Vec3) -> u32 {
    Some(pack_normal(normal)).filter(|&packed| packed != 0).unwrap_or_else(|| pack_normal(Vec3::Y))
}

/// Reverses the normals that point against the winding, which is how shading tells front from back.
///
/// A shell decides as a whole, since single normals of a noisy scan rightly disagree with their faces. Where its faces
/// were wound both ways, its normals may have been made from them, and each decides alone.
pub(super) fn face_as_wound(geometry: &mut Geometry, triangles: &[[u32; 3]], shells: &Shells) {
    let vertices = &mut geometry.vertices;
    let mut agreements = vec![0.0; vertices.len()];
    for triangle in triangles {
        let normal = Triangle::of(vertices, triangle).vector_area();
        for v in triangle.map(|v| v as usize) {
            agreements[v] += normal.dot(unpack_normal(vertices[v].normal));
        }
    }

    let mut is_reversed = vec![false; vertices.len()];
    for (members, was_mixed) in shells.iter() {
        let corners = || members.iter().flat_map(|&member| triangles[member as usize]).map(|v| v as usize);
        let is_mostly_opposed = 2 * corners().filter(|&v| agreements[v] < 0.0).count() > 3 * members.len();
        corners().for_each(|v| is_reversed[v] = if was_mixed { agreements[v] < 0.0 } else { is_mostly_opposed });
    }
    let reversed = vertices.par_iter_mut().zip(is_reversed).filter(|&(_, is_reversed)| is_reversed);
    reversed.for_each(|(vertex, _)| vertex.normal = pack_normal(-unpack_normal(vertex.normal)));
}

/// Gives each vertex without a normal the mean of the faces at its position, weighted by area.
pub(super) fn fill_smooth(geometry: &mut Geometry, triangles: &[[u32; 3]]) {
    let Geometry { vertices, sites, .. } = geometry;
    if vertices.iter().all(|vertex| vertex.normal != 0) {
        return;
    }
    let mut sums = vec![Vec3::ZERO; vertices.len()];
    for triangle in triangles {
        let normal = Triangle::of(vertices, triangle).vector_area();
        triangle.iter().for_each(|&v| sums[sites[v as usize] as usize] += normal);
    }
    let missing = vertices.par_iter_mut().zip(&*sites).filter(|(vertex, _)| vertex.normal == 0);
    missing.for_each(|(vertex, &site)| vertex.normal = pack_or_up(sums[site as usize]));
}

/// Gives each corner the mean of the faces around it that lie within `degrees` of its own, weighted by their angles
/// (Thürmer and Wüthrich 1998), and splits the vertices whose corners then differ.
pub(super) fn crease(geometry: &mut Geometry, triangles: &mut [[u32; 3]], degrees: f32) {
    let Geometry { vertices, sites, .. } = geometry;
    let site = |corner: u32| sites[triangles.as_flattened()[corner as usize] as usize];
    let mut corners: Vec<u32> = (0..3 * triangles.len() as u32).collect();
    corners.par_sort_unstable_by_key(|&corner| (site(corner), corner));

    let min_cosine = degrees.to_radians().cos();
    let face = |&corner: &u32| {
        let triangle = &triangles[corner as usize / 3];
        let [a, b, c] = [0, 1, 2].map(|step| vertices[triangle[(corner as usize + step) % 3] as usize].position);
        let (along, across) = ((b - a).normalize_or_zero(), (c - a).normalize_or_zero());
        (along.cross(across).normalize_or_zero(), along.dot(across).clamp(-1.0, 1.0).acos())
    };
    let fan_normals = |fan: &[u32]| {
        let faces: Vec<_> = fan.iter().map(face).collect();
        let mean = |own: Vec3| {
            let near = faces.iter().filter(|(normal, _)| own == Vec3::ZERO || normal.dot(own) >= min_cosine);
            near.map(|&(normal, angle)| normal * angle).sum()
        };
        faces.iter().map(|&(own, _)| pack_or_up(if fan.len() > MAX_FAN { own } else { mean(own) })).collect::<Vec<_>>()
    };
    let normals: Vec<u32> = corners.par_chunk_by(|&a, &b| site(a) == site(b)).flat_map_iter(fan_normals).collect();

    // The copies made at the current site, by original vertex and normal.
    let (mut copies, mut current) = (std::collections::BTreeMap::new(), u32::MAX);
    for (corner, normal) in std::iter::zip(corners, normals) {
        let index = &mut triangles.as_flattened_mut()[corner as usize];
        let (vertex, site) = (vertices[*index as usize], sites[*index as usize]);
        if std::mem::replace(&mut current, site) != site {
            copies.clear();
        }
        if vertex.normal == 0 {
            vertices[*index as usize].normal = normal;
        } else if vertex.normal != normal {
            *index = *copies.entry((*index, normal)).or_insert_with(|| {
                vertices.push(Vertex { normal, ..vertex });
                sites.push(site);
                vertices.len() as u32 - 1
            });
        }
    }
}
