//! A curved sheet's faces as the slices of one texture array.

use glam::UVec2;

use cyclorama_gpu::COLOR_FORMAT;
use cyclorama_gpu::Gpu;
use cyclorama_gpu::Picture;
use cyclorama_gpu::resources::{extent, texture_2d};

pub(super) struct Cube {
    pub faces_view: wgpu::TextureView,
    pub size: UVec2,
}

impl Cube {
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let mut descriptor = texture_2d("cube", size, COLOR_FORMAT, usage);
        descriptor.size.depth_or_array_layers = 6;
        let texture = gpu.device.create_texture(&descriptor);
        let dimension = Some(wgpu::TextureViewDimension::D2Array);
        Self { faces_view: texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() }), size }
    }

    /// Records the copy of each face to the top left of its slice.
    pub fn fill<'a>(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        faces: impl Iterator<Item = (usize, &'a Picture)> + Clone,
    ) {
        let size = faces.clone().fold(UVec2::ONE, |size, (_, picture)| size.max(picture.size()));
        if size != self.size {
            *self = Self::new(gpu, size);
        }
        for (face, picture) in faces {
            let origin = wgpu::Origin3d { x: 0, y: 0, z: face as u32 };
            let slice = wgpu::TexelCopyTextureInfo { origin, ..self.faces_view.texture().as_image_copy() };
            encoder.copy_texture_to_texture(picture.at(UVec2::ZERO), slice, extent(picture.size()));
        }
    }
}
