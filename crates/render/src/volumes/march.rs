//! The pipeline that casts rays, and what its shader reads.

use bytemuck::{Pod, Zeroable};
use cyclorama_scene::volume::{Shape, Stored, TABLE_ENTRIES};
use cyclorama_site::{PixelRect, View};
use glam::{DAffine3, DMat3, UVec3, Vec3, Vec4};

use super::atlas::Atlas;
use super::options::VolumeOptions;
use super::texture::{texture, write};
use crate::canvas::{Canvas, DEPTH_FORMAT};
use crate::gpu::Gpu;
use crate::resources::{FILTERING_SAMPLER, buffer, buffer_binding, clamping_sampler, group, group_layout};

fn longest_side(shape: &Shape) -> f64 {
    (shape.spacing() * shape.cells().as_dvec3()).max_element()
}

/// The thickness of material that a transfer function's opacities are given for, in the scene's units.
pub(super) fn reference_thickness(shape: &Shape) -> f64 {
    longest_side(shape) / 256.0
}

/// The distance from sample to sample, in the scene's units. It is within the finest spacing, and finer still in a
/// coarse volume, whose samples would show as rings. A lower bound keeps very flat voxels from making a ray endless.
pub(super) fn step(shape: &Shape) -> f64 {
    let max_steps = 4.0 * f64::from(shape.cells().max_element()).max(256.0);
    (0.8 * shape.spacing().min_element()).clamp(longest_side(shape) / max_steps, reference_thickness(shape))
}

/// The shader's uniforms. march.wgsl describes the fields.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct March {
    room_from_pixel: [Vec4; 3],
    grid_from_pixel: [Vec4; 3],
    room_from_gradient: [Vec4; 3],
    eye: Vec3,
    step: f32,
    box_min: Vec3,
    table_scale: f32,
    box_max: Vec3,
    table_offset: f32,
    last_point: Vec3,
    last_entry: f32,
    atlas_per_texel: Vec3,
    padding: f32,
}

/// A matrix as WGSL lays it out.
fn padded_columns(matrix: DMat3) -> [Vec4; 3] {
    [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|column| column.as_vec3().extend(0.0))
}

impl March {
    pub fn of(
        view: &View,
        room_from_grid: &DAffine3,
        shape: &Shape,
        window: [f64; 2],
        cell: [Vec3; 2],
        atlas: &Atlas,
    ) -> Self {
        // A direction's clip coordinates do not depend on the eye.
        let [x, y, w] = [0, 1, 3].map(|row| view.clip_from_room.row(row).truncate().as_dvec3());
        let half = view.size.as_dvec2() / 2.0;
        let room_from_pixel = DMat3::from_cols((x + w) * half.x, (w - y) * half.y, w).transpose().inverse();
        let grid_from_room = room_from_grid.inverse();
        let step = step(shape) * room_from_grid.matrix3.x_axis.length() / shape.spacing().x;

        let stored_per_texel = match shape.stored {
            Stored::U8 => 255.0,
            Stored::U16 => 65_535.0,
            Stored::F32 => 1.0,
        };
        let last_entry = (TABLE_ENTRIES - 1) as f64;
        let entries_per_value = last_entry / (window[1] - window[0]);
        let texels = UVec3::new(atlas.voxels.width(), atlas.voxels.height(), atlas.voxels.depth_or_array_layers());
        Self {
            room_from_pixel: padded_columns(room_from_pixel),
            grid_from_pixel: padded_columns(grid_from_room.matrix3 * room_from_pixel),
            room_from_gradient: padded_columns(grid_from_room.matrix3.transpose() * step),
            eye: grid_from_room.transform_point3(view.eye.as_dvec3()).as_vec3(),
            step: step as f32,
            box_min: cell[0],
            table_scale: (stored_per_texel * entries_per_value) as f32,
            box_max: cell[1],
            table_offset: ((shape.offset - window[0]) * entries_per_value) as f32,
            last_point: (shape.cells().as_dvec3() - 1.0 / 256.0).as_vec3(),
            last_entry: last_entry as f32,
            atlas_per_texel: texels.as_dvec3().recip().as_vec3(),
            padding: 0.0,
        }
    }
}

pub(super) struct Marcher {
    pipeline: wgpu::RenderPipeline,
    layout: wgpu::BindGroupLayout,
    march: wgpu::Buffer,
    sampler: wgpu::Sampler,
    table: wgpu::Texture,
}

impl Marcher {
    pub fn new(gpu: &Gpu, options: &VolumeOptions, entries: &[[f32; 4]]) -> Self {
        use wgpu::{TextureSampleType as Texel, TextureViewDimension as Axes};
        let device = &gpu.device;
        let label = Some("volume");
        let sampled = |sample_type, view_dimension| wgpu::BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled: false,
        };
        let bindings = [
            buffer_binding(wgpu::BufferBindingType::Uniform),
            sampled(Texel::Uint, Axes::D3),
            sampled(Texel::Float { filterable: true }, Axes::D3),
            FILTERING_SAMPLER,
            sampled(Texel::Float { filterable: false }, Axes::D2),
        ];
        let layout = group_layout(device, wgpu::ShaderStages::FRAGMENT, bindings);
        let module = &device.create_shader_module(wgpu::include_wgsl!("march.wgsl"));
        let constants = &[("MAXIMUM", options.maximum.into()), ("MASK", options.mask.into())];
        let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        let layouts =
            wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], ..Default::default() };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label,
            layout: Some(&device.create_pipeline_layout(&layouts)),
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
                depth_compare: Some(wgpu::CompareFunction::Always),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: options.samples, ..Default::default() },
            // Premultiplied light needs no blending to lie over black.
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options,
                targets: &[Some(options.format.into())],
            }),
            multiview_mask: None,
            cache: None,
        });
        let size = UVec3::new(entries.len() as u32, 1, 1);
        let table = texture(gpu, size, wgpu::TextureDimension::D2, wgpu::TextureFormat::Rgba32Float);
        write(gpu, &table, UVec3::ZERO, size, bytemuck::cast_slice(entries));
        let sampler = clamping_sampler(device, wgpu::FilterMode::Linear);
        Self {
            pipeline,
            layout,
            march: buffer(device, "march", size_of::<March>(), wgpu::BufferUsages::UNIFORM),
            sampler,
            table,
        }
    }

    pub fn bind(&self, gpu: &Gpu, atlas: &Atlas) -> wgpu::BindGroup {
        use wgpu::BindingResource::{Sampler, TextureView};
        let [blocks, voxels, table] =
            &[&atlas.blocks, &atlas.voxels, &self.table].map(|texture| texture.create_view(&Default::default()));
        let march = self.march.as_entire_binding();
        group(
            &gpu.device,
            &self.layout,
            [march, TextureView(blocks), TextureView(voxels), Sampler(&self.sampler), TextureView(table)],
        )
    }

    pub fn record(&self, canvas: &mut Canvas<'_>, rect: PixelRect, march: &March, bindings: &wgpu::BindGroup) {
        canvas.write_buffer(&self.march, 0, bytemuck::bytes_of(march));
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.draw(0..3, 0..1);
    }
}
