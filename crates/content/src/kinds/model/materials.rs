//! Materials and their textures on the GPU, loaded when a task first needs them.

use std::cmp::Reverse;
use std::collections::HashMap;

use cyclorama_assets::model::{Texture, Wrap};
use cyclorama_assets::{Image, Prepared};
use cyclorama_gpu::resources::{extent, group, shader_bytes, target, texture_2d, uniform_buffer};
use cyclorama_gpu::{Gpu, GpuInternals, MAX_STAGED_BYTES, Uploader};
use glam::UVec2;

use super::reading::on_reader;
use super::slots::{Slot, Slots};
use super::style::material_layout;
use super::uniforms::Factors;
use crate::Error;

const TEXEL_BYTES: u32 = 4;

/// A material of one of the scene's models, as some batches use it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MaterialId {
    pub slot: Slot,
    pub material: u32,
    /// Whether the material's textures are sampled.
    pub textured: bool,
}

impl MaterialId {
    fn textures(self, slots: &Slots) -> [Option<Texture>; 5] {
        if self.textured { slots[self.slot].materials()[self.material as usize].textures() } else { [None; 5] }
    }

    fn images(self, slots: &Slots) -> impl Iterator<Item = ImageId> + use<> {
        self.textures(slots).into_iter().flatten().map(move |texture| ImageId { slot: self.slot, image: texture.image })
    }
}

/// An image of one of the scene's models.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ImageId {
    slot: Slot,
    image: u32,
}

impl ImageId {
    fn image_in(self, slots: &Slots) -> &Image {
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
    view: wgpu::TextureView,
    bytes: u64,
    /// The last task that wanted the image.
    task: u64,
    /// The last submission that drew with it.
    submission: u64,
}

pub(super) struct Materials {
    layout: wgpu::BindGroupLayout,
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

/// The bytes that an image and its mipmaps take on the GPU.
pub(crate) fn image_bytes(image: &Image) -> u64 {
    u64::from(image.size[0]) * u64::from(image.size[1]) * u64::from(TEXEL_BYTES) * 4 / 3
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            layout: material_layout(&gpu.device),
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
        self.groups.retain(|id, _| !emptied.contains(&id.slot));
        self.images.retain(|id, _| !emptied.contains(&id.slot));
        self.resident_bytes = self.images.values().map(|resident| resident.bytes).sum();
    }

    /// Takes over the images of the model in `slot`, which were uploaded ahead.
    pub fn adopt(&mut self, slots: &Slots, slot: Slot, views: Vec<wgpu::TextureView>) {
        for (image, view) in (0..).zip(views) {
            self.insert(slots, ImageId { slot, image }, view);
        }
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
        for id in wanted.flat_map(|id| id.images(slots)) {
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
        let mut missing = Vec::new();
        for image in id.images(slots) {
            match self.images.get_mut(&image) {
                Some(resident) => resident.submission = self.submission,
                None if missing.contains(&image) => {}
                None => missing.push(image),
            }
        }
        if !missing.is_empty() {
            let missing_bytes = missing.iter().map(|image| image_bytes(image.image_in(slots))).sum();
            let is_another = |image: &ImageId| id.images(slots).all(|own| own != *image);
            let fits = self.make_room(slots, missing_bytes);
            if !fits && self.images.keys().any(is_another) {
                return Ok(None);
            }
            self.has_oversized_material = !fits;
        }
        for image in missing {
            let view = upload(&slots[image.slot], image.image_in(slots), uploader)?;
            self.insert(slots, image, view);
        }
        if !self.groups.contains_key(&id) {
            let group = self.bind(&uploader.gpu, slots, id);
            self.groups.insert(id, group);
        }
        Ok(self.groups.get(&id))
    }

    pub fn resident_bytes(&self) -> u64 {
        self.resident_bytes
    }

    fn insert(&mut self, slots: &Slots, id: ImageId, view: wgpu::TextureView) {
        let bytes = image_bytes(id.image_in(slots));
        self.resident_bytes += bytes;
        self.images.insert(id, Resident { view, bytes, task: self.task, submission: self.submission });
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
            self.groups.retain(|id, _| id.images(slots).all(|image| self.images.contains_key(&image)));
        }
        self.resident_bytes + bytes <= self.budget_bytes
    }

    fn bind(&mut self, gpu: &Gpu, slots: &Slots, id: MaterialId) -> wgpu::BindGroup {
        let textures = id.textures(slots);
        let material = &slots[id.slot].materials()[id.material as usize];
        let factors = uniform_buffer::<Factors>(&gpu.device, "material");
        gpu.queue.write_buffer(&factors, 0, &shader_bytes(&Factors::of(material)));

        let bound = textures.map(|texture| {
            let key = match texture {
                Some(texture) => SamplerKey { wrap: texture.wrap, nearest: texture.nearest },
                None => SamplerKey { wrap: [Wrap::Repeat; 2], nearest: false },
            };
            let view = match texture {
                Some(texture) => &self.images[&ImageId { slot: id.slot, image: texture.image }].view,
                None => &self.blank,
            };
            (view, self.samplers.entry(key).or_insert_with(|| sampler(gpu, key)).clone())
        });
        let resources = bound.iter().flat_map(|(view, sampler)| {
            [wgpu::BindingResource::TextureView(view), wgpu::BindingResource::Sampler(sampler)]
        });
        group(&gpu.device, &self.layout, [factors.as_entire_binding()].into_iter().chain(resources))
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

/// Uploads an image with its mipmaps, leaving out the levels that are larger than the GPU allows.
pub(super) fn upload(model: &Prepared, image: &Image, uploader: &mut Uploader) -> Result<wgpu::TextureView, Error> {
    let size = |level: u32| (UVec2::from(image.size) >> level).max(UVec2::ONE);
    let max_side = uploader.gpu.device.limits().max_texture_dimension_2d;
    let first = (0..image.level_count()).take_while(|&level| size(level).max_element() > max_side).count() as u32;
    let format = if image.srgb { wgpu::TextureFormat::Rgba8UnormSrgb } else { wgpu::TextureFormat::Rgba8Unorm };
    let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
    let texture = uploader.gpu.device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: image.level_count() - first,
        ..texture_2d("image", size(first), format, usage)
    });
    let mut texels = Vec::new();
    for level in first..image.level_count() {
        on_reader(|| model.read_texels(image, level, &mut texels))?;
        let width = size(level).x;
        let row_bytes = width * TEXEL_BYTES;
        let band_rows = MAX_STAGED_BYTES / row_bytes as usize;
        for (y, band) in (0..).step_by(band_rows).zip(texels.chunks(band_rows * row_bytes as usize)) {
            let origin = wgpu::Origin3d { x: 0, y, z: 0 };
            let to = wgpu::TexelCopyTextureInfo { mip_level: level - first, origin, ..texture.as_image_copy() };
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
            uploader.gpu.queue.write_texture(
                to,
                band,
                layout,
                extent(UVec2::new(width, band.len() as u32 / row_bytes)),
            );
            uploader.count_upload(band.len())?;
        }
    }
    Ok(texture.create_view(&Default::default()))
}
