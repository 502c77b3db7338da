//! What the culling of all bodies shares in one task. sight.wesl describes the fields.

use cyclorama_assets::{MarkSize, Query, SectionTest};
use cyclorama_gpu::resources::{buffer, group, shader_bytes, uniform_buffer};
use cyclorama_gpu::{Canvas, Gpu};
use cyclorama_scene::Section;
use encase::ShaderType;
use glam::{Mat4, UVec2, Vec2, Vec3, Vec4};

use super::kernels::Kernels;
use crate::kinds::model::occlusion::Pyramid;
use crate::section::plane_array;
use crate::task::LIFT_PX;

/// Covers the snapping of vertices to the rasteriser's grid.
const PADDING_PX: f32 = 1.0;

#[derive(ShaderType)]
struct Reach {
    planes: [Vec4; 5],
    padding_px: f32,
    lift: f32,
    section_padding: f32,
}

#[derive(ShaderType)]
struct TaskUniforms {
    clip_from_room: Mat4,
    faces: Reach,
    marks: Reach,
    eye: Vec3,
    view_size: Vec2,
    first_px: Vec2,
    last_px: Vec2,
    has_occluders: u32,
    section_count: u32,
    section_planes: [Vec4; Section::MAX_PLANES],
}

pub(super) struct TaskResources {
    uniforms: wgpu::Buffer,
    pub triangles: wgpu::Buffer,
    pub pyramid: Pyramid,
    pub binding: wgpu::BindGroup,
}

impl TaskResources {
    /// They serve views up to that size.
    pub fn new(gpu: &Gpu, kernels: &Kernels, view_size: UVec2) -> Self {
        let device = &gpu.device;
        let uniforms = uniform_buffer::<TaskUniforms>(device, "culling");
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let triangles = buffer(device, "triangles", size_of::<u64>(), usage);
        let pyramid = Pyramid::new(device, &kernels.reduction, view_size);
        let resources = [
            uniforms.as_entire_binding(),
            wgpu::BindingResource::TextureView(&pyramid.view),
            triangles.as_entire_binding(),
        ];
        let binding = group(device, &kernels.task_layout, resources);
        Self { uniforms, triangles, pyramid, binding }
    }

    pub fn begin(&self, query: &Query<'_>, has_occluders: bool, canvas: &mut Canvas<'_>) {
        let view = query.view;
        let [face_planes, mark_planes] = query.planes();
        let reach_px = MarkSize::new(view, query.detail).reach_px;
        let lift = (reach_px + LIFT_PX) / view.focal_px().min_element();
        let padding = |reach_px| SectionTest::padding_per_metre(view, reach_px);
        // All models that are cut have the same planes.
        let section = query.models.iter().map(|placed| placed.section).find(|planes| !planes.is_empty()).unwrap_or(&[]);
        let uniforms = TaskUniforms {
            clip_from_room: view.clip_from_room,
            faces: Reach { planes: face_planes, padding_px: PADDING_PX, lift: 0.0, section_padding: padding(0.0) },
            marks: Reach {
                planes: mark_planes,
                padding_px: PADDING_PX + reach_px,
                lift,
                section_padding: padding(reach_px),
            },
            eye: view.eye,
            view_size: view.size.as_vec2(),
            first_px: query.rect.min().as_vec2(),
            last_px: (query.rect.end() - 1).as_vec2(),
            has_occluders: has_occluders.into(),
            section_count: section.len() as u32,
            section_planes: plane_array(section.iter().copied()),
        };
        canvas.write_buffer(&self.uniforms, 0, &shader_bytes(&uniforms));
        canvas.encoder.clear_buffer(&self.triangles, 0, None);
    }
}
