//! Materials and their textures on the GPU, loaded when a task first needs them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use cyclorama_assets::model::{Material, Texture, Wrap};
use cyclorama_assets::{Image, SeenBatch};
use cyclorama_gpu::resources::{group, shader_bytes, target, uniform_buffer};
use cyclorama_gpu::{Gpu, GpuInternals, Uploader};
use cyclorama_scene::{Coloring, Id};
use glam::UVec2;

use super::field::ScaleUniforms;
use super::images::{self, image_bytes, largest_level};
use super::layers::LayerStyle;
use super::slots::{Slot, Slots};
use super::style::{Style, layered_material_layout, material_layout};
use super::uniforms::Factors;
use crate::color_scale::ColorScale;
use crate::{Error, ShownField};

/// A material of one of the scene's models, as some batch uses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MaterialId {
    pub slot: Slot,
    material: u32,
    /// For each texture that is sampled, the first level that is bound. A node may hold larger ones, but binding those
    /// would round otherwise than on a node that does not.
    first_levels: [Option<u8>; Material::MAX_TEXTURES],
    /// Whether it is bound with the textures of its layers.
    is_layered: bool,
    /// The item whose colour scale is bound, if a field colours it.
    colored_item: Option<Id>,
}

impl MaterialId {
    pub fn of(batch: &SeenBatch<'_>, slot: Slot, is_textured: bool, colored_item: Option<Id>) -> Self {
        let material = batch.batch().material;
        let textures = batch.body.model.materials()[material as usize].textures();
        let first_level = |texture: Option<Texture>| Some(batch.first_level(&texture.filter(|_| is_textured)?) as u8);
        Self { slot, material, first_levels: textures.map(first_level), is_layered: false, colored_item }
    }

    /// The material as that style binds it.
    pub fn for_style(batch: &SeenBatch<'_>, slot: Slot, style: Style, item: Id) -> Self {
        let is_textured = style.textures != 0 || style.layers.is_some_and(LayerStyle::has_textures);
        let material = Self::of(batch, slot, is_textured, style.has_field.then_some(item));
        Self { is_layered: style.layers.is_some(), ..material }
    }

    /// Each texture that is sampled, with its image and the first level of that.
    fn textures(self, gpu: &Gpu, slots: &Slots) -> [Option<(Texture, ImageId, u32)>; Material::MAX_TEXTURES] {
        let textures = slots[self.slot].materials()[self.material as usize].textures();
        std::array::from_fn(|index| {
            let (texture, level) = textures[index].zip(self.first_levels[index])?;
            let image = ImageId { slot: self.slot, image: texture.image };
            Some((texture, image, largest_level(gpu, image.image_in(slots)).max(level.into())))
        })
    }

    pub fn images(self, gpu: &Gpu, slots: &Slots) -> impl Iterator<Item = (ImageId, u32)> + use<> {
        self.textures(gpu, slots).into_iter().flatten().map(|(_, image, level)| (image, level))
    }
}

/// An image of one of the scene's models.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ImageId {
    pub slot: Slot,
    pub image: u32,
}

