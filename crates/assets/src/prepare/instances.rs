//! Building the hierarchy over a model's instances, and merging those that are many into impostors.

use std::collections::HashMap;
use std::io::{self, Write};

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::bodies::Carried;
use super::impostors::{self, Impostor};
use super::parts::Written;
use super::spatial;
use super::tables::Tables;
use crate::Bounds;
use crate::bounds::Extent;
use crate::format::{BlobWriter, Directory, Layout, Part};
use crate::instances::{Batch, Body, Cluster, Instance};
use crate::model::{Alpha, Material};
use crate::solid::BatchSolids;

/// As many as a meshlet has impostors.
const CLUSTER_INSTANCES: usize = 128;
/// A batch with fewer instances is cheap enough as it is.
pub(super) const MIN_MERGED_INSTANCES: usize = 256;
/// A part with more instances or groups than this gets clusters of its own. The work of those is then easy to foresee.
const OWN_CLUSTERS_ABOVE_INSTANCES: usize = 1024;
const OWN_CLUSTERS_ABOVE_GROUPS: usize = 16;
/// A smoother surface has highlights that could fall between the corners of a small triangle.
const LIT_CORNERS_MIN_ROUGHNESS: f32 = 0.4;
/// An instance is wide if it spans more than one part in this many of the model.
const WIDE_ONE_IN: f64 = 16.0;

/// What the instances of a batch have in common. Batches are drawn in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BatchKey {
    carrier: Option<u32>,
    /// What may discard fragments comes last.
    is_cut_out: bool,
    /// The eye is often inside a wide instance, whose batch must then draw its back faces. The others need not.
    is_narrow: bool,
    layout: Layout,
    material: u32,
    is_lit_at_corners: bool,
    is_closed: bool,
    is_crowd: bool,
    is_large: bool,
    is_mirrored: bool,
    is_flat: bool,
}

/// What the instances of a cluster have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ClusterKey {
    own_part: Option<u32>,
    /// Each class is four times as large as the one before. Those without an impostor have none.
    size_class: Option<i32>,
}

struct Entry {
    batch: BatchKey,
    cluster: ClusterKey,
    part: u32,
    named_part: Option<u32>,
    body_from_mesh: DAffine3,
    bounds: Bounds,
    impostor: Option<Impostor>,
}

/// The tables that are being filled.
pub(super) struct Hierarchy<'a, W> {
    pub directory: &'a mut Directory,
    pub tables: &'a mut Tables,
    pub writer: &'a mut BlobWriter<W>,
    pub clusters: Vec<Cluster>,
    pub instances: Vec<Instance>,
}

impl<W: Write> Hierarchy<'_, W> {
    /// `by_mesh` has the instances of each mesh. The directory has its materials and its bounds already.
    pub fn build(&mut self, written: &[Written], by_mesh: &[Vec<Carried>]) -> io::Result<()> {
        self.directory.parts = written.iter().map(|written| written.part.clone()).collect();
        let (mut entries, origins) = entries(self.directory, written, by_mesh);
        entries.par_sort_by_key(|entry| (entry.batch, entry.cluster));
        for body in entries.chunk_by_mut(|a, b| a.batch.carrier == b.batch.carrier) {
            let carrier = body[0].batch.carrier;
            let first_batch = self.directory.batches.len() as u32;
            for batch in body.chunk_by_mut(|a, b| a.batch == b.batch) {
                self.add_batch(batch)?;
            }
            let batches = first_batch..self.directory.batches.len() as u32;
            self.directory.bodies.push(Body { carrier, origin: origins[&carrier], batches });
        }
        Ok(())
    }

    fn add_batch(&mut self, entries: &mut [Entry]) -> io::Result<()> {
        let Entry { batch: key, part, .. } = entries[0];
        let merges = entries.iter().filter(|entry| entry.impostor.is_some()).count() >= MIN_MERGED_INSTANCES;
        let first_cluster = self.clusters.len();
        let mut merged: Vec<Vec<Impostor>> = Vec::new();
        for alike in entries.chunk_by_mut(|a, b| a.cluster == b.cluster) {
            spatial::sort(alike, CLUSTER_INSTANCES, &|entry| entry.bounds.center().as_vec3());
            for cluster in alike.chunks_mut(CLUSTER_INSTANCES) {
                // Instances of one part that follow each other are drawn by one command.
                cluster.sort_by_key(|entry| entry.part);
                let impostors = cluster.iter().map(|entry| entry.impostor).collect::<Option<Vec<_>>>();
                let group = impostors.filter(|_| merges).map_or(Cluster::UNMERGED, |impostors| {
                    merged.push(impostors);
                    (self.tables.groups.len() + merged.len() - 1) as u32
                });
                let bounds = cluster.iter().map(|entry| entry.bounds).reduce(Bounds::union).unwrap_or_default();
                let index = self.clusters.len() as u32;
                let members = cluster.iter().map(|entry| {
                    Instance::new(entry.part, index, &entry.body_from_mesh).in_named_part(entry.named_part)
                });
                self.add_cluster(Extent::of(bounds), group, members);
            }
        }
        let BatchKey { material, is_lit_at_corners, is_mirrored, is_flat, .. } = key;
        let clusters = first_cluster as u32..self.clusters.len() as u32;
        let extent = Extent::enclosing(self.clusters[first_cluster..].iter().map(|cluster| cluster.extent));
        let density = |instance: &Instance| self.directory.parts[instance.part as usize].uv_density / instance.stretch;
        let instances = &self.instances[self.instances.len() - entries.len()..];
        let uv_density = instances.iter().map(density).fold(f32::MAX, f32::min);
        let solids = solids_of(entries, &self.directory.parts);
        let batch =
            Batch { part, material, is_lit_at_corners, is_mirrored, is_flat, solids, uv_density, extent, clusters };
        self.directory.batches.push(batch);
        if merged.is_empty() { Ok(()) } else { self.add_impostors(merged, material) }
    }

    fn add_cluster(&mut self, extent: Extent, merged: u32, members: impl Iterator<Item = Instance>) {
        let first_instance = self.instances.len() as u32;
        self.instances.extend(members);
        let instance_count = self.instances.len() as u32 - first_instance;
        self.clusters.push(Cluster { extent, merged, first_instance, instance_count });
    }

    /// Adds a part that has the impostors of some clusters, as a batch of one instance.
    fn add_impostors(&mut self, clusters: Vec<Vec<Impostor>>, material: u32) -> io::Result<()> {
        let Directory { materials, parts, batches, .. } = self.directory;
        materials.push(impostors::material(clusters.iter().flatten(), &materials[material as usize]));
        let material = materials.len() as u32 - 1;
        let (part, tables) = impostors::write(clusters, material, self.writer)?;
        let part = self.tables.append_part(part, tables, 0);

        let extent = part.extent;
        let index = parts.len() as u32;
        parts.push(part);
        batches.push(Batch {
            part: index,
            material,
            is_lit_at_corners: true,
            is_mirrored: false,
            is_flat: false,
            solids: None,
            uv_density: 0.0,
            extent,
            clusters: self.clusters.len() as u32..self.clusters.len() as u32 + 1,
        });
        let instance = Instance::new(index, self.clusters.len() as u32, &DAffine3::IDENTITY);
        self.add_cluster(extent, Cluster::UNMERGED, [instance].into_iter());
        Ok(())
    }
}

