//! Laying pictures and tints over rectangles of a target.

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::canvas::COLOR_FORMAT;
use crate::gpu::Gpu;
use crate::picture::Picture;
use crate::resources::{clamping_sampler, color_pass, extent, group, texture_at};

/// Something laid over a rectangle.
#[derive(Clone, Copy)]
pub enum Overlay<'a> {
    /// A picture, stretched to fit.
    Picture(&'a Picture),
    /// A wash of linear RGB, with a solid edge.
    Tint([u8; 3]),
}

/// Lays pictures and tints over a target of one format.
pub struct Blitter {
    gpu: Gpu,
    stretch: wgpu::RenderPipeline,
    tint: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
}

impl Blitter {
    /// Makes the pipelines for targets of `format`.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("blit.wgsl"));
        let pipeline = |entry_point, blend| {
            gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(entry_point),
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: wgpu::PrimitiveState {
                    topology: wgpu::PrimitiveTopology::TriangleStrip,
                    ..Default::default()
                },
                depth_stencil: None,
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
                    compilation_options: Default::default(),
                    targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        Self {
            gpu: gpu.clone(),
            stretch: pipeline("stretch", None),
            tint: pipeline("tint", Some(wgpu::BlendState::ALPHA_BLENDING)),
            sampler: clamping_sampler(&gpu.device, wgpu::FilterMode::Linear),
        }
    }

    /// Records `overlays` over `target`, in order. A picture that fits as it is keeps its bytes.
    pub fn blit(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        overlays: &[(PixelRect, Overlay)],
    ) {
        let texture = target.texture();
        let can_copy = texture.format() == COLOR_FORMAT && texture.usage().contains(wgpu::TextureUsages::COPY_DST);
        for &(rect, overlay) in overlays.iter().filter(|(rect, _)| !rect.is_empty()) {
            match overlay {
                Overlay::Picture(picture) if can_copy && picture.size() == rect.size() => {
                    let destination = texture_at(texture, rect.min());
                    encoder.copy_texture_to_texture(picture.at(UVec2::ZERO), destination, extent(rect.size()));
                }
                Overlay::Picture(picture) => {
                    let mut pass = overlay_pass(encoder, target, rect, &self.stretch);
                    pass.set_bind_group(0, &self.bind(picture), &[]);
                    pass.draw(0..4, 0..1);
                }
                Overlay::Tint([red, green, blue]) => {
                    // The instance index carries the colour to the shader.
                    let rgba = u32::from_le_bytes([red, green, blue, 0]);
                    overlay_pass(encoder, target, rect, &self.tint).draw(0..4, rgba..rgba + 1);
                }
            }
        }
    }

    fn bind(&self, picture: &Picture) -> wgpu::BindGroup {
        let resources =
            [wgpu::BindingResource::TextureView(picture.view()), wgpu::BindingResource::Sampler(&self.sampler)];
        group(&self.gpu.device, &self.stretch.get_bind_group_layout(0), resources)
    }
}

fn overlay_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    rect: PixelRect,
    pipeline: &wgpu::RenderPipeline,
) -> wgpu::RenderPass<'a> {
    let mut pass = color_pass(encoder, "overlay", view, wgpu::LoadOp::Load);
    pass.set_viewport(rect.x as f32, rect.y as f32, rect.width as f32, rect.height as f32, 0.0, 1.0);
    pass.set_pipeline(pipeline);
    pass
}
