//! Filling the grids of voxels for ambient occlusion on the GPU.

use cyclorama_gpu::resources::{
    buffer, buffer_binding, clamping_sampler, group, group_layout, shader_module, target, texture_2d,
};
use cyclorama_gpu::{Canvas, DEPTH_FORMAT, Gpu, linked_shader};
use glam::{UVec2, UVec3};
use wgpu::BindingResource;

use super::casters::DrawCasters;
use super::grids::{Grid, MAX_SIDE, MAX_VOXELS, NEAR_LEVELS, NEAR_SIDE, PIXELS_PER_VOXEL, WHOLE_LEVELS};
use super::regions::MAX_NEAR_REGIONS;
use crate::Error;
use crate::target::Offscreen;

/// That of density.wesl.
const WORKGROUP_SIZE: UVec3 = UVec3::new(8, 4, 2);

/// The bind group of voxelise.wesl.
pub(crate) fn voxel_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let types = [wgpu::BufferBindingType::Uniform, wgpu::BufferBindingType::Storage { read_only: false }];
    group_layout(device, wgpu::ShaderStages::FRAGMENT, types.map(buffer_binding))
}

/// The grids on the GPU.
pub(super) struct Voxels {
    filler: Filler,
    whole: Option<GridTexture>,
    near: Option<GridTexture>,
    /// What the textures hold, the whole grid first.
    filled: [Option<Grid>; 1 + MAX_NEAR_REGIONS],
}

/// What fills any grid.
struct Filler {
    fill_finest: wgpu::ComputePipeline,
    halve: wgpu::ComputePipeline,
    sampler: wgpu::Sampler,
    /// The grid's size, and its first layer in its texture.
    uniform: wgpu::Buffer,
    areas: wgpu::Buffer,
    areas_binding: wgpu::BindGroup,
    /// A render pass needs an attachment, though nothing is written to this one.
    unused_depth: wgpu::TextureView,
}

struct GridTexture {
    view: wgpu::TextureView,
    size: UVec3,
    /// For writing each level.
    bindings: Vec<wgpu::BindGroup>,
}

impl Voxels {
    pub fn new(gpu: &Gpu) -> Self {
        Self { filler: Filler::new(gpu), whole: None, near: None, filled: Default::default() }
    }

    pub fn whole_texture(&self) -> Option<&wgpu::TextureView> {
        self.whole.as_ref().map(|texture| &texture.view)
    }

    pub fn near_texture(&self) -> Option<&wgpu::TextureView> {
        self.near.as_ref().map(|texture| &texture.view)
    }

    /// Call it when the casters have changed.
    pub fn invalidate(&mut self) {
        self.filled.fill(None);
    }

    /// Fills the grids that it does not hold.
    pub fn update(&mut self, grids: &[Grid], canvas: &mut Canvas<'_>, draw: &mut DrawCasters<'_>) -> Result<(), Error> {
        let Self { filler, whole, near, filled } = self;
        let device = &canvas.gpu.device;
        for ((index, grid), filled) in (0..).zip(grids).zip(filled) {
            if filled.as_ref() == Some(grid) {
                continue;
            }
            if index == 0 {
                whole.take_if(|texture| texture.size != grid.size);
                let texture = whole.get_or_insert_with(|| filler.new_texture(device, grid.size, WHOLE_LEVELS));
                filler.fill(grid, texture, 0, canvas, draw)?;
            } else {
                let size = grid.size.with_z(NEAR_SIDE * MAX_NEAR_REGIONS as u32);
                let texture = near.get_or_insert_with(|| filler.new_texture(device, size, NEAR_LEVELS));
                filler.fill(grid, texture, (index - 1) * NEAR_SIDE, canvas, draw)?;
            }
            *filled = Some(*grid);
        }
        Ok(())
    }
}

impl Filler {
    fn new(gpu: &Gpu) -> Self {
        let device = &gpu.device;
        let module = &shader_module(device, "density", linked_shader!("lighting/density"));
        let pipeline = |entry_point| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry_point),
                layout: None,
                module,
                entry_point: Some(entry_point),
                compilation_options: Default::default(),
                cache: None,
            })
        };
        let uniform = buffer(device, "grid", size_of::<[u32; 4]>(), wgpu::BufferUsages::UNIFORM);
        let areas = buffer(device, "areas", MAX_VOXELS as usize * size_of::<u32>(), wgpu::BufferUsages::STORAGE);
        let depth_size = UVec2::splat(MAX_SIDE * PIXELS_PER_VOXEL);
        Self {
            fill_finest: pipeline("fill_finest"),
            halve: pipeline("halve"),
            sampler: clamping_sampler(device, wgpu::FilterMode::Linear),
            areas_binding: group(device, &voxel_layout(device), [&uniform, &areas].map(|own| own.as_entire_binding())),
            uniform,
            areas,
            unused_depth: target(gpu, depth_size, DEPTH_FORMAT, 1, wgpu::TextureUsages::RENDER_ATTACHMENT),
        }
    }

    fn new_texture(&self, device: &wgpu::Device, size: UVec3, level_count: u32) -> GridTexture {
        let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::TEXTURE_BINDING;
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z },
            mip_level_count: level_count,
            dimension: wgpu::TextureDimension::D3,
            // No smaller format can be both written and filtered on every GPU.
            ..texture_2d("grid", UVec2::ZERO, wgpu::TextureFormat::Rgba8Unorm, usage)
        });
        let levels = Vec::from_iter((0..level_count).map(|base_mip_level| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                base_mip_level,
                mip_level_count: Some(1),
                ..Default::default()
            })
        }));
        let bind = |index: usize| {
            let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
            let mut entries = vec![
                entry(0, self.uniform.as_entire_binding()),
                entry(1, BindingResource::TextureView(&levels[index])),
            ];
            match index.checked_sub(1) {
                None => entries.push(entry(2, self.areas.as_entire_binding())),
                Some(finer) => {
                    entries.push(entry(3, BindingResource::TextureView(&levels[finer])));
                    entries.push(entry(4, BindingResource::Sampler(&self.sampler)));
                }
            }
            let layout = &self.pipeline_for(index).get_bind_group_layout(0);
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        };
        GridTexture {
            view: texture.create_view(&Default::default()),
            size,
            bindings: (0..levels.len()).map(bind).collect(),
        }
    }

    fn pipeline_for(&self, level: usize) -> &wgpu::ComputePipeline {
        if level == 0 { &self.fill_finest } else { &self.halve }
    }

    fn fill(
        &self,
        grid: &Grid,
        texture: &GridTexture,
        first_layer: u32,
        canvas: &mut Canvas<'_>,
        draw: &mut DrawCasters<'_>,
    ) -> Result<(), Error> {
        canvas.write_buffer(&self.uniform, 0, bytemuck::cast_slice(&grid.size.extend(first_layer).to_array()));
        canvas.encoder.clear_buffer(&self.areas, 0, None);
        for view in grid.views() {
            let offscreen = Offscreen { depth: &self.unused_depth, size: view.size, voxels: Some(&self.areas_binding) };
            draw(&view, offscreen, canvas)?;
        }
        let mut pass = canvas.encoder.begin_compute_pass(&Default::default());
        for (level, binding) in texture.bindings.iter().enumerate() {
            let workgroups = ((grid.size >> level as u32) + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE;
            pass.set_pipeline(self.pipeline_for(level));
            pass.set_bind_group(0, binding, &[]);
            pass.dispatch_workgroups(workgroups.x, workgroups.y, workgroups.z);
        }
        Ok(())
    }
}
