//! Continuous level of detail, after Karis et al. 2021 (Nanite) and meshoptimizer's `clusterlod`.
//!
//! Meshlets are gathered into groups; each group is halved with its border locked and cut into new meshlets; those
//! are gathered afresh, so that last level's borders now lie inside. A group and its simplified form share their
//! border, so either can be drawn whatever its neighbours do.

use std::io::{self, Write};

use rayon::prelude::*;

use super::impostors;
use super::page::Page;
use super::patches::{self, Patch, elements};
use super::points;
use super::simplify::{Coarser, Moved, simplify};
use super::tables::Tables;
use super::values::Values;
use super::weld::Geometry;
use crate::animation::rig::CUBE;
use crate::bounds::{Deviation, Extent};
use crate::format::{BlobWriter, Extra, Group, Layout, Meshlet, Part};

/// Groups that are in memory at once.
const BATCH_GROUPS: usize = 512;
/// A level that keeps more than this share of the last is not worth having.
const STUCK: f64 = 0.85;
/// A crowd is simplified until it has at most this many triangles. Other meshes stop at one meshlet.
const CROWD_LEAST_TRIANGLES: usize = 16;
/// A part is large if its pages take more than this.
const LARGE_PART_BYTES: u64 = 256 << 10;

/// What all the levels of a mesh are made under.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    /// Whether open edges stay, because other meshes may meet this one along them.
    pub lock_borders: bool,
    /// Whether the mesh has many instances.
    pub is_crowd: bool,
    /// The values of the mesh's fields, if its model has any.
    pub values: Option<&'a Values>,
    /// The extras of the mesh's vertices by their rows, if its layout has any.
    pub extras: &'a [Extra],
    /// Whether the mesh deforms. It then has one level.
    pub deforms: bool,
    /// Is told how many more elements have been written.
    pub advance: &'a (dyn Fn(usize) + Sync),
}

impl Job<'_> {
    /// One that reports no progress.
    pub const QUIET: Self =
        Self { lock_borders: false, is_crowd: false, values: None, extras: &[], deforms: false, advance: &|_| () };
}

/// The levels of a part or of a region that have been written so far.
#[derive(Default)]
pub(super) struct Levels {
    tables: Tables,
    /// The groups of each level, finest first.
    levels: Vec<Vec<u32>>,
    /// The groups whose simplified forms are not written yet.
    coarsest: Vec<u32>,
}

/// A group that is ready to be written.
struct Made {
    page: Vec<u8>,
    meshlets: Vec<Meshlet>,
    vertex_count: usize,
    coarser: Coarser,
}

impl Levels {
    /// Writes `patches` as a level, and then ever coarser ones. Stops once simplifying leaves at most `enough` elements
    /// or gains too little, and returns what it has left.
    pub fn write(
        &mut self,
        geometry: &mut Geometry,
        mut patches: Vec<Patch>,
        enough: usize,
        job: Job<'_>,
        writer: &mut BlobWriter<impl Write>,
    ) -> io::Result<Vec<Patch>> {
        while !patches.is_empty() {
            let is_last = patches.len() == 1 && (!job.is_crowd || elements(&patches) <= CROWD_LEAST_TRIANGLES);
            patches = self.write_level(geometry, patches, job, writer)?;
            if is_last || elements(&patches) <= enough || !self.would_gain_by(elements(&patches)) {
                break;
            }
        }
        Ok(patches)
    }

    /// Whether the coarsest groups' simplified forms are worth a level of their own, if they have that many elements.
    pub fn would_gain_by(&self, simplified: usize) -> bool {
        let groups = self.coarsest.iter().map(|&group| &self.tables.groups[group as usize]);
        let before: u64 = groups.map(|group| u64::from(group.element_count)).sum();
        simplified as f64 <= STUCK * before as f64
    }

    /// Takes over the levels of a region, whose pages have moved on by `page_offset`, and renumbers what is `left` of it.
    pub fn add_region(&mut self, region: Self, left: &mut [Patch], page_offset: u64) {
        let first_group = self.tables.groups.len() as u32;
        self.tables.append(region.tables, page_offset);
        self.levels.resize(self.levels.len().max(region.levels.len()), Vec::new());
        for (level, groups) in std::iter::zip(&mut self.levels, region.levels) {
            level.extend(groups.into_iter().map(|group| first_group + group));
        }
        self.coarsest.extend(region.coarsest.into_iter().map(|group| first_group + group));
        left.iter_mut().for_each(|patch| patch.finer += first_group);
    }

    /// Adds a group without meshlets, for patches to name as the one that they were simplified from. Returns its number.
    pub fn add_empty_group(&mut self, coarser: Deviation, writer: &mut BlobWriter<impl Write>) -> io::Result<u32> {
        self.tables.groups.push(Group { page: writer.push(&[])?, coarser, ..bytemuck::Zeroable::zeroed() });
        Ok(self.tables.groups.len() as u32 - 1)
    }

