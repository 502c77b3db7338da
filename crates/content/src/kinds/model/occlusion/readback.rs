//! Testing on the processor, against depth that is read back. That is for the software driver, where waiting for the
//! depth loses nothing, and where compute passes are slow. compute/sight.wesl has the same test.

use std::collections::HashMap;

use cyclorama_assets::{Extent, MarkSize, Pick, Place, Query, Selection};
use cyclorama_gpu::resources::{buffer, extent, texture_at};
use cyclorama_gpu::{Canvas, GpuInternals};
use cyclorama_site::PixelRect;
use glam::{BVec3A, Mat4, UVec2, Vec2, Vec3, Vec3A};

use super::pyramid::{LEVEL_SHIFT, Pyramid, Reduction};
use crate::Error;
use crate::kinds::model::order::Subject;
use crate::task::LIFT_PX;

/// Finding the depth of this many pixels takes the software driver as long as drawing one triangle.
const PIXELS_PER_TRIANGLE: u64 = 32;
/// After a test that has not paid, this many of the view's tasks go without one.
const PAUSE_TASKS: u32 = 15;
const PADDING_PX: f32 = 1.0;
const DEPTH_SLACK: f32 = 1e-3;
const ROUNDING: f32 = 2e-6;

#[derive(Default)]
pub(in crate::kinds::model) struct Readback {
    reduction: Option<Reduction>,
    /// With a buffer that has room for its first level.
    pyramid: Option<(Pyramid, wgpu::Buffer)>,
    /// By the id of each view that pauses, the tasks that are left.
    pauses: HashMap<u64, u32>,
}

/// The triangles whose drawing takes as long as a test.
fn cost(query: &Query<'_>) -> u64 {
    u64::from(query.rect.width) * u64::from(query.rect.height) / PIXELS_PER_TRIANGLE
}

