//! Keeping a scene's shapes on the GPU, and drawing them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use cyclorama_assets::{Bounds, Load};
use cyclorama_gpu::resources::group;
use cyclorama_gpu::{Canvas, CanvasInternals, covered_rect};
use cyclorama_scene::{Aabb, Chunks, Edit, Entry, Field, Id};
use encase::{DynamicUniformBuffer, ShaderType};
use glam::Vec3;

use super::sort::Rankings;
use super::store::Store;
use super::style::{Primitive, Style, Uniforms, padding_px, task_layout};
use super::writes::Writes;
use crate::content::Content;
use crate::context::{Context, PinnedBuffer};
use crate::draws::DrawList;
use crate::pipelines::Pipelines;
use crate::target::PhaseTarget;
use crate::task::{DataPart, MAX_LOADS, Shown, Task, corners};
use crate::{Error, Scene};

/// The step of dynamic offsets that every GPU allows. One node's uniforms fit in it.
const UNIFORMS_STRIDE: usize = 256;
/// A blended node is drawn in at most this many slices by distance, between which other nodes' draws can come.
const MAX_SLICES: usize = 256;
/// In a split by data, at most this many of a node's points say where it lies.
const WEIGHED_POINTS: usize = 256;

pub(super) struct Shapes {
    context: Context,
    pipelines: Arc<Pipelines<Style>>,
    store: Store,
    chunks: Chunks,
    rankings: Rankings,
    /// The nodes that draw. `uniforms` has room for all of them.
    drawable: HashSet<Id>,
    /// The uniforms of a task's nodes, one after another.
    uniforms: PinnedBuffer,
    /// The elements of a task's blended nodes, in the order of drawing.
    order: PinnedBuffer,
    /// It binds both of those, and is made again when either is replaced.
    task_binding: Option<wgpu::BindGroup>,
    nodes: Vec<DrawnNode>,
    draws: Vec<Draw>,
}

/// A node of which the task draws something.
struct DrawnNode {
    style: Style,
    arrays: wgpu::BindGroup,
    uniforms_offset: u32,
}

struct Draw {
    node: usize,
    /// The node's own elements if it is opaque, and places in the buffer of the order if it is blended.
    elements: Range<usize>,
}

impl Shapes {
    /// Loads the whole scene.
    pub fn new(context: &Context, scene: &Scene) -> Self {
        let pipelines = context.compiler.pipelines();
        // Any node may be added during a show. Compiling the rarer styles too would delay every start.
        pipelines.expect(Primitive::ALL.map(|primitive| Style {
            primitive,
            is_blended: false,
            has_point_colors: false,
        }));
        let mut shapes = Self {
            context: context.clone(),
            pipelines,
            store: Store::new(context),
            chunks: Chunks::default(),
            rankings: Rankings::default(),
            drawable: HashSet::new(),
            uniforms: context.buffer("shapes", UNIFORMS_STRIDE, wgpu::BufferUsages::UNIFORM),
            order: context.buffer("order", size_of::<u32>(), wgpu::BufferUsages::STORAGE),
            task_binding: None,
            nodes: Vec::new(),
            draws: Vec::new(),
        };
        let mut writes = Writes::new(&context.gpu);
        for entry in scene.tree.subtree(Id::ROOT) {
            shapes.load(entry, &mut writes);
        }
        shapes.submit(writes);
        shapes
    }

    fn load(&mut self, entry: &Entry, writes: &mut Writes) {
        self.store.load(entry, writes);
        self.chunks.load(entry);
        if Primitive::of(&entry.node).is_some() {
            self.drawable.insert(entry.id);
        }
    }

    fn submit(&mut self, writes: Writes) {
        self.store.submit(writes);
        if self.uniforms.fit(&self.context, self.drawable.len().max(1) * UNIFORMS_STRIDE) {
            self.task_binding = None;
        }
    }

    /// Uploads the order of the task's blended elements. The buffer does not shrink here, since the next task may need
    /// more.
    fn write_order(&mut self, canvas: &mut Canvas<'_>, order: &[u32]) -> Result<(), Error> {
        // Buffers grow in powers of two.
        let max_bytes = 1 << self.context.gpu.device.limits().max_storage_buffer_binding_size.ilog2();
        if size_of_val(order) > max_bytes {
            let max_count = max_bytes / size_of::<u32>();
            return Err(Error::Unsuitable(format!(
                "this GPU can blend at most {max_count} points, lines and triangles in one view; make some opaque"
            )));
        }
        if size_of_val(order) as u64 > self.order.size() {
            self.fit_order(size_of_val(order));
        }
        canvas.write_buffer(&self.order, 0, bytemuck::cast_slice(order));
        Ok(())
    }

