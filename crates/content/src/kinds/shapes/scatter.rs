//! Writing a few elements of arrays on the GPU, at a cost in proportion to their number.

use std::ops::Range;

use cyclorama_gpu::resources::{buffer, group, shader_module};
use cyclorama_gpu::{Gpu, linked_shader};

const WORKGROUP_SIZE: usize = 256;
/// Every GPU can bind a buffer from a multiple of this offset.
const BINDING_ALIGNMENT: usize = 256;
/// The buffer of changes starts this large, so that few shows ever have to replace it.
const FIRST_BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Scatterer {
    gpu: Gpu,
    pipeline: wgpu::ComputePipeline,
    /// The buffer from which the shader reads `packed`.
    changes: wgpu::Buffer,
    /// The changes that have yet to be recorded, as scatter.wesl reads them.
    packed: Vec<u8>,
    dispatches: Vec<Dispatch>,
}

/// The changes to one array.
struct Dispatch {
    array: wgpu::Buffer,
    /// Where the changes lie among the packed bytes.
    bytes: Range<usize>,
    element_count: usize,
}

impl Scatterer {
    pub fn new(gpu: &Gpu) -> Self {
        let device = &gpu.device;
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("scatter"),
            layout: None,
            module: &shader_module(device, "scatter", linked_shader!("kinds/shapes/scatter")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let changes = changes_buffer(gpu, FIRST_BUFFER_BYTES);
        Self { gpu: gpu.clone(), pipeline, changes, packed: Vec::new(), dispatches: Vec::new() }
    }

    /// Notes that the elements `ids` of `elements`, which have `stride` bytes each, must be copied to `array`.
    pub fn add(&mut self, array: &wgpu::Buffer, elements: &[u8], stride: usize, ids: &[u32]) {
        let start = self.packed.len().next_multiple_of(BINDING_ALIGNMENT);
        self.packed.resize(start, 0);
        self.packed.extend_from_slice(&(stride as u32 / 4).to_ne_bytes());
        for &id in ids {
            self.packed.extend_from_slice(&id.to_ne_bytes());
            self.packed.extend_from_slice(&elements[id as usize * stride..][..stride]);
        }
        let bytes = start..self.packed.len();
        self.dispatches.push(Dispatch { array: array.clone(), bytes, element_count: ids.len() });
    }

    /// Records all changes that were added since the last call.
    pub fn record(&mut self, encoder: &mut wgpu::CommandEncoder) {
        let packed = std::mem::take(&mut self.packed);
        if packed.is_empty() {
            return;
        }
        if self.changes.size() < packed.len() as u64 {
            self.changes = changes_buffer(&self.gpu, packed.len().next_power_of_two());
        }
        self.gpu.write_buffer(encoder, &self.changes, 0, &packed);

        let layout = self.pipeline.get_bind_group_layout(0);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for Dispatch { array, bytes, element_count } in self.dispatches.drain(..) {
            let size = wgpu::BufferSize::new(bytes.len() as u64);
            let changes = wgpu::BufferBinding { buffer: &self.changes, offset: bytes.start as u64, size };
            let resources = [wgpu::BindingResource::Buffer(changes), array.as_entire_binding()];
            pass.set_bind_group(0, &group(&self.gpu.device, &layout, resources), &[]);
            pass.dispatch_workgroups(element_count.div_ceil(WORKGROUP_SIZE) as u32, 1, 1);
        }
    }
}

fn changes_buffer(gpu: &Gpu, bytes: usize) -> wgpu::Buffer {
    buffer(&gpu.device, "changes", bytes, wgpu::BufferUsages::STORAGE)
}
