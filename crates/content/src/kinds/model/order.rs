//! From a selection to draw calls.
//!
//! Which of two triangles is drawn first never depends on what else the task sees, so depth ties and blending come
//! out the same in every rectangle.

use std::cmp::Reverse;
use std::ops::Range;

use cyclorama_assets::{Meshlet, Part, Pick, Prepared, Selection};
use cyclorama_scene::Placement;
use glam::Vec3;

use super::materials::MaterialId;
use super::pages::PageId;
use super::slots::Slot;
use super::style::{Look, Style};
use crate::draws::{DrawList, Phase};

/// One of the models that a selection was made from.
pub(super) struct Subject<'a> {
    pub model: &'a Prepared,
    pub slot: Slot,
    pub look: Look,
    pub placement: &'a Placement,
}

/// One draw call.
#[derive(Clone)]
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

    /// Takes over the instances of the next call, if that differs in nothing else. Returns whether it did. A call draws
    /// instance after instance, so this changes no order.
    pub fn join(&mut self, next: &Self) -> bool {
        let is_alike = self.page == next.page && self.style == next.style && self.elements == next.elements;
        let joins = is_alike && self.instances.end == next.instances.start;
        if joins {
            self.instances.end = next.instances.end;
        }
        joins
    }
}

/// The key by which picks are sorted. It leaves out slots, which depend on what a node has loaded before.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Opaque picks go by state, and then from near to far so that the depth test saves shading. A crowd has no
    /// distance, which keeps its instances together.
    Opaque { style: Style, subject: u32, material: u32, colored: bool, distance: u32, group: u32, placement: u32 },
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
    /// Makes the calls, and adds their numbers to `list`.
    pub fn arrange(&mut self, subjects: &[Subject<'_>], selection: &Selection, eye: Vec3, list: &mut DrawList) {
        let subject_index = |pick: &Pick| selection.placements[pick.placement as usize].model;
        let describe = |pick: &Pick| describe(&subjects[subject_index(pick) as usize], selection, pick);
        self.ranked.clear();
        self.ranked.extend(selection.picks.iter().enumerate().map(|(index, pick)| {
            let (part, Draw { style, .. }) = describe(pick);
            // The bits of positive floats sort as the floats do.
            let distance = pick.center.distance_squared(eye).to_bits();
            let Pick { placement, group, .. } = *pick;
            let rank = if style.is_blended() {
                Rank::Blended { distance: Reverse(distance), placement, group }
            } else {
                let Part { material, colored, .. } = *part;
                let distance = if part.is_crowd() { 0 } else { distance };
                Rank::Opaque { style, subject: subject_index(pick), material, colored, distance, group, placement }
            };
            (rank, index)
        }));
        self.ranked.sort_unstable();

        self.draws.clear();
        let mut chosen: Vec<&Meshlet> = Vec::new();
        let mut last_phase = None;
        for pick in self.ranked.iter().map(|&(_, index)| &selection.picks[index]) {
            let Subject { model, placement, .. } = subjects[subject_index(pick) as usize];
            let (part, draw) = describe(pick);
            let meshlets = model.meshlets(&model.groups()[pick.group as usize]);
            chosen.clear();
            chosen.extend(pick.indices().map(|index| &meshlets[index]));
            let first = self.draws.len();
            if !draw.style.is_blended() {
                let phase = Some(Phase::of(placement.anchor, false));
                let may_join = std::mem::replace(&mut last_phase, phase) == phase;
                push(&mut self.draws, &draw, &chosen, may_join);
                list.add_opaque(placement, first..self.draws.len());
                continue;
            }
            let room_from_mesh = selection.placements[pick.placement as usize].room_from_mesh;
            chosen.sort_by_key(|meshlet| {
                let center = room_from_mesh.transform_point3(meshlet.extent.center);
                Reverse(center.distance_squared(eye).to_bits())
            });
            // Another kind's draw may come between two blended picks, so their calls are joined only when they are recorded.
            for style in draw.style.sides(part) {
                push(&mut self.draws, &Draw { style, ..draw.clone() }, &chosen, false);
            }
            list.add_blended(placement, pick.center.distance_squared(eye), first..self.draws.len());
        }
    }
}

/// A pick's part, and its draw call without any elements.
fn describe<'a>(subject: &Subject<'a>, selection: &Selection, pick: &Pick) -> (&'a Part, Draw) {
    let Subject { model, slot, look, .. } = *subject;
    let placement = &selection.placements[pick.placement as usize];
    let part = &model.parts()[placement.part as usize];
    let material = &model.materials()[part.material as usize];
    let style = Style::of(part, material, look, placement.cull_back, placement.mirrored);
    let material = MaterialId { slot, material: part.material, colored: part.colored, textured: style.textures != 0 };
    let page = PageId { slot, group: pick.group };
    (part, Draw { style, material, page, elements: 0..0, instances: pick.placement..pick.placement + 1 })
}

/// Adds a call for each run of meshlets that follow each other in the page.
fn push(draws: &mut Vec<Draw>, draw: &Draw, meshlets: &[&Meshlet], may_join: bool) {
    for run in meshlets.chunk_by(|a, b| a.first + a.count == b.first) {
        let first = run[0];
        let last = run[run.len() - 1];
        let elements = u32::from(first.first)..u32::from(last.first + last.count);
        let call = Draw { elements, ..draw.clone() };
        if !(may_join && draws.last_mut().is_some_and(|before| before.join(&call))) {
            draws.push(call);
        }
    }
}
