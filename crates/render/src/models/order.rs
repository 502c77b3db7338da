//! From a selection to draw calls.
//!
//! Which of two triangles is drawn first never depends on what else the task sees, so depth ties and blending come
//! out the same in every rectangle.

use std::cmp::Reverse;
use std::ops::Range;

use cyclorama_scene::{Meshlet, Part, Pick, Scene, Selection};
use glam::Vec3;

use super::materials::MaterialId;
use super::pages::PageId;
use super::pipelines::{Shading, Style};

/// One draw call.
pub(super) struct Draw {
    pub style: Style,
    pub material: MaterialId,
    pub page: PageId,
    /// Triangles or points of the page.
    pub elements: Range<u32>,
    /// Indices into [`Selection::placements`].
    pub instances: Range<u32>,
}

impl Draw {
    pub fn triangles(&self) -> u64 {
        self.elements.len() as u64 * self.instances.len() as u64
    }
}

/// The key by which picks are sorted. All opaque picks come before all blended ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Opaque picks go by state, and then from near to far so that the depth test saves shading. A crowd has no
    /// distance, which keeps its instances together.
    Opaque { style: Style, material: MaterialId, distance: u32, group: u32, placement: u32 },
    /// Blended picks go from far to near.
    Blended { distance: Reverse<u32>, placement: u32, group: u32 },
}

/// A task's draw calls. One value serves task after task, to reuse its allocations.
#[derive(Default)]
pub(super) struct Order {
    pub draws: Vec<Draw>,
    /// The index of each pick, after its rank.
    ranked: Vec<(Rank, usize)>,
}

impl Order {
    pub fn arrange(&mut self, scene: &Scene, selection: &Selection, eye: Vec3, mask: bool) {
        let describe = |pick: &Pick| describe(scene, selection, pick, mask);
        self.ranked.clear();
        self.ranked.extend(selection.picks.iter().enumerate().map(|(index, pick)| {
            let (part, Draw { style, material, .. }) = describe(pick);
            // The bits of positive floats sort as the floats do.
            let distance = pick.center.distance_squared(eye).to_bits();
            let Pick { placement, group, .. } = *pick;
            let rank = match style.shading {
                Shading::Blended => Rank::Blended { distance: Reverse(distance), placement, group },
                _ if part.is_crowd() => Rank::Opaque { style, material, distance: 0, group, placement },
                _ => Rank::Opaque { style, material, distance, group, placement },
            };
            (rank, index)
        }));
        self.ranked.sort_unstable();

        self.draws.clear();
        let mut chosen: Vec<&Meshlet> = Vec::new();
        for pick in self.ranked.iter().map(|&(_, index)| &selection.picks[index]) {
            let (part, draw) = describe(pick);
            let model = &scene.models()[draw.page.model as usize];
            let meshlets = model.meshlets(&model.groups()[pick.group as usize]);
            chosen.clear();
            chosen.extend(pick.indices().map(|index| &meshlets[index]));
            if draw.style.shading != Shading::Blended {
                push(&mut self.draws, &draw, &chosen);
                continue;
            }
            let room_from_mesh = selection.placements[pick.placement as usize].room_from_mesh;
            chosen.sort_by_key(|meshlet| {
                let center = room_from_mesh.transform_point3(meshlet.extent.center);
                Reverse(center.distance_squared(eye).to_bits())
            });
            for style in draw.style.sides(part) {
                let side = Draw { style, ..describe(pick).1 };
                push(&mut self.draws, &side, &chosen);
            }
        }
    }
}

/// A pick's part, and its draw call without any elements.
fn describe<'a>(scene: &'a Scene, selection: &Selection, pick: &Pick, mask: bool) -> (&'a Part, Draw) {
    let placement = &selection.placements[pick.placement as usize];
    let model = placement.model;
    let prepared = &scene.models()[model as usize];
    let part = &prepared.parts()[placement.part as usize];
    let material = &prepared.materials()[part.material as usize];
    let style = Style::of(part, material, mask, placement.cull_back, placement.mirrored);
    let material = MaterialId { model, material: part.material, colored: part.colored, textured: style.textures != 0 };
    let page = PageId { model, group: pick.group };
    (part, Draw { style, material, page, elements: 0..0, instances: pick.placement..pick.placement + 1 })
}

/// Adds a call for each run of meshlets that follow each other in the page.
fn push(draws: &mut Vec<Draw>, draw: &Draw, meshlets: &[&Meshlet]) {
    for run in meshlets.chunk_by(|a, b| a.first + a.count == b.first) {
        let first = run[0];
        let last = run[run.len() - 1];
        let elements = u32::from(first.first)..u32::from(last.first + last.count);
        match draws.last_mut() {
            // A call draws instance after instance, so joining it to the one before changes no order.
            Some(before)
                if before.page == draw.page
                    && before.style == draw.style
                    && before.elements == elements
                    && before.instances.end == draw.instances.start =>
            {
                before.instances.end = draw.instances.end;
            }
            _ => draws.push(Draw { elements, instances: draw.instances.clone(), ..*draw }),
        }
    }
}
