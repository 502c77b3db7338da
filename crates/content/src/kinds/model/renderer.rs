//! Drawing all of a scene's models, from one pool of pages and one of images.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use cyclorama_assets::{
    Bounds, DEFAULT_ERROR_PX, Load, MarkSize, ModelRange, PlacedModel, Query, Selection, Tolerance, loads,
};
use cyclorama_gpu::memory::Claim;
use cyclorama_gpu::{Canvas, CanvasInternals, GpuInternals, Uploader, covered_rect};
use cyclorama_site::DataRange;

use super::materials::{MaterialId, Materials, image_bytes};
use super::order::{Draw, Order, Subject};
use super::pages::{Pages, Place};
use super::slots::{Slot, Slots};
use super::style::{Look, Style};
use super::uniforms::Instance;
use super::{OpenModel, placed, usual_look};
use crate::asset::Opened;
use crate::content::Content;
use crate::context::{Context, PinnedBuffer};
use crate::draws::DrawList;
use crate::pipelines::Pipelines;
use crate::target::PhaseTarget;
use crate::task::{DataPart, Shown, Task};
use crate::{AssetId, Error};

/// About what a triangle or a point takes on the GPU, with its coarser levels.
const BYTES_PER_ELEMENT: f64 = 32.0;

pub(crate) struct Models {
    context: Context,
    pipelines: Arc<Pipelines<Style>>,
    slots: Slots,
    claim: Claim,
    /// The bytes that all of the models' images would take.
    all_image_bytes: u64,
    pages: Pages,
    materials: Materials,
    uploader: Uploader,
    instances: PinnedBuffer,
    selection: Selection,
    order: Order,
    /// The last range of the data that was drawn, and the models that it divides.
    range: Option<(ModelRange, Vec<Slot>)>,
}

/// What is bound in the current pass.
#[derive(Default)]
struct Bound {
    style: Option<Style>,
    material: Option<MaterialId>,
    /// A slab, and whether it is bound for triangles.
    slab: Option<(usize, bool)>,
}

