//! Drawing all of a scene's volumes in one pass, and lending them to the surfaces that are blended with them.

use std::ops::Range;
use std::sync::Arc;

use cyclorama_assets::volume::{TABLE_ENTRIES, Visibility};
use cyclorama_assets::{Bounds, Load, largest_stretch};
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::resources::{clamping_sampler, group, shader_bytes, uniform_buffer};
use cyclorama_gpu::{Canvas, covered_rect};
use cyclorama_scene::{Anchor, Coloring, Edit, Id, Node, VolumeLook};
use cyclorama_site::{PixelRect, Surface};
use glam::{DVec3, UVec3};

use super::asset::{OpenVolume, Volume};
use super::atlas::brick_bounds;
use super::holding::Holding;
use super::look::Look;
use super::march::{MarchStyle, VolumeUniforms, step};
use super::residency::{BRICK_MARGIN, Extent, Place, Resident};
use super::texture::{texture, write};
use crate::asset::Opened;
use crate::content::Content;
use crate::context::Context;
use crate::draws::{DrawList, Medium};
use crate::pipelines::{MAX_VOLUMES, Pipelines, Volumes, lock};
use crate::target::PhaseTarget;
use crate::task::{Cell, DataPart, Shown, Task};
use crate::{AssetId, Error, Scene};

pub(super) struct VolumeRenderer {
    context: Context,
    pipelines: Arc<Pipelines<MarchStyle>>,
    /// The volume of each of the scene's volume items, in the order of their ids.
    assets: Vec<(AssetId, Arc<Volume>)>,
    /// One for each of those items, shown or hidden, so that hiding one needs no other pipelines.
    slots: Vec<Slot>,
    /// Whether the items may have changed since the slots were made.
    are_slots_stale: bool,
    volumes: Volumes,
    residents: Vec<Resident>,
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
    item: Id,
    asset: AssetId,
    volume: Arc<Volume>,
    /// What the item gives. The next two follow from it.
    given: (Coloring, VolumeLook),
    look: Look,
    visibility: Visibility,
    /// The place of its bricks among the residents.
    resident: usize,
    /// The opacity and the quality that its row of the tables was made for.
    row: Option<[f32; 2]>,
}

impl Slot {
    fn new(item: Id, asset: AssetId, volume: &Arc<Volume>, given: (Coloring, VolumeLook), mask: bool) -> Self {
        let look = Look::new(&volume.details, &given.0, &given.1);
        let visibility = look.visibility(volume.bricked.shape(), mask);
        Self { item, asset, volume: volume.clone(), given, look, visibility, resident: 0, row: None }
    }

    /// The search for an isosurface begins and ends up to two steps outside a cell, and a gradient reaches a voxel further.
    fn place(&self, node: &Shown<'_>, cell: &Cell) -> Place {
        let room_from_volume = node.placement.room_from_node;
        let scene_from_volume = match node.placement.anchor {
            Anchor::Scene => node.placement.anchor_from_node,
            _ => cell.scene_from_room * room_from_volume,
        };
        let mut margin = DVec3::splat(BRICK_MARGIN);
        if !self.visibility.isovalues.is_empty() {
            let shape = self.volume.bricked.shape();
            let step = step(shape, node.quality()) * f64::from(largest_stretch(scene_from_volume.matrix3));
            let grid_from_scene = (scene_from_volume * shape.scene_from_grid).matrix3.inverse();
            margin += 1.0 + 2.0 * step * DVec3::from([0, 1, 2].map(|axis| grid_from_scene.row(axis).length()));
        }
        Place { scene_from_volume, margin }
    }
}

