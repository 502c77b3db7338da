//! Drawing a scene on one GPU: every kind of content adds its draws to one list, which is then drawn phase by phase.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cyclorama_assets::{Bounds, Load};
use cyclorama_gpu::resources::shader_bytes;
use cyclorama_gpu::{Canvas, CanvasInternals, Gpu};
use cyclorama_media::{Film, Holdings, Key, Playhead};
use cyclorama_scene::{Anchor, Edit, Id, MAX_WIDTH_PX, Node, Placement};
use cyclorama_site::{DataRange, Detail, PixelRect, Surface, View};
use glam::{DAffine3, Vec2, Vec3};

use crate::cells::{Cells, Weight};
use crate::content::{Content, Takes};
use crate::context::Context;
use crate::draws::{DrawList, Phase, Run};
use crate::eye_dome;
use crate::kinds::film::OpenFilm;
use crate::kinds::{KINDS, LABELS};
use crate::lighting::{CasterPainter, Layer, Lighting};
use crate::open_assets::{OpenAssets, OpenRequest, Unopened};
use crate::pipelines::{Lights, lock};
use crate::target::PhaseTarget;
use crate::task::{Cell, DataPart, Shown, Task, reach_px};
use crate::view::ViewUniforms;
use crate::{AssetId, Error, Moment, Options, Partition, Scene, Update};

/// Draws one scene on one GPU.
pub struct SceneRenderer {
    context: Context,
    /// By kind. One is made when the scene first has a node of that kind.
    contents: Vec<Option<Box<dyn Content>>>,
    assets: OpenAssets,
    /// The asset of each of the scene's items, as the kinds were last told.
    bound: Vec<AssetId>,
    /// Those of the scene. A film that is opened in the background learns its own from here.
    playheads: BTreeMap<AssetId, Playhead>,
    draws: DrawList,
    lighting: Lighting,
    cells: RefCell<Option<KnownCells>>,
}

/// The cells of a split by data, and all that they depend on.
struct KnownCells {
    cuts: Vec<f64>,
    items: Vec<(AssetId, DAffine3)>,
    cells: Cells,
}

impl SceneRenderer {
    /// Opens the requested assets, among which must be those of the scene's items.
    pub fn new(gpu: &Gpu, options: Options, scene: &Scene, requests: Vec<OpenRequest>) -> Result<Self, Error> {
        let context = Context::new(gpu, options);
        let mut renderer = Self {
            lighting: Lighting::new(&context, scene),
            context,
            contents: KINDS.iter().map(|_| None).collect(),
            assets: OpenAssets::new(),
            bound: Vec::new(),
            playheads: scene.playheads.clone(),
            draws: DrawList::default(),
            cells: RefCell::default(),
        };
        renderer.make_contents(scene, scene.tree.subtree(Id::ROOT).map(|entry| &entry.node));
        renderer.open_assets(scene, requests)?;
        renderer.want_frames();
        renderer.compile_expected(scene);
        Ok(renderer)
    }

    /// Compiles the usual pipelines of shapes and labels, for a show in which any may be added without notice.
    pub fn expect_any_node(&mut self, scene: &Scene) {
        for (kind, content) in KINDS.iter().zip(&mut self.contents) {
            if matches!(kind.takes, Takes::Nodes(_)) {
                content.get_or_insert_with(|| (kind.new)(&self.context, scene));
            }
        }
        self.compile_expected(scene);
    }

    /// Whether an asset has been requested already.
    pub fn knows(&self, asset: AssetId) -> bool {
        self.assets.knows(asset)
    }

    /// Closes the assets for which `keeps` is false.
    pub fn retain_assets(&mut self, keeps: impl Fn(AssetId) -> bool) {
        // Each thread's heap would keep the largest blocks that it has freed, so a show that changes its scene all day would
        // grow. A split by data wants them kept, for its layers.
        if self.assets.retain(keeps) && !self.context.options.is_split_by_data {
            cyclorama_platform::map_large_blocks();
        }
    }

    /// Brings the GPU up to date with an update that has just been made to `scene`, at a cost in proportion to it.
    /// Requested assets that no item shows yet are opened in the background.
    pub fn follow(&mut self, scene: &Scene, update: &Update, requests: Vec<OpenRequest>) -> Result<(), Error> {
        for content in self.contents.iter_mut().flatten() {
            content.follow(scene, &update.edits);
        }
        self.lighting.follow(scene, update);
        let added = update.edits.iter().filter_map(|edit| match edit {
            Edit::Add { node, .. } => Some(node),
            _ => None,
        });
        self.make_contents(scene, added);
        if update.may_rebind() || !requests.is_empty() {
            self.open_assets(scene, requests)?;
        }
        self.playheads.clone_from(&scene.playheads);
        self.want_frames();
        self.compile_expected(scene);
        Ok(())
    }

