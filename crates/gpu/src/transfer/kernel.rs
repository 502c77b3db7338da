//! A compute shader that reads one buffer and writes another.

use std::num::NonZero;

use glam::UVec3;

use super::Span;
use crate::gpu::Gpu;
use crate::resources::{buffer_binding, group, group_layout};

/// Every driver takes this many bytes of immediate data.
const MAX_PARAMETER_BYTES: u32 = 128;

pub(super) struct Kernel {
    device: wgpu::Device,
    bindings: wgpu::BindGroupLayout,
    pipeline: wgpu::ComputePipeline,
}

/// So many bytes of a buffer.
pub(super) struct Binding<'a>(pub &'a Span, pub u64);

impl Kernel {
    /// The shader has its source at binding 0, its destination at binding 1, and its parameters as immediate data.
    pub fn new(gpu: &Gpu, module: &wgpu::ShaderModule, entry_point: &str) -> Self {
        let device = &gpu.device;
        let storage = |read_only| buffer_binding(wgpu::BufferBindingType::Storage { read_only });
        let bindings = group_layout(device, wgpu::ShaderStages::COMPUTE, [storage(true), storage(false)]);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(entry_point),
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: MAX_PARAMETER_BYTES,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: Some(&layout),
            module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        Self { device: device.clone(), bindings, pipeline }
    }

    pub fn dispatch(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: Binding<'_>,
        destination: Binding<'_>,
        parameters: &[u8],
        workgroups: UVec3,
    ) {
        let resources = [source, destination].map(|Binding(span, len)| {
            let binding = wgpu::BufferBinding { buffer: &span.buffer, offset: span.offset, size: NonZero::new(len) };
            wgpu::BindingResource::Buffer(binding)
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group(&self.device, &self.bindings, resources), &[]);
        pass.set_immediates(0, parameters);
        pass.dispatch_workgroups(workgroups.x, workgroups.y, workgroups.z);
    }
}