impl VolumeRenderer {
    pub fn new(context: &Context) -> Self {
        let gpu = &context.gpu;
        let pipelines = context.compiler.pipelines();
        pipelines.expect([MarchStyle::new(context)]);
        let size = UVec3::new(TABLE_ENTRIES as u32, MAX_VOLUMES as u32, 1);
        let tables = texture(gpu, size, wgpu::TextureDimension::D2, wgpu::TextureFormat::Rgba32Float);
        let blank =
            |format| texture(gpu, UVec3::ONE, wgpu::TextureDimension::D3, format).create_view(&Default::default());
        Self {
            context: context.clone(),
            pipelines,
            assets: Vec::new(),
            slots: Vec::new(),
            are_slots_stale: true,
            volumes: Volumes::default(),
            residents: Vec::new(),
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

    /// Gives each of the scene's volume items its slot. One whose look is unchanged keeps its row of the tables.
    fn fill_slots(&mut self, scene: &Scene) {
        let mut old_slots = std::mem::take(&mut self.slots).into_iter();
        for (&item, binding) in &scene.bindings {
            let Some((asset, volume)) = self.assets.iter().find(|(asset, _)| *asset == binding.asset) else { continue };
            let given = match scene.tree.get(item).map(|entry| &entry.node) {
                Ok(Node::Item(item)) => (item.coloring.clone(), item.volume.clone()),
                _ => Default::default(),
            };
            self.slots.push(match old_slots.next().filter(|old| old.asset == *asset && old.given == given) {
                Some(old) => Slot { item, ..old },
                None => Slot::new(item, *asset, volume, given, self.context.options.mask),
            });
        }
    }

    /// Gives each slot its resident. A look that is new takes over the bricks of one that no item has any longer.
    fn assign_residents(&mut self) -> Result<(), Error> {
        let is_unused =
            |resident: &mut Resident| !self.slots.iter().any(|it| resident.serves(it.asset, &it.visibility));
        let mut unused = Vec::from_iter(self.residents.extract_if(.., is_unused));
        for slot in &mut self.slots {
            let known = self.residents.iter().position(|resident| resident.serves(slot.asset, &slot.visibility));
            slot.resident = known.unwrap_or(self.residents.len());
            if known.is_none() {
                let old = unused.extract_if(.., |resident| resident.asset == slot.asset).next();
                self.residents.push(Resident::new(slot.asset, &slot.volume, &slot.visibility, old)?);
            }
        }
        self.binding = None;
        Ok(())
    }

    /// Loads the volumes that were not loaded ahead, even hidden ones, so that showing one later costs no time. This waits
    /// for a task, since only then does the budget know of the render targets.
    fn load_all(&mut self) -> Result<(), Error> {
        for slot in &self.slots {
            let resident = &mut self.residents[slot.resident];
            if !resident.is_loaded() {
                resident.load(Extent::Whole, &self.context)?;
            }
        }
        Ok(())
    }

    /// Loads the bricks that the task needs of one resident, unless they are there.
    fn load(&mut self, resident: usize, task: &Task<'_>, nodes: &[Shown<'_>]) -> Result<(), Error> {
        let users = nodes.iter().map(|node| (node, &self.slots[self.slot_of(node)]));
        let users = Vec::from_iter(users.filter(|(_, slot)| slot.resident == resident));
        let extent = match &task.part {
            DataPart::All => Extent::Whole,
            DataPart::Cell(cell) => {
                let places = users.iter().map(|(node, slot)| slot.place(node, cell)).collect();
                Extent::Part { cell: cell.bounds, places }
            }
            DataPart::Range(_) => return Err(Error::Unsuitable("the ranges of a volume must be blended".into())),
        };
        let head = head_in_grid(task, users.iter().map(|&(node, _)| node));

        let resident = &mut self.residents[resident];
        if resident.load(extent, &self.context)? {
            self.binding = None;
        }
        let holding = resident.holding.as_mut().expect("it has just been loaded");
        holding.follow(head, &resident.volume.bricked, &resident.visible.occupancy, &self.context)
    }

    fn slot_of(&self, node: &Shown<'_>) -> usize {
        self.slots.iter().position(|slot| slot.item == node.entry.id).expect("each item has a slot")
    }

    fn write_row(&mut self, index: usize, opacity: f32, quality: f32) {
        let slot = &mut self.slots[index];
        if slot.row.replace([opacity, quality]) != Some([opacity, quality]) {
            let table = slot.look.table(slot.volume.bricked.shape(), self.context.options.mask, opacity, quality);
            let size = UVec3::new(TABLE_ENTRIES as u32, 1, 1);
            write(&self.context.gpu, &self.tables, UVec3::Y * index as u32, size, bytemuck::cast_slice(&table));
        }
    }

    fn bind(&self) -> wgpu::BindGroup {
        use wgpu::BindingResource::{Sampler, TextureView};
        let view = |texture: &wgpu::Texture| texture.create_view(&Default::default());
        let views_of =
            |slot: usize| match self.slots.get(slot).and_then(|slot| self.residents[slot.resident].holding.as_ref()) {
                Some(Holding { atlas, .. }) => [view(&atlas.blocks), view(&atlas.voxels)],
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
fn head_in_grid<'a>(task: &Task<'_>, nodes: impl Iterator<Item = &'a Shown<'a>>) -> DVec3 {
    let in_grid = |node: &Shown<'_>| {
        let shape = volume_of(node).bricked.shape();
        let head =
            (node.placement.room_from_node * shape.scene_from_grid).inverse().transform_point3(task.detail.head.into());
        (head.distance(shape.cells().as_dvec3() / 2.0), head)
    };
    let heads = nodes.filter(|node| is_drawn(node)).map(in_grid);
    heads.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(DVec3::ZERO, |(_, head)| head)
}

fn volume_of<'a>(node: &Shown<'a>) -> &'a Volume {
    &node.opened::<OpenVolume>().1.volume
}

impl Content for VolumeRenderer {
    fn follow(&mut self, _: &Scene, edits: &[Edit]) {
        self.are_slots_stale |= edits.iter().any(|edit| match edit {
            Edit::Add { node, .. } | Edit::Set { node, .. } => matches!(node, Node::Item(_) | Node::Model { .. }),
            _ => false,
        });
    }