impl ImageId {
    pub fn image_in(self, slots: &Slots) -> &Image {
        &slots[self.slot].images()[self.image as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SamplerKey {
    wrap: [Wrap; 2],
    nearest: bool,
}

/// An image that is on the GPU.
struct Resident {
    texture: wgpu::Texture,
    /// The level of the image with which the texture begins.
    first_level: u32,
    bytes: u64,
    /// The last task that wanted the image.
    task: u64,
    /// The last submission that drew with it.
    submission: u64,
}

pub(super) struct Materials {
    gpu: Gpu,
    /// By slot and material.
    factors: HashMap<(Slot, u32), wgpu::Buffer>,
    /// The colour scale of each item that shows a field, by slot and item, with the colouring that it was made for.
    scales: HashMap<(Slot, Id), (Coloring, wgpu::Buffer)>,
    /// A colour scale to bind where there is no field. It is never read.
    blank_scale: wgpu::Buffer,
    layout: wgpu::BindGroupLayout,
    layered_layout: wgpu::BindGroupLayout,
    groups: HashMap<MaterialId, wgpu::BindGroup>,
    images: HashMap<ImageId, Resident>,
    samplers: HashMap<SamplerKey, wgpu::Sampler>,
    /// A texture to bind where a material has none. It is never sampled.
    blank: wgpu::TextureView,
    budget_bytes: u64,
    resident_bytes: u64,
    /// Whether the material that was last loaded exceeds the budget by itself.
    has_oversized_material: bool,
    /// The current task goes by the number of its first submission.
    task: u64,
    submission: u64,
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            factors: HashMap::new(),
            scales: HashMap::new(),
            blank_scale: uniform_buffer::<ScaleUniforms>(&gpu.device, "no colour scale"),
            layout: material_layout(&gpu.device),
            layered_layout: layered_material_layout(&gpu.device),
            groups: HashMap::new(),
            images: HashMap::new(),
            samplers: HashMap::new(),
            blank: target(gpu, UVec2::ONE, wgpu::TextureFormat::Rgba8Unorm, 1, wgpu::TextureUsages::TEXTURE_BINDING),
            budget_bytes: 0,
            resident_bytes: 0,
            has_oversized_material: false,
            task: 0,
            submission: 0,
        }
    }

    /// Forgets all that belongs to the slots that were `emptied`.
    pub fn forget(&mut self, emptied: &[Slot]) {
        self.factors.retain(|(slot, _), _| !emptied.contains(slot));
        // Items may have gone too, and the scales of the others are soon made again.
        self.scales.clear();
        self.groups.retain(|id, _| !emptied.contains(&id.slot) && id.colored_item.is_none());
        self.images.retain(|id, _| !emptied.contains(&id.slot));
        self.resident_bytes = self.images.values().map(|resident| resident.bytes).sum();
    }

    /// Makes the colour scale of an item that shows a field, unless it is up to date.
    pub fn set_coloring(&mut self, slot: Slot, item: Id, field: &ShownField, coloring: &Coloring) {
        if self.scales.get(&(slot, item)).is_none_or(|(known, _)| known != coloring) {
            let buffer = uniform_buffer::<ScaleUniforms>(&self.gpu.device, "colour scale");
            let uniforms = ScaleUniforms::of(&ColorScale::of(field, coloring));
            self.gpu.queue.write_buffer(&buffer, 0, &shader_bytes(&uniforms));
            self.scales.insert((slot, item), (coloring.clone(), buffer));
            self.groups.retain(|id, _| id.colored_item != Some(item));
        }
    }

    /// Takes over the images of the model in `slot`, which were uploaded ahead.
    pub fn adopt(&mut self, slots: &Slots, slot: Slot, textures: Vec<wgpu::Texture>) {
        for (image, texture) in (0..).zip(textures) {
            let id = ImageId { slot, image };
            self.insert(slots, id, largest_level(&self.gpu, id.image_in(slots)), texture);
        }
    }

    /// Whether it lacks that level of an image, and has room for it as it is.
    pub fn could_use(&self, slots: &Slots, id: ImageId, level: u32) -> bool {
        let own_bytes = self.images.get(&id).map_or(0, |resident| resident.bytes);
        let bytes = image_bytes(&self.gpu, id.image_in(slots), level);
        bytes > own_bytes && self.resident_bytes + bytes - own_bytes <= self.budget_bytes
    }

    /// Drops images until the rest fit the budget, as far as recorded draws do not need them.
    pub fn set_budget(&mut self, slots: &Slots, budget_bytes: u64) {
        let has_fallen = budget_bytes < self.budget_bytes;
        self.budget_bytes = budget_bytes;
        // A material that is larger than the budget would otherwise be uploaded again for every task.
        if has_fallen || !self.has_oversized_material {
            self.make_room(slots, 0);
        }
    }

    /// Notes the materials that the task will ask for, so that eviction spares their images.
    pub fn begin_task(&mut self, slots: &Slots, wanted: impl Iterator<Item = MaterialId>) {
        self.begin_submission();
        self.task = self.submission;
        for (id, _) in wanted.flat_map(|id| id.images(&self.gpu, slots)) {
            if let Some(resident) = self.images.get_mut(&id) {
                resident.task = self.task;
            }
        }
    }

    /// Notes that all recorded draws have been submitted, so that their images may go.
    pub fn begin_submission(&mut self) {
        self.submission += 1;
    }

    /// Loads a material's images if need be, and keeps them for the current submission. Returns `None` if there is no
    /// room until the recorded draws have been submitted. Only the images of a single material can exceed the budget.
    pub fn fetch(
        &mut self,
        slots: &Slots,
        id: MaterialId,
        uploader: &mut Uploader,
    ) -> Result<Option<&wgpu::BindGroup>, Error> {
        let mut missing = BTreeMap::new();
        for (image, level) in id.images(&self.gpu, slots) {
            match self.images.get_mut(&image) {
                Some(resident) if resident.first_level <= level => resident.submission = self.submission,
                _ => _ = missing.entry(image).and_modify(|first| *first = level.min(*first)).or_insert(level),
            }
        }
        if !missing.is_empty() {
            let bytes =
                missing.iter().map(|(image, &level)| image_bytes(&self.gpu, image.image_in(slots), level)).sum();
            let fits = self.make_room(slots, bytes);
            let is_another = |image: &ImageId| id.images(&self.gpu, slots).all(|(own, _)| own != *image);
            if !fits && self.images.keys().any(is_another) {
                return Ok(None);
            }
            self.has_oversized_material = !fits;
        }
        for (image, level) in missing {
            let texture = images::load(&slots[image.slot], image.image_in(slots), level, uploader)?;
            self.insert(slots, image, level, texture);
        }
        if !self.groups.contains_key(&id) {
            let group = self.bind(slots, id);
            self.groups.insert(id, group);
        }
        Ok(self.groups.get(&id))
    }

    pub fn resident_bytes(&self) -> u64 {
        self.resident_bytes
    }

    /// Takes an image from that level down, in place of what it has of it.
    pub fn insert(&mut self, slots: &Slots, id: ImageId, first_level: u32, texture: wgpu::Texture) {
        let bytes = image_bytes(&self.gpu, id.image_in(slots), first_level);
        self.resident_bytes += bytes;
        let resident = Resident { texture, first_level, bytes, task: self.task, submission: self.submission };
        if let Some(old) = self.images.insert(id, resident) {
            self.resident_bytes -= old.bytes;
            self.groups.retain(|material, _| material.images(&self.gpu, slots).all(|(image, _)| image != id));
        }
    }

    /// Returns whether `bytes` more now fit the budget. Images go in the order in which pages do: first those that the
    /// task does not want, then those that it has drawn, and last those that it has yet to draw.
    fn make_room(&mut self, slots: &Slots, bytes: u64) -> bool {
        let room_bytes = self.budget_bytes.saturating_sub(bytes);
        if self.resident_bytes > room_bytes {
            let idle = self.images.iter().filter(|(_, resident)| resident.submission != self.submission);
            let mut idle =
                Vec::from_iter(idle.map(|(&id, resident)| (resident.task, Reverse(resident.submission), id)));
            idle.sort_unstable();
            for (.., id) in idle {
                if self.resident_bytes > room_bytes {
                    self.resident_bytes -= self.images.remove(&id).map_or(0, |resident| resident.bytes);
                }
            }
            self.groups.retain(|id, _| id.images(&self.gpu, slots).all(|(image, _)| self.images.contains_key(&image)));
        }
        self.resident_bytes + bytes <= self.budget_bytes
    }

    fn bind(&mut self, slots: &Slots, id: MaterialId) -> wgpu::BindGroup {
        let gpu = &self.gpu;
        let factors = self.factors.entry((id.slot, id.material)).or_insert_with(|| {
            let factors = uniform_buffer::<Factors>(&gpu.device, "material");
            let material = &slots[id.slot].materials()[id.material as usize];
            gpu.queue.write_buffer(&factors, 0, &shader_bytes(&Factors::of(material)));
            factors
        });

        let bound = id.textures(gpu, slots).map(|texture| {
            let (key, view) = match texture {
                Some((Texture { wrap, nearest, .. }, image, level)) => {
                    let Resident { texture, first_level, .. } = &self.images[&image];
                    let levels =
                        wgpu::TextureViewDescriptor { base_mip_level: level - first_level, ..Default::default() };
                    (SamplerKey { wrap, nearest }, texture.create_view(&levels))
                }
                None => (SamplerKey { wrap: [Wrap::Repeat; 2], nearest: false }, self.blank.clone()),
            };
            (view, self.samplers.entry(key).or_insert_with(|| sampler(gpu, key)).clone())
        });
        let pairs = bound
            .iter()
            .map(|(view, sampler)| [wgpu::BindingResource::TextureView(view), wgpu::BindingResource::Sampler(sampler)]);
        let core = pairs.clone().take(Material::CORE_TEXTURES).flatten();
        let of_layers = pairs.skip(Material::CORE_TEXTURES).filter(|_| id.is_layered).flatten();
        let scale = id.colored_item.and_then(|item| self.scales.get(&(id.slot, item)));
        let scale = scale.map_or(&self.blank_scale, |(_, buffer)| buffer).as_entire_binding();
        let resources = [factors.as_entire_binding()].into_iter().chain(core).chain([scale]).chain(of_layers);
        group(&gpu.device, if id.is_layered { &self.layered_layout } else { &self.layout }, resources)
    }
}

fn sampler(gpu: &Gpu, SamplerKey { wrap, nearest }: SamplerKey) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
    });
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: if nearest { wgpu::FilterMode::Nearest } else { wgpu::FilterMode::Linear },
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        anisotropy_clamp: if nearest || !gpu.filters_anisotropically() { 1 } else { 8 },
        ..Default::default()
    })
}
