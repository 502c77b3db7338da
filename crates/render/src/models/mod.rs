//! Drawing prepared models. docs/detail.md describes what is drawn and how it is lit.

mod error;
mod materials;
mod order;
mod pages;
mod pipelines;
#[cfg(test)]
mod tests;
mod uniforms;

use std::collections::HashMap;

use cyclorama_scene::{DataRange, MarkSize, Pose, Query, Scene, Selection, Tolerance};

pub use self::error::ModelError;
use self::materials::{Materials, image_bytes};
use self::order::{Draw, Order};
use self::pages::{Pages, Place, page_sizes};
use self::pipelines::{Pipelines, Style};
use self::uniforms::{Camera, Instance};
use crate::canvas::Canvas;
use crate::gpu::Gpu;
use crate::memory::{Claim, MemoryBudget};
use crate::resources::{buffer, group};
use crate::upload::Uploader;

/// Mesa's software driver bins a whole pass before it rasterises. The bins of this many triangles stay in the CPU's
/// cache, and are too small for the allocator to hand back to the system after each frame. Passes are not split
/// with multisampling, because each
/// would resolve the whole view.
pub(crate) const SOFTWARE_PASS_TRIANGLES: u64 = 6_000;

/// How models are drawn. The memory budget alone may differ between nodes without changing the picture.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ModelOptions {
    /// Whether to draw white wherever there is geometry, on both sides of each triangle, at full detail.
    pub mask: bool,
    /// How much detail may be left out.
    pub tolerance: Tolerance,
    /// The samples per pixel of the canvases that will be drawn on.
    pub samples: u32,
    /// Bytes of geometry and textures to keep on the GPU. Only the textures of a single task can exceed it. With
    /// `None`, it follows the room that the GPU has.
    pub memory_budget: Option<u64>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self { mask: false, tolerance: Tolerance::default(), samples: 1, memory_budget: None }
    }
}

/// What the models on one GPU have in common: their options, their pipelines and their memory budget.
pub(crate) struct ModelContext {
    gpu: Gpu,
    options: ModelOptions,
    pipelines: Pipelines,
    budget: MemoryBudget,
}

impl ModelContext {
    pub fn new(gpu: &Gpu, options: ModelOptions) -> Self {
        Self {
            gpu: gpu.clone(),
            options,
            pipelines: Pipelines::new(gpu, options.samples),
            budget: MemoryBudget::new(gpu, options.memory_budget),
        }
    }
}

/// A scene's memory budget, divided between its kinds of data.
struct Shares {
    texture_bytes: u64,
    page_bytes: u64,
}

impl Shares {
    /// Textures get what all of them take, up to three quarters of the budget.
    fn of(budget_bytes: u64, all_texture_bytes: u64) -> Self {
        let texture_bytes = all_texture_bytes.min(budget_bytes / 4 * 3);
        Self { texture_bytes, page_bytes: budget_bytes - texture_bytes }
    }
}

/// Draws one scene on one GPU.
pub struct ModelRenderer {
    scene: Scene,
    options: ModelOptions,
    is_software: bool,
    pipelines: HashMap<Style, wgpu::RenderPipeline>,
    claim: Claim,
    /// The bytes that all of the scene's textures would take.
    all_texture_bytes: u64,
    pages: Pages,
    materials: Materials,
    uploader: Uploader,
    camera: wgpu::Buffer,
    camera_binding: wgpu::BindGroup,
    instances: wgpu::Buffer,
    selection: Selection,
    order: Order,
    /// The range of the last task.
    range: DataRange,
}

impl ModelRenderer {
    /// Compiles every pipeline that the scene can need. It loads no data yet: each task loads what it needs.
    pub fn new(gpu: &Gpu, scene: Scene, options: ModelOptions) -> Self {
        Self::in_context(&mut ModelContext::new(gpu, options), scene)
    }

    /// Like [`Self::new`], for one of several scenes on a GPU.
    pub(crate) fn in_context(context: &mut ModelContext, scene: Scene) -> Self {
        let ModelContext { gpu, options, pipelines, budget } = context;
        let device = &gpu.device;
        let images = scene.models().iter().flat_map(|model| model.images()).filter(|_| !options.mask);
        let all_texture_bytes = images.map(image_bytes).sum();
        let mut claim = budget.claim(all_texture_bytes + page_sizes(&scene).sum::<u64>());
        let shares = Shares::of(claim.update(0), all_texture_bytes);

        // There is room for all instances, so that the buffer need not grow as they come into sight.
        let parts = scene.models().iter().flat_map(|model| model.parts());
        let instance_count = parts.map(|part| part.instances.len()).sum::<usize>().max(1);
        let instances = buffer(device, "instances", instance_count * size_of::<Instance>(), wgpu::BufferUsages::VERTEX);
        let camera = buffer(device, "camera", size_of::<Camera>(), wgpu::BufferUsages::UNIFORM);
        Self {
            options: *options,
            is_software: gpu.is_software(),
            pipelines: pipelines.for_scene(&scene, options.mask),
            claim,
            all_texture_bytes,
            pages: Pages::new(&pipelines.slab_layout, &scene, shares.page_bytes),
            materials: Materials::new(gpu, &pipelines.material_layout, shares.texture_bytes),
            scene,
            uploader: Uploader::new(gpu),
            camera_binding: group(device, &pipelines.camera_layout, [camera.as_entire_binding()]),
            camera,
            instances,
            selection: Selection::default(),
            order: Order::default(),
            range: DataRange::whole(),
        }
    }

