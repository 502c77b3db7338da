//! Drawing volumes by casting rays. docs/volumes.md describes what is drawn.

mod atlas;
mod error;
mod march;
mod options;
#[cfg(test)]
mod tests;
mod texture;

use cyclorama_scene::volume::{BRICK_CELLS, Bricked, Occupancy, Shape, TABLE_ENTRIES, index};
use cyclorama_scene::{Bounds, DataRange};
use glam::{DAffine3, DVec3, UVec3, Vec3};

use self::atlas::{Atlas, Capacity};
pub use self::error::VolumeError;
use self::march::{March, Marcher, reference_thickness, step};
pub use self::options::VolumeOptions;
use crate::canvas::Canvas;
use crate::gpu::Gpu;
use crate::memory::{max_allocation_bytes, room_for_data};
use crate::upload::Uploader;

/// For estimating, bricks are merged into at most this many boxes along each axis.
const ESTIMATE_SIDE: u32 = 8;

/// What is loaded for one range.
struct LoadedRange {
    range: DataRange,
    /// The lowest and the highest corner of the range's box, in the grid.
    cell: [Vec3; 2],
    atlas: Atlas,
    bindings: wgpu::BindGroup,
}

/// Draws one volume on one GPU.
pub struct VolumeRenderer {
    volume: Bricked,
    occupancy: Occupancy,
    /// Boxes in the grid around the visible bricks, from which work is estimated.
    boxes: Vec<Bounds>,
    window: [f64; 2],
    memory_budget: Option<u64>,
    marcher: Marcher,
    uploader: Uploader,
    loaded: Option<LoadedRange>,
}

impl VolumeRenderer {
    /// Loads no brick yet: each task loads those of its range.
    pub fn new(gpu: &Gpu, volume: Bricked, options: &VolumeOptions) -> Result<Self, VolumeError> {
        let shape = *volume.shape();
        let window = options.transfer.window();
        let features = gpu.device.features();
        let format = atlas::format(shape.stored);
        let is_filtered =
            format.sample_type(None, Some(features)) == Some(wgpu::TextureSampleType::Float { filterable: true });
        if !is_filtered || !features.contains(format.required_features()) {
            return Err(VolumeError::Unsupported(format));
        }
        let table = if options.maximum {
            // For a mask, the tiny exponent makes every entry but the first white.
            let exponent = if options.mask { 1e-9 } else { 2.2 };
            let grey = |entry: usize| (entry as f32 / (TABLE_ENTRIES - 1) as f32).powf(exponent);
            (0..TABLE_ENTRIES).map(|entry| [grey(entry); 4]).collect()
        } else {
            options.transfer.table((step(&shape) / reference_thickness(&shape)) as f32)
        };
        let occupancy = Occupancy::of(&volume, window, |entry| table[entry][3] > 0.0)?;

        Ok(Self {
            volume,
            boxes: estimate_boxes(&shape, &occupancy.bricks),
            occupancy,
            window,
            memory_budget: options.memory_budget,
            marcher: Marcher::new(gpu, options, &table),
            uploader: Uploader::new(gpu),
            loaded: None,
        })
    }

    /// The bytes that the bricks and their table take on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.loaded.as_ref().map_or(0, |loaded| loaded.atlas.resident_bytes())
    }

    /// Sorts all ranges from front to back, as `eye` sees them.
    pub fn order(&self, room_from_scene: &DAffine3, eye: Vec3, ranges: &mut [DataRange]) {
        let eye = self.room_from_grid(room_from_scene).inverse().transform_point3(eye.as_dvec3());
        let order = ranges.first().map(|range| self.occupancy.order(range.cuts(), eye)).unwrap_or_default();
        ranges.sort_by_cached_key(|range| order.iter().position(|&index| index == range.index()));
    }

    /// Boxes in the room, each of whose pixels takes about equally long.
    pub fn loads(&self, room_from_scene: &DAffine3) -> impl Iterator<Item = [Vec3; 2]> {
        let room_from_grid = self.room_from_grid(room_from_scene);
        self.boxes.iter().map(move |bounds| {
            let corners = bounds.corners().map(|corner| room_from_grid.transform_point3(corner));
            [DVec3::min, DVec3::max].map(|pick| corners.into_iter().fold(corners[0], pick).as_vec3())
        })
    }

    /// Records the task on black, after loading the bricks that its range lacks.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, room_from_scene: &DAffine3) -> Result<(), VolumeError> {
        let loaded = match self.loaded.take() {
            Some(loaded) if loaded.range == canvas.range => loaded,
            old => self.load(old.map(|loaded| loaded.atlas), canvas.range.clone())?,
        };
        let room_from_grid = self.room_from_grid(room_from_scene);
        let corners = Bounds { min: loaded.cell[0].as_dvec3(), max: loaded.cell[1].as_dvec3() }.corners();
        let rect = canvas.confine(corners.map(|corner| room_from_grid.transform_point3(corner).as_vec3()), 0.0);
        if !rect.is_empty() {
            let march =
                March::of(&canvas.view, &room_from_grid, self.volume.shape(), self.window, loaded.cell, &loaded.atlas);
            self.marcher.record(canvas, rect, &march, &loaded.bindings);
        }
        self.loaded = Some(loaded);
        Ok(())
    }

    fn load(&mut self, old: Option<Atlas>, range: DataRange) -> Result<LoadedRange, VolumeError> {
        let cell = self.occupancy.cell(range.cuts(), range.index());
        let bricks = Vec::from_iter(self.occupancy.bricks_in(cell));
        let budget_bytes = self.budget_bytes(old.as_ref().map_or(0, Atlas::resident_bytes));
        let capacity = Capacity { budget_bytes, has_spare_slots: !range.is_whole() };
        self.uploader.begin_task();
        let atlas = Atlas::holding(old, &bricks, &self.volume, &self.occupancy, capacity, &mut self.uploader)?;
        Ok(LoadedRange { range, cell, bindings: self.marcher.bind(&self.uploader.gpu, &atlas), atlas })
    }

    /// A volume cannot be drawn with fewer bricks, so it keeps the room that it has even if the GPU has filled since.
    fn budget_bytes(&self, resident_bytes: u64) -> u64 {
        let gpu = &self.uploader.gpu;
        let room_bytes = || room_for_data(gpu, resident_bytes).min(max_allocation_bytes(gpu)).max(resident_bytes);
        self.memory_budget.unwrap_or_else(room_bytes)
    }

    fn room_from_grid(&self, room_from_scene: &DAffine3) -> DAffine3 {
        *room_from_scene * self.volume.shape().scene_from_grid
    }
}

/// Merges bricks into a few boxes in the grid.
fn estimate_boxes(shape: &Shape, bricks: &[UVec3]) -> Vec<Bounds> {
    let mut boxes: Vec<Option<Bounds>> = vec![None; ESTIMATE_SIDE.pow(3) as usize];
    for &brick in bricks {
        let [min, max] = [brick, brick + 1].map(|corner| (corner * BRICK_CELLS).min(shape.cells()).as_dvec3());
        let place = index(UVec3::splat(ESTIMATE_SIDE), brick * ESTIMATE_SIDE / shape.bricks());
        let merged = boxes[place].get_or_insert(Bounds { min, max });
        merged.min = merged.min.min(min);
        merged.max = merged.max.max(max);
    }
    boxes.into_iter().flatten().collect()
}
