//! Writing all levels of a mesh's one or two parts.
//!
//! The finest levels of a large mesh, which are most of the work, are made region by region. What is left of the regions
//! is then stitched together, and goes on as one.

use std::io::{self, Write};

use rayon::prelude::*;

use super::components::Components;
use super::faces::Vertices;
use super::levels::{Job, Levels};
use super::meshlets;
use super::patches::{Patch, elements};
use super::regions::{self, Region};
use super::source::{Primitives, Source};
use super::stitch::Stitched;
use super::tables::Tables;
use super::weld::{Geometry, weld};
use crate::bounds::Extent;
use crate::format::{BlobWriter, Part};

/// A region is simplified on its own until one triangle in this many is left, which usually takes three levels.
const REGION_REDUCTION: usize = 6;
/// It stops sooner if only this many triangles are left for each site on its border, which is locked.
const MIN_TRIANGLES_PER_BORDER_SITE: usize = 16;
/// The allocator is made to give freed memory back after this many regions. It would keep their triangles' for the
/// thread that made them.
const REGIONS_PER_RELEASE: usize = 32;

/// Returns each part with its tables, which count from zero.
pub(super) fn write(
    source: Source,
    job: Job<'_>,
    writer: &mut BlobWriter<impl Write + Send>,
) -> io::Result<Vec<(Part, Tables)>> {
    let Source { primitives, origin, material, colored, instances, .. } = source;
    let (layout, dense) = match &primitives {
        Primitives::Faces(vertices, _) => (vertices.layout, vertices.dense),
        Primitives::Marks(geometry, _) => (geometry.layout, true),
    };

    let mut written = Vec::new();
    match primitives {
        Primitives::Faces(vertices, parts) => {
            for faces in parts {
                written.push((write_faces(&vertices, faces.regions, job, writer)?, faces.closed));
            }
        }
        Primitives::Marks(mut geometry, patches) => {
            let mut levels = Levels::default();
            levels.write(&mut geometry, patches, 0, job, writer)?;
            written.push((levels, false));
        }
    }

    let part = |(levels, closed): (Levels, bool)| {
        let (tables, level_count) = levels.finish();
        let part = Part {
            material,
            layout,
            dense,
            colored,
            closed,
            groups: 0..tables.groups.len() as u32,
            instances: instances.clone(),
            origin,
            extent: Extent::enclosing(tables.nodes[..level_count as usize].iter().map(|root| root.extent)),
            roots: 0..level_count,
        };
        (part, tables)
    };
    Ok(written.into_iter().map(part).collect())
}

fn write_faces(
    vertices: &Vertices,
    mut regions: Vec<Region>,
    job: Job<'_>,
    writer: &mut BlobWriter<impl Write + Send>,
) -> io::Result<Levels> {
    let mut levels = Levels::default();
    if regions.len() == 1 {
        let (mut geometry, patches) = cut(vertices, regions.remove(0));
        levels.write(&mut geometry, patches, 0, job, writer)?;
        return Ok(levels);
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
    if levels.would_gain_by(elements(&patches).saturating_sub(border_sites)) {
        levels.write(&mut geometry, patches, 0, job, writer)?;
    }
    Ok(levels)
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
