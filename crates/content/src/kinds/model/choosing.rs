//! Preparing a task: choosing what it draws, loading that, and culling what is hidden.

use std::collections::{BTreeSet, HashMap};

use cyclorama_assets::{Layout, MarkSize, ModelRange, Pick, PlacedModel, Query, SeenBatch, Selection};
use cyclorama_gpu::{Canvas, CanvasInternals, covered_rect};
use cyclorama_scene::Node;
use cyclorama_site::{DataRange, PixelRect};
use glam::Vec3;

use super::caps::{self, Caps};
use super::compute::Pass;
use super::order::{self, Subject};
use super::pages::{Evicts, PageId};
use super::parts::GHOST_OPACITY;
use super::prefetch::{Prefetch, Stores};
use super::record::Sources;
use super::slots::Slot;
use super::style::Look;
use super::uniforms::Instance;
use super::{Models, OpenModel, discs, occlusion, usual_look};
use crate::draws::DrawList;
use crate::task::{DataPart, Purpose, Shown, Task, corners};
use crate::{Error, Selector};

impl Models {
    /// Like `Content::prepare_task`, with a place and a tolerance for each of the nodes.
    pub fn prepare_placed(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        models: &[PlacedModel<'_>],
        canvas: &mut Canvas<'_>,
        list: &mut DrawList,
    ) -> Result<(), Error> {
        let Task { view, rect, detail, .. } = task;
        let is_picture = task.purpose == Purpose::Picture;
        let model_slots = Vec::from_iter(nodes.iter().map(|node| self.slots.of(node.opened::<OpenModel>().0)));
        for (node, &slot) in std::iter::zip(nodes, &model_slots) {
            if let (Some(field), Node::Item(item)) = (&node.opened::<OpenModel>().1.field, &node.entry.node) {
                self.materials.set_coloring(slot, node.entry.id, field, &item.coloring);
            }
        }
        let range = match &task.part {
            DataPart::Range(range) => Some(self.take_range(range, models, &model_slots)),
            _ => None,
        };
        if self.range.take().is_some() {
            // The last task drew a range, and this one may draw any page.
            self.pages.count_bytes();
        }
        let query = Query {
            models,
            range: range.as_ref(),
            seconds: task.moment.seconds,
            view,
            rect: *rect,
            detail,
            both_sides: self.context.options.mask || !is_picture,
        };
        let mut batches = query.batches();
        if is_picture {
            batches.extend(caps::batches(task, &query));
        } else {
            batches.retain(casts);
        }
        if range.is_some() && batches.last().is_some_and(|batch| batch.is_for_caps) {
            // Caps need the pages of other ranges too.
            self.pages.count_bytes();
        }
        let mut subjects = Vec::from_iter(batches.into_iter().map(|batch| {
            let index = batch.body.model_index as usize;
            let look = match usual_look(&self.context) {
                _ if !is_picture => Look::Caster,
                _ if batch.is_for_caps => Look::Mask,
                Look::Own if models[index].is_see_through || batch.look.is_ghosted => Look::SeeThrough,
                usual => usual,
            };
            let subject = Subject::new(batch, model_slots[index], look, &nodes[index]);
            Subject {
                is_in_compute: is_picture
                    && subject.is_plain_solid()
                    && discs::suits(&self.context, batch.part(), view),
                ..subject
            }
        }));

        self.poses.write(&self.context, &query, nodes, &mut subjects, canvas);
        self.uploader.begin_task();
        let has_gpu_subjects = is_picture && self.choose_with_gpu(task, &mut subjects)?;
        if !has_gpu_subjects {
            self.choose_without_gpu(task, &mut subjects);
        }
        if is_picture && !matches!(task.part, DataPart::Cell(_)) {
            let Self { slots, pages, materials, uploader, prefetch, all_image_bytes, .. } = self;
            let materials = (materials.resident_bytes() < *all_image_bytes).then_some(materials);
            prefetch.advance(&query, &model_slots, Stores { slots, pages, materials, uploader })?;
        }
        self.write_instances(&subjects, canvas);
        if has_gpu_subjects {
            self.cull_on_gpu(&query, &subjects, canvas);
        } else if is_picture && self.context.options.selector == Selector::Fastest && self.context.gpu.is_software() {
            self.cull_in_software(&query, &subjects, canvas)?;
        }

        let commands = |subject: &Subject<'_>| self.gpu_selector.commands(subject, Pass::Main);
        self.in_compute = order::arrange(&subjects, &self.selection, commands, view, &mut self.draws, list);
        self.caps = Caps::arrange(task, &subjects, &self.selection, &mut self.draws);
        if let Some(last) = subjects.last() {
            list.add_opaque(last.placement, self.caps.draws.clone());
        }
        if !self.in_compute.is_empty() {
            self.disc_area = self.area_of_discs(&query, &subjects);
        }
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
            picks.retain(|pick| {
                let Subject { batch, placement, .. } = subject_of(pick);
                let placed = &placements[pick.placement as usize];
                // A cap needs all faces of its solid, in whichever cell those lie.
                let (center, half) = if batch.is_for_caps {
                    caps::solid_of(batch, placed).extent.transformed(&placed.place.room_from_mesh)
                } else {
                    (pick.center.into(), pick.half.into())
                };
                task.holds(placement, center.as_dvec3(), half.as_dvec3(), reach_px)
            });
        }
        let needed = picks.iter().map(|pick| subject_of(pick).page(pick.group));
        needed.filter(|&page| self.pages.need(page) && self.pages.room(page).is_none()).collect()
    }