    /// Returns a part that is open and has no crowd, and its tables. Those count from zero, and start with the roots.
    pub fn into_part(mut self, material: u32, layout: Layout) -> (Part, Tables) {
        for group in self.coarsest {
            self.tables.groups[group as usize].coarser.error = f32::INFINITY;
        }
        self.tables.build_trees(&self.levels);
        let Tables { nodes, groups, .. } = &self.tables;
        let part = Part {
            material,
            layout,
            dense: true,
            colored: true,
            closed: false,
            solid: None,
            is_crowd: false,
            is_large: groups.iter().map(Group::page_bytes).sum::<u64>() > LARGE_PART_BYTES,
            elements: nodes.first().map_or(0, |root| root.elements),
            uv_density: 0.0,
            groups: 0..groups.len() as u32,
            extent: Extent::enclosing(nodes[..self.levels.len()].iter().map(|root| root.extent)),
            roots: 0..self.levels.len() as u32,
        };
        (part, self.tables)
    }

    /// Writes one level, and returns its simplified form.
    fn write_level(
        &mut self,
        geometry: &mut Geometry,
        patches: Vec<Patch>,
        job: Job<'_>,
        writer: &mut BlobWriter<impl Write>,
    ) -> io::Result<Vec<Patch>> {
        let Tables { groups: written, meshlets: written_meshlets, .. } = &mut self.tables;
        let first_group = written.len() as u32;
        let groups = patches::group(geometry, patches);
        let shared = shared_sites(geometry, &groups);

        let mut simplified = Vec::new();
        for batch in groups.chunks(BATCH_GROUPS) {
            let made: Vec<Made> = batch.par_iter().map(|group| make(geometry, group, &shared, job)).collect();
            for (group, Made { page, meshlets, vertex_count, coarser }) in std::iter::zip(batch, made) {
                let mut deviation = Deviation::enclosing(group.iter().map(|patch| patch.deviation));
                // Each level is measured against the one before. Its worst spot is seldom theirs, so errors do not add.
                deviation.error = deviation.error.max(coarser.error);
                let finer = written.len() as u32;
                simplified.extend(coarser.patches.into_iter().map(|patch| Patch { finer, deviation, ..patch }));
                for Moved { id, vertex, drift } in coarser.moved {
                    geometry.vertices[id as usize] = vertex;
                    if let Some(&site) = geometry.sites.get(id as usize) {
                        geometry.drifts[site as usize] = drift;
                    }
                }
                written.push(Group {
                    page: writer.push(&page)?,
                    coarser: deviation,
                    first_meshlet: written_meshlets.len() as u32,
                    meshlet_count: meshlets.len() as u32,
                    vertex_count: vertex_count as u32,
                    element_count: elements(group) as u32,
                    layout: geometry.layout as u32,
                });
                written_meshlets.extend(meshlets);
            }
        }

        self.coarsest = (first_group..written.len() as u32).collect();
        self.levels.push(self.coarsest.clone());
        Ok(simplified)
    }
}

fn make(geometry: &Geometry, group: &[Patch], shared: &[bool], job: Job<'_>) -> Made {
    let mut page = Page::new(geometry, group);
    let columns = job.values.into_iter().flat_map(|values| values.of_page(&page.vertices));
    let encoded = crate::page::encode(geometry.layout, &page.vertices, job.extras, &page.indices, columns);
    let mut meshlets = std::mem::take(&mut page.meshlets);
    if job.deforms {
        // They may lie anywhere in their rig's box, and face any way.
        meshlets.iter_mut().for_each(|meshlet| *meshlet = Meshlet { extent: CUBE, cone_cutoff: 1.0, ..*meshlet });
    }
    let vertex_count = page.vertices.len();
    (job.advance)(elements(group));

    let finer_error = group.iter().map(|patch| patch.deviation.error).fold(0.0, f32::max);
    let coarser = match geometry.layout {
        Layout::Points => points::thin(page),
        Layout::Impostors => impostors::merge(page),
        Layout::Lines => Coarser::default(),
        _ if job.deforms => Coarser::default(),
        _ => simplify(geometry, page, finer_error, shared, job),
    };
    Made { page: encoded, meshlets, vertex_count, coarser }
}

/// For each site, whether more than one group touches it, in this region or another.
fn shared_sites(geometry: &Geometry, groups: &[Vec<Patch>]) -> Vec<bool> {
    const NOBODY: u32 = u32::MAX;
    let mut owners = vec![NOBODY; geometry.sites.len()];
    let mut shared = geometry.on_border.clone();
    for (group, patches) in (0..).zip(groups) {
        for &site in patches.iter().flat_map(|patch| &patch.vertices).filter_map(|&v| geometry.sites.get(v as usize)) {
            let owner = std::mem::replace(&mut owners[site as usize], group);
            shared[site as usize] |= owner != NOBODY && owner != group;
        }
    }
    shared
}
