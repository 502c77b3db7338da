//! Drawing all of a scene's models, from one pool of pages and one of images. choosing.rs prepares a task, and drawing.rs
//! records it.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use cyclorama_assets::{
    Bounds, DEFAULT_ERROR_PX, InstanceLooks, Load, ModelRange, PlacedModel, Selection, Tolerance, loads,
};
use cyclorama_gpu::memory::Claim;
use cyclorama_gpu::{Canvas, Uploader};
use cyclorama_scene::Edit;
use cyclorama_site::PixelRect;
use glam::Vec4;

use super::caps::{Caps, Tallies};
use super::compute::GpuSelector;
use super::discs::Discs;
use super::images::image_bytes;
use super::materials::Materials;
use super::occlusion::Readback;
use super::order::Draw;
use super::pages::Pages;
use super::parts::ItemLooks;
use super::poses::Poses;
use super::prefetch::Prefetch;
use super::slots::{Slot, Slots};
use super::style::Style;
use super::uniforms::Instance;
use super::{OpenModel, usual_look};
use crate::asset::Opened;
use crate::content::Content;
use crate::context::{Context, PinnedBuffer};
use crate::draws::DrawList;
use crate::pipelines::Pipelines;
use crate::target::PhaseTarget;
use crate::task::{Purpose, Shown, Task};
use crate::{AssetId, Error, Scene};

/// About what a triangle or a point takes on the GPU, with its coarser levels.
const BYTES_PER_ELEMENT: f64 = 32.0;
/// The buffer of instances has room for this many from the start, if the models have as many.
const INITIAL_INSTANCES: usize = 4096;

pub(crate) struct Models {
    pub(super) context: Context,
    pub(super) pipelines: Arc<Pipelines<Style>>,
    pub(super) slots: Slots,
    pub(super) claim: Claim,
    /// The bytes that all of the models' images would take.
    pub(super) all_image_bytes: u64,
    pub(super) pages: Pages,
    pub(super) prefetch: Prefetch,
    pub(super) materials: Materials,
    pub(super) uploader: Uploader,
    pub(super) instances: PinnedBuffer,
    pub(super) poses: Poses,
    pub(super) selection: Selection,
    pub(super) gpu_selector: GpuSelector,
    pub(super) depth_readback: Readback,
    /// What the shaders read of each of the selection's placements.
    pub(super) placed: Vec<Instance>,
    pub(super) draws: Vec<Draw>,
    /// Those of the draws whose discs are rasterised in compute, and the pixels that they may cover.
    pub(super) in_compute: Range<usize>,
    pub(super) disc_area: PixelRect,
    pub(super) discs: Option<Discs>,
    pub(super) caps: Caps,
    /// They are kept for as long as the scene has a section.
    pub(super) tallies: Option<Tallies>,
    item_looks: ItemLooks,
    /// The last range of the data that was drawn, and the models that it divides.
    pub(super) range: Option<(ModelRange, Vec<Slot>)>,
}

/// What the placed models of a task borrow.
struct Alterations {
    /// For each node.
    looks: Vec<Option<Rc<InstanceLooks>>>,
    section: Vec<Vec4>,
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
            poses: Poses::new(context),
            selection: Selection::default(),
            gpu_selector: GpuSelector::new(context),
            depth_readback: Readback::default(),
            placed: Vec::new(),
            draws: Vec::new(),
            in_compute: 0..0,
            disc_area: PixelRect::default(),
            discs: None,
            caps: Caps::default(),
            tallies: None,
            item_looks: ItemLooks::default(),
            range: None,
        }
    }

    fn alterations(&self, task: &Task<'_>, nodes: &[Shown<'_>]) -> Alterations {
        Alterations {
            looks: nodes.iter().map(|node| self.item_looks.of(node)).collect(),
            section: task.section.iter().map(|plane| plane.as_vec4()).collect(),
        }
    }

    fn placed<'a>(&self, task: &Task<'_>, nodes: &[Shown<'a>], alterations: &'a Alterations) -> Vec<PlacedModel<'a>> {
        let options = self.context.options;
        let place = |(node, looks): (&Shown<'a>, &'a Option<Rc<InstanceLooks>>)| {
            let is_exact = options.exact || options.mask || node.quality().is_infinite();
            let error_px = match task.purpose {
                Purpose::Picture => (!is_exact).then(|| DEFAULT_ERROR_PX / node.quality()),
                Purpose::Shadows | Purpose::Voxels => Some(1.0),
            };
            PlacedModel {
                model: &node.opened::<OpenModel>().1.prepared,
                room_from_model: node.placement.room_from_node,
                tolerance: Tolerance { error_px },
                is_see_through: node.placement.opacity < 1.0,
                is_in_sight: node.placement.is_in_sight,
                animation: node.animation(),
                looks: looks.as_deref(),
                section: if task.cuts(&node.placement) { &alterations.section } else { &[] },
            }
        };
        nodes.iter().zip(&alterations.looks).map(place).collect()
    }

    /// Tells the budget what is on the GPU, and divides what it allows. Images get what all of them take, but leave the
    /// pages a quarter if those need it.
    pub(super) fn share_budget(&mut self) {
        let budget_bytes = self.claim.update(self.pages.pool.bytes() + self.materials.resident_bytes());
        let image_bytes = self.all_image_bytes.min(budget_bytes - self.pages.all_bytes().min(budget_bytes / 4));
        self.materials.set_budget(&self.slots, image_bytes);
        self.pages.set_budget(budget_bytes - image_bytes);
    }
}

impl Content for Models {
    fn follow(&mut self, scene: &Scene, edits: &[Edit]) {
        self.item_looks.follow(scene, edits);
        self.tallies.take_if(|_| !scene.tree.has_sections());
    }

    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        let emptied = self.slots.retain(&HashSet::from_iter(assets.iter().map(|&(id, _)| id)));
        for (slot, model) in &emptied {
            self.pages.remove_model(*slot, model);
            self.gpu_selector.remove_model(*slot);
            self.prefetch = Prefetch::default();
        }
        self.materials.forget(&Vec::from_iter(emptied.into_iter().map(|(slot, _)| slot)));
        self.poses.forget_models();
        self.range = None;
        let mut instance_count = 0;
        for &(id, opened) in assets {
            let OpenModel { prepared, images_ahead, tables_ahead, .. } =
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
        let alterations = self.alterations(task, nodes);
        self.prepare_placed(task, nodes, &self.placed(task, nodes, &alterations), canvas, draws)
    }

    fn fit_budget(&mut self) {
        self.share_budget();
        // The GPU's commands say where pages lie, so those must stay until the next task.
        if self.pages.is_too_large() && self.draws.iter().all(|draw| draw.run().is_some()) {
            self.pages.trim(&self.slots);
            self.share_budget();
        }
    }

    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        // The caps come after all other opaque calls.
        if !self.caps.draws.is_empty() && draws.end == self.caps.draws.end && draws.start <= self.caps.draws.start {
            self.draw_surfaces(draws.start..self.caps.draws.start, target)?;
            return self.draw_caps(target);
        }
        self.draw_surfaces(draws, target)
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        let alterations = self.alterations(task, nodes);
        loads(&self.placed(task, nodes, &alterations), task.moment.seconds, &task.view, &task.detail, report);
    }

    fn weigh(&self, _: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let model = &node.opened::<OpenModel>().1.prepared;
        model.weigh(|bounds, elements| report(bounds, f64::from(elements) * BYTES_PER_ELEMENT));
    }
}
