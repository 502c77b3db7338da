//! Finding the solids among a model's meshes.
//!
//! CAD programs write a solid as one mesh for each colour, and mesh its faces one by one, which leaves hairline cracks. So
//! its edges do not match. What tells it from an open surface is that smooth flows have next to no flux through it.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DVec3, Vec3};
use image::RgbaImage;
use rayon::prelude::*;

use super::faces::{Faces, Vertices};
use super::likeness::{Palette, linear};
use super::source::{Primitives, Source};
use crate::model::{Alpha, Model};
use crate::{Bounds, Extent, Solid};

/// The gaps of a solid's surface add up to less than this share of its area.
const MAX_LEAK_PER_AREA: f64 = 4e-4;
/// They are also less than this share of its mean cross-section, which rules out heaps of loose triangles.
const MAX_LEAK_PER_CROSS_SECTION: f64 = 0.05;
/// The directions along which the flows vary. They are oblique, so that no symmetry of a model hides its holes.
const FLOWS: DMat3 =
    DMat3::from_cols(DVec3::new(0.81, 0.48, 0.33), DVec3::new(-0.42, 0.87, -0.26), DVec3::new(-0.38, 0.12, 0.92));
/// A surface's colour is the mean of about this many of its triangles in each region.
const COLOR_SAMPLES: usize = 256;
/// Sums are made in chunks of this many triangles, so that their rounding does not depend on the threads.
const CHUNK_TRIANGLES: usize = 1 << 16;

/// The closed or the open shells of a mesh.
#[derive(Clone, Copy)]
struct Piece<'a> {
    source: &'a Source,
    vertices: &'a Vertices,
    faces: &'a Faces,
    /// Indices into the sources, and into that one's faces.
    place: [usize; 2],
}

/// Fills in [`Faces::solid`]. `model` has the instances and the materials, and `thumbnails` a small copy of each image.
pub(super) fn find(sources: &mut [Source], model: &Model, thumbnails: &[RgbaImage]) {
    let mut pieces = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let Primitives::Faces(vertices, all_faces) = &source.primitives else { continue };
        // A surface that deforms may open.
        if vertices.deforms {
            continue;
        }
        let piece = |(number, faces)| Piece { source, vertices, faces, place: [index, number] };
        pieces.extend(all_faces.iter().enumerate().map(piece));
    }

    // Each round tries larger groups of what is still open.
    let mut found = Vec::new();
    let mut try_groups = |groups: Vec<Vec<Piece<'_>>>, spans_named_parts: bool| {
        let solids: Vec<_> = groups.par_iter().map(|group| solid_of(group, model, thumbnails)).collect();
        let mut closed = BTreeSet::new();
        for (group, solid) in std::iter::zip(groups, solids) {
            let Some(solid) = solid else { continue };
            for piece in &group {
                let offset = (group[0].source.origin - piece.source.origin).as_vec3();
                let extent = Extent { center: solid.extent.center + offset, ..solid.extent };
                found.push((piece.place, Solid { extent, spans_named_parts, ..solid }));
                closed.insert(piece.place);
            }
        }
        closed
    };
    let closed = try_groups(pieces.iter().map(|&piece| vec![piece]).collect(), false);
    pieces.retain(|piece| !closed.contains(&piece.place) && !piece.faces.closed);
    let closed = try_groups(placed_together(&pieces, model), false);
    pieces.retain(|piece| !closed.contains(&piece.place));
    let stands_with_first = |piece: &Piece<'_>| {
        let place_of = |source: &Source| source.places[0].transform_point3(-source.origin);
        let own = piece.source;
        let first = pieces[0].source;
        own.instance_count == 1
            && own.places[0].matrix3 == first.places[0].matrix3
            && place_of(own).abs_diff_eq(place_of(first), 1e-9 * (own.origin - first.origin).length())
    };
    if pieces.len() > 1 && model.joints.len() > 1 && model.tracks.is_empty() && pieces.iter().all(stands_with_first) {
        try_groups(vec![pieces], true);
    }

    for ([source, number], solid) in found {
        if let Primitives::Faces(_, all_faces) = &mut sources[source].primitives {
            all_faces[number].solid = Some(solid);
        }
    }
}

