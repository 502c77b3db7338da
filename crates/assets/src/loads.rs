//! A view's work in a few hundred boxes, from which the balancer predicts what any rectangle of it costs.

use cyclorama_site::{Detail, PixelRect, Surface, View};
use glam::{Mat4, Vec2, Vec3, Vec3A, Vec4Swizzles};

use crate::format::Node;
use crate::select::walk::{Reached, Walk};
use crate::{Bounds, Extent, PlacedModel, Query, SeenBatch};

/// Cells along each side of the grid in which meshlets are merged.
const GRID: usize = 32;
/// At full detail, a scene with more triangles and points than this is estimated subtree by subtree.
const SAMPLED_ABOVE: u64 = 2_000_000;
/// Where more instances of small parts or crowds are in sight, a sample of about this many stands for them.
const SAMPLED_INSTANCES: usize = 256;
/// A batch with at most this many instances in sight is never sampled, since it may hold a floor or a wall.
const FEW_INSTANCES: usize = 32;
/// Where more meshlets are in sight, a sample of about this many stands for them.
const SAMPLED_MESHLETS: usize = 2048;

/// Some of what a view draws.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Load {
    /// The top left corner of the box around it, in the view's pixels and within its edges.
    pub min: Vec2,
    /// The bottom right corner.
    pub max: Vec2,
    /// What is left after choosing detail and culling meshlets. A point is drawn as one triangle.
    pub triangles: u32,
    /// What each of its pixels costs.
    pub surface: Surface,
}

/// Reports what drawing the whole of `view` takes, as compact boxes. Their number does not grow with the models, and
/// the time that it takes hardly does.
pub fn loads(models: &[PlacedModel<'_>], seconds: f64, view: &View, detail: &Detail, report: &mut dyn FnMut(Load)) {
    let boxes = models.iter().map(|placed| placed.model.bounds().transformed(&placed.room_from_model));
    let Some(bounds) = boxes.reduce(Bounds::union) else { return };
    let exact = models.iter().filter(|placed| placed.tolerance.error_px.is_none());
    let elements: u64 = exact.map(|placed| placed.model.triangles().max(placed.model.points())).sum();
    let grain = if elements > SAMPLED_ABOVE { u32::try_from(elements / 256).unwrap_or(u32::MAX) } else { 0 };
    let rect = PixelRect::whole(view.size);
    let samples = sample(&Query { models, range: None, seconds, view, rect, detail, both_sides: false }.batches());

    let mut reached = Vec::new();
    for sample in &samples {
        sample.walk.descend(grain, &mut |end| reached.push((sample, end)));
    }
    let leaves = reached.iter().filter(|(_, end)| end.node.children == 0);
    let meshlet_count: usize = leaves.map(|(sample, end)| sample.meshlets(end.node).len()).sum();
    let stride = meshlet_count / SAMPLED_MESHLETS + 1;

    let mut grid = Grid::over(bounds.corners().map(|corner| corner.as_vec3()), view);
    for (sample, end) in reached {
        if end.node.children == 0 {
            sample.add_leaf(end, stride, &mut grid);
        } else {
            sample.add_subtree(end.node, &mut grid);
        }
    }
    for (min, max, triangles, surface) in grid.loads {
        if let Some(corners) = view.project_box(min.into(), max.into()) {
            let [min, max] = corners.map(|corner| corner.max(Vec2::ZERO).min(view.size.as_vec2()));
            report(Load { min, max, triangles, surface });
        }
    }
}

/// An instance that stands for some of its neighbours.
struct Sample<'a> {
    walk: Walk<'a>,
    /// How many instances it stands for, itself included.
    weight: u32,
    surface: Surface,
}

fn sample<'a>(batches: &[SeenBatch<'a>]) -> Vec<Sample<'a>> {
    let count = |batch: &SeenBatch<'_>| batch.clusters().map(|cluster| cluster.instances().len()).sum::<usize>();
    let counts = Vec::from_iter(batches.iter().map(count));
    let common_stride = counts.iter().sum::<usize>() / SAMPLED_INSTANCES + 1;

    let mut samples = Vec::new();
    for (batch, count) in std::iter::zip(batches, counts) {
        let stride = if count <= FEW_INSTANCES || batch.part().is_large { 1 } else { common_stride };
        let surface = surface(batch);
        for instances in batch.clusters().map(|cluster| cluster.instances()) {
            for first in instances.clone().step_by(stride) {
                let weight = (instances.end - first).min(stride as u32);
                samples.extend(batch.walk(first + weight / 2).map(|walk| Sample { walk, weight, surface }));
            }
        }
    }
    samples
}

