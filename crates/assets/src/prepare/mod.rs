//! From a [`Model`] to a prepared file. The bytes do not depend on the number of threads.

mod bodies;
mod cavities;
mod clearance;
pub(crate) mod cloud;
mod collapse;
mod components;
mod coverage;
mod density;
mod enclosure;
mod extras;
mod faces;
mod hierarchy;
mod impostors;
mod instances;
mod levels;
mod likeness;
mod lines;
mod meshlets;
mod mipmaps;
mod normals;
mod page;
mod parts;
mod patches;
mod points;
mod regions;
mod renumber;
mod rigs;
mod shells;
mod simplify;
mod solids;
mod source;
pub(crate) mod spatial;
mod stitch;
mod survey;
mod tables;
pub(crate) mod triangle;
mod values;
mod weld;
mod winding;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::cast_slice;
use rayon::prelude::*;

use self::instances::{Hierarchy, MIN_MERGED_INSTANCES};
use self::levels::Job;
use self::parts::{Paints, Written};
use self::rigs::Deformed;
use self::source::Source;
use self::tables::Tables;
use crate::FieldRanges;
use crate::bulk::Bulk;
use crate::format::{BlobWriter, Directory, MAGIC, Stamp};
use crate::model::Model;
use crate::part_tree::PartTree;

/// A mesh with more triangles or points than this is written as it is made. Smaller ones are made side by side in
/// memory, this many elements at a time.
const BATCH_ELEMENTS: usize = 1 << 20;
/// A mesh with more triangles than this is divided into regions. A thread needs some 25 MB to work on one.
const REGION_TRIANGLES: usize = 1 << 18;
/// Beyond this many placed vertices, a turned mesh is bounded by its turned box.
const EXACT_BOUNDS_POINTS: u64 = 200_000_000;

/// How far preparing has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    /// What is being done, in a word.
    pub stage: &'static str,
    /// Of this stage, from 0 to 1.
    pub fraction: f32,
}

pub(crate) fn write(
    model: Model,
    sources: Vec<Stamp>,
    file: &File,
    progress: &(dyn Fn(Progress) + Sync),
) -> io::Result<()> {
    write_in_regions(model, REGION_TRIANGLES, sources, file, progress)
}

pub(crate) fn write_in_regions(
    mut model: Model,
    region_triangles: usize,
    sources: Vec<Stamp>,
    file: &File,
    progress: &(dyn Fn(Progress) + Sync),
) -> io::Result<()> {
    progress(Progress { stage: "preparing", fraction: 0.0 });
    let mut writer = BlobWriter::begin(file)?;

    let mut directory = Directory { sources, ..Directory::default() };
    for instance in &model.instances {
        let mesh = &model.meshes[instance.mesh as usize];
        directory.triangles += mesh.triangles.len() as u64;
        directory.points += mesh.positions.len() as u64;
    }
    let is_exact = directory.points <= EXACT_BOUNDS_POINTS;
    directory.bounds = model.bounds(is_exact);
    if let Some(bulk) = directory.bounds.and_then(|whole| model.bulk(whole, is_exact)) {
        directory.bulk = Some(bulk.bounds);
        model.warnings.push(left_out(bulk, directory.points));
    }
    directory.field_ranges = FieldRanges::of(&model.fields, &model.meshes);
    let deformed = Deformed::take(&mut model);
    let mut meshes = source::take(&mut model, &deformed, region_triangles);
    clearance::measure(&mut meshes, &model);
    let thumbnails;
    (directory.images, thumbnails) =
        mipmaps::write(std::mem::take(&mut model.images), model.has_exact_images, &mut model.materials, &mut writer)?;

    solids::find(&mut meshes, &model, &thumbnails);

    // An impostor has no values.
    let may_merge = model.instances.len() >= MIN_MERGED_INSTANCES && model.fields.is_empty();
    let paints = may_merge.then_some(Paints { materials: &model.materials, thumbnails: &thumbnails });
    let (written, tables) = write_meshes(meshes, paints, &mut writer, progress)?;
    finish(model, deformed, directory, &written, tables, writer)?;
    progress(Progress { stage: "preparing", fraction: 1.0 });
    Ok(())
}

