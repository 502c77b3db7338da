//! Drawing all of a scene's models, from one pool of pages and one of images.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use cyclorama_assets::{
    Bounds, DEFAULT_ERROR_PX, Load, MarkSize, ModelRange, Pick, PlacedModel, Query, Selection, Tolerance, loads,
};
use cyclorama_gpu::memory::Claim;
use cyclorama_gpu::{Canvas, CanvasInternals, GpuInternals, Uploader, covered_rect};
use cyclorama_site::DataRange;

use super::compute::{GpuSelector, Pass};
use super::images::image_bytes;
use super::materials::{MaterialId, Materials};
use super::occlusion::{self, Readback};
use super::order::{self, Draw, Subject};
use super::pages::{Evicts, PageId, Pages};
use super::prefetch::{Prefetch, Stores};
use super::record::{Bound, Sources};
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
use crate::{AssetId, Error, Selector};

/// About what a triangle or a point takes on the GPU, with its coarser levels.
const BYTES_PER_ELEMENT: f64 = 32.0;
/// The buffer of instances has room for this many from the start, if the models have as many.
const INITIAL_INSTANCES: usize = 4096;
/// A task that does not fit the pool loads one part in this many of it at a time.
const LOADS_PER_POOL: u64 = 8;
const MATERIAL_GROUP: u32 = 1;

pub(crate) struct Models {
    context: Context,
    pipelines: Arc<Pipelines<Style>>,
    slots: Slots,
    claim: Claim,
    /// The bytes that all of the models' images would take.
    all_image_bytes: u64,
    pages: Pages,
    prefetch: Prefetch,
    materials: Materials,
    uploader: Uploader,
    instances: PinnedBuffer,
    selection: Selection,
    gpu_selector: GpuSelector,
    depth_readback: Readback,
    draws: Vec<Draw>,
    /// The last range of the data that was drawn, and the models that it divides.
    range: Option<(ModelRange, Vec<Slot>)>,
}

