//! The targets that ranges of the data are drawn on, and how their depth is brought together with their colour.

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::canvas::{COLOR_FORMAT, DEPTH_FORMAT, TRANSLUCENT_FORMAT};
use crate::gpu::Gpu;
use crate::resources::{color_pass, extent, group, shader_module, target, texture_2d};
use crate::transfer::Format;

/// A pixel of this format holds both colour and depth.
const PACKED_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rg32Uint;

/// The targets for the ranges of one size of view. Clones share the textures.
#[derive(Clone)]
pub(super) struct RangeTargets {
    pub depth: wgpu::TextureView,
    /// The texture that is read back.
    pub result: wgpu::TextureView,
    /// The result of the range before. The two take turns, so that drawing need not wait for that range's copies.
    previous_result: wgpu::TextureView,
    packing: Packing,
}

/// How depth is brought together with colour for readback.
#[derive(Clone)]
enum Packing {
    /// A translucent range has no depth to read back.
    ColorOnly,
    /// Colour is drawn on a target of its own, and a pass packs it and depth into the result.
    Shader { color: wgpu::TextureView, pipeline: wgpu::RenderPipeline, bindings: wgpu::BindGroup },
    /// Colour and depth are read back as they are, each to a plane of its own.
    Planes,
}

impl RangeTargets {
    pub fn new(gpu: &Gpu, size: UVec2, is_translucent: bool, pack_pipeline: Option<&wgpu::RenderPipeline>) -> Self {
        use wgpu::TextureUsages as Use;
        let depth = target(gpu, size, DEPTH_FORMAT, 1, Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING | Use::COPY_SRC);
        let (format, packing) = if is_translucent {
            (TRANSLUCENT_FORMAT, Packing::ColorOnly)
        } else if let Some(pipeline) = pack_pipeline {
            (PACKED_FORMAT, Packing::by_shader(gpu, size, &depth, pipeline.clone()))
        } else {
            (COLOR_FORMAT, Packing::Planes)
        };
        let new_result = || target(gpu, size, format, 1, Use::RENDER_ATTACHMENT | Use::COPY_SRC);
        Self { depth, result: new_result(), previous_result: new_result(), packing }
    }

    pub fn fits(&self, size: UVec2, is_translucent: bool) -> bool {
        self.depth.texture().size() == extent(size) && matches!(self.packing, Packing::ColorOnly) == is_translucent
    }

    pub fn swap_results(&mut self) {
        std::mem::swap(&mut self.result, &mut self.previous_result);
    }

    /// The colour attachment for drawing.
    pub fn color(&self) -> &wgpu::TextureView {
        match &self.packing {
            Packing::Shader { color, .. } => color,
            Packing::ColorOnly | Packing::Planes => &self.result,
        }
    }

    /// The form in which the result is read back.
    pub fn format(&self) -> Format {
        match self.packing {
            Packing::ColorOnly => Format::Translucent,
            Packing::Shader { .. } => Format::Solid,
            Packing::Planes => Format::SolidPlanes,
        }
    }

    /// Records what makes the pixels of `rect` ready for readback.
    pub fn pack(&self, encoder: &mut wgpu::CommandEncoder, rect: PixelRect) {
        if let Packing::Shader { pipeline, bindings, .. } = &self.packing {
            let mut pass = color_pass(encoder, "pack", &self.result, wgpu::LoadOp::Load);
            pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[]);
            pass.draw(0..3, 0..1);
        }
    }
}

impl Packing {
    fn by_shader(gpu: &Gpu, size: UVec2, depth: &wgpu::TextureView, pipeline: wgpu::RenderPipeline) -> Self {
        // The shader reads colour through a view without the sRGB curve, so that it packs the bytes as they are.
        let raw_format = COLOR_FORMAT.remove_srgb_suffix();
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
        let color = gpu.device.create_texture(&wgpu::TextureDescriptor {
            view_formats: &[raw_format],
            ..texture_2d("pack", size, COLOR_FORMAT, usage)
        });
        let raw_color =
            color.create_view(&wgpu::TextureViewDescriptor { format: Some(raw_format), ..Default::default() });

        let sources = [&raw_color, depth].map(wgpu::BindingResource::TextureView);
        let bindings = group(&gpu.device, &pipeline.get_bind_group_layout(0), sources);
        Self::Shader { color: color.create_view(&Default::default()), pipeline, bindings }
    }
}

/// The pass that packs colour and depth into one pixel.
pub(super) fn pack_pipeline(gpu: &Gpu) -> wgpu::RenderPipeline {
    let module = &shader_module(&gpu.device, "pack", crate::linked_shader!("painter/pack"));
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("pack"),
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(PACKED_FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
