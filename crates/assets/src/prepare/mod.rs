//! From a [`Model`] to a prepared file. The bytes do not depend on the number of threads.

mod clearance;
mod collapse;
mod components;
mod coverage;
mod hierarchy;
mod instances;
mod levels;
mod lines;
mod mipmaps;
mod normals;
mod page;
mod patches;
mod points;
mod shells;
mod simplify;
mod source;
pub(crate) mod spatial;
pub(crate) mod triangle;
mod weld;

use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::cast_slice;
use rayon::prelude::*;

use self::levels::Tables;
use self::source::Source;
use crate::bounds::Extent;
use crate::bulk::Bulk;
use crate::format::{BlobWriter, Directory, MAGIC, Meshlet, Part, Stamp};
use crate::model::Model;

/// A mesh with more triangles or points than this is written as it is made. Smaller ones are made side by side in
/// memory, this many elements at a time.
const BATCH_ELEMENTS: usize = 1 << 20;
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
    mut model: Model,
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
    let (mut instances, ranges) = instances::by_mesh(&model);
    let mut meshes = source::take(&mut model, ranges);
    clearance::measure(&mut meshes, &model);
    directory.images = mipmaps::write(std::mem::take(&mut model.images), &mut model.materials, &mut writer)?;

    let (mut parts, tables) = write_meshes(meshes, &mut writer, progress)?;
    // Data ranges are shared out by instance, so the second part of a mesh needs instances of its own.
    let mut last_range = 0..0;
    for part in &mut parts {
        if std::mem::replace(&mut last_range, part.instances.clone()) == part.instances {
            let first = instances.len() as u32;
            instances.extend_from_within(last_range.start as usize..last_range.end as usize);
            part.instances = first..instances.len() as u32;
        }
    }

    directory.parts = parts;
    directory.materials = model.materials;
    directory.joints = model.joints;
    directory.tracks = model.tracks;
    directory.warnings = model.warnings;
    directory.nodes = writer.push(cast_slice(&tables.nodes))?;
    directory.groups = writer.push(cast_slice(&tables.groups))?;
    directory.meshlets = writer.push(cast_slice(&tables.meshlets))?;
    directory.instances = writer.push(cast_slice(&instances))?;
    writer.finish(MAGIC, &directory)?;
    progress(Progress { stage: "preparing", fraction: 1.0 });
    Ok(())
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
    writer: &mut BlobWriter<impl Write>,
    progress: &(dyn Fn(Progress) + Sync),
) -> io::Result<(Vec<Part>, Tables)> {
    // Each level is half of the one before, so all of them together are twice the first.
    let total = 2 * sources.iter().map(|source| source.elements).sum::<usize>();
    let done = AtomicU64::new(0);
    let advance = |count: usize| {
        let done = done.fetch_add(count as u64, Ordering::Relaxed);
        progress(Progress { stage: "preparing", fraction: (done as f32 / total as f32).min(1.0) });
    };
    let alone = sources.len() == 1;

    let mut parts = Vec::new();
    let mut tables = Tables::default();
    let mut sources = sources.into_iter().peekable();
    while sources.peek().is_some() {
        if let Some(source) = sources.next_if(|source| source.elements > BATCH_ELEMENTS || alone) {
            let made = write_mesh(source, alone, writer, &advance)?;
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
            let mut pages = BlobWriter { out: Vec::new(), offset: 0 };
            write_mesh(source, alone, &mut pages, &advance).map(|made| (made, pages.out))
        });
        for (made, pages) in made.collect::<io::Result<Vec<_>>>()? {
            parts.extend(made.into_iter().map(|(part, own)| append(&mut tables, part, own, writer.offset)));
            writer.out.write_all(&pages)?;
            writer.offset += pages.len() as u64;
        }
    }
    Ok((parts, tables))
}

/// Returns the mesh's one or two parts. Each part's tables count from zero.
fn write_mesh(
    Source { mut geometry, primitives, origin, material, colored, instances, .. }: Source,
    alone: bool,
    writer: &mut BlobWriter<impl Write>,
    advance: &(dyn Fn(usize) + Sync),
) -> io::Result<Vec<(Part, Tables)>> {
    let mut parts = Vec::new();
    for (patches, closed) in primitives.cut(&geometry) {
        // Other meshes may meet this one along its open borders.
        let (tables, levels) = levels::write(&mut geometry, patches, !alone, writer, advance)?;
        let part = Part {
            material,
            layout: geometry.layout,
            dense: geometry.dense,
            colored,
            closed,
            groups: 0..tables.groups.len() as u32,
            instances: instances.clone(),
            origin,
            extent: Extent::enclosing(tables.nodes[..levels as usize].iter().map(|root| root.extent)),
            roots: 0..levels,
        };
        parts.push((part, tables));
    }
    Ok(parts)
}

/// Adds one part's tables to the model's, renumbering what they refer to.
fn append(all: &mut Tables, mut part: Part, mut own: Tables, page_offset: u64) -> Part {
    let [nodes, groups, meshlets] = [all.nodes.len(), all.groups.len(), all.meshlets.len()].map(|len| len as u32);
    for node in &mut own.nodes {
        node.first += if node.children == 0 { groups } else { nodes };
    }
    for group in &mut own.groups {
        group.page.offset += page_offset;
        group.first_meshlet += meshlets;
    }
    for meshlet in own.meshlets.iter_mut().filter(|meshlet| meshlet.finer != Meshlet::ORIGINAL) {
        meshlet.finer += groups;
    }
    all.nodes.append(&mut own.nodes);
    all.groups.append(&mut own.groups);
    all.meshlets.append(&mut own.meshlets);
    part.roots = nodes..nodes + part.roots.end;
    part.groups = groups..groups + part.groups.end;
    part
}