    fn write_instances(&mut self, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        self.placed = Vec::from_iter(self.selection.placements.iter().map(|placed| {
            let Subject { batch, placement, .. } = &subjects[placed.batch as usize];
            let model = batch.body.model;
            let opacity = placement.opacity * if batch.look.is_ghosted { GHOST_OPACITY } else { 1.0 };
            let part = &model.parts()[placed.part as usize];
            let mut instance = Instance::new(model, part, &placed.place, batch.is_mirrored, opacity);
            if batch.is_for_caps {
                instance.color = caps::tallied_value(batch, placed).into();
            }
            instance
        }));
        let bytes: &[u8] = bytemuck::cast_slice(&self.placed);
        if bytes.len() as u64 > self.instances.size() {
            self.instances.fit(&self.context, bytes.len());
        }
        canvas.write_buffer(&self.instances, 0, bytes);
    }

    fn cull_on_gpu(&mut self, query: &Query<'_>, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        let Self { context, pipelines, slots, instances, selection, gpu_selector, pages, poses, .. } = self;
        let mut occluders = occlusion::occluders(subjects, selection, query.view);
        gpu_selector.cull(query, subjects, pages, canvas, |its_own, pages, canvas| {
            occluders.extend(its_own);
            Sources { context, pipelines, slots, pages, poses, instances }.draw_depth(&occluders, canvas);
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
        let Self { context, pipelines, slots, instances, pages, poses, .. } = &*self;
        Sources { context, pipelines, slots, pages, poses, instances }.draw_depth(&occluders, canvas);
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

    /// The pixels that the subjects which are rasterised in compute may cover.
    fn area_of_discs(&self, query: &Query<'_>, subjects: &[Subject<'_>]) -> PixelRect {
        let of_gpu = subjects.iter().filter(|subject| subject.is_in_compute && subject.is_on_gpu);
        let of_gpu = of_gpu.map(|subject| subject.batch.box_in_room());
        let is_in_compute =
            |pick: &&Pick| subjects[self.selection.placements[pick.placement as usize].batch as usize].is_in_compute;
        let of_processor = self.selection.picks.iter().filter(is_in_compute).map(|pick| (pick.center, pick.half));
        let reach_px = MarkSize::new(query.view, query.detail).reach_px;
        let covered = |(center, half): (Vec3, Vec3)| {
            covered_rect(query.view, query.rect, corners(center.into(), half.into()), reach_px)
        };
        of_gpu.chain(of_processor).map(covered).fold(PixelRect::default(), PixelRect::union)
    }
}

/// Whether a batch casts shadows and occludes. Light passes through what is blended, and between points and lines.
fn casts(batch: &SeenBatch<'_>) -> bool {
    let layout = batch.part().layout;
    (layout.has_faces() || layout == Layout::Impostors)
        && !batch.look.is_ghosted
        && !batch.body.model.is_blended(batch.batch())
}
