//! Drawing all of a scene's volumes in one pass, and lending them to the surfaces that are blended with them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use cyclorama_assets::volume::{Bricked, Occupancy, TABLE_ENTRIES};
use cyclorama_assets::{Bounds, Load};
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{clamping_sampler, group, shader_bytes, uniform_buffer};
use cyclorama_gpu::{Canvas, covered_rect};
use cyclorama_scene::Anchor;
use cyclorama_site::{PixelRect, Surface};
use glam::{DAffine3, DVec3, UVec3};

use super::asset::OpenVolume;
use super::atlas::brick_bounds;
use super::holding::Holding;
use super::march::{MarchStyle, VolumeUniforms};
use super::texture::{texture, write};
use crate::asset::Opened;
use crate::content::Content;
use crate::context::Context;
use crate::draws::{DrawList, Medium};
use crate::pipelines::{MAX_VOLUMES, Pipelines, Volumes, lock};
use crate::target::PhaseTarget;
use crate::task::{Cell, DataPart, Shown, Task};
use crate::{AssetId, Error};

/// A brick counts as this many cells larger when it is tested against a box of space, which covers rounding.
const BRICK_MARGIN: f64 = 0.05;

pub(super) struct VolumeRenderer {
    context: Context,
    pipelines: Arc<Pipelines<MarchStyle>>,
    /// One for each of the scene's volume items, shown or hidden, so that hiding one needs no other pipelines.
    slots: Vec<Slot>,
    volumes: Volumes,
    loaded: HashMap<AssetId, Loaded>,
    uniforms: wgpu::Buffer,
    sampler: wgpu::Sampler,
    /// A row for each slot.
    tables: wgpu::Texture,
    _pinned_tables: Pinned,
    /// The blocks and the voxels of a slot that has no atlas.
    blanks: [wgpu::TextureView; 2],
    /// It is made again after an atlas has changed.
    binding: Option<wgpu::BindGroup>,
    /// The last depth that was read, and its bind group.
    depth: Option<(wgpu::TextureView, wgpu::BindGroup)>,
    /// The pixels of the task in which a volume may show.
    rect: PixelRect,
}

struct Slot {
    asset: AssetId,
    bricked: Arc<Bricked>,
    occupancy: Arc<Occupancy>,
    /// The opacity and the quality that its row of the tables was made for.
    row: Option<[f32; 2]>,
}

struct Loaded {
    holding: Holding,
    /// `None` if it stands for every visible brick.
    part: Option<Part>,
}

/// The bricks of a volume that meet a box of the scene, wherever the volume's items are.
#[derive(PartialEq)]
struct Part {
    cell: Bounds,
    scene_from_volumes: Vec<DAffine3>,
}

impl Part {
    fn of<'a>(cell: &Cell, nodes: impl Iterator<Item = &'a Shown<'a>>) -> Self {
        let scene_from_volume = |node: &Shown<'_>| match node.placement.anchor {
            Anchor::Scene => node.placement.anchor_from_node,
            _ => cell.scene_from_room * node.placement.room_from_node,
        };
        Self { cell: cell.bounds, scene_from_volumes: nodes.map(scene_from_volume).collect() }
    }

    fn has(&self, volume: &OpenVolume, brick: UVec3) -> bool {
        let shape = volume.bricked.shape();
        let Bounds { min, max } = brick_bounds(shape, brick);
        let in_volume = Bounds { min: min - BRICK_MARGIN, max: max + BRICK_MARGIN }.transformed(&shape.scene_from_grid);
        let meets = |place| in_volume.transformed(place).intersection(self.cell).size().min_element() >= 0.0;
        self.scene_from_volumes.iter().any(meets)
    }
}

impl VolumeRenderer {
    pub fn new(context: &Context) -> Self {
        let gpu = &context.gpu;
        let pipelines = context.compiler.pipelines();
        pipelines.expect([Self::style(context)]);
        let size = UVec3::new(TABLE_ENTRIES as u32, MAX_VOLUMES as u32, 1);
        let tables = texture(gpu, size, wgpu::TextureDimension::D2, wgpu::TextureFormat::Rgba32Float);
        let blank =
            |format| texture(gpu, UVec3::ONE, wgpu::TextureDimension::D3, format).create_view(&Default::default());
        Self {
            context: context.clone(),
            pipelines,
            slots: Vec::new(),
            volumes: Volumes::default(),
            loaded: HashMap::new(),
            uniforms: uniform_buffer::<[VolumeUniforms; MAX_VOLUMES]>(&gpu.device, "volumes"),
            sampler: clamping_sampler(&gpu.device, wgpu::FilterMode::Linear),
            _pinned_tables: context.budget.pin(tables.format().theoretical_memory_footprint(tables.size())),
            tables,
            blanks: [wgpu::TextureFormat::R32Uint, wgpu::TextureFormat::R8Unorm].map(blank),
            binding: None,
            depth: None,
            rect: PixelRect::default(),
        }
    }

