//! Normals for vertices that have none.

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::regions::{Region, position_bits};
use super::shells::{Run, Shells};
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::format::{Vertex, pack_normal};
use crate::model::Mesh;

/// Faces that meet at more than this keep a hard edge.
const HARD_EDGE_DEGREES: f32 = 40.0;
/// Joins only faces of one plane.
const FLAT_DEGREES: f32 = 0.5;
/// Comparing every pair of faces at the hub of a larger fan would take too long; they keep their own normals.
const MAX_FAN: usize = 256;

/// Where a mesh's normals come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Normals {
    /// Its file has them, though perhaps not all.
    Given,
    Smooth,
    /// Faces that meet at more than this many degrees keep a hard edge.
    Creased(f32),
    /// It has none. Each pixel takes that of its triangle, however that has been deformed.
    Flat,
}

impl Normals {
    pub fn of(mesh: &Mesh, is_dense: bool) -> Self {
        match (mesh.faceted, is_dense) {
            _ if mesh.normals.iter().any(|&normal| normal != Vec3::ZERO) => Self::Given,
            (false, true) => Self::Smooth,
            (true, false) => Self::Creased(FLAT_DEGREES),
            _ => Self::Creased(HARD_EDGE_DEGREES),
        }
    }

    /// Gives every vertex that the triangles use a normal.
    pub fn fill(self, geometry: &mut Geometry, triangles: &mut [[u32; 3]]) {
        match self {
            Self::Given | Self::Smooth => fill_smooth(geometry, triangles),
            Self::Creased(degrees) => crease(geometry, triangles, degrees),
            Self::Flat => {}
        }
    }
}

/// Any normal does for a vertex whose faces have no area, but shading needs one.
fn pack_or_up(normal: Vec3) -> u32 {
    Some(pack_normal(normal)).filter(|&packed| packed != 0).unwrap_or_else(|| pack_normal(Vec3::Y))
}

/// Reverses the normals that point against the winding, which is how shading tells front from back.
///
/// A shell decides as a whole, since single normals of a noisy scan rightly disagree with their faces. Where its faces
/// were wound both ways, its normals may have been made from them, and each decides alone.
pub(super) fn face_as_wound(mesh: &mut Mesh, regions: &[Region], shells: &Shells) {
    let Mesh { positions, normals, .. } = mesh;
    // Each corner of a run, and how well its normal agrees with its face.
    let agreements = |region: usize, run: &Run| {
        let (positions, normals) = (&*positions, &*normals);
        regions[region].triangles[run.span.clone()].iter().flat_map(move |triangle| {
            let face = Triangle::at(positions, triangle).vector_area();
            triangle.iter().map(move |&v| (v as usize, face.dot(normals[v as usize].normalize_or_zero())))
        })
    };
    let runs = || shells.runs.iter().enumerate().flat_map(|(region, runs)| runs.iter().map(move |run| (region, run)));

    let vote = |(_, agreement): (usize, f32)| i64::from(agreement > 0.0) - i64::from(agreement < 0.0);
    let votes_in = |region: usize| shells.runs[region].iter().map(move |run| agreements(region, run).map(vote).sum());
    let run_votes: Vec<i64> = (0..regions.len()).into_par_iter().flat_map_iter(votes_in).collect();
    let mut shell_votes = vec![0; shells.shells.len()];
    runs().zip(run_votes).for_each(|((_, run), votes)| shell_votes[run.shell as usize] += votes);

    // Most files have no wrong normal, and then this takes no memory.
    let mut sums = Vec::new();
    for (region, run) in runs() {
        let was_mixed = shells.shell_of(run).was_mixed;
        if was_mixed || shell_votes[run.shell as usize] < 0 {
            sums.resize(normals.len(), 0.0);
            agreements(region, run).for_each(|(v, agreement)| sums[v] += if was_mixed { agreement } else { -1.0 });
        }
    }

    // The copies of a vertex decide together, so that they can still be welded.
    let key = |v: usize| (position_bits(positions[v]), pack_normal(normals[v]));
    let mut doubted: FxHashMap<_, f32> = (0..sums.len()).filter(|&v| sums[v] < 0.0).map(|v| (key(v), 0.0)).collect();
    for (v, sum) in sums.iter().enumerate() {
        doubted.entry(key(v)).and_modify(|total| *total += sum);
    }
    let is_wrong: Vec<bool> = (0..sums.len()).map(|v| doubted.get(&key(v)).is_some_and(|&total| total < 0.0)).collect();
    std::iter::zip(normals, is_wrong).filter(|&(_, is_wrong)| is_wrong).for_each(|(normal, _)| *normal = -*normal);
}

/// Gives each vertex without a normal the mean of the faces at its position, weighted by area.
fn fill_smooth(geometry: &mut Geometry, triangles: &[[u32; 3]]) {
    let Geometry { vertices, sites, .. } = geometry;
    if vertices.iter().all(|vertex| vertex.normal != 0) {
        return;
    }
    let mut sums = vec![Vec3::ZERO; vertices.len()];
    for triangle in triangles {
        let normal = Triangle::of(vertices, triangle).vector_area();
        triangle.iter().for_each(|&v| sums[sites[v as usize] as usize] += normal);
    }
    let missing = vertices.iter_mut().zip(&*sites).filter(|(vertex, _)| vertex.normal == 0);
    missing.for_each(|(vertex, &site)| vertex.normal = pack_or_up(sums[site as usize]));
}

/// Gives each corner the mean of the faces around it that lie within `degrees` of its own, weighted by their angles
/// (Thürmer and Wüthrich 1998), and splits the vertices whose corners then differ.
fn crease(geometry: &mut Geometry, triangles: &mut [[u32; 3]], degrees: f32) {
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
