//! The pipelines that rasterise discs in compute, and the one that resolves them.

use std::collections::HashMap;
use std::sync::Mutex;

use cyclorama_assets::Layout;
use cyclorama_gpu::resources::{buffer_binding, group_layout, shader_module};
use cyclorama_gpu::{GpuInternals, linked_shader};

use crate::context::Context;
use crate::kinds::model::style::{Style, material_layout, pool_layout};
use crate::pipelines::{self, Lights, Output, Recipe, lock, shader};

/// The values of draw.wesl's overrides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    are_impostors: bool,
    is_unlit: bool,
    is_mask: bool,
    has_lighting: bool,
    lights: Lights,
    has_field: bool,
    is_cut: bool,
}

/// The pipeline that rasterises the discs of a style. It is compiled if the GPU lacks it.
pub(super) fn rasteriser(context: &Context, style: Style, is_cut: bool) -> wgpu::ComputePipeline {
    let key = Key {
        are_impostors: style.layout == Layout::Impostors,
        is_unlit: style.unlit,
        is_mask: context.options.mask,
        has_lighting: context.options.effects.lighting,
        lights: lock(&context.compiler.expected).lights,
        has_field: style.has_field,
        is_cut,
    };
    let made = context.gpu.shared::<Mutex<HashMap<Key, wgpu::ComputePipeline>>>();
    let known = lock(&made).get(&key).cloned();
    known.unwrap_or_else(|| {
        let pipeline = compile(context, key);
        lock(&made).insert(key, pipeline.clone());
        pipeline
    })
}

fn compile(context: &Context, key: Key) -> wgpu::ComputePipeline {
    let device = &context.gpu.device;
    let groups = [&context.compiler.view_layout, &material_layout(device), &pool_layout(device), &list_layout(device)];
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &groups.map(Some),
        immediate_size: size_of::<[u32; 2]>() as u32,
    });
    let mut constants = vec![
        ("ARE_IMPOSTORS", key.are_impostors.into()),
        ("UNLIT", key.is_unlit.into()),
        ("MASK", key.is_mask.into()),
        ("HAS_FIELD", key.has_field.into()),
        ("IS_CUT", key.is_cut.into()),
    ];
    constants.extend(key.lights.constants(key.has_lighting));
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("discs"),
        layout: Some(&layout),
        module: &shader_module(device, "discs", linked_shader!("kinds/model/discs/draw")),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() },
        cache: None,
    })
}

pub(super) fn list_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let [read, written] = [true, false].map(|read_only| buffer_binding(wgpu::BufferBindingType::Storage { read_only }));
    let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
    group_layout(device, wgpu::ShaderStages::COMPUTE, [uniform, read, read, read, written])
}

pub(super) fn resolve_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let types = [wgpu::BufferBindingType::Uniform, wgpu::BufferBindingType::Storage { read_only: true }];
    group_layout(device, wgpu::ShaderStages::VERTEX_FRAGMENT, types.map(buffer_binding))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Resolve;

impl pipelines::Style for Resolve {
    fn output(self) -> Output {
        Output::Opaque
    }

    fn recipe(self, device: &wgpu::Device) -> Recipe {
        let recipe = Recipe::new(shader!("kinds/model/discs/resolve"), "area_vertex", "resolve_fragment");
        Recipe { groups: vec![resolve_layout(device)], ..recipe }
    }
}
