//! Making and filling textures whose sizes have three axes.

use cyclorama_gpu::Gpu;
use glam::UVec3;

fn extent(size: UVec3) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z }
}

pub(super) fn texture(
    gpu: &Gpu,
    size: UVec3,
    dimension: wgpu::TextureDimension,
    format: wgpu::TextureFormat,
) -> wgpu::Texture {
    gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("volume"),
        size: extent(size),
        mip_level_count: 1,
        sample_count: 1,
        dimension,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

/// Queues tightly packed texels for a box of a texture.
pub(super) fn write(gpu: &Gpu, texture: &wgpu::Texture, corner: UVec3, size: UVec3, bytes: &[u8]) {
    let bytes_per_row = Some((bytes.len() / (size.y * size.z) as usize) as u32);
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image: Some(size.y) };
    let origin = wgpu::Origin3d { x: corner.x, y: corner.y, z: corner.z };
    gpu.queue.write_texture(
        wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() },
        bytes,
        layout,
        extent(size),
    );
}
