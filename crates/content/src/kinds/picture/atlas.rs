//! The tiles of one picture that are on the GPU, in the slots of one texture, and the table by which pixels find them.

use std::collections::HashMap;
use std::sync::Arc;

use cyclorama_assets::{Pyramid, TileGrid, TileId};
use cyclorama_gpu::memory::Claim;
use cyclorama_gpu::resources::{extent, group, texture_2d, texture_at};
use cyclorama_gpu::{Gpu, Uploader};
use cyclorama_site::PixelRect;
use glam::UVec2;

use super::needs::PagedLevels;
use super::style::atlas_layout;
use crate::Error;
use crate::context::Context;
use crate::readers::read_each;

/// So many tiles are read side by side.
const TILES_PER_READ: usize = 32;
/// A tile stays for this many frames, unless the budget is short. Where the eyes take turns, it is of use in every other.
const FRAMES_KEPT: u64 = 3;
/// An atlas that must grow gets one more slot for every so many, so that it need not grow again soon.
const SLOTS_PER_SPARE: usize = 3;
/// The table has 16 bits for each coordinate of a slot.
const MAX_SIDE: u32 = 1 << 16;
const TEXEL_BYTES: usize = 4;

/// The levels that are at most half as long as a slot lie side by side in the first slot, and always stay.
pub(super) struct Atlas {
    gpu: Gpu,
    pub pyramid: Arc<Pyramid>,
    pub levels: PagedLevels,
    /// Those levels' texels, for when the texture is replaced by a smaller one.
    small_levels: Vec<Vec<u8>>,
    slot_size: UVec2,
    /// The columns and the rows of the slots.
    shape: UVec2,
    /// All but the first.
    slots: Vec<Slot>,
    slot_of_tile: HashMap<TileId, usize>,
    texels: wgpu::Texture,
    /// For each tile, the place of its first texel. An entry outlives its tile, but is not read then.
    table: wgpu::Texture,
    pub binding: wgpu::BindGroup,
    claim: Claim,
    now: Use,
    /// The last use that only submitted draws have made.
    submitted: Use,
    /// The id of the view and the pixels of each task of this frame.
    tasks: Vec<(u64, PixelRect)>,
}

struct Slot {
    origin: UVec2,
    tile: Option<TileId>,
    used: Use,
}

/// A moment of a picture's own time. Frames and tasks count only if they show the picture.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    frame: u64,
    task: u64,
    /// Which of the task's draws it is, from 1. A tile that is only expected has 0.
    draw: u64,
}

/// A tile with its texels, as the GPU takes them.
pub(super) fn read_tile(pyramid: &Pyramid, tile: TileId) -> Result<Vec<u8>, cyclorama_assets::Error> {
    let pixels = pyramid.read_tile(tile)?;
    let with_alpha = pixels.as_chunks().0.iter().map(|&[red, green, blue]| [red, green, blue, u8::MAX]);
    Ok(Vec::from_iter(with_alpha).into_flattened())
}

/// The row of the table at which a level begins. picture.wesl has the same formula.
fn table_row(grid: &TileGrid, level: u32) -> u32 {
    let twice_finest = 2 * grid.tile_counts(0).y;
    twice_finest - (twice_finest >> level) + level
}