    fn style(context: &Context) -> MarchStyle {
        MarchStyle { is_multisampled: context.options.samples > 1 }
    }

    /// Loads the volumes that were not loaded ahead, even hidden ones, so that showing one later costs no time. This waits
    /// for a task, since only then does the budget know of the render targets.
    fn load_all(&mut self) -> Result<(), Error> {
        for Slot { asset, bricked, occupancy, .. } in &self.slots {
            if let Entry::Vacant(entry) = self.loaded.entry(*asset) {
                let holding = Holding::of(None, &occupancy.bricks, bricked, occupancy, &self.context)?;
                entry.insert(Loaded { holding, part: None });
            }
        }
        Ok(())
    }

    /// Loads the bricks that the task needs of a volume, unless they are there.
    fn load(&mut self, id: AssetId, volume: &OpenVolume, part: Option<Part>) -> Result<(), Error> {
        if self.loaded.get(&id).is_some_and(|loaded| loaded.part == part) {
            return Ok(());
        }
        let mut bricks = volume.occupancy.bricks.clone();
        bricks.retain(|&brick| part.as_ref().is_none_or(|part| part.has(volume, brick)));
        self.binding = None;
        let old = self.loaded.remove(&id).map(|loaded| loaded.holding);
        let holding = Holding::of(old, &bricks, &volume.bricked, &volume.occupancy, &self.context)?;
        self.loaded.insert(id, Loaded { holding, part });
        Ok(())
    }

    fn write_row(&mut self, slot: usize, volume: &OpenVolume, opacity: f32, quality: f32) {
        if self.slots[slot].row.replace([opacity, quality]) != Some([opacity, quality]) {
            let table = volume.table(self.context.options.mask, opacity, quality);
            let size = UVec3::new(TABLE_ENTRIES as u32, 1, 1);
            write(&self.context.gpu, &self.tables, UVec3::Y * slot as u32, size, bytemuck::cast_slice(&table));
        }
    }

    fn bind(&self) -> wgpu::BindGroup {
        use wgpu::BindingResource::{Sampler, TextureView};
        let view = |texture: &wgpu::Texture| texture.create_view(&Default::default());
        let views_of = |slot: usize| match self.slots.get(slot).and_then(|slot| self.loaded.get(&slot.asset)) {
            Some(Loaded { holding: Holding { atlas, .. }, .. }) => [view(&atlas.blocks), view(&atlas.voxels)],
            None => self.blanks.clone(),
        };
        let views = Vec::from_iter([view(&self.tables)].into_iter().chain((0..MAX_VOLUMES).flat_map(views_of)));
        let resources = [self.uniforms.as_entire_binding(), Sampler(&self.sampler)];
        let layout = &self.context.compiler.medium_layout;
        group(&self.context.gpu.device, layout, resources.into_iter().chain(views.iter().map(TextureView)))
    }
}

/// A volume that is squashed flat has no inside.
fn is_drawn(node: &Shown<'_>) -> bool {
    node.placement.is_in_sight && node.placement.room_from_node.inverse().is_finite()
}

/// Where the head is in the grid of a volume. Of several items that show it, the nearest counts.
fn head_in_grid(task: &Task<'_>, nodes: &[Shown<'_>], id: AssetId) -> DVec3 {
    let in_grid = |node: &Shown<'_>| {
        let shape = node.opened::<OpenVolume>().1.bricked.shape();
        let head =
            (node.placement.room_from_node * shape.scene_from_grid).inverse().transform_point3(task.detail.head.into());
        (head.distance(shape.cells().as_dvec3() / 2.0), head)
    };
    let heads = nodes.iter().filter(|node| is_drawn(node) && node.opened::<OpenVolume>().0 == id).map(in_grid);
    heads.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(DVec3::ZERO, |(_, head)| head)
}