impl Models {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            pipelines: context.compiler.pipelines(),
            slots: Slots::default(),
            claim: context.budget.claim(0),
            all_image_bytes: 0,
            pages: Pages::new(&context.gpu.device),
            materials: Materials::new(&context.gpu),
            uploader: Uploader::new(&context.gpu),
            instances: context.buffer("instances", size_of::<Instance>(), wgpu::BufferUsages::VERTEX),
            selection: Selection::default(),
            order: Order::default(),
            range: None,
        }
    }

    fn placed<'a>(&self, nodes: &[Shown<'a>]) -> Vec<PlacedModel<'a>> {
        let options = self.context.options;
        let place = |node: &Shown<'a>| {
            let is_exact = options.exact || options.mask || node.quality().is_infinite();
            placed(node, Tolerance { error_px: (!is_exact).then(|| DEFAULT_ERROR_PX / node.quality()) })
        };
        nodes.iter().map(place).collect()
    }

    /// Like [`Content::prepare_task`], with a place and a tolerance for each of the nodes.
    pub fn prepare_placed(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        models: &[PlacedModel<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) {
        let Task { view, rect, detail, .. } = task;
        let look = |model: &PlacedModel<'_>| match usual_look(&self.context) {
            Look::Own if model.is_see_through => Look::SeeThrough,
            usual => usual,
        };
        let subjects = Vec::from_iter(nodes.iter().zip(models).map(|(node, model)| Subject {
            model: model.model,
            slot: self.slots.of(node.opened::<OpenModel>().0),
            look: look(model),
            placement: &node.placement,
        }));

        // Choose the meshlets, and the order of their draws.
        self.pages.set_share(canvas.range.span().end - canvas.range.span().start);
        match &task.part {
            DataPart::Range(range) => self.enter_range(range, &subjects),
            _ => self.range = None,
        }
        let range = self.range.as_ref().map(|(range, _)| range);
        let both_sides = self.context.options.mask;
        Query { models, range, seconds: task.moment.seconds, view, rect: *rect, detail, both_sides }
            .select(&mut self.selection);
        let reach_px = MarkSize::new(view, detail).reach_px;
        let Selection { picks, placements, .. } = &mut self.selection;
        if matches!(task.part, DataPart::Cell(_)) {
            picks.retain(|pick| {
                let subject = &subjects[placements[pick.placement as usize].model as usize];
                task.holds(subject.placement, pick.center.into(), pick.half.into(), reach_px)
            });
        }
        let opacity_of = |model: u32| subjects[model as usize].placement.opacity;
        let instances = Vec::from_iter(placements.iter().map(|placed| Instance::of(placed, opacity_of(placed.model))));
        canvas.write_buffer(&self.instances, 0, bytemuck::cast_slice(&instances));
        self.order.arrange(&subjects, &self.selection, view.eye, draws);
        if canvas.is_layer() {
            draws.cover(covered_rect(view, *rect, self.selection.corners(), reach_px));
        }

        // Pages and images are loaded as they are drawn.
        self.uploader.begin_task();
        let calls = &self.order.draws;
        let materials = calls.chunk_by(|a, b| a.material == b.material).map(|calls| calls[0].material);
        self.materials.begin_task(&self.slots, materials);
        self.pages.begin_task(calls.iter().map(|draw| draw.page));
    }

    /// Drops the pages that the range cannot draw, if it is another than the last.
    fn enter_range(&mut self, range: &DataRange, subjects: &[Subject<'_>]) {
        let slots = Vec::from_iter(subjects.iter().map(|subject| subject.slot));
        if self.range.as_ref().is_some_and(|(last, last_slots)| last.range == *range && *last_slots == slots) {
            return;
        }
        let models = Vec::from_iter(subjects.iter().map(|subject| subject.model));
        let range = ModelRange::new(&models, range.clone());
        let wanted = range.groups(&models);
        self.pages.keep_only(|page| {
            slots.iter().zip(&wanted).any(|(&slot, groups)| slot == page.slot && groups[page.group as usize])
        });
        self.range = Some((range, slots));
    }

    /// Tells the budget what is on the GPU, and divides what it allows. Images get what all of them take, but leave the
    /// pages a quarter if those need it.
    fn share_budget(&mut self) {
        let budget_bytes = self.claim.update(self.pages.resident_bytes() + self.materials.resident_bytes());
        let image_bytes = self.all_image_bytes.min(budget_bytes - self.pages.all_bytes().min(budget_bytes / 4));
        self.materials.set_budget(&self.slots, image_bytes);
        self.pages.set_budget(budget_bytes - image_bytes);
    }

    /// Loads what a draw needs, and returns where its page is and its material if that is not bound yet. Returns `None`
    /// if there is no room until the recorded draws have been submitted.
    fn fetch(&mut self, index: usize, bound: &Bound) -> Result<Option<(Place, Option<wgpu::BindGroup>)>, Error> {
        let Draw { style, material, page, .. } = self.order.draws[index];
        let slab_count = self.pages.slabs.len();
        let image_bytes = self.materials.resident_bytes();
        let mut new_material = None;
        if bound.material != Some(material) {
            let Some(binding) = self.materials.fetch(&self.slots, material, &mut self.uploader)? else {
                return Ok(None);
            };
            new_material = Some(binding.clone());
        }
        let place = self.pages.fetch(&self.slots, page, style.layout, &mut self.uploader)?;
        if self.pages.slabs.len() > slab_count || self.materials.resident_bytes() != image_bytes {
            // One task may load gigabytes, while other nodes on the same GPU do likewise.
            self.share_budget();
        }
        Ok(place.map(|place| (place, new_material)))
    }

    fn record(&self, draw: &Draw, place: Place, bound: &mut Bound, target: &mut PhaseTarget<'_, '_>) {
        let variant = target.variant();
        let pass = target.pass();
        let layout = draw.style.layout;
        if bound.style.is_none() {
            pass.set_vertex_buffer(0, self.instances.slice(..));
        }
        if bound.style.replace(draw.style) != Some(draw.style) {
            pass.set_pipeline(&self.pipelines.get(&self.context.compiler, draw.style, variant));
        }
        let slab = &self.pages.slabs[place.slab];
        let slab_use = (place.slab, layout.has_faces());
        let must_bind = bound.slab.replace(slab_use) != Some(slab_use);
        let first_vertex = place.offset / layout.stride() as u32;
        let corners = |first: u32| first + 3 * draw.elements.start..first + 3 * draw.elements.end;
        if layout.has_faces() {
            if must_bind {
                pass.set_vertex_buffer(1, slab.buffer.slice(..));
                pass.set_index_buffer(slab.buffer.slice(..), wgpu::IndexFormat::Uint16);
            }
            // A page holds its vertices, and then its indices of two bytes each.
            let first_index =
                (place.offset + draw.page.group_in(&self.slots).vertex_count * layout.stride() as u32) / 2;
            pass.draw_indexed(corners(first_index), first_vertex as i32, draw.instances.clone());
        } else {
            if must_bind {
                pass.set_bind_group(2, &slab.binding, &[]);
            }
            pass.draw(corners(3 * first_vertex), draw.instances.clone());
        }
        target.count(draw.triangles());
    }
}

