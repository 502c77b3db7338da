//! Drawing a scene graph. docs/scene-graph.md describes its nodes.

mod store;
pub(crate) mod style;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use cyclorama_scene::graph::{Aabb, Chunks, Edit, Entry, Field, Id, MAX_WIDTH_PX, Node, Tree};
use cyclorama_scene::{Load, Pose, Prepared, Scene};
use cyclorama_site::{Detail, PixelRect, Surface, View};
use glam::{DAffine3, Vec3};

use self::store::Store;
use self::style::{Pipelines, Style, Uniforms, padding_px, reach_px};
use crate::models::SOFTWARE_PASS_TRIANGLES;
use crate::models::uniforms::{buffer, group, group_layout};
use crate::{Canvas, Gpu, ModelError, ModelOptions, ModelRenderer};

/// About how many boxes an estimate has at most.
const MOST_LOADS: usize = 1000;

/// Draws one scene graph on one GPU.
pub struct TreeRenderer {
    gpu: Gpu,
    options: ModelOptions,
    store: Store,
    chunks: Chunks,
    pipelines: Pipelines,
    uniforms_layout: wgpu::BindGroupLayout,
    uniforms: (wgpu::Buffer, wgpu::BindGroup),
    /// Each model node's prepared file. Nodes with the same one share its pages.
    files: HashMap<Id, PathBuf>,
    models: HashMap<PathBuf, ModelRenderer>,
}