    fn fit_order(&mut self, bytes: usize) {
        if self.order.fit(&self.context, bytes) {
            self.task_binding = None;
        }
    }

    fn task_binding(&mut self) -> wgpu::BindGroup {
        let device = &self.context.gpu.device;
        let bind = || {
            let one_node = wgpu::BufferBinding { buffer: &self.uniforms, offset: 0, size: Some(Uniforms::min_size()) };
            group(
                device,
                &task_layout(device),
                [wgpu::BindingResource::Buffer(one_node), self.order.as_entire_binding()],
            )
        };
        self.task_binding.get_or_insert_with(bind).clone()
    }
}

impl Content for Shapes {
    fn follow(&mut self, Scene { tree, .. }: &Scene, edits: &[Edit]) {
        if !edits.is_empty() {
            self.rankings = Rankings::default();
        }
        // Sum up the edits, so that each node and each array is uploaded once.
        let mut replaced = BTreeSet::new();
        let mut changed = BTreeMap::<_, Vec<u32>>::new();
        let mut has_removed = false;
        for edit in edits {
            match edit {
                Edit::Add { id, .. } | Edit::Set { id, .. } => {
                    replaced.insert(*id);
                }
                Edit::Change { id, ids, values } => {
                    changed.entry((*id, Field::of(values))).or_default().extend_from_slice(ids)
                }
                Edit::Seek { .. } => {}
                _ => has_removed = true,
            }
        }

        if has_removed {
            self.store.retain(tree);
            self.chunks.retain(tree);
            self.drawable.retain(|&id| tree.get(id).is_ok_and(|entry| Primitive::of(&entry.node).is_some()));
            let entries = self.drawable.iter().filter_map(|&id| tree.get(id).ok());
            let element_count: usize = entries.map(|entry| tree.drawn(entry)).sum();
            self.fit_order((element_count * size_of::<u32>()).min(self.order.size() as usize));
        }
        let mut writes = Writes::new(&self.context.gpu);
        for entry in replaced.iter().filter_map(|&id| tree.get(id).ok()) {
            self.load(entry, &mut writes);
        }
        for ((id, field), ids) in changed {
            if replaced.contains(&id) || ids.is_empty() {
                continue;
            }
            if let Ok(entry) = tree.get(id) {
                self.store.change(entry, field, &ids, &mut writes);
                self.chunks.change(entry, field, &ids);
            }
        }
        self.submit(writes);
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        let Task { view, scene: Scene { tree, .. }, .. } = task;
        self.nodes.clear();
        self.draws.clear();
        // A range of the data has a share of the runs of all nodes in a row.
        let own_runs = match &task.part {
            DataPart::Range(range) => range.of(nodes.iter().map(|node| self.chunks.of(tree, node.entry).count()).sum()),
            _ => 0..usize::MAX,
        };
        let mut run_numbers = 0..;
        let mut uniforms = DynamicUniformBuffer::new_with_alignment(Vec::new(), UNIFORMS_STRIDE as u64);
        let mut order = Vec::new();

        for Shown { entry, placement, .. } in nodes {
            let padding_px = padding_px(&entry.node, view);
            let mut seen = Vec::new();
            for ((elements, bounds), number) in self.chunks.of(tree, entry).zip(&mut run_numbers) {
                let Some((center, half)) = bounds.placed(&placement.room_from_node) else { continue };
                if own_runs.contains(&number) && placement.is_in_sight && task.sees(placement, center, half, padding_px)
                {
                    seen.push(elements);
                    if canvas.is_layer() {
                        draws.cover(covered_rect(view, task.rect, corners(center, half), padding_px));
                    }
                }
            }
            if seen.is_empty() {
                continue;
            }

            let primitive = Primitive::of(&entry.node).expect("the kind takes only shapes");
            let is_translucent = placement.opacity < 1.0 || tree.has_translucent_colors(entry);
            let is_blended = is_translucent && !self.context.options.mask;
            let style = Style { primitive, is_blended, has_point_colors: entry.sources.colors.is_some() };
            let offset = uniforms.write(&Uniforms::of(tree, entry, placement, view)).expect("a Vec grows as needed");
            let node = self.nodes.len();
            self.nodes.push(DrawnNode { style, arrays: self.store.binding(entry), uniforms_offset: offset as u32 });
            if !style.is_blended {
                let first = self.draws.len();
                self.draws.extend(seen.into_iter().map(|elements| Draw { node, elements }));
                draws.add_opaque(placement, first..self.draws.len());
                continue;
            }

            // The slices are cut before any element is left out, so that they are the same in every task.
            let ranked = self.rankings.of(tree, entry, &placement.room_from_node, view.eye);
            let mut is_seen = vec![false; ranked.len()];
            seen.into_iter().for_each(|elements| is_seen[elements].fill(true));
            for slice in ranked.chunks(ranked.len().div_ceil(MAX_SLICES)) {
                let first = order.len();
                order.extend(slice.iter().map(|ranked| ranked.element()).filter(|&element| is_seen[element as usize]));
                let distance_squared = slice[slice.len() / 2].distance_squared();
                draws.add_blended(placement, distance_squared, self.draws.len()..self.draws.len() + 1);
                self.draws.push(Draw { node, elements: first..order.len() });
            }
        }
        canvas.write_buffer(&self.uniforms, 0, uniforms.as_ref());
        self.write_order(canvas, &order)
    }

