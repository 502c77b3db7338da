//! Drawing a scene graph. docs/scene-graph.md describes its nodes.

mod scatter;
mod store;
pub(crate) mod style;
#[cfg(test)]
mod tests;
mod text;
mod writes;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use cyclorama_scene::graph::{Aabb, Chunks, Edit, Entry, Field, Id, MAX_WIDTH_PX, Node, Tree};
use cyclorama_scene::{Load, Pose, Prepared, Scene};
use cyclorama_site::{Detail, PixelRect, Surface, View};
use glam::{DAffine3, DVec4, Vec3};

use self::store::Store;
use self::style::{Pipelines, Style, Uniforms, padding_px, reach_px};
use self::writes::Writes;
use crate::canvas::Canvas;
use crate::gpu::Gpu;
use crate::models::{ModelContext, ModelError, ModelOptions, ModelRenderer, SOFTWARE_PASS_TRIANGLES};
use crate::resources::{buffer, group, group_layout};

/// About how many boxes an estimate has at most.
const MAX_LOADS: usize = 1000;

/// Draws one scene graph on one GPU.
pub struct TreeRenderer {
    gpu: Gpu,
    options: ModelOptions,
    store: Store,
    chunks: Chunks,
    pipelines: Pipelines,
    uniforms_layout: wgpu::BindGroupLayout,
    uniforms: UniformBuffer,
    /// The nodes that the graph's own shaders draw. `uniforms` has room for all of them.
    drawable: HashSet<Id>,
    model_context: ModelContext,
    /// Each model node's prepared file. Nodes with the same one share its pages.
    files: HashMap<Id, PathBuf>,
    models: HashMap<PathBuf, ModelRenderer>,
}

/// The uniforms of all nodes of a task, one after another. A dynamic offset selects one node's.
struct UniformBuffer {
    buffer: wgpu::Buffer,
    binding: wgpu::BindGroup,
}

/// The nodes that a view shows.
#[derive(Default)]
struct Visible<'a> {
    nodes: Vec<VisibleNode<'a>>,
    models: Vec<VisibleModel>,
}

/// A node that the graph's own shaders draw.
struct VisibleNode<'a> {
    entry: &'a Entry,
    style: Style,
    room_from_node: DAffine3,
    runs: Vec<Run>,
}

struct VisibleModel {
    id: Id,
    pose: Pose,
}

/// Consecutive elements of a node, which are culled together.
struct Run {
    elements: Range<usize>,
    bounds: Aabb,
}

impl VisibleNode<'_> {
    /// Drops the runs that cannot reach `rect`.
    fn cull(&mut self, view: &View, rect: PixelRect) {
        let planes = view.planes(rect, padding_px(&self.entry.node, view)).map(|plane| plane.as_dvec4());
        self.runs.retain(|run| {
            let Some((center, half)) = run.bounds.placed(&self.room_from_node) else { return false };
            let reaches_inside =
                |plane: &DVec4| plane.dot(center.extend(1.0)) + plane.truncate().abs().dot(half) >= 0.0;
            !run.elements.is_empty() && planes.iter().all(reaches_inside)
        });
    }

    /// The work of drawing some of the node's runs, or `None` if they are out of sight.
    fn load(&self, runs: &[Run], view: &View) -> Option<Load> {
        let bounds = runs.iter().fold(Aabb::EMPTY, |all, run| all.union(run.bounds));
        let (center, half) = bounds.placed(&self.room_from_node)?;
        let [min, max] = view.project_box((center - half).as_vec3(), (center + half).as_vec3())?;
        let triangles = runs.iter().map(|run| run.elements.len() as u32 * self.style.triangles()).sum();
        let surface = match self.style {
            Style::Faces { textured: true, .. } => Surface::Textured,
            Style::Faces { lit: true, .. } => Surface::Shaded,
            _ => Surface::Plain,
        };
        Some(Load { min, max, triangles, surface })
    }
}

