//! Pictures on the GPU, and putting them together into a display's.

use cyclorama_site::PixelRect;
use glam::UVec2;

use crate::{COLOR_FORMAT, Gpu};

/// A colour image on the GPU: a view or a display. Clones share it.
#[derive(Clone)]
pub struct Picture(wgpu::TextureView);

impl Picture {
    /// A black one.
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        use wgpu::TextureUsages as Use;
        let usage = Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING | Use::COPY_SRC | Use::COPY_DST;
        Self(target(gpu, size, COLOR_FORMAT, 1, usage))
    }

    /// In pixels.
    pub fn size(&self) -> UVec2 {
        UVec2::new(self.0.texture().width(), self.0.texture().height())
    }

    /// For drawing on it.
    pub fn view(&self) -> &wgpu::TextureView {
        &self.0
    }

    /// Queues tightly packed RGBA pixels, to land in `rect` before the next submission.
    pub fn upload(&self, gpu: &Gpu, rect: PixelRect, rgba: &[u8]) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(rect.width * 4), ..Default::default() };
        gpu.queue.write_texture(self.at(rect.min()), rgba, layout, extent(rect.size()));
    }

    pub(crate) fn at(&self, origin: UVec2) -> wgpu::TexelCopyTextureInfo<'_> {
        let origin = wgpu::Origin3d { x: origin.x, y: origin.y, z: 0 };
        wgpu::TexelCopyTextureInfo { origin, ..self.0.texture().as_image_copy() }
    }
}

pub(crate) fn extent(size: UVec2) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 }
}

pub(crate) fn target(
    gpu: &Gpu,
    size: UVec2,
    format: wgpu::TextureFormat,
    sample_count: u32,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("target"),
        size: extent(size),
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}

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
    /// For targets of `format`.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("compose.wgsl"));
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
        let (mag_filter, min_filter) = (wgpu::FilterMode::Linear, wgpu::FilterMode::Linear);
        Self {
            gpu: gpu.clone(),
            stretch: pipeline("stretch", None),
            tint: pipeline("tint", Some(wgpu::BlendState::ALPHA_BLENDING)),
            sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter,
                min_filter,
                ..Default::default()
            }),
        }
    }

    /// Records `layers` over `target`, in order. A picture that fits as it is keeps its bytes.
    pub fn blit(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        layers: &[(PixelRect, Overlay)],
    ) {
        let texture = target.texture();
        let copies = texture.format() == COLOR_FORMAT && texture.usage().contains(wgpu::TextureUsages::COPY_DST);
        for &(rect, layer) in layers.iter().filter(|(rect, _)| !rect.is_empty()) {
            match layer {
                Overlay::Picture(picture) if copies && picture.size() == rect.size() => {
                    let to = Picture(target.clone());
                    encoder.copy_texture_to_texture(picture.at(UVec2::ZERO), to.at(rect.min()), extent(rect.size()));
                }
                Overlay::Picture(picture) => {
                    let mut pass = pass(encoder, target, rect, &self.stretch);
                    pass.set_bind_group(0, &self.bind(picture), &[]);
                    pass.draw(0..4, 0..1);
                }
                Overlay::Tint([red, green, blue]) => {
                    let rgba = u32::from_le_bytes([red, green, blue, 0]);
                    pass(encoder, target, rect, &self.tint).draw(0..4, rgba..rgba + 1);
                }
            }
        }
    }

    fn bind(&self, picture: &Picture) -> wgpu::BindGroup {
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("layer"),
            layout: &self.stretch.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(picture.view()) },
                wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&self.sampler) },
            ],
        })
    }
}

fn pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    rect: PixelRect,
    pipeline: &wgpu::RenderPipeline,
) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("layer"),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops,
        })],
        ..Default::default()
    });
    pass.set_viewport(rect.x as f32, rect.y as f32, rect.width as f32, rect.height as f32, 0.0, 1.0);
    pass.set_pipeline(pipeline);
    pass
}
