//! A view whose ranges have been composited, but which keeps its depth so that more can be drawn on it.

use glam::UVec2;

use super::{Image, Transfers};
use crate::acquire::rows_in;
use crate::canvas::{COLOR_FORMAT, Canvas, DEPTH_FORMAT};
use crate::gpu::Gpu;
use crate::painter::Recording;
use crate::resources::{color_pass, extent, group, shader_module, target, texture_at};

/// The colour and the depth of a whole view, packed as [`Format::Solid`](super::Format::Solid) has them.
pub struct SolidPicture {
    pixels: wgpu::TextureView,
    /// What goes behind all ranges, in linear light.
    background: [f32; 3],
    pipeline: wgpu::RenderPipeline,
    bindings: wgpu::BindGroup,
}

impl SolidPicture {
    /// Makes an empty picture.
    pub fn new(transfers: &Transfers, size: UVec2) -> Self {
        use wgpu::TextureUsages as Use;
        let gpu = &transfers.gpu;
        let usage = Use::RENDER_ATTACHMENT | Use::TEXTURE_BINDING | Use::COPY_DST;
        let pixels = target(gpu, size, wgpu::TextureFormat::Rg32Uint, 1, usage);
        let pipeline = transfers.unpack_pipeline().clone();
        let source = wgpu::BindingResource::TextureView(&pixels);
        let bindings = group(&gpu.device, &pipeline.get_bind_group_layout(0), [source]);
        Self { pixels, background: [0.0; 3], pipeline, bindings }
    }

    /// The size in pixels.
    pub fn size(&self) -> UVec2 {
        UVec2::new(self.pixels.texture().width(), self.pixels.texture().height())
    }

    /// Records the emptying of every pixel.
    pub fn clear(&mut self, recording: &mut Recording) {
        self.background = [0.0; 3];
        color_pass(&mut recording.encoder, "clear", &self.pixels, wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT));
    }

    /// Records the first pass of a canvas of the same size, which then is as if all ranges had been drawn on it.
    pub fn unpack(&self, canvas: &mut Canvas<'_>) {
        let [r, g, b] = self.background.map(f64::from);
        let mut pass = canvas.pass(wgpu::Color { r, g, b, a: 1.0 });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..3, 0..1);
    }
}

impl Transfers {
    /// Copies an image of [`Format::Solid`](super::Format::Solid) into its view.
    pub fn show_solid(&self, recording: &mut Recording, image: &Image, view: &mut SolidPicture) {
        view.background = cyclorama_pixels::background_of([view.background, image.layout.background]);
        let rect = image.layout.rect;
        for plane in &image.planes {
            let from = self.copy_source(recording, &image.layout, plane);
            let source = rows_in(&from.buffer, from.offset, plane.stride);
            let destination = texture_at(view.pixels.texture(), rect.min());
            recording.encoder.copy_buffer_to_texture(source, destination, extent(rect.size()));
        }
    }

    /// Compiles the shader of [`SolidPicture`] now, so that no frame has to.
    pub fn prepare_unpacking(&self) {
        self.unpack_pipeline();
    }

    fn unpack_pipeline(&self) -> &wgpu::RenderPipeline {
        self.unpack.get_or_init(|| compile_unpack(&self.gpu))
    }
}

fn compile_unpack(gpu: &Gpu) -> wgpu::RenderPipeline {
    let module = &shader_module(&gpu.device, "unpack", crate::linked_shader!("transfer/unpack"));
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("unpack"),
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(COLOR_FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}