impl TreeRenderer {
    /// Loads the whole tree. `file` gives a model node's prepared file on this host.
    pub fn new(
        gpu: &Gpu,
        tree: &Tree,
        options: ModelOptions,
        file: impl Fn(Id) -> PathBuf,
    ) -> Result<Self, ModelError> {
        let ty = wgpu::BufferBindingType::Uniform;
        let uniform = wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None };
        let store = Store::new(gpu);
        let layout = group_layout(&gpu.device, wgpu::ShaderStages::VERTEX_FRAGMENT, [uniform]);
        let mut renderer = Self {
            gpu: gpu.clone(),
            options,
            chunks: Chunks::default(),
            pipelines: Pipelines::new(
                &gpu.device,
                [&layout, &store.arrays_layout, &store.texture_layout],
                options.samples,
            ),
            uniforms: UniformBuffer::new(&gpu.device, &layout, 1),
            uniforms_layout: layout,
            store,
            drawable: HashSet::new(),
            model_context: ModelContext::new(gpu, options),
            files: HashMap::new(),
            models: HashMap::new(),
        };
        let mut writes = Writes::new(gpu);
        for entry in tree.subtree(Id::ROOT) {
            renderer.load(entry, &file, &mut writes)?;
        }
        renderer.store.submit(writes);
        Ok(renderer)
    }

    /// Brings the GPU up to date with the edits that have just been made to `tree`,
    /// at a cost in proportion to them.
    pub fn follow(&mut self, tree: &Tree, edits: &[Edit], file: impl Fn(Id) -> PathBuf) -> Result<(), ModelError> {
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
                _ => has_removed = true,
            }
        }

        if has_removed {
            self.store.retain(tree);
            self.chunks.retain(tree);
            self.drawable.retain(|&id| tree.get(id).is_ok_and(|entry| Style::of(&entry.node).is_some()));
            self.files.retain(|&id, _| tree.get(id).is_ok_and(|entry| matches!(entry.node, Node::Model { .. })));
        }
        let mut writes = Writes::new(&self.gpu);
        for entry in replaced.iter().filter_map(|&id| tree.get(id).ok()) {
            self.load(entry, &file, &mut writes)?;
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
        self.models.retain(|path, _| self.files.values().any(|used| used == path));
        self.store.submit(writes);
        Ok(())
    }

    fn load(&mut self, entry: &Entry, file: impl Fn(Id) -> PathBuf, writes: &mut Writes) -> Result<(), ModelError> {
        self.store.load(entry, writes);
        self.chunks.load(entry);
        if Style::of(&entry.node).is_some() {
            self.drawable.insert(entry.id);
            if self.uniforms.buffer.size() < (self.drawable.len() * size_of::<Uniforms>()) as u64 {
                let count = self.drawable.len().next_power_of_two();
                self.uniforms = UniformBuffer::new(&self.gpu.device, &self.uniforms_layout, count);
            }
        }
        if let Node::Model { .. } = entry.node {
            let path = file(entry.id);
            if !self.models.contains_key(&path) {
                let scene = Scene::new(vec![Prepared::open(&path)?]);
                self.models.insert(path.clone(), ModelRenderer::in_context(&mut self.model_context, scene));
            }
            self.files.insert(entry.id, path);
        }
        Ok(())
    }

    /// Bounding spheres are tested against the whole view, never against a task, so that a sphere which is too small
    /// cannot make the picture depend on the split.
    fn visible<'a>(&self, tree: &'a Tree, pose: &Pose, view: &View, head: Vec3) -> Visible<'a> {
        let planes = view.planes(PixelRect::whole(view.size), reach_px(MAX_WIDTH_PX, view));
        let sees = |center: Vec3, radius: f32| planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -radius);
        let mut visible = Visible::default();
        tree.walk(pose.room_from_scene, sees, |entry, room_from_node| {
            if let Node::Model { .. } = entry.node {
                let pose = Pose { room_from_scene: room_from_node, ..*pose };
                visible.models.push(VisibleModel { id: entry.id, pose });
            }
            let Some(style) = Style::of(&entry.node) else { return };
            if let Node::Billboard { text, position, height, .. } = &entry.node {
                let size = text::size(text);
                let room_from_node = text::room_from_grid(size, *position, *height, &room_from_node, head);
                let bounds = Aabb(Vec3::ZERO, size.as_vec2().extend(0.0));
                let runs = vec![Run { elements: 0..size.element_product() as usize, bounds }];
                visible.nodes.push(VisibleNode { entry, style, room_from_node, runs });
            } else {
                let runs = self.chunks.of(tree, entry).map(|(elements, bounds)| Run { elements, bounds }).collect();
                visible.nodes.push(VisibleNode { entry, style, room_from_node, runs });
            }
        });
        visible
    }

    /// Records a task, and returns how many triangles it draws. Models come last, since they may be transparent.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, tree: &Tree, pose: &Pose) -> Result<u64, ModelError> {
        let Visible { mut nodes, models } = self.visible(tree, pose, &canvas.view, canvas.detail.head);
        for node in &mut nodes {
            node.cull(&canvas.view, canvas.rect);
        }
        nodes.retain(|node| !node.runs.is_empty());

        let uniforms: Vec<_> =
            nodes.iter().map(|node| Uniforms::of(tree, node.entry, &node.room_from_node, &canvas.view)).collect();
        canvas.write_buffer(&self.uniforms.buffer, 0, bytemuck::cast_slice(&uniforms));
        let mut triangles = self.record(canvas, &nodes, background(tree));

        // A model that is hidden must give up memory too.
        self.models.values_mut().for_each(ModelRenderer::fit_budget);
        for model in models {
            let renderer = self.models.get_mut(&self.files[&model.id]).expect("every model node is loaded");
            triangles += renderer.draw(canvas, &model.pose)?;
            canvas.flush();
        }
        Ok(triangles)
    }

    /// Records the nodes' runs in at least one pass, and returns how many triangles they have.
    fn record(&mut self, canvas: &mut Canvas<'_>, nodes: &[VisibleNode<'_>], background: wgpu::Color) -> u64 {
        let in_short_passes = self.gpu.is_software() && canvas.samples == 1;
        let max_pass_triangles = if in_short_passes { SOFTWARE_PASS_TRIANGLES } else { u64::MAX };
        let mut pass = canvas.pass(background);
        let mut pass_triangles = 0;
        let mut all_triangles = 0;
        for (index, node) in nodes.iter().enumerate() {
            let triangles_of = |elements: &Range<usize>| elements.len() as u64 * u64::from(node.style.triangles());
            let mut is_bound = false;
            let mut runs = node.runs.iter().peekable();
            while let Some(run) = runs.next() {
                // Runs that follow each other share a draw call.
                let mut elements = run.elements.clone();
                while triangles_of(&elements) < max_pass_triangles
                    && let Some(next) = runs.next_if(|next| next.elements.start == elements.end)
                {
                    elements.end = next.elements.end;
                }
                if pass_triangles >= max_pass_triangles {
                    drop(pass);
                    pass = canvas.pass(background);
                    pass_triangles = 0;
                    is_bound = false;
                }
                if !is_bound {
                    self.bind(&mut pass, node, index);
                    is_bound = true;
                }
                let vertices = node.style.vertices();
                pass.draw(elements.start as u32 * vertices..elements.end as u32 * vertices, 0..1);
                pass_triangles += triangles_of(&elements);
                all_triangles += triangles_of(&elements);
            }
        }
        all_triangles
    }

    /// `index` is the place of the node's uniforms in the buffer.
    fn bind(&mut self, pass: &mut wgpu::RenderPass<'_>, node: &VisibleNode<'_>, index: usize) {
        let [arrays, texture] = self.store.bindings(node.entry);
        pass.set_pipeline(self.pipelines.get(node.style));
        pass.set_bind_group(0, &self.uniforms.binding, &[(index * size_of::<Uniforms>()) as u32]);
        pass.set_bind_group(1, &arrays, &[]);
        pass.set_bind_group(2, &texture, &[]);
    }

    /// Reports where the work of a view lies.
    pub fn loads(&self, tree: &Tree, pose: &Pose, view: &View, detail: &Detail, report: &mut dyn FnMut(Load)) {
        let Visible { nodes, models } = self.visible(tree, pose, view, detail.head);
        let run_count: usize = nodes.iter().map(|node| node.runs.len()).sum();
        let runs_per_load = run_count.div_ceil(MAX_LOADS).max(1);
        for node in &nodes {
            for load in node.runs.chunks(runs_per_load).filter_map(|runs| node.load(runs, view)) {
                report(load);
            }
        }
        for model in models {
            let scene = self.models[&self.files[&model.id]].scene();
            scene.loads(&model.pose, view, detail, self.options.tolerance, report);
        }
    }
}

impl UniformBuffer {
    /// Makes room for `count` nodes.
    fn new(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, count: usize) -> Self {
        let buffer = buffer(device, "graph", count * size_of::<Uniforms>(), wgpu::BufferUsages::UNIFORM);
        let size = wgpu::BufferSize::new(size_of::<Uniforms>() as u64);
        let one_node = wgpu::BufferBinding { buffer: &buffer, offset: 0, size };
        let binding = group(device, layout, [wgpu::BindingResource::Buffer(one_node)]);
        Self { buffer, binding }
    }
}

/// The root's background, in linear light.
fn background(tree: &Tree) -> wgpu::Color {
    let Ok(Node::Root { background }) = tree.get(Id::ROOT).map(|root| &root.node) else { return wgpu::Color::BLACK };
    let linear = |value: f64| if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let [r, g, b, _] = background.map(|byte| linear(f64::from(byte) / 255.0));
    wgpu::Color { r, g, b, a: 1.0 }
}