/// The groups of several pieces whose instances are on the same joints and in the same places.
fn placed_together<'a>(pieces: &[Piece<'a>], model: &Model) -> Vec<Vec<Piece<'a>>> {
    let mut places = BTreeMap::from_iter(pieces.iter().map(|piece| (piece.source.mesh, blake3::Hasher::new())));
    for instance in &model.instances {
        if let Some(hasher) = places.get_mut(&instance.mesh) {
            hasher.update(&instance.joint.map_or(u64::MAX, u64::from).to_le_bytes());
            hasher.update(bytemuck::bytes_of(&instance.joint_from_mesh.to_cols_array()));
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &piece in pieces {
        groups.entry(*places[&piece.source.mesh].finalize().as_bytes()).or_default().push(piece);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

/// The solid that some pieces enclose, in the coordinates of the first. One that is mostly of glass does not count.
fn solid_of(group: &[Piece<'_>], model: &Model, thumbnails: &[RgbaImage]) -> Option<Solid> {
    let origin = group[0].source.origin;
    let bounds = group.iter().filter_map(|piece| piece.bounds(origin)).reduce(Bounds::union)?;
    let center = origin + bounds.center();
    let diagonal = bounds.size().length();
    let sum_over = |piece: &Piece<'_>, term: &(dyn Fn([DVec3; 3]) -> DMat3 + Sync)| piece.sum(center, diagonal, term);

    // From here on, lengths are in diagonals.
    let measures = Vec::from_iter(group.iter().map(|piece| sum_over(piece, &area_and_volume)));
    let total: DMat3 = measures.iter().sum();
    let [area, volume, _] = total.y_axis.to_array();
    let max_leak = f64::min(MAX_LEAK_PER_AREA * area, MAX_LEAK_PER_CROSS_SECTION * volume);
    let is_closed = group.iter().all(|piece| piece.faces.closed)
        || total.x_axis.length() < max_leak && {
            let fluxes: DMat3 = group.iter().map(|piece| sum_over(piece, &flux_through)).sum();
            fluxes.to_cols_array().iter().all(|flux| flux.abs() < max_leak)
        };
    if !(is_closed && volume > 0.0) {
        return None;
    }

    let mut color = Vec3::ZERO;
    let mut blended_share = 0.0;
    for (piece, measure) in std::iter::zip(group, measures) {
        let share = (measure.y_axis.x / area) as f32;
        let material = &model.materials[piece.source.material as usize];
        color += share * piece.color(Palette { material, thumbnails, colored: piece.source.colored });
        blended_share += if material.alpha == Alpha::Blend { share } else { 0.0 };
    }
    let size = (volume.cbrt() * diagonal) as f32;
    let is_in_pieces = group.len() > 1;
    (blended_share < 0.5).then(|| Solid {
        extent: Extent::of(bounds),
        size,
        color,
        is_in_pieces,
        spans_named_parts: false,
    })
}

/// The first column is a triangle's vector area. The second has its area, and the volume between it and the origin.
fn area_and_volume([a, b, c]: [DVec3; 3]) -> DMat3 {
    let vector_area = (b - a).cross(c - a) / 2.0;
    DMat3::from_cols(vector_area, DVec3::new(vector_area.length(), vector_area.dot(a) / 3.0, 0.0), DVec3::ZERO)
}

/// The fluxes of nine flows without sources. By Stokes's theorem each is an integral of its potential along the triangle's
/// edges, so edges that lie on each other cancel, even where their ends differ. The potentials are fourth powers.
fn flux_through(corners: [DVec3; 3]) -> DMat3 {
    let heights = corners.map(|corner| FLOWS.transpose() * corner + 0.6);
    let along_edge = |from: usize| {
        let to = (from + 1) % 3;
        let (u, v) = (heights[from], heights[to]);
        let mean = (u * u * (u * u + u * v + v * v) + v * v * v * (u + v)) / 5.0;
        let edge = corners[to] - corners[from];
        DMat3::from_cols(edge * mean.x, edge * mean.y, edge * mean.z)
    };
    (0..3).map(along_edge).sum()
}

impl Piece<'_> {
    fn chunks(&self) -> Vec<&[[u32; 3]]> {
        self.faces.regions.iter().flat_map(|region| region.triangles.chunks(CHUNK_TRIANGLES)).collect()
    }

    /// The box around its triangles, as seen from `origin`.
    fn bounds(&self, origin: DVec3) -> Option<Bounds> {
        let positions = &self.vertices.mesh.positions;
        let of_chunk = |chunk: &[[u32; 3]]| {
            let extent = Extent::around(chunk.as_flattened().iter().map(|&vertex| positions[vertex as usize]));
            extent.bounds()
        };
        let Bounds { min, max } = self.chunks().into_par_iter().map(of_chunk).reduce_with(Bounds::union)?;
        let offset = self.source.origin - origin;
        Some(Bounds { min: min + offset, max: max + offset })
    }

    /// Sums a term over its triangles, whose corners are measured from `center` in units of that length.
    fn sum(&self, center: DVec3, unit: f64, term: &(dyn Fn([DVec3; 3]) -> DMat3 + Sync)) -> DMat3 {
        let offset = self.source.origin - center;
        let scale = unit.recip();
        let corner = |vertex: u32| (self.vertices.mesh.positions[vertex as usize].as_dvec3() + offset) * scale;
        let of_chunk = |chunk: &[[u32; 3]]| chunk.iter().map(|triangle| term(triangle.map(corner))).sum();
        self.chunks().into_par_iter().map(of_chunk).collect::<Vec<DMat3>>().iter().sum()
    }

    /// The mean colour of some of its triangles.
    fn color(&self, palette: Palette<'_>) -> Vec3 {
        let mesh = &self.vertices.mesh;
        let texture = palette.material.base_color_texture.filter(|_| !mesh.uvs.is_empty());
        let mut sum = Vec3::ZERO;
        let mut count = 0.0_f32;
        for region in &self.faces.regions {
            for triangle in region.triangles.iter().step_by(region.triangles.len() / COLOR_SAMPLES + 1) {
                let corners = triangle.map(|vertex| vertex as usize);
                let mut color = linear(mesh.colors.get(corners[0]).copied().unwrap_or([255; 4]));
                if let Some(texture) = &texture {
                    color *= linear(palette.texel(texture, corners.map(|at| mesh.uvs[at] / 3.0).iter().sum()));
                }
                sum += color.truncate();
                count += 1.0;
            }
        }
        palette.material.color(palette.colored || texture.is_some()).truncate() * sum / count.max(1.0)
    }
}
