//! Materials and their textures on the GPU, loaded when a task first needs them.

use std::collections::{HashMap, HashSet};

use cyclorama_scene::model::{Texture, Wrap};
use cyclorama_scene::{Image, Prepared, Scene};
use glam::UVec2;

use super::ModelError;
use super::uniforms::{Factors, buffer, buffer_binding, group, group_layout};
use super::upload::{MAX_STAGED_BYTES, Uploader};
use crate::Gpu;
use crate::compose::{extent, target};

const TEXEL_BYTES: u32 = 4;

/// A material of one of the scene's models, as some parts use it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct MaterialId {
    pub model: u32,
    pub material: u32,
    /// Whether the vertices have colours.
    pub colored: bool,
    /// Whether its textures are sampled.
    pub textured: bool,
}

impl MaterialId {
    fn textures(self, scene: &Scene) -> [Option<Texture>; 5] {
        let material = &scene.models()[self.model as usize].materials()[self.material as usize];
        if self.textured { material.textures() } else { [None; 5] }
    }

    /// By model and image.
    fn images(self, scene: &Scene) -> impl Iterator<Item = (u32, u32)> + use<> {
        self.textures(scene).into_iter().flatten().map(move |texture| (self.model, texture.image))
    }
}

struct Resident {
    view: wgpu::TextureView,
    bytes: u64,
    /// The last task that used it.
    task: u64,
}

pub(super) struct Materials {
    pub layout: wgpu::BindGroupLayout,
    groups: HashMap<MaterialId, wgpu::BindGroup>,
    /// By model and image.
    images: HashMap<(u32, u32), Resident>,
    samplers: HashMap<([Wrap; 2], bool), wgpu::Sampler>,
    /// Bound where a material has no texture, and never sampled.
    blank: wgpu::TextureView,
    budget_bytes: u64,
    task: u64,
}

/// With its mipmaps.
pub(super) fn image_bytes(image: &Image) -> u64 {
    u64::from(image.size[0]) * u64::from(image.size[1]) * u64::from(TEXEL_BYTES) * 4 / 3
}

impl Materials {
    pub fn new(gpu: &Gpu, budget_bytes: u64) -> Self {
        let texture = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let slots = [[texture, wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)]; 5];
        let types = [buffer_binding(wgpu::BufferBindingType::Uniform)].into_iter().chain(slots.into_iter().flatten());
        Self {
            layout: group_layout(&gpu.device, wgpu::ShaderStages::VERTEX_FRAGMENT, types),
            groups: HashMap::new(),
            images: HashMap::new(),
            samplers: HashMap::new(),
            blank: target(gpu, UVec2::ONE, wgpu::TextureFormat::Rgba8Unorm, 1, wgpu::TextureUsages::TEXTURE_BINDING),
            budget_bytes,
            task: 0,
        }
    }

    /// Loads what a task needs. The images that it does not need make room, the least recently used first.
    pub fn load(&mut self, scene: &Scene, wanted: &[MaterialId], uploader: &mut Uploader) -> Result<(), ModelError> {
        self.task += 1;
        let mut missing = HashSet::new();
        for key in wanted.iter().flat_map(|id| id.images(scene)) {
            match self.images.get_mut(&key) {
                Some(resident) => resident.task = self.task,
                None => drop(missing.insert(key)),
            }
        }
        let source = |(model, image): (u32, u32)| {
            let model = &scene.models()[model as usize];
            (model, &model.images()[image as usize])
        };
        if !missing.is_empty() {
            self.make_room(scene, missing.iter().map(|&key| image_bytes(source(key).1)).sum());
        }
        for key in missing {
            let (model, image) = source(key);
            let view = upload(model, image, uploader)?;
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

    /// One of those that were last loaded.
    pub fn get(&self, id: MaterialId) -> &wgpu::BindGroup {
        &self.groups[&id]
    }

    pub fn resident_bytes(&self) -> u64 {
        self.images.values().map(|resident| resident.bytes).sum()
    }

    fn make_room(&mut self, scene: &Scene, bytes: u64) {
        let mut excess = (self.resident_bytes() + bytes).saturating_sub(self.budget_bytes);
        let mut idle: Vec<_> = self.images.iter().map(|(&key, resident)| (resident.task, key)).collect();
        idle.retain(|&(task, _)| task != self.task);
        idle.sort_unstable_by(|a, b| b.cmp(a));
        while let (1.., Some((_, key))) = (excess, idle.pop()) {
            excess = excess.saturating_sub(self.images.remove(&key).map_or(0, |resident| resident.bytes));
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
            let key = texture.map_or(([Wrap::Repeat; 2], false), |texture| (texture.wrap, texture.nearest));
            let view = texture.map_or(&self.blank, |texture| &self.images[&(id.model, texture.image)].view);
            (view, self.samplers.entry(key).or_insert_with(|| sampler(gpu, key)).clone())
        });
        let resources = slots.iter().flat_map(|(view, sampler)| {
            [wgpu::BindingResource::TextureView(view), wgpu::BindingResource::Sampler(sampler)]
        });
        group(&gpu.device, &self.layout, [factors.as_entire_binding()].into_iter().chain(resources))
    }
}

fn sampler(gpu: &Gpu, (wrap, nearest): ([Wrap; 2], bool)) -> wgpu::Sampler {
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

/// Leaves out the levels that are larger than the GPU allows.
fn upload(model: &Prepared, image: &Image, uploader: &mut Uploader) -> Result<wgpu::TextureView, ModelError> {
    let size = |level: u32| (UVec2::from(image.size) >> level).max(UVec2::ONE);
    let max_side = uploader.gpu.device.limits().max_texture_dimension_2d;
    let first = (0..image.level_count()).take_while(|&level| size(level).max_element() > max_side).count() as u32;
    let texture = uploader.gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("image"),
        size: extent(size(first)),
        mip_level_count: image.level_count() - first,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: if image.srgb { wgpu::TextureFormat::Rgba8UnormSrgb } else { wgpu::TextureFormat::Rgba8Unorm },
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let mut texels = Vec::new();
    for level in first..image.level_count() {
        model.read_texels(image, level, &mut texels)?;
        let (width, row_bytes) = (size(level).x, size(level).x * TEXEL_BYTES);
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
            uploader.staged(band.len())?;
        }
    }
    Ok(texture.create_view(&Default::default()))
}
