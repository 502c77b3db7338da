//! Writing all levels of a mesh's one or two parts.
//!
//! The finest levels of a large mesh, which are most of the work, are made region by region. What is left of the regions
//! is then stitched together, and goes on as one.

use std::io::{self, Write};

use glam::DVec3;
use image::RgbaImage;
use rayon::prelude::*;

use super::components::Components;
use super::faces::Vertices;
use super::levels::{Job, Levels};
use super::likeness::{Likeness, Palette};
use super::meshlets;
use super::patches::{Patch, elements};
use super::regions::{self, Region};
use super::source::{Primitives, Source};
use super::stitch::Stitched;
use super::tables::Tables;
use super::weld::{Geometry, weld};
use crate::format::{BlobWriter, Part};
use crate::model::{Alpha, Material};

/// A region is simplified on its own until one triangle in this many is left, which usually takes three levels.
const REGION_REDUCTION: usize = 6;
/// It stops sooner if only this many triangles are left for each site on its border, which is locked.
const MIN_TRIANGLES_PER_BORDER_SITE: usize = 16;
/// The allocator is made to give freed memory back after this many regions. It would keep their triangles' for the
/// thread that made them.
const REGIONS_PER_RELEASE: usize = 32;
/// A mesh with at least this many instances is a crowd.
const CROWD_INSTANCES: usize = 32;
/// A part's likeness is taken from its first level with at most this many triangles.
const LIKENESS_TRIANGLES: usize = 512;

/// A part that has been written.
pub(super) struct Written {
    pub part: Part,
    /// Index into [`Model::meshes`](crate::model::Model::meshes).
    pub mesh: u32,
    /// Added to every position.
    pub origin: DVec3,
    pub likeness: Option<Likeness>,
}

/// What the parts of a model are painted with.
#[derive(Clone, Copy)]
pub(super) struct Paints<'a> {
    pub materials: &'a [Material],
    pub thumbnails: &'a [RgbaImage],
}

/// Returns each part with its tables, which count from zero. With `paints`, opaque parts are given a likeness.
pub(super) fn write(
    source: Source,
    job: Job<'_>,
    paints: Option<Paints<'_>>,
    writer: &mut BlobWriter<impl Write + Send>,
) -> io::Result<Vec<(Written, Tables)>> {
    let Source { primitives, values, mesh, origin, material, colored, instance_count, .. } = source;
    let job = Job { values: (!values.is_empty()).then_some(&values), ..job };
    let is_crowd = instance_count >= CROWD_INSTANCES;
    let palette = paints.map(|Paints { materials, thumbnails }| Palette {
        material: &materials[material as usize],
        thumbnails,
        colored,
    });
    let palette = palette.filter(|palette| palette.material.alpha != Alpha::Blend);
    let uv_density = match &primitives {
        Primitives::Faces(vertices, _) => vertices.uv_density,
        Primitives::Marks(..) => 0.0,
    };
    let finish = |levels: Levels, layout, dense, closed, likeness| {
        let (part, tables) = levels.into_part(material, layout);
        let part = Part { dense, colored, closed, is_crowd, is_large: part.is_large && !is_crowd, uv_density, ..part };
        (Written { part, mesh, origin, likeness }, tables)
    };

    let mut written = Vec::new();
    match primitives {
        Primitives::Faces(vertices, parts) => {
            let job = Job { is_crowd, extras: &vertices.extras.by_row, deforms: vertices.deforms, ..job };
            let palette = palette.filter(|_| !vertices.deforms);
            for faces in parts {
                // The cracks of a solid must not open as it is simplified.
                let lock_borders = job.lock_borders || faces.solid.is_some() && !faces.closed;
                let job = Job { lock_borders, ..job };
                let (levels, likeness) = write_faces(&vertices, faces.regions, job, palette, writer)?;
                let (mut own, tables) = finish(levels, vertices.layout, vertices.dense, faces.closed, likeness);
                own.part.solid = faces.solid;
                written.push((own, tables));
            }
        }
        Primitives::Marks(mut geometry, patches) => {
            let mut levels = Levels::default();
            levels.write(&mut geometry, patches, 0, job, writer)?;
            written.push(finish(levels, geometry.layout, true, false, None));
        }
    }
    Ok(written)
}

