//! The bricks that are on the GPU, in the slots of one texture, and the table by which rays find them.

use std::collections::{HashMap, HashSet};

use cyclorama_assets::Bounds;
use cyclorama_assets::volume::{
    BLOCK_CELLS, BRICK_CELLS, BRICK_VOXELS, Brick, Bricked, Occupancy, Shape, Stored, index, lattice,
};
use cyclorama_gpu::memory::{Pinned, max_allocation_bytes};
use cyclorama_gpu::{Gpu, Uploader};
use glam::UVec3;

use super::texture::{texture, write};
use crate::Error;
use crate::context::Context;
use crate::readers::read_each;

/// This bit says that a block's word holds its brick's slot and level, and not a clearance.
const IS_LOADED: u32 = 1 << 31;
/// The bits of a slot along each axis. The level follows them.
const SLOT_BITS: u32 = 8;
/// Where every word has its block's band.
const BAND_SHIFT: u32 = 28;
/// An atlas's longest side is at most this many times its shortest.
const MAX_ASPECT: u32 = 2;
/// So many bricks are read side by side.
const BRICKS_PER_READ: usize = 256;
/// The whole table is written if more bricks have changed than one for so many blocks.
const BLOCKS_PER_TABLE_WRITE: usize = 1024;

pub(super) struct Atlas {
    pub voxels: wgpu::Texture,
    pub blocks: wgpu::Texture,
    /// The box in the grid around what it is to show, if that is anything.
    pub bounds: Option<Bounds>,
    /// The number of slots along each axis.
    slots: UVec3,
    /// The slot of each brick.
    loaded: HashMap<Brick, UVec3>,
    /// Whether the table of blocks has been written for these bounds.
    has_table: bool,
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
pub(super) struct Reservation {
    gpu: Gpu,
    /// The number of slots along each axis.
    slots: UVec3,
    pinned: Pinned,
}

impl Reservation {
    /// `None` if the budget or the GPU's largest texture has no room. Up to `owned_bytes` are granted even if the budget
    /// has fallen since they were.
    pub fn new(context: &Context, shape: &Shape, slot_count: usize, owned_bytes: u64) -> Option<Self> {
        let gpu = &context.gpu;
        let (slots, bytes) = Self::measure(gpu, shape, slot_count);
        let is_allocatable = context.options.memory_budget.is_some() || bytes <= max_allocation_bytes(gpu);
        if (slots.element_product() as usize) < slot_count || !is_allocatable {
            return None;
        }
        let pinned =
            if bytes <= owned_bytes { context.budget.pin(bytes) } else { context.budget.try_pin(bytes).ok()? };
        Some(Self { gpu: gpu.clone(), slots, pinned })
    }

    /// For a few slots, whether or not they fit.
    pub fn regardless(context: &Context, shape: &Shape, slot_count: usize) -> Self {
        let (slots, bytes) = Self::measure(&context.gpu, shape, slot_count);
        Self { gpu: context.gpu.clone(), slots, pinned: context.budget.pin(bytes) }
    }

    /// How many slots an atlas has that is reserved for so many.
    pub fn granted_slots(gpu: &Gpu, shape: &Shape, slot_count: usize) -> usize {
        Self::measure(gpu, shape, slot_count).0.element_product() as usize
    }

    /// The slots along each axis, and the bytes of both textures.
    fn measure(gpu: &Gpu, shape: &Shape, slot_count: usize) -> (UVec3, u64) {
        let max_side = (gpu.device.limits().max_texture_dimension_3d / BRICK_VOXELS).min(1 << SLOT_BITS);
        let slots = arrange(slot_count.max(1) as u32, max_side);
        let block_bytes = shape.blocks().as_u64vec3().element_product() * size_of::<u32>() as u64;
        (slots, u64::from(slots.element_product()) * shape.brick_bytes() as u64 + block_bytes)
    }
}

impl Atlas {
    pub fn empty(Reservation { gpu, slots, pinned }: Reservation, shape: &Shape) -> Self {
        let voxels = texture(&gpu, slots * BRICK_VOXELS, wgpu::TextureDimension::D3, format(shape.stored));
        let blocks = texture(&gpu, shape.blocks(), wgpu::TextureDimension::D3, wgpu::TextureFormat::R32Uint);
        Self { voxels, blocks, bounds: None, slots, loaded: HashMap::new(), has_table: false, pinned }
    }

