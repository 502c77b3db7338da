//! Continuous levels of detail, after Karis et al. 2021 (Nanite) and meshoptimizer's `clusterlod`.
//!
//! Meshlets are gathered into groups; each group is halved with its border locked and cut into new meshlets; those
//! are gathered afresh, so that last level's borders now lie inside. A group and its simplified form share their
//! border, so either can be drawn whatever its neighbours do.

use std::io::{self, Write};

use rayon::prelude::*;

use super::page::Page;
use super::patches::{self, Patch};
use super::simplify::{Coarser, Moved, simplify};
use super::weld::Geometry;
use super::{hierarchy, points};
use crate::bounds::{Deviation, Extent};
use crate::format::{BlobWriter, Group, Layout, Meshlet, Node};

/// Groups that are in memory at once.
const BATCH_GROUPS: usize = 512;
/// A level that keeps more than this share of the last is not worth having.
const STUCK: f64 = 0.85;

#[derive(Default)]
pub(super) struct Tables {
    pub nodes: Vec<Node>,
    pub groups: Vec<Group>,
    pub meshlets: Vec<Meshlet>,
}

/// Writes the pages of every level. Returns the tables, whose nodes start with each level's root, and how many
/// levels there are.
pub(super) fn write(
    geometry: &mut Geometry,
    mut patches: Vec<Patch>,
    lock_borders: bool,
    writer: &mut BlobWriter<impl Write>,
    advance: &(dyn Fn(usize) + Sync),
) -> io::Result<(Tables, u32)> {
    let elements = |patches: &[Patch]| patches.iter().map(Patch::elements).sum::<usize>();
    let (mut tables, mut levels) = (Tables::default(), Vec::new());
    while !patches.is_empty() {
        let (before, is_last, first_group) = (elements(&patches), patches.len() == 1, tables.groups.len());
        let groups = patches::group(geometry, std::mem::take(&mut patches));
        let shared = shared_sites(geometry, &groups);

        for batch in groups.chunks(BATCH_GROUPS) {
            let made = batch.par_iter().map(|group| {
                let mut page = Page::new(geometry, group);
                let stored = (page.encode(geometry.layout), std::mem::take(&mut page.meshlets), page.vertices.len());
                advance(elements(group));
                let finer_error = group.iter().map(|patch| patch.deviation.error).fold(0.0, f32::max);
                match geometry.layout {
                    Layout::Points => (stored, points::thin(page)),
                    Layout::Lines => (stored, Coarser::default()),
                    _ => (stored, simplify(geometry, page, finer_error, &shared, lock_borders)),
                }
            });
            for (group, ((bytes, meshlets, vertices), coarser)) in std::iter::zip(batch, made.collect::<Vec<_>>()) {
                let mut deviation = Deviation::enclosing(group.iter().map(|patch| patch.deviation));
                // Each level is measured against the one before. Its worst spot is seldom theirs, so errors do not add.
                deviation.error = deviation.error.max(coarser.error);
                let finer = tables.groups.len() as u32;
                patches.extend(coarser.patches.into_iter().map(|patch| Patch { finer, deviation, ..patch }));
                for Moved { id, vertex, drift } in coarser.moved {
                    geometry.vertices[id as usize] = vertex;
                    if let Some(&site) = geometry.sites.get(id as usize) {
                        geometry.drifts[site as usize] = drift;
                    }
                }
                tables.groups.push(Group {
                    page: writer.push(&bytes)?,
                    coarser: deviation,
                    first_meshlet: tables.meshlets.len() as u32,
                    meshlet_count: meshlets.len() as u32,
                    vertex_count: vertices as u32,
                });
                tables.meshlets.extend(meshlets);
            }
        }

        if is_last || patches.is_empty() || elements(&patches) as f64 > STUCK * before as f64 {
            patches.clear();
            tables.groups[first_group..].iter_mut().for_each(|group| group.coarser.error = f32::INFINITY);
        }
        levels.push((first_group..tables.groups.len()).map(|group| leaf(&tables, group)).collect());
    }
    let level_count = levels.len() as u32;
    tables.nodes = hierarchy::build(levels);
    Ok((tables, level_count))
}

/// For each site, whether more than one group touches it.
fn shared_sites(geometry: &Geometry, groups: &[Vec<Patch>]) -> Vec<bool> {
    const NOBODY: u32 = u32::MAX;
    let (mut owners, mut shared) = (vec![NOBODY; geometry.sites.len()], vec![false; geometry.sites.len()]);
    for (group, patches) in (0..).zip(groups) {
        for &site in patches.iter().flat_map(|patch| &patch.vertices).filter_map(|&v| geometry.sites.get(v as usize)) {
            let owner = std::mem::replace(&mut owners[site as usize], group);
            shared[site as usize] |= owner != NOBODY && owner != group;
        }
    }
    shared
}

fn leaf(tables: &Tables, index: usize) -> Node {
    let group = &tables.groups[index];
    let meshlets = &tables.meshlets[group.first_meshlet as usize..][..group.meshlet_count as usize];
    Node {
        extent: Extent::enclosing(meshlets.iter().map(|meshlet| meshlet.extent)),
        coarser: group.coarser,
        first: index as u32,
        children: 0,
        elements: meshlets.iter().map(|meshlet| u32::from(meshlet.count)).sum(),
    }
}