/// Writes all that follows the pages. `directory` has what was measured of the model, and its images.
fn finish(
    mut model: Model,
    mut deformed: Deformed,
    mut directory: Directory,
    written: &[Written],
    mut tables: Tables,
    mut writer: BlobWriter<BufWriter<&File>>,
) -> io::Result<()> {
    let part_tree = PartTree::of(&model);
    let by_mesh = bodies::by_mesh(&mut model, &part_tree, &mut deformed);
    directory.part_tree = part_tree.parts;
    directory.materials = model.materials;
    let mut hierarchy = Hierarchy {
        directory: &mut directory,
        tables: &mut tables,
        writer: &mut writer,
        clusters: Vec::new(),
        instances: Vec::new(),
    };
    hierarchy.build(written, &by_mesh)?;
    let Hierarchy { clusters, instances, .. } = hierarchy;

    directory.joints = model.joints;
    directory.hidden_joints = model.hidden_joints;
    directory.animations = model.animations;
    directory.tracks = model.tracks;
    directory.rigs = std::mem::take(&mut deformed.rigs);
    if let Some(swept) = deformed.swept_bounds(&directory) {
        directory.bounds = directory.bounds.map(|bounds| bounds.union(swept));
        directory.bulk = directory.bulk.map(|bulk| bulk.union(swept));
    }
    directory.cameras = model.cameras;
    directory.lights = model.lights;
    directory.fields = model.fields;
    directory.default_field = model.default_field;
    directory.metadata = model.metadata;
    directory.warnings = model.warnings;
    directory.nodes = writer.push(cast_slice(&tables.nodes))?;
    directory.groups = writer.push(cast_slice(&tables.groups))?;
    directory.meshlets = writer.push(cast_slice(&tables.meshlets))?;
    directory.clusters = writer.push(cast_slice(&clusters))?;
    directory.instances = writer.push(cast_slice(&instances))?;
    directory.deformation_table = writer.push(cast_slice(&deformed.table))?;
    writer.finish(MAGIC, &directory)
}

/// Tells the user what the start view does not frame.
fn left_out(Bulk { strays, .. }: Bulk, vertices: u64) -> String {
    match strays {
        0 => "the start view leaves out vertices that no face or line uses".into(),
        1 => format!("the start view leaves out 1 stray point of {vertices}, which lies far from the rest"),
        _ => format!("the start view leaves out {strays} stray points of {vertices}, which lie far from the rest"),
    }
}

fn write_meshes(
    sources: Vec<Source>,
    paints: Option<Paints<'_>>,
    writer: &mut BlobWriter<impl Write + Send>,
    progress: &(dyn Fn(Progress) + Sync),
) -> io::Result<(Vec<Written>, Tables)> {
    // Each level is half of the one before, so all of them together are twice the first.
    let total = 2 * sources.iter().map(|source| source.elements).sum::<usize>();
    let done = AtomicU64::new(0);
    let advance = |count: usize| {
        let done = done.fetch_add(count as u64, Ordering::Relaxed);
        progress(Progress { stage: "preparing", fraction: (done as f32 / total as f32).min(1.0) });
    };
    let alone = sources.len() == 1;
    let job = Job { lock_borders: !alone, advance: &advance, ..Job::QUIET };

    let mut parts = Vec::new();
    let mut tables = Tables::default();
    let mut sources = sources.into_iter().peekable();
    while sources.peek().is_some() {
        if let Some(source) = sources.next_if(|source| source.elements > BATCH_ELEMENTS || alone) {
            let made = parts::write(source, job, paints, writer)?;
            parts.extend(made.into_iter().map(|(part, own)| append(&mut tables, part, own, 0)));
            continue;
        }
        let mut batch = Vec::new();
        let mut room = BATCH_ELEMENTS;
        while let Some(source) = sources.next_if(|source| source.elements <= room) {
            room -= source.elements;
            batch.push(source);
        }
        let made = batch.into_par_iter().map(|source| {
            let mut pages = BlobWriter::in_memory();
            parts::write(source, job, paints, &mut pages).map(|made| (made, pages))
        });
        for (made, pages) in made.collect::<io::Result<Vec<_>>>()? {
            let page_offset = writer.append(&pages)?;
            parts.extend(made.into_iter().map(|(part, own)| append(&mut tables, part, own, page_offset)));
        }
    }
    Ok((parts, tables))
}

fn append(all: &mut Tables, written: Written, own: Tables, page_offset: u64) -> Written {
    Written { part: all.append_part(written.part, own, page_offset), ..written }
}
