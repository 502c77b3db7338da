//! The depth pyramid: the farthest depth of a task's occluders in ever larger cells (Greene, Kass and Miller 1993).

use cyclorama_gpu::resources::{color_pass, group, group_layout, shader_module, texture_2d};
use cyclorama_gpu::{Canvas, CanvasInternals, linked_shader};
use glam::UVec2;

/// As sight.wesl has them. A level is every second mipmap.
pub(super) const LEVEL_SHIFT: u32 = 2;
const LEVEL_COUNT: u32 = 4;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R32Float;

pub(in crate::kinds::model) fn unfiltered_texture() -> wgpu::BindingType {
    let sample_type = wgpu::TextureSampleType::Float { filterable: false };
    wgpu::BindingType::Texture { sample_type, view_dimension: wgpu::TextureViewDimension::D2, multisampled: false }
}

/// The passes that make one level from the one before.
pub(in crate::kinds::model) struct Reduction {
    plain: ReductionPass,
    /// For a first level from several samples per pixel.
    multisampled: ReductionPass,
}

struct ReductionPass {
    layout: wgpu::BindGroupLayout,
    pipeline: wgpu::RenderPipeline,
}

impl Reduction {
    pub fn new(device: &wgpu::Device) -> Self {
        let module = &shader_module(device, "depth pyramid", linked_shader!("kinds/model/occlusion/pyramid"));
        let pass = |entry_point: &str, source: wgpu::BindingType| {
            let layout = group_layout(device, wgpu::ShaderStages::FRAGMENT, [source]);
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: size_of::<[UVec2; 2]>() as u32,
            });
            let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("depth pyramid"),
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: <_>::default(),
                    buffers: &[],
                },
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
                    compilation_options: Default::default(),
                    targets: &[Some(FORMAT.into())],
                }),
                multiview_mask: None,
                cache: None,
            });
            ReductionPass { layout, pipeline }
        };
        let samples = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: true,
        };
        Self { plain: pass("reduce", unfiltered_texture()), multisampled: pass("reduce_samples", samples) }
    }
}

pub(in crate::kinds::model) struct Pyramid {
    /// The largest view that it serves.
    pub view_size: UVec2,
    /// All its levels.
    pub view: wgpu::TextureView,
    /// Each level as a target, and as the source of the next.
    levels: Vec<(wgpu::TextureView, wgpu::BindGroup)>,
}

impl Pyramid {
    pub fn new(device: &wgpu::Device, reduction: &Reduction, view_size: UVec2) -> Self {
        // No level may lose a cell to rounding.
        let view_size = view_size.map(|side| side.next_multiple_of(1 << (LEVEL_COUNT * LEVEL_SHIFT)));
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT
            | wgpu::TextureUsages::TEXTURE_BINDING
            | wgpu::TextureUsages::COPY_SRC;
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            mip_level_count: (LEVEL_COUNT - 1) * LEVEL_SHIFT + 1,
            ..texture_2d("depth pyramid", view_size >> LEVEL_SHIFT, FORMAT, usage)
        });
        let level = |level: u32| {
            let view = texture.create_view(&wgpu::TextureViewDescriptor {
                base_mip_level: level * LEVEL_SHIFT,
                mip_level_count: Some(1),
                ..Default::default()
            });
            let binding = group(device, &reduction.plain.layout, [wgpu::BindingResource::TextureView(&view)]);
            (view, binding)
        };
        Self {
            view_size,
            view: texture.create_view(&Default::default()),
            levels: (0..LEVEL_COUNT).map(level).collect(),
        }
    }

    /// Fills the cells that the task's rectangle touches, from the canvas's depth.
    pub fn build(&self, reduction: &Reduction, canvas: &mut Canvas<'_>) {
        let mut step = if canvas.samples > 1 { &reduction.multisampled } else { &reduction.plain };
        let depth = group(&canvas.gpu.device, &step.layout, [wgpu::BindingResource::TextureView(canvas.depth())]);
        let mut source = &depth;
        let mut corners = [canvas.rect.min(), canvas.rect.end() - 1];
        for (target, as_source) in &self.levels {
            let [first, last] = corners.map(|corner| corner >> LEVEL_SHIFT);
            let mut pass = color_pass(&mut canvas.encoder, "depth pyramid", target, wgpu::LoadOp::Load);
            pass.set_scissor_rect(first.x, first.y, last.x - first.x + 1, last.y - first.y + 1);
            pass.set_pipeline(&step.pipeline);
            pass.set_bind_group(0, source, &[]);
            pass.set_immediates(0, bytemuck::cast_slice(&corners));
            pass.draw(0..3, 0..1);
            step = &reduction.plain;
            source = as_source;
            corners = [first, last];
        }
    }
}
