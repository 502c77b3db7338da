//! Drawing prepared models. docs/detail.md describes what is drawn and how it is lit.

mod error;
mod materials;
mod order;
mod pages;
mod pipelines;
#[cfg(test)]
mod tests;
mod uniforms;

use cyclorama_scene::{DataRange, MarkSize, Pose, Query, Scene, Selection, Tolerance};

pub use self::error::ModelError;
use self::materials::{Materials, image_bytes};
use self::order::{Draw, Order};
use self::pages::{Pages, Place};
use self::pipelines::{Pipelines, Style};
use self::uniforms::{Camera, Instance};
use crate::canvas::Canvas;
use crate::gpu::Gpu;
use crate::resources::{buffer, buffer_binding, group, group_layout};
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
    /// Bytes of geometry and textures to keep on the GPU. Only the textures of a single task can exceed it.
    pub memory_budget: u64,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self { mask: false, tolerance: Tolerance::default(), samples: 1, memory_budget: 1 << 30 }
    }
}

/// Draws one scene on one GPU.
pub struct ModelRenderer {
    scene: Scene,
    options: ModelOptions,
    is_software: bool,
    pipelines: Pipelines,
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
    /// Loads nothing yet: each task loads what it needs.
    pub fn new(gpu: &Gpu, scene: Scene, options: ModelOptions) -> Self {
        let device = &gpu.device;
        let images = scene.models().iter().flat_map(|model| model.images()).filter(|_| !options.mask);
        let texture_budget = images.map(image_bytes).sum::<u64>().min(options.memory_budget / 4 * 3);
        let pages = Pages::new(device, &scene, options.memory_budget - texture_budget);
        let materials = Materials::new(gpu, texture_budget);
        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let camera_layout = group_layout(device, wgpu::ShaderStages::VERTEX, [uniform]);
        let camera = buffer(device, "camera", size_of::<Camera>(), wgpu::BufferUsages::UNIFORM);

        // The likely pipelines are made now, so that a part coming into sight does not stall the wall.
        let mut pipelines = Pipelines::new(gpu, [&camera_layout, &materials.layout, &pages.layout]);
        for model in scene.models() {
            for part in model.parts() {
                let material = &model.materials()[part.material as usize];
                let cull_back = !options.mask && part.can_cull_back(material);
                pipelines.get(Style::of(part, material, options.mask, cull_back, false), options.samples);
            }
        }
        Self {
            scene,
            options,
            is_software: gpu.is_software(),
            pipelines,
            pages,
            materials,
            uploader: Uploader::new(gpu),
            camera_binding: group(device, &camera_layout, [camera.as_entire_binding()]),
            camera,
            instances: buffer(device, "instances", size_of::<Instance>(), wgpu::BufferUsages::VERTEX),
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

    /// Records the task on black, waiting for the pages that it lacks, and returns how many triangles it draws. A
    /// point counts as one, and a line as two. Call [`Canvas::flush`] before drawing on the same canvas again.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, pose: &Pose) -> Result<u64, ModelError> {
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
            let place = self.pages.fetch(&self.scene, draw.page, draw.style.layout, &mut self.uploader)?;
            let is_out_of_room = place.is_none();
            if let Some(place) = place {
                places.push(place);
                triangles += draw.triangles();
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

    fn write_transforms(&mut self, canvas: &Canvas<'_>, marks: MarkSize) {
        let Gpu { device, queue, .. } = canvas.gpu;
        let instances: Vec<_> = self.selection.placements.iter().map(Instance::of).collect();
        let bytes: &[u8] = bytemuck::cast_slice(&instances);
        if self.instances.size() < bytes.len() as u64 {
            self.instances = buffer(device, "instances", bytes.len().next_power_of_two(), wgpu::BufferUsages::VERTEX);
        }
        queue.write_buffer(&self.instances, 0, bytes);
        queue.write_buffer(&self.camera, 0, bytemuck::bytes_of(&Camera::of(&canvas.view, marks)));
    }

    /// Records one pass with the draws from `first` on, whose pages are in `places`.
    fn record_pass(&mut self, canvas: &mut Canvas<'_>, first: usize, places: &[Place]) {
        let samples = canvas.samples;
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
                pass.set_pipeline(self.pipelines.get(draw.style, samples));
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
