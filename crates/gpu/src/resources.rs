//! Short ways to make the buffers, textures and bindings that all renderers need.

use encase::ShaderType;
use encase::internal::WriteInto;
use glam::UVec2;

use crate::gpu::Gpu;

/// The binding of a sampler that interpolates.
pub const FILTERING_SAMPLER: wgpu::BindingType = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);

/// The binding of a whole buffer.
pub fn buffer_binding(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

/// The binding of a texture of floats that can be filtered.
pub fn filterable_texture(view_dimension: wgpu::TextureViewDimension) -> wgpu::BindingType {
    let sample_type = wgpu::TextureSampleType::Float { filterable: true };
    wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }
}

/// A layout whose entries are bound from zero, in order.
pub fn group_layout(
    device: &wgpu::Device,
    visibility: wgpu::ShaderStages,
    types: impl IntoIterator<Item = wgpu::BindingType>,
) -> wgpu::BindGroupLayout {
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

/// A bind group whose resources are bound from zero, in order.
pub fn group<'a>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
) -> wgpu::BindGroup {
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// A buffer that can be filled through the queue.
pub fn buffer(device: &wgpu::Device, label: &str, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: size as u64,
        usage: usage | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

/// A sampler that clamps at the edges, with one filter for both magnifying and minifying.
pub fn clamping_sampler(device: &wgpu::Device, filter: wgpu::FilterMode) -> wgpu::Sampler {
    device.create_sampler(&wgpu::SamplerDescriptor { mag_filter: filter, min_filter: filter, ..Default::default() })
}

/// The extent of a 2D texture or copy.
pub fn extent(size: UVec2) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 }
}

/// Describes a 2D texture with one sample and no mipmaps.
pub fn texture_2d(
    label: &'static str,
    size: UVec2,
    format: wgpu::TextureFormat,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: extent(size),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A view of a new 2D texture.
pub fn target(
    gpu: &Gpu,
    size: UVec2,
    format: wgpu::TextureFormat,
    sample_count: u32,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor { sample_count, ..texture_2d("target", size, format, usage) };
    gpu.device.create_texture(&descriptor).create_view(&Default::default())
}

/// Begins a pass with one colour attachment and no depth.
pub fn color_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    label: &str,
    view: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
    let attachment = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some(label),
        color_attachments: &[Some(attachment)],
        ..Default::default()
    })
}

/// The source or destination of a copy that begins at `origin` in `texture`.
pub fn texture_at(texture: &wgpu::Texture, origin: UVec2) -> wgpu::TexelCopyTextureInfo<'_> {
    let origin = wgpu::Origin3d { x: origin.x, y: origin.y, z: 0 };
    wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() }
}

/// Compiles a shader that [`linked_shader`](crate::linked_shader) gives.
pub fn shader_module(device: &wgpu::Device, label: &str, wgsl: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
}

/// The bytes of a structure, laid out as a shader reads it.
pub fn shader_bytes<T: ShaderType + WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::StorageBuffer::new(Vec::with_capacity(value.size().get() as usize));
    bytes.write(value).expect("a Vec grows as needed");
    bytes.into_inner()
}

/// A uniform buffer with room for one `T`.
pub fn uniform_buffer<T: ShaderType>(device: &wgpu::Device, label: &str) -> wgpu::Buffer {
    buffer(device, label, T::min_size().get() as usize, wgpu::BufferUsages::UNIFORM)
}

/// The WGSL that the crate's build script has linked from `src/PATH.wesl`.
#[macro_export]
macro_rules! linked_shader {
    ($path:expr) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $path, ".wgsl"))
    };
}
