//! Preparing a survey in bounded memory.
//!
//! Its points are read once, into a temporary file, and are sorted there into tiles. Each tile then becomes a part with an
//! origin of its own, just as a mesh of points does.

mod spill;
mod tiles;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use glam::DAffine3;
use rayon::prelude::*;

use self::spill::{Bucket, Spill};
use super::levels::Job;
use super::parts::{self, Written};
use super::rigs::Deformed;
use super::source::Source;
use super::tables::Tables;
use super::{Progress, REGION_TRIANGLES, append, finish, left_out};
use crate::bulk::streamed::Fences;
use crate::format::{BlobWriter, Directory, Stamp};
use crate::model::{Instance, Mesh};
use crate::read::Cause;
use crate::read::survey::{Outline, Survey, meshes};

/// The most points in a tile. Preparing one takes some 200 MB, and a billion points make about 560 parts.
pub(crate) const TILE_POINTS: u64 = 1 << 21;
/// A full tile takes this many slots of the temporary file.
const TILE_SLOTS: u64 = 256;
/// At most this many tiles are in memory at once. Further threads help within each.
const MAX_TILES_AT_ONCE: usize = 4;
/// The colour of a survey that has none, while no field is shown. A ramp over each tile's own heights would show the tiles.
const PLAIN_COLOR: [u8; 4] = [200, 200, 200, 255];

/// Why a survey could not be prepared.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Reading(#[from] Cause),
    #[error(transparent)]
    Writing(#[from] io::Error),
}

/// A tile whose pages have been made in memory.
struct Made {
    parts: Vec<(Written, Tables)>,
    pages: BlobWriter<Vec<u8>>,
    fences: Fences,
}

/// The temporary file goes in `folder`.
pub(crate) fn write(
    survey: Survey,
    tile_points: u64,
    sources: Vec<Stamp>,
    file: &File,
    folder: &Path,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<(), Failure> {
    let mut spill = Spill::new(folder, tile_points.div_ceil(TILE_SLOTS) as usize)?;
    let mut all = Bucket::default();
    let outline = survey.stream(|points, fraction| {
        points.iter().try_for_each(|&point| spill.push(&mut all, point))?;
        progress(Progress { stage: "reading", fraction });
        Ok::<_, Failure>(())
    })?;
    spill.close(&mut all)?;

    let mut moved = 0;
    let tiles = tiles::sort(all, tile_points, &mut spill, &mut |count| {
        moved += count;
        progress(Progress { stage: "sorting", fraction: (moved as f32 / outline.points as f32).min(1.0) });
    })?;

    let mut writer = BlobWriter::begin(file)?;
    let mut fences = Fences::new(outline.bounds, &outline.sample);
    let (written, tables) = write_tiles(&tiles, &spill, &outline, &mut fences, &mut writer, progress)?;
    drop(spill);

    let Outline { mut model, field_ranges, points, bounds, .. } = outline;
    let bulk = fences.bulk(bounds, points);
    model.warnings.extend(bulk.map(|bulk| left_out(bulk, points)));
    let place = |part: &Written| Instance { mesh: part.mesh, joint: None, joint_from_mesh: DAffine3::IDENTITY };
    model.instances = written.iter().map(place).collect();
    let bulk = bulk.map(|bulk| bulk.bounds);
    let directory = Directory { sources, points, bounds: Some(bounds), bulk, field_ranges, ..Directory::default() };
    finish(model, Deformed::default(), directory, &written, tables, writer)?;
    progress(Progress { stage: "preparing", fraction: 1.0 });
    Ok(())
}

/// Each part counts as a mesh of its own. `fences` are new, and are given all points.
fn write_tiles(
    tiles: &[Bucket],
    spill: &Spill,
    outline: &Outline,
    fences: &mut Fences,
    writer: &mut BlobWriter<impl Write>,
    progress: &(dyn Fn(Progress) + Sync),
) -> io::Result<(Vec<Written>, Tables)> {
    // Each level is half of the one before, so all of them together are twice the first.
    let total = 2 * outline.points;
    let done = AtomicU64::new(0);
    let advance = |count: usize| {
        let done = done.fetch_add(count as u64, Ordering::Relaxed);
        progress(Progress { stage: "preparing", fraction: (done as f32 / total as f32).min(1.0) });
    };
    let job = Job { advance: &advance, ..Job::QUIET };

    let new_fences = fences.clone();
    let mut written = Vec::new();
    let mut tables = Tables::default();
    for wave in tiles.chunks(rayon::current_num_threads().min(MAX_TILES_AT_ONCE)) {
        let made = wave.par_iter().map(|tile| make(tile, spill, outline, new_fences.clone(), job));
        for made in made.collect::<io::Result<Vec<_>>>()? {
            let page_offset = writer.append(&made.pages)?;
            for (part, own) in made.parts {
                let mesh = written.len() as u32;
                written.push(append(&mut tables, Written { mesh, ..part }, own, page_offset));
            }
            fences.merge(&made.fences);
        }
    }
    Ok((written, tables))
}

fn make(tile: &Bucket, spill: &Spill, outline: &Outline, mut fences: Fences, job: Job<'_>) -> io::Result<Made> {
    let mut points = Vec::new();
    spill.read(&tile.slots, &mut points)?;
    fences.add(points.iter().map(|point| point.position));

    let mut pages = BlobWriter::in_memory();
    let mut parts = Vec::new();
    for mesh in meshes::of(points, &outline.attributes) {
        let model = &outline.model;
        let source = Source::new(colored(mesh), &[], &model.materials, &model.fields, Vec::new(), REGION_TRIANGLES);
        parts.extend(parts::write(source, job, None, &mut pages)?);
    }
    Ok(Made { parts, pages, fences })
}

fn colored(mut mesh: Mesh) -> Mesh {
    mesh.colors.resize(mesh.positions.len(), PLAIN_COLOR);
    mesh
}