/// Writes the patches as a level and then all coarser ones. With a palette, it takes their likeness on the way.
fn write_to_coarsest(
    levels: &mut Levels,
    geometry: &mut Geometry,
    mut patches: Vec<Patch>,
    job: Job<'_>,
    palette: Option<Palette<'_>>,
    writer: &mut BlobWriter<impl Write>,
) -> io::Result<Option<Likeness>> {
    let mut goes_on = true;
    if palette.is_some() && elements(&patches) > LIKENESS_TRIANGLES {
        patches = levels.write(geometry, patches, LIKENESS_TRIANGLES, job, writer)?;
        goes_on = levels.would_gain_by(elements(&patches));
    }
    let likeness = palette.and_then(|palette| Likeness::of(geometry, &patches, palette));
    if goes_on {
        levels.write(geometry, patches, 0, job, writer)?;
    }
    Ok(likeness)
}

fn write_faces(
    vertices: &Vertices,
    mut regions: Vec<Region>,
    job: Job<'_>,
    palette: Option<Palette<'_>>,
    writer: &mut BlobWriter<impl Write + Send>,
) -> io::Result<(Levels, Option<Likeness>)> {
    let mut levels = Levels::default();
    if regions.len() == 1 {
        let (mut geometry, patches) = cut(vertices, regions.remove(0));
        let likeness = write_to_coarsest(&mut levels, &mut geometry, patches, job, palette, writer)?;
        return Ok((levels, likeness));
    }

    regions::add_ghosts(&mut regions, &vertices.mesh.positions, &vertices.border);
    let mut border_sites = 0;
    let mut stitched = Stitched::new(vertices.layout);
    let mut since_release = 0;
    let mut finished: Vec<(Reduced, BlobWriter<Vec<u8>>)> = Vec::new();
    while !(regions.is_empty() && finished.is_empty()) {
        // Threads that find no region left in a wave help with the groups of the others.
        let wave: Vec<Region> = regions.drain(..regions.len().min(2 * rayon::current_num_threads())).collect();
        since_release += wave.len();
        let reduce = |region: Region| {
            let mut pages = BlobWriter::in_memory();
            write_region(vertices, region, job, &mut pages).map(|reduced| (reduced, pages))
        };
        let take_over = |(mut region, pages): (Reduced, BlobWriter<Vec<u8>>)| {
            levels.add_region(region.levels, &mut region.left, writer.append(&pages)?);
            border_sites += region.geometry.border_sites();
            stitched.add(&region.geometry, region.left);
            io::Result::Ok(())
        };
        let (taken, reduced) = rayon::join(
            || finished.into_iter().try_for_each(take_over),
            || wave.into_par_iter().map(reduce).collect::<io::Result<Vec<_>>>(),
        );
        finished = taken.and(reduced)?;
        if since_release >= REGIONS_PER_RELEASE {
            cyclorama_platform::release_freed_memory();
            since_release = 0;
        }
    }

    let Stitched { mut geometry, patches, .. } = stitched;
    // The triangles that the borders held on to can go now.
    let mut likeness = None;
    if levels.would_gain_by(elements(&patches).saturating_sub(border_sites)) {
        likeness = write_to_coarsest(&mut levels, &mut geometry, patches, job, palette, writer)?;
    }
    Ok((levels, likeness))
}

/// A region whose finest levels have been written.
struct Reduced {
    levels: Levels,
    geometry: Geometry,
    /// The simplified form of its coarsest level.
    left: Vec<Patch>,
}

fn write_region(
    vertices: &Vertices,
    region: Region,
    job: Job<'_>,
    writer: &mut BlobWriter<impl Write>,
) -> io::Result<Reduced> {
    let (mut geometry, patches) = cut(vertices, region);
    let enough = (elements(&patches) / REGION_REDUCTION).max(MIN_TRIANGLES_PER_BORDER_SITE * geometry.border_sites());
    let mut levels = Levels::default();
    let left = levels.write(&mut geometry, patches, enough, job, writer)?;
    Ok(Reduced { levels, geometry, left })
}

/// A region's vertices, and the meshlets of its finest level.
fn cut(vertices: &Vertices, region: Region) -> (Geometry, Vec<Patch>) {
    let (geometry, triangles) = weld(vertices, region);
    let patches = meshlets::cut(&geometry.vertices, &triangles, &Components::of(&geometry.sites, &triangles));
    (geometry, patches)
}
