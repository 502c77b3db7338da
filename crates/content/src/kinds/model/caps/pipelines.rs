//! The pipelines that tally the cut solids, and the one that draws their caps.

use std::collections::HashMap;
use std::sync::Mutex;

use cyclorama_assets::Layout;
use cyclorama_gpu::resources::{group_layout, shader_module};
use cyclorama_gpu::{GpuInternals, linked_shader};

use crate::context::Context;
use crate::kinds::model::occlusion::unfiltered_texture;
use crate::kinds::model::uniforms::Instance;
use crate::pipelines::{self, Output, Recipe, lock, shader};

/// Every GPU can add in this format, which is exact for whole numbers up to 2,048.
pub(super) const TALLY_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;

/// The values of tally.wesl's overrides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Round {
    pub is_first: bool,
    pub is_last: bool,
}

/// The pipeline that tallies faces of that layout. It is compiled if the GPU lacks it.
pub(super) fn tally_pipeline(context: &Context, layout: Layout, round: Round) -> wgpu::RenderPipeline {
    let made = context.gpu.shared::<Mutex<HashMap<(Layout, Round), wgpu::RenderPipeline>>>();
    let known = lock(&made).get(&(layout, round)).cloned();
    known.unwrap_or_else(|| {
        let pipeline = compile(context, layout, round);
        lock(&made).insert((layout, round), pipeline.clone());
        pipeline
    })
}

fn compile(context: &Context, layout: Layout, round: Round) -> wgpu::RenderPipeline {
    let device = &context.gpu.device;
    let module = &shader_module(device, "tally", linked_shader!("kinds/model/caps/tally"));
    let groups = [Some(&context.compiler.view_layout), Some(&tally_layout(device))];
    let pipeline_layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups, ..Default::default() };
    let constants = [("IS_FIRST_ROUND", round.is_first.into()), ("IS_LAST_ROUND", round.is_last.into())];
    let compilation_options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
    let vertices = wgpu::VertexBufferLayout {
        array_stride: layout.stride() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3],
    };
    let sum = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
    let blend = Some(wgpu::BlendState { color: sum, alpha: sum });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("tally"),
        layout: Some(&device.create_pipeline_layout(&pipeline_layout)),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: compilation_options.clone(),
            buffers: &[Some(Instance::BUFFER_LAYOUT), Some(vertices)],
        },
        primitive: wgpu::PrimitiveState::default(),
        depth_stencil: None,
        multisample: wgpu::MultisampleState::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options,
            targets: &[Some(wgpu::ColorTargetState { blend, ..TALLY_FORMAT.into() })],
        }),
        multiview_mask: None,
        cache: None,
    })
}

pub(super) fn tally_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    group_layout(device, wgpu::ShaderStages::FRAGMENT, [unfiltered_texture()])
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CapStyle;

impl pipelines::Style for CapStyle {
    fn output(self) -> Output {
        Output::Opaque
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let recipe = Recipe::new(shader!("kinds/model/caps/cap"), "cap_vertex", "cap_fragment");
        Recipe { groups: vec![tally_layout(device)], ..recipe }
    }
}
