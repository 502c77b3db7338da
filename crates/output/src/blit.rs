//! Laying pictures and tints over rectangles of a target.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use cyclorama_site::PixelRect;
use glam::UVec2;

use cyclorama_gpu::COLOR_FORMAT;
use cyclorama_gpu::resources::{clamping_sampler, color_pass, extent, group, shader_module, texture_at};
use cyclorama_gpu::{DEEP_FORMAT, Picture};
use cyclorama_gpu::{Gpu, GpuInternals, linked_shader};

/// Something laid over a rectangle.
#[derive(Clone, Copy)]
pub enum Overlay<'a> {
    /// A picture, stretched to fit.
    Picture(&'a Picture),
    /// The same, with that share of the light from 0 to 1. The target keeps the rest.
    Translucent(&'a Picture, f32),
    /// A wash of linear RGB, with a solid edge.
    Tint([u8; 3]),
}

/// A picture that covers a rectangle of a window, for both eyes.
#[derive(Clone)]
pub struct Inset {
    /// In the window's pixels.
    pub rect: PixelRect,
    /// It is stretched to fit.
    pub picture: Picture,
}

/// Lays pictures and tints over a target of one format.
pub struct Blitter {
    device: wgpu::Device,
    pipelines: Pipelines,
}

/// What a blitter writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TargetFormat {
    pub texture: wgpu::TextureFormat,
    /// Whether red and blue change places, for a texture whose bits are then copied to a format that wgpu lacks.
    pub swaps_red_and_blue: bool,
}

impl From<wgpu::TextureFormat> for TargetFormat {
    fn from(texture: wgpu::TextureFormat) -> Self {
        Self { texture, swaps_red_and_blue: false }
    }
}

/// The pipelines that a GPU's blitters share, by the format of their targets.
#[derive(Default)]
struct BlitPipelines(Mutex<HashMap<TargetFormat, Pipelines>>);

#[derive(Debug, Clone)]
struct Pipelines {
    stretch: wgpu::RenderPipeline,
    /// Stretches a picture's 10-bit twin, if the target has 10 bits too.
    stretch_deep: Option<wgpu::RenderPipeline>,
    /// Stretches a picture, and mixes it with the target by the pass's blend constant.
    mix: wgpu::RenderPipeline,
    tint: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
}

impl Pipelines {
    fn new(gpu: &Gpu, TargetFormat { texture: format, swaps_red_and_blue }: TargetFormat) -> Self {
        let constants = &[("SWAPS_RED_AND_BLUE", f64::from(swaps_red_and_blue))];
        let module = &shader_module(&gpu.device, "blit", linked_shader!("blit"));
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
                    compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
                    targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let by_constant = wgpu::BlendComponent {
            src_factor: wgpu::BlendFactor::Constant,
            dst_factor: wgpu::BlendFactor::OneMinusConstant,
            operation: wgpu::BlendOperation::Add,
        };
        Self {
            mix: pipeline("stretch", Some(wgpu::BlendState { color: by_constant, alpha: by_constant })),
            stretch: pipeline(if format.has_srgb_suffix() { "stretch" } else { "stretch_and_encode" }, None),
            stretch_deep: (format == DEEP_FORMAT).then(|| pipeline("stretch", None)),
            tint: pipeline("tint", Some(wgpu::BlendState::ALPHA_BLENDING)),
            sampler: clamping_sampler(&gpu.device, wgpu::FilterMode::Linear),
        }
    }
}

impl Blitter {
    /// A blitter for targets of `format`, whose values are encoded as sRGB. Only the first one compiles pipelines.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        Self::for_target(gpu, format.into())
    }

    pub(crate) fn for_target(gpu: &Gpu, format: TargetFormat) -> Self {
        let shared = gpu.shared::<BlitPipelines>();
        let mut made = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pipelines = made.entry(format).or_insert_with(|| Pipelines::new(gpu, format)).clone();
        Self { device: gpu.device.clone(), pipelines }
    }

    /// Records `picture`, stretched over all of `target`, with as many bits as both have. The insets that fit go over it.
    pub(crate) fn fill(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        picture: &Picture,
        insets: &[Inset],
    ) {
        let deep = self.pipelines.stretch_deep.as_ref().zip(picture.deep_view());
        let (pipeline, source) = deep.unwrap_or((&self.pipelines.stretch, picture.view()));
        let mut pass = color_pass(encoder, "fill", target, wgpu::LoadOp::Clear(wgpu::Color::BLACK));
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.bind(pipeline, source), &[]);
        pass.draw(0..4, 0..1);

        let whole = PixelRect::whole(UVec2::new(target.texture().width(), target.texture().height()));
        for Inset { rect, picture } in
            insets.iter().filter(|inset| !inset.rect.is_empty() && whole.contains(inset.rect))
        {
            pass.set_viewport(rect.x as f32, rect.y as f32, rect.width as f32, rect.height as f32, 0.0, 1.0);
            pass.set_pipeline(&self.pipelines.stretch);
            pass.set_bind_group(0, &self.bind(&self.pipelines.stretch, picture.view()), &[]);
            pass.draw(0..4, 0..1);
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
                    let mut pass = overlay_pass(encoder, target, rect, &self.pipelines.stretch);
                    pass.set_bind_group(0, &self.bind(&self.pipelines.stretch, picture.view()), &[]);
                    pass.draw(0..4, 0..1);
                }
                Overlay::Translucent(picture, share) => {
                    let share = f64::from(share);
                    let mut pass = overlay_pass(encoder, target, rect, &self.pipelines.mix);
                    pass.set_blend_constant(wgpu::Color { r: share, g: share, b: share, a: share });
                    pass.set_bind_group(0, &self.bind(&self.pipelines.mix, picture.view()), &[]);
                    pass.draw(0..4, 0..1);
                }
                Overlay::Tint([red, green, blue]) => {
                    // The instance index carries the colour to the shader.
                    let rgba = u32::from_le_bytes([red, green, blue, 0]);
                    overlay_pass(encoder, target, rect, &self.pipelines.tint).draw(0..4, rgba..rgba + 1);
                }
            }
        }
    }

    fn bind(&self, pipeline: &wgpu::RenderPipeline, source: &wgpu::TextureView) -> wgpu::BindGroup {
        let resources =
            [wgpu::BindingResource::TextureView(source), wgpu::BindingResource::Sampler(&self.pipelines.sampler)];
        group(&self.device, &pipeline.get_bind_group_layout(0), resources)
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
