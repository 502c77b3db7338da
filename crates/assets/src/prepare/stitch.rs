//! Making one mesh of what is left of its regions, once each has been simplified on its own.

use rustc_hash::FxHashMap;

use super::patches::Patch;
use super::regions::{PositionBits, position_bits};
use super::weld::Geometry;
use crate::format::{Layout, Vertex};

const NONE: u32 = u32::MAX;

/// The regions that have been added so far, as one.
pub(super) struct Stitched {
    pub geometry: Geometry,
    pub patches: Vec<Patch>,
    /// The vertices on the regions' borders. No region has moved them, so all have the same bits for each.
    border_vertices: FxHashMap<[u32; size_of::<Vertex>() / 4], u32>,
    border_sites: FxHashMap<PositionBits, u32>,
}

impl Stitched {
    pub fn new(layout: Layout) -> Self {
        Self {
            geometry: Geometry::without_sites(Vec::new(), layout),
            patches: Vec::new(),
            border_vertices: FxHashMap::default(),
            border_sites: FxHashMap::default(),
        }
    }

    /// Takes over some patches, and those of their region's vertices that they use.
    pub fn add(&mut self, region: &Geometry, mut patches: Vec<Patch>) {
        let mut new_vertices = vec![NONE; region.vertices.len()];
        let mut new_sites = vec![NONE; region.vertices.len()];
        for id in patches.iter_mut().flat_map(|patch| &mut patch.vertices) {
            let old = *id as usize;
            if new_vertices[old] == NONE {
                new_vertices[old] = self.add_vertex(region, old, &mut new_sites[region.sites[old] as usize]);
            }
            *id = new_vertices[old];
        }
        self.patches.append(&mut patches);
    }

    /// Returns the vertex's new number. `new_site` is that of its site, once any of the region's vertices has set it.
    fn add_vertex(&mut self, region: &Geometry, old: usize, new_site: &mut u32) -> u32 {
        let whole = &mut self.geometry;
        let vertex = region.vertices[old];
        let old_site = region.sites[old] as usize;
        let next = whole.vertices.len() as u32;
        if region.on_border[old_site] {
            let known = *self.border_vertices.entry(bytemuck::cast(vertex)).or_insert(next);
            if known != next {
                return known;
            }
            *new_site = *self.border_sites.entry(position_bits(vertex.position)).or_insert(next);
        } else if *new_site == NONE {
            *new_site = next;
        }
        whole.vertices.push(vertex);
        whole.sites.push(*new_site);
        whole.clearances.extend(region.clearances.get(old_site));
        whole.drifts.push(region.drifts[old_site]);
        whole.on_border.push(false);
        next
    }
}