impl Content for Models {
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        let emptied = self.slots.retain(&HashSet::from_iter(assets.iter().map(|&(id, _)| id)));
        self.materials.forget(&emptied);
        self.range = None;
        let mut instance_count = 0;
        for &(id, opened) in assets {
            let OpenModel { prepared, images_ahead } = opened.downcast_ref().expect("this kind has opened it");
            instance_count += prepared.parts().iter().map(|part| part.instances.len()).sum::<usize>();
            if let Some(slot) = self.slots.add(id, prepared) {
                self.pipelines.expect(Style::all_of(prepared, usual_look(&self.context)));
                self.materials.adopt(&self.slots, slot, images_ahead.take().map_or(Vec::new(), |ahead| ahead.views));
            }
        }
        self.pages.follow(&self.slots, &emptied);
        // There is room for all instances, so that the buffer need not grow as they come into sight.
        self.instances.fit(&self.context, instance_count * size_of::<Instance>());

        let images = self.slots.iter().flat_map(|(_, model)| model.images()).filter(|_| !self.context.options.mask);
        self.all_image_bytes = images.map(image_bytes).sum();
        self.claim.set_wanted(self.all_image_bytes + self.pages.all_bytes());
        // The last task has been submitted, so its images may go too.
        self.materials.begin_submission();
        self.fit_budget();
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        self.prepare_placed(task, nodes, &self.placed(nodes), canvas, draws);
        Ok(())
    }

    fn fit_budget(&mut self) {
        self.share_budget();
        self.pages.trim();
        self.share_budget();
    }

    /// The order is the same however many passes and submissions the loading takes.
    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let mut bound = Bound::default();
        let mut index = draws.start;
        while index < draws.end {
            if target.is_between_passes() {
                bound = Bound::default();
            }
            let Some((place, new_material)) = self.fetch(index, &bound)? else {
                // Submitting frees slabs and images, and the next turn of the loop fetches the same again.
                let submission = target.flush();
                if self.all_image_bytes > self.materials.resident_bytes() {
                    // An image's memory is free only once the GPU has done with it.
                    self.context.gpu.wait(submission)?;
                }
                self.pages.begin_submission();
                self.materials.begin_submission();
                continue;
            };
            let mut draw = self.order.draws[index].clone();
            index += 1;
            while index < draws.end && draw.join(&self.order.draws[index]) {
                index += 1;
            }
            if let Some(binding) = new_material {
                target.pass().set_bind_group(1, &binding, &[]);
                bound.material = Some(draw.material);
            }
            self.record(&draw, place, &mut bound, target);
        }
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        loads(&self.placed(nodes), task.moment.seconds, &task.view, &task.detail, report);
    }

    fn weigh(&self, _: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let model = &node.opened::<OpenModel>().1.prepared;
        model.weigh(|bounds, elements| report(bounds, f64::from(elements) * BYTES_PER_ELEMENT));
    }
}