    /// The scene that is drawn.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The bytes that geometry and textures take on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.pages.resident_bytes() + self.materials.resident_bytes()
    }

    /// Drops what no longer fits, if the budget has fallen. Call this between tasks.
    pub(crate) fn fit_budget(&mut self) {
        let shares = self.shares();
        self.materials.set_budget(&self.scene, shares.texture_bytes);
        self.pages.set_budget(shares.page_bytes);
        self.pages.trim();
    }

    fn shares(&mut self) -> Shares {
        Shares::of(self.claim.update(self.resident_bytes()), self.all_texture_bytes)
    }

    /// Records the task on black, waiting for the pages that it lacks, and returns how many triangles it draws. A
    /// point counts as one, and a line as two. Call [`Canvas::flush`] before drawing on the same canvas again.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, pose: &Pose) -> Result<u64, ModelError> {
        self.fit_budget();

        // Choose the meshlets, and the order of their draws.
        let view = &canvas.view;
        let detail = &canvas.detail;
        let mask = self.options.mask;
        let tolerance = if mask { Tolerance::EXACT } else { self.options.tolerance };
        let query = Query { pose, view, rect: canvas.rect, detail, tolerance, both_sides: mask };
        self.scene.select_range(&query, &canvas.range, &mut self.selection);
        self.order.arrange(&self.scene, &self.selection, view.eye, mask);
        if canvas.range != self.range {
            self.range = canvas.range.clone();
            self.pages.keep_only(&self.scene, &self.scene.groups_in(&self.range));
        }
        let marks = MarkSize::new(view, detail);
        if canvas.layer_rect.is_some() && canvas.confine(self.selection.corners(), marks.reach_px).is_empty() {
            return Ok(0);
        }

        // Upload all that the draws need, except their pages.
        self.uploader.begin_task();
        self.write_transforms(canvas, marks);
        let mut wanted: Vec<_> = self.order.draws.iter().map(|draw| draw.material).collect();
        wanted.dedup();
        self.materials.load(&self.scene, &wanted, &mut self.uploader)?;
        self.pages.begin_task(self.order.draws.iter().map(|draw| draw.page));

        self.record_passes(canvas)?;
        Ok(self.order.draws.iter().map(Draw::triangles).sum())
    }

    /// Records all draws, fetching their pages on the way. The order is the same however many passes that takes.
    fn record_passes(&mut self, canvas: &mut Canvas<'_>) -> Result<(), ModelError> {
        let in_short_passes = self.is_software && canvas.samples == 1;
        // The pass that is being gathered begins with the draw `first`, and has one draw for each of `places`.
        let mut first = 0;
        let mut places = Vec::new();
        let mut triangles = 0;
        while let Some(draw) = self.order.draws.get(first + places.len()) {
            let slab_count = self.pages.slabs.len();
            let place = self.pages.fetch(&self.scene, draw.page, draw.style.layout, &mut self.uploader)?;
            let is_out_of_room = place.is_none();
            if let Some(place) = place {
                places.push(place);
                triangles += draw.triangles();
            }
            if self.pages.slabs.len() > slab_count {
                // One task may load gigabytes, while other nodes on the same GPU do likewise.
                let shares = self.shares();
                self.pages.set_budget(shares.page_bytes);
            }
            if is_out_of_room || (in_short_passes && triangles >= SOFTWARE_PASS_TRIANGLES) {
                self.record_pass(canvas, first, &places);
                first += places.len();
                places.clear();
                triangles = 0;
            }
            if is_out_of_room {
                // Submitting frees the slabs, and the next turn of the loop fetches the same page again.
                canvas.flush();
                self.pages.begin_submission();
            }
        }
        self.record_pass(canvas, first, &places);
        Ok(())
    }

    fn write_transforms(&self, canvas: &mut Canvas<'_>, marks: MarkSize) {
        let instances: Vec<_> = self.selection.placements.iter().map(Instance::of).collect();
        canvas.write_buffer(&self.instances, 0, bytemuck::cast_slice(&instances));
        canvas.write_buffer(&self.camera, 0, bytemuck::bytes_of(&Camera::of(&canvas.view, marks)));
    }

    /// Records one pass with the draws from `first` on, whose pages are in `places`.
    fn record_pass(&self, canvas: &mut Canvas<'_>, first: usize, places: &[Place]) {
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_bind_group(0, &self.camera_binding, &[]);
        pass.set_vertex_buffer(0, self.instances.slice(..));
        let mut bound_style = None;
        let mut bound_material = None;
        let mut bound_slab = None;
        for (draw, place) in self.order.draws[first..].iter().zip(places) {
            let layout = draw.style.layout;
            let slab = &self.pages.slabs[place.slab];
            if bound_style.replace(draw.style) != Some(draw.style) {
                pass.set_pipeline(&self.pipelines[&draw.style]);
            }
            if bound_material.replace(draw.material) != Some(draw.material) {
                pass.set_bind_group(1, self.materials.get(draw.material), &[]);
            }
            let rebind = bound_slab.replace((place.slab, layout)) != Some((place.slab, layout));
            let first_vertex = place.offset / layout.stride() as u32;
            let corners = |first: u32| first + 3 * draw.elements.start..first + 3 * draw.elements.end;
            if !layout.has_faces() {
                if rebind {
                    pass.set_bind_group(2, &slab.binding, &[]);
                }
                pass.draw(corners(3 * first_vertex), draw.instances.clone());
            } else {
                if rebind {
                    pass.set_vertex_buffer(1, slab.buffer.slice(..));
                    pass.set_index_buffer(slab.buffer.slice(..), wgpu::IndexFormat::Uint16);
                }
                let group = draw.page.group_in(&self.scene);
                // A page holds its vertices, and then its indices of two bytes each.
                let first_index = (place.offset + group.vertex_count * layout.stride() as u32) / 2;
                pass.draw_indexed(corners(first_index), first_vertex as i32, draw.instances.clone());
            }
        }
    }
}