    fn set_assets(&mut self, assets: &[(AssetId, &Opened)]) {
        self.assets.clear();
        self.are_slots_stale = true;
        self.binding = None;
        self.slots.clear();
        let resident_count = self.residents.len();
        self.residents.retain(|resident| assets.iter().any(|(kept, _)| *kept == resident.asset));
        let has_more_room = self.residents.len() < resident_count;
        let has_extras = self.volumes.has_extras && !assets.is_empty();
        self.volumes = Volumes { count: assets.len() as u8, maxima: 0, has_extras, are_cut: false };
        for (slot, &(asset, opened)) in assets.iter().enumerate() {
            let OpenVolume { volume, holding_ahead } = opened.downcast_ref().expect("this kind has opened it");
            self.assets.push((asset, volume.clone()));
            self.volumes.maxima |= u8::from(volume.details.maximum) << slot;
            self.residents.extend(holding_ahead.take().map(|holding| Resident::ahead(asset, volume, holding)));
        }
        let is_reduced = |resident: &Resident| resident.holding.as_ref().is_some_and(Holding::is_reduced);
        self.residents.retain(|resident| !(has_more_room && is_reduced(resident)));
        lock(&self.context.compiler.expected).volumes = self.volumes;
    }

    fn prepare_task(
        &mut self,
        task: &Task<'_>,
        nodes: &[Shown<'_>],
        canvas: &mut Canvas<'_>,
        draws: &mut DrawList,
    ) -> Result<(), Error> {
        if self.are_slots_stale {
            self.fill_slots(task.scene);
            self.assign_residents()?;
            self.are_slots_stale = false;
            self.volumes.has_extras = !self.slots.iter().all(|slot| slot.look.is_plain());
            lock(&self.context.compiler.expected).volumes = self.volumes;
        }
        if std::mem::replace(&mut self.volumes.are_cut, task.scene.tree.has_sections()) != self.volumes.are_cut {
            lock(&self.context.compiler.expected).volumes = self.volumes;
        }
        if !self.context.options.is_split_by_data {
            self.load_all()?;
        }
        // Whether surfaces look through volumes must not depend on the task, since that may change how they are rounded.
        if !nodes.iter().any(is_drawn) {
            return Ok(());
        }
        let mut uniforms = [VolumeUniforms::hidden(); MAX_VOLUMES];
        self.rect = PixelRect::default();
        for node in nodes.iter().filter(|node| is_drawn(node)) {
            let index = self.slot_of(node);
            self.load(self.slots[index].resident, task, nodes)?;
            self.write_row(index, node.placement.opacity, node.quality());

            let Slot { look, volume, resident, .. } = &self.slots[index];
            let atlas = &self.residents[*resident].holding.as_ref().expect("it has just been loaded").atlas;
            let shape = volume.bricked.shape();
            uniforms[index] = VolumeUniforms::of(task, &node.placement, node.quality(), shape, look, atlas);

            // A slice shows a little beyond the volume, so that one which lies in its face is whole.
            let margin = if look.surfaces.is_empty() { 0.0 } else { BRICK_MARGIN };
            let bounds = atlas.bounds.map(|Bounds { min, max }| Bounds { min: min - margin, max: max + margin });
            let room_from_grid = node.placement.room_from_node * shape.scene_from_grid;
            let corners = bounds.into_iter().flat_map(Bounds::corners);
            let hull = corners.map(|corner| room_from_grid.transform_point3(corner).as_vec3());
            self.rect = self.rect.union(covered_rect(&task.view, task.rect, hull, 0.0));
        }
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
        let style = MarchStyle::new(&self.context);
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
            let volume = volume_of(node);
            // The look that was last drawn will do.
            let drawn = self.slots.iter().find(|slot| slot.item == node.entry.id);
            let visible =
                drawn.and_then(|slot| self.residents.get(slot.resident)).map_or(&volume.usual, |it| &it.visible);
            let room_from_grid = node.placement.room_from_node * volume.bricked.shape().scene_from_grid;
            for bounds in visible.boxes.iter().map(|bounds| bounds.transformed(&room_from_grid)) {
                task.load(bounds.center(), bounds.size() / 2.0, 0, Surface::Shaded).into_iter().for_each(&mut *report);
            }
        }
    }

    /// The weights do not follow an item's look, so that changing that moves no cell.
    fn weigh(&self, _: &Task<'_>, node: &Shown<'_>, report: &mut dyn FnMut(Bounds, f64)) {
        let volume = volume_of(node);
        let shape = volume.bricked.shape();
        for &brick in &volume.usual.occupancy.bricks {
            report(brick_bounds(shape, brick).transformed(&shape.scene_from_grid), shape.brick_bytes() as f64);
        }
    }
}
