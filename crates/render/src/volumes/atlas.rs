//! The bricks that are on the GPU, in the slots of one texture, and the table by which rays find them.

use std::collections::HashMap;

use cyclorama_scene::volume::{
    BLOCK_CELLS, BRICK_CELLS, BRICK_VOXELS, Bricked, Occupancy, Shape, Stored, index, lattice,
};
use glam::UVec3;

use super::error::VolumeError;
use super::texture::{texture, write};
use crate::gpu::Gpu;
use crate::upload::Uploader;

/// This bit says that a block's word holds its brick's slot, in ten bits per axis, and not a clearance.
const IS_LOADED: u32 = 1 << 31;
/// An atlas has a spare slot for every so many bricks, so that a range can move a little without a full reload.
const BRICKS_PER_SPARE_SLOT: usize = 16;
/// An atlas's longest side is at most this many times its shortest.
const MAX_ASPECT: u32 = 2;

pub(super) struct Atlas {
    pub voxels: wgpu::Texture,
    pub blocks: wgpu::Texture,
    /// The number of slots along each axis.
    slots: UVec3,
    /// The slot of each brick.
    loaded: HashMap<UVec3, UVec3>,
}

/// How large an atlas may be.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub budget_bytes: u64,
    /// Whether to add spare slots, as far as the budget allows. The atlas's size affects how samples are rounded, so
    /// only an atlas without them gives the same bytes under any budget.
    pub has_spare_slots: bool,
}

pub(super) fn format(stored: Stored) -> wgpu::TextureFormat {
    match stored {
        Stored::U8 => wgpu::TextureFormat::R8Unorm,
        Stored::U16 => wgpu::TextureFormat::R16Unorm,
        Stored::F32 => wgpu::TextureFormat::R32Float,
    }
}

impl Atlas {
    /// Loads what `bricks` adds to `old`, and drops the rest.
    pub fn holding(
        old: Option<Self>,
        bricks: &[UVec3],
        volume: &Bricked,
        occupancy: &Occupancy,
        capacity: Capacity,
        uploader: &mut Uploader,
    ) -> Result<Self, VolumeError> {
        let shape = volume.shape();
        let max_side = uploader.gpu.device.limits().max_texture_dimension_3d / BRICK_VOXELS;
        let max_slots = (capacity.budget_bytes as usize / shape.brick_bytes()).min((max_side as usize).pow(3));
        if bricks.len() > max_slots {
            let megabytes = |bricks: usize| (bricks * shape.brick_bytes()).div_ceil(1_000_000);
            return Err(VolumeError::TooLarge { needed_mb: megabytes(bricks.len()), room_mb: megabytes(max_slots) });
        }

        // The old atlas is kept if it is large enough and wastes little. Otherwise it is freed before the new is made.
        let fitting_slots = bricks.len()..=bricks.len() + 2 * bricks.len() / BRICKS_PER_SPARE_SLOT + 8;
        let kept = old.filter(|old| fitting_slots.contains(&old.slot_count()));
        let mut atlas = kept.unwrap_or_else(|| {
            let spare_count = if capacity.has_spare_slots { bricks.len() / BRICKS_PER_SPARE_SLOT } else { 0 };
            let slot_count = (bricks.len() + spare_count).min(max_slots).max(1);
            Self::empty(&uploader.gpu, shape, arrange(slot_count as u32, max_side))
        });
        atlas.load_bricks(bricks, volume, uploader)?;
        atlas.write_block_table(&uploader.gpu, shape, occupancy);
        Ok(atlas)
    }

    fn empty(gpu: &Gpu, shape: &Shape, slots: UVec3) -> Self {
        let voxels = texture(gpu, slots * BRICK_VOXELS, wgpu::TextureDimension::D3, format(shape.stored));
        let blocks = texture(gpu, shape.blocks(), wgpu::TextureDimension::D3, wgpu::TextureFormat::R32Uint);
        Self { voxels, blocks, slots, loaded: HashMap::new() }
    }

    fn slot_count(&self) -> usize {
        self.slots.element_product() as usize
    }

    /// Frees the slots of the bricks that are not among `bricks`, and loads those that are missing.
    fn load_bricks(&mut self, bricks: &[UVec3], volume: &Bricked, uploader: &mut Uploader) -> Result<(), VolumeError> {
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

    pub fn resident_bytes(&self) -> u64 {
        let bytes = |texture: &wgpu::Texture| texture.format().theoretical_memory_footprint(texture.size());
        bytes(&self.voxels) + bytes(&self.blocks)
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
