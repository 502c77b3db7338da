//! The bricks that are on the GPU, in the slots of one texture, and the table by which rays find them.

use std::collections::HashMap;
use std::time::Duration;

use cyclorama_assets::Bounds;
use cyclorama_assets::volume::{
    BLOCK_CELLS, BRICK_CELLS, BRICK_VOXELS, Bricked, Occupancy, Shape, Stored, index, lattice,
};
use cyclorama_gpu::memory::{NoRoom, Pinned, max_allocation_bytes};
use cyclorama_gpu::{Gpu, GpuInternals, Uploader};
use glam::UVec3;

use super::texture::{texture, write};
use crate::Error;
use crate::context::Context;

/// This bit says that a block's word holds its brick's slot, in ten bits per axis, and not a clearance.
const IS_LOADED: u32 = 1 << 31;
/// An atlas has a spare slot for every so many bricks, so that a range can move a little without a full reload.
const BRICKS_PER_SPARE_SLOT: usize = 16;
/// An atlas's longest side is at most this many times its shortest.
const MAX_ASPECT: u32 = 2;
/// Paged data is dropped when a task is drawn, so a node that is given none waits this long in vain.
const ROOM_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Atlas {
    pub voxels: wgpu::Texture,
    pub blocks: wgpu::Texture,
    /// The box in the grid around the loaded bricks, if there are any.
    pub bounds: Option<Bounds>,
    /// The number of slots along each axis.
    slots: UVec3,
    /// The slot of each brick.
    loaded: HashMap<UVec3, UVec3>,
    pinned: Pinned,
}

/// The cells of a brick, in the grid.
pub(super) fn brick_bounds(shape: &Shape, brick: UVec3) -> Bounds {
    let [min, max] = [brick, brick + 1].map(|corner| (corner * BRICK_CELLS).min(shape.cells()).as_dvec3());
    Bounds { min, max }
}

pub(super) fn format(stored: Stored) -> wgpu::TextureFormat {
    match stored {
        Stored::U8 => wgpu::TextureFormat::R8Unorm,
        Stored::U16 => wgpu::TextureFormat::R16Unorm,
        Stored::F32 => wgpu::TextureFormat::R32Float,
    }
}

/// The part of the memory budget that an atlas takes.
struct Reservation {
    /// The number of slots along each axis.
    slots: UVec3,
    pinned: Pinned,
}

impl Reservation {
    /// Up to `owned_bytes` are granted even if the budget has fallen since they were.
    fn new(context: &Context, shape: &Shape, slot_count: usize, owned_bytes: u64) -> Result<Self, Error> {
        let gpu = &context.gpu;
        let max_side = gpu.device.limits().max_texture_dimension_3d / BRICK_VOXELS;
        let slots = arrange(slot_count.max(1) as u32, max_side);
        let bytes_of = |slot_count: usize| (slot_count * shape.brick_bytes()) as u64;
        let block_bytes = shape.blocks().as_u64vec3().element_product() * size_of::<u32>() as u64;
        let needed_bytes = bytes_of(slot_count.max(slots.element_product() as usize)) + block_bytes;
        let too_large = |room_bytes: u64| Error::VolumeTooLarge {
            needed_mb: needed_bytes.div_ceil(1_000_000),
            room_mb: room_bytes / 1_000_000,
        };

        let mut most_bytes = bytes_of((max_side as usize).pow(3));
        if context.options.memory_budget.is_none() {
            most_bytes = most_bytes.min(max_allocation_bytes(gpu));
        }
        if bytes_of(slot_count) > most_bytes {
            return Err(too_large(most_bytes));
        }
        let pinned = if needed_bytes <= owned_bytes {
            context.budget.pin(needed_bytes)
        } else {
            context.budget.try_pin(needed_bytes).map_err(|NoRoom { room_bytes }| too_large(room_bytes))?
        };
        Ok(Self { slots, pinned })
    }
}

impl Atlas {
    /// Loads all visible bricks while frames go on, once their paged data has made room.
    pub fn whole_ahead(volume: &Bricked, occupancy: &Occupancy, context: &Context) -> Result<Self, Error> {
        let shape = volume.shape();
        let bricks = &occupancy.bricks;
        let reservation = Reservation::new(context, shape, bricks.len(), 0)?;
        context.budget.await_room(ROOM_TIMEOUT);
        let mut atlas = Self::empty(&context.gpu, shape, reservation);
        atlas.fill(bricks, volume, occupancy, &context.gpu)?;
        context.gpu.wait(context.gpu.queue.submit([]))?;
        Ok(atlas)
    }

    /// Loads what `bricks` adds to `old`, and drops the rest.
    pub fn holding(
        old: Option<Self>,
        bricks: &[UVec3],
        volume: &Bricked,
        occupancy: &Occupancy,
        context: &Context,
    ) -> Result<Self, Error> {
        let shape = volume.shape();
        // The atlas's size affects how samples are rounded, so that of a whole volume must not depend on anything else.
        let is_whole = bricks.len() == occupancy.bricks.len();
        let spare_count = if is_whole { 0 } else { bricks.len() / BRICKS_PER_SPARE_SLOT };

        // The old atlas is kept if it is large enough and wastes little. Otherwise it is freed before the new is made.
        let owned_bytes = old.as_ref().map_or(0, |old| old.pinned.bytes());
        let fitting_slots = bricks.len()..=bricks.len() + 2 * spare_count + 8;
        let mut atlas = match old.filter(|old| fitting_slots.contains(&old.slot_count())) {
            Some(old) if old.has_just(bricks) => return Ok(old),
            Some(old) => old,
            None => {
                let reserve = |slot_count| Reservation::new(context, shape, slot_count, owned_bytes);
                let reservation = reserve(bricks.len() + spare_count).or_else(|_| reserve(bricks.len()))?;
                Self::empty(&context.gpu, shape, reservation)
            }
        };
        atlas.fill(bricks, volume, occupancy, &context.gpu)?;
        Ok(atlas)
    }