impl Content for VolumeRenderer {
    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        self.slots.clear();
        self.binding = None;
        let loaded_count = self.loaded.len();
        self.loaded.retain(|id, _| assets.iter().any(|(kept, _)| kept == id));
        let has_more_room = self.loaded.len() < loaded_count;
        self.volumes = Volumes { count: assets.len() as u8, maxima: 0 };
        for (slot, &(asset, opened)) in assets.iter().enumerate() {
            let volume: &OpenVolume = opened.downcast_ref().expect("this kind has opened it");
            self.slots.push(Slot {
                asset,
                bricked: volume.bricked.clone(),
                occupancy: volume.occupancy.clone(),
                row: None,
            });
            self.volumes.maxima |= u8::from(volume.shows_maximum()) << slot;
            self.loaded.extend(volume.holding_ahead.take().map(|holding| (asset, Loaded { holding, part: None })));
        }
        self.loaded.retain(|_, loaded| !(has_more_room && loaded.holding.is_reduced()));
        lock(&self.context.compiler.expected).volumes = self.volumes;
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        if !self.context.options.is_split_by_data {
            self.load_all()?;
        }
        // Whether surfaces look through volumes must not depend on the task, since that may change how they are rounded.
        if !nodes.iter().any(is_drawn) {
            return Ok(());
        }
        let mut uniforms = [None; MAX_VOLUMES];
        self.rect = PixelRect::default();
        for node in nodes.iter().filter(|node| is_drawn(node)) {
            let (id, volume) = node.opened::<OpenVolume>();
            let part = match &task.part {
                DataPart::All => None,
                DataPart::Cell(cell) => {
                    Some(Part::of(cell, nodes.iter().filter(|node| node.opened::<OpenVolume>().0 == id)))
                }
                DataPart::Range(_) => return Err(Error::Unsuitable("the ranges of a volume must be blended".into())),
            };
            self.load(id, volume, part)?;
            let is_free = |&slot: &usize| self.slots[slot].asset == id && uniforms[slot].is_none();
            let slot = (0..self.slots.len()).find(is_free).expect("each item has a slot");
            self.write_row(slot, volume, node.placement.opacity, node.quality());

            let holding = &mut self.loaded.get_mut(&id).expect("it has just been loaded").holding;
            holding.follow(head_in_grid(task, nodes, id), &volume.bricked, &volume.occupancy, &self.context)?;
            let atlas = &holding.atlas;
            let room_from_volume = &node.placement.room_from_node;
            let shape = volume.bricked.shape();
            uniforms[slot] =
                Some(VolumeUniforms::of(&task.view, room_from_volume, node.quality(), shape, volume.window(), atlas));
            let room_from_grid = *room_from_volume * shape.scene_from_grid;
            let corners = atlas.bounds.into_iter().flat_map(Bounds::corners);
            let hull = corners.map(|corner| room_from_grid.transform_point3(corner).as_vec3());
            self.rect = self.rect.union(covered_rect(&task.view, task.rect, hull, 0.0));
        }
        let uniforms = uniforms.map(|uniforms| uniforms.unwrap_or_else(VolumeUniforms::hidden));
        canvas.write_buffer(&self.uniforms, 0, &shader_bytes(&uniforms));

        let binding = self.binding.take().unwrap_or_else(|| self.bind());
        draws.add_volumes(Medium { volumes: self.volumes, binding: binding.clone() });
        draws.cover(self.rect);
        self.binding = Some(binding);
        Ok(())
    }

    fn draw(&mut self, _: Range<usize>, target: &mut PhaseTarget<'_, '_>) -> Result<(), Error> {
        let PixelRect { x, y, width, height } = self.rect;
        if self.rect.is_empty() {
            return Ok(());
        }
        let device = &self.context.gpu.device;
        let style = Self::style(&self.context);
        let pipeline = self.pipelines.get(&self.context.compiler, style, target.variant());
        target.read_depth(|pass, depth| {
            self.depth.take_if(|(last, _)| last != depth);
            let (_, binding) = self.depth.get_or_insert_with(|| {
                (depth.clone(), group(device, &style.depth_layout(device), [wgpu::BindingResource::TextureView(depth)]))
            });
            pass.set_scissor_rect(x, y, width, height);
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(1, &*binding, &[]);
            pass.draw(0..3, 0..1);
        });
        Ok(())
    }

    fn estimate(&self, task: &Task<'_>, nodes: &[Shown<'_>], report: &mut dyn FnMut(Load)) {
        for node in nodes.iter().filter(|node| is_drawn(node)) {
            let volume = node.opened::<OpenVolume>().1;
            let room_from_grid = node.placement.room_from_node * volume.bricked.shape().scene_from_grid;
            for bounds in volume.boxes.iter().map(|bounds| bounds.transformed(&room_from_grid)) {
                task.load(bounds.center(), bounds.size() / 2.0, 0, Surface::Shaded).into_iter().for_each(&mut *report);
            }
        }
    }

    fn weigh(&self, _: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let volume = node.opened::<OpenVolume>().1;
        let shape = volume.bricked.shape();
        for &brick in &volume.occupancy.bricks {
            report(brick_bounds(shape, brick).transformed(&shape.scene_from_grid), shape.brick_bytes() as f64);
        }
    }
}