    /// Takes in the assets that have been opened in the background, and returns the others.
    pub fn poll(&mut self) -> Unopened<'_> {
        self.want_frames();
        self.assets.poll()
    }

    /// What the node has of each film and live source that is open.
    pub fn holdings(&self) -> Vec<(AssetId, Holdings)> {
        self.films().map(|(id, film)| (id, film.frames.holdings())).collect()
    }

    /// The open film that has this key.
    pub fn film(&self, key: Key) -> Option<Arc<Film>> {
        self.films().find(|(_, open)| open.key == key)?.1.film.clone()
    }

    fn films(&self) -> impl Iterator<Item = (AssetId, &OpenFilm)> {
        self.assets.iter().filter_map(|(id, opened)| Some((id, opened.downcast_ref()?)))
    }

    /// Hosts decode ahead whether or not a task shows the film.
    fn want_frames(&self) {
        for (&id, playhead) in &self.playheads {
            if let Some(film) = self.assets.get(id).and_then(|asset| asset.opened.downcast_ref::<OpenFilm>()) {
                film.frames.want([playhead.shown].into_iter().chain(playhead.ahead.iter().copied()));
            }
        }
    }

    /// The bytes that the scene's data takes on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.context.budget.resident_bytes()
    }

    /// Makes the contents that draw these nodes, unless they are there.
    fn make_contents<'a>(&mut self, scene: &Scene, nodes: impl Iterator<Item = &'a Node>) {
        for kind in nodes.filter_map(kind_of_node).chain((!scene.legends.is_empty()).then_some(LABELS)) {
            self.contents[kind].get_or_insert_with(|| (KINDS[kind].new)(&self.context, scene));
        }
    }

    fn open_assets(&mut self, scene: &Scene, requests: Vec<OpenRequest>) -> Result<(), Error> {
        let bound: Vec<_> = scene.assets().collect();
        self.assets.open(&self.context, requests, &HashSet::from_iter(bound.iter().copied()))?;
        if bound == self.bound {
            return Ok(());
        }
        let mut by_kind = vec![Vec::new(); KINDS.len()];
        for (id, asset) in bound.iter().filter_map(|&id| Some((id, self.assets.get(id)?))) {
            by_kind[asset.kind].push((id, &*asset.opened));
        }
        for ((kind, content), assets) in KINDS.iter().zip(&mut self.contents).zip(by_kind) {
            if content.is_some() || !assets.is_empty() {
                content.get_or_insert_with(|| (kind.new)(&self.context, scene)).set_assets(&assets);
            }
        }
        self.bound = bound;
        Ok(())
    }

    fn compile_expected(&self, scene: &Scene) {
        let compiler = &self.context.compiler;
        let options = &self.context.options;
        let is_shaded_later = || options.effects.eye_dome && scene.effects().eye_dome && scene.is_opaque_but_for_text();
        let has_cells = options.is_split_by_data
            && scene.partition().is_ok_and(|way| way != Partition::Anyhow)
            && !is_shaded_later();
        let variant = {
            let mut expected = lock(&compiler.expected);
            expected.is_in_cell = has_cells;
            expected.is_cut = scene.tree.has_sections();
            *expected
        };
        compiler.compile_expected(variant);
    }

    /// Records a task, and returns how many triangles it draws. A point counts as one, and a line as two.
    /// Those that the GPU chooses are not among them: it counts them when it draws.
    pub fn draw(&mut self, scene: &Scene, moment: &Moment, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        self.draw_with(scene, moment, canvas, None::<fn(&mut Canvas<'_>) -> Result<u64, Error>>)
    }

    /// The same, with `draw_own` called between the opaque surfaces and the volumes.
    pub fn draw_with<E: From<Error>>(
        &mut self,
        scene: &Scene,
        moment: &Moment,
        canvas: &mut Canvas<'_>,
        draw_own: Option<impl FnOnce(&mut Canvas<'_>) -> Result<u64, E>>,
    ) -> Result<u64, E> {
        let lights = self.prepare_lighting(scene, moment, canvas)?;
        let backdrop_rect = self.prepare_task(scene, moment, canvas)?;
        let detail = canvas.detail;
        if self.lighting.shows(Layer::Sky, &detail) || self.lighting.shows(Layer::Ground, &detail) {
            self.draws.cover(backdrop_rect);
        }
        let background = canvas.backdrop().unwrap_or_else(|| self.lighting.background(scene));
        if draw_own.is_none() && canvas.is_layer() {
            canvas.confine_to(self.draws.covered);
            // A range that begins no pass is not read back at all.
            if self.draws.covered.is_empty() && background == wgpu::Color::BLACK {
                return Ok(0);
            }
        }

        let has_eye_dome = eye_dome::is_due(canvas);
        let early_count = if has_eye_dome {
            // The composited ranges of a split by data have the overlay's depth too, and must be shaded alike.
            self.draws.advance_opaque_overlay()
        } else {
            self.draws.runs().partition_point(|run| run.phase <= Phase::Opaque)
        };
        let (early, late) = self.draws.runs().split_at(early_count);
        let (behind, opaque) = early.split_at(early.partition_point(|run| run.phase == Phase::Background));
        let view_binding = self.context.view_group.binding();
        let mut target =
            PhaseTarget::new(canvas, background, &view_binding, self.draws.medium.as_ref()).with_lights(lights);
        let mut draw_runs = |runs: &[Run], target: &mut PhaseTarget<'_, '_>| {
            runs.iter().try_for_each(|run| {
                target.enter(run.phase);
                target.is_cut = run.is_cut;
                self.contents[run.kind].as_mut().expect("it added the draws").draw(run.draws.clone(), target)
            })
        };
        target.enter(Phase::Background);
        self.lighting.draw(Layer::Sky, backdrop_rect, &detail, &mut target);
        draw_runs(behind, &mut target)?;
        target.is_cut = false;
        self.lighting.draw(Layer::Ground, backdrop_rect, &detail, &mut target);
        draw_runs(opaque, &mut target)?;
        let own_triangles = draw_own.map_or(Ok(0), |draw| draw(target.canvas()))?;
        if has_eye_dome {
            eye_dome::shade(&self.context, target.canvas());
        }
        draw_runs(late, &mut target)?;
        target.clear();
        Ok(target.triangles() + own_triangles)
    }

    /// Draws the shadow maps and the voxels that the task needs and the GPU does not hold.
    fn prepare_lighting(&mut self, scene: &Scene, moment: &Moment, canvas: &mut Canvas<'_>) -> Result<Lights, Error> {
        let Self { context, contents, assets, lighting, .. } = self;
        let mut painter = CasterPainter { context, contents, assets, scene, moment };
        let lights = lighting.prepare(&mut painter, canvas)?;
        lock(&context.compiler.expected).lights = lights;
        Ok(lights)
    }

    /// Fills the list of draws, and sorts it. Returns the pixels in which the task draws the sky.
    fn prepare_task(&mut self, scene: &Scene, moment: &Moment, canvas: &mut Canvas<'_>) -> Result<PixelRect, Error> {
        let Canvas { view, rect, detail, .. } = *canvas;
        let mut task = Task::new(scene, moment, view, rect, detail);
        let shown = shown(&self.assets, &task, canvas.is_layer());
        if canvas.is_blended_layer() {
            let cells = self.cells_in_order(&task, &shown, canvas.range.cuts());
            let (_, bounds) =
                cells.into_iter().find(|cell| cell.0 == canvas.range.index()).expect("a range has a cell");
            task.part = DataPart::Cell(Cell { bounds, scene_from_room: moment.anchors.room_from_scene.inverse() });
        } else if !canvas.range.is_whole() {
            task.part = DataPart::Range(canvas.range.clone());
        }

        canvas.write_buffer(&self.context.view_group.view, 0, &shader_bytes(&ViewUniforms::of(&task)));
        self.draws.clear();
        for (kind, (content, nodes)) in self.contents.iter_mut().zip(&shown).enumerate() {
            if let Some(content) = content.as_mut().filter(|_| eye_dome::draws_kind(&self.context, canvas, kind)) {
                self.draws.kind = kind;
                self.draws.cuts_kind = !task.section.is_empty() && kind != LABELS;
                content.prepare_task(&task, nodes, canvas, &mut self.draws)?;
            }
        }
        self.draws.sort();
        for content in self.contents.iter_mut().flatten() {
            content.fit_budget();
        }
        Ok(if eye_dome::is_composited(&self.context, canvas) { PixelRect::default() } else { task.own_rect() })
    }

    /// Reports where the work of a view lies.
    pub fn estimate(&self, scene: &Scene, moment: &Moment, view: View, detail: Detail, report: &mut dyn FnMut(Load)) {
        let task = Task::new(scene, moment, view, PixelRect::whole(view.size), detail);
        if self.lighting.shows(Layer::Sky, &detail) {
            report(Load { min: Vec2::ZERO, max: view.size.as_vec2(), triangles: 0, surface: Surface::Plain });
        }
        for (content, nodes) in self.contents.iter().zip(shown(&self.assets, &task, false)) {
            if let Some(content) = content {
                content.estimate(&task, &nodes, report);
            }
        }
    }

    /// Sorts all ranges from front to back, as `view` sees their cells.
    pub fn order(&self, scene: &Scene, moment: &Moment, view: View, ranges: &mut [DataRange]) {
        let Some(first) = ranges.first() else { return };
        // The cells do not depend on the detail.
        let detail = Detail::default();
        let task = Task::new(scene, moment, view, PixelRect::whole(view.size), detail);
        let cells = self.cells_in_order(&task, &shown(&self.assets, &task, true), first.cuts());
        ranges.sort_by_cached_key(|range| cells.iter().position(|cell| cell.0 == range.index()));
    }

    /// Each range's index and box, from front to back. Only what is fixed to the scene decides where the boxes lie, so
    /// those stay while the user moves it. Shapes count only if there is no item, since they may change in every frame.
    fn cells_in_order(&self, task: &Task<'_>, shown: &[Vec<Shown<'_>>], cuts: &[f64]) -> Vec<(usize, Bounds)> {
        let weighed = || {
            let nodes = shown.iter().enumerate().flat_map(|(kind, nodes)| nodes.iter().map(move |node| (kind, node)));
            nodes.filter(|(_, node)| node.placement.anchor == Anchor::Scene)
        };
        let items: Vec<_> =
            weighed().filter_map(|(_, node)| Some((node.asset?.0, node.placement.anchor_from_node))).collect();
        let mut known = self.cells.borrow_mut();
        known.take_if(|known| items.is_empty() || known.cuts != cuts || known.items != items);
        let known = known.get_or_insert_with(|| {
            let mut weights = Vec::new();
            for (kind, node) in weighed().filter(|(_, node)| items.is_empty() || node.asset.is_some()) {
                let Some(content) = &self.contents[kind] else { continue };
                content.weigh(task, node, &mut |bounds, bytes| {
                    weights.push(Weight { bounds: bounds.transformed(&node.placement.anchor_from_node), bytes });
                });
            }
            KnownCells { cuts: cuts.to_vec(), items, cells: Cells::new(weights, cuts) }
        });
        let eye = task.moment.anchors.room_from_scene.inverse().transform_point3(task.view.eye.as_dvec3());
        known.cells.seen_from(eye).collect()
    }
}

fn kind_of_node(node: &Node) -> Option<usize> {
    KINDS.iter().position(|kind| matches!(kind.takes, Takes::Nodes(takes) if takes(node)))
}

/// The nodes that are shown, by kind. Bounding spheres are tested against the whole view, never against a task, so that a
/// sphere which is too small cannot make the picture depend on the split.
fn shown<'a>(assets: &'a OpenAssets, task: &Task<'a>, includes_unseen: bool) -> Vec<Vec<Shown<'a>>> {
    let planes = task.view.planes(PixelRect::whole(task.view.size), reach_px(MAX_WIDTH_PX, &task.view));
    let sees = |center: Vec3, radius: f32| planes.iter().all(|plane| plane.dot(center.extend(1.0)) >= -radius);
    let mut shown = vec![Vec::new(); KINDS.len()];
    task.scene.tree.walk(&task.moment.anchors, sees, includes_unseen, |entry, placement: Placement| {
        if let Some(kind) = kind_of_node(&entry.node) {
            shown[kind].push(Shown { entry, placement, asset: None });
        } else if let Some(binding) = task.scene.bindings.get(&entry.id)
            && let Some(asset) = assets.get(binding.asset)
        {
            shown[asset.kind].push(Shown { entry, placement, asset: Some((binding.asset, &*asset.opened)) });
        }
        if task.scene.legends.contains_key(&entry.id) {
            shown[LABELS].push(Shown { entry, placement: placement.on_wall(&task.moment.anchors), asset: None });
        }
    });
    shown
}
