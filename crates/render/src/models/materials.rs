//! Materials and their textures on the GPU, loaded when a task first needs them.

use std::collections::{HashMap, HashSet};

use cyclorama_scene::model::{Texture, Wrap};
use cyclorama_scene::{Image, Prepared, Scene};
use glam::UVec2;

use super::error::ModelError;
use super::uniforms::Factors;
use crate::gpu::Gpu;
use crate::resources::{buffer, extent, group, target, texture_2d};
use crate::upload::{MAX_STAGED_BYTES, Uploader};

const TEXEL_BYTES: u32 = 4;

/// A material of one of the scene's models, as some parts use it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct MaterialId {
    pub model: u32,
    pub material: u32,
    /// Whether the vertices have colours.
    pub colored: bool,
    /// Whether the material's textures are sampled.
    pub textured: bool,
}

impl MaterialId {
    fn textures(self, scene: &Scene) -> [Option<Texture>; 5] {
        let material = &scene.models()[self.model as usize].materials()[self.material as usize];
        if self.textured { material.textures() } else { [None; 5] }
    }

    fn images(self, scene: &Scene) -> impl Iterator<Item = ImageId> + use<> {
        self.textures(scene)
            .into_iter()
            .flatten()
            .map(move |texture| ImageId { model: self.model, image: texture.image })
    }
}

/// An image of one of the scene's models.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ImageId {
    model: u32,
    image: u32,
}

impl ImageId {
    fn model_in(self, scene: &Scene) -> &Prepared {
        &scene.models()[self.model as usize]
    }

    fn image_in(self, scene: &Scene) -> &Image {
        &self.model_in(scene).images()[self.image as usize]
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
    /// The last task that used the image.
    task: u64,
}

pub(super) struct Materials {
    layout: wgpu::BindGroupLayout,
    groups: HashMap<MaterialId, wgpu::BindGroup>,
    images: HashMap<ImageId, Resident>,
    samplers: HashMap<SamplerKey, wgpu::Sampler>,
    /// A texture to bind where a material has none. It is never sampled.
    blank: wgpu::TextureView,
    budget_bytes: u64,
    task: u64,
}

/// The bytes that an image and its mipmaps take on the GPU.
pub(super) fn image_bytes(image: &Image) -> u64 {
    u64::from(image.size[0]) * u64::from(image.size[1]) * u64::from(TEXEL_BYTES) * 4 / 3
}

impl Materials {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout, budget_bytes: u64) -> Self {
        Self {
            layout: layout.clone(),
            groups: HashMap::new(),
            images: HashMap::new(),
            samplers: HashMap::new(),
            blank: target(gpu, UVec2::ONE, wgpu::TextureFormat::Rgba8Unorm, 1, wgpu::TextureUsages::TEXTURE_BINDING),
            budget_bytes,
            task: 0,
        }
    }

    /// If the budget has fallen, this drops images that the last task did not use, until the rest fit.
    pub fn set_budget(&mut self, scene: &Scene, budget_bytes: u64) {
        let has_fallen = budget_bytes < self.budget_bytes;
        self.budget_bytes = budget_bytes;
        if has_fallen {
            self.make_room(scene, 0);
        }
    }

    /// Loads what a task needs. The images that it does not need make room, the least recently used first.
    pub fn load(&mut self, scene: &Scene, wanted: &[MaterialId], uploader: &mut Uploader) -> Result<(), ModelError> {
        self.task += 1;
        let mut missing = HashSet::new();
        for key in wanted.iter().flat_map(|id| id.images(scene)) {
            if let Some(resident) = self.images.get_mut(&key) {
                resident.task = self.task;
            } else {
                missing.insert(key);
            }
        }
        if !missing.is_empty() {
            self.make_room(scene, missing.iter().map(|key| image_bytes(key.image_in(scene))).sum());
        }
        for key in missing {
            let image = key.image_in(scene);
            let view = upload(key.model_in(scene), image, uploader)?;
            self.images.insert(key, Resident { view, bytes: image_bytes(image), task: self.task });
        }
        for &id in wanted {
            if !self.groups.contains_key(&id) {
                let group = self.bind(&uploader.gpu, scene, id);
                self.groups.insert(id, group);
            }
        }
        Ok(())
    }

    /// The bind group of a material that the last call of [`Self::load`] was given.
    pub fn get(&self, id: MaterialId) -> &wgpu::BindGroup {
        &self.groups[&id]
    }

    pub fn resident_bytes(&self) -> u64 {
        self.images.values().map(|resident| resident.bytes).sum()
    }

    fn make_room(&mut self, scene: &Scene, bytes: u64) {
        let mut excess = (self.resident_bytes() + bytes).saturating_sub(self.budget_bytes);
        let mut idle: Vec<ImageId> =
            self.images.keys().copied().filter(|key| self.images[key].task != self.task).collect();
        idle.sort_unstable_by_key(|key| (self.images[key].task, *key));
        for key in idle {
            if excess == 0 {
                break;
            }
            if let Some(evicted) = self.images.remove(&key) {
                excess = excess.saturating_sub(evicted.bytes);
            }
        }
        self.groups.retain(|id, _| id.images(scene).all(|key| self.images.contains_key(&key)));
    }

    fn bind(&mut self, gpu: &Gpu, scene: &Scene, id: MaterialId) -> wgpu::BindGroup {
        let textures = id.textures(scene);
        let material = &scene.models()[id.model as usize].materials()[id.material as usize];
        let factors = buffer(&gpu.device, "material", size_of::<Factors>(), wgpu::BufferUsages::UNIFORM);
        let colored = id.colored || textures[0].is_some();
        gpu.queue.write_buffer(&factors, 0, bytemuck::bytes_of(&Factors::of(material, colored)));

        let slots = textures.map(|texture| {
            let key = match texture {
                Some(texture) => SamplerKey { wrap: texture.wrap, nearest: texture.nearest },
                None => SamplerKey { wrap: [Wrap::Repeat; 2], nearest: false },
            };
            let view = match texture {
                Some(texture) => &self.images[&ImageId { model: id.model, image: texture.image }].view,
                None => &self.blank,
            };
            (view, self.samplers.entry(key).or_insert_with(|| sampler(gpu, key)).clone())
        });
        let resources = slots.iter().flat_map(|(view, sampler)| {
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
fn upload(model: &Prepared, image: &Image, uploader: &mut Uploader) -> Result<wgpu::TextureView, ModelError> {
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
        model.read_texels(image, level, &mut texels)?;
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
