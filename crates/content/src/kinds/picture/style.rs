//! The ways of drawing a picture.

use cyclorama_assets::PictureKind;
use cyclorama_gpu::resources::group_layout;
use wgpu::{BindingType, ShaderStages, TextureSampleType};

use crate::context::Context;
use crate::pipelines::{Output, Recipe, Style, shader};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PictureStyle {
    kind: PictureKind,
    pub is_blended: bool,
}

impl PictureStyle {
    pub fn of(context: &Context, kind: PictureKind, opacity: f32) -> Self {
        Self { kind, is_blended: opacity < 1.0 && !context.options.mask }
    }

    /// A flat picture is two triangles. A sphere is found by the rays of one triangle that covers the view.
    pub fn triangles(self) -> u32 {
        if self.kind == PictureKind::Flat { 2 } else { 1 }
    }
}

impl Style for PictureStyle {
    fn output(self) -> Output {
        Output::of_surface(self.is_blended)
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let (vertex, fragment) = match self.kind {
            PictureKind::Flat => ("flat_vertex", "flat_fragment"),
            _ => ("sphere_vertex", "sphere_fragment"),
        };
        Recipe {
            constants: vec![("IS_PANORAMA", (self.kind == PictureKind::Panorama).into())],
            groups: vec![uniforms_layout(device), atlas_layout(device)],
            ..Recipe::new(shader!("kinds/picture/picture"), vertex, fragment)
        }
    }
}

pub(super) fn uniforms_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let uniforms =
        BindingType::Buffer { ty: wgpu::BufferBindingType::Uniform, has_dynamic_offset: true, min_binding_size: None };
    group_layout(device, ShaderStages::VERTEX_FRAGMENT, [uniforms])
}

pub(super) fn atlas_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let view_dimension = wgpu::TextureViewDimension::D2;
    let texture = |sample_type| BindingType::Texture { sample_type, view_dimension, multisampled: false };
    let types = [TextureSampleType::Float { filterable: false }, TextureSampleType::Uint].map(texture);
    group_layout(device, ShaderStages::FRAGMENT, types)
}
