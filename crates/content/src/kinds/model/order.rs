//! From what was chosen to draw calls.
//!
//! Which of two triangles is drawn first never depends on what else the task sees, nor on what chose it. So depth ties and
//! blending come out the same in every rectangle. Opaque picks keep the order of their model's tables, and blended ones go
//! from far to near.

use std::cmp::Reverse;
use std::ops::Range;

use cyclorama_assets::{InstanceLook, Meshlet, Pick, SeenBatch, Selection};
use cyclorama_scene::{Id, Placement};
use cyclorama_site::View;

use super::compute::Commands;
use super::materials::MaterialId;
use super::pages::PageId;
use super::slots::Slot;
use super::style::{Look, Style};
use crate::draws::{DrawList, Phase};
use crate::task::Shown;

/// A batch that may show, with all that its draws have in common.
pub(super) struct Subject<'a> {
    pub batch: SeenBatch<'a>,
    pub style: Style,
    pub material: MaterialId,
    pub item: Id,
    /// That of its item.
    pub placement: &'a Placement,
    /// Where the pose of its body begins in the task's buffer, if it deforms.
    pub pose_offset: u32,
    /// Whether the GPU chooses its meshlets.
    pub is_on_gpu: bool,
    /// Whether its discs are rasterised in compute.
    pub is_in_compute: bool,
}

impl<'a> Subject<'a> {
    pub fn new(batch: SeenBatch<'a>, slot: Slot, look: Look, node: &'a Shown<'_>) -> Self {
        let mut style = Style::of(batch.body.model, batch.batch(), look, batch.culls_back, batch.is_mirrored);
        style.is_highlighted = batch.look.is_highlighted && matches!(look, Look::Own | Look::SeeThrough);
        let material = MaterialId::for_style(&batch, slot, style, node.entry.id);
        Self {
            batch,
            style,
            material,
            item: node.entry.id,
            placement: &node.placement,
            pose_offset: 0,
            is_on_gpu: false,
            is_in_compute: false,
        }
    }

    /// Whether it is drawn where it is, unlike the background and the overlay.
    pub fn has_true_depth(&self) -> bool {
        Phase::of(self.placement.anchor, false) == Phase::Opaque
    }

    /// Whether it writes its true depth.
    pub fn is_solid(&self) -> bool {
        self.has_true_depth() && !self.style.is_blended() && !self.batch.is_for_caps
    }

    /// Whether it is solid, and neither ghosted nor highlighted. Only such subjects are left to compute passes.
    pub fn is_plain_solid(&self) -> bool {
        self.is_solid() && self.batch.look == InstanceLook::USUAL
    }

    /// One of its calls.
    pub fn call(&self, style: Style, geometry: Geometry) -> Draw {
        Draw {
            style,
            material: self.material,
            pose_offset: self.pose_offset,
            is_cut: self.batch.section.cuts(),
            geometry,
        }
    }

    pub fn page(&self, group: u32) -> PageId {
        PageId { slot: self.material.slot, group }
    }
}

/// One draw call.
#[derive(Clone)]
pub(super) struct Draw {
    pub style: Style,
    pub material: MaterialId,
    /// As [`Subject::pose_offset`].
    pub pose_offset: u32,
    /// Whether a section cuts it.
    pub is_cut: bool,
    pub geometry: Geometry,
}

#[derive(Clone)]
pub(super) enum Geometry {
    /// The processor has chosen it.
    Run(Run),
    /// The GPU chooses it.
    Commands(Commands),
}

/// Meshlets that follow each other in a page.
#[derive(Clone)]
pub(super) struct Run {
    pub page: PageId,
    /// Triangles or points of the page.
    pub elements: Range<u32>,
    /// Indices into [`Selection::placements`].
    pub instances: Range<u32>,
}

impl Draw {
    /// Those that the processor knows of.
    pub fn triangles(&self) -> u64 {
        self.run().map_or(0, |run| run.elements.len() as u64 * run.instances.len() as u64)
    }

    pub fn run(&self) -> Option<&Run> {
        match &self.geometry {
            Geometry::Run(run) => Some(run),
            Geometry::Commands(_) => None,
        }
    }

