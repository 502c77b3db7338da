//! Recording draw calls in a pass.

use cyclorama_gpu::{Canvas, CanvasInternals};

use super::compute::Commands;
use super::order::{Draw, Geometry, Run};
use super::pages::Pages;
use super::poses::Poses;
use super::slots::{Slot, Slots};
use super::style::Style;
use crate::context::Context;
use crate::pipelines::{Pipelines, VIEW_GROUP, Variant};

const INSTANCE_SLOT: u32 = 0;
const VERTEX_SLOT: u32 = 1;
const POOL_GROUP: u32 = 2;
/// Only marks need the pool bound, and only faces deform.
const POSE_GROUP: u32 = POOL_GROUP;

/// All that a call draws from, but for its material.
pub(super) struct Sources<'a> {
    pub context: &'a Context,
    pub pipelines: &'a Pipelines<Style>,
    pub slots: &'a Slots,
    pub pages: &'a Pages,
    pub poses: &'a Poses,
    /// The instances that the processor has placed.
    pub instances: &'a wgpu::Buffer,
}

impl Sources<'_> {
    /// Draws occluders in a pass of only depth.
    pub fn draw_depth(&self, occluders: &[Draw], canvas: &mut Canvas<'_>) {
        let mut pass = canvas.depth_only_pass();
        pass.set_bind_group(VIEW_GROUP, &self.context.view_group.binding(), &[]);
        let mut bound = Bound::default();
        for draw in occluders {
            bound.record(&mut pass, self, Variant::default(), draw);
        }
    }
}

/// What is bound in a pass.
#[derive(Default)]
pub(super) struct Bound {
    style: Option<Style>,
    instances: Option<wgpu::Buffer>,
    indices: Option<wgpu::Buffer>,
    has_vertices: bool,
    window: Option<usize>,
    /// The model and the offset of the pose.
    pose: Option<(Slot, u32)>,
}

impl Bound {
    /// The draw's material is bound, and its page is loaded.
    pub fn record(&mut self, pass: &mut wgpu::RenderPass<'_>, sources: &Sources<'_>, variant: Variant, draw: &Draw) {
        if self.style.replace(draw.style) != Some(draw.style) {
            pass.set_pipeline(&sources.pipelines.get(&sources.context.compiler, draw.style, variant));
        }
        if draw.style.layout.has_extras() {
            self.bind_pose(pass, sources, draw.material.slot, draw.pose_offset);
        }
        match &draw.geometry {
            Geometry::Run(run) => self.record_run(pass, sources, draw.style, run),
            Geometry::Commands(commands) => self.record_commands(pass, sources, draw.style, commands),
        }
    }

    /// The same for a run, with the pipeline that is set.
    pub fn record_run(&mut self, pass: &mut wgpu::RenderPass<'_>, sources: &Sources<'_>, style: Style, run: &Run) {
        let first_vertex = sources.pages.room(run.page).expect("the page is loaded").first_vertex;
        let corners = |first: u32| first + 3 * run.elements.start..first + 3 * run.elements.end;
        self.bind_instances(pass, sources.instances);
        if style.layout.has_faces() {
            self.bind_faces(pass, sources);
            // A page holds its vertices, and then its indices of two bytes each.
            let end_vertex = first_vertex + run.page.group_in(sources.slots).vertex_count;
            let first_index = end_vertex * (style.layout.stride() as u32 / 2);
            pass.draw_indexed(corners(first_index), first_vertex as i32, run.instances.clone());
        } else {
            let (window, first_vertex) = sources.pages.pool.in_window(first_vertex, style.layout);
            self.bind_window(pass, sources, window);
            pass.draw(corners(3 * first_vertex), run.instances.clone());
        }
    }

    fn record_commands(
        &mut self,
        pass: &mut wgpu::RenderPass<'_>,
        sources: &Sources<'_>,
        style: Style,
        list: &Commands,
    ) {
        self.bind_instances(pass, &list.instances);
        if style.layout.has_faces() {
            self.bind_faces(pass, sources);
        } else {
            self.bind_window(pass, sources, 0);
            self.bind_indices(pass, &list.mark_indices);
        }
        pass.multi_draw_indexed_indirect_count(
            &list.commands,
            list.offset,
            &list.counts,
            list.count_offset,
            list.max_count,
        );
    }

    fn bind_instances(&mut self, pass: &mut wgpu::RenderPass<'_>, buffer: &wgpu::Buffer) {
        if self.instances.as_ref() != Some(buffer) {
            pass.set_vertex_buffer(INSTANCE_SLOT, buffer.slice(..));
            self.instances = Some(buffer.clone());
        }
    }

    fn bind_indices(&mut self, pass: &mut wgpu::RenderPass<'_>, buffer: &wgpu::Buffer) {
        if self.indices.as_ref() != Some(buffer) {
            pass.set_index_buffer(buffer.slice(..), wgpu::IndexFormat::Uint16);
            self.indices = Some(buffer.clone());
        }
    }

    fn bind_faces(&mut self, pass: &mut wgpu::RenderPass<'_>, sources: &Sources<'_>) {
        let pool = &sources.pages.pool.buffer;
        self.bind_indices(pass, pool);
        if !std::mem::replace(&mut self.has_vertices, true) {
            pass.set_vertex_buffer(VERTEX_SLOT, pool.slice(..));
        }
    }

    fn bind_window(&mut self, pass: &mut wgpu::RenderPass<'_>, sources: &Sources<'_>, window: usize) {
        if self.window.replace(window) != Some(window) {
            pass.set_bind_group(POOL_GROUP, sources.pages.pool.window(window), &[]);
            self.pose = None;
        }
    }

    fn bind_pose(&mut self, pass: &mut wgpu::RenderPass<'_>, sources: &Sources<'_>, slot: Slot, offset: u32) {
        if self.pose.replace((slot, offset)) != Some((slot, offset)) {
            pass.set_bind_group(POSE_GROUP, sources.poses.binding(slot), &[offset]);
            self.window = None;
        }
    }
}
