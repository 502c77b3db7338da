//! What the shaders need to deform meshes: each model's deformation table, and the poses of a task's bodies.
//! deformation.wesl describes both.

use std::collections::HashMap;
use std::num::NonZero;

use bytemuck::cast_slice;
use cyclorama_assets::{Prepared, Query, RigPose};
use cyclorama_gpu::resources::{buffer_binding, group, group_layout};
use cyclorama_gpu::{Canvas, MAX_STAGED_BYTES, Uploader};
use glam::{Mat4, Vec4};

use super::OpenModel;
use super::order::Subject;
use super::slots::Slot;
use crate::Error;
use crate::context::{Context, PinnedBuffer};
use crate::task::Shown;

/// A multiple of every GPU's alignment for bindings.
const POSE_ALIGNMENT_BYTES: usize = 256;

pub(super) struct Poses {
    layout: wgpu::BindGroupLayout,
    /// The poses of the task, one after another. A draw's binding begins at its own.
    buffer: PinnedBuffer,
    /// The size of that binding, which is that of the largest pose so far.
    binding_bytes: usize,
    bindings: HashMap<Slot, wgpu::BindGroup>,
}

/// Uploads a model's deformation table, if any of its vertices have records.
pub(super) fn upload_table(context: &Context, model: &Prepared) -> Result<Option<PinnedBuffer>, Error> {
    if !model.parts().iter().any(|part| part.layout.has_extras()) {
        return Ok(None);
    }
    // A model that only has several sets of texture coordinates has no table. Its one record deforms nothing, and is zero.
    let bytes: &[u8] = cast_slice(model.deformation_table());
    let table = context.buffer("deformation table", bytes.len().max(size_of::<Vec4>()), wgpu::BufferUsages::STORAGE);
    let mut uploader = Uploader::new(&context.gpu);
    for (offset, chunk) in (0..).step_by(MAX_STAGED_BYTES).zip(bytes.chunks(MAX_STAGED_BYTES)) {
        context.gpu.queue.write_buffer(&table, offset, chunk);
        uploader.count_upload(chunk.len())?;
    }
    Ok(Some(table))
}

pub(super) fn pose_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let ty = wgpu::BufferBindingType::Storage { read_only: true };
    let pose = wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None };
    group_layout(device, wgpu::ShaderStages::VERTEX, [buffer_binding(ty), pose])
}

impl Poses {
    pub fn new(context: &Context) -> Self {
        Self {
            layout: pose_layout(&context.gpu.device),
            buffer: context.buffer("poses", POSE_ALIGNMENT_BYTES, wgpu::BufferUsages::STORAGE),
            binding_bytes: POSE_ALIGNMENT_BYTES,
            bindings: HashMap::new(),
        }
    }

    /// Call it when slots may have other models.
    pub fn forget_models(&mut self) {
        self.bindings.clear();
    }

    /// Uploads the poses of the subjects' bodies, and tells each subject where its own begins. `nodes` has the item of each
    /// of the query's models.
    pub fn write(
        &mut self,
        context: &Context,
        query: &Query<'_>,
        nodes: &[Shown<'_>],
        subjects: &mut [Subject<'_>],
        canvas: &mut Canvas<'_>,
    ) {
        let mut vectors = Vec::new();
        let mut tables = Vec::new();
        let mut largest_bytes = self.binding_bytes;
        for of_model in subjects.chunk_by_mut(|a, b| a.batch.body.model_index == b.batch.body.model_index) {
            let index = of_model[0].batch.body.model_index as usize;
            let Some(table) = &nodes[index].opened::<OpenModel>().1.deformation_table else { continue };
            tables.push((of_model[0].material.slot, table));
            let placed = &query.models[index];
            let posture = placed.model.posture(placed.animation, query.seconds);
            for of_body in of_model.chunk_by_mut(|a, b| a.batch.body.index == b.batch.body.index) {
                let body = &placed.model.bodies()[of_body[0].batch.body.index as usize];
                let Some(pose) = posture.pose_of(body) else { continue };
                let offset = size_of_val(&vectors[..]);
                append(&mut vectors, pose);
                largest_bytes = largest_bytes.max(size_of_val(&vectors[..]) - offset);
                of_body.iter_mut().for_each(|subject| subject.pose_offset = offset as u32);
            }
        }

        // The binding of the last pose must not reach beyond the buffer.
        let needed_bytes = size_of_val(&vectors[..]) + largest_bytes;
        if largest_bytes > self.binding_bytes || needed_bytes as u64 > self.buffer.size() {
            self.buffer.fit(context, needed_bytes);
            self.binding_bytes = largest_bytes;
            self.bindings.clear();
        }
        for (slot, table) in tables {
            self.bindings.entry(slot).or_insert_with(|| {
                let size = NonZero::new(self.binding_bytes as u64);
                let pose = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.buffer, offset: 0, size });
                group(&context.gpu.device, &self.layout, [table.as_entire_binding(), pose])
            });
        }
        if !vectors.is_empty() {
            canvas.write_buffer(&self.buffer, 0, cast_slice(&vectors));
        }
    }

    /// The binding of a model whose subjects have been written. It takes the offset of a pose.
    pub fn binding(&self, slot: Slot) -> &wgpu::BindGroup {
        &self.bindings[&slot]
    }
}

fn append(vectors: &mut Vec<Vec4>, pose: &RigPose) {
    let first_weight = 1 + 3 * pose.body_from_mesh.len();
    vectors.push(Vec4::splat(first_weight as f32));
    for &bone in &pose.body_from_mesh {
        vectors.extend([0, 1, 2].map(|row| Mat4::from(bone).row(row)));
    }
    let packed =
        |weights: &[f32]| Vec4::from_array(std::array::from_fn(|lane| weights.get(lane).copied().unwrap_or(0.0)));
    vectors.extend(pose.weights.chunks(4).map(packed));
    vectors.resize(vectors.len().next_multiple_of(POSE_ALIGNMENT_BYTES / size_of::<Vec4>()), Vec4::ZERO);
}
