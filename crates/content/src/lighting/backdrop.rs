//! Drawing the sky and the ground.

use std::sync::Arc;

use cyclorama_gpu::resources::{filterable_texture, group, group_layout};
use cyclorama_site::PixelRect;

use crate::context::Context;
use crate::pipelines::{Output, Pipelines, Recipe, Style, shader};
use crate::target::PhaseTarget;

const PANORAMA_GROUP: u32 = 1;

/// A part of the backdrop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Layer {
    Sky,
    Ground,
}

impl Style for Layer {
    fn output(self) -> Output {
        match self {
            Self::Sky => Output::Opaque,
            Self::Ground => Output::BlendedWithDepth,
        }
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let shader = shader!("lighting/backdrop");
        let mut recipe = match self {
            Self::Sky => Recipe::new(shader, "sky_vertex", "sky_fragment"),
            Self::Ground => Recipe::new(shader, "ground_vertex", "ground_fragment"),
        };
        recipe.groups.push(panorama_layout(device));
        recipe
    }
}

fn panorama_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    group_layout(device, wgpu::ShaderStages::FRAGMENT, [filterable_texture(wgpu::TextureViewDimension::D2)])
}

/// The bind group by which the sky shows a panorama.
pub(super) fn panorama_binding(device: &wgpu::Device, panorama: &wgpu::TextureView) -> wgpu::BindGroup {
    group(device, &panorama_layout(device), [wgpu::BindingResource::TextureView(panorama)])
}

pub(super) struct Backdrop {
    context: Context,
    pipelines: Arc<Pipelines<Layer>>,
    no_panorama: wgpu::BindGroup,
}

impl Backdrop {
    pub fn new(context: &Context) -> Self {
        let pipelines = context.compiler.pipelines();
        pipelines.expect(context.options.effects.lighting.then_some(Layer::Sky));
        let no_panorama = panorama_binding(&context.gpu.device, &context.view_group.no_maps.sky);
        Self { context: context.clone(), pipelines, no_panorama }
    }

    /// Draws a layer in some pixels of the task.
    pub fn draw(
        &self,
        layer: Layer,
        rect: PixelRect,
        panorama: Option<&wgpu::BindGroup>,
        target: &mut PhaseTarget<'_, '_>,
    ) {
        let pipeline = self.pipelines.get(&self.context.compiler, layer, target.variant());
        target.within(rect, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(PANORAMA_GROUP, panorama.unwrap_or(&self.no_panorama), &[]);
            pass.draw(0..3, 0..1);
        });
    }
}