    fn empty(gpu: &Gpu, shape: &Shape, Reservation { slots, pinned }: Reservation) -> Self {
        let voxels = texture(gpu, slots * BRICK_VOXELS, wgpu::TextureDimension::D3, format(shape.stored));
        let blocks = texture(gpu, shape.blocks(), wgpu::TextureDimension::D3, wgpu::TextureFormat::R32Uint);
        Self { voxels, blocks, bounds: None, slots, loaded: HashMap::new(), pinned }
    }

    fn has_just(&self, bricks: &[UVec3]) -> bool {
        bricks.len() == self.loaded.len() && bricks.iter().all(|brick| self.loaded.contains_key(brick))
    }

    fn fill(&mut self, bricks: &[UVec3], volume: &Bricked, occupancy: &Occupancy, gpu: &Gpu) -> Result<(), Error> {
        let shape = volume.shape();
        self.load_bricks(bricks, volume, &mut Uploader::new(gpu))?;
        self.write_block_table(gpu, shape, occupancy);
        self.bounds = bricks.iter().map(|&brick| brick_bounds(shape, brick)).reduce(Bounds::union);
        Ok(())
    }

    /// The size of the texture of voxels.
    pub fn texels(&self) -> UVec3 {
        self.slots * BRICK_VOXELS
    }

    fn slot_count(&self) -> usize {
        self.slots.element_product() as usize
    }

    /// Frees the slots of the bricks that are not among `bricks`, and loads those that are missing.
    fn load_bricks(&mut self, bricks: &[UVec3], volume: &Bricked, uploader: &mut Uploader) -> Result<(), Error> {
        let previous = std::mem::take(&mut self.loaded);
        let mut is_taken = vec![false; self.slot_count()];
        let mut missing = Vec::new();
        for &brick in bricks {
            if let Some(&slot) = previous.get(&brick) {
                self.loaded.insert(brick, slot);
                is_taken[index(self.slots, slot)] = true;
            } else {
                missing.push(brick);
            }
        }

        let slots = self.slots;
        let free_slots = lattice(slots).filter(|&slot| !is_taken[index(slots, slot)]);
        for (brick, slot) in missing.into_iter().zip(free_slots) {
            volume.read_brick(brick, &mut uploader.scratch)?;
            write(&uploader.gpu, &self.voxels, slot * BRICK_VOXELS, UVec3::splat(BRICK_VOXELS), &uploader.scratch);
            // wgpu pads each row that it stages.
            uploader.count_upload((BRICK_VOXELS.pow(2) * wgpu::COPY_BYTES_PER_ROW_ALIGNMENT) as usize)?;
            self.loaded.insert(brick, slot);
        }
        Ok(())
    }

    /// Writes each block's word: the slot of its brick, or the clearance by which rays may skip ahead.
    fn write_block_table(&self, gpu: &Gpu, shape: &Shape, occupancy: &Occupancy) {
        let word = |(block, &clearance): (UVec3, &u8)| {
            if clearance > 0 {
                return u32::from(clearance);
            }
            match self.loaded.get(&(block / (BRICK_CELLS / BLOCK_CELLS))) {
                Some(slot) => IS_LOADED | slot.x | slot.y << 10 | slot.z << 20,
                // The block belongs to another range, so it counts as empty here.
                None => 1,
            }
        };
        let words: Vec<u32> = lattice(shape.blocks()).zip(&occupancy.clearances).map(word).collect();
        write(gpu, &self.blocks, UVec3::ZERO, shape.blocks(), bytemuck::cast_slice(&words));
    }
}

/// The sides of a box that holds at least `count` slots, with few to spare. It is near to a cube, because GPUs pad each
/// side of a texture to whole tiles, which would multiply the size of a thin one.
fn arrange(count: u32, max_side: u32) -> UVec3 {
    let cube_side = f64::from(count).cbrt().ceil() as u32;
    let max_side = max_side.min(MAX_ASPECT * cube_side);
    let shapes = (1..=max_side).flat_map(|x| (1..=x).map(move |y| UVec3::new(x, y, count.div_ceil(x * y))));
    let fitting = shapes.filter(|sides| sides.max_element() <= max_side.min(MAX_ASPECT * sides.min_element()));
    fitting.min_by_key(|sides| (sides.element_product(), sides.max_element())).unwrap_or(UVec3::splat(max_side))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_atlas_is_near_to_a_cube_and_wastes_little_however_high_the_limit_on_a_side() {
        for count in (1..2_000).chain([7_919, 65_537, 1_000_003]) {
            let sides = arrange(count, 16_384 / BRICK_VOXELS);
            assert!(sides.max_element() <= 2 * sides.min_element(), "{count}: {sides}");
            assert!((count..=count + count / 20 + 8).contains(&sides.element_product()), "{count}: {sides}");
            assert_eq!(sides, arrange(count, 4_096 / BRICK_VOXELS), "{count}");
        }
        assert_eq!(arrange(999, 10), UVec3::splat(10));
    }
}