    fn draw(&mut self, draws: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let task_binding = self.task_binding();
        let mut bound_node = None;
        let mut draws = self.draws[draws].iter().peekable();
        while let Some(draw) = draws.next() {
            let DrawnNode { style, ref arrays, uniforms_offset } = self.nodes[draw.node];
            let triangles_of = |elements: &Range<usize>| elements.len() as u64 * u64::from(style.primitive.triangles());
            // Draws that follow each other share a call.
            let mut elements = draw.elements.clone();
            while triangles_of(&elements) < target.max_call_triangles()
                && let Some(next) = draws.next_if(|next| next.node == draw.node && next.elements.start == elements.end)
            {
                elements.end = next.elements.end;
            }
            if bound_node.replace(draw.node) != Some(draw.node) || target.is_between_passes() {
                let pipeline = self.pipelines.get(&self.context.compiler, style, target.variant());
                let pass = target.pass();
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(1, &task_binding, &[uniforms_offset]);
                pass.set_bind_group(2, arrays, &[]);
            }
            let vertices = style.primitive.vertices();
            target.pass().draw(elements.start as u32 * vertices..elements.end as u32 * vertices, 0..1);
            target.count(triangles_of(&elements));
        }
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        let runs_of = |node: &Shown<'_>| Vec::from_iter(self.chunks.of(&task.scene.tree, node.entry));
        let all_runs = Vec::from_iter(nodes.iter().map(runs_of));
        let runs_per_load = all_runs.iter().map(Vec::len).sum::<usize>().div_ceil(MAX_LOADS).max(1);
        for (node, runs) in nodes.iter().zip(&all_runs) {
            let primitive = Primitive::of(&node.entry.node).expect("the kind takes only shapes");
            for runs in runs.chunks(runs_per_load) {
                let bounds = runs.iter().fold(Aabb::EMPTY, |all, &(_, bounds)| all.union(bounds));
                let triangles = runs.iter().map(|(elements, _)| elements.len() as u32 * primitive.triangles()).sum();
                let placed = bounds.placed(&node.placement.room_from_node);
                let load = placed.and_then(|(center, half)| task.load(center, half, triangles, primitive.surface()));
                load.into_iter().for_each(&mut *report);
            }
        }
    }

    fn weigh(&self, task: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        // The boxes of its chunks may differ between nodes, so some of its points stand for it.
        let tree = &task.scene.tree;
        let positions = tree.array(node.entry.sources.points, Field::Positions).chunks_exact(size_of::<Vec3>());
        let stride = positions.len().div_ceil(WEIGHED_POINTS).max(1);
        let samples = positions.step_by(stride);
        let bytes = (tree.drawn(node.entry) * size_of::<Vec3>()) as f64 / samples.len() as f64;
        for position in samples.map(|bytes| bytemuck::pod_read_unaligned::<Vec3>(bytes).as_dvec3()) {
            report(Bounds { min: position, max: position }, bytes);
        }
    }
}