impl Atlas {
    pub fn new(context: &Context, pyramid: Pyramid) -> Result<Self, Error> {
        let gpu = &context.gpu;
        let grid = *pyramid.grid();
        let table_size = grid.tile_counts(0).with_y(table_row(&grid, grid.level_count()));
        if table_size.max_element() > gpu.device.limits().max_texture_dimension_2d {
            return Err(Error::Unsuitable(
                "the picture has too many tiles for this GPU; save it with larger ones".into(),
            ));
        }
        let slot_size = grid.size.min(UVec2::splat(grid.tile_side));
        let is_paged = |&level: &u32| 2 * grid.level_size(level).max_element() > slot_size.max_element();
        let levels = PagedLevels { grid, count: (0..grid.level_count()).take_while(is_paged).count() as u32 };
        let read_level = |level| read_tile(&pyramid, TileId { level, at: UVec2::ZERO });
        let small_levels = (levels.count..grid.level_count()).map(read_level).collect::<Result<_, _>>()?;

        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let table = gpu.device.create_texture(&texture_2d("tiles", table_size, wgpu::TextureFormat::R32Uint, usage));
        let texels = texture_of_slots(gpu, slot_size);
        let mut atlas = Self {
            gpu: gpu.clone(),
            pyramid: Arc::new(pyramid),
            levels,
            small_levels,
            slot_size,
            shape: UVec2::ONE,
            slots: Vec::new(),
            slot_of_tile: HashMap::new(),
            binding: bind(gpu, &texels, &table),
            texels,
            table,
            claim: context.budget.claim(0),
            now: Use::default(),
            submitted: Use::default(),
            tasks: Vec::new(),
        };
        atlas.write_small_levels();
        atlas.set_wanted(0);
        Ok(atlas)
    }

    /// Loads the levels from `finest` on, or as many of the coarsest as fit into `max_bytes`.
    pub fn load_levels(&mut self, finest: u32, max_bytes: u64) -> Result<(), Error> {
        let PagedLevels { grid, count } = self.levels;
        let max_slots = self.slots_within(max_bytes);
        let fits = |&level: &u32| grid.tiles_before(count) - grid.tiles_before(level) <= max_slots;
        let tiles = Vec::from_iter((finest..count).filter(fits).flat_map(|level| grid.tiles(level)));
        self.grow(tiles.len(), tiles.len());
        self.set_wanted(self.slots.len());
        self.hold(&tiles[..tiles.len().min(self.slots.len())], || ())
    }

    /// Notes that a task shows the picture in these pixels, and that all earlier tasks are submitted.
    pub fn begin_task(&mut self, view: u64, rect: PixelRect) {
        // Tasks do not say which frame they are of, but no pixel is drawn twice in one.
        let middle = (rect.min() + rect.end()) / 2;
        let middle = PixelRect::between(middle, middle + 1);
        let begins_frame = self.tasks.iter().any(|&(earlier, drawn)| earlier == view && drawn.contains(middle));
        if begins_frame {
            self.tasks.clear();
        }
        self.tasks.push((view, rect));
        self.submitted = self.now;
        self.now = Use { frame: self.now.frame + u64::from(begins_frame), task: self.now.task + 1, draw: 0 };
    }

    /// Notes that tiles are about to be of use, and returns those that are not loaded.
    pub fn expect(&mut self, tiles: &[TileId]) -> Vec<TileId> {
        let mut missing = Vec::new();
        for tile in tiles {
            match self.slot_of_tile.get(tile) {
                Some(&slot) => self.slots[slot].used = self.now,
                None => missing.push(*tile),
            }
        }
        missing
    }

    /// Asks the budget for the tiles that were of use lately and for so many more, and returns how many it allows.
    pub fn claim(&mut self, missing: usize) -> usize {
        let wanted = self.wanted_slots(missing);
        self.set_wanted(self.slots.len().max(self.with_spares(wanted)));
        self.allowed_slots()
    }

    /// Grows or shrinks towards what it has claimed. It has `required` slots afterwards, whatever the budget says.
    pub fn resize(&mut self, required: usize, missing: usize) {
        let allowed = self.allowed_slots();
        // The texture's shape may give it more slots than it requires, and a new one would be no smaller then.
        let could_shrink = required <= allowed * 3 / 4 || self.slots.len() > required + required / 2 + 2;
        if self.slots.len() > allowed && could_shrink {
            self.clear();
        }
        let wanted = self.wanted_slots(missing);
        if self.slots.len() < wanted.max(required) {
            self.grow(required, self.with_spares(wanted).min(allowed));
        }
    }

    /// Drops all tiles if the budget has fallen. The task does not show the picture.
    pub fn fit_budget(&mut self) {
        if self.slots.len() > self.allowed_slots() {
            self.clear();
            self.set_wanted(0);
        }
    }