impl<'a> Sample<'a> {
    fn meshlets(&self, leaf: &Node) -> &'a [crate::Meshlet] {
        self.walk.model.meshlets(&self.walk.model.groups()[leaf.first as usize])
    }

    /// Takes one meshlet in every `stride` to stand for the others.
    fn add_leaf(&self, Reached { node, is_inside }: Reached<'_>, stride: usize, grid: &mut Grid) {
        for run in self.meshlets(node).chunks(stride) {
            let meshlet = &run[run.len() / 2];
            if !self.walk.is_too_coarse(meshlet, &self.walk.lod) && self.walk.sees(meshlet, is_inside) {
                self.add(&meshlet.extent, meshlet.count.into(), run.len() as u32, grid);
            }
        }
    }

    /// Takes one group below a node to stand for all of them.
    fn add_subtree(&self, node: &Node, grid: &mut Grid) {
        let mut leaf = node;
        while leaf.children != 0 {
            leaf = &self.walk.model.nodes()[leaf.first as usize];
        }
        let meshlets = self.meshlets(leaf);
        let facing = meshlets.iter().filter(|meshlet| !self.walk.faces_away(meshlet)).count();
        if facing > 0 {
            self.add(&node.extent, (u64::from(node.elements) * facing as u64 / meshlets.len() as u64) as u32, 1, grid);
        }
    }

    /// Adds a box that stands for `copies` like it in this instance. It grows to the area of all that it stands for.
    fn add(&self, extent: &Extent, triangles: u32, copies: u32, grid: &mut Grid) {
        let weight = copies * self.weight;
        let (center, half) = extent.transformed(&self.walk.place.room_from_mesh);
        grid.add((center, half * (weight as f32).sqrt()), triangles.saturating_mul(weight), self.surface);
    }
}

fn surface(batch: &SeenBatch<'_>) -> Surface {
    let material = &batch.body.model.materials()[batch.batch().material as usize];
    match material.textures() {
        _ if material.layers.is_some() => Surface::Shaded,
        _ if !batch.part().layout.has_uvs() => Surface::Plain,
        [_, None, None, None, None, ..] => Surface::Textured,
        _ => Surface::Shaded,
    }
}

/// Merges boxes whose centres fall in one cell of the picture.
struct Grid {
    clip_from_room: Mat4,
    /// In normalised device coordinates.
    corner: Vec2,
    cells_per_unit: Vec2,
    /// A box wider than this, per unit of depth, is merged only with others like it, so that the rest stay tight.
    large: f32,
    /// One more than an index into `loads`, by surface, size and cell.
    cells: Vec<u16>,
    loads: Vec<(Vec3A, Vec3A, u32, Surface)>,
}

impl Grid {
    /// Covers as much of the view as a box does.
    fn over(corners: [Vec3; 8], view: &View) -> Self {
        let clip_from_room = view.clip_from_room;
        let corners = corners.map(|corner| clip_from_room * corner.extend(1.0));
        let (mut min, mut max) = (Vec2::NEG_ONE, Vec2::ONE);
        if corners.iter().all(|corner| corner.w > 0.0) {
            let projected = corners.map(|corner| corner.xy() / corner.w);
            min = min.max(projected.into_iter().fold(Vec2::MAX, Vec2::min));
            max = max.min(projected.into_iter().fold(Vec2::MIN, Vec2::max));
        }
        let cells_per_unit = GRID as f32 / (max - min).max(Vec2::splat(1e-3));
        let large = 4.0 / (cells_per_unit.x * clip_from_room.row(0).xyz().length());
        Self { clip_from_room, corner: min, cells_per_unit, large, cells: vec![0; 6 * GRID * GRID], loads: Vec::new() }
    }

    fn add(&mut self, (center, half): (Vec3A, Vec3A), triangles: u32, surface: Surface) {
        let clip = self.clip_from_room * center.extend(1.0);
        let cell = (clip.xy() / clip.w.max(1e-6) - self.corner) * self.cells_per_unit;
        let [x, y] = cell.to_array().map(|coordinate| (coordinate as usize).min(GRID - 1));
        let large = half.max_element() > self.large * clip.w;
        let (x, y) = if large { (x / 4, y / 4) } else { (x, y) };
        let slot = &mut self.cells[((2 * surface as usize + usize::from(large)) * GRID + y) * GRID + x];
        if *slot == 0 {
            self.loads.push((center, center, 0, surface));
            *slot = self.loads.len() as u16;
        }
        let (min, max, total, _) = &mut self.loads[usize::from(*slot) - 1];
        (*min, *max, *total) = (min.min(center - half), max.max(center + half), total.saturating_add(triangles));
    }
}
