//! The correcting shader, specialised so that a sheet pays only for what it uses.

use std::collections::HashMap;

use wgpu::TextureViewDimension::{D2, D2Array};

use super::uniforms::ShapeCode;
use cyclorama_gpu::COLOR_FORMAT;
use cyclorama_gpu::DEEP_FORMAT;
use cyclorama_gpu::Gpu;
use cyclorama_gpu::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group, group_layout};

pub(super) const SHADER: &str = cyclorama_gpu::linked_shader!("correct/correct");

/// A vertex of a warp mesh: its position, its place in the picture, and its intensity.
pub(super) type Vertex = [f32; 5];

/// All that a pipeline depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub shape: ShapeCode,
    pub source: Source,
    pub weave: Weave,
    pub writes: wgpu::ColorWrites,
    pub corrections: Corrections,
    /// Whether the target has a 10-bit twin.
    pub is_deep: bool,
}

/// The values of the shader's override `SOURCE`. All test patterns share a pipeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Views = 0,
    Pattern = 1,
    Card = 2,
}

/// The pixels that one eye gets in interleaved stereo: those where `x * column + y * row` has this parity. The
/// default keeps all pixels.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Weave {
    pub x: u32,
    pub y: u32,
    pub parity: u32,
}

/// The optional steps that the shader takes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Corrections {
    pub gamma: bool,
    pub intensity: bool,
    pub blend: bool,
    pub black_level: bool,
    pub overlaps: bool,
}

impl Variant {
    /// The values of the shader's overrides.
    fn constants(self) -> [(&'static str, f64); 10] {
        [
            ("SHAPE", (self.shape as u32).into()),
            ("SOURCE", (self.source as u32).into()),
            ("WEAVE_X", self.weave.x.into()),
            ("WEAVE_Y", self.weave.y.into()),
            ("PARITY", self.weave.parity.into()),
            ("HAS_GAMMA", self.corrections.gamma.into()),
            ("HAS_INTENSITY", self.corrections.intensity.into()),
            ("HAS_BLEND", self.corrections.blend.into()),
            ("HAS_BLACK_LEVEL", self.corrections.black_level.into()),
            ("HAS_OVERLAPS", self.corrections.overlaps.into()),
        ]
    }
}

pub(super) struct Pipelines {
    device: wgpu::Device,
    module: wgpu::ShaderModule,
    bindings: wgpu::BindGroupLayout,
    made: HashMap<Variant, wgpu::RenderPipeline>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu) -> Self {
        let types = [
            buffer_binding(wgpu::BufferBindingType::Uniform),
            FILTERING_SAMPLER,
            filterable_texture(D2),      // The blend mask.
            filterable_texture(D2),      // The black level mask.
            filterable_texture(D2),      // A flat sheet's view.
            filterable_texture(D2Array), // A curved sheet's cube.
        ];
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        Self {
            device: gpu.device.clone(),
            module: gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("correct"), source }),
            bindings: group_layout(&gpu.device, wgpu::ShaderStages::VERTEX_FRAGMENT, types),
            made: HashMap::new(),
        }
    }

    pub fn bind(&self, resources: [wgpu::BindingResource<'_>; 6]) -> wgpu::BindGroup {
        group(&self.device, &self.bindings, resources)
    }

    pub fn get(&mut self, variant: Variant) -> &wgpu::RenderPipeline {
        let Self { device, module, bindings, made } = self;
        made.entry(variant).or_insert_with(|| {
            let constants = variant.constants();
            let options = || wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
            let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(bindings)], ..Default::default() };
            let vertices = wgpu::VertexBufferLayout {
                array_stride: size_of::<Vertex>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2, 2 => Float32],
            };
            let target = |format| Some(wgpu::ColorTargetState { format, blend: None, write_mask: variant.writes });
            let targets = [target(COLOR_FORMAT), target(DEEP_FORMAT)];
            let (entry_point, targets) =
                if variant.is_deep { ("correct_deep", &targets[..]) } else { ("correct", &targets[..1]) };
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("correct"),
                layout: Some(&device.create_pipeline_layout(&layout)),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: options(),
                    buffers: &[Some(vertices)],
                },
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
                    compilation_options: options(),
                    targets,
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }
}