    pub fn has_all_tiles(&self) -> bool {
        self.slot_of_tile.len() == self.tile_count()
    }

    /// How many tiles could be loaded without dropping one that was of use lately.
    pub fn idle_slots(&self) -> usize {
        self.slots.iter().filter(|slot| !self.is_recent(slot)).count()
    }

    /// Loads the tiles of one draw, for which there are enough slots. `submit` is called before a slot is overwritten
    /// that a recorded draw reads.
    pub fn hold(&mut self, tiles: &[TileId], submit: impl FnOnce()) -> Result<(), Error> {
        let previous = self.now;
        self.now.draw += 1;
        let missing = self.expect(tiles);
        if missing.is_empty() {
            return Ok(());
        }
        let slots = self.least_used(missing.len());
        // A slot whose use counts no draw is read by no draw of this task.
        if slots.iter().map(|&slot| self.slots[slot].used).any(|used| used > self.submitted && used.draw > 0) {
            submit();
            self.submitted = previous;
        }
        let mut uploader = Uploader::new(&self.gpu);
        let pyramid = self.pyramid.clone();
        for (tiles, slots) in std::iter::zip(missing.chunks(TILES_PER_READ), slots.chunks(TILES_PER_READ)) {
            let contents = read_each(tiles, |&tile| read_tile(&pyramid, tile))?;
            for ((&tile, &slot), texels) in std::iter::zip(tiles, slots).zip(contents) {
                self.put(tile, slot, &texels);
                uploader.count_upload(texels.len())?;
            }
        }
        Ok(())
    }

    /// Takes in tiles that were read ahead, as far as there are idle slots. No draw is recorded meanwhile.
    pub fn admit(&mut self, mut arrivals: Vec<(TileId, Vec<u8>)>) {
        arrivals.retain(|(tile, _)| !self.slot_of_tile.contains_key(tile));
        let slots = self.least_used(arrivals.len().min(self.idle_slots()));
        for ((tile, texels), slot) in std::iter::zip(arrivals, slots) {
            self.put(tile, slot, &texels);
        }
    }

    fn tile_count(&self) -> usize {
        self.levels.grid.tiles_before(self.levels.count)
    }

    fn is_recent(&self, slot: &Slot) -> bool {
        slot.tile.is_some() && slot.used.frame + FRAMES_KEPT > self.now.frame
    }

    fn wanted_slots(&self, missing: usize) -> usize {
        (self.slots.len() - self.idle_slots() + missing).min(self.tile_count())
    }

    fn with_spares(&self, slots: usize) -> usize {
        (slots + slots / SLOTS_PER_SPARE).min(self.tile_count())
    }

    fn least_used(&self, count: usize) -> Vec<usize> {
        let mut slots = Vec::from_iter(0..self.slots.len());
        slots.sort_by_key(|&slot| (self.slots[slot].used, self.slots[slot].tile.is_some()));
        slots.truncate(count);
        slots
    }

    /// The bytes of both textures, with that many slots beside the first.
    fn bytes_with(&self, slots: usize) -> u64 {
        let table_texels = self.table.width() as usize * self.table.height() as usize;
        ((table_texels + (slots + 1) * self.slot_size.element_product() as usize) * TEXEL_BYTES) as u64
    }

    fn slots_within(&self, bytes: u64) -> usize {
        let slot_bytes = self.bytes_with(1) - self.bytes_with(0);
        let max_slots = self.max_shape().as_u64vec2().element_product() - 1;
        (bytes.saturating_sub(self.bytes_with(0)) / slot_bytes).min(max_slots) as usize
    }

    fn max_shape(&self) -> UVec2 {
        self.gpu.device.limits().max_texture_dimension_2d.min(MAX_SIDE) / self.slot_size
    }

    fn set_wanted(&mut self, slots: usize) {
        self.claim.set_wanted(self.bytes_with(slots));
        self.allowed_slots();
    }

    /// Also tells the budget what the atlas holds.
    fn allowed_slots(&mut self) -> usize {
        let share_bytes = self.claim.update(self.bytes_with(self.slots.len()));
        self.slots_within(share_bytes)
    }

