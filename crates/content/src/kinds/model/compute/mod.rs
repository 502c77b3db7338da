//! Choosing on the GPU what a task draws, in compute passes that write its draw commands.
//!
//! It chooses what the processor's selector would, in the same order, and also culls what is hidden. So each node may
//! use either, for any body in any task, and the picture stays the same.

mod capacity;
mod cut;
mod kernels;
mod lists;
mod tables;
mod task;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cyclorama_assets::{Prepared, Query};
use cyclorama_gpu::resources::buffer;
use cyclorama_gpu::{Canvas, CanvasInternals, GpuInternals};
use cyclorama_scene::Id;

use self::cut::Cut;
use self::kernels::{Kernels, TASK_GROUP};
pub(super) use self::tables::Tables;
use self::task::TaskResources;
use super::order::{Draw, Geometry, Subject};
use super::pages::{PageId, Pages};
use super::slots::Slot;
use crate::context::Context;
use crate::{Error, Selector};

/// For fewer groups than this, the passes cost the processor more than choosing them itself.
const MIN_PICKS: u64 = 1024;
/// A task waits for at most this much of a model's core. More is left to stream in, while the processor chooses.
const MAX_AWAITED_CORE_BYTES: u64 = 32 << 20;
/// The lists of a body that no task has seen for this long are freed.
const IDLE_TASKS: u64 = 4096;
/// No page has more marks than this.
const MAX_PAGE_MARKS: u16 = 8192;

/// Draw commands that the GPU writes, and the number of them.
#[derive(Clone)]
pub(super) struct Commands {
    pub instances: wgpu::Buffer,
    /// Numbers from zero, since marks have no indices of their own.
    pub mark_indices: wgpu::Buffer,
    pub commands: wgpu::Buffer,
    pub offset: u64,
    pub counts: wgpu::Buffer,
    pub count_offset: u64,
    pub max_count: u32,
}

/// The two passes of occlusion culling.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Occluders,
    Main,
}

/// A body of an item.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CutKey {
    item: Id,
    slot: Slot,
    body: u32,
}

impl CutKey {
    fn of(subject: &Subject<'_>) -> Self {
        Self { item: subject.item, slot: subject.material.slot, body: subject.batch.body.index }
    }
}

pub(super) struct GpuSelector {
    context: Context,
    /// For each model that it may choose for, the tables once they have been tried.
    tables: HashMap<Slot, Option<Option<Tables>>>,
    cuts: HashMap<CutKey, Cut>,
    task: Option<TaskResources>,
    mark_indices: OnceLock<wgpu::Buffer>,
}

/// Whether the GPU may ever choose for a model.
pub(super) fn may_choose_for(context: &Context, model: &Prepared) -> bool {
    let groups = model.instances().iter().map(|instance| model.parts()[instance.part as usize].groups.len() as u64);
    let is_chosen = match context.options.selector {
        // The software driver takes longer over the passes than the processor does over its own choice.
        Selector::Fastest => !context.gpu.is_software(),
        Selector::Processor => false,
        Selector::Gpu => true,
    };
    is_chosen
        && !context.options.is_split_by_data
        && groups.sum::<u64>() >= min_picks(context)
        && Kernels::can_run_on(&context.gpu)
}

fn min_picks(context: &Context) -> u64 {
    if context.options.selector == Selector::Gpu { 1 } else { MIN_PICKS }
}

/// Compiles the passes, unless the GPU has them.
pub(super) fn compile(context: &Context) {
    with_kernels(context, |_| ());
}

fn with_kernels<T>(context: &Context, task: impl FnOnce(&Kernels) -> T) -> T {
    let shared: Arc<OnceLock<Kernels>> = context.gpu.shared();
    task(shared.get_or_init(|| Kernels::new(&context.gpu.device)))
}

/// Each body's subjects.
fn bodies<'a, 'b>(subjects: &'a [Subject<'b>]) -> impl Iterator<Item = &'a [Subject<'b>]> {
    let all = subjects.chunk_by(|a, b| CutKey::of(a) == CutKey::of(b));
    all.filter(|body| body.iter().any(|subject| subject.is_on_gpu))
}

impl GpuSelector {
    pub fn new(context: &Context) -> Self {
        let context = context.clone();
        Self { context, tables: HashMap::new(), cuts: HashMap::new(), task: None, mark_indices: OnceLock::new() }
    }

    /// `tables` are the model's if they have been made ahead.
    pub fn add_model(&mut self, slot: Slot, model: &Prepared, tables: Option<Tables>) {
        if may_choose_for(&self.context, model) {
            self.tables.insert(slot, tables.map(Some));
        }
    }

    pub fn remove_model(&mut self, slot: Slot) {
        self.tables.remove(&slot);
        self.cuts.retain(|key, _| key.slot != slot);
    }