    /// Takes over the instances of the next call, if that differs in nothing else. Returns whether it did. A call draws
    /// instance after instance, so this changes no order.
    pub fn join(&mut self, next: &Self) -> bool {
        let (Geometry::Run(run), Some(next_run)) = (&mut self.geometry, next.run()) else { return false };
        let is_alike = run.page == next_run.page && run.elements == next_run.elements;
        let is_alike = is_alike && self.style == next.style && self.material == next.material;
        let is_alike = is_alike && self.pose_offset == next.pose_offset;
        let joins = is_alike && run.instances.end == next_run.instances.start;
        if joins {
            run.instances.end = next_run.instances.end;
        }
        joins
    }
}

/// The calls that draw a pick's meshlets in that order.
pub(super) fn calls<'a>(
    subject: &'a Subject<'_>,
    style: Style,
    pick: &'a Pick,
    meshlets: &'a [&Meshlet],
) -> impl Iterator<Item = Draw> + 'a {
    meshlets.chunk_by(|a, b| a.first + a.count == b.first).map(move |meshlets| {
        let last = meshlets[meshlets.len() - 1];
        let elements = u32::from(meshlets[0].first)..u32::from(last.first + last.count);
        let run = Run { page: subject.page(pick.group), elements, instances: pick.placement..pick.placement + 1 };
        subject.call(style, Geometry::Run(run))
    })
}

/// Replaces `meshlets` with those of a pick.
pub(super) fn list_meshlets<'a>(subject: &Subject<'a>, pick: &Pick, meshlets: &mut Vec<&'a Meshlet>) {
    let model = subject.batch.body.model;
    let all = model.meshlets(&model.groups()[pick.group as usize]);
    meshlets.clear();
    meshlets.extend(pick.indices().map(|index| &all[index]));
}

/// Replaces `draws` with a task's calls, and adds their numbers to `list`. `commands` has those of each subject whose
/// meshlets the GPU chooses. Returns the calls that are rasterised in compute, which come after the other opaque ones.
pub(super) fn arrange(
    subjects: &[Subject<'_>],
    selection: &Selection,
    mut commands: impl FnMut(&Subject<'_>) -> Commands,
    view: &View,
    draws: &mut Vec<Draw>,
    list: &mut DrawList,
) -> Range<usize> {
    draws.clear();
    let number_of = |pick: &Pick| selection.placements[pick.placement as usize].batch as usize;
    let mut picks = selection.picks.iter().peekable();
    let mut discs = Vec::new();
    let mut blended = Vec::new();
    let mut meshlets = Vec::new();
    for (number, subject) in subjects.iter().enumerate().filter(|(_, subject)| !subject.batch.is_for_caps) {
        let own = if subject.is_in_compute { &mut discs } else { &mut *draws };
        let first = own.len();
        if subject.is_on_gpu {
            let geometry = Geometry::Commands(commands(subject));
            own.push(subject.call(subject.style, geometry));
        }
        while let Some(pick) = picks.next_if(|pick| number_of(pick) == number) {
            if subject.style.is_blended() {
                blended.push(pick);
                continue;
            }
            list_meshlets(subject, pick, &mut meshlets);
            for call in calls(subject, subject.style, pick, &meshlets) {
                if !own[first..].last_mut().is_some_and(|before| before.join(&call)) {
                    own.push(call);
                }
            }
        }
        if !subject.is_in_compute {
            list.add_opaque(subject.placement, first..draws.len());
        }
    }
    let in_compute = draws.len()..draws.len() + discs.len();
    draws.append(&mut discs);
    if let Some(subject) = subjects.iter().find(|subject| subject.is_in_compute) {
        list.add_opaque(subject.placement, in_compute.clone());
    }

    // The bits of positive floats sort as the floats do.
    blended.sort_by_cached_key(|pick| Reverse(pick.center.distance_squared(view.eye).to_bits()));
    for pick in blended {
        let subject = &subjects[number_of(pick)];
        let room_from_mesh = selection.placements[pick.placement as usize].place.room_from_mesh;
        list_meshlets(subject, pick, &mut meshlets);
        meshlets.sort_by_key(|meshlet| {
            Reverse(room_from_mesh.transform_point3(meshlet.extent.center).distance_squared(view.eye).to_bits())
        });
        // Another kind's draw may come between two blended picks, so their calls are joined only when they are recorded.
        let first = draws.len();
        for style in subject.style.sides(subject.batch.part()) {
            draws.extend(calls(subject, style, pick, &meshlets));
        }
        list.add_blended(subject.placement, pick.center.distance_squared(view.eye), first..draws.len());
    }
    in_compute
}