fn count_triangles(subjects: &[Subject<'_>], selection: &Selection) -> u64 {
    let of_pick = |pick: &Pick| {
        let model = subjects[selection.placements[pick.placement as usize].batch as usize].batch.body.model;
        let group = &model.groups()[pick.group as usize];
        u64::from(group.element_count * pick.meshlets.count_ones() / group.meshlet_count)
    };
    selection.picks.iter().map(of_pick).sum()
}

impl Readback {
    /// Whether a test may save more than it costs.
    pub fn is_due(&mut self, query: &Query<'_>, subjects: &[Subject<'_>], selection: &Selection) -> bool {
        match self.pauses.remove(&query.view.id) {
            Some(left @ 1..) => {
                self.pauses.insert(query.view.id, left - 1);
                false
            }
            _ => count_triangles(subjects, selection) > cost(query),
        }
    }

    /// Drops the meshlets that lie behind the canvas's depth. This submits what is recorded, and waits for it.
    pub fn cull(
        &mut self,
        query: &Query<'_>,
        subjects: &[Subject<'_>],
        selection: &mut Selection,
        canvas: &mut Canvas<'_>,
    ) -> Result<(), Error> {
        let depths = self.read(canvas)?;
        let triangles = count_triangles(subjects, selection);
        let reach_px = MarkSize::new(query.view, query.detail).reach_px;
        let Selection { picks, placements } = selection;
        picks.retain_mut(|pick| {
            let placement = &placements[pick.placement as usize];
            let subject = &subjects[placement.batch as usize];
            // The background and the overlay are drawn at other depths than their own, and a cap needs hidden faces too.
            if !subject.has_true_depth() || subject.batch.is_for_caps {
                return true;
            }
            let model = subject.batch.body.model;
            let meshlets = model.meshlets(&model.groups()[pick.group as usize]);
            let reach_px = if subject.style.layout.has_faces() { 0.0 } else { reach_px };
            for index in pick.indices() {
                if depths.hide(query, &placement.place, &meshlets[index].extent, reach_px) {
                    pick.meshlets &= !(1 << index);
                }
            }
            pick.meshlets != 0
        });
        if triangles - count_triangles(subjects, selection) < cost(query) {
            self.pauses.insert(query.view.id, PAUSE_TASKS);
        }
        Ok(())
    }

    fn read(&mut self, canvas: &mut Canvas<'_>) -> Result<Depths, Error> {
        let gpu = canvas.gpu;
        let reduction = self.reduction.get_or_insert_with(|| Reduction::new(&gpu.device));
        let served = self.pyramid.as_ref().map_or(UVec2::ZERO, |(pyramid, _)| pyramid.view_size);
        self.pyramid.take_if(|_| served.max(canvas.view.size) != served);
        let (pyramid, readable) = self.pyramid.get_or_insert_with(|| {
            let pyramid = Pyramid::new(&gpu.device, reduction, served.max(canvas.view.size));
            let bytes = (pyramid.view_size >> LEVEL_SHIFT).element_product() as usize * size_of::<f32>();
            (pyramid, buffer(&gpu.device, "occluders' depth", bytes, wgpu::BufferUsages::MAP_READ))
        });
        pyramid.build(reduction, canvas);

        // The pyramid's rows are a multiple of the 256 bytes that a copy asks.
        let row_cells = pyramid.view_size.x >> LEVEL_SHIFT;
        let cells = PixelRect::between(canvas.rect.min() >> LEVEL_SHIFT, ((canvas.rect.end() - 1) >> LEVEL_SHIFT) + 1);
        let row_bytes = row_cells * size_of::<f32>() as u32;
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
        canvas.encoder.copy_texture_to_buffer(
            texture_at(pyramid.view.texture(), cells.min()),
            wgpu::TexelCopyBufferInfo { buffer: readable, layout },
            extent(cells.size()),
        );
        canvas.encoder.map_buffer_on_submit(readable, wgpu::MapMode::Read, .., drop);
        gpu.wait(canvas.flush())?;

        let mapped = readable.get_mapped_range(..u64::from(row_bytes * cells.height));
        let farthest = mapped.map(|bytes| bytemuck::pod_collect_to_vec(&bytes));
        readable.unmap();
        let farthest = farthest.map_err(|error| cyclorama_gpu::GpuError::Failed(error.to_string()))?;
        Ok(Depths { first_cell: cells.min(), row_cells, farthest })
    }
}

/// The farthest depth of the occluders in each cell of a task. Depth is reversed, so the greater is nearer.
struct Depths {
    first_cell: UVec2,
    row_cells: u32,
    farthest: Vec<f32>,
}

impl Depths {
    /// Whether they lie in front of a box at every one of its pixels, if what is in it is drawn `reach_px` wider.
    fn hide(&self, query: &Query<'_>, place: &Place, extent: &Extent, reach_px: f32) -> bool {
        let view = query.view;
        let clip_from_mesh = view.clip_from_room * Mat4::from(place.room_from_mesh);
        let middle = view.clip_from_room * place.room_from_mesh.transform_point3(extent.center).extend(1.0);
        let magnitude =
            (extent.center.abs() + extent.half).length() + place.room_from_mesh.translation.length() / place.stretch;
        let half = Vec3A::from(extent.half + ROUNDING * magnitude);
        let mut low = Vec3::MAX;
        let mut high = Vec3::MIN;
        for corner in 0..8 {
            let step = Vec3A::select(BVec3A::new(corner & 1 != 0, corner & 2 != 0, corner & 4 != 0), half, -half);
            let clip = middle + clip_from_mesh * step.extend(0.0);
            let point = (Vec2::new(clip.x, -clip.y) / clip.w).extend(clip.w);
            low = low.min(point);
            high = high.max(point);
        }

        // A thin triangle's depth can be extrapolated beyond its corners, so the box is taken to be twice as deep.
        let mark_lift = if reach_px > 0.0 { (reach_px + LIFT_PX) / view.focal_px().min_element() } else { 0.0 };
        let nearest = (low.z - (high.z - low.z)) * (1.0 - DEPTH_SLACK - mark_lift);
        let near_plane = middle.z;
        let is_ahead = low.z > near_plane && nearest > near_plane;
        let cell = |ndc: Vec3, padding_px: f32| {
            let pixel = (ndc.truncate() + 1.0) * 0.5 * view.size.as_vec2() + padding_px;
            (pixel.as_uvec2().clamp(query.rect.min(), query.rect.end() - 1) >> LEVEL_SHIFT) - self.first_cell
        };
        let first = cell(low, -PADDING_PX - reach_px);
        let last = cell(high, PADDING_PX + reach_px);
        let depth = near_plane / nearest;
        is_ahead
            && (first.y..=last.y).all(|row| {
                let cells = &self.farthest[(row * self.row_cells) as usize..][first.x as usize..=last.x as usize];
                cells.iter().all(|&farthest| farthest > depth)
            })
    }
}