/// A node that is shown, in the room, and all that it draws in runs with their boxes.
struct Shown<'a> {
    entry: &'a Entry,
    style: Style,
    room_from_node: DAffine3,
    runs: Vec<(Range<usize>, Aabb)>,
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
        let (store, layout) =
            (Store::new(gpu), group_layout(&gpu.device, wgpu::ShaderStages::VERTEX_FRAGMENT, [uniform]));
        let mut renderer = Self {
            gpu: gpu.clone(),
            options,
            chunks: Chunks::default(),
            pipelines: Pipelines::new(&gpu.device, [&layout, &store.layouts[0], &store.layouts[1]], options.samples),
            uniforms: uniforms(&gpu.device, &layout, 1),
            uniforms_layout: layout,
            store,
            files: HashMap::new(),
            models: HashMap::new(),
        };
        tree.subtree(Id::ROOT).try_for_each(|entry| renderer.load(entry, &file))?;
        Ok(renderer)
    }

    /// Takes in the edits that have just been made to `tree`, at a cost in proportion to them.
    pub fn follow(&mut self, tree: &Tree, edits: &[Edit], file: impl Fn(Id) -> PathBuf) -> Result<(), ModelError> {
        let (mut replaced, mut changed) = (BTreeSet::new(), BTreeMap::<_, Vec<u32>>::new());
        let mut has_removed = false;
        for edit in edits {
            match edit {
                Edit::Add { id, .. } | Edit::Set { id, .. } => _ = replaced.insert(*id),
                Edit::Change { id, ids, values } => {
                    changed.entry((*id, Field::of(values))).or_default().extend_from_slice(ids)
                }
                _ => has_removed = true,
            }
        }
        if has_removed {
            self.store.retain(tree);
            self.chunks.retain(tree);
            self.files.retain(|&id, _| tree.get(id).is_ok_and(|entry| matches!(entry.node, Node::Model { .. })));
        }
        replaced.iter().filter_map(|&id| tree.get(id).ok()).try_for_each(|entry| self.load(entry, &file))?;
        for ((id, field), ids) in changed.into_iter().filter(|((id, _), ids)| !replaced.contains(id) && !ids.is_empty())
        {
            if let Ok(entry) = tree.get(id) {
                self.store.change(entry, field, &ids);
                self.chunks.change(entry, field, &ids);
            }
        }
        self.models.retain(|path, _| self.files.values().any(|used| used == path));
        // A node that is given no task would otherwise keep every upload waiting.
        self.gpu.queue.submit([]);
        Ok(())
    }

    fn load(&mut self, entry: &Entry, file: impl Fn(Id) -> PathBuf) -> Result<(), ModelError> {
        self.store.load(entry);
        self.chunks.load(entry);
        if let Node::Model { .. } = entry.node {
            let path = file(entry.id);
            if !self.models.contains_key(&path) {
                let scene = Scene::new(vec![Prepared::open(&path)?]);
                self.models.insert(path.clone(), ModelRenderer::new(&self.gpu, scene, self.options));
            }
            self.files.insert(entry.id, path);
        }
        Ok(())
    }

    /// The nodes that a view shows, and its models. Bounding spheres are held against the whole view, never a task, so
    /// that one which is too small cannot make the picture depend on the split.
    fn shown<'a>(&self, tree: &'a Tree, pose: &Pose, view: &View, head: Vec3) -> (Vec<Shown<'a>>, Vec<(Id, Pose)>) {
        let planes = view.planes(PixelRect::whole(view.size), reach_px(MAX_WIDTH_PX, view));
        let mut shown = Vec::new();
        let mut models = Vec::new();
        let sees = |center: Vec3, radius: f32| planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -radius);
        tree.walk(pose.room_from_scene, sees, |entry, room_from_node| match (&entry.node, Style::of(&entry.node)) {
            (Node::Model { .. }, _) => models.push((entry.id, Pose { room_from_scene: room_from_node, ..*pose })),
            (Node::Billboard { text, position, height, .. }, Some(style)) => {
                let size = text::size(text);
                let room_from_node = text::room_from_grid(size, *position, *height, &room_from_node, head);
                let runs = vec![(0..size.element_product() as usize, Aabb(Vec3::ZERO, size.as_vec2().extend(0.0)))];
                shown.push(Shown { entry, style, room_from_node, runs });
            }
            (_, Some(style)) => {
                shown.push(Shown { entry, style, room_from_node, runs: self.chunks.of(tree, entry).collect() });
            }
            (_, None) => {}
        });
        (shown, models)
    }

    /// Records a task, and returns how many triangles it draws. Models come last, since they may be transparent.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, tree: &Tree, pose: &Pose) -> Result<u64, ModelError> {
        let (view, rect) = (canvas.view, canvas.rect);
        let (mut shown, models) = self.shown(tree, pose, &view, canvas.detail.head);
        shown.retain_mut(|node| {
            let planes = view.planes(rect, padding_px(&node.entry.node, &view)).map(|plane| plane.as_dvec4());
            node.runs.retain(|(run, bounds)| {
                bounds.placed(&node.room_from_node).is_some_and(|(center, half)| {
                    !run.is_empty()
                        && planes.iter().all(|of| of.dot(center.extend(1.0)) + of.truncate().abs().dot(half) >= 0.0)
                })
            });
            !node.runs.is_empty()
        });
        let values: Vec<_> =
            shown.iter().map(|node| Uniforms::of(tree, node.entry, &node.room_from_node, &view)).collect();
        if self.uniforms.0.size() < size_of_val(&values[..]) as u64 {
            self.uniforms = uniforms(&self.gpu.device, &self.uniforms_layout, values.len().next_power_of_two());
        }
        self.gpu.queue.write_buffer(&self.uniforms.0, 0, bytemuck::cast_slice(&values));
        let mut triangles = self.record(canvas, &shown, background(tree));
        for (id, pose) in models {
            triangles += self.models.get_mut(&self.files[&id]).expect("it was loaded").draw(canvas, &pose)?;
            canvas.flush();
        }
        Ok(triangles)
    }

    fn record(&mut self, canvas: &mut Canvas<'_>, shown: &[Shown<'_>], background: wgpu::Color) -> u64 {
        let most = if self.gpu.is_software() && canvas.samples == 1 { SOFTWARE_PASS_TRIANGLES } else { u64::MAX };
        let runs = shown.iter().enumerate().flat_map(|(index, node)| node.runs.iter().map(move |run| (index, &run.0)));
        let (mut runs, mut triangles) = (runs.peekable(), 0);
        loop {
            let (mut pass, mut bound, mut in_pass) = (canvas.pass(background), None, 0);
            while let Some((index, run)) = runs.next_if(|_| in_pass < most) {
                let (Shown { entry, style, .. }, mut run) = (&shown[index], run.clone());
                let count = |run: &Range<usize>| run.len() as u64 * u64::from(style.triangles());
                while let Some((_, next)) =
                    runs.next_if(|next| (next.0, next.1.start) == (index, run.end) && count(&run) < most)
                {
                    run.end = next.end;
                }
                if bound.replace(index) != Some(index) {
                    pass.set_pipeline(self.pipelines.get(*style));
                    pass.set_bind_group(0, &self.uniforms.1, &[(index * size_of::<Uniforms>()) as u32]);
                    (1..).zip(self.store.bindings(entry)).for_each(|(at, group)| pass.set_bind_group(at, &group, &[]));
                }
                pass.draw(run.start as u32 * style.vertices()..run.end as u32 * style.vertices(), 0..1);
                in_pass += count(&run);
            }
            triangles += in_pass;
            if runs.peek().is_none() {
                return triangles;
            }
        }
    }

    /// Says where the work of a view lies.
    pub fn loads(&self, tree: &Tree, pose: &Pose, view: &View, detail: &Detail, report: &mut dyn FnMut(Load)) {
        let (shown, models) = self.shown(tree, pose, view, detail.head);
        let together = shown.iter().map(|node| node.runs.len()).sum::<usize>().div_ceil(MOST_LOADS).max(1);
        for (node, runs) in shown.iter().flat_map(|node| node.runs.chunks(together).map(move |runs| (node, runs))) {
            let bounds = runs.iter().fold(Aabb::EMPTY, |all, run| all.union(run.1)).placed(&node.room_from_node);
            let corners = bounds.and_then(|(at, half)| view.project_box((at - half).as_vec3(), (at + half).as_vec3()));
            let triangles = runs.iter().map(|run| run.0.len() as u32 * node.style.triangles()).sum();
            let surface = match node.style {
                Style::Faces { textured: true, .. } => Surface::Textured,
                Style::Faces { lit: true, .. } => Surface::Shaded,
                _ => Surface::Plain,
            };
            corners.into_iter().for_each(|[min, max]| report(Load { min, max, triangles, surface }));
        }
        for (id, pose) in models {
            self.models[&self.files[&id]].scene().loads(&pose, view, detail, self.options.quality, report);
        }
    }
}

fn uniforms(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, count: usize) -> (wgpu::Buffer, wgpu::BindGroup) {
    let all = buffer(device, "graph", count * size_of::<Uniforms>(), wgpu::BufferUsages::UNIFORM);
    let one =
        wgpu::BufferBinding { buffer: &all, offset: 0, size: wgpu::BufferSize::new(size_of::<Uniforms>() as u64) };
    let binding = group(device, layout, [wgpu::BindingResource::Buffer(one)]);
    (all, binding)
}

fn background(tree: &Tree) -> wgpu::Color {
    let Ok(Node::Root { background }) = tree.get(Id::ROOT).map(|root| &root.node) else { return wgpu::Color::BLACK };
    let linear = |value: f64| if value <= 0.040_45 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let [r, g, b, _] = background.map(|byte| linear(f64::from(byte) / 255.0));
    wgpu::Color { r, g, b, a: 1.0 }
}