impl Models {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            pipelines: context.compiler.pipelines(),
            slots: Slots::default(),
            claim: context.budget.claim(0),
            all_image_bytes: 0,
            pages: Pages::new(&context.gpu, context.options.is_split_by_data),
            prefetch: Prefetch::default(),
            materials: Materials::new(&context.gpu),
            uploader: Uploader::new(&context.gpu),
            instances: context.buffer("instances", size_of::<Instance>(), wgpu::BufferUsages::VERTEX),
            selection: Selection::default(),
            gpu_selector: GpuSelector::new(context),
            depth_readback: Readback::default(),
            draws: Vec::new(),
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
        list: &mut DrawList,
    ) -> Result<(), Error> {
        let Task { view, rect, detail, .. } = task;
        let model_slots = Vec::from_iter(nodes.iter().map(|node| self.slots.of(node.opened::<OpenModel>().0)));
        let range = match &task.part {
            DataPart::Range(range) => Some(self.take_range(range, models, &model_slots)),
            _ => None,
        };
        let query = Query {
            models,
            range: range.as_ref(),
            seconds: task.moment.seconds,
            view,
            rect: *rect,
            detail,
            both_sides: self.context.options.mask,
        };
        let mut subjects = Vec::from_iter(query.batches().into_iter().map(|batch| {
            let index = batch.body.model_index as usize;
            let look = match usual_look(&self.context) {
                Look::Own if models[index].is_see_through => Look::SeeThrough,
                usual => usual,
            };
            Subject::new(batch, model_slots[index], look, &nodes[index])
        }));

        self.uploader.begin_task();
        let has_gpu_subjects = self.choose_with_gpu(task, &mut subjects)?;
        if !has_gpu_subjects {
            self.choose_without_gpu(task, &mut subjects);
        }
        if !matches!(task.part, DataPart::Cell(_)) {
            let Self { slots, pages, materials, uploader, prefetch, all_image_bytes, .. } = self;
            let materials = (materials.resident_bytes() < *all_image_bytes).then_some(materials);
            prefetch.advance(&query, &model_slots, Stores { slots, pages, materials, uploader })?;
        }
        self.write_instances(&subjects, canvas);
        if has_gpu_subjects {
            self.cull_on_gpu(&query, &subjects, canvas);
        } else if self.context.options.selector == Selector::Fastest && self.context.gpu.is_software() {
            self.cull_in_software(&query, &subjects, canvas)?;
        }

        let commands = |subject: &Subject<'_>| self.gpu_selector.commands(subject, Pass::Main);
        order::arrange(&subjects, &self.selection, commands, view, &mut self.draws, list);
        if canvas.is_layer() {
            list.cover(covered_rect(view, *rect, self.selection.corners(), MarkSize::new(view, detail).reach_px));
        }
        let materials = self.draws.chunk_by(|a, b| a.material == b.material).map(|calls| calls[0].material);
        self.materials.begin_task(&self.slots, materials);
        self.range = range.map(|range| (range, model_slots));
        Ok(())
    }

    /// Leaves to the GPU what it chooses faster, and loads all of the task's pages, since the GPU's commands say where
    /// those lie. Returns false if it leaves nothing to the GPU, or if the pages do not fit at once.
    fn choose_with_gpu(&mut self, task: &Task<'_>, subjects: &mut [Subject<'_>]) -> Result<bool, Error> {
        if !matches!(task.part, DataPart::All) {
            return Ok(false);
        }
        self.pages.begin_task();
        let mut missing = self.gpu_selector.take_on(subjects, &mut self.pages)?;
        if !subjects.iter().any(|subject| subject.is_on_gpu) {
            return Ok(false);
        }
        missing.extend(self.select(task, subjects));
        missing.sort_unstable();
        missing.dedup();

        // The GPU's lists may just have taken some of the budget.
        self.share_budget();
        let has_marks = subjects.iter().any(|subject| subject.is_on_gpu && !subject.style.layout.has_faces());
        let fits =
            !self.pages.is_too_large() && self.pages.may_hold_task() && (!has_marks || self.pages.has_one_window());
        if !fits || !self.make_room(&missing) {
            return Ok(false);
        }
        Ok(self.pages.load(&self.slots, &missing, Evicts::Unneeded, &mut self.uploader)? == missing.len())
    }

    /// Has the processor choose everything. Pages are then loaded as they are drawn, so they need not fit at once.
    fn choose_without_gpu(&mut self, task: &Task<'_>, subjects: &mut [Subject<'_>]) {
        subjects.iter_mut().for_each(|subject| subject.is_on_gpu = false);
        self.pages.begin_task();
        let missing = self.select(task, subjects);
        self.make_room(&missing);
    }

    /// Lets the pool grow for some pages. Returns false if it had to drop those that it had for that.
    fn make_room(&mut self, missing: &[PageId]) -> bool {
        let used_bytes = self.pages.pool.used_bytes();
        self.pages.grow_for(missing.iter().map(|page| page.bytes(&self.slots)).sum());
        self.pages.pool.used_bytes() == used_bytes
    }

    /// Chooses the meshlets of the subjects that are not the GPU's, notes their pages, and returns the absent ones.
    fn select(&mut self, task: &Task<'_>, subjects: &[Subject<'_>]) -> Vec<PageId> {
        self.selection.clear();
        for (number, subject) in (0..).zip(subjects).filter(|(_, subject)| !subject.is_on_gpu) {
            self.selection.add(number, &subject.batch);
        }
        let Selection { picks, placements } = &mut self.selection;
        let subject_of = |pick: &Pick| &subjects[placements[pick.placement as usize].batch as usize];
        if matches!(task.part, DataPart::Cell(_)) {
            let reach_px = MarkSize::new(&task.view, &task.detail).reach_px;
            picks.retain(|pick| task.holds(subject_of(pick).placement, pick.center.into(), pick.half.into(), reach_px));
        }
        let needed = picks.iter().map(|pick| subject_of(pick).page(pick.group));
        needed.filter(|&page| self.pages.need(page) && self.pages.room(page).is_none()).collect()
    }

    fn write_instances(&mut self, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        let instances = Vec::from_iter(self.selection.placements.iter().map(|placed| {
            let Subject { batch, placement, .. } = &subjects[placed.batch as usize];
            let model = batch.body.model;
            Instance::new(
                model,
                &model.parts()[placed.part as usize],
                &placed.place,
                batch.is_mirrored,
                placement.opacity,
            )
        }));
        let bytes: &[u8] = bytemuck::cast_slice(&instances);
        if bytes.len() as u64 > self.instances.size() {
            self.instances.fit(&self.context, bytes.len());
        }
        canvas.write_buffer(&self.instances, 0, bytes);
    }

    fn cull_on_gpu(&mut self, query: &Query<'_>, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        let Self { context, pipelines, slots, instances, selection, gpu_selector, pages, .. } = self;
        let mut occluders = occlusion::occluders(subjects, selection, query.view);
        gpu_selector.cull(query, subjects, pages, canvas, |its_own, pages, canvas| {
            occluders.extend(its_own);
            Sources { context, pipelines, slots, pages, instances }.draw_depth(&occluders, canvas);
        });
    }

    /// Drops what the processor has chosen where it is hidden, if that promises to save time.
    fn cull_in_software(
        &mut self,
        query: &Query<'_>,
        subjects: &[Subject<'_>],
        canvas: &mut Canvas<'_>,
    ) -> Result<(), Error> {
        if canvas.has_begun() || !self.depth_readback.is_due(query, subjects, &self.selection) {
            return Ok(());
        }
        let mut occluders = occlusion::occluders(subjects, &self.selection, query.view);
        let pages = BTreeSet::from_iter(occluders.iter().filter_map(|draw| Some(draw.run()?.page)));
        let absent = Vec::from_iter(pages.into_iter().filter(|&page| self.pages.room(page).is_none()));
        self.pages.load(&self.slots, &absent, Evicts::Unneeded, &mut self.uploader)?;
        occluders.retain(|draw| draw.run().is_some_and(|run| self.pages.room(run.page).is_some()));
        if occluders.is_empty() {
            return Ok(());
        }
        let Self { context, pipelines, slots, instances, pages, .. } = &*self;
        Sources { context, pipelines, slots, pages, instances }.draw_depth(&occluders, canvas);
        self.depth_readback.cull(query, subjects, &mut self.selection, canvas)
    }

    /// The last range if it is this one. Otherwise it also drops the pages that this range cannot draw.
    fn take_range(&mut self, range: &DataRange, models: &[PlacedModel<'_>], slots: &[Slot]) -> ModelRange {
        if let Some((last, _)) =
            self.range.take().filter(|(last, last_slots)| last.range == *range && last_slots == slots)
        {
            return last;
        }
        let models = Vec::from_iter(models.iter().map(|placed| placed.model));
        let range = ModelRange::new(&models, range.clone());
        let mut drawable: HashMap<Slot, Vec<Vec<bool>>> = HashMap::new();
        for (&slot, groups) in slots.iter().zip(range.groups(&models)) {
            drawable.entry(slot).or_default().push(groups);
        }
        self.pages.keep_only(&self.slots, |page| {
            drawable.get(&page.slot).is_some_and(|items| items.iter().any(|groups| groups[page.group as usize]))
        });
        self.prefetch = Prefetch::default();
        range
    }

    /// Tells the budget what is on the GPU, and divides what it allows. Images get what all of them take, but leave the
    /// pages a quarter if those need it.
    fn share_budget(&mut self) {
        let budget_bytes = self.claim.update(self.pages.pool.bytes() + self.materials.resident_bytes());
        let image_bytes = self.all_image_bytes.min(budget_bytes - self.pages.all_bytes().min(budget_bytes / 4));
        self.materials.set_budget(&self.slots, image_bytes);
        self.pages.set_budget(budget_bytes - image_bytes);
    }

    /// Loads the page of a draw if need be, and with it those of the next draws. Returns false if there is no room until the
    /// recorded draws have been submitted.
    fn fetch_page(&mut self, index: usize) -> Result<bool, Error> {
        let Some(page) = self.draws[index].run().map(|run| run.page) else { return Ok(true) };
        if self.pages.room(page).is_none() {
            let max_bytes = self.pages.pool.bytes() / LOADS_PER_POOL;
            let mut named = HashSet::new();
            let mut bytes = 0;
            let absent = self.draws[index..].iter().filter_map(|draw| Some(draw.run()?.page));
            let absent = absent.filter(|&page| self.pages.room(page).is_none() && named.insert(page));
            let has_room = |page: &PageId| {
                let before = bytes;
                bytes += page.bytes(&self.slots);
                before <= max_bytes
            };
            let next = Vec::from_iter(absent.take_while(has_room));
            self.pages.load(&self.slots, &next, Evicts::Any, &mut self.uploader)?;
        }
        Ok(self.pages.draw_from(page).is_some())
    }

    /// Loads a material's images if need be. Returns `None` if there is no room until the recorded draws have been
    /// submitted.
    fn fetch_material(&mut self, material: MaterialId) -> Result<Option<wgpu::BindGroup>, Error> {
        let image_bytes = self.materials.resident_bytes();
        let binding = self.materials.fetch(&self.slots, material, &mut self.uploader)?.cloned();
        if self.materials.resident_bytes() != image_bytes {
            // One task may load gigabytes, while other nodes on the same GPU do likewise.
            self.share_budget();
        }
        Ok(binding)
    }

    /// Submits the recorded draws, which frees their pages and their images.
    fn flush(&mut self, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let submission = target.flush();
        if self.all_image_bytes > self.materials.resident_bytes() {
            // An image's memory is free only once the GPU has done with it.
            self.context.gpu.wait(submission)?;
        }
        self.pages.begin_submission();
        self.materials.begin_submission();
        Ok(())
    }
}

impl Content for Models {
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        let emptied = self.slots.retain(&HashSet::from_iter(assets.iter().map(|&(id, _)| id)));
        for (slot, model) in &emptied {
            self.pages.remove_model(*slot, model);
            self.gpu_selector.remove_model(*slot);
            self.prefetch = Prefetch::default();
        }
        self.materials.forget(&Vec::from_iter(emptied.into_iter().map(|(slot, _)| slot)));
        self.range = None;
        let mut instance_count = 0;
        for &(id, opened) in assets {
            let OpenModel { prepared, images_ahead, tables_ahead } =
                opened.downcast_ref().expect("this kind has opened it");
            instance_count += prepared.instances().len();
            if let Some(slot) = self.slots.add(id, prepared) {
                self.pipelines.expect(Style::all_of(prepared, usual_look(&self.context)));
                self.materials.adopt(&self.slots, slot, images_ahead.take().map_or(Vec::new(), |ahead| ahead.textures));
                self.pages.add_model(slot, prepared);
                self.gpu_selector.add_model(slot, prepared, tables_ahead.take());
            }
        }
        self.pages.count_bytes();
        self.instances.fit(&self.context, instance_count.min(INITIAL_INSTANCES) * size_of::<Instance>());

        let images = self.slots.iter().flat_map(|(_, model)| model.images()).filter(|_| !self.context.options.mask);
        self.all_image_bytes = images.map(|image| image_bytes(&self.context.gpu, image, 0)).sum();
        self.claim.set_wanted(self.all_image_bytes + self.pages.all_bytes());
        // The last task has been submitted, so its images may go too.
        self.draws.clear();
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
        self.prepare_placed(task, nodes, &self.placed(nodes), canvas, draws)
    }

    fn fit_budget(&mut self) {
        self.share_budget();
        // The GPU's commands say where pages lie, so those must stay until the next task.
        if self.pages.is_too_large() && self.draws.iter().all(|draw| draw.run().is_some()) {
            self.pages.trim(&self.slots);
            self.share_budget();
        }
    }

    /// The order is the same however many passes and submissions the loading takes.
    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let mut bound = Bound::default();
        let mut bound_material = None;
        let mut index = draws.start;
        while index < draws.end {
            if target.is_between_passes() {
                bound = Bound::default();
                bound_material = None;
            }
            let mut draw = self.draws[index].clone();
            let is_bound = bound_material == Some(draw.material);
            let binding = if is_bound { None } else { self.fetch_material(draw.material)? };
            if !is_bound && binding.is_none() || !self.fetch_page(index)? {
                // The next turn of the loop fetches the same again.
                self.flush(target)?;
                continue;
            }
            index += 1;
            while index < draws.end && draw.join(&self.draws[index]) {
                index += 1;
            }

            let variant = target.variant();
            let pass = target.pass();
            if let Some(binding) = binding {
                pass.set_bind_group(MATERIAL_GROUP, &binding, &[]);
                bound_material = Some(draw.material);
            }
            let Self { context, pipelines, slots, pages, instances, .. } = &*self;
            bound.record(pass, &Sources { context, pipelines, slots, pages, instances }, variant, &draw);
            target.count(draw.triangles());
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
