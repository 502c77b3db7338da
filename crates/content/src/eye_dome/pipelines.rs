//! The two pipelines of eye-dome lighting.

use std::collections::HashMap;
use std::sync::Mutex;

use cyclorama_gpu::resources::{buffer_binding, group_layout, shader_module};
use cyclorama_gpu::{COLOR_FORMAT, DEPTH_FORMAT, GpuInternals, linked_shader};
use cyclorama_site::EYE_DOME_REACH_PX;
use wgpu::{BlendComponent, BlendFactor, BlendOperation, BlendState};

use crate::context::Context;
use crate::pipelines::lock;

/// Puts the shade into the alpha of the samples whose alpha is zero.
const MEASURE: BlendState = BlendState {
    color: sum(BlendFactor::Zero, BlendFactor::One),
    alpha: sum(BlendFactor::OneMinusDstAlpha, BlendFactor::One),
};
/// Multiplies colour by alpha, and replaces alpha.
const DARKEN: BlendState =
    BlendState { color: sum(BlendFactor::Zero, BlendFactor::DstAlpha), alpha: BlendComponent::REPLACE };

const fn sum(src_factor: BlendFactor, dst_factor: BlendFactor) -> BlendComponent {
    BlendComponent { src_factor, dst_factor, operation: BlendOperation::Add }
}

#[derive(Clone)]
pub(super) struct Pipelines {
    /// Of the view's uniforms and the task's depth.
    pub layout: wgpu::BindGroupLayout,
    pub measure: wgpu::RenderPipeline,
    pub darken: wgpu::RenderPipeline,
}

impl Pipelines {
    /// They are compiled if the GPU lacks them.
    pub fn of(context: &Context) -> Self {
        let samples = context.options.samples;
        let by_samples = context.gpu.shared::<Mutex<HashMap<u32, Self>>>();
        let known = lock(&by_samples).get(&samples).cloned();
        known.unwrap_or_else(|| {
            let pipelines = Self::compile(&context.gpu.device, samples);
            lock(&by_samples).insert(samples, pipelines.clone());
            pipelines
        })
    }

    fn compile(device: &wgpu::Device, samples: u32) -> Self {
        let multisampled = samples > 1;
        let module = &shader_module(device, "eye-dome lighting", linked_shader!("eye_dome/passes"));
        let depth = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled,
        };
        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let layout = group_layout(device, wgpu::ShaderStages::FRAGMENT, [uniform, depth]);
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let constants = [("REACH_PX", f64::from(EYE_DOME_REACH_PX))];
        let compilation_options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let pipeline = |fragment, blend| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("eye-dome lighting"),
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: compilation_options.clone(),
                    buffers: &[],
                },
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: DEPTH_FORMAT,
                    depth_write_enabled: Some(false),
                    depth_compare: Some(wgpu::CompareFunction::Less),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: compilation_options.clone(),
                    targets: &[Some(wgpu::ColorTargetState { blend: Some(blend), ..COLOR_FORMAT.into() })],
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        let measure = if multisampled { "measure_multisampled" } else { "measure" };
        Self { measure: pipeline(measure, MEASURE), darken: pipeline("darken", DARKEN), layout }
    }
}
