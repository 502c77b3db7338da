//! A view's work in a few hundred boxes, from which the balancer predicts what any rectangle of it costs.

use cyclorama_site::{Detail, PixelRect, Surface, View};
use glam::{Mat4, Vec2, Vec3, Vec3A, Vec4Swizzles};

use crate::format::{Layout, Part};
use crate::model::Material;
use crate::{Bounds, PlacedModel, Query, Selection};

/// Cells along each side of the grid in which meshlets are merged.
const GRID: usize = 32;
/// At full detail, a scene with more triangles and points than this is estimated from a sample of its meshlets.
const SAMPLED_ABOVE: u64 = 2_000_000;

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

/// Reports what drawing the whole of `view` takes, as compact boxes whose number does not grow with the models.
pub fn loads(models: &[PlacedModel<'_>], seconds: f64, view: &View, detail: &Detail, report: &mut dyn FnMut(Load)) {
    let boxes = models.iter().map(|placed| placed.model.bounds().transformed(&placed.room_from_model));
    let Some(bounds) = boxes.reduce(Bounds::union) else { return };
    let exact = models.iter().filter(|placed| placed.tolerance.error_px.is_none());
    let elements: u64 = exact.map(|placed| placed.model.triangles().max(placed.model.points())).sum();
    let grain = if elements > SAMPLED_ABOVE { u32::try_from(elements / 256).unwrap_or(u32::MAX) } else { 0 };
    let rect = PixelRect::whole(view.size);
    let mut selection = Selection::default();
    Query { models, range: None, seconds, view, rect, detail, both_sides: false }
        .select_coarsely(grain, &mut selection);

    let placed = |placement: u32| {
        let placement = &selection.placements[placement as usize];
        let model = models[placement.model as usize].model;
        let part = &model.parts()[placement.part as usize];
        (model, &placement.room_from_mesh, surface(part, &model.materials()[part.material as usize]))
    };
    let corners = bounds.corners().map(|corner| corner.as_vec3());
    let mut grid = Grid::over(corners, view);
    for pick in &selection.picks {
        let (model, room_from_mesh, surface) = placed(pick.placement);
        let meshlets = model.meshlets(&model.groups()[pick.group as usize]);
        for meshlet in pick.indices().map(|index| &meshlets[index]) {
            grid.add(meshlet.extent.transformed(room_from_mesh), meshlet.count.into(), surface);
        }
    }
    for &(placement, extent, triangles) in selection.summaries.iter().filter(|summary| summary.2 > 0) {
        let (_, room_from_mesh, surface) = placed(placement);
        grid.add(extent.transformed(room_from_mesh), triangles, surface);
    }
    for (min, max, triangles, surface) in grid.loads {
        if let Some(corners) = view.project_box(min.into(), max.into()) {
            let [min, max] = corners.map(|corner| corner.max(Vec2::ZERO).min(view.size.as_vec2()));
            report(Load { min, max, triangles, surface });
        }
    }
}

fn surface(part: &Part, material: &Material) -> Surface {
    match material.textures() {
        _ if part.layout != Layout::Textured => Surface::Plain,
        [_, None, None, None, None] => Surface::Textured,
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