    /// Adds columns and rows until there are `required` slots, and then until there are `wanted`, if the budget allows.
    /// Tiles keep their places.
    fn grow(&mut self, required: usize, wanted: usize) {
        let allowed = self.allowed_slots();
        let max_shape = self.max_shape();
        let slot_count = |shape: UVec2| shape.element_product() as usize - 1;
        let mut shape = self.shape;
        while slot_count(shape) < required.max(wanted) && shape != max_shape {
            let adds_column = shape.x < max_shape.x && (shape.x <= shape.y || shape.y == max_shape.y);
            let larger = shape + if adds_column { UVec2::X } else { UVec2::Y };
            if slot_count(shape) >= required && slot_count(larger) > allowed {
                break;
            }
            shape = larger;
        }
        if shape == self.shape {
            return;
        }

        let texels = texture_of_slots(&self.gpu, shape * self.slot_size);
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_texture(self.texels.as_image_copy(), texels.as_image_copy(), self.texels.size());
        self.gpu.queue.submit([encoder.finish()]);
        let places = (0..shape.y).flat_map(|row| (0..shape.x).map(move |column| UVec2::new(column, row)));
        for place in places.filter(|place| place.cmpge(self.shape).any()) {
            self.slots.push(Slot { origin: place * self.slot_size, tile: None, used: Use::default() });
        }
        self.replace_texels(texels, shape);
    }

    fn clear(&mut self) {
        self.slots.clear();
        self.slot_of_tile.clear();
        self.replace_texels(texture_of_slots(&self.gpu, self.slot_size), UVec2::ONE);
        self.write_small_levels();
    }

    fn replace_texels(&mut self, texels: wgpu::Texture, shape: UVec2) {
        self.binding = bind(&self.gpu, &texels, &self.table);
        self.texels = texels;
        self.shape = shape;
        self.allowed_slots();
    }

    fn write_small_levels(&self) {
        let grid = &self.levels.grid;
        let axis = UVec2::AXES[grid.size.max_position()];
        let mut origin = UVec2::ZERO;
        for (level, texels) in (self.levels.count..).zip(&self.small_levels) {
            self.write(TileId { level, at: UVec2::ZERO }, origin, texels);
            origin += grid.level_size(level) * axis;
        }
    }

    fn put(&mut self, tile: TileId, slot: usize, texels: &[u8]) {
        if let Some(dropped) = self.slots[slot].tile.replace(tile) {
            self.slot_of_tile.remove(&dropped);
        }
        self.slots[slot].used = self.now;
        self.slot_of_tile.insert(tile, slot);
        self.write(tile, self.slots[slot].origin, texels);
    }

    fn write(&self, tile: TileId, origin: UVec2, texels: &[u8]) {
        let write = |texture, origin, size: UVec2, bytes| {
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(size.x * TEXEL_BYTES as u32), ..Default::default() };
            self.gpu.queue.write_texture(texture_at(texture, origin), bytes, layout, extent(size));
        };
        let grid = &self.levels.grid;
        let entry = (origin.x | origin.y << 16).to_le_bytes();
        write(&self.texels, origin, grid.tile_size(tile), texels);
        write(&self.table, tile.at + UVec2::Y * table_row(grid, tile.level), UVec2::ONE, &entry);
    }
}

fn texture_of_slots(gpu: &Gpu, size: UVec2) -> wgpu::Texture {
    let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST | wgpu::TextureUsages::COPY_SRC;
    gpu.device.create_texture(&texture_2d("picture", size, wgpu::TextureFormat::Rgba8UnormSrgb, usage))
}

fn bind(gpu: &Gpu, texels: &wgpu::Texture, table: &wgpu::Texture) -> wgpu::BindGroup {
    let views = [texels, table].map(|texture| texture.create_view(&Default::default()));
    group(&gpu.device, &atlas_layout(&gpu.device), views.iter().map(wgpu::BindingResource::TextureView))
}
