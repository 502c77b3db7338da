//! The pipelines of the compute passes, which all models on a GPU share.

use cyclorama_gpu::resources::{buffer_binding, group_layout, shader_module};
use cyclorama_gpu::{Gpu, linked_shader};

use crate::kinds::model::occlusion::{Reduction, unfiltered_texture};

/// As records.wesl and sums.wesl have them.
const WORKGROUP_SIZE: u32 = 64;
const BLOCK_LENGTH: u32 = 1024;
const MAX_BLOCKS: u32 = 4096;
/// The words of a list in `sums` that come before its elements.
pub(super) const LIST_HEADER_WORDS: u32 = 2 + MAX_BLOCKS;
/// A list has at most as many elements as every GPU can dispatch threads along one axis.
pub(super) const MAX_LIST_LENGTH: u64 = 65_535 * WORKGROUP_SIZE as u64;

pub(super) const SUMS_GROUP: u32 = 0;
pub(super) const BODY_GROUP: u32 = 1;
pub(super) const TASK_GROUP: u32 = 2;

/// The most storage buffers that one pass binds.
const STORAGE_BUFFERS: u32 = 12;

pub(super) struct Kernels {
    pub sums_layout: wgpu::BindGroupLayout,
    pub choose_layout: wgpu::BindGroupLayout,
    pub cull_layout: wgpu::BindGroupLayout,
    pub task_layout: wgpu::BindGroupLayout,
    pub place_instances: Kernel,
    pub choose_meshlets: Kernel,
    pub gather_picks: Kernel,
    pub find_occluders: Kernel,
    pub cull_picks: Kernel,
    pub count_commands: Kernel,
    pub write_commands: Kernel,
    scan_elements: Kernel,
    scan_blocks: Kernel,
    pub reduction: Reduction,
}

pub(super) struct Kernel(wgpu::ComputePipeline);

impl Kernel {
    /// Starts at least that many threads, and at least one.
    pub fn run(&self, pass: &mut wgpu::ComputePass<'_>, threads: u32) {
        pass.set_pipeline(&self.0);
        pass.dispatch_workgroups(threads.max(1).div_ceil(WORKGROUP_SIZE), 1, 1);
    }
}

impl Kernels {
    pub fn can_run_on(gpu: &Gpu) -> bool {
        use wgpu::Features as Has;
        gpu.device.features().contains(Has::IMMEDIATES | Has::MULTI_DRAW_INDIRECT_COUNT | Has::INDIRECT_FIRST_INSTANCE)
            && gpu.device.limits().max_storage_buffers_per_shader_stage >= STORAGE_BUFFERS
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let [read, written] =
            [true, false].map(|read_only| buffer_binding(wgpu::BufferBindingType::Storage { read_only }));
        let layout = |types: &[&[wgpu::BindingType]]| group_layout(device, wgpu::ShaderStages::COMPUTE, types.concat());
        let sums_layout = layout(&[&[written]]);
        let choose_layout = layout(&[&[uniform], &[read; 7], &[written; 3], &[read]]);
        let cull_layout = layout(&[&[uniform], &[read; 6], &[written; 4]]);
        let task_layout = layout(&[&[uniform, unfiltered_texture(), written]]);

        let [scan_elements, scan_blocks] = kernels(
            device,
            linked_shader!("kinds/model/compute/scan"),
            &[Some(&sums_layout)],
            ["scan_elements", "scan_blocks"],
        );
        let [place_instances, choose_meshlets, gather_picks] = kernels(
            device,
            linked_shader!("kinds/model/compute/choose"),
            &[Some(&sums_layout), Some(&choose_layout)],
            ["place_instances", "choose_meshlets", "gather_picks"],
        );
        let [find_occluders, cull_picks, count_commands, write_commands] = kernels(
            device,
            linked_shader!("kinds/model/compute/cull"),
            &[Some(&sums_layout), Some(&cull_layout), Some(&task_layout)],
            ["find_occluders", "cull_picks", "count_commands", "write_commands"],
        );
        Self {
            sums_layout,
            choose_layout,
            cull_layout,
            task_layout,
            place_instances,
            choose_meshlets,
            gather_picks,
            find_occluders,
            cull_picks,
            count_commands,
            write_commands,
            scan_elements,
            scan_blocks,
            reduction: Reduction::new(device),
        }
    }

    /// Turns the counts of the list that begins at that word into prefix sums. It has at most `max_length` elements.
    pub fn scan(&self, pass: &mut wgpu::ComputePass<'_>, list: u32, max_length: u32) {
        for (kernel, workgroups) in
            [(&self.scan_elements, max_length.max(1).div_ceil(BLOCK_LENGTH)), (&self.scan_blocks, 1)]
        {
            pass.set_pipeline(&kernel.0);
            pass.set_immediates(0, bytemuck::bytes_of(&list));
            pass.dispatch_workgroups(workgroups, 1, 1);
        }
    }
}

/// The entry points of one shader.
fn kernels<const COUNT: usize>(
    device: &wgpu::Device,
    wgsl: &str,
    bind_group_layouts: &[Option<&wgpu::BindGroupLayout>],
    entry_points: [&str; COUNT],
) -> [Kernel; COUNT] {
    let module = shader_module(device, entry_points[0], wgsl);
    // All layouts have the immediate data of the scan, so that changing between them keeps the bind groups.
    let immediate_size = size_of::<u32>() as u32;
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts,
        immediate_size,
    });
    entry_points.map(|entry_point| {
        Kernel(device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(entry_point),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        }))
    })
}