    /// The size of the texture of voxels.
    pub fn texels(&self) -> UVec3 {
        self.slots * BRICK_VOXELS
    }

    pub fn slot_count(&self) -> usize {
        self.slots.element_product() as usize
    }

    pub fn bytes(&self) -> u64 {
        self.pinned.bytes()
    }

    /// Notes the finest bricks that it is to show, by themselves or by coarser ones.
    pub fn enclose(&mut self, bricks: &[UVec3], shape: &Shape) {
        self.bounds = bricks.iter().map(|&brick| brick_bounds(shape, brick)).reduce(Bounds::union);
        self.has_table = false;
    }

    /// Frees the slots of the bricks that are not among `bricks`, and loads those that are missing.
    pub fn hold(&mut self, bricks: &[Brick], volume: &Bricked, occupancy: &Occupancy, gpu: &Gpu) -> Result<(), Error> {
        let wanted: HashSet<&Brick> = bricks.iter().collect();
        self.loaded.retain(|brick, _| wanted.contains(brick));
        let missing = Vec::from_iter(bricks.iter().copied().filter(|brick| !self.loaded.contains_key(brick)));
        let taken: HashSet<UVec3> = self.loaded.values().copied().collect();
        let mut free_slots = lattice(self.slots).filter(|slot| !taken.contains(slot));

        let mut uploader = Uploader::new(gpu);
        for some in missing.chunks(BRICKS_PER_READ) {
            let contents = read_each(some, |&brick| {
                let mut voxels = Vec::new();
                volume.read_brick(brick, &mut voxels).map(|()| voxels)
            })?;
            for ((&brick, voxels), slot) in std::iter::zip(some, contents).zip(&mut free_slots) {
                write(gpu, &self.voxels, slot * BRICK_VOXELS, UVec3::splat(BRICK_VOXELS), &voxels);
                // wgpu pads each row that it stages.
                uploader.count_upload((BRICK_VOXELS.pow(2) * wgpu::COPY_BYTES_PER_ROW_ALIGNMENT) as usize)?;
                self.loaded.insert(brick, slot);
            }
        }
        self.write_table(&missing, volume.shape(), occupancy, gpu);
        Ok(())
    }

    /// Writes each block's word: its band, and the slot and the level of its brick or the clearance by which rays may skip
    /// ahead. Only those within the `new` bricks have changed, unless there is no table yet.
    fn write_table(&mut self, new: &[Brick], shape: &Shape, occupancy: &Occupancy, gpu: &Gpu) {
        let blocks = shape.blocks();
        let blocks_of = |brick: Brick| {
            let side = (BRICK_CELLS / BLOCK_CELLS) << brick.level;
            (brick.at * side, (blocks - brick.at * side).min(UVec3::splat(side)))
        };
        let band = |block: usize| u32::from(occupancy.bands.get(block).copied().unwrap_or(0)) << BAND_SHIFT;
        let empty_word = |block: usize| band(block) | u32::from(occupancy.clearances[block].max(1));
        let word = |block: UVec3, brick: Brick| {
            let block = index(blocks, block);
            if occupancy.clearances[block] > 0 {
                return empty_word(block);
            }
            let slot = self.loaded[&brick];
            let place = slot.x | slot.y << SLOT_BITS | slot.z << (2 * SLOT_BITS) | brick.level << (3 * SLOT_BITS);
            IS_LOADED | band(block) | place
        };

        if self.has_table && new.len() * BLOCKS_PER_TABLE_WRITE < occupancy.clearances.len() {
            for &brick in new {
                let (corner, size) = blocks_of(brick);
                let words = Vec::from_iter(lattice(size).map(|within| word(corner + within, brick)));
                write(gpu, &self.blocks, corner, size, bytemuck::cast_slice(&words));
            }
            return;
        }
        // A block that belongs to another range counts as empty here.
        let mut words = Vec::from_iter((0..occupancy.clearances.len()).map(empty_word));
        for &brick in self.loaded.keys() {
            let (corner, size) = blocks_of(brick);
            for block in lattice(size).map(|within| corner + within) {
                words[index(blocks, block)] = word(block, brick);
            }
        }
        write(gpu, &self.blocks, UVec3::ZERO, blocks, bytemuck::cast_slice(&words));
        self.has_table = true;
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
