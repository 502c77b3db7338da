//! Impostors: one spheroid for each far instance. From level to level they merge in pairs, which
//! keeps their area and their mean colour.

use std::f32::consts::PI;
use std::io::{self, Write};

use glam::{DAffine3, Vec3, Vec4};

use super::levels::{Job, Levels};
use super::likeness::{Likeness, Paint, Spheroid, linear};
use super::page::Page;
use super::patches::Patch;
use super::simplify::{Coarser, Moved};
use super::spatial;
use super::tables::Tables;
use super::weld::Geometry;
use crate::bounds::{Deviation, Extent};
use crate::format::{BlobWriter, Layout, Part, Vertex, pack_normal, unpack_normal};
use crate::model::Material;
use crate::srgb;

const MESHLET_IMPOSTORS: usize = 128;
/// The error of an instance's own impostor, in its radii. At the default error, it is then at most eight pixels wide.
const ERROR_PER_RADIUS: f32 = 0.75;
/// The error of a merged impostor in its own radii. At the default error, it is then at most three pixels wide.
const MERGED_ERROR_PER_RADIUS: f32 = 2.0;
/// Two impostors stay apart if they are this many times as far from each other as is usual in their group.
const MAX_PAIR_DISTANCE: f32 = 3.0;
/// Discs with the area of tiles or bricks overlap a little and leave holes. Their centres are this many radii apart.
const TILING_DISTANCES: std::ops::Range<f32> = 1.4..1.95;
/// This much larger, discs cover a square grid.
const TILING_GROWTH: f32 = 1.26;

/// What stands for one instance.
#[derive(Debug, Clone, Copy)]
pub(super) struct Impostor {
    /// In the body.
    center: Vec3,
    spheroid: Spheroid,
    paint: Paint,
    /// About how far the instance's outline and its shading stray from the impostor's.
    pub error: f32,
}

impl Impostor {
    /// `None` if the instance covers nothing.
    pub fn of(likeness: &Likeness, extent: &Extent, body_from_mesh: &DAffine3) -> Option<Self> {
        let axes = body_from_mesh.matrix3.as_mat3();
        let spheroid = Spheroid::like(axes * likeness.shape * axes.transpose());
        let reach = (Vec3::from([0, 1, 2].map(|axis| axes.col(axis).length())) * extent.half).length();
        let error = ERROR_PER_RADIUS * (spheroid.mean_coverage() / PI).sqrt().max(reach / 2.0);
        let center = body_from_mesh.transform_point3(likeness.center.as_dvec3()).as_vec3();
        let is_usable = spheroid.mean_coverage().is_normal() && error.is_normal() && center.is_finite();
        is_usable.then_some(Self { center, spheroid, paint: likeness.paint, error })
    }

    fn vertex(&self, growth: f32) -> Vertex {
        Vertex {
            position: self.center,
            normal: pack_normal(self.spheroid.axis),
            color: srgb::encode(self.paint.color.extend(1.0)),
            uv: self.spheroid.radii * growth,
            row: 0,
        }
    }
}

/// One material for all of these impostors, whose instances have the material `own`. Each has its own colour.
pub(super) fn material<'a>(impostors: impl Iterator<Item = &'a Impostor>, own: &Material) -> Material {
    let mut sum = Paint::default();
    let mut area = 0.0;
    for impostor in impostors {
        sum.add(&impostor.paint, impostor.spheroid.mean_coverage());
        area += impostor.spheroid.mean_coverage();
    }
    let Paint { emissive, metallic, roughness, .. } = sum.divided_by(area);
    let Material { unlit, is_photographed, .. } = *own;
    Material {
        base_color: Some(Vec4::ONE),
        emissive,
        metallic,
        roughness,
        unlit,
        is_photographed,
        ..Material::default()
    }
}