/// An entry for each instance of each part, and the origin of each carrier's body, which is at its first instance.
fn entries(
    directory: &Directory,
    written: &[Written],
    by_mesh: &[Vec<Carried>],
) -> (Vec<Entry>, HashMap<Option<u32>, DVec3>) {
    let shared_materials = shared_materials(&directory.materials);
    let wide = directory.bounds.unwrap_or_default().size().length() / WIDE_ONE_IN;
    let mut origins = HashMap::new();
    let mut placed = Vec::new();
    for (index, written) in (0..).zip(written) {
        for instance in &by_mesh[written.mesh as usize] {
            let Carried { carrier, carrier_from_mesh, .. } = instance.then(DAffine3::from_translation(written.origin));
            let origin = *origins.entry(carrier).or_insert(carrier_from_mesh.translation);
            placed.push((index, instance, DAffine3::from_translation(-origin) * carrier_from_mesh));
        }
    }

    let entry = |(index, instance, body_from_mesh): (u32, &Carried, DAffine3)| {
        let Carried { carrier, named_part, .. } = *instance;
        let Written { part, mesh, likeness, .. } = &written[index as usize];
        let material = &directory.materials[part.material as usize];
        let bounds = part.extent.bounds().transformed(&body_from_mesh);
        let determinant = body_from_mesh.matrix3.determinant();
        let batch = BatchKey {
            carrier,
            is_cut_out: matches!(material.alpha, Alpha::Mask(_)),
            is_narrow: bounds.size().length() <= wide,
            layout: part.layout,
            material: shared_materials[part.material as usize],
            is_lit_at_corners: is_lit_at_corners(part, material),
            is_closed: part.closed,
            is_crowd: part.is_crowd,
            is_large: part.is_large,
            is_mirrored: determinant < 0.0,
            is_flat: determinant == 0.0,
        };
        let impostor = likeness.and_then(|likeness| Impostor::of(&likeness, &part.extent, &body_from_mesh));
        let has_own_clusters = part.is_crowd
            && (by_mesh[*mesh as usize].len() > OWN_CLUSTERS_ABOVE_INSTANCES
                || part.groups.len() > OWN_CLUSTERS_ABOVE_GROUPS);
        let cluster = ClusterKey {
            own_part: has_own_clusters.then_some(index),
            size_class: impostor.map(|impostor| (impostor.error.log2() / 2.0).floor() as i32),
        };
        Entry { batch, cluster, part: index, named_part, body_from_mesh, bounds, impostor }
    };
    (placed.into_par_iter().map(entry).collect(), origins)
}

fn solids_of(entries: &[Entry], parts: &[Part]) -> Option<BatchSolids> {
    let margin = |entry: &Entry| {
        let part = &parts[entry.part as usize];
        let whole = part.solid?.extent.bounds().transformed(&entry.body_from_mesh);
        let beyond = (entry.bounds.min - whole.min).max(whole.max - entry.bounds.max).max_element();
        Some(if part.solid?.is_in_pieces { (beyond as f32).max(f32::MIN_POSITIVE) } else { 0.0 })
    };
    let are_all = entries.iter().all(|entry| parts[entry.part as usize].solid.is_some());
    entries.iter().filter_map(margin).reduce(f32::max).map(|margin| BatchSolids { are_all, margin })
}

fn is_lit_at_corners(part: &Part, material: &Material) -> bool {
    part.dense && !part.layout.has_uvs() && material.roughness >= LIT_CORNERS_MIN_ROUGHNESS
}

/// For each material, the first that differs from it only in what instances carry with them.
fn shared_materials(materials: &[Material]) -> Vec<u32> {
    let mut firsts = HashMap::new();
    let first_like = |(index, material): (u32, &Material)| {
        let rest = Material { base_color: None, metallic: 0.0, roughness: 0.0, ..material.clone() };
        let mut key = Vec::new();
        ciborium::into_writer(&rest, &mut key).expect("a material is plain data");
        *firsts.entry(key).or_insert(index)
    };
    (0..).zip(materials).map(first_like).collect()
}
