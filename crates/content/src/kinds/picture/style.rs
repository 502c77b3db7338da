//! The ways of drawing a picture.

use cyclorama_gpu::resources::group_layout;
use wgpu::{BindingType, ShaderStages, TextureSampleType};

use crate::kinds::projection::Way;
use crate::pipelines::{Output, Recipe, Style, shader};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PictureStyle(pub Way);

impl Style for PictureStyle {
    fn output(self) -> Output {
        self.0.output()
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        self.0.recipe(device, shader!("kinds/picture/picture"), atlas_layout(device))
    }
}

pub(super) fn atlas_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let view_dimension = wgpu::TextureViewDimension::D2;
    let texture = |sample_type| BindingType::Texture { sample_type, view_dimension, multisampled: false };
    let types = [TextureSampleType::Float { filterable: false }, TextureSampleType::Uint].map(texture);
    group_layout(device, ShaderStages::FRAGMENT, types)
}
