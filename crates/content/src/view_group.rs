//! The bind group that every shader has: the task's view, and the light around the scene.

use std::sync::Mutex;

use cyclorama_gpu::resources::{
    FILTERING_SAMPLER, buffer, buffer_binding, filterable_texture, group, group_layout, texture_2d, uniform_buffer,
};
use cyclorama_gpu::{DEPTH_FORMAT, Gpu};
use encase::ShaderType;
use glam::UVec2;
use wgpu::{BindingResource, TextureViewDimension};

use crate::lighting::{PunctualUniforms, SettingUniforms};
use crate::pipelines::lock;
use crate::view::ViewUniforms;

/// The textures that hold the light around the scene.
#[derive(Clone, PartialEq)]
pub(crate) struct LightMaps {
    pub shadows: wgpu::TextureView,
    pub whole_grid: wgpu::TextureView,
    pub near_grids: wgpu::TextureView,
    pub sky: wgpu::TextureView,
}

pub(crate) struct ViewGroup {
    device: wgpu::Device,
    layout: wgpu::BindGroupLayout,
    /// The uniforms of shader/view.wesl.
    pub view: wgpu::Buffer,
    /// The uniforms of shader/setting.wesl.
    pub setting: wgpu::Buffer,
    /// The uniforms of shader/punctual.wesl.
    pub punctual_lights: wgpu::Buffer,
    shadow_sampler: wgpu::Sampler,
    /// It repeats along U alone, as a panorama does.
    pub sampler: wgpu::Sampler,
    /// Textures of one texel, which stand in for those that a scene does not have.
    pub no_maps: LightMaps,
    /// The group as it was last made, and its textures.
    bound: Mutex<Option<(LightMaps, wgpu::BindGroup)>>,
}

pub(crate) fn view_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
    // Mesa 22.3's software driver may crash if a shader branches on a pipeline's fourth or later uniform buffer. So this group
    // has only one, and leaves two to each kind of content.
    let storage = buffer_binding(wgpu::BufferBindingType::Storage { read_only: true });
    let shadows = wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Depth,
        view_dimension: TextureViewDimension::D2Array,
        multisampled: false,
    };
    let types = [
        uniform,
        storage,
        shadows,
        wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison),
        filterable_texture(TextureViewDimension::D3),
        filterable_texture(TextureViewDimension::D3),
        filterable_texture(TextureViewDimension::D2),
        FILTERING_SAMPLER,
        storage,
    ];
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT | wgpu::ShaderStages::COMPUTE, types)
}

impl ViewGroup {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout) -> Self {
        let device = &gpu.device;
        let filtering = wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        };
        let shadow_sampler =
            wgpu::SamplerDescriptor { compare: Some(wgpu::CompareFunction::GreaterEqual), ..filtering.clone() };
        let sampler = wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            mipmap_filter: wgpu::MipmapFilterMode::Nearest,
            ..filtering
        };
        let view_group = Self {
            device: device.clone(),
            layout: layout.clone(),
            view: uniform_buffer::<ViewUniforms>(device, "view"),
            setting: storage_buffer::<SettingUniforms>(device, "setting"),
            punctual_lights: storage_buffer::<PunctualUniforms>(device, "punctual lights"),
            shadow_sampler: device.create_sampler(&shadow_sampler),
            sampler: device.create_sampler(&sampler),
            no_maps: no_maps(device),
            bound: Mutex::default(),
        };
        view_group.set_maps(&view_group.no_maps);
        view_group
    }

    /// The group with the textures that were last set.
    pub fn binding(&self) -> wgpu::BindGroup {
        lock(&self.bound).as_ref().expect("textures are set from the start").1.clone()
    }

    pub fn set_maps(&self, maps: &LightMaps) {
        let mut bound = lock(&self.bound);
        if bound.as_ref().is_none_or(|(known, _)| known != maps) {
            *bound = Some((maps.clone(), self.binding_with(maps)));
        }
    }

    pub fn binding_with(&self, maps: &LightMaps) -> wgpu::BindGroup {
        let resources = [
            self.view.as_entire_binding(),
            self.setting.as_entire_binding(),
            BindingResource::TextureView(&maps.shadows),
            BindingResource::Sampler(&self.shadow_sampler),
            BindingResource::TextureView(&maps.whole_grid),
            BindingResource::TextureView(&maps.near_grids),
            BindingResource::TextureView(&maps.sky),
            BindingResource::Sampler(&self.sampler),
            self.punctual_lights.as_entire_binding(),
        ];
        group(&self.device, &self.layout, resources)
    }
}

fn storage_buffer<T: ShaderType>(device: &wgpu::Device, label: &str) -> wgpu::Buffer {
    buffer(device, label, T::min_size().get() as usize, wgpu::BufferUsages::STORAGE)
}

fn no_maps(device: &wgpu::Device) -> LightMaps {
    let one_texel = |format, dimension: TextureViewDimension| {
        let descriptor = wgpu::TextureDescriptor {
            dimension: dimension.compatible_texture_dimension(),
            ..texture_2d("no map", UVec2::ONE, format, wgpu::TextureUsages::TEXTURE_BINDING)
        };
        let view = wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() };
        device.create_texture(&descriptor).create_view(&view)
    };
    let grid = one_texel(wgpu::TextureFormat::Rgba8Unorm, TextureViewDimension::D3);
    LightMaps {
        shadows: one_texel(DEPTH_FORMAT, TextureViewDimension::D2Array),
        whole_grid: grid.clone(),
        near_grids: grid,
        sky: one_texel(wgpu::TextureFormat::Rgba8Unorm, TextureViewDimension::D2),
    }
}