/// Writes all levels of the impostors of some clusters. The tables begin with a group for each cluster.
pub(super) fn write(
    clusters: Vec<Vec<Impostor>>,
    material: u32,
    writer: &mut BlobWriter<impl Write>,
) -> io::Result<(Part, Tables)> {
    let mut levels = Levels::default();
    let mut vertices = Vec::new();
    let mut patches = Vec::new();
    for cluster in clusters {
        let growth = if is_tiling(&cluster) { TILING_GROWTH } else { 1.0 };
        let ids = (vertices.len() as u32..(vertices.len() + cluster.len()) as u32).collect();
        vertices.extend(cluster.iter().map(|impostor| impostor.vertex(growth)));
        let deviation = Deviation::enclosing(cluster.iter().map(|impostor| Deviation {
            center: impostor.center,
            radius: impostor.error,
            error: impostor.error,
        }));
        let finer = levels.add_empty_group(deviation, writer)?;
        patches.push(Patch { vertices: ids, corners: Box::default(), finer, deviation });
    }
    let mut geometry = Geometry::without_sites(vertices, Layout::Impostors);
    levels.write(&mut geometry, patches, 0, Job::QUIET, writer)?;
    Ok(levels.into_part(material, Layout::Impostors))
}

/// Whether most of a cluster's instances lie edge to edge, and so form a surface without holes.
fn is_tiling(cluster: &[Impostor]) -> bool {
    let is_tile = |(index, tile): &(usize, &Impostor)| {
        let others = cluster.iter().enumerate().filter(|(other, _)| other != index);
        let nearest = others.map(|(_, other)| other.center.distance_squared(tile.center)).fold(f32::MAX, f32::min);
        TILING_DISTANCES.contains(&(nearest.sqrt() / tile.spheroid.radii.x))
    };
    let sample = || cluster.iter().enumerate().step_by(8);
    4 * sample().filter(is_tile).count() > 3 * sample().count()
}

/// Merges neighbours in pairs.
pub(super) fn merge(page: Page) -> Coarser {
    let mut impostors = Vec::from_iter(std::iter::zip(page.ids, page.vertices));
    spatial::sort(&mut impostors, 2, &|(_, vertex)| vertex.position);
    let distance = |pair: &[(u32, Vertex)]| pair[0].1.position.distance(pair[pair.len() - 1].1.position);
    let mut distances = Vec::from_iter(impostors.chunks(2).map(distance));
    let middle = distances.len() / 2;
    let max_distance = MAX_PAIR_DISTANCE * *distances.select_nth_unstable_by(middle, f32::total_cmp).1;

    let mut moved = Vec::new();
    let mut displacement = 0.0_f32;
    let mut merged_area = 0.0_f32;
    for pair in impostors.chunks(2) {
        match *pair {
            [(id, first), (_, second)] if distance(pair) <= max_distance => {
                let vertex = merge_pair(first, second);
                displacement = displacement.max(distance(pair) / 2.0);
                merged_area = merged_area.max(coverage(&vertex));
                moved.push(Moved { id, vertex, drift: 0.0 });
            }
            _ => moved.extend(pair.iter().map(|&(id, vertex)| Moved { id, vertex, drift: 0.0 })),
        }
    }
    let patch = |impostors: &[Moved]| {
        Patch::original(impostors.iter().map(|impostor| impostor.id).collect(), Box::default(), Extent::default())
    };
    let error = displacement.max(MERGED_ERROR_PER_RADIUS * (merged_area / PI).sqrt());
    Coarser { patches: moved.chunks(MESHLET_IMPOSTORS).map(patch).collect(), moved, error }
}

/// Two impostors that lie alike keep their shape. Two that do not become rounder, as they look from all sides together.
fn merge_pair(first: Vertex, second: Vertex) -> Vertex {
    let area = coverage(&first) + coverage(&second);
    let share = coverage(&second) / area;
    let [first_shape, second_shape] = [first, second].map(|vertex| spheroid(&vertex).shape() * area.recip());
    let blend = Spheroid::like(first_shape + second_shape);
    Vertex {
        position: first.position.lerp(second.position, share),
        normal: pack_normal(blend.axis),
        color: srgb::encode(linear(first.color).lerp(linear(second.color), share)),
        uv: blend.radii * (area / blend.mean_coverage()).sqrt(),
        row: 0,
    }
}

fn spheroid(vertex: &Vertex) -> Spheroid {
    Spheroid { axis: unpack_normal(vertex.normal).normalize_or(Vec3::Y), radii: vertex.uv }
}

fn coverage(vertex: &Vertex) -> f32 {
    spheroid(vertex).mean_coverage()
}