    /// Takes on the bodies that it can choose faster than the processor, notes the pages that those need, and returns
    /// the absent ones.
    pub fn take_on(&mut self, subjects: &mut [Subject<'_>], pages: &mut Pages) -> Result<Vec<PageId>, Error> {
        let mut missing = Vec::new();
        self.cuts.retain(|_, cut| cut.last_task + IDLE_TASKS > pages.task);
        if self.context.budget.has_too_much_optional() {
            self.cuts.clear();
        }
        if self.context.budget.has_too_much_optional() {
            self.tables.values_mut().for_each(|tables| *tables = None);
        }
        for body in subjects.chunk_by_mut(|a, b| CutKey::of(a) == CutKey::of(b)) {
            if !self.take_on_body(body, pages, &mut missing)? {
                body.iter_mut().for_each(|subject| subject.is_on_gpu = false);
            }
        }
        Ok(missing)
    }

    fn take_on_body(
        &mut self,
        subjects: &mut [Subject<'_>],
        pages: &mut Pages,
        missing: &mut Vec<PageId>,
    ) -> Result<bool, Error> {
        let key = CutKey::of(&subjects[0]);
        let body = subjects[0].batch.body;
        let Some(tables) = self.tables.get_mut(&key.slot) else { return Ok(false) };
        if tables.is_none() {
            *tables = Some(Tables::new(&self.context, body.model)?);
            pages.models[key.slot].change_all();
        }
        let Some(Some(tables)) = tables else { return Ok(false) };
        if tables.costs.most_picks(body.index) < min_picks(&self.context) {
            return Ok(false);
        }
        let cut = self.cuts.entry(key).or_default();
        cut.follow(tables, &body);

        let has_core = pages.models[key.slot].core.absent_bytes <= MAX_AWAITED_CORE_BYTES;
        let mut needs_core = false;
        let mut needed = Vec::new();
        let mut picks = 0;
        for subject in subjects.iter_mut() {
            let part = subject.batch.part();
            let is_reachable = part.layout.has_faces() || pages.has_one_window();
            let is_blended_part = subject.batch.body.model.is_blended(subject.batch.batch());
            if !subject.is_plain_solid() || is_blended_part || !is_reachable || !part.is_large && !has_core {
                continue;
            }
            if part.is_large {
                subject.batch.for_each_group(|group| needed.push(subject.page(group)));
            } else if subject.batch.clusters().next().is_some() {
                picks += cut.capacity(subject).picks;
                needs_core = true;
            } else {
                continue;
            }
            subject.is_on_gpu = cut.capacity(subject).picks > 0;
        }

        if picks + (needed.len() as u64) < min_picks(&self.context) {
            return Ok(false);
        }
        missing.extend(needed.into_iter().filter(|&page| pages.need(page) && pages.room(page).is_none()));
        if needs_core {
            pages.need_core(key.slot, missing);
        }
        if !pages.may_hold_task() {
            return Ok(false);
        }
        cut.last_task = pages.task;
        Ok(with_kernels(&self.context, |kernels| cut.fit_lists(&self.context, kernels, tables, &body)))
    }

    /// Records the passes that write the commands of the subjects that it has taken on, whose pages are loaded.
    /// `draw_occluders` draws the calls that it is given, and any others that it likes, in a pass of only depth.
    pub fn cull(
        &mut self,
        query: &Query<'_>,
        subjects: &[Subject<'_>],
        pages: &mut Pages,
        canvas: &mut Canvas<'_>,
        draw_occluders: impl FnOnce(Vec<Draw>, &Pages, &mut Canvas<'_>),
    ) {
        for body in bodies(subjects) {
            let key = CutKey::of(&body[0]);
            let (first, entries) = pages.models[key.slot].take_changes();
            let tables = self.tables[&key.slot].iter().flatten().next().expect("the body has been taken on");
            canvas.write_buffer(&tables.page_table, (first * size_of::<u32>()) as u64, bytemuck::cast_slice(entries));
            self.cuts[&key].write_inputs(body, canvas);
        }
        with_kernels(&self.context.clone(), |kernels| {
            let served = self.task.as_ref().map_or(glam::UVec2::ZERO, |task| task.pyramid.view_size);
            if served.max(query.view.size) != served {
                self.task = Some(TaskResources::new(canvas.gpu, kernels, served.max(query.view.size)));
            }
            // An application may have drawn on the canvas already, and its depth must stay.
            let has_occluders = !canvas.has_begun();
            self.task().begin(query, has_occluders, canvas);

            if has_occluders {
                self.run(kernels, Pass::Occluders, subjects, canvas);
                let occluder = |subject: &Subject<'_>| {
                    let style = subject.style.as_occluder()?;
                    let geometry = Geometry::Commands(self.commands(subject, Pass::Occluders));
                    Some(subject.call(style, geometry))
                };
                let draws = subjects.iter().filter(|subject| subject.is_on_gpu).filter_map(occluder).collect();
                draw_occluders(draws, pages, canvas);
                self.task().pyramid.build(&kernels.reduction, canvas);
            }
            self.run(kernels, Pass::Main, subjects, canvas);
            canvas.count_triangles(&self.task().triangles);
        });
    }

    fn run(&mut self, kernels: &Kernels, which: Pass, subjects: &[Subject<'_>], canvas: &mut Canvas<'_>) {
        let mut pass = canvas.encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(TASK_GROUP, &self.task().binding, &[]);
        for body in bodies(subjects) {
            let cut = self.cuts.get_mut(&CutKey::of(&body[0])).expect("the body has been taken on");
            cut.choose(kernels, &mut pass);
            cut.cull(kernels, which, &mut pass);
        }
    }

    /// The commands of a subject that it has taken on.
    pub fn commands(&self, subject: &Subject<'_>, which: Pass) -> Commands {
        let mark_indices = self.mark_indices.get_or_init(|| {
            let gpu = &self.context.gpu;
            let indices = Vec::from_iter(0..3 * MAX_PAGE_MARKS);
            let buffer = buffer(&gpu.device, "corners of marks", size_of_val(&indices[..]), wgpu::BufferUsages::INDEX);
            gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&indices));
            buffer
        });
        self.cuts[&CutKey::of(subject)].commands(subject, which, mark_indices)
    }

    fn task(&self) -> &TaskResources {
        self.task.as_ref().expect("they are made when a task begins")
    }
}
